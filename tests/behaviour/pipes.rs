//! Log relays are spared, and other pipe readers go first.

use crate::harness::jobinit;

const JOB: &str = "trap 'echo first; sleep 0.2; echo last; exit 1' TERM; note job ready; idle";

#[test]
fn a_clean_up_can_print_through_any_log_relay() {
    let pipelines = [
        "bash job 2>&1 | { note relay ready; exec cat; } >log",
        "bash job | { note relay ready; exec tee log; }",
        "bash job 2>&1 | cat | { note relay ready; while read -r line; do /bin/echo $line; done; } >log",
        "bash job 2>&1 | setsid bash -c 'note relay ready; cat >draft; sleep 0.1; mv draft log'",
        "mkfifo fifo; { note relay ready; exec cat; } <fifo >log & bash job >fifo 2>&1",
        "exec > >(note relay ready; exec cat >log) 2>&1; . job",
    ];
    for pipeline in pipelines {
        let container = jobinit("--grace 10m").file("job", JOB, 0o644).start(pipeline);
        container.wait_for_success("grep -qxs -e cat -e tee /proc/*/comm");
        container.stop_when_ready(&["job", "relay"]).quietly().wrote("log", &["first\nlast\n"]);
    }
}

#[test]
fn a_relay_of_jobinits_own_output_ends_with_the_job() {
    let spec = jobinit("--grace 10m").setup("exec > >(exec cat >log) 2>&1");
    spec.start(JOB).stop_when_ready(&["job"]).exited(1).wrote("log", &["first\nlast\n"]);
}

#[test]
fn a_relay_that_never_ends_gets_only_the_deadline() {
    let container = jobinit("").start("$W watch job 2>&1 | $W watch relay");
    container.stop_when_ready(&["job", "relay"]).saying(&["killed"]).saw_besides_cont("relay", &[]);
}

#[test]
fn the_command_and_the_writers_ancestors_are_never_relays() {
    let script = "exec < <(exec $W watch writer 2>&1); exec $W watch reader";
    let as_command = jobinit("--grace 10m").start(script);
    let mut as_exec = jobinit("--grace 10m").start_idle_shell();
    as_exec.exec(script);
    for container in [as_command, as_exec] {
        container.stop_when_ready(&["writer", "reader"]).quietly().saw("reader", &["TERM", "done"]);
    }
}

#[test]
fn a_reader_never_takes_a_cut_stream_for_a_whole_one() {
    let upload = "note upload ready; while read -r _; do :; done; note upload complete";
    let pipelines = [
        "sleep 1000 | timeout 60 bash upload",
        "sleep 1000 | setsid bash upload",
        "sleep 1000 | tee copy | setsid bash upload",
        "sleep 1000 | setsid cat | bash upload",
        "setsid sleep 1000 | bash upload",
    ];
    for pipeline in pipelines {
        // The command outlives the first wave, so that the second would come too late.
        let script = format!("trap 'sleep 0.2; exit' TERM; ({pipeline}) & idle");
        let container = jobinit("--grace 10m").file("upload", upload, 0o644).start(&script);
        container.wait_for_success("grep -qxs sleep /proc/*/comm");
        container.stop_when_ready(&["upload"]).quietly().saw("upload", &[]);
    }
}

#[test]
fn a_reader_is_signalled_before_its_writer_whichever_is_older() {
    let scripts = [
        "mkfifo fifo; setsid $W watch reader <fifo & $W watch writer >fifo & idle",
        "mkfifo fifo; $W watch reader <fifo & setsid $W watch writer >fifo & idle",
    ];
    for (script, reader_is_commands) in scripts.into_iter().zip([false, true]) {
        // With no first wave, both groups are in one wave.
        let script = script.replace("idle", "await 'reader ready'; await 'writer ready'; echo $$");
        let outcome = jobinit("-v --linger 10m").run(&script);
        let first =
            outcome.said().into_iter().find(|line| line.contains("sending SIGTERM")).unwrap();
        assert_eq!(
            first.ends_with(&format!("group {}", outcome.stdout.trim())),
            reader_is_commands,
            "{outcome}"
        );
    }
}

#[test]
fn sparing_a_relay_does_not_suspend_an_execd_process_that_only_waits() {
    // nsenter would suspend itself with it, and leave a zombie that holds the container.
    let mut container = jobinit("--grace 10m").start_idle_shell();
    container.exec("exec 2> >(note relay ready; exec cat); exec $W watch job");
    container.wait_for("job ready");
    container.wait_for_success(
        "grep -qs '(cat) S' /proc/*/stat && grep -qs '(workload) S' /proc/*/stat",
    );
    container.stop_when_ready(&["job", "relay"]).quietly().saw("job", &["TERM", "done"]);
}
