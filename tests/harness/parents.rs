//! Stand-ins for programs with workers. They differ in how they wait for them after a TERM.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::process::{Stdio, exit};
use std::thread;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::SignalFd;
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::Pid;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::launchers::{clean_up_slowly, command};
use crate::{LATE, note};

/// As Python's `Process.join` does under a handler that only sets a flag: sits in `wait()`.
pub fn join(words: &[&str]) {
    let _handler = Signals::new([SIGTERM, SIGINT]).unwrap();
    command(words).status().unwrap();
    exit(1);
}

/// As `with Popen(...)` does on an exception: closes its child's output, and waits for its end.
pub fn stop_reading(words: &[&str]) {
    let mut signals = Signals::new([SIGTERM]).unwrap();
    let mut child = command(words).stdout(Stdio::piped()).spawn().unwrap();
    signals.forever().next();
    drop(child.stdout.take());
    child.wait().unwrap();
}

/// Shows neither a handler nor a blocked signal while it waits for its TERM.
pub fn pass_on_from_sigwait(words: &[&str]) {
    let mut child = command(words).spawn().unwrap();
    let term = SigSet::from(Signal::SIGTERM);
    term.thread_block().unwrap();
    term.wait().unwrap();
    thread::sleep(LATE);
    kill(Pid::from_raw(child.id() as i32), Signal::SIGTERM).unwrap();
    child.wait().unwrap();
}

/// As celery does: after TERM it sleeps until its worker has sent the result of the running task.
pub fn await_result(words: &[&str]) {
    let mut signals = Signals::new([SIGTERM, SIGINT]).unwrap();
    let mut worker = command(words).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    signals.forever().next();
    let _ = worker.stdin.as_ref().unwrap().write_all(b"finish\n");
    let result = BufReader::new(worker.stdout.as_mut().unwrap()).lines().next();
    note(if result.is_some() { "task finished" } else { "task lost" });
    worker.wait().unwrap();
}

/// As a Go program does: one thread, which may be the first, waits for the child all the time, while
/// another cleans up.
pub fn wait_in_thread(which: &str, words: &[&str]) {
    let signals = Signals::new([SIGTERM, SIGINT]).unwrap();
    let mut child = command(words).spawn().unwrap();
    let mut wait = move || {
        let pid = Pid::from_raw(child.id() as i32);
        waitid(Id::Pid(pid), WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT).unwrap();
        child.wait().unwrap();
    };
    if which == "first" {
        let clean_up = thread::spawn(|| clean_up_slowly(signals));
        wait();
        clean_up.join().unwrap();
    } else {
        thread::spawn(wait);
        clean_up_slowly(signals);
    }
}

/// As Python's `subprocess.run` does on an exception: counts on its child having had the signal too,
/// and kills it a moment later.
pub fn kill_after(delay: Duration, words: &[&str]) {
    let mut signals = Signals::new([SIGTERM]).unwrap();
    let mut child = command(words).spawn().unwrap();
    signals.forever().next();
    thread::sleep(delay);
    child.kill().unwrap();
    child.wait().unwrap();
    exit(1);
}

/// As a parent on a busy machine does: leaves its TERM pending for a while. It passes nothing on.
pub fn take_late(delay: Duration, words: &[&str]) {
    let _handler = Signals::new([SIGTERM]).unwrap();
    let mut child = command(words).spawn().unwrap();
    let term = SigSet::from(Signal::SIGTERM);
    term.thread_block().unwrap();
    let arrival = SignalFd::new(&term).unwrap();
    poll(&mut [PollFd::new(arrival.as_fd(), PollFlags::POLLIN)], PollTimeout::NONE).unwrap();
    thread::sleep(delay);
    term.thread_unblock().unwrap();
    child.wait().unwrap();
    exit(1);
}
