//! The ends of the job's pipes that jobinit keeps open, so that a stop breaks none.

use std::{os::fd::RawFd, time::Duration};

use crate::processes::{FIRST_OWN_DESCRIPTOR, PipeSet, Stream};
use crate::stop::decide::View;
use crate::stop::model::NEVER;
use crate::stop::model::limits::INPUT_PATIENCE;
use crate::stop::observe::Node;
use crate::sys::Pid;

/// Under the usual limit of 1,024 descriptors, this leaves enough for scanning and waiting.
const MOST_KEPT: usize = 900;

#[derive(Clone, Copy, Debug)]
pub struct KeptEnd {
    pub stream: Stream,
    /// The process and the descriptor at which the stream was found.
    pub source: (Pid, RawFd),
    pub side: Side,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    /// Spares the writers SIGPIPE.
    Read {
        /// A parent that reads it on a descriptor that no scan shows.
        reader: Option<Pid>,
        /// No other reader is left, unless that parent has yet to close its end.
        may_drain: bool,
    },
    /// Keeps a reader that has had no signal yet from taking a cut stream for a whole one.
    Write { until: Duration },
    /// The same for a relay at the end of an interrupted pipeline, which has yet to empty the pipe.
    WriteUntilEmpty,
}

impl KeptEnd {
    /// The stream, and whether this is its write end.
    pub fn id(&self) -> (Stream, bool) {
        (self.stream, !matches!(self.side, Side::Read { .. }))
    }
}

/// Ends are only dropped or appended.
#[derive(Default)]
pub struct KeptEnds(Vec<KeptEnd>);

impl KeptEnds {
    pub fn all(&self) -> &[KeptEnd] {
        &self.0
    }

    /// When each write end is let go.
    pub fn time_limits(&self) -> impl Iterator<Item = Duration> {
        self.0.iter().filter_map(|end| match end.side {
            Side::Write { until } => Some(until),
            Side::Read { .. } | Side::WriteUntilEmpty => None,
        })
    }

    pub fn kept_until_empty(&self) -> Vec<Stream> {
        self.0.iter().filter(|it| it.side == Side::WriteUntilEmpty).map(|it| it.stream).collect()
    }

    /// Adds the ends that the coming signals call for, and brings the others up to date.
    pub fn update(&mut self, view: &View) {
        let mut runtimes = PipeSet::default();
        for it in view.nodes().filter(|it| it.is_exec()) {
            runtimes.insert(it.stdout);
            runtimes.insert(it.stderr);
        }
        runtimes.insert(view.tree.init.stdout);
        runtimes.insert(view.tree.init.stderr);
        for it in view.nodes() {
            if view.decision(it).ends_interrupted_pipeline && it.input_is_open == Some(true) {
                let side = Side::WriteUntilEmpty;
                self.keep(KeptEnd { stream: it.stdin, source: (it.pid, 0), side });
            }
            // A trap's `kill 0` reaches the relay that jobinit spares.
            if view.role(it).is_relay() && view.decision(it).is_reached && view.pipes.feeds(it) {
                let side = Side::Read { reader: None, may_drain: false };
                self.keep(KeptEnd { stream: it.stdin, source: (it.pid, 0), side });
            }
            if is_next(view, it) {
                self.keep_input(view, it);
                self.keep_named_pipes(it, &runtimes);
            }
            if is_next(view, it) || is_about_to_lose_parent(view, it) {
                self.keep_captured_output(view, it, &runtimes);
            }
        }
        self.review(view);
    }

    /// With no scan, nothing could tell when to let go of a write end.
    pub fn drop_write_ends(&mut self) {
        self.0.retain(|end| matches!(end.side, Side::Read { .. }));
    }

    fn keep_input(&mut self, view: &View, it: Node) {
        let is_fed = view.pipes.feeds(it);
        if !is_fed && it.input_is_open != Some(true) {
            return;
        }
        let input = |side| KeptEnd { stream: it.stdin, source: (it.pid, 0), side };
        self.keep(input(Side::Read { reader: None, may_drain: false }));
        // A managed writer's stream ends by itself, or is cut along with its reader.
        if view.cuts(it.stdin) {
            self.keep(input(Side::Write { until: NEVER }));
        } else if !view.is_due(it) && !is_fed {
            let until = view.timeline.now().saturating_add(INPUT_PATIENCE);
            self.keep(input(Side::Write { until }));
        }
    }

    /// The other end of one may be on any descriptor of any process.
    fn keep_named_pipes(&mut self, it: Node, runtimes: &PipeSet) {
        for (descriptor, stream) in
            [(1, it.stdout), (2, it.stderr), (FIRST_OWN_DESCRIPTOR, it.fifo)]
        {
            if stream.is_named_pipe() && !runtimes.contains(stream) {
                let side = Side::Read { reader: None, may_drain: false };
                self.keep(KeptEnd { stream, source: (it.pid, descriptor), side });
            }
        }
    }

    fn keep_captured_output(&mut self, view: &View, it: Node, runtimes: &PipeSet) {
        let Some(parent) = it.parent() else { return };
        for (descriptor, stream) in [(1, it.stdout), (2, it.stderr)] {
            let is_shared = parent.writes_to(stream)
                || view.pipes.has_reader(stream)
                || runtimes.contains(stream);
            if !is_shared && matches!(stream, Stream::Pipe(_) | Stream::Socket(_)) {
                // A shell that lives may be waiting for the writer, and never reads slowly.
                let reader = if parent.is_shell { None } else { Some(parent.pid) };
                let side = Side::Read { reader, may_drain: false };
                self.keep(KeptEnd { stream, source: (it.pid, descriptor), side });
            }
        }
    }

    fn keep(&mut self, end: KeptEnd) {
        if self.0.len() < MOST_KEPT && !self.0.iter().any(|kept| kept.id() == end.id()) {
            self.0.push(end);
        }
    }

    fn review(&mut self, view: &View) {
        let awaits_signal = |&it: &Node| {
            let is_managed = view.role(it).waits_for_ancestor();
            view.is_due(it) || (is_managed && !view.entry(it).has_had_signal())
        };
        let awaited: PipeSet = view.nodes().filter(awaits_signal).map(|it| it.stdin).collect();
        let must_not_see_end = |&it: &Node| {
            view.decision(it).ends_interrupted_pipeline && !view.entry(it).has_had_signal()
        };
        let unended: PipeSet = view.nodes().filter(must_not_see_end).map(|it| it.stdin).collect();
        self.0.retain_mut(|end| match &mut end.side {
            Side::Read { reader, may_drain } => {
                let parent = reader.and_then(|pid| view.tree.get(pid));
                let parent_reads = parent.is_some_and(|it| !it.only_waits_for_child());
                *may_drain = !parent_reads && !view.pipes.has_reader(end.stream);
                true
            }
            Side::Write { until } => view.timeline.now() < *until && awaited.contains(end.stream),
            Side::WriteUntilEmpty => unended.contains(end.stream),
        });
    }
}

/// Whether it, or the program that manages it, is about to get its signal.
fn is_next(view: &View, it: Node) -> bool {
    view.is_due(it) || view.manager(it).is_some_and(|manager| view.is_due(manager))
}

fn is_about_to_lose_parent(view: &View, it: Node) -> bool {
    let has_signal = |parent| view.is_due(parent) || view.entry(parent).had_signal_from_parent();
    !view.role(it).is_left_to_finish() && it.parent().is_some_and(has_signal)
}
