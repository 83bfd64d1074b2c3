//! The stop rules. Nothing here makes a system call: events, the time and scans go in, and signals
//! come out. `Stop::step` is the table of contents, and `docs/design.md` the guide.

mod address;
mod decisions;
mod forecast;
mod kept_ends;
mod ledger;
mod nudges;
mod origins;
mod pace;
mod pipes;
mod relays;
mod roles;
mod round;
mod shells;
mod standstill;
mod timeline;
mod tree;
mod verdicts;
mod view;
mod waits;
mod without_proc;

use std::time::Duration;

use crate::processes::{Scan, Scope, Table};
use crate::sys::{Pid, Signal, Target};
use address::address;
use decisions::decide;
pub use forecast::{Forecast, forecast};
use kept_ends::KeptEnds;
pub use kept_ends::{KeptEnd, Side};
use ledger::{Ledger, Seen};
use pace::{Activity, Pace};
use pipes::Pipes;
pub use relays::Relay;
pub use roles::Role;
use round::{Repeat, Round};
use standstill::{Held, Standstill};
pub use timeline::{Deadline, Event, NEVER, Order, Phase, Request, Rules, Timeline};
use tree::{Disposition, Tree};
pub use verdicts::{Verdict, Why};
pub use view::Signals;
use view::{Facts, Plan, View};
use without_proc::Covered;
pub use without_proc::KnownWithoutProc;

/// Nothing announces that the path of `--hold-while` has gone.
const HOLD_PATH_CHECK: Duration = Duration::from_millis(50);

/// All that outlives a scan. Each part changes only through its own methods.
#[derive(Default)]
pub struct Stop {
    timeline: Timeline,
    ledger: Ledger,
    round: Round,
    standstill: Standstill,
    pace: Pace,
    kept_ends: KeptEnds,
    covered: Covered,
}

/// How things stood when a scan began.
#[derive(Clone, Copy)]
pub struct Turn {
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
    /// Those whose end could make another due, and raises no SIGCHLD.
    pub awaited: Vec<Pid>,
}

#[derive(Clone, Copy, Debug)]
pub struct Standing {
    pub role: Role,
    pub verdict: Verdict,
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

    pub fn begin_turn(&mut self) -> (Turn, Scan) {
        let (timeline, scope) = (&self.timeline, self.timeline.rules().scope);
        let now = timeline.now();
        self.pace.note_scan_begins();
        let turn = Turn {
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
            held_pipes: self.kept_ends.held_until_empty(),
        };
        (turn, scan)
    }

    /// From a scan to the signals.
    pub fn step(&mut self, turn: Turn, table: &Table) -> Orders {
        let command = self.timeline.rules().command;
        let is_reused = !turn.command_lived && table.get(command).is_some();
        let tree = &Tree::new(table, if is_reused { None } else { Some(command) });
        let stop_signal = self.timeline.forwarded().map_or(Signal::TERM, |it| it.signal);
        self.round.note_who_runs_again(tree);
        let seen = |it: tree::Node| Seen {
            signal_from_parent: self.round.passed_on(it, stop_signal),
            is_kept_stopped: self.round.keeps_stopped(it),
        };
        self.ledger.admit(tree, &self.timeline, &seen);
        if self.is_between_rounds() {
            self.standstill.observe(tree, &self.ledger, &self.timeline);
        }
        let pipes = &Pipes::new(tree);
        let (ledger, standstill, timeline) = (&self.ledger, &self.standstill, &self.timeline);
        let decisions = &decide(&Facts { tree, ledger, pipes, standstill, timeline });

        let view = View { tree, ledger, pipes, timeline, decisions };
        self.kept_ends.update(&view);
        let new_roles = new_roles(&view);
        let (only_leftovers, survivors) = (has_only_leftovers(&view), count_survivors(tree));
        self.timeline.note_who_is_left(only_leftovers, survivors);
        self.kill_if_late(turn);

        let view = View { tree, ledger: &self.ledger, pipes, timeline: &self.timeline, decisions };
        let mut plan = Plan::default();
        if self.timeline.phase() == Phase::Killing {
            let in_scope = address(&view, &|_| Some(Signal::KILL));
            plan.signals = self.kill(in_scope);
        } else if self.round.next(&view, &mut plan) == Repeat::Served
            && self.covered != Covered::Nobody
        {
            self.timeline.take_repeat();
        }

        self.ledger.record_decisions(tree, decisions);
        self.record(&plan);
        self.pace.note_processes(table.processes.len());
        Orders { signals: plan.signals, new_roles, awaited: awaited(tree, &self.ledger) }
    }

    /// In place of `step`, when the scan has failed.
    pub fn step_without_proc(&mut self, turn: Turn, known: KnownWithoutProc) -> Orders {
        self.kill_if_late(turn);
        let mut plan = Plan::default();
        if self.timeline.phase() == Phase::Killing {
            plan.signals =
                self.kill(known.command.map(|it| (it, Signal::KILL)).into_iter().collect());
        } else {
            self.kept_ends.drop_write_ends();
            self.round.abandon(&mut plan);
            self.record(&plan);
            plan.signals.extend(self.covered.next(known, &mut self.timeline, &mut self.ledger));
        }
        self.pace.note_signals(&plan.signals, self.timeline.now());
        Orders { signals: plan.signals, ..Orders::default() }
    }

    /// Plans the next scan.
    pub fn end_turn(&mut self, turn: Turn, ends_are_events: bool) {
        let is_owed = |it: &ledger::Entry| match it.last.verdict {
            Verdict::Resume => self.round.keeps_any_stopped(),
            verdict => verdict.is_due() && !it.has_had_signal(),
        };
        let activity = match self.round.activity() {
            Some(activity) => activity,
            None if self.ledger.entries().iter().any(is_owed) => Activity::Retrying,
            None => Activity::Waiting { ends_are_events },
        };
        self.pace.plan(activity, self.next_alarm(turn.began), turn.began, self.timeline.now());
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
        let entries = self.ledger.entries();
        let entry = entries.get(entries.binary_search_by_key(&pid, |it| it.identity.pid).ok()?)?;
        Some(Standing {
            role: entry.last.role,
            verdict: entry.last.verdict,
            signalled_at: entry.signalled.map(|it| it.at),
        })
    }

    fn record(&mut self, plan: &Plan) {
        let now = self.timeline.now();
        self.ledger.record_acts(&plan.acts, now);
        self.covered.note(self.ledger.entries(), self.timeline.rules());
        self.pace.note_signals(&plan.signals, now);
    }

    fn kill_if_late(&mut self, turn: Turn) {
        if turn.is_past_deadline && self.timeline.phase() != Phase::Killing {
            self.timeline.enter(Phase::Killing);
        }
    }

    /// `in_scope` is for a jobinit that cannot address everyone at once.
    fn kill(&mut self, in_scope: Signals) -> Signals {
        if self.timeline.rules().is_cancel() {
            self.timeline.enter(Phase::GaveUp);
            return self.round.end_for_good();
        }
        let mut signals = match self.timeline.rules().scope {
            Scope::Namespace => vec![(Target::Everyone, Signal::KILL)],
            Scope::Cgroup(_) | Scope::Descendants | Scope::Command(_) => in_scope,
        };
        signals.extend(self.round.end_for_good());
        if self.timeline.now() >= self.timeline.give_up_at() {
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
        let standstill_ends = self.standstill.lets_go_at(Held::Children, timeline);
        let calls = [
            timeline.last_call(),
            timeline.daemons_call(),
            timeline.polling_ends(),
            standstill_ends,
        ];
        let alarms = waits.chain(self.kept_ends.time_limits()).chain(calls);
        alarms.filter(|&at| at > after).fold(timeline.deadline().at, Duration::min)
    }
}

fn new_roles(view: &View) -> Vec<(Pid, Role)> {
    let is_new = |&it: &tree::Node| {
        let (now, last) = (view.decision(it), view.entry(it).last);
        now.is_reached && (!last.is_reached || last.role != now.role)
    };
    view.nodes().filter(is_new).map(|it| (it.pid, view.role(it))).collect()
}

/// Whether all that is left cannot react, or is a relay or a launcher that waits for such a process.
/// With an empty tree, what is left is hidden.
fn has_only_leftovers(view: &View) -> bool {
    let cannot_react = |it: tree::Node| view.entry(it).cannot_react(it);
    let only_waits = |it: tree::Node| {
        view.decision(it).is_relay_at_work() || (it.is_launcher() && it.has_children())
    };
    let is_worth_waiting = |it: tree::Node| !cannot_react(it) && !only_waits(it);
    !view.any(&|_| true) || (view.any(&cannot_react) && !view.any(&is_worth_waiting))
}

fn count_survivors(tree: &Tree) -> usize {
    let survives = |it: &tree::Node| {
        matches!(it.disposition(Signal::TERM), Disposition::Caught | Disposition::Ignored)
    };
    tree.nodes().filter(survives).count()
}

/// Only the end of one that has had its signal, or of one with no parent, can make another due.
fn awaited(tree: &Tree, ledger: &Ledger) -> Vec<Pid> {
    let matters = |&it: &tree::Node| it.parent().is_none() || ledger.entry(it).has_had_signal();
    tree.nodes().filter(|it| it.parent != tree.init.pid).filter(matters).map(|it| it.pid).collect()
}
