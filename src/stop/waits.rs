//! The questions that a verdict asks, about the waits that it knows.

use std::time::Duration;

use super::NEVER;
use super::decisions::{Decision, Judge, Left};
use super::ledger::Entry;
use super::roles::Role;
use super::standstill::{Held, is_on_its_way};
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

    /// The end of a wait that begins now, unless it had begun by the last scan.
    pub fn ends_by_itself(&self, it: Node, decision: &Decision, patience: Duration) -> Duration {
        let (timeline, last) = (self.facts.timeline, self.facts.ledger.entry(it).last);
        match last.verdict {
            Verdict::Wait { why: Why::MayEndByItself, until } => until,
            Verdict::Wait { why: Why::NotPermitted, .. } | Verdict::Signal(_) | Verdict::Drop
                if last.role == decision.role =>
            {
                timeline.now()
            }
            _ => timeline.patience(timeline.now(), patience, 2),
        }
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
        let is_ending = |it: Node| is_on_its_way(self.facts.ledger, it);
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
        // A script's `&` gives its command `/dev/null` as stdin, and has it ignore QUIT.
        let ignores_quit = |it: Node| it.disposition(Signal::QUIT) == Disposition::Ignored;
        let is_in_background = (child.stdin == Stream::Other && shell.stdin != Stream::Other)
            || (ignores_quit(child) && !ignores_quit(shell));
        if is_in_background { None } else { Some(forwarding + PARENT_PATIENCE) }
    }
}
