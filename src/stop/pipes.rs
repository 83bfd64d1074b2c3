//! The ends of the job's pipes that jobinit keeps open, so that a stop breaks none.

use std::os::fd::RawFd;
use std::time::Duration;

use super::member::{Progress, Role};
use super::plan::Cast;
use super::timeline::NEVER;
use crate::processes::Stream;
use crate::set::Set;
use crate::sys::Pid;

/// The rest of jobinit's descriptors are for scanning and waiting.
const MOST_KEPT: usize = 128;
/// How long a pipe may stay full before it is drained: with no reader in sight, and with one.
const UNREAD_PATIENCE: Duration = Duration::from_millis(100);
const SLOW_READER_PATIENCE: Duration = Duration::from_secs(1);
/// A manager that outlives its signal by this long closes its child's input on purpose.
const MANAGER_PATIENCE: Duration = Duration::from_secs(1);

/// The far end of a process's descriptor: a write end for its stdin, a read end for its outputs.
#[derive(Clone, Copy, Debug)]
pub struct KeptEnd {
    pub stream: Stream,
    pub pid: Pid,
    pub descriptor: RawFd,
    /// Who holds the far end, if it is a socket.
    pub parent: Pid,
    pub until: Duration,
    /// How long it may stay full.
    pub drain_after: Duration,
}

impl KeptEnd {
    pub fn is_write_end(&self) -> bool {
        self.descriptor == 0
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.stream == other.stream && self.is_write_end() == other.is_write_end()
    }
}

/// The ends to keep after this scan, given those that were `kept` before.
pub fn ends_to_keep(cast: &Cast, kept: &[KeptEnd], now: Duration) -> Vec<KeptEnd> {
    let (mut read, mut reader_is_due, mut reader_waits, mut outside) =
        <(Set, Set, Set, Set)>::default();
    let init = &cast.table.init;
    [init.stdout, init.stderr].iter().for_each(|output| output.add_to(&mut outside));
    for (entry, member) in cast.all() {
        let process = entry.process;
        process.stdin.add_to(&mut read);
        if member.progress == Progress::Due {
            process.stdin.add_to(&mut reader_is_due);
        } else if !member.is_told() && !matches!(member.role, Role::Relay | Role::Wrapper) {
            process.stdin.add_to(&mut reader_waits);
        }
        if process.parent == 0 {
            [process.stdout, process.stderr].iter().for_each(|output| output.add_to(&mut outside));
        }
    }

    let mut ends = Vec::<KeptEnd>::new();
    for (entry, member) in cast.all() {
        let (process, parent) = (entry.process, cast.parent_of(entry));
        let is_stopping =
            member.progress == Progress::Due || member.lineage.manager == Some(Progress::Due);
        for (descriptor, stream) in (0..).zip([process.stdin, process.stdout, process.stderr]) {
            let (pid, until, drain_after) = (process.pid, NEVER, NEVER);
            let mut end =
                KeptEnd { stream, pid, descriptor, parent: process.parent, until, drain_after };
            let before = kept.iter().find(|kept| kept.is_same(&end) && now < kept.until);
            // The far end is the parent's, unless the parent has passed this one on.
            let leads_to_parent =
                parent.is_some_and(|(it, _)| it.stdin != stream && !it.writes_to(stream));
            let is_wanted = if descriptor == 0 {
                // A reader that is yet to be told must not take a cut stream for a whole one.
                let by_manager =
                    is_stopping && leads_to_parent && !member.is_fed && !process.input_has_ended;
                let until =
                    if member.input_is_cut { NEVER } else { now.saturating_add(MANAGER_PATIENCE) };
                end.until = before.map_or(until, |it| it.until);
                matches!(stream, Stream::Pipe(_))
                    && (member.role, member.progress) == (Role::Managed, Progress::Waiting)
                    && (before.is_some() || member.input_is_cut || by_manager)
            } else {
                // A writer must outlive its reader without SIGPIPE. Only a stream that the stop has
                // cut anyway may be drained.
                let has_reader = stream.is_in(&read);
                end.drain_after = match stream.is_in(&reader_waits) {
                    true => NEVER,
                    false if has_reader => SLOW_READER_PATIENCE,
                    false => UNREAD_PATIENCE,
                };
                let is_inside = has_reader || (leads_to_parent && !stream.is_in(&outside));
                matches!(stream, Stream::Pipe(_) | Stream::Socket(_))
                    && (before.is_some()
                        || stream.is_in(&reader_is_due)
                        || (is_stopping && is_inside))
            };
            if is_wanted && ends.len() < MOST_KEPT && !ends.iter().any(|it| it.is_same(&end)) {
                ends.push(end);
            }
        }
    }
    ends
}
