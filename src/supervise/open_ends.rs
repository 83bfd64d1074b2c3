//! Opens the ends of pipes that the stop keeps, and relieves those that stay full.

use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::Duration;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::unistd::close;

use crate::processes::{Proc, Stream};
use crate::stop::limits::{DRAIN_EVERY, FULL_PIPE_CHECK};
use crate::stop::{KeptEnd, Side};
use crate::sys::files::{receive_without_waiting, unread_bytes};
use crate::sys::process::copy_descriptor;

/// A pipe of the usual size holds about this much at least when it is full.
const FULL: i32 = 28 * 1024;
/// The most that the kernel grants with no privilege, unless it is told otherwise.
const LARGEST_PIPE: i32 = 1 << 20;

pub struct OpenEnd {
    pub kept: KeptEnd,
    /// `None` if it could not be opened.
    file: Option<OwnedFd>,
    unread: i32,
    is_abandoned: bool,
    next_check: Duration,
}

impl OpenEnd {
    pub fn new(proc: &Proc, kept: KeptEnd) -> Self {
        let (pid, descriptor) = kept.source;
        let file = match (kept.stream, kept.side) {
            (Stream::Socket(_), Side::Read { reader, .. }) => reader.and_then(|reader| {
                let is_other_end = |&at: &i32| proc.stream(reader, at) == readers_end(kept.stream);
                copy_descriptor(reader, (3..256).find(is_other_end)?).ok()
            }),
            (_, Side::Write { .. } | Side::WriteUntilEmpty) => {
                proc.open_pipe(pid, descriptor, OFlag::O_WRONLY)
            }
            (_, Side::Read { .. }) => proc.open_pipe(pid, descriptor, OFlag::O_RDONLY),
        };
        // If stderr is closed, jobinit's own lines must not end up in the job's pipe.
        let file =
            file.and_then(|it| if it.as_raw_fd() > 2 { Some(it) } else { it.try_clone().ok() });
        let file = file.filter(leaves_spare_descriptors);
        Self { kept, file, unread: 0, is_abandoned: false, next_check: Duration::ZERO }
    }

    pub fn next_check(&self) -> Option<Duration> {
        let may_drain = matches!(self.kept.side, Side::Read { may_drain: true, .. });
        (may_drain && self.file.is_some()).then_some(self.next_check)
    }

    pub fn drain(&mut self, now: Duration) {
        let is_time = self.next_check().is_some_and(|at| now >= at);
        let Some(file) = self.file.as_ref().filter(|_| is_time).map(AsFd::as_fd) else { return };
        let (unread, is_socket) =
            (unread_bytes(file), matches!(self.kept.stream, Stream::Socket(_)));
        // There may be a reader that no scan shows. Small writes fill a socket long before a pipe.
        let is_stuck = std::mem::replace(&mut self.unread, unread) == unread;
        let is_full = is_stuck && unread >= if is_socket { 1 } else { FULL };
        self.is_abandoned = self.is_abandoned || (is_full && !parent_has_end(self.kept));
        let must_drain = self.is_abandoned && unread > 0;
        self.next_check =
            now.saturating_add(if must_drain { DRAIN_EVERY } else { FULL_PIPE_CHECK });
        if !must_drain {
            return;
        }
        if self.kept.stream.is_named_pipe() {
            return self.enlarge_or_close();
        }
        for _ in (0..unread).step_by(4096) {
            let _ = match is_socket {
                true => receive_without_waiting(file, &mut [0; 4096]),
                false => nix::unistd::read(file, &mut [0; 4096]),
            };
        }
    }

    /// A named pipe's reader may be in another container, so nothing is taken from it. If it has no
    /// reader, its writer must not wait for ever.
    fn enlarge_or_close(&mut self) {
        self.is_abandoned = false;
        self.next_check = self.next_check.saturating_add(FULL_PIPE_CHECK);
        self.file = self.file.take().filter(|file| {
            let size = fcntl(file, FcntlArg::F_GETPIPE_SZ).unwrap_or(LARGEST_PIPE);
            self.unread < size / 3
                || (size < LARGEST_PIPE
                    && fcntl(file, FcntlArg::F_SETPIPE_SZ(LARGEST_PIPE)).is_ok())
        });
    }
}

/// The two ends of a socket pair get consecutive inodes.
fn readers_end(stream: Stream) -> Stream {
    match stream {
        Stream::Socket(inode) => Stream::Socket(inode - 1),
        pipe => pipe,
    }
}

fn parent_has_end(kept: KeptEnd) -> bool {
    let Side::Read { reader: Some(parent), .. } = kept.side else { return false };
    Proc::open().is_ok_and(|proc| {
        proc.find_descriptor(parent, &mut |at| proc.stream(parent, at) == readers_end(kept.stream))
    })
}

/// A scan needs a few, and they are handed out from the lowest up.
fn leaves_spare_descriptors(file: &OwnedFd) -> bool {
    const SPARE: i32 = 8;
    let beyond = fcntl(file, FcntlArg::F_DUPFD_CLOEXEC(file.as_raw_fd().saturating_add(SPARE)));
    beyond.map(close).is_ok()
}
