//! What one process is judged by: the facts, and the decisions on its ancestors.

use std::collections::BTreeSet;
use std::ops::Deref;

use super::facts::Facts;
use super::relays::Relays;
use super::view::Decisions;
use crate::stop::history::Entry;
use crate::stop::model::{Decision, Role};
use crate::stop::observe::Node;
use crate::sys::Pid;

/// So many parents in a line are signalled one after the other. A longer chain would take too long.
pub const MOST_PARENTS_IN_LINE: u8 = 8;

pub struct Judge<'a> {
    pub facts: Facts<'a>,
    pub relays: Relays,
    pub left: Left,
    /// Somebody whose outputs cannot be read may be writing to a pipeline.
    pub has_unreadable_job: bool,
    pub decisions: Decisions,
    pub shells_that_wait_in_vain: BTreeSet<Pid>,
}

/// Who is left, besides relays that wait for input.
#[derive(Clone, Copy, PartialEq)]
pub enum Left {
    Job,
    DaemonsOrLeftovers,
    Nobody,
}

impl Judge<'_> {
    pub fn entry(&self, it: Node) -> &Entry {
        self.ledger.entry(it)
    }

    /// Parents are decided before their children.
    pub fn decision(&self, ancestor: Node) -> &Decision {
        self.decisions.column.get(ancestor)
    }

    pub fn is_relay(&self, it: Node) -> bool {
        self.relays.of(it).is_some()
    }

    pub fn is_clean_up(&self, it: Node) -> bool {
        self.entry(it).lineage.is_clean_up
    }

    pub fn runs_clean_up(&self, parent: Node) -> bool {
        parent.children().any(|child| self.is_clean_up(child))
    }

    /// The outermost of the wrappers around it, or else itself.
    pub fn with_wrappers<'a>(&self, it: Node<'a>) -> Node<'a> {
        let is_wrapper = |&it: &Node| self.decision(it).role == Role::Wrapper;
        it.ancestors().take_while(is_wrapper).last().unwrap_or(it)
    }
}

impl<'a> Deref for Judge<'a> {
    type Target = Facts<'a>;

    fn deref(&self) -> &Facts<'a> {
        &self.facts
    }
}
