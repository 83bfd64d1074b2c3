//! Process IDs, and whom a signal goes to.

use std::fmt;
use std::sync::LazyLock;

pub type Pid = i32;

/// jobinit's PID, asked for once, before anything is started. A child gets jobinit's too.
pub fn own_pid() -> Pid {
    static PID: LazyLock<Pid> = LazyLock::new(|| nix::unistd::getpid().as_raw());
    *PID
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Process(Pid),
    Group(Pid),
    Everyone,
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Process(pid) => write!(out, "process {pid}"),
            Self::Group(group) => write!(out, "group {group}"),
            Self::Everyone => out.write_str("every process"),
        }
    }
}
