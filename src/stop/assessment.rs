//! Works out from a scan where each process comes from, whether the stop has reached it, and which
//! signal it is to get. `roles` has the rest.

use std::time::Duration;

use super::member::{Lineage, Member, Progress, Role};
use super::timeline::{Phase, Timeline};
use crate::processes::{Entry, Process, Table};
use crate::set::Set;
use crate::sys::{Pid, Signal};

/// What the stop has learnt so far, beyond its members.
#[derive(Default)]
pub struct History {
    /// The command's session and those of execs.
    job_sessions: Set,
    /// The sessions in which a process that could start a clean-up has been told.
    pub clean_up_sessions: Set,
    pub has_scanned: bool,
}

/// One scan, and what has been worked out from it so far.
pub struct Assessment<'a> {
    pub table: &'a Table,
    pub timeline: &'a Timeline,
    pub history: &'a mut History,
    /// `None` if the command ended before this scan and its PID has been reused.
    pub command: Option<Pid>,
    pub now: Duration,
    pub found: Findings,
}

#[derive(Default)]
pub struct Findings {
    /// Pipes that a process in scope writes to.
    written: Set,
    /// Pipes that carry somebody's stderr, or a relay's copy of it.
    pub logs: Set,
    /// Pipes whose stream is about to be cut short.
    cut: Set,
    pub known_sessions: Set,
    /// The sessions of members that may have forked unseen.
    pub forking_sessions: Set,
    pub left: Left,
}

/// The most important kind of process that is left.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Left {
    #[default]
    Job,
    DaemonsOrLeftovers,
    Relays,
}

/// A process with what is known of it and of its parent.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub entry: Entry<'a>,
    pub process: &'a Process,
    pub before: Option<&'a Member>,
    pub parent: Option<(&'a Process, &'a Member)>,
}

impl Assessment<'_> {
    /// The members, parents first. A finding can change a role earlier in that order, so the work
    /// is repeated until there is no new one.
    pub fn members(mut self, known: &[Member]) -> Vec<Member> {
        self.survey(known);
        let mut before = vec![None; self.table.all().len()];
        for member in known {
            let place = self.table.place_of(member.pid, member.started);
            place.and_then(|at| before.get_mut(at)).into_iter().for_each(|it| *it = Some(member));
        }
        let mut members = Vec::with_capacity(self.table.all().len());
        loop {
            let findings = self.found.logs.size() + self.found.cut.size();
            members.clear();
            for entry in self.table.parents_first() {
                let parent =
                    self.table.parent_of(entry).zip(entry.parent.and_then(|at| members.get(at)));
                let before = before.get(entry.place).copied().flatten();
                members.push(self.member(Subject {
                    entry,
                    process: entry.process,
                    before,
                    parent,
                }));
            }
            let left = members.iter().map(kind).min().unwrap_or(Left::Relays).max(self.found.left);
            if std::mem::replace(&mut self.found.left, left) == left
                && findings == self.found.logs.size() + self.found.cut.size()
            {
                self.history.has_scanned = true;
                return members;
            }
        }
    }

    fn lineage(
        &self,
        Subject { process, before, parent, .. }: Subject,
        is_prompt: bool,
    ) -> Lineage {
        let is_command = Some(process.pid) == self.command;
        let is_orphan = parent.is_none() && process.parent != 0 && !is_command;
        let inherited = parent.map(|(_, member)| member.lineage);
        let mut lineage = before.map(|it| it.lineage).or(inherited).unwrap_or_default();
        lineage.is_family |= is_command;
        lineage.is_leftover |=
            is_orphan && !self.history.has_scanned && process.ignored.contains(Signal::TERM);
        if before.is_none_or(|it| it.progress == Progress::OutOfReach) {
            let is_apart = is_orphan && !self.history.job_sessions.contains(process.session);
            lineage.is_daemon = inherited.map_or(is_apart, |it| it.is_daemon);
        }
        // A prompt ignores whatever is passed on to it.
        lineage.manager = parent
            .filter(|_| !is_prompt)
            .and_then(|(_, it)| it.manages.then_some(it.progress).or(it.lineage.manager));
        lineage
    }

    fn is_addressee(&self, Subject { process, parent, .. }: Subject) -> bool {
        let is_in_group = Some(process.group) == self.command && !self.timeline.rules.single_child;
        Some(process.pid) == self.command
            || is_in_group
            || parent.is_some_and(|(parent, it)| {
                let is_job =
                    it.is_prompt && it.lineage.is_family && parent.session == process.session;
                let is_in_job = parent.group == process.group && !self.timeline.rules.single_child;
                it.is_addressee && (it.role == Role::Wrapper || is_job || is_in_job)
            })
    }

    fn is_within_reach(&self, member: &Member) -> bool {
        let Timeline { rules, phase, .. } = self.timeline;
        let is_called = !member.lineage.is_family && self.now >= self.timeline.last_call();
        member.is_addressee
            || member.lineage.manager.is_some()
            || *phase == Phase::Everyone
            || (!rules.single_child && (is_called || member.input_is_cut))
    }

    /// The stop signal goes to the command's group or, if it is the image's, to its family. Everyone
    /// else gets TERM, as does a process that would ignore it.
    fn signal_for(&self, process: &Process, member: &Member) -> Option<Signal> {
        let request = self.timeline.repeat.filter(|_| member.progress != Progress::Due);
        let signal = match request.or(self.timeline.forwarded) {
            Some(it) if it.is_images => member.lineage.is_family.then_some(it.signal),
            Some(it) => member.is_addressee.then_some(it.signal),
            None if member.is_addressee => Some(self.timeline.rules.rewritten_term?),
            None => None,
        };
        let takes = |&signal: &Signal| match self.table.shows_masks() {
            true if process.caught.contains(signal) || process.blocked.contains(signal) => true,
            true => !process.ignored.contains(signal) && !signal.is_ignored_by_default(),
            false => !process.is_shell,
        };
        signal.filter(takes).or(Some(Signal::TERM))
    }

    fn member(&mut self, it: Subject) -> Member {
        let (process, rules) = (it.process, &self.timeline.rules);
        let mut member = it.before.copied().unwrap_or_default();
        (member.pid, member.started, member.session) =
            (process.pid, process.started, process.session);
        member.is_prompt |= process.is_prompt;
        member.is_addressee |= self.is_addressee(it);
        member.is_fed = process.stdin.is_in(&self.found.written);
        member.input_is_cut = process.stdin.is_in(&self.found.cut);
        member.lineage = self.lineage(it, member.is_prompt);
        (member.role, member.reason) = self.role(it, &member);
        member.signal = None;

        if !member.is_told()
            && (member.progress > Progress::OutOfReach || self.is_within_reach(&member))
        {
            member.due_at = self.due_at(it, &member);
            member.progress =
                if self.is_due(it, &member) { Progress::Due } else { Progress::Waiting };
            member.signal =
                self.signal_for(process, &member).filter(|_| member.progress == Progress::Due);
            member.manages = member.signal.is_some_and(|signal| !process.ignored.contains(signal))
                && !process.is_shell
                && (!member.lineage.is_family || rules.parents_first);
        }
        // A job that merely shares the command's group, as GitLab's does, is told only once.
        if self.timeline.repeat.is_some()
            && member.is_addressee
            && (member.lineage.is_family || rules.wait_for_all)
            && (member.is_told() || member.role == Role::CleanUp)
        {
            member.signal = self.signal_for(process, &member);
        }

        if member.role == Role::CleanUp {
            member.lineage.is_daemon = it.parent.is_some() && member.lineage.is_daemon;
            self.history.clean_up_sessions.insert(process.session);
        }
        let is_relay = member.role == Role::Relay;
        if is_relay && process.stdin.is_in(&self.found.logs) {
            process.stdout.add_to(&mut self.found.logs);
        }
        if member.progress == Progress::Due || (is_relay && member.input_is_cut) {
            process.stdout.add_to(&mut self.found.cut);
        }
        member
    }

    fn survey(&mut self, known: &[Member]) {
        let (found, job_sessions) = (&mut self.found, &mut self.history.job_sessions);
        job_sessions.insert(self.table.init.session);
        self.command.map(|command| job_sessions.insert(command));
        for process in self.table.all() {
            for output in [process.stdout, process.stderr] {
                if output != process.stdin {
                    output.add_to(&mut found.written);
                }
            }
            process.stderr.add_to(&mut found.logs);
            if process.parent == 0 {
                job_sessions.insert(process.session);
                found.known_sessions.insert(process.session);
            }
        }
        for member in known {
            found.known_sessions.insert(member.session);
            if member.may_fork_unseen {
                found.forking_sessions.insert(member.session);
            }
        }
    }
}

fn kind(member: &Member) -> Left {
    match member.lineage {
        _ if member.role == Role::Relay => Left::Relays,
        Lineage { is_daemon: false, is_leftover: false, .. } => Left::Job,
        _ => Left::DaemonsOrLeftovers,
    }
}
