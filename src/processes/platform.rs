//! What the kernel shows and tolerates. This is the only file that knows gVisor.

use super::Process;
use crate::sys::SignalSet;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Platform {
    /// `/proc` shows which signals a process catches, ignores, blocks and has pending.
    pub shows_signals: bool,
    /// Linux hangs up a group with a stopped member only as the group becomes orphaned. gVisor does
    /// so whenever any member of an orphaned group is reaped.
    pub tolerates_freezing: bool,
}

impl Platform {
    /// jobinit blocks every signal, and only gVisor shows it blocking none.
    pub fn of(init: &Process) -> Self {
        let is_linux = init.blocked != SignalSet::EMPTY;
        Self { shows_signals: is_linux, tolerates_freezing: is_linux }
    }
}
