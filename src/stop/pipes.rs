//! The ends of the job's pipes that jobinit keeps open, so that a stop breaks none.

use std::os::fd::RawFd;
use std::time::Duration;

use super::member::{Progress, Role};
use super::members::Members;
use super::timeline::NEVER;
use crate::processes::{Input, Stream};
use crate::set::Set;
use crate::sys::Pid;

/// The rest of jobinit's descriptors are for scanning and waiting.
const MOST_KEPT: usize = 128;
/// A manager that outlives its signal by this long closes its child's input on purpose.
const MANAGER_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    /// So that the writers get no SIGPIPE. Draining it is safe once no reader is left.
    Read { may_drain: bool },
    /// So that a reader that is yet to be told does not take a cut stream for a whole one.
    Write { until: Duration },
}

#[derive(Clone, Copy, Debug)]
pub struct KeptEnd {
    pub stream: Stream,
    pub end: End,
    /// Where the stream was found.
    pub pid: Pid,
    pub descriptor: RawFd,
    /// A parent that reads it on a descriptor that no scan shows.
    pub reader: Option<Pid>,
}

impl KeptEnd {
    pub fn is_write_end(&self) -> bool {
        matches!(self.end, End::Write { .. })
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.stream == other.stream && self.is_write_end() == other.is_write_end()
    }
}

/// Adds the ends that those who are about to be told call for, and brings the others up to date.
pub fn update(kept: &mut Vec<KeptEnd>, members: &Members, now: Duration) {
    let (mut read, mut awaited, mut runtimes) = <(Set, Set, Set)>::default();
    let execs = members.table.all().iter().filter(|process| process.parent == 0);
    for process in execs.chain([&members.table.init]) {
        [process.stdout, process.stderr].iter().for_each(|output| output.add_to(&mut runtimes));
    }
    for (entry, member) in members.all() {
        entry.process.stdin.add_to(&mut read);
        if member.progress == Progress::Due || (member.role == Role::Managed && !member.is_told()) {
            entry.process.stdin.add_to(&mut awaited);
        }
    }

    for (entry, member) in members.all() {
        let (process, is_due) = (entry.process, member.progress == Progress::Due);
        if !is_due && member.lineage.manager != Some(Progress::Due) {
            continue;
        }
        let mut keep = |stream, end, descriptor, reader| {
            let new = KeptEnd { stream, end, pid: process.pid, descriptor, reader };
            if kept.len() < MOST_KEPT && !kept.iter().any(|it| it.is_same(&new)) {
                kept.push(new);
            }
        };
        if member.is_fed || process.input == Input::Open {
            keep(process.stdin, End::Read { may_drain: false }, 0, None);
            // A managed writer's stream ends by itself, or is cut along with its reader.
            let until =
                if member.input_is_cut { NEVER } else { now.saturating_add(MANAGER_PATIENCE) };
            if member.input_is_cut || !(is_due || member.is_fed) {
                keep(process.stdin, End::Write { until }, 0, None);
            }
        }
        let Some((parent, _)) = members.parent_of(entry) else { continue };
        for (descriptor, output) in [(1, process.stdout), (2, process.stderr)] {
            let is_private =
                !parent.writes_to(output) && !output.is_in(&read) && !output.is_in(&runtimes);
            if is_private && matches!(output, Stream::Pipe(_) | Stream::Socket(_)) {
                // A shell that lives may be waiting for the writer, and never reads slowly.
                let reader = (!parent.is_shell).then_some(parent.pid);
                keep(output, End::Read { may_drain: false }, descriptor, reader);
            }
        }
    }

    kept.retain_mut(|KeptEnd { stream, end, reader, .. }| match end {
        End::Write { until } => now < *until && stream.is_in(&awaited),
        End::Read { may_drain } => {
            *may_drain =
                !stream.is_in(&read) && reader.is_none_or(|pid| members.table.get(pid).is_none());
            true
        }
    });
}
