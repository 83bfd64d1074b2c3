//! Sees whether a parent passes its signal on. It runs while its children stay frozen, so whatever it
//! sends them stays pending, where `/proc` shows it. Then the children have their turn.

use std::time::Duration;

use super::frozen::Frozen;
use super::sending::send;
use super::watchable::{can_be_watched, is_safe_to_hold, to_hold};
use crate::processes::{Identity, Kind, State};
use crate::set::Set;
use crate::stop::ledger::{Act, Effect};
use crate::stop::roles::Role;
use crate::stop::tree::{Column, Node};
use crate::stop::view::{Plan, View};
use crate::sys::{Signal, Target};

/// How long a parent has to pass its signal on.
const PATIENCE: Duration = Duration::from_millis(300);
/// The same for one that is still running, or whose trap is running a command.
const PATIENCE_AT_WORK: Duration = Duration::from_millis(600);
/// The same for a trap that sleeps, as in `sleep 1; kill $!`.
const PATIENCE_ASLEEP: Duration = Duration::from_millis(1250);
/// All turns together. The parents that are left then run unwatched.
const LONGEST_WATCH: Duration = Duration::from_millis(1500);
const MOST_TURNS: usize = 16;

pub struct Watch {
    began: Duration,
    turn: Turn,
    turns_taken: usize,
    have_had_turn: Set<Identity>,
    /// Those that could not be frozen.
    exempt: Set<Identity>,
    /// Those that had a signal blocked and pending before. Only a TERM can be their parent's.
    had_pending: Set<Identity>,
    has_let_foreground_go: bool,
    /// A parent has suspended itself with its child. It will continue that child, with no signal.
    has_met_job_control: bool,
    /// The signals that are being held back, in case the next scan fails.
    owed: Vec<(Identity, Effect)>,
}

#[derive(Default)]
struct Turn {
    since: Duration,
    parents: Set<Identity>,
    /// One scan can miss a trap that is between two commands, so shells take two quiet ones.
    was_quiet: bool,
}

impl Watch {
    /// Sends the first signals. `None` if there is nobody to watch, and all are sent.
    pub fn begin(
        view: &View,
        frozen: &mut Frozen,
        exempt: Set<Identity>,
        plan: &mut Plan,
    ) -> Option<Self> {
        let has_pending = |it: &Node| it.pending.0 & it.blocked.0 != 0;
        let watch = Self {
            began: view.timeline.now(),
            turn: Turn::default(),
            turns_taken: 0,
            have_had_turn: Set::default(),
            exempt,
            had_pending: view.nodes().filter(has_pending).map(|it| it.identity()).collect(),
            has_let_foreground_go: false,
            has_met_job_control: false,
            owed: Vec::new(),
        };
        watch.next_turn(view, frozen, true, plan)
    }

    /// `None` once it is over.
    pub fn next(mut self, view: &View, frozen: &mut Frozen, plan: &mut Plan) -> Option<Self> {
        let parents = || view.nodes().filter(|it| self.turn.parents.contains(it.identity()));
        let is_quiet = !parents().any(|it| self.is_reacting(view, frozen, it));
        let is_sure = self.turn.was_quiet || !parents().any(|it| it.is_shell);
        if self.has_time(view) && !(is_quiet && is_sure) {
            // su and sudo suspend themselves when they find their child stopped.
            for it in parents().filter(|it| it.state == State::Suspended) {
                plan.signals.push((Target::Process(it.pid), Signal::CONT));
                self.has_met_job_control |= !it.is(Kind::Forwarder);
            }
            self.turn.was_quiet = is_quiet;
            self.note_owed(view, frozen, plan);
            return Some(self);
        }
        for it in parents().filter(|&it| has_passed_nothing_on(view, it)) {
            plan.record(it, Act::PassedNothingOn);
        }
        self.next_turn(view, frozen, false, plan)
    }

    /// The signal that a frozen process has had from an ancestor, if it has.
    pub fn passed_on(&self, frozen: &Frozen, it: Node, stop_signal: Signal) -> Option<Signal> {
        let mut watched = it.ancestors().filter(|it| self.have_had_turn.contains(it.identity()));
        // An init or sudo passes on our CONT with the signal, which then does not stay pending.
        let was_continued = frozen.was_continued_by_another(it) && !self.has_met_job_control;
        if was_continued && watched.any(|parent| !parent.is_shell) {
            return Some(Signal::TERM);
        }
        let signals = [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT, stop_signal];
        let signal = signals.into_iter().find(|&signal| it.pending.contains(signal))?;
        let is_new = signal == Signal::TERM || !self.had_pending.contains(it.identity());
        if is_new && frozen.holds(it) { Some(signal) } else { None }
    }

    pub fn turn_began(&self) -> Duration {
        self.turn.since
    }

    /// Sends what is held back, when no scan can say more.
    pub fn abandon(self, plan: &mut Plan) {
        for (identity, effect) in self.owed {
            if let Some(signal) = effect.signal {
                plan.signals.push((Target::Process(identity.pid), signal));
            }
            plan.acts.push((identity, Act::Signalled(effect)));
        }
    }

    /// Signals those that are under no parent which has yet to have its turn, and continues the
    /// outermost of such parents.
    fn next_turn(
        mut self,
        view: &View,
        frozen: &mut Frozen,
        is_first: bool,
        plan: &mut Plan,
    ) -> Option<Self> {
        let has_time = self.has_time(view) && self.turns_taken < MOST_TURNS;
        self.turns_taken += 1;
        let may_send = !is_first && !self.needs_new_round(view, frozen);
        let is_ready = |it: Node| is_first || (may_send && frozen.holds(it) && view.is_due(it));
        let (mut parents, mut waits) = (Vec::new(), Column::<bool>::new(view.tree));
        for it in view.nodes() {
            let had_it_from_parent = view.entry(it).had_signal_from_parent() && frozen.holds(it);
            let has_signal = had_it_from_parent || (view.is_due(it) && is_ready(it));
            let is_next = has_time
                && has_signal
                && !waits.of(it)
                && !self.have_had_turn.contains(it.identity())
                && can_be_watched(view, frozen, it);
            if is_next {
                parents.push(it);
            }
            if is_next || waits.of(it) {
                // Below one that is not frozen, nothing can be learnt by waiting.
                it.children().for_each(|child| waits.set(child, frozen.holds(child)));
            }
        }
        let is_held_back = |it: Node| waits.of(it) && view.is_due(it);
        let is_chosen = |it: Node| is_ready(it) && !is_held_back(it);
        send(view, frozen, &self.exempt, &is_chosen, plan);

        for &it in &parents {
            self.have_had_turn.insert(it.identity());
            if frozen.holds(it) {
                plan.signals.push(frozen.thaw_one(it));
            }
        }
        if parents.is_empty() && has_time && !self.has_let_foreground_go {
            parents = self.let_foreground_go(view, frozen, plan);
        }
        if parents.is_empty() {
            return None;
        }
        let parents = parents.iter().map(|it| it.identity()).collect();
        self.turn = Turn { since: view.timeline.now(), parents, was_quiet: false };
        self.note_owed(view, frozen, plan);
        Some(self)
    }

    /// One that has become due since, and is not frozen, waits for a round of its own. If it reads a
    /// stream that is to be cut, must go before a child, or its parent is to be watched, so must the
    /// others.
    fn needs_new_round(&self, view: &View, frozen: &Frozen) -> bool {
        let held = to_hold(view);
        view.any(&|it| {
            let is_reader = view.is_due(it) && view.decisions.cuts(it.stdin);
            let is_watched = held.of(it) && it.parent().is_some_and(|it| frozen.holds(it));
            let goes_first =
                view.is_due(it) && it.children().any(|it| view.is_due(it) && frozen.holds(it));
            let is_loose = !frozen.holds(it) && !self.exempt.contains(it.identity());
            (is_reader || goes_first || is_watched) && is_loose
        })
    }

    /// A trap runs only once the foreground command has ended. So all else is continued, and the
    /// shells have another turn with their helpers still frozen. Returns those shells.
    fn let_foreground_go<'a>(
        &mut self,
        view: &View<'a>,
        frozen: &mut Frozen,
        plan: &mut Plan,
    ) -> Vec<Node<'a>> {
        self.has_let_foreground_go = true;
        let (mut kept, mut shells) = (Column::new(view.tree), Vec::new());
        for it in view.nodes().filter(|&it| frozen.holds(it) && !frozen.has_everyone()) {
            // A trap that is still running a command has had its turn, and may be calling the helper.
            let shell = view.manager(it).filter(|&it| it.is_shell && !runs_clean_up(view, it));
            if let Some(shell) = shell.filter(|it| self.have_had_turn.contains(it.identity()))
                && view.role(it) == Role::Helper
                && !view.entry(it).has_had_signal()
                && !view.is_due(it)
                && is_safe_to_hold(view, it)
            {
                kept.set(it, true);
                shells.push(shell);
            }
        }
        if !shells.is_empty() {
            plan.signals.extend(frozen.thaw_all_but(view, &|it| kept.of(it)));
        }
        shells
    }

    fn is_reacting(&self, view: &View, frozen: &Frozen, parent: Node) -> bool {
        let may_get_signal = |child| {
            frozen.holds(child)
                && !view.entry(child).has_had_signal()
                && !view.role(child).is_relay()
        };
        let has_more_to_do = parent.children().any(may_get_signal);
        let runs_command = parent.is_shell && has_more_to_do && runs_clean_up(view, parent);
        let has_yet_to_start = parent.state == State::Suspended && has_more_to_do;
        if runs_command && parent.children().any(|it| it.is(Kind::Sleep) && !frozen.holds(it)) {
            return view.timeline.is_within(self.turn.since, PATIENCE_ASLEEP);
        }
        if parent.is_busy() || runs_command || has_yet_to_start {
            return view.timeline.is_within(self.turn.since, PATIENCE_AT_WORK);
        }
        let is_foreground = |child| !frozen.holds(child) && view.entry(child).has_had_signal();
        // A shell that is asleep has done what it will, but another program may be in no hurry.
        let may_go_on = !parent.is_shell
            || (self.has_let_foreground_go && parent.children().any(is_foreground));
        has_more_to_do && may_go_on && view.timeline.is_within(self.turn.since, PATIENCE)
    }

    fn has_time(&self, view: &View) -> bool {
        view.timeline.is_within(self.began, LONGEST_WATCH)
    }

    fn note_owed(&mut self, view: &View, frozen: &Frozen, plan: &Plan) {
        let sent: Set<Identity> = plan.acts.iter().map(|&(identity, _)| identity).collect();
        let is_owed =
            |&it: &Node| view.is_due(it) && !sent.contains(it.identity()) && frozen.holds(it);
        self.owed.clear();
        for it in view.nodes().filter(is_owed) {
            let effect = view.signal(it).map(|signal| Effect::of(it, signal, false));
            self.owed.push((it.identity(), effect.unwrap_or_default()));
        }
    }
}

fn runs_clean_up(view: &View, parent: Node) -> bool {
    parent.children().any(|child| view.role(child) == Role::CleanUp)
}

fn has_passed_nothing_on(view: &View, parent: Node) -> bool {
    let has_reacted = view.entry(parent).signalled.is_some_and(|it| !it.is_pending_in(parent));
    has_reacted && !parent.children().any(|child| view.entry(child).had_signal_from_parent())
}
