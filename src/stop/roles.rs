//! What each process is to the stop.

use std::fmt;

use super::Facts;
use super::decisions::Judge;
use super::relays::Relay;
use super::tree::Node;
use crate::processes::Kind;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    CleanUp,
    Relay(Relay),
    Wrapper,
    Managed,
    Daemon,
    #[default]
    Job,
}

impl Role {
    pub fn is_relay(self) -> bool {
        matches!(self, Self::Relay(_))
    }
}

impl Facts<'_> {
    /// The role that history has fixed, if it has. What showed a role may not last.
    pub fn settled_role(&self, it: Node) -> Option<Role> {
        let entry = self.ledger.entry(it);
        match entry.last.role {
            _ if entry.lineage.is_clean_up => Some(Role::CleanUp),
            Role::Daemon | Role::Job if !entry.has_had_signal() => None,
            role => Some(role),
        }
    }

    /// By default the command's own family is signalled together, as dumb-init signals it.
    pub fn has_all_roles(&self, it: Node) -> bool {
        !self.ledger.entry(it).lineage.is_family || self.timeline.rules().parents_first
    }
}

impl Judge<'_> {
    /// The first role that fits.
    pub fn role(&self, it: Node, has_manager: bool) -> Role {
        let facts = self.facts;
        if let Some(role) = facts.settled_role(it) {
            role
        } else if let Some(relay) = self.relays.of(it) {
            Role::Relay(relay)
        } else if facts.has_all_roles(it) && it.is(Kind::Wrapper) && it.has_children() {
            Role::Wrapper
        } else if has_manager {
            Role::Managed
        } else if facts.ledger.entry(it).lineage.is_daemon && !self.decisions.cuts(it.stdin) {
            Role::Daemon
        } else {
            Role::Job
        }
    }
}

/// The role and why.
impl fmt::Display for Role {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::CleanUp => "clean-up: it was started by a process that had had its signal",
            Self::Relay(Relay::ReadsLog) => "relay: it reads a log",
            Self::Relay(Relay::CopiesPipe) => "relay: it copies a pipe",
            Self::Relay(Relay::WorksForOne) => "relay: it works for a relay",
            Self::Relay(Relay::OutlivesWriters) => {
                "relay: it reads a pipe whose writers have ended"
            }
            Self::Wrapper => "wrapper: it would spoil the signal, so its children get it",
            Self::Managed => "managed: it is under a program that goes first, and may need it",
            Self::Daemon => "daemon: it has its own session, and a clean-up may need it",
            Self::Job => "job: it has no reason to wait",
        })
    }
}
