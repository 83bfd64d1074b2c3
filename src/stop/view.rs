//! What the passes read, and what they hand back.

use super::Timeline;
use super::decisions::{Decision, Decisions};
use super::ledger::{Act, Entry, Ledger};
use super::pipes::Pipes;
use super::roles::Role;
use super::standstill::Standstill;
use super::tree::{Node, Tree};
use super::verdicts::{Verdict, Why};
use crate::processes::Identity;
use crate::sys::{Signal, Target};

/// What decisions are made from.
pub struct Facts<'a> {
    pub tree: &'a Tree<'a>,
    pub ledger: &'a Ledger,
    pub pipes: &'a Pipes,
    pub standstill: &'a Standstill,
    pub timeline: &'a Timeline,
}

/// The facts with the decisions.
pub struct View<'a> {
    pub tree: &'a Tree<'a>,
    pub ledger: &'a Ledger,
    pub pipes: &'a Pipes,
    pub timeline: &'a Timeline,
    pub decisions: &'a Decisions,
}

pub type Signals = Vec<(Target, Signal)>;

/// Signals for the loop to send in this order, and what the ledger is to record of them.
#[derive(Default)]
pub struct Plan {
    pub signals: Signals,
    pub acts: Vec<(Identity, Act)>,
}

impl Plan {
    pub fn record(&mut self, it: Node, act: Act) {
        self.acts.push((it.identity(), act));
    }
}

impl<'a> View<'a> {
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node<'a>> + use<'a> {
        self.tree.nodes()
    }

    pub fn any(&self, is_wanted: &dyn Fn(Node) -> bool) -> bool {
        self.nodes().any(is_wanted)
    }

    pub fn entry(&self, it: Node) -> &Entry {
        self.ledger.entry(it)
    }

    pub fn decision(&self, it: Node) -> &Decision {
        self.decisions.of(it)
    }

    pub fn manager(&self, it: Node) -> Option<Node<'a>> {
        self.tree.get(self.decision(it).manager?)
    }

    pub fn role(&self, it: Node) -> Role {
        self.decision(it).role
    }

    pub fn verdict(&self, it: Node) -> Verdict {
        self.decision(it).verdict
    }

    pub fn stays_stopped_for(&self, shell: Node, why: Why) -> bool {
        self.decision(shell).stays_stopped == Some(why)
    }

    pub fn is_due(&self, it: Node) -> bool {
        self.verdict(it).is_due()
    }

    pub fn signal(&self, it: Node) -> Option<Signal> {
        self.verdict(it).signal()
    }
}
