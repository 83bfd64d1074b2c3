//! When a stopped process is safe from the kernel's hang-up.
//!
//! The kernel hangs up a group that has a stopped member when it becomes orphaned, which is when no
//! member has a parent left in another group of the same session. So neither end of such a link may
//! run while the group is frozen.

use crate::processes::Session;
use crate::stop::history::Ledger;
use crate::stop::observe::{Node, Tree};

pub fn is_linked(parent: Node, child: Node) -> bool {
    parent.group != child.group && parent.session == child.session
}

/// Whether no end of any process can orphan its group.
pub fn cannot_be_hung_up(tree: &Tree, ledger: &Ledger, it: Node) -> bool {
    // jobinit adopts the orphans, and so links every group of its own session. Any session that
    // began outside the namespace reads 0.
    let is_known = it.session != Session(0) || ledger.entry(it).lineage.comes_from_command;
    it.is_in_first_group_of_session() || (it.session == tree.init.session && is_known)
}

/// Whether its own end cannot orphan its group.
pub fn may_end_beside_frozen(tree: &Tree, ledger: &Ledger, it: Node) -> bool {
    let is_link = it.parent().map_or(it.is_exec(), |parent| parent.group != it.group);
    !is_link || cannot_be_hung_up(tree, ledger, it)
}
