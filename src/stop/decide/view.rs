//! The decisions on one scan, with the facts that they came from.

use crate::processes::{PipeSet, Stream};
use crate::stop::history::{Entry, Ledger};
use crate::stop::model::{Decision, Role, Verdict, Wait, Why};
use crate::stop::observe::{Column, Node, Pipes, Tree};
use crate::stop::time::Timeline;
use crate::sys::Signal;

pub struct Decisions {
    pub column: Column<Decision>,
    /// Pipes whose stream is about to be cut short.
    pub cut: PipeSet,
}

pub struct View<'a> {
    pub tree: &'a Tree<'a>,
    pub ledger: &'a Ledger,
    pub pipes: &'a Pipes,
    pub timeline: &'a Timeline,
    pub decisions: &'a Decisions,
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
        self.decisions.column.get(it)
    }

    pub fn cuts(&self, pipe: Stream) -> bool {
        self.decisions.cut.contains(pipe)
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

    /// The wait that its verdict orders.
    pub fn wait(&self, it: Node) -> Option<Wait> {
        let Verdict::Wait { why, until } = self.verdict(it) else { return None };
        let is_for_manager =
            matches!(why, Why::ShellMayNeedIt | Why::ParentGoesFirst | Why::ParentNeedsIt);
        Some(Wait { why, cause: self.decision(it).manager.filter(|_| is_for_manager), until })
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

    /// Whether all that is left cannot react, or is a relay or a launcher that waits for such a
    /// process. With an empty tree, what is left is hidden.
    pub fn has_only_leftovers(&self) -> bool {
        let cannot_react = |it: Node| self.entry(it).cannot_react(it);
        let only_waits = |it: Node| {
            self.decision(it).is_relay_awaiting_input() || (it.is_launcher() && it.has_children())
        };
        let is_worth_waiting = |it: Node| !cannot_react(it) && !only_waits(it);
        !self.any(&|_| true) || (self.any(&cannot_react) && !self.any(&is_worth_waiting))
    }
}
