//! Lines on stderr. One that would have to wait is dropped: a full pipe must not block an init.

use std::fmt;
use std::io::{self, Write};

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::{Mode, fstat};
use nix::unistd::write;

use crate::sys;
use crate::sys::files::{STDERR, STDOUT};
use crate::text::Text;

const LONGEST_LINE: usize = 1024;

/// Prints one line, whatever the verbosity.
macro_rules! say {
    ($($text:tt)*) => {
        $crate::logging::write_line(format_args!("jobinit: {}", format_args!($($text)*)))
    };
}

/// Logs an event for `--verbose`.
macro_rules! event {
    ($($text:tt)*) => {
        if log::max_level() >= log::Level::Info {
            $crate::logging::log_event(format_args!($($text)*));
        }
    };
}

pub(crate) use {event, say};

/// env_logger allocates, so an event is dropped when memory is short.
pub fn log_event(text: fmt::Arguments) {
    if sys::heap::has_room(16 * 1024) {
        log::info!("{text}");
    }
}

/// Turns events on. It does not read `RUST_LOG`, which belongs to the job.
pub fn be_verbose() {
    let began = sys::now();
    let _ = env_logger::Builder::new()
        .filter_level(log::LevelFilter::Info)
        .format(move |out, record| {
            let time = sys::now().saturating_sub(began);
            let (seconds, millis) = (time.as_secs(), time.subsec_millis());
            writeln!(out, "jobinit: [{seconds}.{millis:03}s] {}", record.args())
        })
        .target(env_logger::Target::Pipe(Box::new(Stderr)))
        .try_init();
}

pub fn write_line(text: fmt::Arguments) {
    let mut line = Text::<LONGEST_LINE>::of(text);
    line.end_line();
    write_now(line.as_bytes());
}

/// Writes the help or the version, and unlike all else here waits for room.
pub fn print(mut text: &[u8], on_stderr: bool) -> Result<(), Errno> {
    while !text.is_empty() {
        let written = write(if on_stderr { STDERR } else { STDOUT }, text)?;
        text = text.get(written..).unwrap_or_default();
    }
    Ok(())
}

struct Stderr;

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        write_now(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The job shares stderr's open file, so O_NONBLOCK on it would break the job.
fn write_now(bytes: &[u8]) {
    let kind = fstat(STDERR).map(|file| file.st_mode & libc::S_IFMT);
    if kind == Ok(libc::S_IFREG) {
        let _ = write(STDERR, bytes);
        return;
    }
    if matches!(sys::files::write_without_waiting(STDERR, bytes), Ok(()) | Err(Errno::EAGAIN)) {
        return;
    }
    let flags = OFlag::O_WRONLY | OFlag::O_APPEND | OFlag::O_NONBLOCK | OFlag::O_NOCTTY;
    if let Ok(reopened) = open(c"/proc/self/fd/2", flags | OFlag::O_CLOEXEC, Mode::empty()) {
        let _ = write(reopened, bytes);
        return;
    }
    // A pipe with room takes a line whole, but a terminal may have room for only a part.
    let step = if kind == Ok(libc::S_IFIFO) { LONGEST_LINE } else { 1 };
    let has_room =
        || poll(&mut [PollFd::new(STDERR, PollFlags::POLLOUT)], PollTimeout::ZERO) == Ok(1);
    let _ = bytes.chunks(step).all(|part| has_room() && write(STDERR, part).is_ok());
}
