//! Whom a signal goes to.

use std::fmt;

pub type Pid = i32;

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
