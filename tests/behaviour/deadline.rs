//! When KILL comes. Only "not too early" is timed here; the benchmarks time the rest.

use std::time::{Duration, Instant};

use crate::harness::{Outcome, jobinit};

const LEFTOVER: &str = "(trap '' TERM; note leftover ready; exec sleep 1000) &";

fn timed_stop(flags: &str, script: &str, ready: &str) -> (Outcome, Duration) {
    let container = jobinit(flags).start(script);
    container.wait_for(&format!("{ready} ready"));
    let began = Instant::now();
    (container.stop_when_ready(&[]), began.elapsed())
}

#[test]
fn the_grace_less_a_fifth_ends_a_command_that_ignores_term() {
    let (outcome, took) = timed_stop("--grace 1", "exec $W watch job never", "job");
    outcome.exited(137).saying(&["0.8s deadline", "workload (pid", "--grace"]);
    assert!(took >= Duration::from_millis(800), "{took:?}");
}

#[test]
fn the_margin_is_at_most_a_second() {
    let (outcome, took) = timed_stop("--grace 6", &format!("{LEFTOVER} idle"), "leftover");
    outcome.exited(143).saying(&["5s deadline", "--grace"]);
    assert!(took >= Duration::from_secs(5), "{took:?}");
}

#[test]
fn with_no_grace_the_command_is_never_killed() {
    let (outcome, _) = timed_stop("", "trap 'sleep 2; exit 3' TERM; note job ready; idle", "job");
    outcome.exited(3).quietly();
}

#[test]
fn leftovers_get_the_linger_from_the_commands_end() {
    let script = format!(
        "{LEFTOVER} trap 'sleep 0.5; exit 3' TERM; await 'leftover ready'; note job ready; idle"
    );
    let (outcome, took) = timed_stop("", &script, "job");
    outcome.exited(3).saying(&["0.75s deadline", "sleep (pid", "ignores SIGTERM", "--linger"]);
    assert!(took >= Duration::from_millis(1250), "{took:?}");
}

#[test]
fn the_earlier_of_grace_and_linger_counts() {
    let script = format!("{LEFTOVER} idle");
    timed_stop("--grace 10m --linger 100ms", &script, "leftover")
        .0
        .saying(&["0.1s deadline", "--linger"]);
    timed_stop("--grace 1 --linger 10m", &script, "leftover")
        .0
        .saying(&["0.8s deadline", "--grace"]);
}

#[test]
fn with_no_stop_signal_the_grace_does_not_stretch_the_linger() {
    let outcome = jobinit("--grace 10m").run(&format!("{LEFTOVER} await 'leftover ready'"));
    outcome.exited(0).saying(&["0.75s deadline"]);
}

#[test]
fn further_stop_signals_move_no_deadline() {
    let script = "trap '' TERM; while :; do kill 1; sleep 0.05; done";
    jobinit("--grace 1").run(script).exited(137).saying(&["0.8s deadline"]);
}

#[test]
fn a_thousand_processes_that_ignore_term_are_killed() {
    let script =
        "trap '' TERM; for _ in {1..1000}; do sleep 1000 & done; trap - TERM; note job ready; wait";
    timed_stop("", script, "job").0.exited(143).saying(&["and 995 more"]);
}
