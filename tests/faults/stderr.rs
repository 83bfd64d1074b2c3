//! A stderr that is closed, broken or full, under `--verbose`. Each with and without `/proc`, which
//! jobinit uses to reopen it.

use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;

use nix::fcntl::{FcntlArg, OFlag, fcntl, open};
use nix::poll::{PollFd, PollFlags, poll};
use nix::pty;
use nix::sys::stat::Mode;

use crate::harness::{eventually, side_by_side};
use crate::job::{Job, Place, status_field};

const HIDE_PROC: [&str; 2] = ["", "mount -t tmpfs none /proc"];

/// The reading end and the writing end.
type Ends = (OwnedFd, OwnedFd);

fn pipe() -> Ends {
    let (reader, writer) = std::io::pipe().unwrap();
    (reader.into(), writer.into())
}

fn named_pipe() -> Ends {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pipe");
    nix::unistd::mkfifo(&path, Mode::S_IRWXU).unwrap();
    let end = |flags| open(&path, flags | OFlag::O_CLOEXEC, Mode::empty()).unwrap();
    (end(OFlag::O_RDONLY | OFlag::O_NONBLOCK), end(OFlag::O_WRONLY))
}

fn socket() -> Ends {
    let (reader, writer) = UnixStream::pair().unwrap();
    (reader.into(), writer.into())
}

fn terminal() -> Ends {
    let flags = OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
    let master = pty::posix_openpt(flags).unwrap();
    pty::unlockpt(&master).unwrap();
    let end = open(&*pty::ptsname_r(&master).unwrap(), flags, Mode::empty()).unwrap();
    (master.into(), end)
}

fn start(hide_proc: &str, redirection: &str) -> Job {
    let spec = Place::Pid1.spec().flag("--rewrite=RTMIN:0").setup(hide_proc).setup(redirection);
    Job::start(Place::Pid1, spec)
}

fn start_writing_to(writer: &OwnedFd, hide_proc: &str) -> Job {
    // Other tests' containers may inherit this copy too, which does them no harm.
    let inherited = nix::unistd::dup(writer).unwrap();
    start(hide_proc, &format!("exec 2>&{}", inherited.as_raw_fd()))
}

/// The signals that jobinit's own writes raise are not the command's.
fn run(job: Job) {
    let outcome = job.run();
    outcome.quietly().wrote("report", &["command exited 7", "killed at the 0.3s deadline"]);
    assert!(!outcome.has("command PIPE") && !outcome.has("command XFSZ"), "{outcome}");
    assert_eq!(outcome.file("report").lines().count(), 2, "{}", outcome.file("report"));
}

fn redirected(redirection: &str) {
    side_by_side(HIDE_PROC, |hide_proc| run(start(hide_proc, redirection)));
}

fn broken(ends: fn() -> Ends) {
    side_by_side(HIDE_PROC, |hide_proc| {
        let (reader, writer) = ends();
        let job = start_writing_to(&writer, hide_proc);
        drop(reader);
        let gone = PollFlags::POLLERR | PollFlags::POLLHUP;
        job.container.wait_until("the reader's end", |_| readiness(&writer).intersects(gone));
        run(job);
    });
}

/// jobinit fills it with its own lines, so it also meets the last bit of room.
fn full(ends: fn() -> Ends) {
    side_by_side(HIDE_PROC, |hide_proc| {
        let (_reader, writer) = ends();
        let job = start_writing_to(&writer, hide_proc);
        let flood = format!("for _ in {{1..1000}}; do kill -34 {}; done", job.init);
        let filled = eventually(|| {
            assert!(Command::new("bash").args(["-c", &flood]).status().unwrap().success());
            job.container.wait_until("jobinit to take its signals", |_| {
                status_field(job.init, "ShdPnd:").bytes().all(|digit| digit == b'0')
            });
            readiness(&writer).is_empty().then_some(())
        });
        assert!(filled.is_some(), "jobinit's lines never filled it");
        run(job);
        let flags = OFlag::from_bits_retain(fcntl(&writer, FcntlArg::F_GETFL).unwrap());
        assert!(!flags.contains(OFlag::O_NONBLOCK), "the job's stderr was made non-blocking");
    });
}

fn readiness(writer: &OwnedFd) -> PollFlags {
    let mut room = [PollFd::new(writer.as_fd(), PollFlags::POLLOUT)];
    poll(&mut room, 0u8).unwrap();
    room[0].revents().unwrap()
}

#[test]
fn closed() {
    redirected("exec 2>&-");
}

#[test]
fn closed_along_with_stdin_and_stdout() {
    redirected("exec <&- >&- 2>&-");
}

#[test]
fn a_full_disk() {
    redirected("exec 2>/dev/full");
}

#[test]
fn a_file_at_its_size_limit() {
    redirected("truncate --size 1M big; ulimit -f 1024; exec 2>>big");
}

#[test]
fn a_broken_pipe() {
    broken(pipe);
}

#[test]
fn a_broken_socket() {
    broken(socket);
}

#[test]
fn a_terminal_that_has_hung_up() {
    broken(terminal);
}

#[test]
fn a_full_pipe() {
    full(pipe);
}

#[test]
fn a_full_named_pipe() {
    full(named_pipe);
}

#[test]
fn a_full_socket() {
    full(socket);
}

#[test]
fn a_full_terminal() {
    full(terminal);
}
