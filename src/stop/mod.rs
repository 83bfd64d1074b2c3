//! The stop rules. Nothing here makes a system call: events, the time and scans go in, and signals
//! come out. `Stop::step` is the table of contents, and `docs/design.md` the guide.
//!
//! Each folder uses only those before it: `model`, `time`, `observe`, `history`, `decide`, `deliver`.

mod decide;
mod deliver;
mod history;
mod model;
mod observe;
mod time;

use std::time::Duration;

use crate::processes::{Scan, Scope, State, Table};
use crate::sys::{Pid, Signal, Target};
use decide::{Facts, View, decide};
pub use decide::{Forecast, forecast};
pub use deliver::{KeptEnd, KnownWithoutProc, Side};
use deliver::{KeptEnds, Plan, Repeat, Round, SignalledSoFar, address};
use history::{Entry, Ledger, Seen, Standstill};
use model::limits::HOLD_PATH_CHECK;
pub use model::{
    Event, NEVER, Order, Relay, Request, Role, Rules, Signals, Verdict, Wait, Why, limits,
};
use observe::{Column, Node, Pipes, Tree};
use time::{Activity, Pace};
pub use time::{Deadline, Phase, Timeline};

/// All that outlives a scan. Each part changes only through its own methods.
#[derive(Default)]
pub struct Stop {
    timeline: Timeline,
    ledger: Ledger,
    round: Round,
    standstill: Standstill,
    pace: Pace,
    kept_ends: KeptEnds,
    signalled_so_far: SignalledSoFar,
}

/// How things stood when a scan began.
#[derive(Clone, Copy)]
pub struct ScanStart {
    began: Duration,
    /// If not, the command's PID may be another's in this scan.
    command_lived: bool,
    /// Those that a slow scan or an open round has found still get their signal before the KILL.
    is_past_deadline: bool,
}

/// What the loop is to do after a scan.
#[derive(Default)]
pub struct Orders {
    pub signals: Signals,
    /// For `--verbose`.
    pub new_roles: Vec<(Pid, Role)>,
    /// The same for those that have begun to wait, or now wait for another reason.
    pub new_waits: Vec<(Pid, Wait)>,
    /// Those whose end could make another due, and raises no SIGCHLD.
    pub awaited: Vec<Pid>,
}

#[derive(Clone, Copy, Debug)]
pub struct Standing {
    pub role: Role,
    pub verdict: Verdict,
    pub why: Option<Why>,
    /// When it had its signal, from jobinit or its parent.
    pub signalled_at: Option<Duration>,
}

impl Stop {
    pub fn new(rules: Rules) -> Self {
        Self { timeline: Timeline::new(rules), ..Self::default() }
    }

    pub fn handle(&mut self, event: Event, now: Duration) {
        self.timeline.handle(event, now);
        self.pace.note_event(event, self.timeline.now());
        if event == Event::FrozeEveryone {
            self.round.note_everyone_frozen();
        }
    }

    pub fn begin_scan(&mut self) -> (ScanStart, Scan) {
        let (timeline, scope) = (&self.timeline, self.timeline.rules().scope);
        let now = timeline.now();
        self.pace.note_scan_begins();
        let start = ScanStart {
            began: now,
            command_lived: timeline.command_lives(),
            is_past_deadline: now >= timeline.deadline().at && self.is_between_rounds(),
        };
        let scan = Scan {
            scope,
            command: timeline.rules().command,
            // A signal without regard to pipes is better than none before the KILL.
            hurry_at: timeline.patience(now, NEVER, 4),
            may_freeze: self.round.lets_scan_freeze(timeline.phase()) && scope == Scope::Namespace,
            needs_pending: self.round.is_watching(),
            // A watched parent may kill its frozen child within milliseconds.
            may_read_sockets: !self.round.is_watching(),
            kept_pipes: self.kept_ends.kept_until_empty(),
        };
        (start, scan)
    }

    /// From a scan to the signals.
    pub fn step(&mut self, start: ScanStart, table: &Table) -> Orders {
        let command = self.timeline.rules().command;
        let is_reused = !start.command_lived && table.get(command).is_some();
        let tree = &Tree::new(table, if is_reused { None } else { Some(command) });
        let pipes = &Pipes::new(tree);
        self.remember(tree);

        let (ledger, standstill, timeline) = (&self.ledger, &self.standstill, &self.timeline);
        let decisions = &decide(Facts { tree, ledger, pipes, standstill, timeline });

        let view = View { tree, ledger, pipes, timeline, decisions };
        self.kept_ends.update(&view);
        let only_leftovers = view.has_only_leftovers();
        self.timeline.note_who_is_left(only_leftovers, tree.count_survivors());
        self.kill_if_late(start);

        let view = View { tree, ledger: &self.ledger, pipes, timeline: &self.timeline, decisions };
        let mut plan = Plan::default();
        let (mut repeat, was_watching) = (Repeat::Open, self.round.is_watching());
        match self.timeline.phase() {
            Phase::Killing => plan.signals = address(&view, &|it| last_signal(&view, it)),
            _ => repeat = self.round.next(&view, &mut plan),
        }
        let waits = waits(&view, &self.round, &plan);
        let (new_roles, new_waits) = (new_roles(&view), new_waits(&view, &waits));

        if self.timeline.phase() == Phase::Killing {
            plan.signals = self.kill(plan.signals);
        } else if repeat == Repeat::Served && self.signalled_so_far != SignalledSoFar::Nobody {
            self.timeline.take_repeat();
        }
        for it in tree.nodes() {
            self.ledger.record_decision(it, decisions.column.of(it), waits.of(it).map(|it| it.why));
        }
        self.record(&plan);
        if was_watching && !self.round.is_watching() {
            self.pace.note_thaw(self.timeline.now());
        }
        self.pace.note_processes(table.processes.len());
        Orders { signals: plan.signals, new_roles, new_waits, awaited: awaited(tree, &self.ledger) }
    }

    /// Brings the history up to date.
    fn remember(&mut self, tree: &Tree) {
        let stop_signal = self.timeline.forwarded().map_or(Signal::TERM, |it| it.signal);
        self.round.note_who_runs_again(tree);
        let seen = |it: Node| Seen {
            signal_from_parent: self.round.passed_on(it, stop_signal),
            is_kept_stopped: self.round.keeps_stopped(it),
        };
        self.ledger.admit(tree, &self.timeline, &seen);
        match self.is_between_rounds() {
            true => self.standstill.observe(tree, &self.ledger, &self.timeline),
            false => self.standstill.observe_in_round(tree, &self.ledger, &self.timeline),
        }
    }

    /// In place of `step`, when the scan has failed.
    pub fn step_without_proc(&mut self, start: ScanStart, known: KnownWithoutProc) -> Orders {
        // Only PID 1 can signal those that no scan has ever shown.
        let is_out_of_reach = known.command.is_none()
            && self.timeline.rules().scope != Scope::Namespace
            && self.ledger.entries().is_empty();
        if is_out_of_reach {
            self.timeline.note_who_is_left(true, 0);
        }
        self.kill_if_late(start);
        let mut plan = Plan::default();
        if self.timeline.phase() == Phase::Killing {
            let command = known.command.filter(|_| !self.timeline.rules().is_cancel());
            plan.signals = self.kill(command.map(|it| (it, Signal::KILL)).into_iter().collect());
        } else {
            self.kept_ends.drop_write_ends();
            self.round.abandon(&mut plan);
            self.record(&plan);
            plan.signals.extend(self.signalled_so_far.next(
                known,
                &mut self.timeline,
                &mut self.ledger,
            ));
        }
        self.pace.note_signals(&plan.signals, self.timeline.now());
        Orders { signals: plan.signals, ..Orders::default() }
    }

    /// Plans the next scan.
    pub fn plan_next_scan(&mut self, start: ScanStart, ends_are_events: bool) {
        let is_owed = |it: &Entry| match it.last.verdict {
            Verdict::Resume => self.round.keeps_any_stopped(),
            verdict => verdict.is_due() && !it.has_had_signal(),
        };
        let activity = match self.round.activity() {
            Some(activity) => activity,
            None if self.ledger.entries().iter().any(is_owed) => Activity::Retrying,
            None => Activity::Waiting { ends_are_events },
        };
        self.pace.plan(activity, self.next_alarm(start.began), start.began, self.timeline.now());
    }

    /// Ends a stop that has nobody left to wait for.
    pub fn finish(&mut self) -> Signals {
        self.timeline.enter(Phase::Done);
        self.round.end_for_good()
    }

    pub fn wake_at(&self) -> Duration {
        let timeline = &self.timeline;
        match timeline.phase() {
            Phase::Running | Phase::Done | Phase::GaveUp => NEVER,
            Phase::Holding if timeline.waits_for_path() => {
                timeline.hold_ends().min(timeline.now() + HOLD_PATH_CHECK)
            }
            Phase::Holding => timeline.hold_ends(),
            Phase::Command | Phase::Everyone | Phase::Killing => self.pace.next(),
        }
    }

    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    pub fn kept_ends(&self) -> &[KeptEnd] {
        self.kept_ends.all()
    }

    pub fn is_between_rounds(&self) -> bool {
        self.round.activity().is_none()
    }

    /// What was made of a process at the last scan that worked.
    pub fn standing(&self, pid: Pid) -> Option<Standing> {
        let entry = self.ledger.find(pid)?;
        Some(Standing {
            role: entry.last.role,
            verdict: entry.last.verdict,
            why: entry.why,
            signalled_at: entry.signalled.map(|it| it.at),
        })
    }

    fn record(&mut self, plan: &Plan) {
        let now = self.timeline.now();
        self.ledger.record_acts(&plan.acts, now);
        self.signalled_so_far.note(self.ledger.entries(), self.timeline.rules());
        self.pace.note_signals(&plan.signals, now);
    }

    fn kill_if_late(&mut self, start: ScanStart) {
        // The scan may have found somebody at work, which moves the deadline of leftovers.
        let is_late = start.is_past_deadline && self.timeline.now() >= self.timeline.deadline().at;
        if is_late && self.timeline.phase() != Phase::Killing {
            self.timeline.enter(Phase::Killing);
        }
    }

    /// `in_scope` is for a jobinit that cannot address everyone at once.
    fn kill(&mut self, in_scope: Signals) -> Signals {
        let mut signals = match self.timeline.rules().scope {
            Scope::Namespace => vec![(Target::Everyone, Signal::KILL)],
            Scope::Cgroup(_) | Scope::Descendants | Scope::Command(_) => in_scope,
        };
        signals.extend(self.round.end_for_good());
        if self.timeline.rules().is_cancel() || self.timeline.now() >= self.timeline.give_up_at() {
            self.timeline.enter(Phase::GaveUp);
        }
        signals
    }

    /// The next time at which the rules change with no event.
    fn next_alarm(&self, after: Duration) -> Duration {
        let timeline = &self.timeline;
        if timeline.phase() == Phase::Killing {
            return timeline.give_up_at();
        }
        let waits = self.ledger.entries().iter().filter_map(|it| match it.last.verdict {
            Verdict::Wait { until, .. } => Some(until),
            _ => None,
        });
        let standstill_ends = self.standstill.lets_children_go_at(timeline);
        let changes = [
            timeline.near_deadline(),
            timeline.end_of_daemons_wait(),
            timeline.polling_ends(),
            standstill_ends,
        ];
        let alarms = waits.chain(self.kept_ends.time_limits()).chain(changes);
        alarms.filter(|&at| at > after).fold(timeline.deadline().at, Duration::min)
    }
}

/// A cancel kills nobody. It leaves nobody stopped either, as `su` may be after a round.
fn last_signal(view: &View, it: Node) -> Option<Signal> {
    match view.timeline.rules().is_cancel() {
        true => (it.state == State::Suspended).then_some(Signal::CONT),
        false => Some(Signal::KILL),
    }
}

/// Why each process waits: for its verdict or, if it is due, for the round. There is no other wait.
fn waits(view: &View, round: &Round, plan: &Plan) -> Column<Option<Wait>> {
    let (mut waits, signalled) = (Column::new(view.tree), plan.signalled());
    for it in view.nodes().filter(|it| !signalled.contains(&it.identity())) {
        let wait = match view.verdict(it) {
            Verdict::Resume if !round.keeps_stopped(it) => None,
            Verdict::Repeat(_) => None,
            verdict if verdict.needs_round() => round.delay_of(view, it),
            _ => view.wait(it),
        };
        waits.set(it, wait);
    }
    waits
}

fn new_waits(view: &View, waits: &Column<Option<Wait>>) -> Vec<(Pid, Wait)> {
    let new_wait = |it: Node| {
        let wait = waits.of(it).filter(|wait| Some(wait.why) != view.entry(it).why)?;
        Some((it.pid, wait))
    };
    view.nodes().filter_map(new_wait).collect()
}

fn new_roles(view: &View) -> Vec<(Pid, Role)> {
    let is_new = |&it: &Node| {
        let (now, last) = (view.decision(it), view.entry(it).last);
        now.is_reached && (!last.is_reached || last.role != now.role)
    };
    view.nodes().filter(is_new).map(|it| (it.pid, view.role(it))).collect()
}

/// Only the end of one that has had its signal, or of one with no parent, can make another due.
fn awaited(tree: &Tree, ledger: &Ledger) -> Vec<Pid> {
    let matters = |&it: &Node| it.parent().is_none() || ledger.entry(it).has_had_signal();
    tree.nodes().filter(|it| it.parent != tree.init.pid).filter(matters).map(|it| it.pid).collect()
}
