//! When each process gets its signal, and which. `Judge::verdict` answers "why did it wait?".

use std::time::Duration;

use super::NEVER;
use super::decisions::{Decision, Judge, Left};
use super::roles::Role;
use super::timeline::Request;
use super::tree::{Disposition, Node};
use crate::processes::{Kind, Stream};
use crate::sys::Signal;

/// How long a relay gets to finish once nothing writes to it.
const RELAY_PATIENCE: Duration = Duration::from_secs(1);
/// Time for a forwarder to pass its signal on.
const FORWARDING: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Verdict {
    /// It is due for its one signal.
    Signal(Signal),
    /// It is due, but `--rewrite` drops the signal.
    Drop,
    /// It gets a further stop signal.
    Repeat(Signal),
    /// Until what `why` names is over, and at most until this time.
    Wait { why: Why, until: Duration },
    /// It has had its signal, or is to get none.
    #[default]
    Spare,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Why {
    CommandGoesFirst,
    RelayIsFed,
    RelayFinishes,
    ChildrenGoFirst,
    ParentGoesFirst,
    JobMayNeedIt,
}

impl Verdict {
    pub fn is_due(self) -> bool {
        matches!(self, Self::Signal(_) | Self::Drop)
    }

    pub fn signal(self) -> Option<Signal> {
        match self {
            Self::Signal(signal) | Self::Repeat(signal) => Some(signal),
            Self::Drop | Self::Wait { .. } | Self::Spare => None,
        }
    }

    pub fn waits_for(self, reasons: &[Why]) -> bool {
        matches!(self, Self::Wait { why, .. } if reasons.contains(&why))
    }
}

impl Judge<'_> {
    pub fn verdict(&self, it: Node, decision: &Decision) -> Verdict {
        let timeline = self.facts.timeline;
        let wait = |why, until| match timeline.now() < until {
            true => Verdict::Wait { why, until },
            false => self.due(it, decision),
        };
        if self.facts.ledger.entry(it).has_had_signal() {
            return self.spared(it, decision);
        }
        match decision.role {
            Role::CleanUp => self.spared(it, decision),
            _ if !decision.is_reached => wait(Why::CommandGoesFirst, NEVER),
            Role::Relay(_) => match self.relay_ends(it) {
                NEVER => wait(Why::RelayIsFed, NEVER),
                at => wait(Why::RelayFinishes, at),
            },
            Role::Wrapper => wait(Why::ChildrenGoFirst, NEVER),
            Role::Managed if decision.manager.is_some() => {
                wait(Why::ParentGoesFirst, timeline.last_call().min(self.trap_is_blocked(it)))
            }
            Role::Daemon if self.left == Left::Job => {
                wait(Why::JobMayNeedIt, timeline.daemons_call())
            }
            Role::Managed | Role::Daemon | Role::Job => self.due(it, decision),
        }
    }

    /// When a relay has had its time to finish. `NEVER` while something may write to it.
    fn relay_ends(&self, it: Node) -> Duration {
        let timeline = self.facts.timeline;
        let above = it.parent().map(|parent| self.decisions.of(parent));
        if let Some(relay) = above.filter(|parent| parent.role.is_relay()) {
            return match relay.verdict {
                Verdict::Wait { until, .. } => until,
                _ => timeline.now(),
            };
        }
        // The writer may be another user's, or have parked the pipe for a redirection.
        let may_be_fed = it.input_is_open == Some(true) || it.stdin == Stream::Unknown;
        if self.facts.pipes.feeds(it) || (may_be_fed && self.left != Left::Nobody) {
            return NEVER;
        }
        let last = self.facts.ledger.entry(it).last;
        match last.verdict {
            Verdict::Wait { why: Why::RelayFinishes, until } => until,
            verdict if verdict.is_due() && last.role.is_relay() => timeline.now(),
            _ => timeline.patience(timeline.now(), RELAY_PATIENCE, 2),
        }
    }

    /// A shell puts its trap off until its foreground child ends, and a forwarder waits for that
    /// shell. Gives the time from which that is taken to be so.
    fn trap_is_blocked(&self, it: Node) -> Duration {
        let is_wrapper = |parent: &Node| self.decisions.of(*parent).role == Role::Wrapper;
        let mut child = it;
        while let Some(wrapper) = child.parent().filter(|it| is_wrapper(it) && it.is_foreground) {
            child = wrapper;
        }
        let shell = child.parent().filter(|shell| shell.may_trap(Signal::TERM));
        let forwarder = shell.and_then(Node::parent).filter(|it| it.is(Kind::Forwarder));
        // Had the shell passed the signal on, it would be dead unless it has a handler.
        let had_no_signal = it.disposition(Signal::TERM) != Disposition::Caught || it.is_foreground;
        match forwarder.and_then(|it| self.facts.ledger.entry(it).signalled) {
            Some(signalled) if had_no_signal => signalled.at.saturating_add(FORWARDING),
            _ => NEVER,
        }
    }

    fn due(&self, it: Node, decision: &Decision) -> Verdict {
        let request = self.facts.timeline.forwarded();
        self.signal_for(it, decision, request).map_or(Verdict::Drop, Verdict::Signal)
    }

    /// A job that merely shares the command's group, as GitLab's does, gets no further stop signal.
    fn spared(&self, it: Node, decision: &Decision) -> Verdict {
        let timeline = self.facts.timeline;
        let is_family = self.facts.ledger.entry(it).lineage.is_family;
        let takes_repeats = decision.is_addressee && (is_family || timeline.rules().wait_for_all);
        let repeat = timeline.repeat().filter(|_| takes_repeats);
        let signal = repeat.and_then(|request| self.signal_for(it, decision, Some(request)));
        signal.map_or(Verdict::Spare, Verdict::Repeat)
    }

    /// The stop signal goes to the command's group or, if it is the image's, to its family. Everyone
    /// else gets TERM, as does a process that would ignore it.
    fn signal_for(
        &self,
        it: Node,
        decision: &Decision,
        request: Option<Request>,
    ) -> Option<Signal> {
        let is_family = self.facts.ledger.entry(it).lineage.is_family;
        let signal = match request {
            Some(request) if request.is_images && is_family => request.signal,
            Some(request) if !request.is_images && decision.is_addressee => request.signal,
            None if decision.is_addressee => self.facts.timeline.rules().rewritten_term?,
            _ => Signal::TERM,
        };
        let takes_it = match it.disposition(signal) {
            Disposition::Unknown => !it.is_shell,
            Disposition::Caught => true,
            _ if it.blocked.contains(signal) => true,
            Disposition::Ignored => false,
            Disposition::Default => !signal.is_ignored_by_default(),
        };
        Some(if takes_it { signal } else { Signal::TERM })
    }
}
