//! A job as GitLab runs it, stopped halfway.

use crate::harness::{Container, Outcome, Spec, jobinit};

const JOB: &str = r#"
trap 'echo cleaning; sleep 0.3; rm scratch; echo "cleaned up"; exit 1' TERM
touch scratch; note job ready; idle"#;
const STUBBORN_JOB: &str = "trap '' TERM; note job ready; exec sleep 1000";
pub const MODES: [fn(&mut Container, &str); 2] = [Container::attach_job, Container::exec_job];

/// What `careful` notes when it gets one TERM, and can print until it has saved.
pub const SAVED: &[&str] = &["TERM", "saved"];

/// A job's container. A stop that waits for this grace fails its test.
pub fn pod() -> Spec {
    jobinit("").named("dumb-init").env("JOBINIT_GRACE", "10m")
}

/// Starts `lines` as the script of a job, once in each mode.
pub fn in_both_modes(lines: &str, test: impl Fn(Container) + Sync) {
    std::thread::scope(|scope| {
        for (mode, start_job) in ["attach", "exec"].into_iter().zip(MODES) {
            let (thread, test) =
                (std::thread::Builder::new().name(format!("{mode}: {lines}")), &test);
            let run = move || {
                let mut pod = pod().start_idle_shell();
                start_job(&mut pod, lines);
                test(pod);
            };
            thread.spawn_scoped(scope, run).unwrap();
        }
    });
}

/// Stops the job once those `ready` are, and checks that nothing had to be killed.
pub fn stop_in_both_modes(lines: &str, ready: &[&str], check: impl Fn(&Outcome) + Sync) {
    in_both_modes(lines, |pod| check(pod.stop_when_ready(ready).exited(143).killed_nothing()));
}

#[test]
fn the_trap_finishes_and_its_last_line_is_logged_in_both_modes() {
    for start_job in MODES {
        let mut pod = pod().start_idle_shell();
        start_job(&mut pod, JOB);
        let outcome = pod.stop_when_ready(&["job"]);
        outcome
            .exited(143)
            .quietly()
            .wrote("log", &["cleaning\n", "cleaned up\n", r#"{"command_exit_code": 1}"#]);
        assert_eq!(outcome.bytes("scratch"), None);
    }
}

#[test]
fn with_a_linger_a_job_that_ignores_term_does_not_hold_the_pod_in_either_mode() {
    for start_job in MODES {
        let mut pod = pod().env("JOBINIT_LINGER", "750ms").start_idle_shell();
        start_job(&mut pod, STUBBORN_JOB);
        pod.stop_when_ready(&["job"]).exited(143).saying(&[
            "0.75s deadline",
            "sleep (pid",
            "JOBINIT_LINGER",
        ]);
    }
}

#[test]
fn an_idle_helper_container_ends_quietly() {
    jobinit("").named("dumb-init").start_idle_shell().stop_when_ready(&[]).exited(143).quietly();
}
