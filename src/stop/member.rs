//! What a stop remembers of each process from one scan to the next.

use std::time::Duration;

use crate::processes::Process;
use crate::sys::{Pid, Signal};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    CleanUp,
    Relay,
    Wrapper,
    Managed,
    Daemon,
    #[default]
    Job,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::CleanUp => "clean-up",
            Self::Relay => "relay",
            Self::Wrapper => "wrapper",
            Self::Managed => "managed",
            Self::Daemon => "daemon",
            Self::Job => "job",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    /// The stop has yet to come to it.
    #[default]
    OutOfReach,
    /// Its role holds its signal back.
    Waiting,
    Due,
    Told,
    /// A prompt that has also had HUP.
    HungUp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Freeze {
    #[default]
    Free,
    Frozen,
    /// A frozen shell that is to run its trap before its children are continued.
    GoesFirst,
    /// That shell, continued.
    InTrap,
}

/// Where a process comes from. A child inherits all of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lineage {
    /// It is the command, or descends from it.
    pub is_family: bool,
    pub is_daemon: bool,
    pub is_leftover: bool,
    /// The progress of the living process that manages it, if there is one.
    pub manager: Option<Progress>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Member {
    pub pid: Pid,
    pub started: u64,
    pub session: Pid,
    pub lineage: Lineage,
    pub role: Role,
    /// Completes "PID has this role, since it ...".
    pub reason: &'static str,
    pub progress: Progress,
    /// What it is to get now: its one signal, or a further stop signal.
    pub signal: Option<Signal>,
    /// When its role stops holding the signal back, if that is a matter of time.
    pub due_at: Option<Duration>,
    pub freeze: Freeze,
    /// The role that `--verbose` has printed.
    pub logged: Option<Role>,
    /// It is where the stop signal goes: in the command's group, or in the command's place.
    pub is_addressee: bool,
    pub is_prompt: bool,
    /// Something in scope writes to its stdin.
    pub is_fed: bool,
    /// And that writer is about to be told.
    pub input_is_cut: bool,
    /// Once told, it is trusted to stop its own children.
    pub manages: bool,
    /// It has no handler, but may have forked after its last scan. That child is no clean-up.
    pub may_fork_unseen: bool,
}

impl Member {
    /// For a process that was signalled with no scan.
    pub fn told_unseen(&Process { pid, started, session, .. }: &Process) -> Self {
        Self {
            pid,
            started,
            session,
            logged: Some(Role::Job),
            progress: Progress::Told,
            ..Self::default()
        }
    }

    pub fn is_told(&self) -> bool {
        self.progress >= Progress::Told
    }
}
