//! How signals are sent. A round freezes those who are due, so that none can fork or act on another's
//! end; signals them; and continues them. Each stage waits for a new scan.

mod freezing;
mod frozen;
mod sending;
mod settling;
mod watch;
mod watchable;

use std::mem::take;
use std::time::Duration;

use super::Phase;
use super::nudges::nudge;
use super::pace::Activity;
use super::tree::Node;
use super::view::{Plan, Signals, View};
use crate::processes::State;
use crate::sys::{Signal, Target};
use freezing::Freeze;
use frozen::Frozen;
use watch::Watch;

/// How long the frozen may take to come to rest.
const FREEZE_PATIENCE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Round {
    stage: Stage,
    frozen: Frozen,
    last_scanned_in: Option<Phase>,
    everyone_was_frozen: bool,
}

#[derive(Default)]
enum Stage {
    #[default]
    Idle,
    Settling {
        began: Duration,
        substitution_seen: Option<Duration>,
    },
    Freezing {
        began: Duration,
        since: Duration,
    },
    Watching(Watch),
}

/// Whether a further stop signal has been dealt with.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeat {
    Served,
    Open,
}

impl Round {
    /// Takes the next step towards signalling those who are due.
    pub fn next(&mut self, view: &View, plan: &mut Plan) -> Repeat {
        let now = view.timeline.now();
        let (began, freezing_since, substitution_seen) = match take(&mut self.stage) {
            Stage::Idle => {
                if !self.frozen.has_everyone() {
                    nudge(view, self.everyone_was_frozen, plan);
                }
                (now, None, None)
            }
            Stage::Settling { began, substitution_seen } => (began, None, substitution_seen),
            Stage::Freezing { began, since } => (began, Some(since), None),
            Stage::Watching(watch) => {
                let watch = watch.next(view, &mut self.frozen, plan);
                self.watch(watch, plan);
                return Repeat::Open;
            }
        };
        if !view.any(&|it| view.is_due(it) || view.signal(it).is_some()) {
            plan.signals.extend(self.end());
            return Repeat::Served;
        }
        if settling::awaits_substitution(view, began) {
            plan.signals.extend(self.end());
            self.stage = Stage::Settling { began, substitution_seen: Some(now) };
            return Repeat::Open;
        }
        let may_settle = freezing_since.is_none() && !self.frozen.has_everyone();
        if may_settle && settling::awaits_busy_shell(view, began, substitution_seen) {
            self.stage = Stage::Settling { began, substitution_seen };
            return Repeat::Open;
        }
        self.freeze_or_send(view, began, freezing_since.unwrap_or(now), plan)
    }

    fn freeze_or_send(
        &mut self,
        view: &View,
        began: Duration,
        since: Duration,
        plan: &mut Plan,
    ) -> Repeat {
        self.frozen.note_who_has_stopped(view);
        let freezes = freezing::choose(view, &self.frozen);
        // A freeze of everyone has caught it too.
        let needs_waking = |it: Node| {
            it.state == State::Suspended
                && self.frozen.has_everyone()
                && freezing::is_harmed_by_stop(view, it)
                && !self.frozen.holds(it)
        };
        let sleepers = view.nodes().filter(|&it| needs_waking(it));
        plan.signals.extend(sleepers.map(|it| (Target::Process(it.pid), Signal::CONT)));
        let is_moving = view.any(&|it| match freezes.of(it) {
            Freeze::Later | Freeze::Now => true,
            Freeze::Done => !self.frozen.is_at_rest(it),
            Freeze::Needless | Freeze::Exempt => needs_waking(it),
        });
        if !view.timeline.is_within(since, FREEZE_PATIENCE) {
            self.frozen.give_up_order();
        } else if is_moving {
            plan.signals.extend(self.frozen.add(view, &|it| freezes.of(it) == Freeze::Now));
            self.stage = Stage::Freezing { began, since };
            return Repeat::Open;
        }
        let exempt = view.nodes().filter(|&it| freezes.of(it) == Freeze::Exempt);
        let exempt = exempt.map(|it| it.identity()).collect();
        let watch = Watch::begin(view, &mut self.frozen, exempt, plan);
        self.watch(watch, plan);
        Repeat::Served
    }

    fn watch(&mut self, watch: Option<Watch>, plan: &mut Plan) {
        match watch {
            Some(watch) => self.stage = Stage::Watching(watch),
            None => plan.signals.extend(self.end()),
        }
    }

    /// The signal that a frozen process is seen to have had from its parent.
    pub fn passed_on(&self, it: Node, stop_signal: Signal) -> Option<Signal> {
        match &self.stage {
            Stage::Watching(watch) => watch.passed_on(&self.frozen, it, stop_signal),
            Stage::Idle | Stage::Settling { .. } | Stage::Freezing { .. } => None,
        }
    }

    /// Ends the round when a scan has failed.
    pub fn abandon(&mut self, plan: &mut Plan) {
        if let Stage::Watching(watch) = take(&mut self.stage) {
            watch.abandon(plan);
        }
        plan.signals.extend(self.end());
    }

    /// Ends the round, with nobody left frozen.
    pub fn end(&mut self) -> Signals {
        self.stage = Stage::Idle;
        take(&mut self.frozen).thaw()
    }

    /// Each phase's first scan may freeze everyone, unless the very first had no need to.
    pub fn lets_scan_freeze(&mut self, phase: Phase) -> bool {
        match self.last_scanned_in.replace(phase) {
            Some(last) => last != phase && self.everyone_was_frozen,
            None => true,
        }
    }

    pub fn note_everyone_frozen(&mut self) {
        self.frozen.add_everyone();
        self.everyone_was_frozen = true;
    }

    pub fn is_watching(&self) -> bool {
        matches!(self.stage, Stage::Watching(_))
    }

    /// `None` between rounds.
    pub fn activity(&self) -> Option<Activity> {
        match self.stage {
            Stage::Idle => None,
            Stage::Settling { began, .. } => Some(Activity::Settling { since: began }),
            Stage::Freezing { .. } => Some(Activity::Hurrying),
            Stage::Watching(ref watch) => Some(Activity::Watching { since: watch.turn_began() }),
        }
    }
}
