//! Sends signals to those who are due.

use std::collections::BTreeSet;

use super::address::{address_apart, split_groups};
use super::freezing::may_start_group;
use super::frozen::Frozen;
use super::plan::Plan;
use crate::processes::{Identity, State};
use crate::stop::decide::View;
use crate::stop::history::{Act, Effect};
use crate::stop::observe::Node;

/// `exempt` are those that could not be frozen.
pub fn send(
    view: &View,
    frozen: &Frozen,
    exempt: &BTreeSet<Identity>,
    is_chosen: &dyn Fn(Node) -> bool,
    plan: &mut Plan,
) {
    let signal_of = &|it: Node| view.signal(it).filter(|_| is_chosen(it));
    let mut split = split_groups(view, signal_of);
    for it in view.nodes().filter(|&it| is_chosen(it)) {
        let may_fork_now = match exempt.contains(&it.identity()) {
            _ if it.state == State::Suspended => false,
            true => may_start_group(it) || it.has_children(),
            false => !frozen.contains(it) && it.has_child_in_other_group(),
        };
        let effect = view.signal(it).map(|signal| Effect::of(it, signal, may_fork_now));
        // A child that it forks now gets its signal later, so the group's must not reach it.
        if effect.is_some_and(|it| it.may_fork_unseen) && !frozen.contains(it) {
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
