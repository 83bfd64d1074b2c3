//! What a shell with a trap has started in the background outlives that shell.

use crate::gitlab::SAVED;
use crate::harness::ONCE;
use crate::lines::{COMMAND, GITLAB, Place, WITH_ROLES, script_under, stop_each};

const EXIT_TRAP: &str = "trap 'sleep 0.4 && note trap finished' EXIT; note job ready";
const TERM_TRAP: &str = "trap 'sleep 0.4 && note trap finished; exit 1' TERM; note job ready";

fn the_helper_serves_the_trap(places: &[Place], lines: &[String]) {
    stop_each(places, lines, &["helper", "job"], |outcome| {
        outcome.saw_besides_cont("helper", ONCE).in_order(&["trap finished", "helper TERM"])
    });
}

#[test]
fn a_helper_serves_an_exit_trap_or_a_term_trap() {
    let lines = [EXIT_TRAP, TERM_TRAP].map(|trap| format!("$W watch helper & {trap}; sleep 1000"));
    the_helper_serves_the_trap(WITH_ROLES, &lines);
}

#[test]
fn a_helper_may_be_started_in_any_way() {
    let helpers = [
        "$W serve helper unix",
        "$W watch helper >output 2>&1",
        "nohup $W watch helper",
        "setsid $W watch helper",
        "timeout 60 $W watch helper",
        "./launcher pass-on TERM $W watch helper",
        "while :; do $W watch helper; done",
        "sleep 1000 & $W watch helper & sleep 1000",
    ];
    let lines = helpers.map(|helper| format!("{helper} & {EXIT_TRAP}; sleep 1000"));
    the_helper_serves_the_trap(GITLAB, &lines);
}

#[test]
fn a_server_is_a_helper_even_as_the_youngest_child() {
    let lines = [EXIT_TRAP, TERM_TRAP].map(|trap| format!("$W serve helper unix & {trap}; wait"));
    the_helper_serves_the_trap(WITH_ROLES, &lines);
}

#[test]
fn the_foreground_may_be_a_pipeline_or_a_script() {
    let foregrounds = ["sleep 1000 | sort", "sleep 1000 2>&1 | tee copy", "sh -c 'sleep 1000; :'"];
    let lines = foregrounds.map(|it| format!("$W watch helper & {EXIT_TRAP}; {it}"));
    the_helper_serves_the_trap(GITLAB, &lines);
}

#[test]
fn the_shell_may_be_a_script_of_the_job() {
    let script = format!("$W watch helper & {TERM_TRAP}; sleep 1000");
    let runners = ["sh", "timeout 60 bash", "./launcher pass-on TERM bash"];
    the_helper_serves_the_trap(GITLAB, &runners.map(|runner| script_under(runner, &script)));
}

#[test]
#[ignore = "needs Debian's busybox-static"]
fn the_shell_may_be_ash() {
    let script = format!("$W watch helper & {TERM_TRAP}; sleep 1000");
    the_helper_serves_the_trap(WITH_ROLES, &[script_under("exec busybox ash", &script)]);
}

#[test]
fn a_helper_outlives_a_long_clean_up() {
    let long_trap = "trap 'sleep 3 && note trap finished' EXIT; note job ready; sleep 1000";
    the_helper_serves_the_trap(GITLAB, &[format!("$W watch helper & {long_trap}")]);

    stop_each(
        GITLAB,
        &["$W watch helper & $W careful slowly"],
        &["helper", "careful"],
        |outcome| outcome.saw("careful", SAVED).in_order(&["careful saved", "helper TERM"]),
    );
}

/// The trap ends only once `other` has had its signal.
const AWAITS_OTHER: &str = r#"trap 'await "other TERM"; exit 1' TERM; note job ready"#;

fn the_other_does_not_wait(places: &[Place], lines: &[String]) {
    stop_each(places, lines, &["other", "job"], |outcome| outcome.saw_besides_cont("other", ONCE));
}

#[test]
fn a_member_of_a_pipeline_is_no_helper() {
    let pipelines = ["$W watch other | sort", "sleep 1000 | $W watch other"];
    let lines = pipelines.map(|pipeline| format!("{pipeline} & {AWAITS_OTHER}; sleep 1000"));
    the_other_does_not_wait(GITLAB, &lines);
}

#[test]
fn the_commands_family_has_no_helpers_without_parents_first() {
    the_other_does_not_wait(COMMAND, &[format!("$W watch other & {AWAITS_OTHER}; sleep 1000")]);
}
