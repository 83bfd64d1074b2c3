//! Who: the role of each process, and so when it is told.

use std::time::Duration;

use super::assessment::{Assessment, Left, Subject};
use super::member::{Member, Progress, Role};
use crate::processes::{Children, Input, Process, Stream};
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

impl Assessment<'_> {
    /// The first role that fits, and the reason. A process keeps any role but the last two.
    pub fn role(&self, it: Subject, member: &Member) -> (Role, &'static str) {
        let has_all_roles = !member.lineage.is_family || self.timeline.rules.parents_first;
        if let Some(before) = it.before
            && (before.is_told() || !matches!(before.role, Role::Daemon | Role::Job))
        {
            (before.role, before.reason)
        } else if it.before.is_none() && self.history.has_scanned && self.is_clean_up(it) {
            (Role::CleanUp, "was started by a process that had been told")
        } else if let Some(reason) = self.relay_reason(it) {
            (Role::Relay, reason)
        } else if has_all_roles
            && it.process.is_named(WRAPPERS)
            && it.entry.children != Children::None
        {
            (Role::Wrapper, "would multiply the signal, so its child is told in its place")
        } else if member.lineage.manager.is_some() {
            (Role::Managed, "descends from a program that is told first, and may need it")
        } else if member.lineage.is_daemon && !member.input_is_cut {
            (Role::Daemon, "runs in a session of its own, and the job's clean-up may need it")
        } else {
            (Role::Job, "has no reason to wait")
        }
    }

    /// Whether a process within reach is to be told now.
    pub fn is_due(&self, it: Subject, member: &Member) -> bool {
        let is_time = member.due_at.is_some_and(|at| self.now >= at);
        match member.role {
            Role::CleanUp | Role::Wrapper => false,
            Role::Relay => is_time,
            Role::Managed => {
                member.lineage.manager.is_none()
                    || self.now >= self.timeline.last_call()
                    || (is_time && surely_had_no_signal(it.process))
            }
            Role::Daemon => {
                self.found.left != Left::Job || self.now >= self.timeline.daemons_call()
            }
            Role::Job => true,
        }
    }

    /// For a process that the scan before did not show. Those that were told were frozen until
    /// all their children were known, so a new child of theirs came after the signal.
    fn is_clean_up(&self, Subject { process, parent, .. }: Subject) -> bool {
        let (found, history, session) = (&self.found, &self.history, process.session);
        match parent {
            Some((_, it)) => it.role == Role::CleanUp || (it.is_told() && !it.may_fork_unseen),
            None if process.parent == 0 || Some(process.pid) == self.command => false,
            // An orphan. Its session tells whose it can be, unless that is new too.
            None if history.clean_up_sessions.contains(session) => {
                !found.forking_sessions.contains(session)
            }
            None => {
                history.clean_up_sessions.size() > 0
                    && found.forking_sessions.size() == 0
                    && !found.known_sessions.contains(session)
            }
        }
    }

    fn relay_reason(&self, it: Subject) -> Option<&'static str> {
        let Subject { entry, process, parent, .. } = it;
        if Some(process.pid) == self.command || process.parent == 0 {
            return None;
        }
        let is_piped = matches!(process.stdin, Stream::Pipe(_) | Stream::Unknown);
        let is_filter = !process.is_shell
            && entry.children == Children::None
            && !process.is_named(WORKER_POOLS)
            && !process.writes_to(process.stdin);
        // A tee that is spared for its name alone may carry data, so what it feeds is not spared.
        let serves_relay = parent.is_some_and(|(relay, member)| {
            let may_carry_data = relay.is_named("tee") && !relay.stdin.is_in(&self.found.logs);
            member.role == Role::Relay && !may_carry_data && !process.writes_to(relay.stdin)
        });
        // After a stop signal this would be `echo yes | terraform`, which must not wait.
        let is_finishing =
            process.input == Input::Ended && parent.is_none() && !self.timeline.had_stop_signal();
        if is_filter && process.stdin.is_in(&self.found.logs) {
            Some("reads a log")
        } else if is_piped && process.is_named("tee") {
            Some("copies a pipe")
        } else if serves_relay {
            Some("works for a relay")
        } else {
            is_finishing.then_some("reads a pipe whose writers have ended by themselves")
        }
    }

    /// When a wait that only time can end is over.
    pub fn due_at(&self, it: Subject, member: &Member) -> Option<Duration> {
        let Subject { entry, process, parent, .. } = it;
        if member.role == Role::Relay {
            if let Some((_, relay)) = parent.filter(|(_, it)| it.role == Role::Relay) {
                return relay.due_at;
            }
            // The writer may be another user's, or have parked the pipe for a redirection.
            let may_be_fed = member.is_fed
                || (self.found.left != Left::Relays
                    && (process.input == Input::Open || process.stdin == Stream::Unknown));
            let at = self.timeline.patience(self.now, RELAY_PATIENCE, 2);
            return member.due_at.or(Some(at)).filter(|_| !may_be_fed);
        }
        // A shell puts its trap off until its foreground child ends, which a forwarder waits for.
        let shell = entry.parent.and_then(|at| self.table.at(at));
        let blocks_trap = member.lineage.manager == Some(Progress::Due)
            && shell.is_some_and(|shell| {
                self.table.may_trap(shell.process, Signal::TERM)
                    && self.table.parent_of(shell).is_some_and(|it| it.is_named(FORWARDERS))
            });
        let wrapper =
            parent.filter(|(wrapper, it)| it.role == Role::Wrapper && wrapper.is_foreground);
        let wrappers = wrapper.and_then(|(_, it)| it.due_at);
        blocks_trap.then(|| self.now.saturating_add(FORWARDING)).or(wrappers).or(member.due_at)
    }
}

/// For a living child of a shell. With no handler it would be dead, and a trap cannot have run while
/// a foreground command does.
fn surely_had_no_signal(process: &Process) -> bool {
    !process.caught.contains(Signal::TERM) || process.is_foreground
}
