//! A process that even KILL does not end, as on a hung file system. The cgroup v1 freezer makes one.

use std::fs;

use nix::sys::signal::Signal;
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::harness::{Outcome, eventually, require_root, side_by_side};
use crate::job::{Job, PLACES, Place};

/// Make it before the container, so that it is dropped after.
struct Freezer(TempDir);

impl Freezer {
    fn new() -> Self {
        require_root();
        let cgroup = TempDir::with_prefix_in("jobinit-test-", "/sys/fs/cgroup/freezer");
        Self(cgroup.expect("this test needs the cgroup v1 freezer"))
    }

    fn freeze(&self, pid: Pid) {
        let state = self.0.path().join("freezer.state");
        fs::write(self.0.path().join("cgroup.procs"), pid.to_string()).unwrap();
        fs::write(&state, "FROZEN").unwrap();
        eventually(|| (fs::read_to_string(&state).unwrap() == "FROZEN\n").then_some(())).unwrap();
    }

    fn thaw(&self) {
        let _ = fs::write(self.0.path().join("freezer.state"), "THAWED");
    }
}

impl Drop for Freezer {
    fn drop(&mut self) {
        self.thaw();
        eventually(|| fs::remove_dir(self.0.path()).ok());
    }
}

/// Stops `script` with its watcher `ice` frozen, and thaws that only after jobinit has exited.
fn stop_frozen(place: Place, flags: &str, script: &str, watchers: &[&str]) -> Outcome {
    let freezer = Freezer::new();
    let container = place.jobinit(flags).flag("--termination-log=report").start(script);
    let job = Job::when_ready(place, container, watchers);
    freezer.freeze(job.find("watch ice"));
    job.signal(Signal::SIGTERM);
    job.wait_for_exit();
    freezer.thaw();
    let outcome = job.finish();
    let report = ["outlived SIGKILL: workload (pid", "in state D or frozen"];
    outcome.saying(&report).wrote("report", &report).saw("ice", &[]);
    outcome
}

#[test]
#[ignore = "needs root and the cgroup v1 freezer"]
fn a_frozen_command_is_reported_and_given_up_with_137() {
    side_by_side(PLACES, |place| {
        stop_frozen(place, "--grace 1s", r#"exec "$W" watch ice"#, &["ice"]).exited(137);
    });
}

#[test]
#[ignore = "needs root and the cgroup v1 freezer"]
fn a_frozen_leftover_is_reported_and_the_commands_status_kept() {
    let script = r#"setsid "$W" watch ice & exec "$W" watch command"#;
    side_by_side(PLACES, |place| {
        stop_frozen(place, "--linger 750ms", script, &["ice", "command"]).exited(7);
    });
}

#[test]
#[ignore = "needs root and the cgroup v1 freezer"]
fn a_frozen_member_does_not_keep_its_group_paused() {
    let script = r#""$W" watch ice 2>&1 | tee log &
                    until [ -e log ]; do sleep 0.01; done; exec "$W" watch command"#;
    side_by_side(PLACES, |place| {
        stop_frozen(place, "--linger 750ms", script, &["ice", "command"]).exited(7);
    });
}
