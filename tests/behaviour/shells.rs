//! What shells do around a signal: forward it, control jobs, or run a substitution.

use std::fs::File;
use std::io::Write;
use std::thread::sleep;
use std::time::Duration;

use crate::gitlab::{SAVED, in_both_modes, stop_in_both_modes};
use crate::harness::jobinit;
use crate::lines::{GITLAB, Place, for_each, patient, script_under};

const FORWARDS: [&str; 3] = [
    "trap 'kill $!; wait' TERM; $W careful & wait",
    "trap 'echo stopping; kill $(jobs -p) $!; wait' TERM; $W careful & wait",
    r#"trap 'kill $!; wait' TERM; sh -c 'trap "kill \$!; wait" TERM; $W careful & wait' & wait"#,
];

#[test]
fn a_shell_that_forwards_the_signal_does_not_double_it() {
    for script in FORWARDS {
        let wrapped = format!("cat >ci <<'END'\n{script}\nEND\ntimeout 60 sh ci");
        for line in [script, &wrapped] {
            stop_in_both_modes(line, &["careful"], |outcome| _ = outcome.saw("careful", SAVED));
        }
        let as_command = jobinit("--grace 10m").start(script);
        let mut as_exec = jobinit("--grace 10m").start_idle_shell();
        as_exec.exec(script);
        for container in [as_command, as_exec] {
            container.stop_when_ready(&["careful"]).quietly().saw("careful", SAVED);
        }
    }
}

#[test]
fn a_shell_with_job_control_does_not_go_on_to_its_next_step() {
    for trap in ["", "trap - TERM;"] {
        let line = format!("{trap} set +e -m; $W careful 2>&1 | tee copy; note next ran");
        in_both_modes(&line, |pod| {
            pod.wait_for_success("[ -e copy ]");
            pod.stop_when_ready(&["careful"]).quietly().saw("careful", SAVED).saw("next", &[]);
        });
    }
}

#[test]
fn a_short_substitution_is_not_cut() {
    let step = "$(read go <gate; echo whole)";
    let commands = [format!(r#"echo "{step}" >state"#), format!(r#"/bin/echo "{step}" >state"#)];
    let scripts = commands.map(|command| format!("trap 'exit 1' TERM; {command}; sleep 1000"));
    let lines = scripts.map(|it| ["bash", "sh"].map(|shell| script_under(shell, &it))).concat();
    for_each(&[Place::Attach, Place::Exec, Place::Command], &lines, |place, line| {
        let container = place.start(patient().setup("mkfifo gate"), line);
        let mut gate = File::options().write(true).open(container.path("gate")).unwrap();
        container.wait_for_rest();
        container.signal("TERM");
        // Long enough for a stop that does not wait to have cut it.
        sleep(Duration::from_millis(300));
        let _ = gate.write_all(b"go\n");
        let outcome = container.finish();
        assert_eq!(outcome.killed_nothing().file("state"), "whole\n", "{outcome}");
    });
}

#[test]
fn an_open_process_substitution_does_not_let_the_job_run_on() {
    let line = "exec 3< <(sleep 1000); (note job ready; await stopping; sleep 0.9); note next ran";
    in_both_modes(line, |pod| {
        pod.wait_for("job ready");
        pod.signal("TERM");
        pod.note("stopping");
        pod.finish().quietly().saw("next", &[]);
    });
}

#[test]
fn a_long_substitution_does_not_hold_the_stop() {
    stop_in_both_modes("saved=$($W careful)", &["careful"], |outcome| {
        _ = outcome.saw("careful", SAVED)
    });
}

#[test]
fn a_busy_job_is_frozen_as_a_whole_and_continued() {
    let line = "for _ in {1..24}; do (note loop began; while :; do :; done) & done; $W careful";
    for_each(GITLAB, &[line], |place, line| {
        let pod = place.start(patient().flag("-v"), line);
        pod.wait_until("the loops", |so_far| so_far.count("loop began") == 24);
        let outcome = pod.stop_when_ready(&["careful"]);
        assert!(outcome.stderr.contains("sending SIGSTOP to every process"), "{outcome}");
        outcome.exited(143).killed_nothing().saw("careful", SAVED);
    });
}
