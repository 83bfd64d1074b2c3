//! A process that jobinit may not signal, or cannot see, does not hold the pod.

use crate::harness::{Container, ONCE, Outcome, Spec, jobinit, require_root, side_by_side};

/// A change of user would clear the signal that ends a container with its test.
const AS_NOBODY: &str = "setpriv --reuid 65534 --regid 65534 --clear-groups --pdeathsig keep";
const HIDEPID: &str = "mount -o remount,hidepid=2 /proc";

/// A non-root image. Root's processes are those of `setup`, and execs.
fn as_nobody(flags: &str, setup: &str) -> Spec {
    require_root();
    // That user may have no way into the build folder.
    let drop_root =
        format!(r#"cp "$1" "$W" .; W=./workload; set -- {AS_NOBODY} ./jobinit "${{@:2}}""#);
    jobinit(flags).env("JOBINIT_GRACE", "10m").setup(setup).setup(&drop_root)
}

/// Gives root a daemon, as `sudo ssh-agent` does.
fn start_roots_daemon(container: &Container) {
    assert_eq!(container.exec_and_wait("setsid -f sleep 1000 >/dev/null 2>&1").0, 0);
}

#[track_caller]
fn assert_gave_up(outcome: &Outcome) {
    let stderr = &outcome.exited(143).stderr;
    assert!(stderr.contains("CAP_KILL") && stderr.contains("its signal was refused"), "{outcome}");
    assert!(!stderr.contains("raise --"), "{outcome}");
}

#[test]
#[ignore = "needs root"]
fn roots_daemon_does_not_hold_a_finished_jobs_pod() {
    let pod = as_nobody("", "").start_idle_shell();
    start_roots_daemon(&pod);
    assert_gave_up(&pod.stop_at_rest(&[]));
}

#[test]
#[ignore = "needs root"]
fn explain_warns_of_it_whichever_user_asks() {
    let pod = as_nobody("", "").start_idle_shell();
    start_roots_daemon(&pod);
    pod.wait_for_rest();
    for user in ["", AS_NOBODY] {
        let (_, text) = pod.exec_and_wait(&format!("exec {user} ./jobinit --explain"));
        let warnings: Vec<_> = text.lines().filter(|it| it.contains("cannot clean up")).collect();
        assert!(warnings.len() == 1 && warnings[0].starts_with("warning: sleep (pid "), "{text}");
    }
}

#[test]
#[ignore = "needs root"]
fn another_users_daemon_and_the_relay_that_it_holds_open_get_only_the_linger() {
    require_root();
    side_by_side(["attach", "exec"], |mode| {
        let start_job = if mode == "attach" { Container::attach_job } else { Container::exec_job };
        let spec = jobinit("--grace 10m").setup(r#"set -- setpriv --bounding-set -kill "$@""#);
        let mut pod = spec.start_idle_shell();
        start_job(&mut pod, &format!("{AS_NOBODY} setsid -f sleep 1000; note job ready"));
        assert_gave_up(&pod.stop_at_rest(&["job"]));
    });
}

#[test]
#[ignore = "needs root"]
fn a_process_that_hidepid_hides_does_not_hold_the_pod() {
    let pod = as_nobody("", HIDEPID).start_idle_shell();
    start_roots_daemon(&pod);
    pod.stop_at_rest(&[]).exited(143);
}

#[test]
#[ignore = "needs root"]
fn the_linger_begins_only_once_the_job_has_cleaned_up() {
    side_by_side(["", HIDEPID], |setup| {
        let mut pod = as_nobody("", setup).start_idle_shell();
        start_roots_daemon(&pod);
        pod.attach_job("$W careful slowly");
        pod.stop_at_rest(&["careful"]).exited(143).saw("careful", &["TERM", "saved"]);
    });
}

/// As `runc init` is, before it becomes an exec's command.
#[test]
#[ignore = "needs root"]
fn a_process_that_is_root_for_a_moment_still_gets_its_signal() {
    let mut pod = as_nobody("--linger 10m", "").start_idle_shell();
    pod.exec(&format!("exec {AS_NOBODY} ./workload watch witness"));
    pod.exec(&format!("note exec ready; await 'witness TERM'; exec {AS_NOBODY} sleep 1000"));
    let outcome = pod.stop_when_ready(&["witness", "exec"]);
    outcome.exited(143).killed_nothing().saw_besides_cont("witness", ONCE);
}
