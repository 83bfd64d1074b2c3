//! What decisions are made from.

use crate::processes::Kind;
use crate::stop::history::{Ledger, Standstill};
use crate::stop::model::{Order, Role};
use crate::stop::observe::{Node, Pipes, Tree};
use crate::stop::time::Timeline;

#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub tree: &'a Tree<'a>,
    pub ledger: &'a Ledger,
    pub pipes: &'a Pipes,
    pub standstill: &'a Standstill,
    pub timeline: &'a Timeline,
}

impl Facts<'_> {
    /// The role that history has fixed, if it has. What showed a role may not last.
    pub fn settled_role(&self, it: Node) -> Option<Role> {
        let entry = self.ledger.entry(it);
        match entry.last.role {
            _ if entry.lineage.is_cancelled => Some(Role::Cancelled),
            _ if entry.lineage.is_late_daemon => Some(Role::Daemon),
            _ if entry.lineage.is_clean_up => Some(Role::CleanUp),
            role if entry.has_had_signal() => Some(role),
            role @ (Role::Relay(_) | Role::Wrapper) => Some(role),
            _ => None,
        }
    }

    /// The settings choose only for the command and its descendants.
    pub fn order_for(&self, it: Node) -> Order {
        match self.ledger.entry(it).lineage.comes_from_command {
            true => self.timeline.rules().order,
            false => Order::ParentsFirst,
        }
    }

    /// Such a wrapper does not end with its children, and gets its signal as soon as they have ended.
    pub fn is_named_wrapper(&self, it: Node) -> bool {
        self.timeline.rules().wrappers.contains(it.name())
            || (it.runs(Kind::TaskRunner) && self.order_for(it) != Order::WholeGroup)
    }
}
