//! Which parents can run while their children are frozen.
//!
//! The kernel hangs up a group that has a stopped member when it becomes orphaned, which is when no
//! member has a parent left in another group of the same session. So neither end of such a link may
//! run while the group is frozen.

use super::frozen::Frozen;
use crate::processes::{Kind, Session};
use crate::stop::ledger::Ledger;
use crate::stop::tree::{Column, Node, Tree};
use crate::stop::verdicts::Verdict;
use crate::stop::view::View;
use crate::sys::Signal;

/// Those that are to be frozen so that a parent can be watched.
pub fn to_hold(view: &View) -> Column<bool> {
    let mut held = Column::new(view.tree);
    for it in view.nodes() {
        let Some(parent) = it.parent() else { continue };
        let survives = |signal| view.is_due(parent) && may_pass_on(view, parent, signal);
        let is_below = view.signal(parent).is_some_and(survives)
            || view.verdict(parent) == Verdict::Resume
            || held.of(parent);
        // An init that has set its command apart signals all of that, and may freeze it too.
        let is_another_inits = parent.is(Kind::Init) && parent.group != it.group;
        let is_spared = view.role(it).is_relay()
            || view.role(it).is_left_to_finish()
            || view.entry(it).lineage.is_interactive;
        held.set(it, is_below && !is_spared && !is_another_inits && !is_linked(parent, it));
    }
    held
}

pub fn can_be_watched(view: &View, frozen: &Frozen, it: Node) -> bool {
    let had = view.entry(it).signalled.and_then(|signalled| signalled.effect.signal);
    let is_frozen_link = |child| is_linked(it, child) && frozen.holds(child);
    let is_watched = |child| frozen.holds(child) && !view.role(child).is_relay();
    had.or(view.signal(it)).is_some_and(|signal| may_pass_on(view, it, signal))
        && it.children().any(is_watched)
        && !it.children().any(is_frozen_link)
        && may_end_beside_frozen(view, it)
}

/// Whether its end cannot orphan its own group.
pub fn may_end_beside_frozen(view: &View, it: Node) -> bool {
    is_safe_to_hold(view.tree, view.ledger, it) || !is_link_of_its_group(it)
}

/// Whether no end of any process can orphan its group.
pub fn is_safe_to_hold(tree: &Tree, ledger: &Ledger, it: Node) -> bool {
    // jobinit adopts the orphans, and so links every group of its own session. Any session that
    // began outside the namespace reads 0.
    let is_known = it.session != Session(0) || ledger.entry(it).lineage.is_family;
    it.is_in_first_group_of_session() || (it.session == tree.init.session && is_known)
}

fn may_pass_on(view: &View, it: Node, signal: Signal) -> bool {
    view.tree.platform.shows_signals
        && it.evidently_handles(signal)
        && !view.entry(it).lineage.is_interactive
}

pub fn is_linked(parent: Node, child: Node) -> bool {
    parent.group != child.group && parent.session == child.session
}

fn is_link_of_its_group(it: Node) -> bool {
    it.parent().map_or(it.is_exec(), |parent| parent.group != it.group)
}
