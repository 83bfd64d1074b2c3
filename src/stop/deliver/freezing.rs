//! Who is frozen before a signal is sent, and in what order.

use std::collections::BTreeSet;

use super::address::split_groups;
use super::frozen::Frozen;
use crate::processes::{Group, Session, State};
use crate::stop::decide::{View, frozen_for_watch};
use crate::stop::model::Role;
use crate::stop::observe::{Column, Disposition, Node};
use crate::sys::Signal;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Freeze {
    #[default]
    Needless,
    /// It would come to harm.
    Exempt,
    /// It is exempt, but a freeze of everyone has stopped it.
    Undo,
    /// Once its parent, which would see it stop, has come to rest.
    Later,
    Now,
    Done,
}

pub fn choose(view: &View, frozen: &Frozen) -> Column<Freeze> {
    if view.tree.platform.tolerates_freezing {
        in_order(view, frozen, &needed(view, frozen))
    } else {
        first_groups_only(view, frozen)
    }
}

/// Whether it may start a process that a signal to its group would miss.
pub fn may_start_group(it: Node) -> bool {
    it.is_shell || it.state != State::Sleeping || it.has_child_in_other_group()
}

fn needed(view: &View, frozen: &Frozen) -> Column<bool> {
    let for_watch = frozen_for_watch(view);
    let mut groups = groups_at_risk(view, frozen, &for_watch);
    let mut needed = Column::<bool>::new(view.tree);
    for it in view.nodes().rev() {
        // su suspends itself with its child, even in one group.
        let is_involved = view.signal(it).is_some()
            || it.has_parent_in_other_group()
            || view.role(it) == Role::Wrapper;
        let is_needed = needed.of(it)
            || for_watch.of(it)
            || (is_involved && groups.contains(&it.group))
            || frozen.has_everyone();
        if !is_needed && !needs_a_look(view, it) {
            continue;
        }
        needed.set(it, true);
        // The links of its group to another must not end while it is stopped.
        if is_needed || !it.is_in_first_group_of_session() {
            groups.insert(it.group);
        }
        if let Some(parent) = it.parent().filter(|parent| parent.group != it.group) {
            needed.set(parent, true);
        }
    }
    needed
}

/// A group that sleeps and is due as a whole needs no freezing: its signal is atomic against `fork`.
fn groups_at_risk(view: &View, frozen: &Frozen, for_watch: &Column<bool>) -> BTreeSet<Group> {
    let split = split_groups(view, &|it| view.signal(it));
    let is_at_risk = |&it: &Node| {
        let may_fork = may_start_group(it)
            && (it.is_shell || !frozen.is_at_rest(it))
            && !is_idle_command(view, it)
            && !dies_alone(view, it);
        let is_watched = it.children().any(|child| for_watch.of(child));
        may_fork || is_watched || view.pipes.feeds(it) || split.contains(&it.group)
    };
    let signalled = view.nodes().filter(|&it| view.signal(it).is_some());
    signalled.filter(is_at_risk).map(|it| it.group).collect()
}

/// As in a job pod. It runs no clean-up, so nothing that it starts can pass for one.
fn is_idle_command(view: &View, it: Node) -> bool {
    let just_dies = view.signal(it).is_some_and(|signal| it.is_idle_shell(signal));
    it.is_command() && !it.has_children() && just_dies
}

/// The same for a command that has children elsewhere, while nobody else can run a clean-up either.
/// Among thousands, the scan that this saves is a fifth of the stop.
fn dies_alone(view: &View, it: Node) -> bool {
    let is_signalled = |it: Node| view.signal(it).is_some() || view.entry(it).has_had_signal();
    it.is_command()
        && !it.is_shell
        && it.state == State::Sleeping
        && view.signal(it) == Some(Signal::TERM)
        && it.disposition(Signal::TERM) == Disposition::Default
        && !it.may_handle(Signal::TERM)
        && !view.any(&|other| other.pid != it.pid && is_signalled(other))
}

/// Whether it matters if it survives its signal, which may show only once it is stopped. A whole
/// line of such parents is looked at together.
fn needs_a_look(view: &View, it: Node) -> bool {
    let is_unclear = |it: Node| {
        !it.is_shell
            && !it.is_outside_sigwait
            && it.disposition(Signal::TERM) == Disposition::Default
            && !it.evidently_handles(Signal::TERM)
    };
    let is_next = view.manager(it).is_some_and(|above| view.is_due(above) && is_unclear(above));
    (view.is_due(it) || (is_next && !view.role(it).is_relay()))
        && is_unclear(it)
        && (it.has_children() || it.is_inner_init)
}

/// A parent in another group comes to rest first, then its child, then the rest of that group.
fn in_order(view: &View, frozen: &Frozen, needed: &Column<bool>) -> Column<Freeze> {
    let (mut unsettled, mut exempt) = (BTreeSet::new(), BTreeSet::new());
    let is_link = |it: &Node| it.has_parent_in_other_group() && !it.is_in_first_group_of_session();
    for link in view.nodes().filter(is_link) {
        if is_exempt(view, frozen, link) {
            exempt.insert(link.group);
        } else if needed.of(link) && !frozen.is_at_rest(link) {
            unsettled.insert(link.group);
        }
    }
    let mut freezes = Column::new(view.tree);
    for it in view.nodes() {
        let mut must_wait = unsettled.contains(&it.group);
        if let Some(parent) = it.parent() {
            let is_moving = match freezes.of(parent) {
                Freeze::Later | Freeze::Now | Freeze::Done => !frozen.is_at_rest(parent),
                Freeze::Needless | Freeze::Exempt | Freeze::Undo => false,
            };
            if parent.group == it.group {
                must_wait |= freezes.of(parent) == Freeze::Later;
                must_wait |= is_moving && may_lose_trap(view, parent);
            } else if matches!(freezes.of(parent), Freeze::Exempt | Freeze::Undo) {
                exempt.insert(it.group);
            } else {
                must_wait = is_moving;
            }
        }
        let freeze = if frozen.contains(it) {
            Freeze::Done
        } else if is_exempt(view, frozen, it) || exempt.contains(&it.group) {
            let is_caught_up = frozen.has_everyone() && it.state == State::Suspended;
            if is_caught_up && may_lose_signal(view, it) { Freeze::Undo } else { Freeze::Exempt }
        } else if !needed.of(it) {
            Freeze::Needless
        } else if must_wait {
            Freeze::Later
        } else {
            Freeze::Now
        };
        freezes.set(it, freeze);
    }
    freezes
}

fn is_exempt(view: &View, frozen: &Frozen, it: Node) -> bool {
    if it.is_forbidden {
        return true;
    }
    // `nsenter` suspends itself with its child and then never reaps it, which hangs the container.
    let is_sleeping_exec = it.is_exec() && it.state == State::Sleeping && !frozen.has_everyone();
    is_sleeping_exec || may_lose_signal(view, it)
}

/// A signal that comes while a process is stopped goes to whichever thread is continued first. jobinit
/// addresses the first thread, but a parent does not.
fn may_lose_signal(view: &View, it: Node) -> bool {
    let signal = view.signal(it).unwrap_or(Signal::TERM);
    it.needs_first_thread && it.disposition(signal) == Disposition::Caught
}

/// If a child stops first, its SIGCHLD has bash restart `read`, and the signal's trap is never run.
/// While it waits for a foreground command, bash blocks SIGCHLD.
fn may_lose_trap(view: &View, it: Node) -> bool {
    view.signal(it).is_some_and(|signal| it.may_trap(signal)) && !it.blocked.contains(Signal::CHLD)
}

/// Where any frozen group may be hung up, only a session's first group is safe: frozen whole, while
/// its leader has had no signal yet.
fn first_groups_only(view: &View, frozen: &Frozen) -> Column<Freeze> {
    let is_safe = |&it: &Node| Session(it.pid) == it.session && view.is_due(it);
    let safe: BTreeSet<Group> = view.nodes().filter(is_safe).map(|it| it.group).collect();
    let mut freezes = Column::new(view.tree);
    for it in view.nodes() {
        let freeze = if frozen.contains(it) {
            Freeze::Done
        } else if safe.contains(&it.group) {
            Freeze::Now
        } else {
            Freeze::Exempt
        };
        freezes.set(it, freeze);
    }
    freezes
}
