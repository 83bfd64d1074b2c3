//! Who: the role of each process, and so when it is told.

use std::time::Duration;

use super::assess::Left;
use super::{Member, Progress, Stop};
use crate::processes::Stream;
use crate::sys::Signal;

const WRAPPERS: &str = "timeout su runuser";
/// These read a log and may have no child yet, but they are there to start workers.
const WORKER_POOLS: &str = "xargs parallel";
/// These pass a signal to their children alone, and wait.
const FORWARDERS: &str = "make gmake npm sudo tini tini-static";
/// How long a relay gets to finish once nothing writes to it.
const RELAY_PATIENCE: Duration = Duration::from_secs(1);
/// Time for a forwarder to pass its signal on.
const FORWARDING: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    CleanUp,
    Relay,
    Wrapper,
    Managed,
    Daemon,
    #[default]
    Job,
}

impl Stop {
    /// The first role that fits, and the reason. A process keeps any role but the last two.
    pub(super) fn role(&self, it: &Member, is_new: bool) -> (Role, &'static str) {
        if it.progress >= Progress::Told || !matches!(it.role, Role::Daemon | Role::Job) {
            (it.role, it.reason)
        } else if is_new && self.knows_its_members && self.is_clean_up(it) {
            (Role::CleanUp, "clean-up: it was started by a process that had been told")
        } else if let Some(reason) = self.relay_reason(it) {
            (Role::Relay, reason)
        } else if self.has_all_roles(it)
            && it.is_named(WRAPPERS)
            && self.found.parents.contains(it.pid)
        {
            (Role::Wrapper, "wrapper: it would multiply the signal, so its child is told")
        } else if it.manager.is_some() {
            (Role::Managed, "managed: it is under a program that is told first, and may need it")
        } else if it.is_daemon && !self.found.cut.contains(it.stdin) {
            (Role::Daemon, "daemon: it has its own session, and a clean-up may need it")
        } else {
            (Role::Job, "job: it has no reason to wait")
        }
    }

    /// Whether a process within reach is to be told now.
    pub(super) fn is_due(&self, it: &Member) -> bool {
        let timeline = &self.timeline;
        let is_time = it.due_at.is_some_and(|at| timeline.now() >= at);
        // Had its shell passed the signal on, it would be dead unless it has a handler. And no trap
        // runs while a foreground command does.
        let had_no_signal = !it.caught.contains(Signal::TERM) || it.is_foreground;
        match it.role {
            Role::CleanUp | Role::Wrapper => false,
            Role::Relay => is_time,
            Role::Managed if it.manager.is_none() => true,
            Role::Managed => timeline.now() >= timeline.last_call() || (is_time && had_no_signal),
            Role::Daemon => {
                self.found.left != Left::Job || timeline.now() >= timeline.daemons_call()
            }
            Role::Job => true,
        }
    }

    /// By default the command's own family is told together, as dumb-init tells it.
    pub(super) fn has_all_roles(&self, it: &Member) -> bool {
        !it.is_family || self.timeline.rules().parents_first
    }

    /// For a process that the scan before did not show. Those that were told were frozen until
    /// all their children were known, so a new child of theirs came after the signal.
    fn is_clean_up(&self, it: &Member) -> bool {
        let (found, clean_up_sessions) = (&self.found, &self.clean_up_sessions);
        match self.members.parent_of(it) {
            Some(parent) if parent.role == Role::CleanUp => true,
            Some(parent) => parent.progress >= Progress::Told && !parent.may_fork_unseen,
            None if it.parent == 0 || Some(it.pid) == self.command => false,
            // An orphan. Its group or its session tells whose it can be, unless those are new too.
            None if found.told_groups.contains(it.group) => true,
            None if clean_up_sessions.contains(it.session) => {
                !found.forking_sessions.contains(it.session)
            }
            None if found.known_sessions.contains(it.session) => false,
            None => clean_up_sessions.size() > 0 && found.forking_sessions.size() == 0,
        }
    }

    fn relay_reason(&self, it: &Member) -> Option<&'static str> {
        let (logs, parent) = (&self.found.logs, self.members.parent_of(it));
        let starts_workers = self.found.parents.contains(it.pid) || it.is_named(WORKER_POOLS);
        // A tee that is spared for its name alone may carry data, so what it feeds is not spared.
        let serves_relay = parent.is_some_and(|relay| {
            let may_carry_data = relay.is_named("tee") && !logs.contains(relay.stdin);
            relay.role == Role::Relay && !may_carry_data && !it.writes_to(relay.stdin)
        });
        if Some(it.pid) == self.command || it.parent == 0 {
            None
        } else if logs.contains(it.stdin)
            && !(it.is_shell || starts_workers || it.writes_to(it.stdin))
        {
            Some("relay: it reads a log")
        } else if matches!(it.stdin, Stream::Pipe(_) | Stream::Unknown) && it.is_named("tee") {
            Some("relay: it copies a pipe")
        } else if serves_relay {
            Some("relay: it works for a relay")
        } else {
            // After a stop signal this would be `echo yes | terraform`, which must not wait.
            (it.input_is_open == Some(false)
                && parent.is_none()
                && !self.timeline.has_had_stop_signal())
            .then_some("relay: it reads a pipe whose writers have ended by themselves")
        }
    }

    /// When a wait that only time can end is over.
    pub(super) fn due_at(&self, it: &Member) -> Option<Duration> {
        let (timeline, parent) = (&self.timeline, self.members.parent_of(it));
        // The writer may be another user's, or have parked the pipe for a redirection.
        let may_be_fed = it.input_is_open == Some(true) || it.stdin == Stream::Unknown;
        // A shell puts its trap off until its foreground child ends, which a forwarder waits for.
        let blocks_trap = |shell| {
            let is_forwarded =
                self.members.parent_of(shell).is_some_and(|it| it.is_named(FORWARDERS));
            it.manager == Some(Progress::Due) && is_forwarded && self.may_trap(shell, Signal::TERM)
        };
        match (it.role, parent) {
            (Role::Relay, Some(parent)) if parent.role == Role::Relay => parent.due_at,
            (Role::Relay, _) if self.found.written.contains(it.stdin) => None,
            (Role::Relay, _) if may_be_fed && self.found.left != Left::Relays => None,
            (Role::Relay, _) => {
                it.due_at.or(Some(timeline.patience(timeline.now(), RELAY_PATIENCE, 2)))
            }
            (_, Some(shell)) if blocks_trap(shell) => {
                Some(timeline.now().saturating_add(FORWARDING))
            }
            (_, Some(parent)) if parent.role == Role::Wrapper && parent.is_foreground => {
                parent.due_at.or(it.due_at)
            }
            _ => it.due_at,
        }
    }
}
