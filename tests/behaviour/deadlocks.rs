//! No stop hangs on a process whose signal jobinit itself holds back.

use crate::gitlab::SAVED;
use crate::harness::{ONCE, jobinit, side_by_side};
use crate::lines::{EVERYWHERE, GITLAB, Place, WITH_ROLES, for_each, script_under, stop_each};

/// With no operand, `wait` also waits for the logger, which waits for the shell.
const WAITS_FOR_ALL: &str = "trap 'kill $c; wait; note trap finished; exit' TERM
    sleep 1000 & c=$!; note job ready; wait $c";
const FIFO_LOGGERS: [&str; 2] = [
    "mkfifo fifo; tee copy <fifo & exec >fifo 2>&1",
    "mkfifo fifo; cat <fifo | cat >copy & exec >fifo 2>&1",
];
const EXIT_TRAP: &str = "trap 'note trap finished' EXIT; note job ready";

fn the_trap_finishes(places: &[Place], lines: &[String]) {
    stop_each(places, lines, &["job"], |outcome| outcome.saw("trap", &["finished"]));
}

fn the_trap_finishes_with_no_settings(shell: &[&str], scripts: impl Iterator<Item = String>) {
    side_by_side(scripts, |script| {
        let script = format!(". ./functions; {script}");
        let container = jobinit("").start_words(&[shell, &["-c", &script]].concat());
        container.stop_at_rest(&["job"]).saw("trap", &["finished"]);
    });
}

fn waits_for(logger: &str) -> String {
    format!("{logger}\n{WAITS_FOR_ALL}")
}

#[test]
fn an_entry_point_that_waits_for_its_own_logger_ends_with_no_grace() {
    let loggers = ["exec > >(tee log) 2>&1", "exec > >(cat) 2>&1", "exec 2> >(sed s/x/y/ >&2)"];
    let scripts = loggers.into_iter().chain(FIFO_LOGGERS).map(waits_for);
    the_trap_finishes_with_no_settings(&["bash"], scripts);
    the_trap_finishes_with_no_settings(&["sh"], FIFO_LOGGERS.into_iter().map(waits_for));
}

#[test]
#[ignore = "needs Debian's busybox-static"]
fn an_ash_entry_point_that_waits_for_its_own_logger_ends_with_no_grace() {
    the_trap_finishes_with_no_settings(
        &["busybox", "ash"],
        FIFO_LOGGERS.into_iter().map(waits_for),
    );
}

/// A loop of `sleep` looks like work, so this takes 20 s.
#[test]
fn an_entry_point_that_polls_for_its_loggers_end_ends_with_no_grace() {
    let script = "exec > >(exec tee log); logger=$!
        trap 'while kill -0 $logger; do sleep 0.2; done; note trap finished; exit' TERM
        note job ready; sleep 1000 & wait";
    the_trap_finishes_with_no_settings(&["bash"], [script.to_owned()].into_iter());
}

#[test]
fn a_job_that_waits_for_its_own_logger_does_not_use_its_grace() {
    let lines = FIFO_LOGGERS.map(|logger| script_under("bash", &waits_for(logger)));
    the_trap_finishes(EVERYWHERE, &lines);
}

#[test]
fn a_trap_that_waits_for_its_helpers_gets_them_signalled() {
    let script =
        "$W watch helper & $W careful & trap 'wait; note trap finished; exit 1' TERM; wait";
    let lines = [script.to_owned(), script_under("exec sh", script)];
    stop_each(WITH_ROLES, &lines, &["helper", "careful"], |outcome| {
        outcome.saw("careful", SAVED).saw_besides_cont("helper", ONCE).saw("trap", &["finished"])
    });
    for_each(&[Place::ParentsFirst], &lines, |place, line| {
        let container = place.start(jobinit(""), line);
        container.stop_at_rest(&["helper", "careful"]).saw("trap", &["finished"]);
    });
}

#[test]
fn a_daemon_that_holds_the_jobs_log_open_does_not_cost_its_trap() {
    let relays = ["tee copy", "cat", "tee copy | cat"];
    let step = "sh -c 'setsid -f sleep 1000; sleep 1000' 2>&1";
    the_trap_finishes(EVERYWHERE, &relays.map(|relay| format!("{EXIT_TRAP}; {step} | {relay}")));
}

#[test]
fn a_daemon_that_holds_a_substitution_open_does_not_cost_the_trap() {
    let script = "trap 'note trap finished; exit 1' TERM; note job ready
        output=$(setsid -f sleep 1000; sleep 1000)";
    the_trap_finishes(GITLAB, &[script.to_owned(), script_under("sh", script)]);
}

#[test]
fn an_exit_trap_that_waits_for_its_own_logger_finishes() {
    let script = "trap 'wait; note trap finished' EXIT; note job ready; sleep 1000";
    let lines = FIFO_LOGGERS.map(|logger| script_under("bash", &format!("{logger}\n{script}")));
    the_trap_finishes(GITLAB, &lines);
}

#[test]
fn children_go_before_relays_and_a_daemon_is_kept_for_the_trap() {
    let script = "mkfifo fifo; $W watch relay <fifo & $W watch helper & setsid -f $W watch daemon
        exec 2>fifo; trap 'wait; note trap finished; exit 1' TERM; note job ready; sleep 1000";
    let names = ["relay", "helper", "daemon", "job"];
    stop_each(GITLAB, &[script_under("bash", script)], &names, |outcome| {
        outcome.in_order(&["helper TERM", "relay TERM", "trap finished", "daemon TERM"])
    });
}

#[test]
fn nobody_is_released_while_a_clean_up_is_at_work() {
    let script = "exec > >(tee copy) 2>&1; setsid -f $W watch daemon >/dev/null 2>&1
        trap 'sleep 3; echo cleaned; note trap finished; exit 1' TERM; note job ready; sleep 1000";
    stop_each(EVERYWHERE, &[script], &["daemon", "job"], |outcome| {
        outcome.wrote("copy", &["cleaned"]).in_order(&["trap finished", "daemon TERM"])
    });
}

/// `timeout` leads a group of its own, which the command's signal does not reach.
#[test]
fn an_entry_point_that_waits_for_a_child_in_another_group_ends_with_no_grace() {
    let script = "timeout 1000 sleep 1000 &
        trap 'wait; note trap finished; exit' TERM; note job ready; wait";
    the_trap_finishes_with_no_settings(&["bash"], [script.to_owned()].into_iter());
    the_trap_finishes_with_no_settings(&["sh"], [script.to_owned()].into_iter());
}

#[test]
fn but_one_that_the_trap_has_signalled_is_left_to_its_long_clean_up() {
    let script = "set -m; $W careful slowly & trap 'kill $!; wait; exit' TERM; wait";
    jobinit("").start(script).stop_at_rest(&["careful"]).saw("careful", SAVED);
}

#[test]
fn a_standstill_lets_go_of_one_helper_at_a_time_and_the_youngest_first() {
    let script = "$W save oldest 3 & $W save middle 15 & $W save youngest 3 &
        trap 'wait; exit 1' TERM; sleep 1000";
    stop_each(WITH_ROLES, &[script], &["oldest", "middle", "youngest"], |outcome| {
        outcome.in_order(&["youngest saved", "middle TERM", "middle saved", "oldest TERM"])
    });
}

#[test]
fn a_worker_that_a_late_trap_signals_keeps_its_server_and_gets_no_second_signal() {
    let lines = [3, 10, 25].map(|tenths| {
        format!(
            "$W watch server & $W careful slowly & w=$!
            trap 'kill $w; wait $w' EXIT; trap 'exit 1' TERM; $W save step {tenths}"
        )
    });
    stop_each(WITH_ROLES, &lines, &["server", "careful", "step"], |outcome| {
        outcome.saw("careful", SAVED).in_order(&["step saved", "careful saved", "server TERM"])
    });
}
