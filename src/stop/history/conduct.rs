//! What the scans showed of a process until it had its signal.

use crate::processes::State;
use crate::stop::observe::Node;
use crate::sys::SignalSet;

#[derive(Clone, Copy, Default)]
pub struct Conduct {
    has_slept: bool,
    was_in_wait: bool,
    /// It had no child, and no handler that its parent lacks. A fork resets them one by one.
    had_parents_handlers: bool,
    reaped_faults: Option<u64>,
    /// Since it was last seen asleep.
    has_reaped: bool,
    sleeps: Option<u64>,
    may_have_woken: bool,
    /// At the last scan, if it was stopped then.
    unread: Option<i32>,
    has_message: bool,
}

impl Conduct {
    pub(super) fn note(&mut self, it: Node, parent_has_had_signal: bool) {
        let before = self.reaped_faults.replace(it.reaped_faults);
        self.has_reaped |= before.is_some_and(|before| before != it.reaped_faults);
        if it.state == State::Sleeping {
            self.has_slept = true;
            self.has_reaped = false;
            self.was_in_wait = it.only_waits_for_child();
        }
        self.has_message |= parent_has_had_signal && self.unread.is_some_and(|was| it.unread > was);
        self.unread = (it.state == State::Suspended).then_some(it.unread);
        // After its signal, a parent may change its handlers.
        if let Some(parent) = it.parent().filter(|_| !parent_has_had_signal) {
            // Handlers of real-time signals are not read in every scan.
            let own_handlers = it.caught.0 & !parent.caught.0 & !SignalSet::REAL_TIME.0;
            self.had_parents_handlers = own_handlers == 0 && !it.has_children();
        }
        self.sleeps = self.sleeps.or(it.sleeps);
        self.may_have_woken |= it.is_busy() || it.sleeps.is_none() || it.sleeps != self.sleeps;
    }

    /// Whether it may have been between `fork` and `exec`.
    pub fn was_starting(&self) -> bool {
        self.had_parents_handlers && !self.has_slept
    }

    /// Whether it sat in `wait` when it was last seen asleep, as in `subprocess.run(child)`.
    pub fn was_in_wait(&self) -> bool {
        self.was_in_wait
    }

    pub fn may_have_been_running(&self) -> bool {
        !self.has_slept || self.has_reaped
    }

    /// If not, it has slept since the first scan, so nobody has signalled it.
    pub fn may_have_woken(&self) -> bool {
        self.may_have_woken
    }

    /// Something was written to its named pipe while it was frozen and its parent ran.
    pub fn has_message(&self) -> bool {
        self.has_message
    }
}
