//! Sends the signals, and works out what each can set off.

use super::freezing::{Freeze, may_start_group};
use crate::stop::address::{address_apart, split_groups};
use crate::stop::ledger::{Act, Aftermath};
use crate::stop::tree::{Column, Disposition, Node};
use crate::stop::view::{Plan, View};
use crate::sys::Signal;

pub fn send<'t>(view: &View<'_, 't>, freezes: &Column<Freeze>, plan: &mut Plan<'t>) {
    let signal_of = &|it: Node| view.signal(it);
    let mut split = split_groups(view, signal_of);
    for it in view.nodes() {
        if view.is_due(it) {
            plan.acts.push((it, Act::TurnTaken));
        }
        let Some(signal) = signal_of(it) else { continue };
        let aftermath = aftermath(it, signal, freezes.of(it));
        plan.acts.push((it, Act::Sent(aftermath)));
        // A child that it forks now gets its signal later, so the group's must not reach it.
        if aftermath.may_fork_unseen && freezes.of(it) != Freeze::Done {
            split.insert(it.group);
        }
    }
    plan.signals.extend(address_apart(view, signal_of, &split));
}

fn aftermath(it: Node, signal: Signal, freeze: Freeze) -> Aftermath {
    // Shells block the signal around a fork, and `posix_spawn` blocks all of them.
    let is_forking =
        it.blocked.contains(signal) && (it.is_shell || it.blocked.contains(Signal::SEGV));
    let is_loose = freeze == Freeze::Exempt && (may_start_group(it) || it.has_children());
    let dies = it.disposition(signal) == Disposition::Default;
    Aftermath {
        may_clean_up: !it.is_shell || it.may_trap(signal),
        may_fork_unseen: dies && (is_forking || is_loose),
    }
}
