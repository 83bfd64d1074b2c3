//! Among the command's descendants, a child that its parent has claimed waits for that parent.

use crate::gitlab::SAVED;
use crate::harness::{ONCE, Spec, side_by_side};
use crate::lines::{
    COMMAND, EVERYWHERE, GITLAB, Place, careful_is_saved, prompt_stop, stop_each,
    stop_each_unaided, unaided,
};

/// The tool cleans up for 3 s.
const TOOL: &str = "./launcher use-child plain";
const WORKER: &str = "env --ignore-signal=INT";

fn the_child_waits(places: &[Place], lines: &[String]) {
    stop_each_unaided(places, lines, &["tool", "child"], |outcome| {
        outcome.saw_besides_cont("child", ONCE).in_order(&["tool done", "child TERM"])
    });
}

#[track_caller]
fn the_child_does_not_wait(spec: Spec, line: &str) {
    let outcome = prompt_stop(spec.start(line), &["tool", "child"]);
    outcome.saw_besides_cont("child", ONCE).in_order(&["child TERM", "tool done"]);
}

#[test]
fn a_child_that_listens_only_on_unix_or_loopback_sockets_waits() {
    let lines = ["unix", "tcp", "unix tcp"].map(|it| format!("{TOOL} $W serve child {it}"));
    the_child_waits(COMMAND, &lines);
}

#[test]
fn the_parent_may_be_anywhere_below_the_command() {
    let tool = format!("{TOOL} $W serve child unix");
    let lines = [
        format!("{tool}; :"),
        format!("{tool} 2>&1 | tee copy"),
        format!("./launcher pass-on TERM {tool}"),
        format!("timeout 60 {tool}"),
    ];
    the_child_waits(COMMAND, &lines);
}

/// PyTorch's loader workers each listen on a Unix socket, to hand their batches over.
#[test]
fn a_trainers_loader_workers_outlive_its_checkpoint() {
    let line = "$W serve first unix & $W serve second unix & exec $W careful slowly";
    stop_each_unaided(COMMAND, &[line], &["first", "second", "careful"], |outcome| {
        outcome.saw("careful", SAVED).in_order(&["careful saved", "first TERM"]);
        outcome.in_order(&["careful saved", "second TERM"])
    });
}

#[test]
fn a_worker_that_ignores_int_finishes_its_task_though_its_parent_only_sleeps() {
    let lines = [format!("$W await-result {WORKER} $W task")];
    stop_each_unaided(EVERYWHERE, &lines, &["worker"], |outcome| {
        outcome.saw("task", &["finished"])
    });
}

/// As supervisord does.
#[test]
fn a_parent_that_sleeps_before_it_passes_the_signal_on_does_not_double_it() {
    let line = "./launcher pass-on-after 2500 setsid $W careful slowly";
    careful_is_saved(EVERYWHERE, &[line]);
}

#[test]
fn a_parent_that_sits_in_wait_does_not_hold_its_child() {
    let children = ["$W serve careful unix".to_owned(), format!("{WORKER} $W careful")];
    let lines = children.map(|child| format!("./launcher join {child}"));
    stop_each(COMMAND, &lines, &["careful"], |outcome| {
        assert_eq!(outcome.count("careful TERM"), 1, "{outcome}");
        outcome
    });
}

#[test]
fn one_thread_in_wait_is_not_the_whole_parent() {
    let lines = ["first", "other"]
        .map(|thread| format!("./launcher wait-in-thread {thread} $W serve child unix"));
    the_child_waits(&[Place::Command, Place::Exec], &lines);
}

#[test]
fn a_parent_that_only_sets_a_flag_does_not_hold_its_workers() {
    let lines = [
        "$W join $W careful",
        "$W pass-nothing $W careful",
        "./launcher pass-nothing $W careful 2>&1 | cat",
        "./launcher capture $W careful",
    ];
    stop_each_unaided(COMMAND, &lines, &["careful"], |outcome| outcome.saw("careful", SAVED));
}

#[test]
#[ignore = "needs Debian's python3"]
fn nor_does_one_above_multiprocessing() {
    let program = r#"
import multiprocessing, os, signal, time
def work():
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.system("echo worker ready >>$EVENTS")
    time.sleep(1000)
signal.signal(signal.SIGTERM, lambda *_: None)
worker = multiprocessing.Process(target=work)
worker.start()
worker.join()"#;
    let container = unaided().start_words(&["python3", "-c", program]);
    prompt_stop(container, &["worker"]).exited(0).killed_nothing();
}

#[test]
fn a_child_that_serves_other_machines_is_not_claimed() {
    side_by_side(["any-address", "unix any-address"], |sockets| {
        let spec = unaided().own_network();
        the_child_does_not_wait(spec, &format!("{TOOL} $W serve child {sockets}"));
    });
}

#[test]
fn a_parent_that_ignores_int_too_has_claimed_nobody() {
    let line = format!("{WORKER} {TOOL} $W careful");
    stop_each_unaided(COMMAND, &[line], &["tool", "careful"], |outcome| {
        outcome.saw("careful", SAVED).in_order(&["careful TERM", "tool done"])
    });
}

#[test]
fn a_shell_claims_nobody() {
    let line = "$W serve child unix & trap 'await \"child TERM\"; note tool done; exit' TERM
        note tool ready; sleep 1000";
    stop_each(COMMAND, &[line], &["tool", "child"], |it| it.saw_besides_cont("child", ONCE));
}

#[test]
fn the_rest_of_the_group_does_not_wait() {
    let line = format!("$W watch member & exec {TOOL} $W serve child unix");
    stop_each_unaided(COMMAND, &[line], &["member", "tool", "child"], |outcome| {
        outcome.in_order(&["member TERM", "tool done", "child TERM"])
    });
}

#[test]
fn a_wrapper_below_the_command_has_its_role() {
    let lines = [
        "timeout -k 0.1 60 $W careful slowly",
        "trap 'exit 1' TERM; timeout 60 $W careful; note next ran",
    ];
    stop_each_unaided(COMMAND, &lines, &["careful"], |outcome| outcome.saw("careful", SAVED));
}

#[test]
fn parents_first_set_to_0_gives_the_plain_group() {
    let spec = unaided().env("JOBINIT_PARENTS_FIRST", "0");
    the_child_does_not_wait(spec, &format!("{TOOL} $W serve child unix"));
}

#[test]
fn so_does_another_inits_name() {
    side_by_side([("dumb-init", "--"), ("tini", "-g"), ("catatonit", "-g")], |(name, flag)| {
        let spec = unaided().named(name);
        let spec = if flag == "--" { spec } else { spec.flag(flag) };
        the_child_does_not_wait(spec, &format!("{TOOL} $W serve child unix"));
    });
}

#[test]
fn a_jobs_roles_need_neither() {
    let line = format!("{TOOL} $W serve child unix");
    side_by_side(GITLAB, |place| {
        let spec = unaided().named("dumb-init").env("JOBINIT_PARENTS_FIRST", "0");
        let outcome = prompt_stop(place.start(spec, &line), &["tool", "child"]);
        outcome.killed_nothing().in_order(&["tool done", "child TERM"]);
    });
}
