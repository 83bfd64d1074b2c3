//! What the passes read, and what they hand back.

use super::Timeline;
use super::decisions::{Decision, Decisions};
use super::ledger::{Act, Entry, Ledger};
use super::pipes::Pipes;
use super::roles::Role;
use super::tree::{Node, Tree};
use super::verdicts::Verdict;
use crate::sys::{Signal, Target};

/// What decisions are made from.
pub struct Facts<'a> {
    pub tree: &'a Tree<'a>,
    pub ledger: &'a Ledger,
    pub pipes: &'a Pipes,
    pub timeline: &'a Timeline,
}

/// The facts with the decisions. `'t` is the tree's life, which outlasts a borrow of the ledger.
pub struct View<'a, 't> {
    pub tree: &'t Tree<'t>,
    pub ledger: &'a Ledger,
    pub pipes: &'a Pipes,
    pub timeline: &'a Timeline,
    pub decisions: &'a Decisions,
}

pub type Signals = Vec<(Target, Signal)>;

/// Signals for the loop to send in this order, and what the ledger is to record of them.
#[derive(Default)]
pub struct Plan<'t> {
    pub signals: Signals,
    pub acts: Vec<(Node<'t>, Act)>,
}

impl<'t> View<'_, 't> {
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node<'t>> + use<'t> {
        self.tree.nodes()
    }

    pub fn any(&self, is_wanted: &dyn Fn(Node) -> bool) -> bool {
        self.nodes().any(is_wanted)
    }

    pub fn entry(&self, it: Node) -> Entry {
        self.ledger.entry(it)
    }

    pub fn decision(&self, it: Node) -> Decision {
        self.decisions.of(it)
    }

    pub fn role(&self, it: Node) -> Role {
        self.decision(it).role
    }

    pub fn verdict(&self, it: Node) -> Verdict {
        self.decision(it).verdict
    }

    pub fn is_due(&self, it: Node) -> bool {
        self.verdict(it).is_due()
    }

    pub fn signal(&self, it: Node) -> Option<Signal> {
        self.verdict(it).signal()
    }
}
