//! What a stop says when it is slow, and when it has to kill.

use crate::harness::jobinit;
use crate::lines::{Place, for_each, patient, with_files};

#[test]
fn after_five_seconds_it_says_once_what_it_waits_for_and_who_has_had_no_signal() {
    let line = "cp $W agent; setsid -f ./agent watch daemon >/dev/null 2>&1
        echo $BASHPID >job.pid; exec $W watch job USR1";
    let pod = Place::Exec.start(patient().env("JOBINIT_TERMINATION_LOG", "report"), line);
    pod.wait_for("daemon ready");
    pod.wait_for("job ready");
    pod.signal("TERM");
    pod.wait_until("two more updates", |so_far| so_far.file("report").contains("\n7"));
    pod.signal_from_outside("USR1", "job");
    let outcome = pod.finish();
    outcome.saying(&["5s into the stop, waiting for "]);
    let (awaited, held_back) = outcome.said()[0].split_once("; with no signal yet: ").unwrap();
    assert!(
        awaited.contains("workload (pid ") && held_back.starts_with("agent (pid "),
        "{outcome}"
    );
}

#[test]
fn a_long_hold_is_named() {
    let container = jobinit("--hold-while busy").file("busy", "", 0o644).start_idle_shell();
    container.signal("TERM");
    container.wait_until("the message", |so_far| !so_far.said().is_empty());
    container.so_far().saying(&["5s into the stop, waiting for the hold of --hold-while"]);
}

#[test]
fn a_victim_that_had_all_the_time_needs_more() {
    let outcome = jobinit("--grace 2").start("exec $W watch job never").stop_when_ready(&["job"]);
    outcome.saying(&["killed at the 1.6s deadline", "raise --grace"]);
}

#[test]
fn a_victim_whose_signal_came_late_does_not() {
    let lines = [
        // The shell is never still for long enough to be seen waiting for the daemon.
        "setsid -f $W watch late never >/dev/null 2>&1
         trap 'while :; do sleep 0.05; done' TERM; note job ready; sleep 1000",
        "note job ready; ./launcher pass-nothing setsid $W watch late never",
    ];
    for_each(&[Place::Exec], &lines, |place, line| {
        let pod = place.start(with_files(jobinit("--grace 5.5")), line);
        let outcome = pod.stop_at_rest(&["late", "job"]);
        let says = |text| outcome.stderr.contains(text);
        assert!(says("signalled only ") && says("came late") && !says("raise --"), "{outcome}");
    });
}
