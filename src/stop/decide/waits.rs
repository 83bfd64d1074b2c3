//! What ends the waits of `verdicts.rs`.

use std::iter::once;
use std::time::Duration;

use super::judge::Judge;
use super::shells::looks_backgrounded;
use crate::processes::{Kind, State};
use crate::stop::history::Entry;
use crate::stop::model::limits::{FORWARDING, PARENT_PATIENCE, UNWATCHED_STEP_PATIENCE};
use crate::stop::model::{NEVER, Role, Why};
use crate::stop::observe::{Disposition, Node};
use crate::sys::Signal;

/// In a standstill, only the relay of a shell that has nothing else to wait for. The job's own log
/// has yet to carry the clean-up.
pub fn relay_is_let_go_at(judge: &Judge, relay: Node) -> Duration {
    let is_ending = |it: Node| judge.entry(it).is_ending(it);
    let has_other_work =
        |shell: Node| shell.children().any(|it| is_ending(it) && !it.is(Kind::Sleep));
    match judge.with_wrappers(relay).parent() {
        Some(shell) if shell.is_shell && is_ending(shell) && !has_other_work(shell) => {
            judge.standstill.lets_relays_go_at(judge.timeline)
        }
        _ => NEVER,
    }
}

/// A wrapper that goes on to its next command must not put its own signal off for ever.
pub fn has_own_children(judge: &Judge, wrapper: Node) -> bool {
    let is_own = |child: Node| !judge.entry(child).lineage.started_during_stop;
    wrapper.children().any(|child| !judge.is_relay(child) && is_own(child))
}

/// The `sh -c` that a wrapper runs dies at once, and leaves its command to clean up.
pub fn has_orphans_at_work(judge: &Judge, wrapper: Node) -> bool {
    let goes_after_parent = [Why::ParentGoesFirst, Why::ShellMayNeedIt];
    let is_being_stopped = |it: &Entry| {
        let verdict = it.last.verdict;
        it.has_had_signal() || verdict.is_due() || verdict.waits_for(&goes_after_parent)
    };
    let mut entries = judge.ledger.entries().iter();
    entries.any(|it| it.last.wrapper == Some(wrapper.pid) && is_being_stopped(it))
}

/// From when a parent has shown that it does nothing but wait for its children.
pub fn only_waits_from(judge: &Judge, parent: Node) -> Duration {
    let since = judge.entry(parent).waits_in_vain_since;
    since.map_or(NEVER, |since| judge.timeline.patience(since, PARENT_PATIENCE, 2))
}

/// terraform may have ten minutes, and needs its provider to the end. An inner jobinit signals its
/// descendants itself. A guess at the deadline must undo neither.
pub fn is_never_taken_from(judge: &Judge, it: Node, parent: Node) -> bool {
    let mut below_parent = once(it).chain(it.ancestors()).take_while(|it| it.pid != parent.pid);
    judge.timeline.is_period_unknown()
        && (parent.is(Kind::Jobinit) || below_parent.any(|it| it.listening.on_unix))
        && delay_under_forwarder(judge, it, parent).is_none()
        && !judge.entry(it).last.verdict.is_due()
}

/// From when it is plain that the parent will not stop it.
pub fn parent_has_failed_it_at(judge: &Judge, it: Node, role: Role, parent: Node) -> Duration {
    let Some(signalled) = judge.entry(parent).signalled else { return NEVER };
    // As inside `vfork`, until its child has called `exec`. One that is running only lacks CPU.
    let cannot_take_it = signalled.is_pending_in(parent) && parent.state != State::Running;
    if (role == Role::Step && signalled.passed_nothing_on) || cannot_take_it {
        return judge.timeline.patience(signalled.at, PARENT_PATIENCE, 2);
    }
    match delay_under_forwarder(judge, it, parent) {
        Some(delay) if !signalled.passed_nothing_on => signalled.at.saturating_add(delay),
        _ if role == Role::Step => signalled.at.saturating_add(UNWATCHED_STEP_PATIENCE),
        _ => NEVER,
    }
}

/// For the foreground command of a script under a forwarder such as tini. The script is taken to have
/// had the signal, and puts its trap off until this command ends.
fn delay_under_forwarder(judge: &Judge, it: Node, manager: Node) -> Option<Duration> {
    let child = judge.with_wrappers(it);
    let shell = child.parent().filter(|shell| shell.may_trap(Signal::TERM))?;
    let first_other =
        shell.ancestors().find(|it| it.pid == manager.pid || !it.is(Kind::Forwarder))?;
    if first_other.pid != manager.pid || !manager.is(Kind::Forwarder) {
        return None;
    }
    // In one group they are watched, and what that shows comes first.
    let is_watched = shell.group == manager.group && judge.tree.platform.shows_signals;
    let forwarding = if is_watched { PARENT_PATIENCE } else { FORWARDING };
    // Had the trap passed the signal on, it would be dead unless it has a handler.
    if it.disposition(Signal::TERM) != Disposition::Caught {
        return Some(forwarding);
    }
    if looks_backgrounded(child, shell) { None } else { Some(forwarding + PARENT_PATIENCE) }
}
