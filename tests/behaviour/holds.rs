//! `--stop-delay`, `--hold-while` and `--pre-stop`.

use std::time::{Duration, Instant};

use crate::harness::{Container, Spec, jobinit};

fn held(spec: Spec) -> Container {
    let container = spec.start("exec $W watch job");
    container.wait_for("job ready");
    container.signal("TERM");
    container
}

fn with_hook(flags: &str, script: &str) -> Spec {
    jobinit(flags).env("JOBINIT_PRE_STOP", "exec bash hook").file("hook", script, 0o644)
}

/// A signal that is forwarded during the hold shows that jobinit has seen the TERM before it.
fn assert_still_held(container: &Container) {
    container.signal("WINCH");
    container.wait_for("job WINCH");
    container.so_far().saw("job", &["WINCH"]);
}

#[test]
fn the_delay_holds_the_stop() {
    let container = jobinit("--stop-delay 500ms").start("exec $W watch job");
    container.wait_for("job ready");
    let began = Instant::now();
    container.signal("TERM");
    container.wait_for("job TERM");
    assert!(began.elapsed() >= Duration::from_millis(500));
}

#[test]
fn a_path_in_the_starting_folder_holds_the_stop_while_it_exists() {
    let container = held(jobinit("--hold-while run/busy").file("run/busy", "", 0o644));
    assert_still_held(&container);
    std::fs::remove_dir_all(container.path("run")).unwrap();
    container.finish().exited(7).quietly();
    held(jobinit("--hold-while never-there")).finish().exited(7).quietly();
}

#[test]
fn a_path_that_cannot_be_seen_holds_the_stop_until_it_is_known_to_be_gone() {
    let spec = jobinit("--hold-while run/busy").file("run/busy", "", 0o644).setup("chmod 0 run");
    let without_privilege = "setpriv --bounding-set -all --inh-caps -all env --block-signal=TERM";
    let container = held(spec.launcher(&format!(r#"exec {without_privilege} "$@""#)));
    container.wait_until("the warning", |so_far| !so_far.said().is_empty());
    assert_still_held(&container);
    container.wait_for_success("rm -r run");
    container.finish().exited(7).saying(&["run/busy", "Permission denied", "it holds the stop"]);
}

#[test]
fn a_path_that_no_file_can_have_does_not_hold_the_stop() {
    let spec = jobinit("--hold-while").flag("x".repeat(300));
    held(spec).finish().exited(7).saying(&["cannot tell", "the stop goes on"]);
    held(jobinit("--hold-while events/busy")).finish().exited(7).quietly();
}

#[test]
fn the_hook_runs_in_the_starting_folder_with_clean_signals_and_without_the_jobs_input() {
    let hook = "cat; grep SigBlk /proc/self/status >mask; sleep 0.1; note hook finished";
    let outcome = held(with_hook("", hook)).finish();
    outcome
        .exited(7)
        .quietly()
        .in_order(&["hook finished", "job TERM"])
        .wrote("mask", &["0000000000000000"]);
}

#[test]
fn the_hook_is_not_told_of_the_commands_sockets() {
    let spec = with_hook("", "note hook sees $LISTEN_PID $LISTEN_FDS $LISTEN_FDNAMES $OTHER");
    let spec = spec.env("LISTEN_PID", "1").env("LISTEN_FDS", "1").env("LISTEN_FDNAMES", "web");
    held(spec.env("OTHER", "only this")).finish().saw("hook", &["sees only this"]);
}

#[test]
fn the_holds_run_side_by_side_and_the_last_one_counts() {
    let container = held(
        with_hook("--hold-while busy --stop-delay 1ms", "note hook ran").file("busy", "", 0o644),
    );
    container.wait_for("hook ran");
    assert_still_held(&container);
    std::fs::remove_file(container.path("busy")).unwrap();
    container.finish().exited(7);
}

#[test]
fn a_failing_hook_is_logged_and_the_stop_goes_on() {
    held(with_hook("", "exit 9")).finish().exited(7).saying(&["pre-stop hook exited 9"]);
    let no_shell = with_hook("", "").setup("touch empty; mount --bind empty /bin/sh");
    let container = no_shell.start("exec $W watch job");
    let outcome = container.stop_when_ready(&["job"]);
    assert!(outcome.exited(7).stderr.contains("cannot run /bin/sh"), "{outcome}");
}

#[test]
fn the_last_call_ends_any_hold_and_the_hook_is_stopped_too() {
    let spec = with_hook("--grace 5 --stop-delay none --hold-while hook", "exec $W watch hook");
    held(spec)
        .finish()
        .exited(7)
        .quietly()
        .saw("job", &["TERM", "done"])
        .saw("hook", &["TERM", "done"]);
}

#[test]
fn a_second_stop_signal_ends_the_hold_and_the_command_gets_one() {
    let container = held(with_hook("--linger 10m", "note hook began; idle"));
    container.wait_for("hook began");
    container.signal("TERM");
    container.finish().exited(7).quietly().saw("job", &["TERM", "done"]);
}

#[test]
fn the_commands_end_ends_the_hold() {
    let container = with_hook("--stop-delay 1h --linger 10m", "note hook began; idle")
        .start("note job ready; await 'hook began'; exit 3");
    container.stop_when_ready(&["job"]).exited(3).quietly();
}

#[test]
fn with_no_stop_signal_there_is_no_hold() {
    with_hook("--stop-delay 1h", "note hook ran").run("exit 3").exited(3).saw("hook", &[]);
}
