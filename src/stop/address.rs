//! Turns a signal for each process into as few calls of `kill` as do the same.

use super::tree::Node;
use super::view::{Signals, View};
use crate::processes::Group;
use crate::set::{Key, Set};
use crate::sys::{Signal, Target};

pub type SignalOf<'a> = &'a dyn Fn(Node) -> Option<Signal>;

/// A group, and what one of its members is to get.
struct Wish(Group, Option<Signal>);

impl Key for Wish {
    fn number(self) -> Option<i64> {
        Some(self.0.number()? << 8 | i64::from(self.1.map_or(0, Signal::number)))
    }
}

/// The groups that one signal cannot serve.
pub fn split_groups(view: &View, signal_of: SignalOf) -> Set<Group> {
    let (mut groups, mut wishes, mut split) = (Set::default(), Set::default(), Set::default());
    for it in view.nodes() {
        let is_known_group = !groups.insert(it.group);
        let is_new_wish = wishes.insert(Wish(it.group, signal_of(it)));
        let rules = view.timeline.rules();
        let is_single_child = rules.single_child && it.pid == rules.command;
        let is_by_thread = signal_of(it).is_some_and(|signal| it.takes_by_first_thread(signal));
        if (is_known_group && is_new_wish) || it.shares_group || is_single_child || is_by_thread {
            split.insert(it.group);
        }
    }
    split
}

pub fn address(view: &View, signal_of: SignalOf) -> Signals {
    address_apart(view, signal_of, &split_groups(view, signal_of))
}

/// Readers of pipes go before their writers, and otherwise parents before their children.
pub fn address_apart(view: &View, signal_of: SignalOf, split: &Set<Group>) -> Signals {
    let (mut signals, mut served) = (Signals::new(), Set::default());
    for is_readers_turn in [true, false] {
        for it in view.nodes() {
            let Some(signal) = signal_of(it) else { continue };
            let goes_as_reader = signal != Signal::STOP && view.pipes.feeds(it);
            if goes_as_reader != is_readers_turn {
                continue;
            }
            if split.contains(it.group) {
                signals.push((Target::Process(it.pid), signal));
            } else if served.insert(it.group) {
                signals.push((Target::Group(it.group.0), signal));
            }
        }
    }
    signals
}
