//! Who is frozen before a signal is sent, and in what order.

use super::frozen::Frozen;
use super::watchable::to_hold;
use crate::processes::{Group, Session, State};
use crate::set::Set;
use crate::stop::address::split_groups;
use crate::stop::roles::Role;
use crate::stop::tree::{Column, Disposition, Node};
use crate::stop::view::View;
use crate::sys::Signal;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Freeze {
    #[default]
    Needless,
    /// It would come to harm.
    Exempt,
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

/// A group that sleeps and is due as a whole needs no freezing: its signal is atomic against `fork`.
fn groups_to_freeze(view: &View, frozen: &Frozen, held: &Column<bool>) -> Set<Group> {
    let split = split_groups(view, &|it| view.signal(it));
    let is_at_risk = |&it: &Node| {
        let may_fork = may_start_group(it) && (it.is_shell || !frozen.is_at_rest(it));
        let is_watched = it.children().any(|child| held.of(child));
        may_fork || is_watched || view.pipes.feeds(it) || split.contains(it.group)
    };
    let signalled = view.nodes().filter(|&it| view.signal(it).is_some());
    signalled.filter(is_at_risk).map(|it| it.group).collect()
}

/// Whether the stop needs to know if it survives its signal, which may show only once it is stopped.
fn needs_a_look(view: &View, it: Node) -> bool {
    let is_in_line = view.is_due(it)
        || view
            .manager(it)
            .is_some_and(|it| view.is_due(it) && !it.evidently_handles(Signal::TERM));
    let is_unclear = it.disposition(Signal::TERM) == Disposition::Default && !it.is_shell;
    is_in_line && is_unclear && (it.has_children() || it.is_inner_init) && !view.role(it).is_relay()
}

fn needed(view: &View, frozen: &Frozen) -> Column<bool> {
    let held = to_hold(view);
    let (mut groups, mut needed) =
        (groups_to_freeze(view, frozen, &held), Column::<bool>::new(view.tree));
    for it in view.nodes().rev() {
        let is_alone_with_it = !it.has_parent_in_other_group() && it.is_in_first_group_of_session();
        if needs_a_look(view, it)
            && is_alone_with_it
            && !groups.contains(it.group)
            && !needed.of(it)
            && !held.of(it)
        {
            needed.set(it, true);
            continue;
        }
        // su suspends itself with its child, even in one group.
        let is_involved = view.signal(it).is_some()
            || it.has_parent_in_other_group()
            || view.role(it) == Role::Wrapper;
        let is_wanted = needed.of(it) || held.of(it) || needs_a_look(view, it);
        if is_wanted || (is_involved && groups.contains(it.group)) || frozen.has_everyone() {
            needed.set(it, true);
            groups.insert(it.group);
            // A parent in another group would see its child stop, and its end could orphan the group.
            if let Some(parent) = it.parent().filter(|parent| parent.group != it.group) {
                needed.set(parent, true);
            }
        }
    }
    needed
}

/// A parent in another group comes to rest first, then its child, then the rest of that group.
fn in_order(view: &View, frozen: &Frozen, needed: &Column<bool>) -> Column<Freeze> {
    let is_moving_anchor = |&it: &Node| {
        needed.of(it)
            && it.has_parent_in_other_group()
            && !it.is_in_first_group_of_session()
            && !frozen.is_at_rest(it)
    };
    let unsettled: Set<Group> = view.nodes().filter(is_moving_anchor).map(|it| it.group).collect();
    // With its link free to end, the rest of a group cannot be frozen either.
    let is_free_link = |&it: &Node| {
        it.has_parent_in_other_group()
            && !it.is_in_first_group_of_session()
            && is_harmed_by_stop(view, it)
    };
    let mut exempt: Set<Group> = view.nodes().filter(is_free_link).map(|it| it.group).collect();
    let mut freezes = Column::new(view.tree);
    for it in view.nodes() {
        let above = it.parent().map(|parent| freezes.of(parent));
        let outer_parent = it.parent().filter(|parent| parent.group != it.group);
        if outer_parent.is_some() && above == Some(Freeze::Exempt) {
            exempt.insert(it.group);
        }
        let must_wait = match outer_parent {
            _ if above == Some(Freeze::Later) => true,
            Some(parent) => !frozen.is_at_rest(parent),
            None => unsettled.contains(it.group),
        } || it.parent().is_some_and(|shell| {
            may_lose_trap(view, shell)
                && !frozen.is_at_rest(shell)
                && above != Some(Freeze::Exempt)
                && needed.of(shell)
        });
        // `nsenter` suspends itself with its child and then never reaps it, which hangs the container.
        // So an exec'd process that is asleep is not frozen, nor are the jobs that it would see stop.
        let is_sleeping_exec = it.is_exec() && it.state == State::Sleeping;
        let freeze = if frozen.holds(it) {
            Freeze::Done
        } else if (is_sleeping_exec && !frozen.has_everyone())
            || exempt.contains(it.group)
            || is_harmed_by_stop(view, it)
        {
            Freeze::Exempt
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

/// If a child stops first, its SIGCHLD has bash restart `read`, and the signal's trap is never run.
/// While it waits for a foreground command, bash blocks SIGCHLD.
fn may_lose_trap(view: &View, it: Node) -> bool {
    view.signal(it).is_some_and(|signal| it.may_trap(signal)) && !it.blocked.contains(Signal::CHLD)
}

pub fn is_harmed_by_stop(view: &View, it: Node) -> bool {
    let signal = view.signal(it).unwrap_or(Signal::TERM);
    let may_lose_signal =
        it.is_python && it.threads > 1 && it.disposition(signal) == Disposition::Caught;
    may_lose_signal || it.is_forbidden
}

/// Where any frozen group may be hung up, only a session's first group is safe: frozen whole, while
/// its leader has had no signal yet.
fn first_groups_only(view: &View, frozen: &Frozen) -> Column<Freeze> {
    let is_safe = |&it: &Node| Session(it.pid) == it.session && view.is_due(it);
    let safe: Set<Group> = view.nodes().filter(is_safe).map(|it| it.group).collect();
    let mut freezes = Column::new(view.tree);
    for it in view.nodes() {
        let freeze = if frozen.holds(it) {
            Freeze::Done
        } else if safe.contains(it.group) {
            Freeze::Now
        } else {
            Freeze::Exempt
        };
        freezes.set(it, freeze);
    }
    freezes
}
