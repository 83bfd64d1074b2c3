//! The kinds of ID. Groups and sessions are numbered after their first process, and read 0 if that
//! is outside the PID namespace.

use crate::set::Key;
use crate::sys::Pid;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Group(pub Pid);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Session(pub Pid);

/// A PID with its process's start, which tells that process from a later one with the same PID.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    pub pid: Pid,
    pub started: u64,
}

impl Key for Group {
    fn number(self) -> Option<i64> {
        self.0.number()
    }
}

impl Key for Session {
    fn number(self) -> Option<i64> {
        self.0.number()
    }
}

impl Key for Identity {
    fn number(self) -> Option<i64> {
        // A PID has 22 bits.
        Some((self.started as i64) << 22 | i64::from(self.pid))
    }
}
