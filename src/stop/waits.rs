//! The questions that a verdict asks, about the waits that it knows.

use std::iter::once;
use std::time::Duration;

use super::NEVER;
use super::decisions::{Decision, Judge, Left};
use super::ledger::Entry;
use super::roles::Role;
use super::shells::looks_backgrounded;
use super::standstill::Held;
use super::timeline::LAST_RESORT;
use super::tree::{Disposition, Node};
use super::verdicts::{Verdict, Why};
use crate::processes::{Kind, Stream};
use crate::sys::Signal;

/// How long a parent that does nothing for its child holds that child's signal back.
const PARENT_PATIENCE: Duration = Duration::from_secs(1);
/// Time for a forwarder to pass its signal on.
const FORWARDING: Duration = Duration::from_millis(250);

impl Judge<'_> {
    pub fn standstill(&self, held: Held) -> Duration {
        self.facts.standstill.lets_go_at(held, self.facts.timeline)
    }

    /// `until`, for a wait that begins now. One that had begun by the last scan keeps its end.
    pub fn end_of_wait(
        &self,
        it: Node,
        decision: &Decision,
        why: Why,
        until: Duration,
    ) -> Duration {
        let last = self.facts.ledger.entry(it).last;
        match last.verdict {
            Verdict::Wait { why: was, until } if was == why => until,
            Verdict::Wait { why: Why::NotPermitted, .. } | Verdict::Signal(_) | Verdict::Drop
                if last.role == decision.role =>
            {
                self.facts.timeline.now()
            }
            _ => until,
        }
    }

    /// It counts only if an earlier scan showed that the writers had gone.
    pub fn has_emptied_pipe(&self, relay: Node) -> bool {
        let last = self.facts.ledger.entry(relay).last;
        relay.has_emptied_pipe && last.verdict.waits_for(&[Why::RelayEmptiesPipe])
    }

    /// From when a parent has shown that it does nothing but wait for its children.
    pub fn only_waits_from(&self, parent: Node) -> Duration {
        let since = self.facts.ledger.entry(parent).waits_in_vain_since;
        since.map_or(NEVER, |since| self.facts.timeline.patience(since, PARENT_PATIENCE, 2))
    }

    /// terraform may have ten minutes, and needs its provider to the end. An init has given its
    /// children their signal. A guess at the deadline must not undo that.
    pub fn is_never_taken_from(&self, it: Node, parent: Node) -> bool {
        let entry = self.facts.ledger.entry(parent);
        let mut below_parent = once(it).chain(it.ancestors()).take_while(|it| it.pid != parent.pid);
        self.facts.timeline.is_period_unknown()
            && entry.has_had_signal()
            && (parent.is(Kind::Init) || below_parent.any(|it| it.listening.on_unix))
            && self.blocks_trap(it, parent).is_none()
            && !self.facts.ledger.entry(it).last.verdict.is_due()
    }

    pub fn verdict_of_parent_relay(&self, it: Node) -> Option<Verdict> {
        let above = self.decisions.of(it.parent()?);
        if above.role.is_relay() { Some(above.verdict) } else { None }
    }

    pub fn is_fed(&self, relay: Node) -> bool {
        // The writer may be another user's, or have parked the pipe for a redirection.
        let may_be_fed = relay.input_is_open == Some(true) || relay.stdin == Stream::Unknown;
        self.facts.pipes.feeds(relay) || (may_be_fed && self.left != Left::Nobody)
    }

    /// In a standstill, only the relay of a shell that has nothing else to wait for. The job's own
    /// log has yet to carry the clean-up.
    pub fn relay_is_let_go(&self, relay: Node) -> Duration {
        let is_ending = |it: Node| self.facts.ledger.entry(it).is_ending(it);
        let parent = self.with_wrappers(relay).parent();
        let has_other_work =
            |shell: Node| shell.children().any(|it| is_ending(it) && !it.is(Kind::Sleep));
        match parent {
            Some(shell) if shell.is_shell && is_ending(shell) && !has_other_work(shell) => {
                self.standstill(Held::Relays)
            }
            _ => NEVER,
        }
    }

    /// A wrapper that goes on to its next command must not put its own signal off for ever.
    pub fn has_own_children(&self, wrapper: Node) -> bool {
        let is_latecomer = |child| self.facts.ledger.entry(child).lineage.is_latecomer;
        wrapper.children().any(|child| self.relays.of(child).is_none() && !is_latecomer(child))
    }

    /// The `sh -c` that a wrapper runs dies at once, and leaves its command to clean up.
    pub fn has_orphans_at_work(&self, wrapper: Node) -> bool {
        let goes_after_parent = [Why::ParentGoesFirst, Why::ShellMayNeedIt];
        let is_being_stopped = |it: &Entry| {
            let verdict = it.last.verdict;
            it.has_had_signal() || verdict.is_due() || verdict.waits_for(&goes_after_parent)
        };
        let mut entries = self.facts.ledger.entries().iter();
        entries.any(|it| it.last.wrapper == Some(wrapper.pid) && is_being_stopped(it))
    }

    /// From when it is plain that the parent will not stop it.
    pub fn parent_has_failed_it(&self, it: Node, role: Role, parent: Node) -> Duration {
        let Some(signalled) = self.facts.ledger.entry(parent).signalled else { return NEVER };
        // A parent inside `vfork` takes no signal until its child has called `exec`.
        if (role == Role::Step && signalled.passed_nothing_on) || signalled.is_pending_in(parent) {
            return self.facts.timeline.patience(signalled.at, PARENT_PATIENCE, 2);
        }
        match self.blocks_trap(it, parent) {
            Some(delay) if !signalled.passed_nothing_on => signalled.at.saturating_add(delay),
            // The watch has not shown whether it had a signal, and a second one could do harm.
            _ if role == Role::Step => signalled.at.saturating_add(LAST_RESORT),
            _ => NEVER,
        }
    }

    /// For a forwarder that could not be watched. Its shell is taken to have had the signal, and puts
    /// its trap off until its foreground child ends. Gives the time to leave to the shell.
    fn blocks_trap(&self, it: Node, manager: Node) -> Option<Duration> {
        let child = self.with_wrappers(it);
        let shell = child.parent().filter(|shell| shell.may_trap(Signal::TERM))?;
        let first_other =
            shell.ancestors().find(|it| it.pid == manager.pid || !it.is(Kind::Forwarder))?;
        if first_other.pid != manager.pid || !manager.is(Kind::Forwarder) {
            return None;
        }
        // In one group they are watched, and what that shows comes first.
        let is_watched = shell.group == manager.group && self.facts.tree.platform.shows_signals;
        let forwarding = if is_watched { PARENT_PATIENCE } else { FORWARDING };
        // Had the trap passed the signal on, it would be dead unless it has a handler.
        if it.disposition(Signal::TERM) != Disposition::Caught {
            return Some(forwarding);
        }
        if looks_backgrounded(child, shell) { None } else { Some(forwarding + PARENT_PATIENCE) }
    }
}

/// Whether its input is an unnamed pipe with no writer left. `sleep` has only inherited that.
pub fn has_seen_end_of_input(relay: Node) -> bool {
    relay.input_is_open == Some(false) && !relay.is(Kind::Sleep)
}
