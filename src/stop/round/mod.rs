//! How signals are sent. A round freezes those who are due, so that none can fork or act on another's
//! end; signals them; and continues them. Each stage waits for a new scan.

mod freezing;
mod frozen;
mod sending;
mod settling;
mod watch;

use std::mem::take;
use std::time::Duration;

use super::Phase;
use super::nudges::nudge;
use super::pace::Activity;
use super::view::{Plan, Signals, View};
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
    pub fn next<'t>(&mut self, view: &View<'_, 't>, plan: &mut Plan<'t>) -> Repeat {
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
                let watch = watch.next(view, plan);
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

    fn freeze_or_send<'t>(
        &mut self,
        view: &View<'_, 't>,
        began: Duration,
        since: Duration,
        plan: &mut Plan<'t>,
    ) -> Repeat {
        let freezes = freezing::choose(view, &self.frozen);
        let is_moving = view.any(&|it| match freezes.of(it) {
            Freeze::Later | Freeze::Now => true,
            Freeze::Done => !self.frozen.is_at_rest(it),
            Freeze::Needless | Freeze::Exempt => false,
        });
        if !view.timeline.is_within(since, FREEZE_PATIENCE) {
            self.frozen.give_up_order();
        } else if is_moving {
            plan.signals.extend(self.frozen.add(view, &|it| freezes.of(it) == Freeze::Now));
            self.stage = Stage::Freezing { began, since };
            return Repeat::Open;
        }
        sending::send(view, &freezes, plan);
        let watch = Watch::begin(view, &freezes, plan);
        self.watch(watch, plan);
        Repeat::Served
    }

    fn watch(&mut self, watch: Option<Watch>, plan: &mut Plan) {
        match watch {
            Some(watch) => self.stage = Stage::Watching(watch),
            None => plan.signals.extend(self.end()),
        }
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

    /// Whether somebody is due, and the round has yet to get to the signal.
    pub fn owes_signals(&self) -> bool {
        matches!(self.stage, Stage::Settling { .. } | Stage::Freezing { .. })
    }

    /// `None` between rounds.
    pub fn activity(&self) -> Option<Activity> {
        match self.stage {
            Stage::Idle => None,
            Stage::Settling { began, .. } => Some(Activity::Settling { since: began }),
            Stage::Freezing { .. } | Stage::Watching(_) => Some(Activity::Hurrying),
        }
    }
}
