//! Whom a stop may touch when jobinit is not PID 1.

use crate::harness::{Container, ONCE, jobinit};

const JOB: &str = "
    $W watch child & setsid $W watch daemon &
    setsid $W watch stubborn never & echo $! >stubborn.pid
    exec $W watch job";

fn stop(container: &Container, names: &[&str]) {
    for name in names {
        container.wait_for(&format!("{name} ready"));
    }
    container.signal_init("TERM");
    container.wait_for("init exited 7");
}

#[test]
fn under_another_process_the_scope_is_its_descendants() {
    // The neighbour shares jobinit's group.
    let spec = jobinit("--linger 2").setup("$W watch neighbour & echo $! >neighbour.pid");
    let mut container = spec.under_a_shell().start(JOB);
    container.exec("echo $$ >exec.pid; exec $W watch exec");
    stop(&container, &["job", "child", "daemon", "stubborn", "neighbour", "exec"]);
    container.assert_untouched(&["neighbour", "exec"]);
    assert_eq!(container.exec_and_wait("[ -e /proc/$(<stubborn.pid) ]").0, 1);
    container
        .release()
        .saying(&["killed"])
        .saw_besides_cont("child", ONCE)
        .saw_besides_cont("daemon", ONCE);
}

#[test]
fn a_descendant_in_a_strangers_group_is_signalled_by_itself() {
    let spec = jobinit("--linger 10m")
        .setup("$W watch neighbour & echo $! >neighbour.pid")
        .launcher(r#"set -m; ($W watch stranger & echo $! >stranger.pid
                     bash -c '$W watch inherited & echo $$ >init.pid; exec "$@"' - "$@"; note init exited $?) &
                     await release"#);
    let container = spec.start("exec $W watch job");
    stop(&container, &["job", "inherited", "stranger", "neighbour"]);
    container.assert_untouched(&["stranger", "neighbour"]);
    container.release().saw_besides_cont("inherited", ONCE);
}

#[test]
fn with_a_single_child_the_scope_is_the_command() {
    let script = "$W watch child & echo $! >child.pid; exec $W watch job";
    let container = jobinit("-c --linger 0").under_a_shell().start(script);
    stop(&container, &["job", "child"]);
    container.assert_untouched(&["child"]);
}

/// Starts jobinit as a runtime does in a shared namespace. Making a cgroup takes root, so the other
/// containers' processes get a different `/proc/PID/cgroup` by a mount. The cluster test has real ones.
fn shared_namespace(others: &[&str]) -> Container {
    let mut pod = jobinit("").file("other", "0::/other\n", 0o644).launcher("idle").start("");
    pod.exec("echo $$ >older.pid; exec $W watch older");
    pod.wait_for("older ready");
    for pid in others {
        assert_eq!(
            pod.exec_and_wait(&format!("mount --bind other /proc/{pid}/cgroup")),
            (0, String::new())
        );
    }
    pod.exec(&format!(
        "echo $$ >init.pid; exec $INIT --linger 1 --termination-log report bash -c '{JOB}'"
    ));
    pod.wait_for("job ready");
    pod.exec("echo $$ >exec.pid; exec $W watch exec");
    for name in ["child", "daemon", "stubborn", "exec"] {
        pod.wait_for(&format!("{name} ready"));
    }
    pod.signal_init("TERM");
    pod.wait_until("the last report", |so_far| so_far.file("report").contains("killed"));
    pod
}

#[test]
fn a_containers_first_process_in_a_shared_namespace_has_its_cgroup() {
    let pod = shared_namespace(&["1", "$(<older.pid)"]);
    pod.assert_untouched(&["older"]);
    pod.so_far().saw("exec", ONCE).saw_besides_cont("daemon", ONCE);
}

#[test]
fn an_execd_jobinit_has_only_its_descendants() {
    // It is not its cgroup's oldest; or it is, but that cgroup is PID 1's.
    for others in [["1"], ["$(<older.pid)"]] {
        let pod = shared_namespace(&others);
        pod.assert_untouched(&["older", "exec"]);
        pod.so_far().saw_besides_cont("daemon", ONCE);
    }
}
