//! `--probe` and `--match`.

use crate::harness::{Container, jobinit, require_root};

fn running(flags: &str, script: &str) -> Container {
    let container = jobinit(flags).start(&format!("echo $$ >pid; {script}"));
    container.wait_for("job ready");
    container
}

#[track_caller]
fn assert_passes(container: &Container, script: &str) {
    assert_eq!(container.exec_and_wait(script), (0, String::new()));
}

#[track_caller]
fn assert_fails(container: &Container, script: &str, reason: &str) {
    let (status, output) = container.exec_and_wait(script);
    assert!(status == 1 && output.contains(reason), "{status}: {output}");
}

#[test]
fn it_passes_while_the_command_runs_and_fails_while_it_is_suspended() {
    let container = running("", "exec $W watch job");
    assert_passes(&container, "JOBINIT_GRACE=junk $JOBINIT --probe");
    container.signal("TSTP");
    container.wait_for_success("grep -q 'State:.T' /proc/$(<pid)/status");
    assert_fails(&container, "$JOBINIT --probe", "workload (pid 2) is suspended");
}

#[test]
fn an_orphan_or_an_older_child_does_not_pass_for_the_command() {
    let container =
        jobinit("--wait-for-all").setup("sleep 1000 &").start("echo $$ >pid; $W watch job &");
    container.wait_for("job ready");
    container.wait_for_success("[ ! -e /proc/$(<pid) ]");
    assert_fails(&container, "$JOBINIT --probe", "has ended");
}

#[test]
fn the_command_is_known_under_a_hard_limit_on_file_locks() {
    for limit in [0, 1024] {
        let launcher = format!(r#"ulimit -x {limit}; exec setpriv --bounding-set -all "$@""#);
        let spec = jobinit("--wait-for-all").launcher(&launcher);
        let container = spec.start("echo $$ >pid; $W watch job & await end");
        container.wait_for("job ready");
        container.wait_for_init();
        assert_passes(&container, "$JOBINIT --probe && grep -qx jobinit:$(<pid) /proc/1/comm");
        container.note("end");
        container.wait_for_success("[ ! -e /proc/$(<pid) ]");
        assert_fails(&container, "$JOBINIT --probe", "has ended");
    }
}

#[test]
fn it_needs_nothing_from_the_init_and_sees_a_zombie() {
    let container = running("", "exec $W watch job");
    container.wait_for_init();
    container.signal("STOP");
    container.wait_for_success("grep -q 'State:.T' /proc/1/status");
    assert_passes(&container, "$JOBINIT --probe");
    container.wait_for_success("kill -KILL $(<pid); grep -q 'State:.Z' /proc/$(<pid)/status");
    assert_fails(&container, "$JOBINIT --probe", "zombie");
}

#[test]
fn it_passes_with_the_init_bypassed_and_fails_with_no_command() {
    assert_passes(
        &running("--bypass", "exec $W watch job"),
        "$JOBINIT --probe --match 'watch job'",
    );
    let paused = jobinit("--pause").setup("sleep 1000 &").start_words(&[""; 0]);
    paused.wait_for_init();
    assert_fails(&paused, "$JOBINIT --probe", "no command");
    jobinit("--probe").run_words(&[]).exited(1).saying(&["no command"]);
}

#[test]
fn it_says_so_when_there_is_no_proc() {
    jobinit("--probe")
        .setup("mount -t tmpfs none /proc")
        .run_words(&[])
        .exited(1)
        .saying(&["/proc"]);
}

#[test]
fn any_one_text_will_do_and_it_may_span_arguments() {
    let container = running("", "$W watch job & exec sleep 1000");
    assert_passes(&container, "$JOBINIT --probe --match absent --match 'watch job'");
    assert_fails(
        &container,
        "$JOBINIT --probe --match absent --match gone",
        r#""absent" or "gone""#,
    );
}

#[test]
fn the_init_a_probe_and_its_shell_do_not_match() {
    let spec =
        jobinit("--hold-while needle").file("check", "$JOBINIT --probe --match $1; exit $?", 0o644);
    let mut container = spec.start("exec $W watch job");
    container.wait_for("job ready");
    container.exec("note other ready; idle; $JOBINIT --probe --match needle");
    container.wait_for("other ready");
    assert_fails(&container, "timeout 60 $JOBINIT --probe --match needle; exit $?", "needle");
    assert_fails(&container, "exec bash check needle", "needle");
}

#[test]
fn in_a_shared_namespace_it_finds_its_own_containers_init() {
    let mut pod = jobinit("").file("other", "0::/other\n", 0o644).launcher("idle").start("");
    assert_passes(&pod, "mount --bind other /proc/1/cgroup");
    pod.exec("exec $INIT bash -c 'echo $$ >pid; exec $W watch job'");
    pod.wait_for("job ready");
    assert_passes(&pod, "$JOBINIT --probe");
    pod.wait_for_success("kill -STOP $(<pid); grep -q 'State:.T' /proc/$(<pid)/status");
    assert_fails(&pod, "$JOBINIT --probe", "suspended");
}

#[test]
#[ignore = "needs root"]
fn it_works_under_another_uid() {
    require_root();
    let container = running("", "cp $JOBINIT probe; exec $W watch job");
    assert_passes(
        &container,
        "setpriv --reuid 65534 --regid 65534 --clear-groups ./probe --probe --match job",
    );
}

#[test]
fn a_program_with_a_probe_flag_of_its_own_matches_and_a_wrapper_does_not() {
    let container = running("", "exec bash -c 'note job ready; idle' myapp --probe 8080");
    assert_passes(&container, "$JOBINIT --probe --match 'myapp --probe'");
    let wrapped = "exec timeout 60 sh -c '$JOBINIT --match absent --probe||exit 1'";
    assert_fails(&container, wrapped, "absent");
}
