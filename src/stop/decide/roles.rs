//! What each process is to the stop.

use super::judge::Judge;
use crate::processes::{Kind, Session};
use crate::stop::model::{Order, Role};
use crate::stop::observe::{Disposition, Node};
use crate::sys::Signal;

/// The first role that fits.
pub fn role(judge: &Judge, it: Node, manager: Option<Node>) -> Role {
    if let Some(role) = judge.settled_role(it) {
        return role;
    }
    if let Some(relay) = judge.relays.of(it) {
        return Role::Relay(relay);
    }
    if it.has_children() && is_wrapper(judge, it) {
        return Role::Wrapper;
    }
    let entry = judge.entry(it);
    match manager {
        Some(shell) if shell.is_shell => Role::Helper,
        Some(manager) if judge.order_for(manager) != Order::ParentsFirst => Role::Claimed,
        Some(manager) if is_step(judge, it, manager) => Role::Step,
        Some(_) => Role::Managed,
        // What it waited for is over.
        None if entry.last.role.waits_for_ancestor() => entry.last.role,
        None if entry.lineage.is_daemon && !judge.decisions.cut.contains(it.stdin) => Role::Daemon,
        None => Role::Job,
    }
}

fn is_wrapper(judge: &Judge, it: Node) -> bool {
    let is_known = it.is(Kind::Wrapper) && !it.is_shell && judge.order_for(it) != Order::WholeGroup;
    is_known || it.is(Kind::IdleGuard) || judge.is_named_wrapper(it) || would_hang_up(judge, it)
}

/// As the shell of `script -c` does: when it dies, the kernel sends its terminal's jobs HUP.
fn would_hang_up(judge: &Judge, it: Node) -> bool {
    let leads_terminal = it.is_shell && it.has_terminal && it.session == Session(it.pid);
    leads_terminal
        && it.disposition(Signal::TERM) == Disposition::Default
        && it.parent().is_some_and(|parent| judge.decision(parent).role == Role::Wrapper)
}

fn is_step(judge: &Judge, it: Node, manager: Node) -> bool {
    let child = judge.with_wrappers(it);
    let can_be_watched = judge.tree.platform.shows_signals && child.parent == manager.pid;
    can_be_watched && child.is_run_as_step_of(&manager) && !it.listening.at_all()
}
