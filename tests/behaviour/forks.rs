//! Processes that a stop finds between `fork` and `exec`, and long chains of them.

use crate::harness::{jobinit, side_by_side};
use crate::lines::{EVERYWHERE, Place, WITH_ROLES, careful_is_saved, for_each, patient};

#[test]
fn a_parent_inside_vfork_does_not_hold_its_child() {
    let lines = ["$W stay-in-vfork; exit 1", "$W stay-in-vfork with-handler; exit 1"];
    for_each(WITH_ROLES, &lines, |place, line| {
        // Such a parent is in state D, so there is no rest to wait for.
        place.start(patient(), line).stop_when_ready(&["child"]).killed_nothing();
    });
}

#[test]
fn a_child_does_not_survive_through_the_handler_that_it_has_until_its_exec() {
    for_each(EVERYWHERE, &["$W start-slowly sleep 1000"; 10], |place, line| {
        place.start(patient(), line).stop_when_ready(&["child"]).killed_nothing();
    });
}

#[test]
fn nor_does_one_that_has_begun_to_reset_its_handlers() {
    for_each(EVERYWHERE, &["$W start-slowly half-reset sleep 1000"; 3], |place, line| {
        place.start(patient(), line).stop_when_ready(&["child"]).killed_nothing();
    });
}

/// A rare loss takes more stops to meet than these. The benchmarks make thousands.
#[test]
fn a_tight_loop_with_a_trap_is_stopped() {
    let loops = [
        "while :; do sleep 1000 & done",
        "trap : EXIT; while :; do sleep 1000 & done",
        "while :; do (sleep 1000 &); done",
        "while :; do /bin/true; done",
        // Under any init or none, bash 5.2 loses a trap that comes while it parses `$(`.
        "while :; do output=`/bin/true`; done",
    ];
    let in_each_shell = |script| ["bash", "sh"].map(|shell| (shell, script));
    let cases = loops.into_iter().flat_map(in_each_shell).cycle().take(30);
    side_by_side(cases, |(shell, script)| {
        let script = format!(". ./functions; trap 'exit 1' TERM; note job ready; {script}");
        let container = jobinit("--grace 10m").start_words(&[shell, "-c", &script]);
        container.stop_when_ready(&["job"]).exited(1).killed_nothing();
    });
}

/// The benchmark has its time.
#[test]
fn the_end_of_a_long_chain_gets_one_signal() {
    let line = format!("{} $W careful", "flock --shared lock ".repeat(300));
    careful_is_saved(&[Place::Attach], &[line]);
}
