//! The kinds of ID. Groups and sessions are numbered after their first process, and read 0 if that
//! is outside the PID namespace.

use crate::sys::Pid;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group(pub Pid);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Session(pub Pid);

/// A PID with its process's start, which tells that process from a later one with the same PID.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    pub pid: Pid,
    pub started: u64,
}
