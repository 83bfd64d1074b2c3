//! What a finished job leaves behind does not hold its pod.

use crate::gitlab::{MODES, in_both_modes};
use crate::harness::{ONCE, jobinit};

const LEFTOVER: &str = "(trap '' TERM; echo $BASHPID >pid; note leftover ready; sleep 1000; :)";
const IS_ORPHANED: &str = "grep -qx 'PPid:.1' /proc/$(<pid)/status";

#[test]
fn a_leftover_that_ignores_term_gets_the_default_linger() {
    in_both_modes(&format!("{LEFTOVER} &"), |pod| {
        pod.wait_for("leftover ready");
        pod.wait_for_success(IS_ORPHANED);
        pod.stop_when_ready(&["leftover"]).exited(143).saying(&["0.75s deadline", "--linger"]);
    });
}

#[test]
fn the_linger_counts_from_the_end_of_all_else() {
    let line = format!(
        "({LEFTOVER} &); (setsid $W watch daemon &)
                        trap 'sleep 1; note trap finished' EXIT; note job ready; idle"
    );
    in_both_modes(&line, |pod| {
        let outcome = pod.stop_when_ready(&["leftover", "daemon", "job"]);
        outcome
            .saying(&["0.75s deadline"])
            .saw("trap", &["finished"])
            .saw_besides_cont("daemon", ONCE);
    });
}

#[test]
fn a_running_job_that_ignores_term_keeps_its_grace() {
    for start_job in MODES {
        let mut pod = jobinit("--grace 2").start_idle_shell();
        start_job(&mut pod, LEFTOVER);
        pod.stop_when_ready(&["leftover"]).saying(&["1.6s deadline", "--grace"]);
    }
}

#[test]
fn a_leftover_keeps_its_grace_with_wait_for_all_or_a_linger() {
    for flags in ["--grace 2 --wait-for-all", "--grace 2 --linger 10m"] {
        let container = jobinit(flags).start(&format!("({LEFTOVER} &); note job ready; idle"));
        container.stop_when_ready(&["leftover", "job"]).saying(&["1.6s deadline", "--grace"]);
    }
}
