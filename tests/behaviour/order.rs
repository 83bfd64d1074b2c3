//! Who gets a signal in a stop, when, and how often.

use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::harness::{ONCE, eventually, jobinit};

#[test]
fn the_command_goes_first_and_then_everyone_else_gets_one_term() {
    let mut container = jobinit("--grace 10m").start(
        "$W watch child & setsid $W watch step & (setsid $W watch daemon &); exec $W watch job",
    );
    container.exec("exec $W watch runc");
    container.exec_without_session("$W watch crun-child & exec $W watch crun");
    let names = ["job", "child", "step", "daemon", "runc", "crun", "crun-child"];
    let outcome = container.stop_when_ready(&names);
    outcome.exited(7).quietly();
    for name in &names[1..] {
        outcome.saw_besides_cont(name, ONCE);
    }
    for name in &names[2..] {
        outcome.in_order(&["job done", &format!("{name} TERM")]);
    }
}

#[test]
fn the_commands_own_end_stops_the_rest_and_keeps_its_status() {
    let script = "$W watch child & setsid $W watch daemon & await 'child ready'; await 'daemon ready'; exit 3";
    jobinit("--linger 10m").run(script).exited(3).quietly().saw("child", ONCE).saw("daemon", ONCE);
}

#[test]
fn only_the_commands_group_gets_the_rewritten_signal() {
    let script =
        "$W watch child QUIT & setsid $W watch daemon & await 'child ready'; await 'daemon ready'";
    let flags = "--linger 10m -r TERM:QUIT";
    let stopped = jobinit(flags)
        .start(&format!("{script}; exec $W watch job QUIT"))
        .stop_when_ready(&["job"]);
    for outcome in [stopped, jobinit(flags).run(script)] {
        outcome
            .quietly()
            .saw_besides_cont("child", &["QUIT", "done"])
            .saw_besides_cont("daemon", ONCE);
    }
}

#[test]
fn only_the_chosen_signals_begin_a_stop() {
    let flags = "--stop-signal QUIT --stop-signal USR2 --pre-stop ./hook";
    let container =
        jobinit(flags).file("hook", "echo hook >>$EVENTS", 0o755).start("exec $W watch job QUIT");
    container.wait_for("job ready");
    container.signal("TERM");
    container.wait_for("job TERM");
    container.signal("QUIT");
    container.finish().exited(7).in_order(&["job TERM", "hook", "job QUIT"]);
}

#[test]
fn a_second_stop_signal_is_forwarded_again_but_not_to_a_relay() {
    let container =
        jobinit("").start("exec 2> >(exec $W watch relay never); exec $W watch job never");
    container.wait_for("relay ready");
    container.wait_for("job ready");
    container.signal("TERM");
    container.wait_for("job TERM");
    container.signal("TERM");
    container.wait_until("a second TERM", |so_far| {
        so_far.of("job").iter().filter(|&&event| event == "TERM").count() == 2
    });
    container.so_far().saw_besides_cont("relay", &[]);
}

#[test]
fn at_the_last_call_all_but_the_commands_descendants_get_term() {
    let script = "setsid $W watch backend & (setsid $W watch daemon &); exec $W watch job never";
    let mut container = jobinit("--grace 5").start(script);
    container.exec("exec $W watch exec");
    let outcome = container.stop_when_ready(&["job", "backend", "daemon", "exec"]);
    outcome
        .exited(137)
        .saw_besides_cont("job", &["TERM"])
        .saw_besides_cont("backend", &[])
        .saw("daemon", ONCE)
        .saw("exec", ONCE);
}

#[test]
fn a_single_child_has_no_last_call() {
    let container =
        jobinit("-c --grace 1").start("(setsid $W watch daemon &); exec $W watch job never");
    container.stop_when_ready(&["job", "daemon"]).exited(137).saw("daemon", &[]);
}

#[test]
fn a_suspended_process_is_continued() {
    let script = "setsid $W watch daemon & echo $! $$ >pids; exec $W watch job";
    let container = jobinit("--grace 10m").start(script);
    container.wait_for("job ready");
    container.wait_for("daemon ready");
    container.exec_and_wait("kill -STOP $(<pids)");
    container.wait_for_success(
        "for pid in $(<pids); do grep -q 'State:.T' /proc/$pid/status || exit; done",
    );
    let outcome = container.stop_when_ready(&[]);
    outcome.exited(7).quietly().saw_besides_cont("job", ONCE).saw_besides_cont("daemon", ONCE);
}

#[test]
fn a_parent_that_suspends_itself_late_is_continued_again() {
    let script = "trap 'kill -STOP $$; note su continued; exit 3' TERM; note su ready; idle";
    jobinit("").start(script).stop_when_ready(&["su"]).exited(3).saw("su", &["continued"]);
}

#[test]
fn a_zombie_has_ended_unless_it_has_live_threads() {
    let container =
        jobinit("--grace 10m").start("setsid $W lose-leader threads & exec $W watch job");
    container
        .stop_when_ready(&["job", "threads"])
        .exited(7)
        .quietly()
        .saw_besides_cont("threads", ONCE);

    // An exec'd process stays a zombie while its parent outside is suspended.
    let container = jobinit("--grace 10m --termination-log report").start_idle_shell();
    let mut runtime = container
        .enter(&["setsid", "bash", "-c", "note exec ready; idle"])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let runtime_pid = Pid::from_raw(runtime.id() as i32);
    container.wait_for("exec ready");
    kill(runtime_pid, Signal::SIGSTOP).unwrap();
    container.signal("TERM");
    let has_exited =
        eventually(|| container.so_far().file("report").contains("ended in").then_some(()));
    kill(runtime_pid, Signal::SIGCONT).unwrap();
    runtime.wait().unwrap();
    assert!(has_exited.is_some(), "{}", container.so_far());
}

#[test]
fn a_process_execd_during_the_stop_gets_its_term() {
    let script = "setsid $W watch daemon never & idle";
    let container = jobinit("--grace 10m").start(script);
    container.wait_for("daemon ready");
    container.signal("TERM");
    container.wait_for("daemon TERM");
    let (status, _) = container.exec_and_wait("sleep 1000");
    assert_eq!(status, 143);
}

#[test]
fn nothing_that_a_forking_job_starts_is_missed() {
    let jobs = [
        "while :; do sleep 1000 & done",
        "while :; do setsid sleep 1000 & done",
        "while :; do sleep 1000 & done 2>&1 | tee log",
    ];
    for job in jobs {
        let script =
            format!("(until [ $(ls /proc | wc -l) -gt 100 ]; do :; done; note job ready) & {job}");
        for _ in 0..3 {
            jobinit("--grace 10m")
                .start(&script)
                .stop_when_ready(&["job"])
                .exited(143)
                .killed_nothing();
        }
        let mut container = jobinit("--grace 10m").start_idle_shell();
        container.exec_without_session(&script);
        container.stop_when_ready(&["job"]).exited(143).killed_nothing();
    }
}

#[test]
fn wait_for_all_stays_until_the_last_descendant_ends() {
    let script =
        "(while [ -e /proc/$$ ]; do sleep 0.01; done; sleep 0.2; note daemon finished) & exit 3";
    jobinit("--wait-for-all --linger 0")
        .run(script)
        .exited(3)
        .quietly()
        .saw("daemon", &["finished"]);
}

#[test]
fn wait_for_all_still_forwards_holds_and_stops() {
    let flags = "--wait-for-all --linger 10m --pre-stop ./hook";
    let spec = jobinit(flags).file("hook", "echo hook >>$EVENTS", 0o755);
    let container = spec.start("echo $$ >pid; $W watch child & setsid $W watch daemon & exit 3");
    container.wait_for("child ready");
    container.wait_for_success("[ ! -e /proc/$(<pid) ]");
    container.signal("USR1");
    container.wait_for("child USR1");
    let outcome = container.stop_when_ready(&["daemon"]);
    outcome.exited(3).quietly().saw("daemon", ONCE).in_order(&["hook", "child TERM", "child done"]);
}
