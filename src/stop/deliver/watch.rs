//! Sees whether a parent passes its signal on. It runs while its children stay frozen, so whatever it
//! sends them stays pending, where `/proc` shows it. A child that has its signal runs again at once.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::frozen::Frozen;
use super::plan::Plan;
use super::sending::send;
use super::watched::{Watched, can_be_watched};
use crate::processes::{Identity, Kind, State};
use crate::stop::decide::{View, frozen_for_watch, may_end_beside_frozen, reads_substitution};
use crate::stop::history::{Act, Effect};
use crate::stop::model::limits::LONGEST_WATCH;
use crate::stop::model::{Role, Verdict, Wait, Why};
use crate::stop::observe::{Column, Node};
use crate::sys::{Pid, Signal, Target};

/// Below so many watched parents in a line, the rest run unwatched.
const MOST_LEVELS: usize = 16;

pub struct Watch {
    began: Duration,
    /// Every parent that is being watched, or has been.
    parents: BTreeMap<Identity, Watched>,
    /// Those that could not be frozen.
    exempt: BTreeSet<Identity>,
    /// Those that had a signal blocked and pending before. Only a TERM can be their parent's.
    had_pending: BTreeSet<Identity>,
    /// A parent has suspended itself with its child. It will continue that child, with no signal.
    has_met_job_control: bool,
    /// As of the last scan, the watched ancestor that each frozen process waits for.
    waits_for: Column<Option<Pid>>,
    /// The signals that are yet to be sent, in case the next scan fails.
    owed: Vec<(Identity, Effect)>,
}

impl Watch {
    /// Sends the first signals. `None` if there is nobody to watch, and all are sent.
    pub fn begin(
        view: &View,
        frozen: &mut Frozen,
        exempt: BTreeSet<Identity>,
        plan: &mut Plan,
    ) -> Option<Self> {
        let has_pending = |it: &Node| it.pending.0 & it.blocked.0 != 0;
        let watch = Self {
            began: view.timeline.now(),
            parents: BTreeMap::new(),
            exempt,
            had_pending: view.nodes().filter(has_pending).map(|it| it.identity()).collect(),
            has_met_job_control: false,
            waits_for: Column::default(),
            owed: Vec::new(),
        };
        watch.advance(view, frozen, &|_| true, plan)
    }

    /// `None` once it is over.
    pub fn next(mut self, view: &View, frozen: &mut Frozen, plan: &mut Plan) -> Option<Self> {
        self.observe_parents(view, frozen, plan);
        let may_send = !self.needs_new_round(view, frozen);
        let mut is_ready = Column::new(view.tree);
        for it in view.nodes() {
            is_ready.set(it, may_send && frozen.contains(it) && view.is_due(it));
        }
        self.advance(view, frozen, &|it| is_ready.of(it), plan)
    }

    /// The signal that a frozen process has had from an ancestor, if it has.
    pub fn passed_on(&self, frozen: &Frozen, it: Node, stop_signal: Signal) -> Option<Signal> {
        let mut watched = it.ancestors().filter(|it| self.parents.contains_key(&it.identity()));
        // An init or sudo passes on our CONT with the signal, which then does not stay pending.
        let was_continued = frozen.was_continued_by_another(it) && !self.has_met_job_control;
        if was_continued && watched.any(|parent| !parent.is_shell) {
            return Some(Signal::TERM);
        }
        let signals = [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT, stop_signal];
        let signal = signals.into_iter().find(|&signal| it.pending.contains(signal))?;
        let is_new = signal == Signal::TERM || !self.had_pending.contains(&it.identity());
        if is_new && frozen.contains(it) { Some(signal) } else { None }
    }

    /// For one that is due, and has not had its signal.
    pub fn delay_of(&self, view: &View, it: Node) -> Wait {
        let cause = self.waits_for.of(it);
        let why = if cause.is_some() { Why::ParentIsWatched } else { Why::OthersAreWatched };
        Wait { why, cause, until: view.timeline.end_of_stage(self.began, LONGEST_WATCH) }
    }

    /// When the last parent began to run.
    pub fn last_began(&self) -> Duration {
        self.parents.values().map(Watched::began).max().unwrap_or(self.began)
    }

    /// Sends what is yet to be sent, when no scan can say more.
    pub fn abandon(self, plan: &mut Plan) {
        for (identity, effect) in self.owed {
            if let Some(signal) = effect.signal {
                plan.signals.push((Target::Process(identity.pid), signal));
            }
            plan.acts.push((identity, Act::Signalled(effect)));
        }
    }

    /// Ends the watch of each parent that has done what it will.
    fn observe_parents(&mut self, view: &View, frozen: &mut Frozen, plan: &mut Plan) {
        let has_time = self.has_time(view);
        for it in view.nodes() {
            let watched = self.parents.get_mut(&it.identity());
            let Some(watched) = watched.filter(|it| !it.is_over()) else { continue };
            watched.observe(view, frozen, it, has_time);
            if watched.is_over() {
                conclude(view, frozen, it, plan);
            } else if it.state == State::Suspended {
                // su and sudo suspend themselves when they find their child stopped.
                plan.signals.push((Target::Process(it.pid), Signal::CONT));
                self.has_met_job_control |= !it.is(Kind::Forwarder);
            }
        }
    }

    /// Signals those that are ready and wait for no watch, and begins to watch the parents among them.
    fn advance(
        mut self,
        view: &View,
        frozen: &mut Frozen,
        is_ready: &dyn Fn(Node) -> bool,
        plan: &mut Plan,
    ) -> Option<Self> {
        let mut waits_for = Column::<Option<Pid>>::new(view.tree);
        let (mut has_signal, mut to_continue) = (Column::<bool>::new(view.tree), Vec::new());
        for it in view.nodes() {
            let watched = self.watched_above(view, it, &waits_for).filter(|_| frozen.contains(it));
            let had_it = view.entry(it).had_signal_from_parent() && frozen.contains(it);
            // A parent that is still running may be about to signal its children too.
            let is_early = it.has_children() && watched.is_some_and(|parent| parent.is_busy());
            if watched.is_some() && (!had_it || is_early) {
                waits_for.set(it, watched.map(|parent| parent.pid));
                continue;
            }
            let resumes = view.verdict(it) == Verdict::Resume && is_ready(it);
            if resumes {
                frozen.let_run(it);
            } else if frozen.keeps_stopped(it) || !(had_it || (view.is_due(it) && is_ready(it))) {
                continue;
            } else if frozen.contains(it) && view.stays_stopped_for(it, Why::InnerTrapGoesFirst) {
                frozen.keep_stopped(it);
                continue;
            }
            has_signal.set(it, true);
            let is_watched = self.begin_to_watch(view, frozen, it);
            if resumes || (is_watched && frozen.contains(it)) {
                to_continue.push(it);
            }
        }
        let waits = |it: Node| waits_for.of(it).is_some() && view.is_due(it);
        send(view, frozen, &self.exempt, &|it| is_ready(it) && !waits(it), plan);
        for it in to_continue {
            plan.signals.push(frozen.thaw_one(it));
        }
        if !view.any(&|it| self.is_watching(it)) {
            return None;
        }
        // Whoever signalled them may kill them before the watch is over.
        for it in view.nodes().rev().filter(|&it| has_signal.of(it)) {
            let has_frozen_child = it.children().any(|child| frozen.contains(child));
            if frozen.contains(it)
                && !has_frozen_child
                && may_end_beside_frozen(view.tree, view.ledger, it)
            {
                plan.signals.push(frozen.thaw_one(it));
            }
        }
        self.waits_for = waits_for;
        self.note_owed(view, frozen, plan);
        Some(self)
    }

    fn watched_above<'a>(
        &self,
        view: &View<'a>,
        it: Node<'a>,
        waits_for: &Column<Option<Pid>>,
    ) -> Option<Node<'a>> {
        let parent = it.parent()?;
        match self.parents.get(&parent.identity()).filter(|watched| !watched.is_over()) {
            Some(watched) if view.decision(it).is_overtaken_by_trap => {
                (!watched.is_done_with_foreground(view)).then_some(parent)
            }
            Some(_) => Some(parent),
            None => view.tree.get(waits_for.of(parent)?),
        }
    }

    /// Returns whether it has begun.
    fn begin_to_watch(&mut self, view: &View, frozen: &Frozen, it: Node) -> bool {
        let was_watched = |it: &Node| self.parents.contains_key(&it.identity());
        let begins = self.has_time(view)
            && !was_watched(&it)
            && can_be_watched(view, frozen, it)
            && it.ancestors().filter(was_watched).count() < MOST_LEVELS;
        if begins {
            self.parents.insert(it.identity(), Watched::new(view.timeline.now()));
        }
        begins
    }

    fn is_watching(&self, it: Node) -> bool {
        self.parents.get(&it.identity()).is_some_and(|it| !it.is_over())
    }

    /// One that has become due since, and is not frozen, waits for a round of its own. If it reads a
    /// stream that is to be cut, must go before a child, or its parent is to be watched, so must the
    /// others.
    fn needs_new_round(&self, view: &View, frozen: &Frozen) -> bool {
        let for_watch = frozen_for_watch(view);
        view.any(&|it| {
            let is_reader = view.is_due(it) && view.cuts(it.stdin);
            let is_watched = for_watch.of(it) && it.parent().is_some_and(|it| frozen.contains(it));
            let goes_first =
                view.is_due(it) && it.children().any(|it| view.is_due(it) && frozen.contains(it));
            let is_unfrozen = !frozen.contains(it) && !self.exempt.contains(&it.identity());
            let was_not_settled =
                frozen.has_everyone() && view.is_due(it) && reads_substitution(view, it, false);
            ((is_reader || goes_first || is_watched) && is_unfrozen) || was_not_settled
        })
    }

    fn has_time(&self, view: &View) -> bool {
        view.timeline.is_within(self.began, LONGEST_WATCH)
    }

    fn note_owed(&mut self, view: &View, frozen: &Frozen, plan: &Plan) {
        let sent = plan.signalled();
        let is_owed =
            |&it: &Node| view.is_due(it) && !sent.contains(&it.identity()) && frozen.contains(it);
        self.owed.clear();
        for it in view.nodes().filter(is_owed) {
            let effect = view.signal(it).map(|signal| Effect::of(it, signal, false));
            self.owed.push((it.identity(), effect.unwrap_or_default()));
        }
    }
}

/// Records what the watch of a parent has shown. A shell that has put its trap off is stopped again,
/// to be watched when that trap runs.
fn conclude(view: &View, frozen: &mut Frozen, parent: Node, plan: &mut Plan) {
    let has_reacted = view.entry(parent).signalled.is_some_and(|it| !it.is_pending_in(parent));
    if !has_reacted || parent.children().any(|it| view.entry(it).had_signal_from_parent()) {
        return;
    }
    plan.record(parent, Act::PassedNothingOn);
    let is_idle =
        parent.waits_for_child && !parent.children().any(|it| view.role(it) == Role::CleanUp);
    if is_idle && view.stays_stopped_for(parent, Why::ForegroundGoesFirst) {
        plan.signals.push((Target::Process(parent.pid), Signal::STOP));
        frozen.keep_stopped(parent);
    }
}
