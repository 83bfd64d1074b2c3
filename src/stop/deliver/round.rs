//! How signals are sent. A round freezes those who are due, so that none can fork or act on another's
//! end; signals them; and continues them. Each stage waits for a new scan.

use std::mem::take;
use std::time::Duration;

use super::freezing::{self, Freeze};
use super::frozen::Frozen;
use super::plan::Plan;
use super::settling::Settling;
use super::unblocking::unblock;
use super::watch::Watch;
use crate::stop::decide::View;
use crate::stop::model::limits::{LONGEST_FREEZING, STOP_PATIENCE};
use crate::stop::model::{Signals, Wait, Why};
use crate::stop::observe::{Node, Tree};
use crate::stop::time::{Activity, Phase};
use crate::sys::{Signal, Target};

#[derive(Default)]
pub struct Round {
    stage: Stage,
    frozen: Frozen,
    last_scanned_in: Option<Phase>,
    everyone_was_frozen: bool,
    /// Somebody has been frozen whom the stop has not come to.
    bystander_was_frozen: bool,
}

#[derive(Default)]
enum Stage {
    #[default]
    Idle,
    Settling(Settling, Wait),
    Freezing(Freezing),
    Watching(Watch),
}

#[derive(Clone, Copy)]
struct Freezing {
    settled: Settling,
    first_stop: Duration,
    last_stop: Duration,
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
        match take(&mut self.stage) {
            Stage::Idle => {
                if !self.frozen.has_everyone() {
                    unblock(view, self.everyone_was_frozen || self.bystander_was_frozen, plan);
                }
                self.settle(view, Settling::new(view.timeline.now()), plan)
            }
            Stage::Settling(settling, _) => self.settle(view, settling, plan),
            Stage::Freezing(mut freezing) => {
                match self.reason_to_break_off(view, &mut freezing.settled, plan) {
                    Some(repeat) => repeat,
                    None => self.freeze(view, freezing, plan),
                }
            }
            Stage::Watching(watch) => {
                let watch = watch.next(view, &mut self.frozen, plan);
                self.watch(view, watch, plan);
                Repeat::Open
            }
        }
    }

    /// Why one that is due has not had its signal. `None` between rounds.
    pub fn delay_of(&self, view: &View, it: Node) -> Option<Wait> {
        match &self.stage {
            Stage::Idle => None,
            Stage::Settling(_, wait) => Some(*wait),
            Stage::Freezing(freezing) => {
                let until = view.timeline.end_of_stage(freezing.first_stop, LONGEST_FREEZING);
                Some(Wait { why: Why::BeingFrozen, cause: None, until })
            }
            Stage::Watching(watch) => Some(watch.delay_of(view, it)),
        }
    }

    fn settle(&mut self, view: &View, mut settling: Settling, plan: &mut Plan) -> Repeat {
        if let Some(repeat) = self.reason_to_break_off(view, &mut settling, plan) {
            return repeat;
        }
        if !self.frozen.has_everyone()
            && let Some(wait) = settling.wait_for_busy_shell(view)
        {
            self.stage = Stage::Settling(settling, wait);
            return Repeat::Open;
        }
        let now = view.timeline.now();
        self.freeze(view, Freezing { settled: settling, first_stop: now, last_stop: now }, plan)
    }

    /// Ends the round if nobody is due, and goes back to settling for a substitution.
    fn reason_to_break_off(
        &mut self,
        view: &View,
        settling: &mut Settling,
        plan: &mut Plan,
    ) -> Option<Repeat> {
        if !view.any(&|it| view.verdict(it).needs_round()) {
            self.end(view, plan);
            return Some(Repeat::Served);
        }
        let wait = settling.wait_for_substitution(view)?;
        self.end(view, plan);
        self.stage = Stage::Settling(*settling, wait);
        Some(Repeat::Open)
    }

    /// Sends the next STOPs or, once all are at rest, the first signals.
    fn freeze(&mut self, view: &View, freezing: Freezing, plan: &mut Plan) -> Repeat {
        let timeline = view.timeline;
        self.frozen.note_who_has_stopped(view);
        let freezes = freezing::choose(view, &self.frozen);
        for it in view.nodes().filter(|&it| freezes.of(it) == Freeze::Undo) {
            plan.signals.push((Target::Process(it.pid), Signal::CONT));
        }
        let has_more = view.any(&|it| freezes.of(it) == Freeze::Now);
        let is_moving = view.any(&|it| match freezes.of(it) {
            Freeze::Later | Freeze::Undo => true,
            Freeze::Done => !self.frozen.is_at_rest(it),
            Freeze::Now | Freeze::Needless | Freeze::Exempt => false,
        });
        let has_time = timeline.is_within(freezing.first_stop, LONGEST_FREEZING);
        if has_more && has_time {
            self.bystander_was_frozen |=
                view.any(&|it| freezes.of(it) == Freeze::Now && !view.decision(it).is_reached);
            plan.signals.extend(self.frozen.add(view, &|it| freezes.of(it) == Freeze::Now));
            self.stage = Stage::Freezing(Freezing { last_stop: timeline.now(), ..freezing });
            return Repeat::Open;
        }
        if is_moving && has_time && timeline.is_within(freezing.last_stop, STOP_PATIENCE) {
            self.stage = Stage::Freezing(freezing);
            return Repeat::Open;
        }
        if has_more || is_moving {
            self.frozen.give_up_order();
        }
        let exempt = view.nodes().filter(|&it| freezes.of(it) == Freeze::Exempt);
        let exempt = exempt.map(|it| it.identity()).collect();
        let watch = Watch::begin(view, &mut self.frozen, exempt, plan);
        self.watch(view, watch, plan);
        Repeat::Served
    }

    fn watch(&mut self, view: &View, watch: Option<Watch>, plan: &mut Plan) {
        match watch {
            Some(watch) => self.stage = Stage::Watching(watch),
            None => self.end(view, plan),
        }
    }

    /// The signal that a frozen process is seen to have had from its parent.
    pub fn passed_on(&self, it: Node, stop_signal: Signal) -> Option<Signal> {
        match &self.stage {
            Stage::Watching(watch) => watch.passed_on(&self.frozen, it, stop_signal),
            Stage::Idle | Stage::Settling(..) | Stage::Freezing(_) => None,
        }
    }

    /// Ends the round when a scan has failed.
    pub fn abandon(&mut self, plan: &mut Plan) {
        if let Stage::Watching(watch) = take(&mut self.stage) {
            watch.abandon(plan);
        }
        plan.signals.extend(self.end_for_good());
    }

    fn end(&mut self, view: &View, plan: &mut Plan) {
        self.stage = Stage::Idle;
        plan.signals.extend(self.frozen.thaw(view));
    }

    /// Ends the round, with nobody left stopped.
    pub fn end_for_good(&mut self) -> Signals {
        self.stage = Stage::Idle;
        self.frozen.thaw_all()
    }

    pub fn keeps_stopped(&self, it: Node) -> bool {
        self.frozen.keeps_stopped(it)
    }

    pub fn keeps_any_stopped(&self) -> bool {
        self.frozen.keeps_any_stopped()
    }

    pub fn note_who_runs_again(&mut self, tree: &Tree) {
        self.frozen.note_who_runs_again(tree);
    }

    /// Each phase's first scan may freeze everyone, unless the very first had no need to.
    pub fn lets_scan_freeze(&mut self, phase: Phase) -> bool {
        // The end of a parent that is being watched could hang up a group that this has stopped.
        if self.is_watching() {
            return false;
        }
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
            Stage::Settling(settling, _) => Some(Activity::Settling { since: settling.began() }),
            Stage::Freezing(_) => Some(Activity::Freezing),
            Stage::Watching(ref watch) => Some(Activity::Watching { since: watch.last_began() }),
        }
    }
}
