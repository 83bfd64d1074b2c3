//! An inner script's trap runs before the outer one's, as under Ctrl-C.

use crate::harness::{jobinit, side_by_side};
use crate::lines::{COMMAND, EVERYWHERE, script_under, stop_each, stop_each_unaided};

const OUTER: &str = "touch config; trap 'note outer began; sleep 1; rm config' EXIT";
const USES_CONFIG: &str = "sleep 0.3; cat config && note inner finished";

fn inner_goes_first(lines: &[String]) {
    stop_each_unaided(EVERYWHERE, lines, &["inner"], |outcome| {
        outcome.in_order(&["inner finished", "outer began"])
    });
}

/// The outer script is one of its own, since GitLab's has a TERM trap, which waits anyway.
fn nested(inner: &str, call: &str) -> String {
    let inner = format!("cat >inner <<'INNER'\n. ./functions\n{inner}\nINNER");
    format!("{inner}\n{}", script_under("bash", &format!("{OUTER}\n{call}\nnote next ran")))
}

#[test]
fn an_inner_exit_trap_finds_what_the_outer_one_removes() {
    let inner = format!("trap '{USES_CONFIG}' EXIT; note inner ready; sleep 1000");
    let calls = ["bash inner", "bash inner 2>&1 | tee copy", "(. ./inner)"];
    inner_goes_first(&calls.map(|call| nested(&inner, call)));
}

#[test]
fn so_does_a_term_trap_of_another_shell_after_a_slow_step() {
    let inner = format!("trap '{USES_CONFIG}; exit 1' TERM; $W save inner 20");
    inner_goes_first(&[nested(&inner, "sh inner")]);
}

#[test]
fn three_scripts_end_from_the_inside_out() {
    let script = r#"trap "note level $1 began; sleep 0.3; note level $1 finished" EXIT
        if [ $1 -lt 3 ]; then bash ci $(($1 + 1)); else note inner ready; sleep 1000; fi"#;
    let line = script_under("bash", script) + " 1";
    stop_each_unaided(EVERYWHERE, &[line], &["inner"], |outcome| {
        outcome.in_order(&[
            "level 3 finished",
            "level 2 began",
            "level 2 finished",
            "level 1 began",
        ])
    });
}

#[test]
fn a_foreground_command_does_not_stay_frozen_through_an_exit_trap() {
    let inner = "trap '[ -e config ] && note inner finished' EXIT; note inner ready; sleep 1000";
    // A shell with no trap is between them, so the outer one does not wait.
    let lines = [nested(inner, "sh -c 'bash inner; :'")];
    stop_each_unaided(COMMAND, &lines, &["inner"], |it| it.saw("inner", &["finished"]));
}

#[test]
fn the_outer_trap_still_runs_if_the_inner_one_never_ends() {
    let line = nested("trap 'sleep 1000' EXIT; note inner ready; sleep 1000", "bash inner");
    let outcome = jobinit("--grace 6").start(&line).stop_at_rest(&["inner"]);
    outcome.saw("outer", &["began"]).saw("next", &[]);
}

#[test]
fn the_outer_trap_does_not_wait_for_a_program_or_a_script_in_the_background() {
    let inner = r#"trap 'await "outer began"; exit' TERM; note inner ready; idle"#;
    let calls = ["bash inner & wait", "bash inner & sleep 1000"];
    let lines = calls.map(|call| nested(inner, call));
    stop_each(COMMAND, &lines, &["inner"], |outcome| outcome.saw("outer", &["began"]));

    stop_each(COMMAND, &[nested("", "$W careful slowly")], &["careful"], |outcome| {
        outcome.in_order(&["outer began", "careful saved"])
    });
}

#[test]
fn a_trap_that_deregisters_its_app_before_it_signals_it_keeps_that_order() {
    let script = "trap 'note app TERM; exit' TERM; note app ready; idle";
    let apps = ["$W watch app".to_owned(), script_under("bash", script)];
    side_by_side(["", "trap : EXIT;"], |exit_trap| {
        let trap = "trap 'sleep 0.3; note app deregistered; kill $!; wait; exit' TERM";
        let lines = apps.each_ref().map(|app| format!("{app} & {exit_trap} {trap}; wait"));
        stop_each_unaided(COMMAND, &lines, &["app"], |outcome| {
            outcome.in_order(&["app deregistered", "app TERM"])
        });
    });
}
