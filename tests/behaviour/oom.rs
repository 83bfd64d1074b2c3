//! The report of the OOM killer's work: real kills in a real cgroup, of whichever version this
//! machine has, and the layouts of both versions as plain files.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::harness::{Outcome, Spec, eventually, jobinit, require_root};

/// Keeps an endless line in memory.
const HOG: &str = "tail /dev/zero";
const ONE_KILL: &str =
    "the OOM killer has killed 1 process in this container, whose memory limit is 32 MiB";

/// A cgroup of 32 MiB with no swap. Make it before the container, so that it is dropped after.
struct Limited {
    cgroup: TempDir,
    mount: &'static str,
}

impl Limited {
    fn new() -> Self {
        require_root();
        let is_v1 = Path::new("/sys/fs/cgroup/memory/memory.oom_control").exists();
        let (mount, limit, swap) = if is_v1 {
            ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.swappiness")
        } else {
            ("/sys/fs/cgroup", "memory.max", "memory.swap.max")
        };
        // Under v2, a cgroup that has processes can have no children with a controller.
        let own = fs::read_to_string("/proc/self/cgroup").unwrap();
        let own = own.lines().find_map(|line| Some(line.split_once(":memory:")?.1));
        let parent = format!("{mount}{}", own.unwrap_or_default());
        let parent = if Path::new(&parent).exists() { &parent } else { mount };
        let cgroup = TempDir::with_prefix_in("jobinit-test-", parent).unwrap();
        fs::write(cgroup.path().join(limit), "32M").expect("this test needs the memory controller");
        let _ = fs::write(cgroup.path().join(swap), "0");
        Self { cgroup, mount }
    }

    /// The container sees the node's whole tree, as a privileged one does.
    fn in_tree(&self) -> Spec {
        logged().env("CGROUP", self.cgroup.path()).setup("echo 0 >$CGROUP/cgroup.procs")
    }

    /// The container sees only its own cgroup.
    fn alone(&self) -> Spec {
        self.in_tree().setup(&format!("mount --bind $CGROUP {}", self.mount))
    }
}

impl Drop for Limited {
    fn drop(&mut self) {
        eventually(|| fs::remove_dir(self.cgroup.path()).ok());
    }
}

fn logged() -> Spec {
    jobinit("--termination-log report")
}

#[track_caller]
fn assert_reported(outcome: &Outcome, line: &str) {
    assert!(outcome.wrote("report", &[line]).said().contains(&line), "{outcome}");
}

#[track_caller]
fn assert_unreported(outcome: &Outcome) {
    assert!(!(outcome.file("report") + &outcome.stderr).contains("OOM"), "{outcome}");
}

#[test]
#[ignore = "needs root and the memory controller"]
fn a_kill_of_the_command_is_reported_with_the_limit() {
    for view in [Limited::alone, Limited::in_tree] {
        let cgroup = Limited::new();
        assert_reported(view(&cgroup).run(&format!("exec {HOG}")).exited(137), ONE_KILL);
    }
}

#[test]
#[ignore = "needs root and the memory controller"]
fn a_kill_of_a_child_is_reported_whatever_the_commands_status() {
    for (view, status) in [(Limited::alone as fn(&Limited) -> Spec, 0), (Limited::in_tree, 2)] {
        let cgroup = Limited::new();
        let outcome = view(&cgroup).run(&format!("{HOG}; exit {status}"));
        assert_reported(outcome.exited(status), ONE_KILL);
    }
}

#[test]
#[ignore = "needs root and the memory controller"]
fn a_kill_in_an_execd_job_is_reported_from_the_stops_first_second() {
    let cgroup = Limited::new();
    let container = cgroup.in_tree().flag("--stop-delay=1h").start_idle_shell();
    assert_eq!(container.exec_and_wait(&format!("echo 0 >$CGROUP/cgroup.procs; {HOG}")).0, 137);
    container.signal("TERM");
    container.wait_until("the report", |so_far| so_far.file("report").contains(ONE_KILL));
    assert_reported(container.stop_when_ready(&[]).exited(143), ONE_KILL);
}

#[test]
#[ignore = "needs root and the memory controller"]
fn another_kill_is_not_blamed_on_memory() {
    let cgroup = Limited::new();
    assert_unreported(cgroup.alone().run("kill -KILL $$").exited(137));
}

/// A `/sys/fs/cgroup` of plain files, and the init's `/proc/self/cgroup`.
fn with_tree(membership: &str, files: &[(&str, &str)]) -> Spec {
    let spec = logged().file("membership", membership, 0o644);
    let add =
        |spec: Spec, (path, text): &(&str, &str)| spec.file(&format!("tree/{path}"), text, 0o644);
    files
        .iter()
        .fold(spec, add)
        .setup("mount --bind tree /sys/fs/cgroup; mount --bind membership /proc/1/cgroup")
}

const EVENTS: &str = "low 0\nhigh 0\nmax 41\noom 7\noom_kill 3\noom_group_kill 0\n";
const CONTROL: &str = "oom_kill_disable 0\nunder_oom 0\noom_kill 3\n";
const NO_LIMIT_IN_V1: &str = "9223372036854771712\n";

#[test]
fn the_count_and_the_limit_are_found_in_each_layout() {
    let cases = [
        ("0::/\n", "", "2147483648\n", "limit is 2 GiB"),
        // Docker in Docker moves the init down, and the limit stays above.
        ("0::/init\n", "", "max\n", "no memory limit"),
        ("1:name=systemd:/\n0::/pod/a:b\n", "pod/a:b/", "499998720\n", "limit is 477 MiB"),
        ("4:memory:/pod/a\n0::/\n", "memory/", NO_LIMIT_IN_V1, "no memory limit"),
        ("4:cpu,memory:/pod/a\n0::/\n", "memory/pod/a/", "1610612736\n", "limit is 1536 MiB"),
    ];
    for (membership, folder, limit, shown) in cases {
        let (counts, counts_file, limit_file) = if folder.starts_with("memory/") {
            (CONTROL, "memory.oom_control", "memory.limit_in_bytes")
        } else {
            (EVENTS, "memory.events", "memory.max")
        };
        let paths = [counts_file, limit_file].map(|file| format!("{folder}{file}"));
        let spec = with_tree(membership, &[(&paths[0], counts), (&paths[1], limit)]);
        let parts = ["killed 3 processes", shown];
        spec.run("sleep 0.01").exited(0).saying(&parts).wrote("report", &parts);
    }
}

#[test]
fn a_count_that_may_be_older_than_the_run_is_reported_only_after_a_kill() {
    let session = || with_tree("0::/session\n", &[("session/memory.events", EVENTS)]);
    assert_unreported(session().run("sleep 0.01; exit 1").exited(1));
    session().run("exit 137").saying(&["killed 3 processes"]);

    let nested = |script| {
        let spec = with_tree("0::/\n", &[("memory.events", EVENTS)]);
        spec.under_a_shell().start(script).release()
    };
    assert_unreported(nested("sleep 0.01; exit 1").exited(1));
    nested("exit 137").saying(&["killed 3 processes"]);
}
