//! More ways in which a stop could break a pipe that a clean-up prints to, or lose what is in it.

use crate::harness::{jobinit, side_by_side};
use crate::lines::{
    COMMAND, EVERYWHERE, GITLAB, Place, careful_is_saved, for_each, patient, stop_each,
};

const WORKERS: usize = 32;

#[test]
fn a_child_in_another_group_outlives_the_command_that_reads_it() {
    let lines = [
        "./launcher pool 1 setsid $W careful",
        "./launcher pool 1 setsid $W careful 200000",
        "output=$(setsid $W careful)",
        "exec < <(exec setsid $W careful); exec sort",
    ];
    careful_is_saved(COMMAND, &lines);
}

#[test]
fn a_child_outlives_a_parent_that_closes_its_output_and_waits() {
    careful_is_saved(EVERYWHERE, &["./launcher stop-reading $W careful 200000"]);
}

#[test]
fn an_app_outlives_a_reader_that_opened_its_fifo_by_name() {
    let lines = [
        "mkfifo fifo; tail -f fifo & $W careful >fifo 2>&1",
        "mkfifo fifo; tail -f fifo & exec $W careful >fifo",
        "mkfifo fifo; $W careful 200000 >fifo 2>&1 & exec tail -f fifo",
        "mkfifo fifo; $W careful 2>fifo & sed s/x/y/ fifo",
    ];
    careful_is_saved(EVERYWHERE, &lines);
}

#[test]
fn a_trap_outlives_the_relay_that_its_own_kill_0_has_ended() {
    let script = "exec > >(exec tee log) 2>&1; relay=$!
        trap 'trap : TERM; kill 0; wait $relay; echo stopping; note trap finished; exit' TERM
        note job ready; sleep 1000 & wait";
    let outcome = jobinit("").start(script).stop_at_rest(&["job"]);
    outcome.killed_nothing().saw("trap", &["finished"]);
}

#[test]
fn a_command_that_ends_at_once_loses_neither_of_its_filtered_outputs() {
    let filters = ["cat", "sed s/x/y/", "sleep 0.2; cat", "sleep 0.2; tee -a copy"];
    // The second filter writes to the first, unless it is told otherwise.
    let cases = filters.into_iter().flat_map(|filter| [(filter, ""), (filter, ">&2")]);
    side_by_side(cases, |(filter, to)| {
        let script = format!("exec > >({filter}) 2> >({filter} {to}); echo OUT; echo ERR >&2");
        let outcome = jobinit("--linger 10m").run(&script);
        let all = format!("{}{}", outcome.stdout, outcome.stderr);
        assert!(all.contains("OUT\n") && all.contains("ERR\n"), "{outcome}");
    });
}

fn workers() -> [String; 2] {
    [
        format!("./launcher pool {WORKERS} $W careful"),
        format!("for _ in {{1..{WORKERS}}}; do $W careful | sort & done; wait"),
    ]
}

#[test]
fn every_worker_of_a_pool_outlives_the_reader_of_its_output() {
    for_each(&[Place::Attach, Place::Command], &workers(), |place, line| {
        let container = place.start(patient(), line);
        container.wait_until("the workers", |so_far| so_far.count("careful ready") == WORKERS);
        let outcome = container.stop_at_rest(&[]);
        assert_eq!(outcome.count("careful TERM"), WORKERS, "{outcome}");
        assert_eq!(outcome.count("careful saved"), WORKERS, "{outcome}");
    });
}

#[test]
fn kept_pipes_leave_descriptors_for_the_scan() {
    // Too few for every pipe, so some workers may get SIGPIPE. Each still needs its one signal.
    let line = "setsid -f $W watch daemon; trap 'sleep 0.3 && note trap finished' EXIT
        for pool in {1..8}; do ln launcher worker$pool; ./launcher pool 6 ./worker$pool careful & done
        sleep 1000 | sort";
    for_each(GITLAB, &[line], |place, line| {
        let container = place.start(patient().setup("ulimit -n 64"), line);
        container.wait_until("the workers", |so_far| so_far.count("careful ready") == 48);
        let outcome = container.stop_at_rest(&["daemon"]);
        assert_eq!(outcome.count("careful TERM"), 48, "{outcome}");
        outcome.killed_nothing().in_order(&["trap finished", "daemon TERM"]);
    });
}

#[test]
fn a_relay_that_has_seen_the_end_of_its_pipe_is_at_work() {
    let lines = [
        "$W careful 2>&1 | $W upload stored",
        "$W careful 2>&1 | tee copy | $W upload stored",
        "$W careful > >($W upload stored) 2>&1",
    ];
    stop_each(EVERYWHERE, &lines, &["careful", "upload"], |outcome| {
        outcome.wrote("stored", &["still saving"])
    });
}
