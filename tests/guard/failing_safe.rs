//! Where the guard cannot be had, the job runs just once, as it does without it.

use std::fs;

use crate::harness::{Outcome, jobinit, side_by_side};
use crate::runner::{ALL, RECIPE, Runner, USUAL, Version, pod, printed};
use crate::runner::{reported_code, wait_for_report};
use crate::unnoticed::IS_GUARDED;

const JOB: &[&str] = &[IS_GUARDED, "echo ran; exit 3"];

#[track_caller]
fn assert_ran_unguarded(outcome: &Outcome) {
    assert_eq!((reported_code(outcome), printed(outcome)), (3, vec!["ran".into()]));
}

#[test]
fn with_a_missing_or_older_jobinit() {
    // Under dumb-init's name, jobinit refuses the option as one without the guard does.
    for exports in ["unset JOBINIT", "JOBINIT=/nowhere", "JOBINIT=/etc/passwd", "JOBINIT=$INIT"] {
        side_by_side(ALL, |runner| assert_ran_unguarded(&Runner { exports, ..runner }.run(JOB)));
    }
}

#[test]
fn a_variable_of_the_job_or_of_the_runner_turns_it_off() {
    for exports in ["export JOBINIT_CANCEL_GUARD=0", "export JOBINIT_BYPASS=1"] {
        assert_ran_unguarded(&Runner { exports, ..USUAL }.run(JOB));
    }
    let off = || pod().env("JOBINIT_CANCEL_GUARD", " Off");
    assert_ran_unguarded(&wait_for_report(&USUAL.start_in(off(), JOB)));
    let runner = Runner { exports: "export JOBINIT_CANCEL_GUARD=1", ..USUAL };
    assert_eq!(printed(&wait_for_report(&runner.start_in(off(), JOB))), ["guarded", "ran"]);
}

#[test]
fn a_bad_variable_is_named_on_the_page_as_text() {
    let exports =
        r#"export JOBINIT_TERMINATION_LOG=$HOME/report JOBINIT_CANCEL_TIMEOUT="5'\$(id)%s""#;
    side_by_side(ALL, |runner| {
        let outcome = Runner { exports, ..runner }.run(JOB);
        let page = printed(&outcome);
        let warning =
            r#"jobinit: the cancel guard is off: JOBINIT_CANCEL_TIMEOUT: bad value "5'$(id)%s""#;
        assert!(page[0].starts_with(warning) && page[1..] == ["ran"], "{page:?}");
        assert_eq!((reported_code(&outcome), outcome.bytes("report")), (3, None));
    });
}

#[test]
fn a_command_before_the_recipes_line_does_not_run_twice() {
    let warning = "jobinit: the cancel guard is off: --gitlab-stage must be on the first line of pre_build_script";
    side_by_side(ALL, |runner| {
        let pre_build_script = format!("echo first\n{RECIPE}").leak();
        let outcome = Runner { pre_build_script, ..runner }.run(JOB);
        assert_eq!(printed(&outcome), ["first", warning, "ran"]);
        let outcome =
            Runner { pre_build_script: "echo first", ..runner }.run(&[RECIPE, IS_GUARDED]);
        assert_eq!(printed(&outcome), ["first", warning]);
    });
}

#[test]
fn the_line_a_second_time_or_a_variable_that_quotes_a_log_changes_nothing() {
    side_by_side(ALL, |runner| {
        let runner = Runner { exports: "export CI_COMMIT_MESSAGE='\x1b[32;1m$ make'", ..runner };
        assert_eq!(printed(&runner.run(&["echo once", RECIPE, IS_GUARDED])), ["once", "guarded"]);
    });
}

#[test]
fn in_exec_mode() {
    let mut pod = pod().start_idle_shell();
    pod.exec_job(&[&[RECIPE], JOB].concat().join("\n"));
    pod.wait_until("the job's end", |so_far| so_far.file("log").contains("command_exit_code"));
    assert_eq!(pod.so_far().file("log"), "ran\n{\"command_exit_code\": 3}\n");
}

#[test]
fn with_a_script_that_it_does_not_know() {
    let known = USUAL.script(JOB);
    let cases = [
        ("after_script", known.clone()),
        ("step_script", known.replace("runner_script_trap", "report")),
        ("step_script", known.replace("start_json", "start")),
    ];
    side_by_side(cases, |(name, script)| {
        let mut pod = pod().start_idle_shell();
        USUAL.start_script(&mut pod, name, &script);
        assert_ran_unguarded(&wait_for_report(&pod));
    });
}

#[test]
fn with_a_shell_that_evaluates_the_job_by_itself() {
    let version = Version::V17_4WithoutSubshell;
    assert_ran_unguarded(&Runner { version, prefix: "env BASHOPTS=lastpipe", ..USUAL }.run(JOB));
}

#[test]
fn with_a_folder_that_it_cannot_write() {
    let pod = pod().setup("mount --bind -o ro scripts scripts");
    assert_ran_unguarded(&wait_for_report(&USUAL.start_in(pod, JOB)));
}

#[test]
fn a_copy_that_was_cut_short_is_removed() {
    let padding = format!(":\n#{}", "x".repeat(4096));
    let pod = Runner { exports: "ulimit -f 2", ..USUAL }.start(&[&[&*padding], JOB].concat());
    assert_ran_unguarded(&wait_for_report(&pod));
    assert!(!pod.path("scripts/step_script.jobinit").exists());
}

#[test]
fn a_file_that_has_the_copys_name_is_left_alone() {
    let pod = pod().setup("echo mine >mine; ln -s ../mine scripts/step_script.jobinit");
    let pod = USUAL.start_in(pod, JOB);
    assert_ran_unguarded(&wait_for_report(&pod));
    assert_eq!(fs::read_to_string(pod.path("scripts/step_script.jobinit")).unwrap(), "mine\n");
}

#[test]
fn outside_a_stage_the_options_say_why_they_do_nothing() {
    let run = |line: &str| jobinit("").run(&format!("$JOBINIT {line}; exit $?"));
    run("--gitlab-stage $$").exited(1).printed("").saying(&["guard is off", "no stage"]);
    run("--gitlab-stage 99999").exited(1).printed("").saying(&["cannot read /proc/99999"]);
    run("--gitlab-stage me").exited(125).printed("").saying(&["a process ID"]);
    run("--gitlab-stage $$ true").exited(125).printed("").saying(&["only one"]);
    run("--gitlab-guard $$").exited(125).saying(&["no stage"]);
}
