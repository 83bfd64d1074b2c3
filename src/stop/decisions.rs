//! The pass that gives every process a role and a verdict. It changes nothing.

use super::ledger::Effect;
use super::relays::{self, Relays};
use super::roles::Role;
use super::standstill::shells_that_wait_in_vain;
use super::tree::{Column, Disposition, Node};
use super::verdicts::{Verdict, Why};
use super::waits::has_seen_end_of_input;
use super::{Facts, Order, Phase};
use crate::processes::Stream;
use crate::set::Set;
use crate::sys::{Pid, Signal};

/// So many parents in a line are signalled one after the other. A longer chain would take too long.
pub const MOST_IN_TURN: u8 = 8;

#[derive(Clone, Copy, Default)]
pub struct Decision {
    pub role: Role,
    pub verdict: Verdict,
    /// The signal that it gets when it is due. `None` if `--rewrite` drops that.
    pub signal: Option<Signal>,
    /// The stop has come to it. Until the command has ended, it comes to few.
    pub is_reached: bool,
    /// It is where the stop signal goes: in the command's group, or in the command's place.
    pub is_addressee: bool,
    /// The ancestor that it waits for: a program that is trusted to stop its own children, or a shell
    /// whose trap may need it.
    pub manager: Option<Pid>,
    /// The named wrapper that it works for. This outlasts the processes between them.
    pub wrapper: Option<Pid>,
    /// How many of its ancestors jobinit signals before it, one after the other.
    pub turn: u8,
    /// It is a shell whose trap is to wait, and why.
    pub stays_stopped: Option<Why>,
    /// It is a relay that is to get TERM in place of the end of its input.
    pub ends_stopped_pipeline: bool,
}

pub struct Decisions {
    column: Column<Decision>,
    /// Pipes whose stream is about to be cut short.
    cut: Set<Stream>,
}

/// What one process is judged by: the facts, and the decisions on its ancestors.
pub struct Judge<'a> {
    pub facts: &'a Facts<'a>,
    pub relays: Relays,
    pub left: Left,
    pub decisions: Decisions,
    waiting_in_vain: Option<Set<Pid>>,
}

/// Who is left, besides relays.
#[derive(Clone, Copy, PartialEq)]
pub enum Left {
    Job,
    DaemonsOrLeftovers,
    Nobody,
}

pub fn decide(facts: &Facts) -> Decisions {
    let relays = relays::find(facts);
    let left = who_is_left(facts, &relays);
    let decisions = Decisions { column: Column::new(facts.tree), cut: Set::default() };
    let mut judge =
        Judge { facts, relays, left, decisions, waiting_in_vain: shells_that_wait_in_vain(facts) };
    loop {
        let mut has_cut_more = false;
        for it in facts.tree.nodes() {
            let decision = judge.decide(it);
            let decisions = &mut judge.decisions;
            decisions.column.set(it, decision);
            let passes_cut_on = decision.role.is_relay() && decisions.cuts(it.stdin);
            if decision.verdict.is_due() || passes_cut_on {
                has_cut_more |= decisions.cut.insert(it.stdout);
            }
        }
        // The reader of a cut stream is due with its writer, and may have been passed already.
        if !has_cut_more {
            return judge.decisions;
        }
    }
}

fn who_is_left(facts: &Facts, relays: &Relays) -> Left {
    let mut left = Left::Nobody;
    let is_at_work = |&it: &Node| relays.of(it).is_none() || has_seen_end_of_input(it);
    for it in facts.tree.nodes().filter(is_at_work) {
        let entry = facts.ledger.entry(it);
        if !entry.lineage.is_daemon && !entry.cannot_react(it) {
            return Left::Job;
        }
        left = Left::DaemonsOrLeftovers;
    }
    left
}

impl Judge<'_> {
    fn decide(&self, it: Node) -> Decision {
        let is_addressee = self.is_addressee(it);
        let is_reached = is_addressee || self.is_reached_otherwise(it);
        let manager = self.manager(it, is_reached);
        let role = self.role(it, manager);
        let mut decision = Decision {
            role,
            is_reached: is_reached || manager.is_some(),
            is_addressee,
            manager: manager.map(|manager| manager.pid),
            wrapper: self.wrapper(it),
            turn: self.turn(it, manager),
            signal: self.signal_for(it, is_addressee, self.facts.timeline.forwarded()),
            verdict: Verdict::default(),
            stays_stopped: None,
            ends_stopped_pipeline: role.is_relay() && self.ends_stopped_pipeline(it),
        };
        decision.verdict = self.verdict(it, &decision);
        decision.stays_stopped = self.reason_to_stay_stopped(it, &decision);
        decision
    }

    fn manager<'a>(&'a self, it: Node<'a>, is_reached: bool) -> Option<Node<'a>> {
        let (facts, entry) = (self.facts, self.facts.ledger.entry(it));
        // An interactive shell ignores whatever is passed on to it.
        let parent = it.parent().filter(|_| !entry.lineage.is_interactive)?;
        let (above, parents_entry) = (self.decisions.of(parent), facts.ledger.entry(parent));
        let effect = match (parents_entry.signalled, above.verdict) {
            (Some(signalled), _) => signalled.effect,
            (None, Verdict::Signal(signal)) => Effect::of(parent, signal, false),
            (None, _) => {
                let manager = facts.tree.get(above.manager?)?;
                // A claimed child's commands are its work, but those that it forks may be a pool.
                let is_worker = above.role == Role::Claimed && !it.has_execd && !it.is_shell;
                return (!is_worker || self.is_claimed(it, manager)).then_some(manager);
            }
        };
        let goes_first = if parent.is_shell {
            let waits_already = entry.last.manager == Some(parent.pid);
            // A child in another group would otherwise wait for the command, which waits for it.
            let is_unreached = !is_reached && entry.lineage.is_family;
            let may_wait = is_unreached || self.is_in_background(it, parent);
            !parents_entry.lineage.is_interactive
                && (waits_already || (effect.is_trapped && may_wait))
        } else {
            effect.may_be_handled && above.role != Role::Wrapper
        };
        let is_trusted = match parent.is_shell {
            _ if facts.has_all_roles(parent) => true,
            true => is_reached && above.stays_stopped == Some(Why::InnerTrapGoesFirst),
            false => is_reached && self.is_claimed(it, parent),
        };
        (goes_first && is_trusted && above.turn < MOST_IN_TURN).then_some(parent)
    }

    /// Whether it shows that it serves its parent alone, or leaves Ctrl-C to that parent.
    fn is_claimed(&self, it: Node, parent: Node) -> bool {
        let ignores_int = |it: Node| it.disposition(Signal::INT) == Disposition::Ignored;
        let was_claimed = self.facts.ledger.entry(it).last.manager == Some(parent.pid);
        self.facts.timeline.rules().order == Order::ClaimedChildrenWait
            && (was_claimed
                || it.listening.only_locally()
                || (ignores_int(it) && !ignores_int(parent)))
    }

    fn wrapper(&self, it: Node) -> Option<Pid> {
        let entry = self.facts.ledger.entry(it);
        match it.parent() {
            _ if entry.lineage.is_latecomer => None,
            Some(parent) if self.facts.is_named_wrapper(parent) => Some(parent.pid),
            Some(parent) => self.decisions.of(parent).wrapper,
            None => entry.last.wrapper,
        }
    }

    fn turn(&self, it: Node, manager: Option<Node>) -> u8 {
        let before = self.facts.ledger.entry(it).last.turn;
        let Some(manager) = manager else {
            return before.max(it.parent().map_or(0, |parent| self.decisions.of(parent).turn));
        };
        let is_by_jobinit = !self.facts.ledger.entry(manager).had_signal_from_parent();
        before.max(self.decisions.of(manager).turn + u8::from(is_by_jobinit))
    }

    fn is_addressee(&self, it: Node) -> bool {
        let takes_group = !self.facts.timeline.rules().single_child;
        if self.facts.ledger.entry(it).last.is_addressee
            || it.is_command()
            || (takes_group && it.is_in_commands_group())
        {
            return true;
        }
        let Some(parent) = it.parent() else { return false };
        let (above, lineage) = (self.decisions.of(parent), self.facts.ledger.entry(parent).lineage);
        let is_its_job =
            lineage.is_interactive && lineage.is_family && parent.session == it.session;
        let is_in_its_group = takes_group && parent.group == it.group;
        let is_awaited = takes_group
            && parent.is_shell
            && self.waiting_in_vain.as_ref().is_some_and(|shells| shells.contains(parent.pid));
        above.is_addressee
            && (above.role == Role::Wrapper || is_its_job || is_in_its_group || is_awaited)
    }

    fn is_reached_otherwise(&self, it: Node) -> bool {
        let (timeline, entry) = (self.facts.timeline, self.facts.ledger.entry(it));
        if entry.is_reached() || timeline.phase() == Phase::Everyone {
            return true;
        }
        let is_late = !entry.lineage.is_family && timeline.now() >= timeline.last_call();
        !timeline.rules().single_child && (is_late || self.decisions.cuts(it.stdin))
    }
}

impl Decision {
    /// It is a relay that waits for its writers, however long they take.
    pub fn is_relay_at_work(&self) -> bool {
        self.role.is_relay() && self.verdict.waits_for(&[Why::RelayIsFed, Why::CommandGoesFirst])
    }
}

impl Decisions {
    // Not inlined, so that its many callers fit the limit on the file's size.
    #[inline(never)]
    pub fn of(&self, it: Node) -> &Decision {
        self.column.get(it)
    }

    pub fn cuts(&self, pipe: Stream) -> bool {
        self.cut.contains(pipe)
    }
}
