//! What a process starts after its signal is left alone.

use crate::harness::{Outcome, jobinit};
use crate::lines::{WITH_ROLES, stop_each};

/// Each outlasts the command, and so meets the stop of whatever is left.
const CLEAN_UPS: [&str; 6] = [
    "sleep 0.3 && note rm finished",
    "(sleep 0.3 && note rm finished) &",
    "timeout 60 bash -c \"sleep 0.3 && note rm finished\"",
    "timeout 60 bash -c \"sleep 0.3 && note rm finished\" &",
    "setsid bash -c \"sleep 0.3 && note rm finished\" &",
    "exec timeout 60 bash -c \"sleep 0.3 && note rm finished\"",
];

fn job(clean_up: &str) -> String {
    format!("trap '{clean_up}\nexit 1' TERM; note job ready; idle")
}

#[track_caller]
fn assert_finished(outcome: &Outcome) {
    outcome.quietly().saw("rm", &["finished"]);
}

#[test]
fn the_commands_clean_up() {
    for flags in ["--grace 10m", "--grace 10m -c"] {
        for clean_up in CLEAN_UPS {
            assert_finished(&jobinit(flags).start(&job(clean_up)).stop_when_ready(&["job"]));
        }
    }
}

#[test]
fn the_clean_up_of_a_job_that_outlives_the_command() {
    for clean_up in CLEAN_UPS {
        // The command ends only once the clean-up has begun.
        let script = "trap 'sleep 0.1; exit' TERM; bash job & idle";
        let container = jobinit("--grace 10m").file("job", job(clean_up), 0o644).start(script);
        assert_finished(&container.stop_when_ready(&["job"]));
    }
}

#[test]
fn the_clean_up_of_an_execd_job() {
    for clean_up in CLEAN_UPS {
        let mut container = jobinit("--grace 10m").start_idle_shell();
        container.exec(&job(clean_up));
        assert_finished(&container.stop_when_ready(&["job"]));

        let mut container = jobinit("--grace 10m").start_idle_shell();
        container.exec_without_session(&job(clean_up));
        assert_finished(&container.stop_when_ready(&["job"]));
    }
}

#[test]
fn the_clean_up_of_a_program_that_uses_sigwait() {
    let container = jobinit("--grace 10m").start("exec $W sigwait 'sleep 0.3 && note rm finished'");
    assert_finished(&container.stop_when_ready(&["sigwait"]));
}

#[test]
fn a_background_clean_up_is_not_lost_to_a_helper_that_loops() {
    let line = "(trap 'exit 1' TERM; note monitor ready; while :; do sleep 0.2; done) &
        trap 'sleep 2; (sleep 1 && note rm finished) & exit 1' TERM; note job ready; sleep 1000";
    stop_each(WITH_ROLES, &[line], &["monitor", "job"], |outcome| outcome.saw("rm", &["finished"]));
}

#[test]
fn a_new_group_is_not_spared_if_its_parent_is_yet_to_be_signalled() {
    let script = "trap \"note job stopping; await 'step ready'; exit\" TERM; note job ready; idle";
    let mut container = jobinit("--grace 10m").start(script);
    container.exec("note exec ready; await 'job stopping'; setsid $W watch step & idle");
    container.stop_when_ready(&["job", "exec"]).quietly().saw("step", &["TERM", "done"]);
}
