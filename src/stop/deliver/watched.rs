//! Whether one parent is watched, and for how long.

use std::time::Duration;

use super::frozen::Frozen;
use crate::processes::{Identity, Kind, State};
use crate::stop::decide::{View, is_linked, may_end_beside_frozen, may_pass_on};
use crate::stop::model::Role;
use crate::stop::model::limits::{WATCH, WATCH_AT_WORK, WATCH_OF_SLEEPING_TRAP};
use crate::stop::observe::Node;

/// A parent that has gone to sleep so many more times is polling for its child's end.
const POLLING_SLEEPS: u64 = 3;

/// Whether it can run while its children are frozen, and may pass its signal on to them.
pub fn can_be_watched(view: &View, frozen: &Frozen, it: Node) -> bool {
    let had = view.entry(it).signalled.and_then(|signalled| signalled.effect.signal);
    let is_frozen_link = |child| is_linked(it, child) && frozen.contains(child);
    let would_show_signal = |child| frozen.contains(child) && !view.role(child).is_relay();
    had.or(view.signal(it)).is_some_and(|signal| may_pass_on(view, it, signal))
        && it.children().any(would_show_signal)
        && !it.children().any(is_frozen_link)
        && may_end_beside_frozen(view.tree, view.ledger, it)
}

#[derive(Default)]
pub struct Watched {
    began: Duration,
    /// The last time at which it had yet to take its signal. No timer of its own is older.
    last_pending: Duration,
    has_slept: bool,
    /// How often it had gone to sleep when it was first seen asleep.
    first_sleeps: Option<u64>,
    /// The first `sleep` of its trap.
    first_sleep: Option<Identity>,
    /// One scan can miss a trap that is between two commands, so shells take two quiet ones.
    was_quiet: bool,
    is_over: bool,
}

impl Watched {
    pub fn new(now: Duration) -> Self {
        Self { began: now, last_pending: now, ..Self::default() }
    }

    pub fn began(&self) -> Duration {
        self.began
    }

    pub fn is_over(&self) -> bool {
        self.is_over
    }

    /// A trap has no `$!` for its foreground command. If it means to signal that, it does so at once.
    pub fn is_done_with_foreground(&self, view: &View) -> bool {
        self.first_sleep.is_some() || !view.timeline.is_within(self.last_pending, WATCH)
    }

    pub fn observe(&mut self, view: &View, frozen: &Frozen, parent: Node, has_time: bool) {
        let is_pending = view.entry(parent).signalled.is_some_and(|it| it.is_pending_in(parent));
        if is_pending {
            self.last_pending = view.timeline.now();
        }
        let may_get_signal = |child| {
            frozen.contains(child)
                && !view.entry(child).has_had_signal()
                && !view.role(child).is_relay()
        };
        let has_more_to_do = parent.children().any(may_get_signal);
        let has_yet_to_start = parent.state == State::Suspended && has_more_to_do;
        let is_reacting = if has_yet_to_start {
            view.timeline.is_within(self.began, WATCH_AT_WORK)
        } else if is_pending && has_more_to_do && parent.state != State::Uninterruptible {
            true
        } else if parent.is_shell {
            self.is_shell_reacting(view, parent, has_more_to_do)
        } else {
            self.is_program_reacting(view, parent, has_more_to_do)
        };
        let is_sure = self.was_quiet || !parent.is_shell;
        self.was_quiet = !is_reacting;
        self.is_over = !has_time || (!is_reacting && is_sure);
    }

    /// A shell that is asleep, and runs no command, has done what it will.
    fn is_shell_reacting(&mut self, view: &View, shell: Node, has_more_to_do: bool) -> bool {
        let commands = || shell.children().filter(|&it| view.role(it) == Role::CleanUp);
        let patience = match commands().find(|it| it.is(Kind::Sleep)).map(|it| it.identity()) {
            // A second `sleep` shows that it is polling.
            Some(sleep) if sleep != *self.first_sleep.get_or_insert(sleep) => return false,
            Some(_) if has_more_to_do => WATCH_OF_SLEEPING_TRAP,
            None if self.first_sleep.is_some() && shell.is_busy() => return true,
            _ if shell.is_busy() || (has_more_to_do && commands().next().is_some()) => {
                WATCH_AT_WORK
            }
            _ => return false,
        };
        view.timeline.is_within(self.last_pending, patience)
    }

    /// Any other program may be in no hurry, or at work on another thread.
    fn is_program_reacting(&mut self, view: &View, parent: Node, has_more_to_do: bool) -> bool {
        self.has_slept |= parent.state == State::Sleeping;
        self.first_sleeps = self.first_sleeps.or(parent.sleeps.filter(|_| self.has_slept));
        let sleeps = parent.sleeps.zip(self.first_sleeps).map(|(now, first)| now.abs_diff(first));
        // As `subprocess.run` does, for a quarter of a second before it kills its child.
        if view.entry(parent).conduct.was_in_wait() && sleeps >= Some(POLLING_SLEEPS) {
            return false;
        }
        let patience = match parent.is_busy() {
            true if !self.has_slept => WATCH_AT_WORK,
            false if !has_more_to_do => return false,
            _ => WATCH,
        };
        view.timeline.is_within(self.last_pending, patience)
    }
}
