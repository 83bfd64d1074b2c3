//! Sends signals to those who are due.

use super::freezing::may_start_group;
use super::frozen::Frozen;
use crate::processes::{Identity, State};
use crate::set::Set;
use crate::stop::address::{address_apart, split_groups};
use crate::stop::ledger::{Act, Effect};
use crate::stop::tree::Node;
use crate::stop::view::{Plan, View};

/// `exempt` are those that could not be frozen.
pub fn send(
    view: &View,
    frozen: &Frozen,
    exempt: &Set<Identity>,
    is_chosen: &dyn Fn(Node) -> bool,
    plan: &mut Plan,
) {
    let signal_of = &|it: Node| view.signal(it).filter(|_| is_chosen(it));
    let mut split = split_groups(view, signal_of);
    for it in view.nodes().filter(|&it| is_chosen(it)) {
        let is_loose = match exempt.contains(it.identity()) {
            _ if it.state == State::Suspended => false,
            true => may_start_group(it) || it.has_children(),
            false => !frozen.holds(it) && it.has_child_in_other_group(),
        };
        let effect = view.signal(it).map(|signal| Effect::of(it, signal, is_loose));
        // A child that it forks now gets its signal later, so the group's must not reach it.
        if effect.is_some_and(|it| it.may_fork_unseen) && !frozen.holds(it) {
            split.insert(it.group);
        }
        match effect {
            _ if view.is_due(it) => plan.record(it, Act::Signalled(effect.unwrap_or_default())),
            Some(effect) => plan.record(it, Act::Repeated(effect)),
            None => {}
        }
    }
    plan.signals.extend(address_apart(view, signal_of, &split));
}
