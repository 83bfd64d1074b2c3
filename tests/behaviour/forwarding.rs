//! Signals while the command runs.

use crate::harness::jobinit;

#[test]
fn every_signal_but_chld_is_forwarded() {
    let container = jobinit("--stop-signal 64").start("exec $W count");
    container.wait_for("count ready");
    container.signal("CHLD");
    // Less KILL, CHLD, the four that suspend, and the two that glibc keeps from the counter.
    let numbers: Vec<_> =
        (1..64).filter(|number| ![9, 17, 19, 20, 21, 22, 32, 33].contains(number)).collect();
    for number in &numbers {
        container.signal(&number.to_string());
        container.wait_for(&format!("count {number}"));
    }
    assert_eq!(container.so_far().of("count").len(), numbers.len());
}

#[test]
fn the_signals_that_libc_keeps_for_itself_are_forwarded_too() {
    for number in [32, 33, 34] {
        let container = jobinit("").start("note job ready; exec sleep 1000");
        container.wait_for("job ready");
        container.signal(&number.to_string());
        container.finish().exited(128 + number).quietly();
    }
}

#[test]
fn queued_real_time_signals_arrive_as_often_as_sent() {
    let container = jobinit("").start("exec $W count");
    container.wait_for("count ready");
    container.exec_and_wait("for _ in {1..200}; do kill -37 1; done; kill -38 1");
    container.wait_for("count 38");
    assert_eq!(container.so_far().of("count").len(), 201);
}

#[test]
fn signals_go_to_the_group_or_to_the_single_child() {
    for (flags, expected) in [("", &["USR1", "TERM", "done"][..]), ("-c", &["TERM", "done"])] {
        let container = jobinit(flags)
            .env("JOBINIT_LINGER", "none")
            .start("$W watch child & exec $W watch job");
        container.wait_for("child ready");
        container.wait_for("job ready");
        container.signal("USR1");
        container.wait_for("job USR1");
        container.stop_when_ready(&[]).exited(7).saw_besides_cont("child", expected);
    }
}

#[test]
fn a_rewrite_changes_or_drops_a_signal_and_the_last_rule_wins() {
    let container =
        jobinit("-r HUP:0 -r USR1:INT -r USR1:USR2 -r TERM:0").start("exec $W watch job");
    container.wait_for("job ready");
    for signal in ["HUP", "TERM", "USR1", "WINCH"] {
        container.signal(signal);
    }
    container.wait_for("job WINCH");
    container.so_far().saw("job", &["USR2", "WINCH"]);
}

#[test]
fn a_stop_signal_rewritten_to_nothing_begins_no_stop() {
    let container = jobinit("-r TERM:0 --grace 0").start("exec $W watch job WINCH");
    container.wait_for("job ready");
    container.signal("TERM");
    container.signal("WINCH");
    container.finish().exited(7).quietly();
}

#[test]
fn tstp_suspends_the_command_and_cont_continues_it() {
    let container = jobinit("").start("echo $$ >pid; exec $W watch job");
    container.wait_for("job ready");
    container.signal("TSTP");
    container.wait_for_success("grep -q 'State:.T' /proc/$(<pid)/status");
    container.signal("CONT");
    container.wait_for("job CONT");
}

#[test]
fn a_full_or_broken_stderr_neither_blocks_jobinit_nor_reaches_the_job() {
    let full =
        "mkfifo err; exec 8<>err; dd if=/dev/zero of=err oflag=nonblock bs=1 2>&- || :; exec 2>err";
    let broken = "mkfifo err; exec 8<>err 2>err 8<&-";
    for setup in [full, broken] {
        let container = jobinit("-v").setup(setup).start("exec $W watch job");
        container.stop_when_ready(&["job"]).exited(7).saw("job", &["TERM", "done"]);
    }
}
