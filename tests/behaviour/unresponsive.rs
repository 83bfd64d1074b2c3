//! What cannot react to a signal does not hold the pod. `tests/faults` has other users' processes.

use crate::harness::ONCE;
use crate::lines::{
    EVERYWHERE, GITLAB, WITH_ROLES, careful_is_saved, for_each, patient, stop_each,
};

/// As bwrap does: the next process is PID 1 of a new namespace, and its parent has no handler.
const SANDBOX: &str = "unshare --pid flock outer";

fn is_killed_after_the_linger(lines: &[String]) {
    for_each(EVERYWHERE, lines, |place, line| {
        let container = place.start(patient(), line);
        container.wait_for_success("grep -qxs sleep /proc/*/comm");
        container.stop_at_rest(&[]).saying(&["killed", "sleep (pid"]);
    });
}

#[test]
fn an_inner_pid_1_with_no_handler_manages_nobody() {
    let inner = ["flock inner", "./launcher pool 1"];
    careful_is_saved(WITH_ROLES, &inner.map(|init| format!("{SANDBOX} {init} $W careful")));
}

#[test]
fn an_inner_pid_1_with_no_handler_gets_only_the_linger() {
    is_killed_after_the_linger(&[format!("{SANDBOX} sleep 1000")]);
}

#[test]
fn an_inner_pid_1_keeps_its_grace_if_it_or_its_child_cleans_up() {
    let inner = ["$W careful slowly", "flock inner $W careful slowly"];
    careful_is_saved(GITLAB, &inner.map(|words| format!("{SANDBOX} {words}")));
}

#[test]
#[ignore = "needs Debian's bubblewrap"]
fn bwrap_does_not_hold_the_pod() {
    let bwrap = "bwrap --dev-bind / / --unshare-pid";
    careful_is_saved(EVERYWHERE, &[format!("{bwrap} $W careful")]);
    is_killed_after_the_linger(&[format!("{bwrap} --as-pid-1 sleep 1000")]);
}

#[test]
fn a_daemon_that_a_clean_up_starts_serves_it_and_is_then_signalled() {
    let starts = ["setsid -f $W watch agent", "(setsid $W watch agent >/dev/null 2>&1 &)"];
    let lines = starts.map(|start| {
        let trap = format!(r#"{start}; await "agent ready"; sleep 0.3; note trap finished"#);
        format!("trap '{trap}' EXIT; note job ready; sleep 1000")
    });
    stop_each(EVERYWHERE, &lines, &["job"], |outcome| {
        outcome.saw_besides_cont("agent", ONCE).in_order(&["trap finished", "agent TERM"])
    });
}

#[test]
#[ignore = "needs Debian's openssh-client"]
fn an_ssh_agent_that_a_trap_starts_does_not_hold_the_pod() {
    let line = "trap 'eval $(ssh-agent); sleep 0.2; ssh-add -D && note trap finished' EXIT
        note job ready; sleep 1000";
    stop_each(EVERYWHERE, &[line], &["job"], |outcome| outcome.saw("trap", &["finished"]));
}

#[test]
fn an_orphan_of_a_late_exec_is_no_clean_up() {
    let job = "trap 'note job stopping; await release' EXIT; note job ready; sleep 1000";
    let execs = ["sleep 1000 >/dev/null 2>&1 &", "setsid -f sleep 1000 >/dev/null 2>&1"];
    for_each(EVERYWHERE, &execs, |place, exec| {
        let container = place.start(patient(), job);
        container.wait_for("job ready");
        container.wait_for_rest();
        container.signal("TERM");
        container.wait_for("job stopping");
        // Of several, some are gone before a scan sees them.
        for _ in 0..3 {
            container.enter(&["setsid", "bash", "-c", exec]).status().unwrap();
        }
        container.note("release");
        container.finish().killed_nothing();
    });
}

/// `init` waits for `sleep`, which is PID 1 of a new namespace.
fn a_finished_jobs_sandbox_does_not_hold_the_pod(init: &str) {
    let line = format!("setsid -f unshare --pid {init} sleep 1000 >/dev/null 2>&1");
    for_each(GITLAB, &[line], |place, line| {
        let pod = place.start(patient().setup("ln launcher tini"), line);
        pod.wait_for("next ran");
        pod.wait_for_success("grep -qxs sleep /proc/*/comm");
        pod.stop_at_rest(&[]).saying(&["killed", "sleep (pid"]);
    });
}

#[test]
fn an_init_that_waits_for_an_inner_pid_1_with_no_handler_gets_only_the_linger() {
    a_finished_jobs_sandbox_does_not_hold_the_pod("./tini pass-on TERM");
}

#[test]
#[ignore = "needs Debian's tini"]
fn so_does_tini() {
    a_finished_jobs_sandbox_does_not_hold_the_pod("tini -s");
}
