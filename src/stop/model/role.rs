//! What a process is to the stop.

use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    Cancelled,
    CleanUp,
    Relay(Relay),
    Wrapper,
    Helper,
    Step,
    Managed,
    Claimed,
    Daemon,
    #[default]
    Job,
}

/// Why a process is a relay.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relay {
    ReadsLog,
    CopiesPipe,
    WorksForOne,
    OutlivesWriters,
}

impl Role {
    /// Whether it is to end with no signal from this stop.
    pub fn is_left_to_finish(self) -> bool {
        matches!(self, Self::Cancelled | Self::CleanUp)
    }

    pub fn waits_for_ancestor(self) -> bool {
        matches!(self, Self::Helper | Self::Step | Self::Managed | Self::Claimed)
    }

    pub fn is_relay(self) -> bool {
        matches!(self, Self::Relay(_))
    }
}

/// The role and why.
impl fmt::Display for Role {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Cancelled => "cancelled job: its guard is stopping it",
            Self::CleanUp => "clean-up: it was started by a process that had had its signal",
            Self::Relay(Relay::ReadsLog) => "relay: it reads a log",
            Self::Relay(Relay::CopiesPipe) => "relay: it copies a pipe",
            Self::Relay(Relay::WorksForOne) => "relay: it works for a relay",
            Self::Relay(Relay::OutlivesWriters) => {
                "relay: it reads a pipe whose writers have ended"
            }
            Self::Wrapper => "wrapper: it would spoil the signal, so its children get it",
            Self::Helper => "helper: it runs beside a shell whose trap may need it",
            Self::Step => "step: it is a command that its parent runs",
            Self::Managed => "managed: it is under a program that goes first, and may need it",
            Self::Claimed => "claimed child: its parent may need it, or stop it by itself",
            Self::Daemon => "daemon: it has its own session, and a clean-up may need it",
            Self::Job => "job: it is an ordinary process",
        })
    }
}
