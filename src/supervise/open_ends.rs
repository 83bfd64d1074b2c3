//! Opens the ends of pipes that the stop keeps, and drains those that stay full.

use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::Duration;

use nix::fcntl::OFlag;

use crate::processes::{Proc, Stream};
use crate::stop::{End, KeptEnd};
use crate::sys::files::{receive_without_waiting, unread_bytes};
use crate::sys::process::copy_descriptor;

/// A pipe of the usual size holds about this much at least when it is full.
const FULL: i32 = 28 * 1024;
const CHECK_EVERY: Duration = Duration::from_millis(100);
/// So that an endless writer cannot make jobinit spin.
const DRAIN_EVERY: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct OpenEnds {
    ends: Vec<OpenEnd>,
    pub next_check: Option<Duration>,
}

struct OpenEnd {
    kept: KeptEnd,
    /// `None` if it could not be opened.
    file: Option<OwnedFd>,
    unread: i32,
    is_abandoned: bool,
}

impl OpenEnds {
    pub fn update(&mut self, proc: Option<&Proc>, wanted: &[KeptEnd], now: Duration) {
        // With no scan, nothing could tell when to let go of a write end.
        let is_wanted = |kept: &KeptEnd| proc.is_some() && wanted.iter().any(|it| it.is_same(kept));
        self.ends.retain(|open| !open.kept.is_write_end() || is_wanted(&open.kept));
        let Some(proc) = proc else { return };
        for &kept in wanted {
            match self.ends.iter_mut().find(|open| open.kept.is_same(&kept)) {
                Some(open) => open.kept = kept,
                None => self.ends.push(OpenEnd {
                    kept,
                    file: open(proc, &kept),
                    unread: 0,
                    is_abandoned: false,
                }),
            }
            if kept.end == (End::Read { may_drain: true }) {
                self.next_check.get_or_insert(now);
            }
        }
    }

    pub fn drain(&mut self, now: Duration) {
        if self.next_check.is_some_and(|at| now >= at) {
            let pause = self.ends.iter_mut().filter_map(OpenEnd::drain).min();
            self.next_check = pause.map(|pause| now.saturating_add(pause));
        }
    }
}

fn open(proc: &Proc, kept: &KeptEnd) -> Option<OwnedFd> {
    let file = match kept.stream {
        // The two ends of a socket pair get consecutive inodes.
        Stream::Socket(inode) => {
            let descriptor = proc.find_descriptor(kept.reader?, Stream::Socket(inode - 1))?;
            copy_descriptor(kept.reader?, descriptor).ok()?
        }
        _ if kept.is_write_end() => proc.open_pipe(kept.pid, kept.descriptor, OFlag::O_WRONLY)?,
        _ => proc.open_pipe(kept.pid, kept.descriptor, OFlag::O_RDONLY)?,
    };
    // If stderr is closed, jobinit's own lines must not end up in the job's pipe.
    if file.as_raw_fd() > 2 { Some(file) } else { file.try_clone().ok() }
}

impl OpenEnd {
    /// Returns the time until the next check.
    #[inline(never)]
    fn drain(&mut self) -> Option<Duration> {
        let file =
            self.file.as_ref().filter(|_| self.kept.end == End::Read { may_drain: true })?.as_fd();
        let (unread, is_socket) =
            (unread_bytes(file), matches!(self.kept.stream, Stream::Socket(_)));
        // There may be a reader that no scan shows. Small writes fill a socket long before a pipe.
        let is_stuck = std::mem::replace(&mut self.unread, unread) == unread;
        self.is_abandoned |= is_stuck && unread >= if is_socket { 1 } else { FULL };
        if !self.is_abandoned || unread == 0 {
            return Some(CHECK_EVERY);
        }
        let buffer = &mut [0; 4096];
        for _ in 0..=unread / 4096 {
            let _ = if is_socket {
                receive_without_waiting(file, buffer)
            } else {
                nix::unistd::read(file, buffer)
            };
        }
        Some(DRAIN_EVERY)
    }
}
