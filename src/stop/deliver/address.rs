//! Turns a signal for each process into as few calls of `kill` as do the same.

use std::collections::{BTreeMap, BTreeSet};

use crate::processes::Group;
use crate::stop::decide::View;
use crate::stop::model::Signals;
use crate::stop::observe::Node;
use crate::sys::{Signal, Target};

pub type SignalOf<'a> = &'a dyn Fn(Node) -> Option<Signal>;

/// The groups that one signal cannot serve.
pub fn split_groups(view: &View, signal_of: SignalOf) -> BTreeSet<Group> {
    let rules = view.timeline.rules();
    let (mut first_signals, mut split) = (BTreeMap::new(), BTreeSet::new());
    for it in view.nodes() {
        let signal = signal_of(it);
        let differs = *first_signals.entry(it.group).or_insert(signal) != signal;
        let is_single_child = rules.single_child && it.pid == rules.command;
        let is_by_thread = signal.is_some_and(|signal| it.takes_by_first_thread(signal));
        if differs || it.shares_group || is_single_child || is_by_thread {
            split.insert(it.group);
        }
    }
    split
}

pub fn address(view: &View, signal_of: SignalOf) -> Signals {
    address_apart(view, signal_of, &split_groups(view, signal_of))
}

/// Readers of pipes go before their writers, and otherwise parents before their children.
pub fn address_apart(view: &View, signal_of: SignalOf, split: &BTreeSet<Group>) -> Signals {
    let (mut signals, mut served) = (Signals::new(), BTreeSet::new());
    for for_readers in [true, false] {
        for it in view.nodes() {
            let Some(signal) = signal_of(it) else { continue };
            let goes_as_reader = signal != Signal::STOP && view.pipes.feeds(it);
            if goes_as_reader != for_readers {
                continue;
            }
            if split.contains(&it.group) {
                signals.push((Target::Process(it.pid), signal));
            } else if served.insert(it.group) {
                signals.push((Target::Group(it.group.0), signal));
            }
        }
    }
    signals
}
