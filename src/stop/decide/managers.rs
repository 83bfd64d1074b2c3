//! Which ancestor a process waits for.

use super::judge::{Judge, MOST_PARENTS_IN_LINE};
use super::shells::is_in_background;
use crate::stop::history::Effect;
use crate::stop::model::{Order, Role, Verdict, Why};
use crate::stop::observe::Node;
use crate::sys::{Pid, Signal};

/// A program that is trusted to stop its own children, or a shell whose trap may need them. It has
/// had its signal, or is due.
pub fn manager<'a>(judge: &Judge<'a>, it: Node<'a>, is_reached: bool) -> Option<Node<'a>> {
    let entry = judge.entry(it);
    // An interactive shell ignores whatever is passed on to it.
    let parent = it.parent().filter(|_| !entry.lineage.is_interactive)?;
    let above = judge.decision(parent);
    let effect = match (judge.entry(parent).signalled, above.verdict) {
        (Some(signalled), _) => signalled.effect,
        (None, Verdict::Signal(signal)) => Effect::of(parent, signal, false),
        (None, _) => return parents_manager(judge, it, parent),
    };
    let goes_first = match parent.is_shell {
        true => trap_may_need(judge, it, parent, effect, is_reached),
        false => effect.may_be_handled && above.role != Role::Wrapper,
    };
    let is_trusted = match parent.is_shell {
        _ if judge.order_for(parent) == Order::ParentsFirst => true,
        true => is_reached && above.stays_stopped == Some(Why::InnerTrapGoesFirst),
        false => is_reached && is_claimed(judge, it, parent),
    };
    (goes_first && is_trusted && above.depth < MOST_PARENTS_IN_LINE).then_some(parent)
}

/// A process waits with its parent. What a claimed child merely forks may be a pool, and does not.
fn parents_manager<'a>(judge: &Judge<'a>, it: Node, parent: Node) -> Option<Node<'a>> {
    let above = judge.decision(parent);
    let manager = judge.tree.get(above.manager?)?;
    let is_worker = above.role == Role::Claimed && !it.has_execd && !it.is_shell;
    (!is_worker || is_claimed(judge, it, manager)).then_some(manager)
}

fn trap_may_need(judge: &Judge, it: Node, shell: Node, effect: Effect, is_reached: bool) -> bool {
    let entry = judge.entry(it);
    let waits_already = entry.last.manager == Some(shell.pid);
    // A child in another group would otherwise wait for the command, which waits for it.
    let is_unreached = !is_reached && entry.lineage.comes_from_command;
    let may_wait = || is_unreached || is_in_background(judge, it, shell);
    !judge.entry(shell).lineage.is_interactive
        && (waits_already || (effect.is_trapped && may_wait()))
}

/// Whether it shows that it serves its parent alone, or leaves Ctrl-C to that parent.
fn is_claimed(judge: &Judge, it: Node, parent: Node) -> bool {
    let was_claimed = judge.entry(it).last.manager == Some(parent.pid);
    let leaves_int_to_parent = it.ignores(Signal::INT) && !parent.ignores(Signal::INT);
    let is_youngest = parent.children().next().is_some_and(|youngest| youngest.pid == it.pid);
    // A parent makes no use of the command that it is waiting for, and may kill it with no TERM.
    let is_awaited = is_youngest && judge.entry(parent).conduct.was_in_wait();
    let shows_claim = (it.listening.only_locally() && !is_awaited) || leaves_int_to_parent;
    judge.timeline.rules().order == Order::ClaimedChildrenWait && (was_claimed || shows_claim)
}

pub fn named_wrapper(judge: &Judge, it: Node) -> Option<Pid> {
    let entry = judge.entry(it);
    match it.parent() {
        _ if entry.lineage.started_during_stop => None,
        Some(parent) if judge.is_named_wrapper(parent) => Some(parent.pid),
        Some(parent) => judge.decision(parent).wrapper,
        None => entry.last.wrapper,
    }
}

pub fn depth(judge: &Judge, it: Node, manager: Option<Node>) -> u8 {
    let below = match manager {
        Some(manager) => {
            let is_by_jobinit = !judge.entry(manager).had_signal_from_parent();
            judge.decision(manager).depth + u8::from(is_by_jobinit)
        }
        None => it.parent().map_or(0, |parent| judge.decision(parent).depth),
    };
    below.max(judge.entry(it).last.depth)
}
