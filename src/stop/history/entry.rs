//! All that is remembered of one process.

use std::time::Duration;

use super::conduct::Conduct;
use super::effect::Signalled;
use crate::processes::{Group, Identity, Session};
use crate::stop::model::{Decision, Lineage, Why};
use crate::stop::observe::Node;
use crate::sys::Signal;

#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub identity: Identity,
    pub group: Group,
    pub session: Session,
    pub lineage: Lineage,
    /// What was decided at the last scan.
    pub last: Decision,
    pub signalled: Option<Signalled>,
    /// A signal has reached it, and it could start a clean-up.
    pub may_clean_up: bool,
    /// It is a shell that has had its signal, and that jobinit has not continued.
    pub is_kept_stopped: bool,
    /// Since when it has sat in `wait` after its signal, for a child that has had none.
    pub waits_in_vain_since: Option<Duration>,
    pub(super) reaped_faults: u64,
    pub conduct: Conduct,
    /// Why it waited at the last scan.
    pub why: Option<Why>,
}

impl Entry {
    pub fn has_had_signal(&self) -> bool {
        self.signalled.is_some()
    }

    pub fn had_signal_from_parent(&self) -> bool {
        self.signalled.is_some_and(|it| it.is_from_parent)
    }

    pub fn may_fork_unseen(&self) -> bool {
        self.signalled.is_some_and(|it| it.effect.may_fork_unseen)
    }

    /// A shell that was running when it was frozen may start one more command before its trap.
    pub fn may_start_command_before_trap(&self) -> bool {
        self.signalled.is_some_and(|it| it.effect.is_trapped)
            && self.conduct.may_have_been_running()
    }

    /// Whether it is to end by itself: it has had its signal or a message, or is finishing its work.
    pub fn is_ending(&self, it: Node) -> bool {
        let cleans_up = self.lineage.is_clean_up && !self.lineage.is_late_daemon;
        let finishes = self.last.verdict.waits_for(&[Why::RelayFinishes, Why::RelayEmptiesPipe]);
        let is_told =
            self.has_had_signal() || self.conduct.has_message() || self.lineage.is_cancelled;
        (is_told || cleans_up || finishes) && !self.cannot_react(it)
    }

    /// Whether the stop had come to it by the last scan.
    pub fn is_reached(&self) -> bool {
        self.last.is_reached || self.has_had_signal()
    }

    /// Whether it has ignored TERM from the start, and has had no other signal that it handles.
    pub fn ignores_stop(&self) -> bool {
        self.lineage.ignores_term && !self.signalled.is_some_and(|it| it.effect.may_be_handled)
    }

    /// Whether it is of no use to wait for it.
    pub fn cannot_react(&self, it: Node) -> bool {
        let cleans_up = self.lineage.is_clean_up && !self.lineage.is_late_daemon;
        let is_out_of_reach = match self.signalled {
            Some(Signalled { effect, .. }) => {
                it.is_inner_init && effect.signal.is_some() && !effect.may_be_handled
            }
            None if cleans_up => false,
            None => it.is_forbidden || (it.is_inner_init && !it.may_handle(Signal::TERM)),
        };
        let Lineage { is_leftover, is_abandoned, outlives_cancel, .. } = self.lineage;
        !it.is_command() && (is_leftover || is_abandoned || outlives_cancel || is_out_of_reach)
    }

    pub(super) fn note_signal(&mut self, signalled: Signalled) {
        self.may_clean_up |= signalled.effect.may_start_clean_up;
        self.signalled = Some(signalled);
    }

    /// A child that is signalled between `fork` and `exec` runs its parent's handler, and goes on.
    pub(super) fn has_lost_signal(&self, it: Node) -> bool {
        let Some(Signalled { effect, .. }) = self.signalled else { return false };
        let has_dropped_trap =
            it.is_shell && !effect.signal.is_some_and(|signal| it.may_trap(signal));
        effect.was_caught_by_fork
            && self.conduct.was_starting()
            && (it.has_execd || has_dropped_trap)
    }
}
