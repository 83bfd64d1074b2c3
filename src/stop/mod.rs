//! The stop rules. Nothing here makes a system call: events, the time and scans go in, and signals
//! to send come out. `timeline` says when, `roles` who, and `plan` how. Without a scan nothing here
//! allocates.

mod assessment;
mod freeze;
mod member;
mod members;
mod pipes;
mod plan;
mod roles;
mod shells;
mod timeline;

use std::time::Duration;

use crate::processes::{CROWD, Process, Scope, Table};
use crate::set::Set;
use crate::sys::{Signal, Target};
use assessment::{Assessment, Findings, History};
pub use member::{Member, Progress, Role};
use members::{Members, Send};
pub use pipes::{End, KeptEnd};
use plan::Round;
pub use plan::Step;
pub use timeline::{Deadline, Event, NEVER, Phase, Request, Rules, Timeline};

/// What can be learnt with no `/proc`.
#[derive(Clone, Copy, Debug, Default)]
pub struct KnownWithoutProc {
    /// The command's group (or the command alone), while it surely exists and is ours.
    pub command: Option<Target>,
    pub command_is_suspended: bool,
}

/// Whom a stop has told so far.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Told {
    Nobody,
    /// With no scan, so that the next one has to make a note of it.
    CommandUnseen,
    Command,
    /// Some that a signal to everyone would reach a second time.
    Others,
    EveryoneUnseen,
}

pub struct Stop {
    pub timeline: Timeline,
    /// In the order of the last table's entries.
    pub members: Vec<Member>,
    pub kept_ends: Vec<KeptEnd>,
    pub round: Round,
    history: History,
    told: Told,
}

impl Stop {
    pub fn new(rules: Rules) -> Self {
        let (members, kept_ends, round, history) = Default::default();
        let timeline = Timeline::new(rules);
        Self { timeline, members, kept_ends, round, history, told: Told::Nobody }
    }

    /// Whether no scan is needed if the command is alone: its role is plain, and so is its signal.
    pub fn could_tell_lone_command(&self) -> bool {
        self.told == Told::Nobody
            && !self.history.has_scanned
            && self.timeline.phase == Phase::Command
            && self.timeline.rules.scope == Scope::Namespace
            && self.timeline.forwarded.is_some_and(|request| request.signal == Signal::TERM)
    }

    pub fn tell_lone_command(&mut self, send: Send) {
        let Rules { command, single_child, .. } = self.timeline.rules;
        send(
            if single_child { Target::Process(command) } else { Target::Group(command) },
            Signal::TERM,
        );
        (self.told, self.history.has_scanned) = (Told::CommandUnseen, true);
    }

    /// Gives each process of a scan its role. `command_lived` is false if the command ended before
    /// that scan: its PID may be reused.
    pub fn assess(&mut self, table: &mut Table, command_lived: bool, now: Duration) {
        let Rules { command, single_child, .. } = self.timeline.rules;
        if single_child {
            table.set_apart(command);
        }
        let table = &*table;
        let command = (command_lived || table.get(command).is_none()).then_some(command);
        let mut known = std::mem::take(&mut self.members);
        if let Told::CommandUnseen | Told::EveryoneUnseen = self.told {
            let was_reached = |it: &&Process| {
                Some(if single_child { it.pid } else { it.group }) == command
                    || self.told == Told::EveryoneUnseen
            };
            known.retain(|it| !table.get(it.pid).iter().any(was_reached));
            known.extend(table.all().iter().filter(was_reached).map(Member::told_unseen));
            let session = table
                .get(self.timeline.rules.command)
                .map_or(self.timeline.rules.command, |it| it.session);
            self.history.clean_up_sessions.insert(session);
            self.told = if self.told == Told::CommandUnseen { Told::Command } else { self.told };
        }
        let (timeline, history, found) = (&self.timeline, &mut self.history, Findings::default());
        self.members = Assessment { table, timeline, history, command, now, found }.members(&known);

        let members = Members { table, list: &mut self.members };
        pipes::update(&mut self.kept_ends, &members, now);
        let timeline = &mut self.timeline;
        let is_held_open = |it: &Member| it.role == Role::Relay && it.due_at.is_none();
        let has_only_leftovers = !timeline.rules.wait_for_all
            && members.list.iter().any(|it| it.lineage.is_leftover)
            && members.list.iter().all(|it| it.lineage.is_leftover || is_held_open(it));
        timeline.leftovers_since =
            if has_only_leftovers { timeline.leftovers_since.min(now) } else { NEVER };
        let survives =
            |it: &&Process| [it.caught, it.ignored].iter().any(|it| it.contains(Signal::TERM));
        let survivors = table.all().iter().filter(survives).count();
        timeline.crowd = if survivors < CROWD { 0 } else { survivors as u32 };
    }

    /// Acts on the last scan.
    pub fn act(&mut self, table: &Table, now: Duration, send: Send) {
        let mut members = Members { table, list: &mut self.members };
        if self.round.step == Step::Idle && !self.round.has_frozen_everyone {
            members.nudge(send);
        }
        let is_repeating =
            self.told >= Told::Command && !matches!(self.round.step, Step::RunningTraps { .. });
        let has_told = self.round.advance(&mut members, &self.timeline, now, send);
        if is_repeating && (has_told || self.round.step == Step::Idle) {
            self.timeline.repeat = None;
        }
        let Rules { command, single_child, .. } = self.timeline.rules;
        for (entry, member) in members.all().filter(|(_, it)| has_told && it.is_told()) {
            let process = entry.process;
            let is_commands = command == if single_child { process.pid } else { process.group };
            let told = if is_commands { Told::Command } else { Told::Others };
            self.told = if told > self.told { told } else { self.told };
            if !process.is_shell || member.signal.is_some_and(|it| table.may_trap(process, it)) {
                self.history.clean_up_sessions.insert(process.session);
            }
        }
    }

    /// With no scan, there are only plain signals: one to the command's group, and once that is
    /// gone, one from PID 1 to everyone.
    pub fn act_without_proc(&mut self, known: KnownWithoutProc, send: Send) {
        self.round.finish(&mut self.members, send);
        let timeline = &mut self.timeline;
        let first = timeline.forwarded.map(|it| it.signal).or(timeline.rules.rewritten_term);
        let may_tell_everyone = timeline.phase == Phase::Everyone
            && timeline.rules.scope == Scope::Namespace
            && match self.told {
                Told::Nobody => first == Some(Signal::TERM),
                Told::CommandUnseen | Told::Command => known.command.is_none(),
                Told::Others | Told::EveryoneUnseen => false,
            };
        if may_tell_everyone {
            self.told = Told::EveryoneUnseen;
            return send(Target::Everyone, Signal::TERM);
        }
        let is_first = self.told == Told::Nobody;
        let signal = if is_first { first } else { timeline.repeat.take().map(|it| it.signal) };
        self.told = if is_first { Told::CommandUnseen } else { self.told };
        if let Some(command) = known.command {
            let wake_up = known.command_is_suspended.then_some(Signal::CONT);
            signal.into_iter().chain(wake_up).for_each(|signal| send(command, signal));
        }
    }

    /// KILL for everything in scope.
    pub fn kill(&mut self, table: Option<&Table>, known: KnownWithoutProc, send: Send) {
        match (self.timeline.rules.scope, table) {
            (Scope::Namespace, _) => send(Target::Everyone, Signal::KILL),
            (_, None) => known.command.into_iter().for_each(|target| send(target, Signal::KILL)),
            (_, Some(table)) => {
                let mut killed = Set::default();
                for &Process { pid, group, shares_group, .. } in table.all() {
                    if shares_group {
                        send(Target::Process(pid), Signal::KILL);
                    } else if killed.insert(group) {
                        send(Target::Group(group), Signal::KILL);
                    }
                }
            }
        }
        self.round.finish(&mut self.members, send);
    }

    /// The next time at which the rules change with no event.
    pub fn next_alarm(&self, after: Duration) -> Duration {
        let timeline = &self.timeline;
        if timeline.phase == Phase::Killing {
            return timeline.give_up_at();
        }
        let waits = self.members.iter().filter_map(|member| member.due_at);
        let waits = waits.chain(self.kept_ends.iter().map(|kept| match kept.end {
            End::Write { until } => until,
            End::Read { .. } => NEVER,
        }));
        let alarms = waits.chain([timeline.last_call(), timeline.daemons_call()]);
        alarms.filter(|&at| at > after).fold(timeline.deadline().at, Duration::min)
    }
}
