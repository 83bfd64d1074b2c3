//! What the stop makes of a process.

use super::reasons::Why;
use super::role::Role;
use super::verdict::Verdict;
use crate::sys::{Pid, Signal};

/// It is made afresh from each scan.
#[derive(Clone, Copy, Default)]
pub struct Decision {
    pub role: Role,
    pub verdict: Verdict,
    /// The signal that it gets when it is due. `None` if `--rewrite` drops that.
    pub signal: Option<Signal>,
    /// The stop has come to it. Until the command has ended, it comes to few.
    pub is_reached: bool,
    /// It is where the stop signal goes: in the command's group, or in the command's place.
    pub gets_stop_signal: bool,
    /// The ancestor that it waits for: a program that is trusted to stop its own children, or a shell
    /// whose trap may need it.
    pub manager: Option<Pid>,
    /// The named wrapper that it works for. This outlasts the processes between them.
    pub wrapper: Option<Pid>,
    /// How many of its ancestors jobinit signals before it, one after the other.
    pub depth: u8,
    /// It is a shell whose trap is to wait, and why.
    pub stays_stopped: Option<Why>,
    /// It is the foreground command of a bash whose EXIT trap runs without waiting for it.
    pub is_overtaken_by_trap: bool,
    /// It is a relay that is to get TERM in place of the end of its input.
    pub ends_interrupted_pipeline: bool,
}

impl Decision {
    /// It is a relay that waits for its writers, however long they take.
    pub fn is_relay_awaiting_input(&self) -> bool {
        self.role.is_relay() && self.verdict.waits_for(&[Why::RelayIsFed, Why::CommandGoesFirst])
    }
}

/// What a process is by its descent. This outlasts the end of its parent.
#[derive(Clone, Copy, Default)]
pub struct Lineage {
    /// It is the command, or descends from it.
    pub comes_from_command: bool,
    /// It was started after the stop had come to its parent.
    pub started_during_stop: bool,
    /// It was started by a process that had had its signal, or descends from such a child.
    pub is_clean_up: bool,
    /// It is an orphan in a session that is not the job's, or descends from one.
    pub is_daemon: bool,
    /// It is an orphan that may or may not be clean-up, such as a daemon that a clean-up has started.
    pub is_late_daemon: bool,
    /// It was an orphan that ignored TERM when the stop began, or descends from one.
    pub is_leftover: bool,
    /// It ignored TERM before it had any signal, or was started by such a process.
    pub ignores_term: bool,
    /// It ignores the stop, has lost its parent since that began, and no grace is set.
    pub is_abandoned: bool,
    /// It is a guard that is cancelling its stage, or descends from one.
    pub is_cancelled: bool,
    /// It is a daemon, and this stop is a cancel.
    pub outlives_cancel: bool,
    /// It has been seen as an interactive shell, which does not show while it runs a trap.
    pub is_interactive: bool,
}
