//! Works out from a scan where each process comes from, whether the stop has reached it, and which
//! signal it is to get. `roles` has the rest.

use super::roles::Role;
use super::{Member, Members, Phase, Progress, Stop};
use crate::processes::{Process, Table};
use crate::set::Set;
use crate::sys::{Signal, Target};

/// What has been worked out from the last scan.
#[derive(Default)]
pub struct Findings {
    /// Processes with a child, and those with a child in another group.
    pub parents: Set,
    pub group_starters: Set,
    /// Pipes that a process in scope writes to.
    pub written: Set,
    /// Pipes that carry somebody's stderr, or a relay's copy of it.
    pub logs: Set,
    /// Pipes whose stream is about to be cut short.
    pub cut: Set,
    /// The sessions of the scan before, and those in which a member may have forked unseen.
    pub known_sessions: Set,
    pub forking_sessions: Set,
    /// Groups that may have a clean-up, and no such member.
    pub told_groups: Set,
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

impl Stop {
    /// `command_lived` is false if the command ended before this scan: its PID may be reused.
    pub fn assess(&mut self, table: &Table, command_lived: bool) {
        let (command, known) = (self.timeline.rules().command, std::mem::take(&mut self.members));
        self.command = (command_lived || table.get(command).is_none()).then_some(command);
        self.survey(table, &known);
        // A finding can change an earlier member's role, so this repeats until there is no new one.
        let count = |it: &Findings| (it.logs.size(), it.cut.size(), it.left);
        let (order, mut last_count) = (table.parents_first(), None);
        while last_count != Some(count(&self.found)) {
            last_count = Some(count(&self.found));
            self.members.begin_anew(order.len());
            for process in &order {
                let before = known.place_of(process.pid).and_then(|at| known.list.get(at));
                self.add(process, before.filter(|it| it.started == process.started), table);
            }
            let left = self.members.list.iter().map(|it| match it.role {
                Role::Relay => Left::Relays,
                _ if it.is_daemon || it.is_leftover => Left::DaemonsOrLeftovers,
                _ => Left::Job,
            });
            self.found.left = left.fold(Left::Relays, Left::min).max(self.found.left);
        }
        (self.knows_its_members, self.told_unseen) = (true, None);
        self.update_kept_ends();

        let (members, timeline) = (&self.members, &mut self.timeline);
        let is_held_open = |it: &Member| it.role == Role::Relay && it.due_at.is_none();
        let has_only_leftovers = members.any(|it| it.is_leftover)
            && !members.any(|it| !it.is_leftover && !is_held_open(it));
        let survives =
            |it: &&Member| it.caught.contains(Signal::TERM) || it.ignored.contains(Signal::TERM);
        let survivors = members.list.iter().filter(survives).count();
        timeline.note_who_is_left(has_only_leftovers, survivors);
    }

    fn survey(&mut self, table: &Table, known: &Members) {
        let known_sessions = known.set_of(|it| it.session);
        let forking_sessions = known.set_of(|it| it.may_fork_unseen.then_some(it.session));
        let forking = known.set_of(|it| it.may_fork_unseen.then_some(it.group));
        let told_groups =
            known.set_of(|it| (it.may_clean_up && !forking.contains(it.group)).then_some(it.group));
        let mut found =
            Findings { known_sessions, forking_sessions, told_groups, ..Findings::default() };
        self.clean_up_sessions
            .extend(known.list.iter().map(|it| it.may_clean_up.then_some(it.session)));
        self.job_sessions.extend([Some(table.init.session), self.command]);
        for it in &table.processes {
            if let Some(parent) = table.parent_of(it) {
                found.parents.insert(parent.pid);
                found.group_starters.insert((parent.group != it.group).then_some(parent.pid));
            }
            let execs_session = (it.parent == 0).then_some(it.session);
            found.written.extend([it.stdout, it.stderr].into_iter().filter(|&out| out != it.stdin));
            found.logs.insert(it.stderr);
            found.known_sessions.insert(execs_session);
            self.job_sessions.insert(execs_session);
        }
        let command = self.timeline.rules().command;
        let session = table.get(command).map_or(command, |it| it.session);
        self.clean_up_sessions.insert(self.told_unseen.map(|_| session));
        (self.found, self.init) = (found, table.init);
    }

    fn add(&mut self, process: &Process, before: Option<&Member>, table: &Table) {
        let parent_at = table.parent_of(process).and_then(|it| self.members.place_of(it.pid));
        let mut it = before.copied().unwrap_or_default();
        (it.process, it.parent_at, it.signal) = (*process, parent_at, None);
        it.process.is_prompt |= before.is_some_and(|it| it.is_prompt);
        self.trace_lineage(&mut it);
        if self.was_told_unseen(&it) && it.progress < Progress::Told {
            (it.progress, it.logged, it.may_clean_up) = (Progress::Told, Some(it.role), true);
        }
        (it.role, it.reason) = self.role(&it, before.is_none());

        if it.progress < Progress::Told && self.is_within_reach(&it) {
            it.due_at = self.due_at(&it);
            it.progress = if self.is_due(&it) { Progress::Due } else { Progress::Waiting };
            it.signal = self.signal_for(&it).filter(|_| it.progress == Progress::Due);
            let heeds = it.signal.is_some_and(|signal| !it.ignored.contains(signal));
            it.manages = heeds && !it.is_shell && self.has_all_roles(&it);
        }
        // A job that merely shares the command's group, as GitLab's does, is told only once.
        let takes_repeats = it.is_addressee && (it.is_family || self.timeline.rules().wait_for_all);
        let is_past = it.progress >= Progress::Told || it.role == Role::CleanUp;
        if self.timeline.repeat().is_some() && takes_repeats && is_past {
            it.signal = self.signal_for(&it);
        }

        if it.role == Role::CleanUp {
            it.is_daemon &= parent_at.is_some();
            self.clean_up_sessions.insert(it.session);
        }
        let relays = |pipes: &Set| it.role == Role::Relay && pipes.contains(it.stdin);
        let is_cut = it.progress == Progress::Due || relays(&self.found.cut);
        self.found.logs.insert(relays(&self.found.logs).then_some(it.stdout));
        self.found.cut.insert(is_cut.then_some(it.stdout));
        self.members.push(it);
    }

    fn trace_lineage(&self, it: &mut Member) {
        let (rules, is_command) = (self.timeline.rules(), Some(it.pid) == self.command);
        let parent = self.members.parent_of(it);
        let is_orphan = parent.is_none() && it.parent != 0 && !is_command;
        if it.progress == Progress::OutOfReach {
            let is_apart = is_orphan && !self.job_sessions.contains(it.session);
            it.is_daemon = parent.map_or(is_apart, |parent| parent.is_daemon);
        }
        it.is_in_other_group = parent.is_some_and(|parent| parent.group != it.group);
        it.is_family |= is_command;
        it.is_leftover |= is_orphan && self.is_untouched() && it.ignored.contains(Signal::TERM);
        it.is_addressee |= is_command || (Some(it.group) == self.command && !rules.single_child);
        it.process.shares_group |= rules.single_child && it.pid == rules.command;
        // A prompt ignores whatever is passed on to it.
        let manager = parent.and_then(|it| it.manages.then_some(it.progress).or(it.manager));
        it.manager = manager.filter(|_| !it.is_prompt);

        let Some(parent) = parent else { return };
        let is_its_job = parent.is_prompt && parent.is_family && parent.session == it.session;
        let is_in_job = parent.group == it.group && !rules.single_child;
        it.is_addressee |=
            parent.is_addressee && (parent.role == Role::Wrapper || is_its_job || is_in_job);
        it.is_family |= parent.is_family;
        it.is_leftover |= parent.is_leftover;
    }

    fn was_told_unseen(&self, it: &Member) -> bool {
        self.told_unseen.is_some_and(|target| match target {
            Target::Process(_) => Some(it.pid) == self.command,
            Target::Group(_) => Some(it.group) == self.command,
            Target::Everyone => true,
        })
    }

    fn is_within_reach(&self, it: &Member) -> bool {
        let (rules, phase, now) =
            (self.timeline.rules(), self.timeline.phase(), self.timeline.now());
        let is_called = !it.is_family && now >= self.timeline.last_call();
        it.progress > Progress::OutOfReach
            || it.is_addressee
            || it.manager.is_some()
            || phase == Phase::Everyone
            || (!rules.single_child && (is_called || self.found.cut.contains(it.stdin)))
    }

    /// The stop signal goes to the command's group or, if it is the image's, to its family. Everyone
    /// else gets TERM, as does a process that would ignore it.
    fn signal_for(&self, it: &Member) -> Option<Signal> {
        let repeat = self.timeline.repeat().filter(|_| it.progress != Progress::Due);
        let signal = match repeat.or(self.timeline.forwarded()) {
            Some(request) if request.is_images => it.is_family.then_some(request.signal),
            Some(request) => it.is_addressee.then_some(request.signal),
            None if it.is_addressee => Some(self.timeline.rules().rewritten_term?),
            None => None,
        };
        let takes = |&signal: &Signal| match self.init.is_under_gvisor() {
            true => !it.is_shell,
            false if it.caught.contains(signal) || it.blocked.contains(signal) => true,
            false => !it.ignored.contains(signal) && !signal.is_ignored_by_default(),
        };
        signal.filter(takes).or(Some(Signal::TERM))
    }
}
