//! Stand-ins for programs that run other programs. They differ in what they do with a TERM.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio, exit};
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use signal_hook::consts::{SIGCHLD, SIGTERM};
use signal_hook::iterator::Signals;

use crate::note;

/// Three times as long as a step waits.
pub const SLOW_CLEAN_UP: Duration = Duration::from_secs(3);

pub fn command(words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]);
    command
}

fn send(child: &Child, signal: Signal) {
    let _ = kill(Pid::from_raw(child.id() as i32), signal);
}

/// Runs the child to its end in one thread, and calls `on_term` for each TERM.
fn supervise(command: &mut Command, mut on_term: impl FnMut(&Child)) {
    let mut signals = Signals::new([SIGTERM, SIGCHLD]).unwrap();
    let mut child = command.spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        if signals.wait().any(|signal| signal == SIGTERM) {
            on_term(&child);
        }
    }
    let status = child.wait().unwrap();
    exit(status.code().unwrap_or(1));
}

fn signal_named(name: &str) -> Signal {
    format!("SIG{name}").parse().unwrap()
}

/// As `uv run` does: answers each TERM with a signal to its child, and ends when that has.
pub fn pass_on(signal: &str, delay: Duration, words: &[&str]) {
    supervise(&mut command(words), |child| {
        thread::sleep(delay);
        send(child, signal_named(signal));
    });
}

/// As yarn 1 does: signals its child, and exits without waiting for it.
pub fn pass_on_and_exit(signal: &str, words: &[&str]) {
    supervise(&mut command(words), |child| {
        send(child, signal_named(signal));
        exit(1);
    });
}

/// As go-task does: survives TERM, and leaves it to the terminal to reach its child.
pub fn pass_nothing(words: &[&str]) {
    supervise(&mut command(words), |_| note("launcher TERM"));
}

/// As a CI agent does: its job has a group of its own, and the agent leaves without it.
pub fn abandon(words: &[&str]) {
    supervise(command(words).process_group(0), |_| exit(1));
}

/// As Node's `execSync` does under a handler: reads its child's output to the end, whatever comes.
pub fn capture(words: &[&str]) {
    let _handler = Signals::new([SIGTERM]).unwrap();
    command(words).stdin(Stdio::null()).stderr(Stdio::inherit()).output().unwrap();
    exit(1);
}

/// As a test runner does: has both outputs of each worker on pipes, and no handler.
pub fn pool(size: usize, words: &[&str]) {
    let start = |_| command(words).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    for worker in Vec::from_iter((0..size).map(start)) {
        worker.wait_with_output().unwrap();
    }
}

/// Kills its child on TERM, as tox does if that takes its time. Only TERM ends it, even once the
/// child has ended.
pub fn impatient(words: &[&str]) {
    let mut signals = Signals::new([SIGTERM, SIGCHLD]).unwrap();
    let mut child = command(words).spawn().unwrap();
    while signals.forever().next() == Some(SIGCHLD) {
        child.try_wait().unwrap();
    }
    note("launcher TERM");
    child.kill().unwrap();
    child.wait().unwrap();
    exit(1);
}

/// A tool whose clean-up is another program.
pub fn on_term(words: &[&str]) {
    let mut signals = Signals::new([SIGTERM]).unwrap();
    note("tool ready");
    signals.forever().next();
    command(words).status().unwrap();
    exit(7);
}

/// A tool whose long clean-up needs its child, which it has started in the given way.
pub fn use_child(way: &str, words: &[&str]) {
    let signals = Signals::new([SIGTERM]).unwrap();
    let (_ours, theirs) = UnixStream::pair().unwrap();
    let mut command = command(words);
    match way {
        "plain" => &mut command,
        "input-pipe" => command.stdin(Stdio::piped()),
        "input-socket" => command.stdin(OwnedFd::from(theirs)),
        "stderr-pipe" => command.stderr(Stdio::piped()),
        "captured" => command.stdout(Stdio::piped()).stderr(Stdio::piped()),
        "stderr-null" => command.stderr(Stdio::null()),
        "own-group" => command.process_group(0),
        _ => panic!("unknown way {way}"),
    };
    let _child: io::Result<Child> = command.spawn();
    clean_up_slowly(signals);
}

pub fn clean_up_slowly(mut signals: Signals) {
    note("tool ready");
    signals.forever().next();
    note("tool TERM");
    thread::sleep(SLOW_CLEAN_UP);
    note("tool done");
    exit(7);
}
