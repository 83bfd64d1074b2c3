//! Log relays are spared, and other pipe readers go first.

use crate::gitlab::{SAVED, in_both_modes, stop_in_both_modes};
use crate::harness::{ONCE, jobinit};

const JOB: &str = "trap 'echo first; sleep 0.2; echo last; exit 1' TERM; note job ready; idle";

#[test]
fn a_clean_up_can_print_through_any_log_relay() {
    let pipelines = [
        "bash job 2>&1 | { note relay ready; exec cat; } >log",
        "bash job | { note relay ready; exec tee log; }",
        "bash job 2>&1 | cat | { note relay ready; exec cat; } >log",
        "bash job 2>&1 | { note relay ready; exec setsid cat; } >log",
        "bash job 2>&1 | { note relay ready; cat >log; :; }",
        "bash job 2>&1 | tee >(note relay ready; while read -r line; do sh -c 'sleep 0.1; echo $0' $line; done >log)",
        "mkfifo fifo; { note relay ready; exec cat; } <fifo >log & bash job >fifo 2>&1",
        "exec > >(note relay ready; exec cat >log) 2>&1; . job",
    ];
    for pipeline in pipelines {
        let container = jobinit("--grace 10m").file("job", JOB, 0o644).start(pipeline);
        container.wait_for("relay ready");
        // Until its exec, a relay is a shell.
        let relays = pipeline.matches("cat").count() + pipeline.matches("tee").count();
        container.wait_for_success(&format!(
            "[ $(grep -lxs -e cat -e tee /proc/*/comm | wc -l) = {relays} ]"
        ));
        container.stop_when_ready(&["job", "relay"]).quietly().wrote("log", &["first\nlast\n"]);
    }
}

#[test]
fn a_relay_of_jobinits_own_output_ends_with_the_job() {
    let spec = jobinit("--grace 10m").setup("exec > >(exec cat >log) 2>&1");
    spec.start(JOB).stop_when_ready(&["job"]).exited(1).wrote("log", &["first\nlast\n"]);
}

#[test]
fn one_that_writes_only_at_the_end_of_its_input_gets_that_end() {
    let spec = jobinit("--linger 10m").setup("exec > >(exec sort >log)");
    spec.run("echo whole").exited(0).wrote("log", &["whole\n"]);
}

#[test]
fn a_relay_that_has_seen_the_end_and_stays_is_told_near_the_deadline() {
    let container = jobinit("--grace 14").start("$W watch job 2>&1 | $W watch relay");
    let outcome = container.stop_when_ready(&["job", "relay"]);
    outcome.killed_nothing().saw_besides_cont("relay", ONCE).in_order(&["job done", "relay TERM"]);
}

#[test]
fn a_relay_that_will_never_see_the_end_is_told_once_its_writers_have_gone() {
    in_both_modes("mkfifo f; tee copy <>f", |pod| {
        pod.wait_for_success("[ -e copy ]");
        pod.stop_when_ready(&[]).quietly();
    });
}

#[test]
fn a_shell_or_a_pool_of_workers_that_reads_a_log_is_no_relay() {
    let readers = [
        "while read n; do note job ready; sleep 0.1; done",
        "xargs -n1 bash -c 'note job ready; sleep 0.1'",
    ];
    for reader in readers {
        stop_in_both_modes(&format!("seq 999999 2>&1 | {reader}"), &["job"], |_| {});
    }
}

#[test]
fn xargs_runs_no_command_with_a_cut_input() {
    let line = "(echo half; note job ready; exec sleep 1000) 2>&1 | xargs touch";
    in_both_modes(line, |pod| {
        let outcome = pod.stop_at_rest(&["job"]);
        assert!(outcome.killed_nothing().bytes("half").is_none(), "{outcome}");
    });
}

#[test]
fn a_writer_outlives_its_reader() {
    let lines = [
        "$W careful | grep -v x",
        "$W careful 200000 | grep -v x",
        "$W careful 200000 | sed s/x/y/ | sort",
        "$W careful 200000 | setsid cat",
        "$W careful 200000 | tee >(grep x)",
        "$W careful 2>&1 | tee >(grep x)",
        "$W careful 200000 2>&1 | while read -r _; do :; done",
        "exec 3> >(grep x); $W careful 200000 >&3",
        "$W careful 200000 > >(grep x)",
        "trap - TERM; saved=$($W careful 200000)",
        "mkfifo f; cat f & $W careful 200000 >f",
        "$W forward $W careful 200000 | grep -v x",
    ];
    for line in lines {
        stop_in_both_modes(line, &["careful"], |outcome| _ = outcome.saw("careful", SAVED));
    }
}

#[test]
#[ignore = "needs the right to trace a grandchild, and Linux 5.6"]
fn a_writer_outlives_a_parent_that_reads_it_from_a_socket() {
    stop_in_both_modes("$W over-socket $W careful 900000", &["careful"], |outcome| {
        outcome.saw("careful", SAVED);
    });
}

#[test]
fn nothing_is_taken_from_a_pipe_whose_reader_is_only_slow() {
    // The reader is managed, and leaves its pipe full for longer than any pipe may stay so.
    let reader =
        "await 'tool TERM'; sleep 2.5; head -c 100000 | wc -c >count; kill -USR1 $(<tool.pid)";
    let job = "echo $BASHPID >tool.pid; (head -c 100000 /dev/zero; exec sleep 1000) | bash reader &
               exec $W watch tool USR1";
    let mut pod = jobinit("--grace 10m").file("reader", reader, 0o644).start_idle_shell();
    pod.exec(job);
    assert_eq!(pod.stop_when_ready(&["tool"]).quietly().file("count"), "100000\n");
}

#[test]
fn nothing_is_taken_from_a_reader_that_outlives_its_signal() {
    let line = "trap '' TERM; head -c 300000 /dev/zero | { note job ready; await stopping; sleep 2; wc -c >count; }";
    in_both_modes(line, |pod| {
        pod.wait_for("job ready");
        pod.signal("TERM");
        pod.note("stopping");
        assert_eq!(pod.finish().quietly().file("count"), "300000\n");
    });
}

#[test]
fn a_relay_waits_for_a_trap_that_has_redirected_its_output() {
    let script = "trap 'sleep 1.5 >/dev/null 2>&1; echo cleaned; exit' TERM; echo job ready >>$EVENTS; sleep 1000 & wait";
    let line = format!("cat >ci <<'END'\n{script}\nEND\nsh ci 2>&1 | tee copy");
    in_both_modes(&line, |pod| {
        pod.wait_for_success("[ -e copy ] && grep -qxs sleep /proc/*/comm");
        pod.stop_when_ready(&["job"]).quietly().wrote("copy", &["cleaned"]);
    });
}

#[test]
fn a_job_that_has_had_all_its_input_is_no_relay() {
    let lines = [
        "echo yes | $W careful",
        "$W careful <<<yes",
        ": | eval '$W careful; :'",
        "(echo yes | $W careful &)",
    ];
    for line in lines {
        let mut pod = jobinit("-v --grace 10m").start_idle_shell();
        pod.exec_job(line);
        let outcome = pod.stop_when_ready(&["careful"]);
        assert!(!outcome.saw("careful", SAVED).stderr.contains("relay"), "{outcome}");
    }
}

#[test]
fn a_cut_stream_is_never_committed() {
    let upload = "note upload ready; cat >upload; touch committed";
    let lines = [
        format!("$W careful | ({upload})"),
        format!("$W careful | tee >(flock lock bash -c '{upload}') >/dev/null"),
        format!("$W careful | timeout 60 bash -c '{upload}'"),
        format!("(note careful ready; exec sleep 1000) | $W forward bash -c '{upload}'"),
        format!(
            "(note careful ready; exec sleep 1000) | (bash -c '{upload}' <&0 & exec $W watch tool)"
        ),
    ];
    for line in lines {
        let tool = ["tool"].into_iter().filter(|name| line.contains(name));
        stop_in_both_modes(&line, &Vec::from_iter(tool.chain(["careful", "upload"])), |outcome| {
            assert!(
                outcome.bytes("committed").is_none() && !outcome.has("careful PIPE"),
                "{outcome}"
            );
        });
    }
}

#[test]
fn the_last_line_of_a_command_that_fails_is_logged() {
    let filters =
        ["cat", "sleep 0.2; cat", "sleep 0.2; while read -r line; do /bin/echo $line; done"];
    for filter in filters {
        let script = format!("exec > >({filter}) 2>&1; echo FATAL; exit 1");
        jobinit("--linger 10m").run(&script).exited(1).quietly().printed("FATAL\n");
    }
}

#[test]
fn the_command_and_the_writers_ancestors_are_never_relays() {
    for writer in ["exec $W watch writer 2>&1", "$W watch writer 2>&1 &"] {
        let script = format!("exec < <({writer}); exec $W watch reader");
        let as_command = jobinit("--grace 10m").start(&script);
        let mut as_exec = jobinit("--grace 10m").start_idle_shell();
        as_exec.exec(&script);
        for container in [as_command, as_exec] {
            let outcome = container.stop_at_rest(&["writer", "reader"]);
            outcome.killed_nothing().saw_besides_cont("reader", ONCE);
        }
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
        // The command outlives its signal, so that one after its end would come too late.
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
        // With no stop signal, both groups are within reach at once.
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
