//! What each process is to the stop.

use std::fmt;

use super::decisions::Judge;
use super::relays::Relay;
use super::tree::{Disposition, Node};
use super::{Facts, Order};
use crate::processes::{Kind, Session};
use crate::sys::Signal;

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

impl Role {
    /// Whether it is to end with no signal from this stop.
    pub fn is_left_to_finish(self) -> bool {
        matches!(self, Self::Cancelled | Self::CleanUp)
    }

    pub fn is_relay(self) -> bool {
        matches!(self, Self::Relay(_))
    }
}

impl Facts<'_> {
    /// The role that history has fixed, if it has. What showed a role may not last.
    pub fn settled_role(&self, it: Node) -> Option<Role> {
        let entry = self.ledger.entry(it);
        match entry.last.role {
            _ if entry.lineage.is_cancelled => Some(Role::Cancelled),
            _ if entry.lineage.is_late_daemon => Some(Role::Daemon),
            _ if entry.lineage.is_clean_up => Some(Role::CleanUp),
            role if entry.has_had_signal() => Some(role),
            role @ (Role::Relay(_) | Role::Wrapper) => Some(role),
            _ => None,
        }
    }

    /// By default the command's own family is signalled together, as dumb-init signals it.
    pub fn has_all_roles(&self, it: Node) -> bool {
        !self.ledger.entry(it).lineage.is_family
            || self.timeline.rules().order == Order::ParentsFirst
    }

    /// Whether a wrapper that jobinit knows by name would have that role in its place.
    fn knows_wrappers(&self, it: Node) -> bool {
        !self.ledger.entry(it).lineage.is_family || self.timeline.rules().order != Order::WholeGroup
    }

    pub fn is_named_wrapper(&self, it: Node) -> bool {
        self.timeline.rules().wrappers.contains(it.name())
            || (it.runs(Kind::TaskRunner) && self.knows_wrappers(it))
    }
}

impl Judge<'_> {
    /// The first role that fits.
    pub fn role(&self, it: Node, manager: Option<Node>) -> Role {
        let (facts, entry) = (self.facts, self.facts.ledger.entry(it));
        if let Some(role) = facts.settled_role(it) {
            return role;
        }
        if let Some(relay) = self.relays.of(it) {
            return Role::Relay(relay);
        }
        let is_known_wrapper = it.is(Kind::IdleGuard)
            || (facts.knows_wrappers(it) && it.is(Kind::Wrapper) && !it.is_shell);
        let is_wrapper = is_known_wrapper || facts.is_named_wrapper(it) || self.would_hang_up(it);
        if is_wrapper && it.has_children() {
            return Role::Wrapper;
        }
        match (manager, entry.last.role) {
            (Some(shell), _) if shell.is_shell => Role::Helper,
            (Some(manager), _) if !facts.has_all_roles(manager) => Role::Claimed,
            (Some(manager), _) if self.is_step(it, manager) => Role::Step,
            (Some(_), _) => Role::Managed,
            // What it waited for is over.
            (None, role @ (Role::Helper | Role::Step | Role::Managed | Role::Claimed)) => role,
            _ if entry.lineage.is_daemon && !self.decisions.cuts(it.stdin) => Role::Daemon,
            _ => Role::Job,
        }
    }

    /// As the shell of `script -c` does: when it dies, the kernel sends its terminal's jobs HUP.
    fn would_hang_up(&self, it: Node) -> bool {
        let leads_terminal = it.is_shell && it.has_terminal && it.session == Session(it.pid);
        leads_terminal
            && it.disposition(Signal::TERM) == Disposition::Default
            && it.parent().is_some_and(|parent| self.decisions.of(parent).role == Role::Wrapper)
    }

    fn is_step(&self, it: Node, manager: Node) -> bool {
        let child = self.with_wrappers(it);
        let can_be_watched = self.facts.tree.platform.shows_signals && child.parent == manager.pid;
        can_be_watched && child.is_run_as_step_of(&manager) && !it.listening.at_all()
    }

    /// The outermost of the wrappers around it, or else itself.
    pub fn with_wrappers<'a>(&self, it: Node<'a>) -> Node<'a> {
        let is_wrapper = |&it: &Node| self.decisions.of(it).role == Role::Wrapper;
        it.ancestors().take_while(is_wrapper).last().unwrap_or(it)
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
            Self::Job => "job: it fits no other role",
        })
    }
}
