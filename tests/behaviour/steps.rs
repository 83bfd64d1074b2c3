//! A parent that passes nothing on does not hold its step. Its other children wait for it.

use crate::gitlab::SAVED;
use crate::harness::ONCE;
use crate::lines::{
    EVERYWHERE, GITLAB, WITH_ROLES, careful_is_saved, careful_is_saved_and_the_trap_runs, stop_each,
};

const TASK: &str = "./launcher pass-nothing";

/// The tool cleans up for three times as long as a step would wait.
fn the_child_waits(lines: &[&str]) {
    stop_each(WITH_ROLES, lines, &["tool", "child"], |outcome| {
        outcome.saw_besides_cont("child", ONCE).in_order(&["tool done", "child TERM"])
    });
}

#[test]
fn a_step_is_signalled_though_its_parent_lives() {
    stop_each(EVERYWHERE, &[format!("{TASK} $W careful")], &["careful"], |outcome| {
        outcome.saw("careful", SAVED).saw("launcher", &["TERM"])
    });
}

#[test]
fn a_step_may_have_its_output_captured_or_its_input_from_elsewhere() {
    let lines = [
        "./launcher capture $W careful".to_owned(),
        format!("echo yes | {TASK} $W careful"),
        format!("{TASK} $W careful >output 2>&1"),
    ];
    careful_is_saved(GITLAB, &lines);
}

#[test]
fn a_step_may_be_a_shell_or_a_launcher() {
    careful_is_saved_and_the_trap_runs(GITLAB, &[format!("{TASK} bash trapping")]);
    let steps = [
        "sh -c '$W careful; echo next ran >>$EVENTS'",
        "timeout --foreground 60 $W careful",
        "$W pass-on TERM ./launcher careful",
        "$W pass-nothing ./launcher careful",
    ];
    careful_is_saved(GITLAB, &steps.map(|step| format!("{TASK} {step}")));
}

#[test]
fn a_parent_that_got_the_signal_from_a_launcher_does_not_hold_its_step() {
    careful_is_saved(GITLAB, &[format!("$W pass-on TERM {TASK} $W careful")]);
}

/// Under load, a parent may get no CPU until the watch is over.
#[test]
fn nor_does_one_that_takes_its_signal_only_after_the_watch() {
    let lines = [500, 800, 1500].map(|millis| format!("./launcher take-late {millis} $W careful"));
    careful_is_saved(GITLAB, &lines);
}

/// As a Python program with threads, the step would lose a signal while frozen.
#[test]
fn nor_does_one_that_cannot_be_watched_hold_it_until_the_deadline() {
    let lines = [format!("{TASK} $W threads")];
    stop_each(GITLAB, &lines, &["threads"], |outcome| outcome.saw("threads", &["done"]));
}

#[test]
fn parallel_steps_are_all_signalled() {
    let line = format!("$W watch first & $W watch second & exec {TASK} $W careful");
    stop_each(GITLAB, &[line], &["first", "second", "careful"], |outcome| {
        outcome.saw_besides_cont("first", ONCE).saw_besides_cont("second", ONCE)
    });
}

#[test]
fn a_step_outlives_a_short_clean_up_of_its_parent() {
    let lines = ["$W watch step & exec ./launcher watch tool"];
    stop_each(WITH_ROLES, &lines, &["step", "tool"], |outcome| {
        outcome.saw_besides_cont("step", ONCE).in_order(&["tool done", "step TERM"])
    });
}

#[test]
fn what_a_parent_starts_to_clean_up_is_no_step() {
    let line = "./launcher on-term bash -c 'sleep 1.5 && note rm finished'";
    stop_each(GITLAB, &[line], &["tool"], |outcome| outcome.saw("rm", &["finished"]));
}

#[test]
fn a_child_that_listens_on_a_socket_waits() {
    the_child_waits(&[
        "./launcher use-child plain $W serve child tcp",
        "./launcher use-child plain $W serve child unix",
    ]);
}

#[test]
fn a_child_that_its_parent_feeds_waits() {
    the_child_waits(&[
        "./launcher use-child input-pipe $W watch child",
        "./launcher use-child input-socket $W watch child",
    ]);
}

#[test]
fn a_worker_that_runs_its_parents_program_waits() {
    the_child_waits(&["$W use-forked-worker", "$W use-child plain $W watch child"]);
}

#[test]
fn a_child_with_another_stderr_waits() {
    the_child_waits(&[
        "./launcher use-child stderr-pipe $W watch child",
        "./launcher use-child stderr-null $W watch child",
        "./launcher use-child captured $W watch child",
    ]);
}

#[test]
fn a_child_in_a_group_of_its_own_waits() {
    the_child_waits(&[
        "./launcher use-child own-group $W watch child",
        "./launcher use-child plain setsid $W watch child",
    ]);
}
