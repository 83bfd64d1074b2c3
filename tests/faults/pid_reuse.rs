//! A stranger takes the PID, and so the group, of a process that has just ended.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::harness::{Outcome, Spec, eventually};
use crate::intercept::{intercept, interceptable};
use crate::job::{Job, Place, proc_file, status_field};

const WITH_LEFTOVER: &str = r#"setsid "$W" watch leftover HUP & exec "$W" watch command"#;

fn start(spec: Spec, script: &str, names: &[&str]) -> Job {
    Job::when_ready(Place::Subreaper, spec.start_words(&["bash", "-c", script]), names)
}

/// Ends `victim`, and gives its PID to a stranger who leads a group.
fn replace(job: &mut Job, victim: Pid, ending: Signal) {
    let inner_pid = |pid| status_field(pid, "NSpid:").rsplit('\t').next().unwrap().to_owned();
    let pid = inner_pid(victim);
    kill(victim, ending).unwrap();
    eventually(|| proc_file(victim, "stat").is_empty().then_some(())).expect("it is not reaped");
    job.container.exec(&format!(
        r#"echo $(({pid} - 1)) >/proc/sys/kernel/ns_last_pid; setsid "$W" watch stranger never &"#
    ));
    job.container.wait_for("stranger ready");
    assert_eq!(inner_pid(job.find("watch stranger never")), pid);
}

fn finish(job: Job) -> Outcome {
    job.wait_for_exit();
    job.assert_untouched("stranger");
    job.finish()
}

/// After the command's end: a signal to forward, a first and a second stop signal, and the deadline.
fn replace_the_command(spec: Spec) {
    let mut job = start(spec, WITH_LEFTOVER, &["leftover", "command"]);
    let command = job.find("watch command");
    replace(&mut job, command, Signal::SIGTERM);
    for signal in [Signal::SIGUSR1, Signal::SIGINT, Signal::SIGTERM] {
        job.signal(signal);
    }
    let outcome = finish(job);
    assert!(outcome.exited(7).stderr.contains("killed at the 0.8s deadline"), "{outcome}");
}

fn lingering() -> Spec {
    Place::Subreaper.jobinit("--linger none --grace 1s --stop-signal INT --stop-signal TERM")
}

#[test]
fn the_commands_pid_is_left_alone_once_it_has_ended() {
    replace_the_command(lingering());
}

#[test]
fn the_commands_pid_is_left_alone_while_waiting_for_all() {
    replace_the_command(lingering().flag("--wait-for-all"));
}

#[test]
fn the_commands_pid_is_left_alone_without_proc() {
    replace_the_command(
        lingering().setup(
            r#"set -- unshare --mount sh -c 'mount -t tmpfs none /proc && exec "$@"' sh "$@""#,
        ),
    );
}

#[test]
fn the_commands_pid_is_left_alone_when_its_group_cannot_be_asked_after() {
    let mut was_refused = false;
    let judge = |call| {
        was_refused |= call == libc::SYS_waitid;
        if call == libc::SYS_waitid { Err(Errno::EPERM) } else { Ok(()) }
    };
    intercept(judge, || replace_the_command(interceptable(lingering())));
    assert!(was_refused);
}

#[test]
fn a_signalled_leftovers_pid_is_not_killed_at_the_deadline() {
    let script = format!(r#"setsid "$W" watch victim never & {WITH_LEFTOVER}"#);
    let mut job = start(lingering(), &script, &["victim", "leftover", "command"]);
    let victim = job.find("watch victim never");
    kill(job.find("watch command"), Signal::SIGTERM).unwrap();
    job.container.wait_for("victim TERM");
    replace(&mut job, victim, Signal::SIGKILL);
    job.signal(Signal::SIGTERM);
    finish(job).exited(7).saying(&["killed at the 0.8s deadline"]);
}

/// jobinit is held in the TERM to the victim's parent, which follows that parent's STOP. The parent
/// passes for a shell, so that both are due at once, and ignores CHLD, so that it need not reap.
#[test]
fn a_pid_that_changes_hands_in_the_middle_of_a_round_is_passed_over() {
    let script = r#"ln -s "$(which sleep)" sh
                    setsid bash -c 'setsid "$W" watch victim never & echo $! >victim.pid; exec env --ignore-signal=CHLD ./sh 1000' &
                    exec "$W" watch command"#;
    let (mut kills, is_held, is_replaced) = (0, AtomicBool::new(false), AtomicBool::new(false));
    let judge = |call| {
        kills += usize::from(call == libc::SYS_kill);
        if kills == 2 && !is_held.swap(true, SeqCst) {
            eventually(|| is_replaced.load(SeqCst).then_some(()));
        }
        Ok(())
    };
    intercept(judge, || {
        let mut job = start(interceptable(lingering()), script, &["victim", "command"]);
        job.container.wait_for_success(
            "grep -qs '(sh) S' /proc/$(cut -d' ' -f4 /proc/$(<victim.pid)/stat)/stat",
        );
        let victim = job.find("watch victim never");
        kill(job.find("watch command"), Signal::SIGTERM).unwrap();
        job.container.wait_until("the round", |_| is_held.load(SeqCst));
        replace(&mut job, victim, Signal::SIGKILL);
        is_replaced.store(true, SeqCst);
        finish(job).exited(7).quietly();
    });
}
