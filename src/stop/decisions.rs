//! The pass that gives every process a role and a verdict. It changes nothing.

use super::relays::{self, Relays};
use super::roles::Role;
use super::tree::{Column, Disposition, Node};
use super::verdicts::{Verdict, Why};
use super::{Facts, Phase};
use crate::processes::Stream;
use crate::set::Set;
use crate::sys::Pid;

#[derive(Clone, Copy, Default)]
pub struct Decision {
    pub role: Role,
    pub verdict: Verdict,
    /// The stop has come to it. Until the command has ended, it comes to few.
    pub is_reached: bool,
    /// It is where the stop signal goes: in the command's group, or in the command's place.
    pub is_addressee: bool,
    /// It has its signal or is due for it, and is trusted to stop its own children.
    pub manages: bool,
    /// The nearest ancestor that manages.
    pub manager: Option<Pid>,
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
    let mut judge = Judge { facts, relays, left, decisions };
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
    for it in facts.tree.nodes().filter(|&it| relays.of(it).is_none()) {
        let lineage = facts.ledger.entry(it).lineage;
        if !lineage.is_daemon && !lineage.is_leftover {
            return Left::Job;
        }
        left = Left::DaemonsOrLeftovers;
    }
    left
}

impl Judge<'_> {
    fn decide(&self, it: Node) -> Decision {
        let manager = self.manager(it);
        let is_addressee = self.is_addressee(it);
        let mut decision = Decision {
            role: self.role(it, manager.is_some()),
            is_reached: is_addressee || manager.is_some() || self.is_reached_otherwise(it),
            is_addressee,
            manager,
            ..Decision::default()
        };
        decision.verdict = self.verdict(it, &decision);
        decision.manages = self.manages(it, decision.verdict);
        decision
    }

    fn manager(&self, it: Node) -> Option<Pid> {
        // An interactive shell ignores whatever is passed on to it.
        if self.facts.ledger.entry(it).lineage.is_interactive {
            return None;
        }
        let parent = it.parent()?;
        let above = self.decisions.of(parent);
        if above.manages { Some(parent.pid) } else { above.manager }
    }

    fn manages(&self, it: Node, verdict: Verdict) -> bool {
        if let Some(signalled) = self.facts.ledger.entry(it).signalled {
            return signalled.manages;
        }
        let Verdict::Signal(signal) = verdict else { return false };
        it.disposition(signal) != Disposition::Ignored
            && !it.is_shell
            && self.facts.has_all_roles(it)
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
        above.is_addressee && (above.role == Role::Wrapper || is_its_job || is_in_its_group)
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
    pub fn of(&self, it: Node) -> Decision {
        self.column.of(it)
    }

    pub fn cuts(&self, pipe: Stream) -> bool {
        self.cut.contains(pipe)
    }
}
