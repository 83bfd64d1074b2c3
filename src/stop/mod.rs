//! The stop rules. Nothing here makes a system call: events, the time and scans go in, and a plan of
//! signals comes out. `timeline` says when, `roles` who, and `plan` how.

mod assess;
mod freeze;
mod member;
mod pace;
mod pipes;
mod plan;
mod roles;
mod shells;
mod timeline;

use std::time::Duration;

use crate::processes::{Process, Scan, Scope};
use crate::set::Set;
use crate::sys::{Pid, Signal, Target};
pub use member::{Member, Members, Progress};
pub use timeline::{Deadline, Event, NEVER, Phase, Request, Rules, Timeline};
use {freeze::Freeze, roles::Role};
pub use {pipes::KeptEnd, plan::Step};

/// What can be learnt with no `/proc`.
#[derive(Clone, Copy)]
pub struct KnownWithoutProc {
    /// The command's group (or the command alone), while it surely exists and is ours.
    pub command: Option<Target>,
    pub command_is_suspended: bool,
}

/// Whom a stop has told so far.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Told {
    #[default]
    Nobody,
    Command,
    /// Some that a signal to everyone would reach a second time.
    Others,
}

#[derive(Default)]
pub struct Stop {
    pub timeline: Timeline,
    pace: pace::Pace,

    // As of the last scan.
    pub members: Members,
    pub init: Process,
    /// `None` if the command has ended and its PID has been reused.
    command: Option<Pid>,
    found: assess::Findings,

    // What the stop has learnt and done.
    knows_its_members: bool,
    /// The command's session and those of execs.
    job_sessions: Set,
    /// The sessions in which a process that could start a clean-up has been told.
    clean_up_sessions: Set,
    told: Told,
    /// Told with no scan, so that the next one has to make a note of it.
    told_unseen: Option<Target>,
    /// Each phase's first scan may freeze everyone, unless the very first had no need to.
    scanned_in: Option<Phase>,
    was_busy: bool,

    // The round that is under way.
    pub step: Step,
    round_began: Duration,
    step_began: Duration,
    /// In the order of their STOPs, which is parents first.
    frozen: Vec<Target>,
    has_frozen_everyone: bool,

    // For the loop to carry out: first the ends, then the signals in this order.
    pub kept_ends: Vec<KeptEnd>,
    pub plan: Vec<(Target, Signal)>,
}

impl Stop {
    pub fn new(rules: Rules) -> Self {
        Self { timeline: Timeline::new(rules), ..Self::default() }
    }

    pub fn handle(&mut self, event: Event, now: Duration) {
        self.timeline.handle(event, now);
        let (pace, now) = (&mut self.pace, self.timeline.now());
        match event {
            Event::FrozeEveryone => (self.has_frozen_everyone, self.was_busy) = (true, true),
            Event::TimePassed | Event::HoldPathGone => {}
            Event::StopSignal(_) => pace.planned = now,
            _ => pace.ends = Some((pace.ends.map_or(now, |(first, _)| first), now)),
        }
        if event == Event::CommandEnded {
            pace.rested_at = now;
        }
    }

    fn is_untouched(&self) -> bool {
        !self.knows_its_members && self.told == Told::Nobody
    }

    pub fn begin_scan(&mut self) -> Scan {
        let (phase, now, scope) =
            (self.timeline.phase(), self.timeline.now(), self.timeline.rules().scope);
        let may_freeze =
            self.scanned_in.replace(phase).is_none_or(|it| it != phase && self.was_busy);
        self.pace.ends = None;
        Scan {
            scope,
            // A signal without regard to pipes is better than none before the KILL.
            hurry_at: self.timeline.patience(now, NEVER, 4),
            may_freeze: may_freeze && scope == Scope::Namespace,
        }
    }

    /// Adds to the plan, going by the last scan unless `blind` says what is known without one.
    pub fn act(&mut self, blind: Option<KnownWithoutProc>) {
        match (blind, self.step) {
            _ if self.timeline.phase() == Phase::Killing => self.kill(blind),
            (Some(known), _) => self.act_without_proc(known),
            (None, Step::RunningTraps | Step::TrapsWereQuiet) => self.wait_for_traps(),
            (None, Step::Idle) if !self.has_frozen_everyone => {
                self.nudge();
                self.advance();
            }
            (None, _) => self.advance(),
        }
        // A process that stops itself or ignores HUP must not keep the scans frequent.
        if self.plan.iter().any(|&(_, signal)| signal != Signal::CONT && signal != Signal::HUP) {
            self.pace.last_signal = self.timeline.now();
        }
    }

    /// There are only plain signals: one to the command's group, and once that is gone, one from
    /// PID 1 to everyone.
    fn act_without_proc(&mut self, known: KnownWithoutProc) {
        self.thaw();
        // Nothing could tell when to let go of a write end.
        self.kept_ends.retain(|end| end.writes_until.is_none());
        let (phase, forwarded, rules) =
            (self.timeline.phase(), self.timeline.forwarded(), *self.timeline.rules());
        let first = forwarded.map(|it| it.signal).or(rules.rewritten_term);
        let reaches_none_twice = match self.told {
            Told::Nobody => first == Some(Signal::TERM),
            Told::Command => known.command.is_none(),
            Told::Others => false,
        };
        if reaches_none_twice && phase == Phase::Everyone && rules.scope == Scope::Namespace {
            (self.told, self.told_unseen) = (Told::Others, Some(Target::Everyone));
            return self.plan.push((Target::Everyone, Signal::TERM));
        }
        let mut signal = first;
        if self.told == Told::Nobody {
            (self.told, self.told_unseen) = (Told::Command, known.command);
        } else {
            signal = self.timeline.take_repeat().map(|it| it.signal);
        }
        let signals = [signal, known.command_is_suspended.then_some(Signal::CONT)];
        self.plan.extend(signals.into_iter().filter_map(|signal| known.command.zip(signal)));
    }

    fn kill(&mut self, blind: Option<KnownWithoutProc>) {
        match blind {
            _ if self.timeline.rules().scope == Scope::Namespace => {
                self.plan.push((Target::Everyone, Signal::KILL))
            }
            Some(known) => self.plan.extend(known.command.zip(Some(Signal::KILL))),
            None => self.address(&|_| Some(Signal::KILL)),
        }
        self.thaw();
        if self.timeline.now() >= self.timeline.give_up_at() {
            self.finish(Phase::GaveUp);
        }
    }

    pub fn finish(&mut self, phase: Phase) {
        self.thaw();
        self.timeline.enter(phase);
    }
}
