//! The signal that a process has had, and what that could do to it.

use std::time::Duration;

use crate::stop::observe::{Disposition, Node};
use crate::sys::Signal;

#[derive(Clone, Copy)]
pub struct Signalled {
    pub at: Duration,
    pub effect: Effect,
    pub is_from_parent: bool,
    /// It was watched, and gave its children no signal.
    pub passed_nothing_on: bool,
    /// It is an interactive shell that has also had HUP.
    pub is_hung_up: bool,
}

/// What a signal could do to a process, as that was at the time.
#[derive(Clone, Copy, Default)]
pub struct Effect {
    /// `None` if `--rewrite` dropped it, or if it was sent with no scan.
    pub signal: Option<Signal>,
    pub may_be_handled: bool,
    pub is_trapped: bool,
    pub may_start_clean_up: bool,
    /// It has no handler, but may have forked after its last scan. That child is no clean-up.
    pub may_fork_unseen: bool,
    /// It had a handler, and had not called `exec` since its `fork`.
    pub was_caught_by_fork: bool,
}

impl Effect {
    /// `may_fork_now` is for one that is not frozen.
    pub fn of(it: Node, signal: Signal, may_fork_now: bool) -> Self {
        // Shells block the signal around a fork, and `posix_spawn` blocks all of them.
        let is_forking =
            it.blocked.contains(signal) && (it.is_shell || it.blocked.contains(Signal::SEGV));
        let has_no_handler = it.disposition(signal) == Disposition::Default;
        let is_deaf = it.is_inner_init && !it.may_handle(signal);
        Self {
            signal: Some(signal),
            may_be_handled: it.may_handle(signal),
            is_trapped: it.is_shell && it.disposition(signal) == Disposition::Caught,
            may_start_clean_up: !it.is_shell || it.may_trap(signal),
            may_fork_unseen: has_no_handler && (is_forking || may_fork_now || is_deaf),
            was_caught_by_fork: it.disposition(signal) == Disposition::Caught && !it.has_execd,
        }
    }
}

impl Signalled {
    pub fn new(at: Duration, effect: Effect) -> Self {
        Self { at, effect, is_from_parent: false, passed_nothing_on: false, is_hung_up: false }
    }

    pub fn is_pending_in(&self, it: Node) -> bool {
        self.effect.signal.is_some_and(|signal| it.pending.contains(signal))
    }
}
