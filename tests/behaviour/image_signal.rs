//! An image whose `STOPSIGNAL` is not TERM.

use crate::gitlab::{MODES, SAVED, pod};
use crate::harness::{ONCE, Spec, jobinit};

fn in_a_pod(spec: Spec) -> Spec {
    spec.env("KUBERNETES_SERVICE_HOST", "set")
}

#[test]
fn a_gitlab_job_gets_term_whatever_the_runtime_sends() {
    for signal in ["QUIT", "INT", "WINCH", "USR1", "PWR", "37"] {
        for start_job in MODES {
            let mut pod = in_a_pod(pod()).start_idle_shell();
            start_job(&mut pod, "$W careful");
            pod.wait_for("careful ready");
            pod.signal(signal);
            pod.finish().quietly().saw("careful", SAVED);
        }
    }
}

#[test]
fn the_commands_family_gets_it_as_it_came() {
    let script = "setsid $W watch worker QUIT & (setsid $W watch daemon &); exec $W watch job QUIT";
    let container = in_a_pod(jobinit("--grace 10m")).start(script);
    for name in ["job", "worker", "daemon"] {
        container.wait_for(&format!("{name} ready"));
    }
    container.signal("QUIT");
    let outcome = container.finish();
    outcome.exited(7).quietly().saw_besides_cont("daemon", ONCE);
    for name in ["job", "worker"] {
        outcome.saw_besides_cont(name, &["QUIT", "done"]);
    }
}

#[test]
fn whoever_would_ignore_its_signal_gets_term() {
    // A job that is started with & ignores INT and QUIT, and sleep ignores WINCH by default.
    let script = "sleep 1000 & note job ready; wait";
    for (flags, signal) in [("", "QUIT"), ("", "INT"), ("", "WINCH"), ("-r TERM:QUIT", "TERM")] {
        let container = in_a_pod(jobinit(flags).flag("--grace=10m")).start(script);
        container.wait_for_success("grep -qxs sleep /proc/*/comm");
        container.signal(signal);
        container.finish().quietly();
    }
}

#[test]
fn otherwise_it_is_only_forwarded() {
    let cases = [
        (jobinit(""), true),
        (in_a_pod(jobinit("--stop-signal TERM")), true),
        (in_a_pod(jobinit("")), false),
    ];
    for (spec, is_from_outside) in cases {
        let container = spec.flag("--grace=0").start("exec $W watch job URG");
        container.wait_for("job ready");
        if is_from_outside {
            container.signal("QUIT");
        } else {
            container.exec_and_wait("kill -QUIT 1");
        }
        container.wait_for("job QUIT");
        container.signal("URG");
        container.finish().exited(7).quietly();
    }
}
