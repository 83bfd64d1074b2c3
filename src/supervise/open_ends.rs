//! Opens the ends of pipes that the stop keeps, and drains those that stay full.

use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::Duration;

use nix::fcntl::OFlag;

use crate::processes::{Proc, Stream};
use crate::stop::{KeptEnd, NEVER};
use crate::sys::files::{receive_without_waiting, unread_bytes};
use crate::sys::process::copy_descriptor;

/// A pipe of the usual size holds about this much at least when it is full.
const FULL: i32 = 28 * 1024;
const CHECK_EVERY: Duration = Duration::from_millis(100);
/// So that an endless writer cannot make jobinit spin.
const DRAIN_EVERY: Duration = Duration::from_millis(5);

pub struct OpenEnds {
    ends: Vec<OpenEnd>,
    pub next_check: Duration,
}

struct OpenEnd {
    end: KeptEnd,
    /// `None` if it could not be opened.
    file: Option<OwnedFd>,
    unread: i32,
    unchanged_since: Duration,
    is_abandoned: bool,
}

impl Default for OpenEnds {
    fn default() -> Self {
        Self { ends: Vec::new(), next_check: NEVER }
    }
}

impl OpenEnds {
    pub fn update(&mut self, proc: Option<&Proc>, wanted: &[KeptEnd], now: Duration) {
        // With no scan, nothing could tell when to let go of a write end.
        let is_kept = |end: &KeptEnd| proc.is_some() || !end.is_write_end();
        self.ends
            .retain(|open| is_kept(&open.end) && wanted.iter().any(|end| end.is_same(&open.end)));
        let Some(proc) = proc else { return };
        for &end in wanted {
            if let Some(open) = self.ends.iter_mut().find(|open| open.end.is_same(&end)) {
                open.end = end;
                continue;
            }
            let file = match end.stream {
                // The two ends of a socket pair get consecutive inodes.
                Stream::Socket(inode) => (proc
                    .find_descriptor(end.parent, Stream::Socket(inode - 1)))
                .and_then(|descriptor| copy_descriptor(end.parent, descriptor).ok()),
                _ if end.is_write_end() => proc.open_pipe(end.pid, end.descriptor, OFlag::O_WRONLY),
                _ => proc.open_pipe(end.pid, end.descriptor, OFlag::O_RDONLY),
            };
            // If stderr is closed, jobinit's own lines must not end up in the job's pipe.
            let file =
                file.and_then(|it| if it.as_raw_fd() > 2 { Some(it) } else { it.try_clone().ok() });
            self.ends.push(OpenEnd {
                end,
                file,
                unread: 0,
                unchanged_since: now,
                is_abandoned: false,
            });
            self.next_check = self.next_check.min(now + CHECK_EVERY);
        }
    }

    pub fn drain(&mut self, now: Duration) {
        if now >= self.next_check {
            let pause = self.ends.iter_mut().map(|end| end.drain(now)).min();
            self.next_check = now.saturating_add(pause.unwrap_or(NEVER));
        }
    }
}

impl OpenEnd {
    /// Returns the time until the next check.
    #[inline(never)]
    fn drain(&mut self, now: Duration) -> Duration {
        let Some(file) = self.file.as_ref().map(AsFd::as_fd) else { return NEVER };
        let (unread, is_socket) =
            (unread_bytes(file), matches!(self.end.stream, Stream::Socket(_)));
        if std::mem::replace(&mut self.unread, unread) != unread {
            self.unchanged_since = now;
        }
        // Small writes fill a socket long before their bytes add up.
        self.is_abandoned |= unread >= if is_socket { 1 } else { FULL }
            && now.saturating_sub(self.unchanged_since) >= self.end.drain_after;
        if !self.is_abandoned || unread == 0 {
            return CHECK_EVERY;
        }
        let buffer = &mut [0; 4096];
        for _ in 0..=unread / 4096 {
            let _ = if is_socket {
                receive_without_waiting(file, buffer)
            } else {
                nix::unistd::read(file, buffer)
            };
        }
        DRAIN_EVERY
    }
}
