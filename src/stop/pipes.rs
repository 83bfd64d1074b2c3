//! The ends of the job's pipes that jobinit keeps open, so that a stop breaks none.

use std::{os::fd::RawFd, time::Duration};

use super::{Member, NEVER, Progress, Role, Stop};
use crate::processes::Stream;
use crate::set::Set;
use crate::sys::Pid;

/// The rest of jobinit's descriptors are for scanning and waiting.
const MOST_KEPT: usize = 128;
/// A manager that outlives its signal by this long closes its child's input on purpose.
const MANAGER_PATIENCE: Duration = Duration::from_secs(1);

/// A read end spares the writers SIGPIPE. A write end keeps a reader that is yet to be told from
/// taking a cut stream for a whole one.
#[derive(Clone, Copy, Debug, Default)]
pub struct KeptEnd {
    pub stream: Stream,
    /// The process and the descriptor at which the stream was found.
    pub source: (Pid, RawFd),
    /// `None` for a read end.
    pub writes_until: Option<Duration>,
    /// A parent that reads it on a descriptor that no scan shows.
    pub reader: Option<Pid>,
    /// It is a read end, and no other reader is left.
    pub may_drain: bool,
}

impl KeptEnd {
    pub fn id(&self) -> (Stream, bool) {
        (self.stream, self.writes_until.is_some())
    }
}

impl Stop {
    /// Adds the ends that those who are about to be told call for, and brings the others up to date.
    pub(super) fn update_kept_ends(&mut self) {
        let (members, now, kept) = (&self.members, self.timeline.now(), &mut self.kept_ends);
        let read = members.set_of(|it| it.stdin);
        let execs = members.list.iter().map(|it| &it.process).filter(|it| it.parent == 0);
        let runtimes: Set =
            execs.chain([&self.init]).flat_map(|it| [it.stdout, it.stderr]).collect();
        for it in &members.list {
            let is_due = it.progress == Progress::Due;
            let mut keep = |stream, descriptor, writes_until, reader| {
                let new = KeptEnd {
                    stream,
                    source: (it.pid, descriptor),
                    writes_until,
                    reader,
                    may_drain: false,
                };
                let is_next = is_due || it.manager == Some(Progress::Due);
                if is_next && kept.len() < MOST_KEPT && !kept.iter().any(|it| it.id() == new.id()) {
                    kept.push(new);
                }
            };
            let is_fed = self.found.written.contains(it.stdin);
            if is_fed || it.input_is_open == Some(true) {
                keep(it.stdin, 0, None, None);
                // A managed writer's stream ends by itself, or is cut along with its reader.
                if self.found.cut.contains(it.stdin) {
                    keep(it.stdin, 0, Some(NEVER), None);
                } else if !is_due && !is_fed {
                    keep(it.stdin, 0, Some(now.saturating_add(MANAGER_PATIENCE)), None);
                }
            }
            let Some(parent) = members.parent_of(it) else { continue };
            for (descriptor, output) in [(1, it.stdout), (2, it.stderr)] {
                let is_shared =
                    parent.writes_to(output) || read.contains(output) || runtimes.contains(output);
                if !is_shared && matches!(output, Stream::Pipe(_) | Stream::Socket(_)) {
                    // A shell that lives may be waiting for the writer, and never reads slowly.
                    keep(output, descriptor, None, (!parent.is_shell).then_some(parent.pid));
                }
            }
        }
        let is_next = |it: &Member| {
            it.progress == Progress::Due
                || (it.role == Role::Managed && it.progress < Progress::Told)
        };
        let awaited = members.set_of(|it| is_next(it).then_some(it.stdin));
        kept.retain_mut(|end| {
            let has_reader = read.contains(end.stream)
                || end.reader.and_then(|it| members.place_of(it)).is_some();
            end.may_drain = end.writes_until.is_none() && !has_reader;
            end.writes_until.is_none_or(|until| now < until && awaited.contains(end.stream))
        });
    }
}
