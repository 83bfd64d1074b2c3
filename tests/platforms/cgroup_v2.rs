//! The scope under `shareProcessNamespace`, with a real cgroup for each container.

use std::fs;

use tempfile::TempDir;

use crate::harness::{Container, ONCE, eventually, jobinit};

/// How a runtime puts a container's first process, and then an exec, into its cgroup namespace.
struct Runtime {
    first: &'static str,
    exec: &'static str,
}

const RUNTIMES: [Runtime; 2] = [
    // An ordinary container has a cgroup namespace, and reads its own cgroup as "/".
    Runtime { first: "unshare --cgroup", exec: "nsenter --cgroup --no-fork --target $(<init.pid)" },
    // A privileged one sees the node's tree.
    Runtime { first: "", exec: "" },
];

/// The cgroups of one pod. Make them before its container, so that they are dropped after.
struct Cgroups(TempDir);

impl Cgroups {
    /// One name begins with another, which must not make it a part of the other.
    const NAMES: [&str; 3] = ["pause", "build", "build-helper"];

    fn new() -> Self {
        let controllers = fs::exists("/sys/fs/cgroup/cgroup.controllers").unwrap();
        assert!(controllers, "this test needs cgroup v2: run tests/platforms/linux-5.10");
        let pod = TempDir::with_prefix_in("jobinit-test-", "/sys/fs/cgroup").unwrap();
        Self::NAMES.iter().for_each(|name| fs::create_dir(pod.path().join(name)).unwrap());
        Self(pod)
    }

    fn start_pod(&self) -> Container {
        let pause = jobinit("").env("POD", self.0.path()).setup("echo 0 >$POD/pause/cgroup.procs");
        pause.launcher("idle").start("")
    }
}

impl Drop for Cgroups {
    fn drop(&mut self) {
        for name in Self::NAMES.iter().chain(&[""]) {
            eventually(|| fs::remove_dir(self.0.path().join(name)).ok());
        }
    }
}

/// Starts `words` in a cgroup, with their PID in `NAME.pid`.
fn start(pod: &mut Container, cgroup: &str, name: &str, words: &str) {
    pod.exec(&format!("echo 0 >$POD/{cgroup}/cgroup.procs; echo $$ >{name}.pid; exec {words}"));
}

fn watch(pod: &mut Container, cgroup: &str, entry: &str, name: &str) {
    start(pod, cgroup, name, &format!("{entry} $W watch {name}"));
    pod.wait_for(&format!("{name} ready"));
}

fn start_init(pod: &mut Container, entry: &str) {
    let job = "setsid $W watch daemon & exec $W watch job";
    start(pod, "build", "init", &format!("{entry} $INIT --grace 10m bash -c '{job}'"));
    pod.wait_for("daemon ready");
    pod.wait_for("job ready");
}

fn stop_init(pod: &Container) {
    pod.signal_init("TERM");
    pod.wait_for_success("[ ! -e /proc/$(<init.pid) ]");
    pod.so_far().saw_besides_cont("job", ONCE).saw_besides_cont("daemon", ONCE);
}

#[test]
#[ignore = "needs root and cgroup v2"]
fn a_containers_first_process_stops_its_execs_and_no_other_container() {
    for runtime in RUNTIMES {
        let cgroups = Cgroups::new();
        let mut pod = cgroups.start_pod();
        watch(&mut pod, "build-helper", runtime.first, "older");
        start_init(&mut pod, runtime.first);
        watch(&mut pod, "build", runtime.exec, "exec");
        watch(&mut pod, "build-helper", "", "younger");
        stop_init(&pod);
        pod.so_far().saw_besides_cont("exec", ONCE);
        pod.assert_untouched(&["older", "younger"]);
    }
}

#[test]
#[ignore = "needs root and cgroup v2"]
fn an_execd_jobinit_leaves_the_rest_of_its_container_alone() {
    for runtime in RUNTIMES {
        let cgroups = Cgroups::new();
        let mut pod = cgroups.start_pod();
        watch(&mut pod, "build", runtime.first, "first");
        start_init(&mut pod, &runtime.exec.replace("init.pid", "first.pid"));
        stop_init(&pod);
        pod.assert_untouched(&["first"]);
    }
}
