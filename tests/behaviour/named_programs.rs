//! `--wrapper` and `--interrupt`, which name programs that need another kind of stop.

use crate::gitlab::SAVED;
use crate::harness::{ONCE, Outcome, Spec, side_by_side};
use crate::lines::{
    COMMAND, EVERYWHERE, GITLAB, Place, WITH_ROLES, careful_is_saved, for_each, patient,
};

const LONG_NAME: &str = "a-program-with-a-long-name";
const IMPATIENT: &str = "./launcher impatient $W careful";
const INTERRUPTED: &[&str] = &["INT", "done"];

fn with_flags(flags: &str) -> Spec {
    flags.split(' ').fold(patient(), Spec::flag)
}

/// The ways to give `option` the names `launcher` and `LONG_NAME`.
fn both_names(option: &str, test: impl Fn(Spec) + Sync) {
    let variable = format!("JOBINIT_{}", option.to_uppercase());
    side_by_side(["repeated", "commas", "variable"], |way| {
        let spec = match way {
            "repeated" => with_flags(&format!("--{option} launcher --{option} {LONG_NAME}")),
            "commas" => with_flags(&format!("--{option}=launcher,{LONG_NAME}")),
            _ => patient().named("dumb-init").env(&variable, format!("launcher,{LONG_NAME}")),
        };
        test(spec.setup(&format!("ln launcher {LONG_NAME}")));
    });
}

fn stop(place: Place, flags: &str, line: &str, ready: &[&str]) -> Outcome {
    let outcome = place.start(with_flags(flags), line).stop_at_rest(ready);
    outcome.killed_nothing().saw("next", &[]);
    outcome
}

fn the_wrapper_comes_last(place: Place, line: &str) {
    let outcome = stop(place, "--wrapper launcher", line, &["careful"]);
    outcome.saw("careful", SAVED).in_order(&["careful saved", "launcher TERM"]);
}

#[test]
fn a_wrapper_is_signalled_once_its_children_have_ended() {
    let lines = [IMPATIENT, "./launcher impatient bash trapping"];
    for_each(WITH_ROLES, &lines, the_wrapper_comes_last);

    let line = "$W careful & exec ./launcher impatient sleep 1000";
    for_each(GITLAB, &[line], the_wrapper_comes_last);
}

#[test]
fn a_named_wrapper_waits_for_a_worker_whose_shell_has_died() {
    let line = r#"./launcher impatient sh -c "$W careful; :""#;
    for_each(EVERYWHERE, &[line], the_wrapper_comes_last);
}

#[test]
fn a_named_wrapper_needs_no_parents_first() {
    for_each(
        COMMAND,
        &[IMPATIENT, "./launcher impatient setsid $W careful"],
        the_wrapper_comes_last,
    );
}

#[test]
fn a_wrapper_with_no_child_is_signalled_at_once() {
    for_each(EVERYWHERE, &["./launcher careful"], |place, line| {
        stop(place, "--wrapper launcher", line, &["careful"]).saw("careful", SAVED);
    });
}

#[test]
fn wrappers_are_a_list_and_a_long_name_matches() {
    both_names("wrapper", |spec| {
        let pod = Place::Attach.start(spec, &format!("./{LONG_NAME} impatient {IMPATIENT}"));
        let outcome = pod.stop_at_rest(&["careful"]);
        outcome.killed_nothing().saw("careful", SAVED).saw("launcher", &["TERM", "TERM"]);
    });
}

#[test]
fn a_part_of_a_name_does_not_match() {
    let flags = "--wrapper launch,launchers --interrupt launch,launchers";
    let outcome = stop(Place::Exec, flags, IMPATIENT, &["careful"]);
    outcome.saw("launcher", &["TERM"]).saw("careful", &[]);
}

#[test]
fn script_is_a_wrapper_with_no_setting() {
    // Without the `exec`, a shell leads the terminal, and its end would hang up the job.
    let commands = ["exec $W careful slowly", "$W careful slowly; exit", "bash trapping; exit"];
    careful_is_saved(WITH_ROLES, &commands.map(|it| format!("script -qec '{it}' /dev/null")));
}

#[test]
fn a_named_program_gets_int_and_the_others_term() {
    let lines = [
        "$W watch other & ./launcher watch tool INT",
        "$W watch other & exec ./launcher watch tool INT",
        "setsid -f ./launcher watch tool INT; $W watch other",
        "$W watch other & exec $W pass-nothing ./launcher watch tool INT",
    ];
    for_each(EVERYWHERE, &lines, |place, line| {
        let outcome = stop(place, "--interrupt launcher", line, &["tool", "other"]);
        outcome.saw_besides_cont("tool", INTERRUPTED).saw_besides_cont("other", ONCE);
    });
}

#[test]
fn a_named_program_with_no_handler_dies_of_int() {
    let line = "note job ready; exec sleep 1000";
    stop(Place::Command, "--interrupt sleep", line, &["job"]).exited(130);
}

#[test]
fn a_named_program_that_ignores_int_gets_term() {
    let ignores = "env --ignore-signal=INT ./launcher careful";
    // Attach mode starts every job so.
    let cases = EVERYWHERE.iter().map(|&place| (place, ignores));
    side_by_side(cases.chain([(Place::Attach, "./launcher careful")]), |(place, line)| {
        stop(place, "--interrupt launcher", line, &["careful"]).saw("careful", SAVED);
    });
}

#[test]
fn programs_to_interrupt_are_a_list_and_a_long_name_matches() {
    both_names("interrupt", |spec| {
        let line = format!("./launcher watch first INT | ./{LONG_NAME} watch second INT");
        let outcome = Place::Attach.start(spec, &line).stop_at_rest(&["first", "second"]);
        outcome.saw_besides_cont("first", INTERRUPTED).saw_besides_cont("second", INTERRUPTED);
    });
}

#[test]
fn a_wrappers_child_may_be_one_to_interrupt() {
    for_each(WITH_ROLES, &["./launcher impatient $W watch tool INT"], |place, line| {
        let outcome = stop(place, "--wrapper launcher --interrupt workload", line, &["tool"]);
        outcome.saw_besides_cont("tool", INTERRUPTED).in_order(&["tool done", "launcher TERM"]);
    });
}
