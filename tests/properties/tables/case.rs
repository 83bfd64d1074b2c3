//! Shows a stop one tree after another. STOP and CONT take effect, but no process ends by itself: the
//! next tree says who is left. Time passes only when a case says so, or while a round waits.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jobinit::processes::{Process, Scope, State};
use jobinit::stop::{
    Event, KnownWithoutProc, NEVER, Orders, Request, Rules, Signals, Stop, Verdict,
};
use jobinit::sys::{Pid, Signal, SignalSet, Target};

use super::notation::{self, COMMAND, Row, parse, signal};

/// How much time passes after a scan that changes nothing in a round.
const TICK: Duration = Duration::from_millis(10);

pub struct Case {
    pub stop: Stop,
    pub now: Duration,
    pub is_gvisor: bool,
    pub ends_are_events: bool,
    /// Those of the last scan that worked.
    rows: Vec<Row>,
    stopped: BTreeSet<Pid>,
    pending: BTreeMap<Pid, Signal>,
    signalled_by_parent: BTreeSet<Pid>,
    /// From jobinit, but for STOP and CONT.
    received: BTreeMap<Pid, Vec<(Signal, Duration)>>,
}

/// PID 1 with `--grace 30`. So the deadline is at 29 s, children wait for their parents until 19 s,
/// and daemons wait until 27 s.
pub fn usual_rules() -> Rules {
    Rules {
        command: COMMAND,
        scope: Scope::Namespace,
        grace: Duration::from_secs(30),
        rewritten_term: Some(Signal::TERM),
        ..Rules::default()
    }
}

/// TERM has come at 0 s.
pub fn after_term() -> Case {
    after_term_with(|_| {})
}

pub fn after_term_with(adjust: impl FnOnce(&mut Rules)) -> Case {
    let mut case = Case::with(adjust);
    case.stop_signal("TERM");
    case
}

/// TERM has come at 0 s, and the command has ended at once, as GitLab's idle shell does.
pub fn after_the_command() -> Case {
    let mut case = after_term();
    case.command_ends();
    case
}

pub fn seconds(time: Duration) -> String {
    if time == NEVER { "never".into() } else { format!("{}s", time.as_secs_f64()) }
}

pub fn name_of(signal: Signal) -> String {
    signal.to_string().replace("SIG", "")
}

/// As kill(1) writes them: `-10` is a group, and `-1` everyone.
pub fn describe_signals(signals: &Signals) -> String {
    let describe = |&(target, signal): &(Target, Signal)| match target {
        Target::Process(pid) => format!("{} {pid}", name_of(signal)),
        Target::Group(group) => format!("{} -{group}", name_of(signal)),
        Target::Everyone => format!("{} -1", name_of(signal)),
    };
    signals.iter().map(describe).collect::<Vec<_>>().join(", ")
}

pub fn describe_verdict(verdict: Verdict) -> String {
    match verdict {
        Verdict::Wait { why, until: NEVER } => format!("{why:?}"),
        Verdict::Wait { why, until } => format!("{why:?} until {}", seconds(until)),
        Verdict::Signal(signal) | Verdict::Repeat(signal) => format!("due for {}", name_of(signal)),
        Verdict::Resume => "may run its trap".into(),
        Verdict::Drop => "dropped".into(),
        Verdict::Spare => "spared".into(),
    }
}

impl Case {
    pub fn with(adjust: impl FnOnce(&mut Rules)) -> Self {
        let mut rules = usual_rules();
        adjust(&mut rules);
        Self {
            stop: Stop::new(rules),
            now: Duration::ZERO,
            is_gvisor: false,
            ends_are_events: true,
            rows: Vec::new(),
            stopped: BTreeSet::new(),
            pending: BTreeMap::new(),
            signalled_by_parent: BTreeSet::new(),
            received: BTreeMap::new(),
        }
    }

    pub fn under_gvisor(mut self) -> Self {
        self.is_gvisor = true;
        self
    }

    pub fn event(&mut self, event: Event) -> &mut Self {
        self.stop.handle(event, self.now);
        self
    }

    pub fn stop_signal(&mut self, name: &str) -> &mut Self {
        self.event(Event::StopSignal(Request { signal: signal(name), is_images: false }))
    }

    pub fn command_ends(&mut self) -> &mut Self {
        self.event(Event::CommandEnded)
    }

    pub fn continue_behind_its_back(&mut self, pid: Pid) {
        self.stopped.remove(&pid);
    }

    pub fn is_stopped(&self, pid: Pid) -> bool {
        self.stopped.contains(&pid)
    }

    pub fn at(&mut self, seconds: f64) -> &mut Self {
        let time = Duration::from_micros((seconds * 1e6).round() as u64);
        assert!(time >= self.now, "it is {:?} already", self.now);
        self.now = time;
        self.event(Event::TimePassed)
    }

    /// Scans until nobody is due. Each line that has an expectation must then meet it: the role, and
    /// either the signals that the process has had, or why it waits and until when at the most.
    #[track_caller]
    pub fn expect(&mut self, tree: &str) -> &mut Self {
        let rows = parse(tree);
        self.run(&rows);
        let (mut found, mut expected) = (Vec::new(), Vec::new());
        for row in rows {
            if let Some(text) = row.expected {
                let pid = row.process.pid;
                expected.push(format!("{pid} {text}"));
                found.push(format!("{pid} {}", self.describe(pid)));
            }
        }
        assert_eq!(found, expected);
        self
    }

    /// Scans until nobody is due. `expected` has a line for each scan that sends something.
    #[track_caller]
    pub fn expect_signals(&mut self, tree: &str, expected: &[&str]) -> &mut Self {
        assert_eq!(self.run(&parse(tree)), expected);
        self
    }

    /// One scan, which must send just these.
    #[track_caller]
    pub fn expect_scan(&mut self, tree: &str, expected: &str) -> &mut Self {
        assert_eq!(describe_signals(&self.scan(tree).signals), expected);
        self
    }

    /// A scan that fails, after which just these must be sent.
    #[track_caller]
    pub fn expect_failed_scan(&mut self, command: Option<Target>, expected: &str) -> &mut Self {
        let (start, _) = self.stop.begin_scan();
        let known = KnownWithoutProc { command, command_is_suspended: false };
        let signals = self.stop.step_without_proc(start, known).signals;
        self.stop.plan_next_scan(start, self.ends_are_events);
        self.send(&signals);
        assert_eq!(describe_signals(&signals), expected);
        self
    }

    #[track_caller]
    pub fn expect_deadline(&mut self, expected: &str) -> &mut Self {
        assert_eq!(seconds(self.stop.timeline().deadline().at), expected);
        self
    }

    pub fn scan(&mut self, tree: &str) -> Orders {
        self.scan_rows(&parse(tree))
    }

    fn run(&mut self, rows: &[Row]) -> Vec<String> {
        let (mut lines, mut previous) = (Vec::new(), Signals::new());
        for _ in 0..1000 {
            let was_between_rounds = self.stop.is_between_rounds();
            let signals = self.scan_rows(rows).signals;
            let is_news = !signals.is_empty() && signals != previous;
            if is_news {
                lines.push(format!("{}: {}", seconds(self.now), describe_signals(&signals)));
            }
            let only_unblocks =
                |signal| [Signal::STOP, Signal::CONT, Signal::HUP].contains(&signal);
            let has_signalled = signals.iter().any(|&(_, signal)| !only_unblocks(signal));
            previous = signals;
            // What a round has learnt shows only in the verdicts of the scan after it.
            if self.stop.is_between_rounds() {
                if was_between_rounds && !has_signalled {
                    return lines;
                }
            } else if !is_news {
                self.now += TICK;
                self.event(Event::TimePassed);
            }
        }
        panic!("the rounds never end: {lines:#?}");
    }

    fn scan_rows(&mut self, rows: &[Row]) -> Orders {
        let mut table = notation::table(rows.iter().map(|row| self.show(row)));
        if self.is_gvisor {
            table.init.blocked = SignalSet::EMPTY;
        }
        let (start, _) = self.stop.begin_scan();
        let orders = self.stop.step(start, &table);
        self.stop.plan_next_scan(start, self.ends_are_events);
        self.rows = rows.to_vec();
        self.send(&orders.signals);
        orders
    }

    fn send(&mut self, signals: &Signals) {
        for &(target, signal) in signals {
            self.deliver(target, signal);
        }
        self.let_them_run();
    }

    fn show(&self, row: &Row) -> Process {
        let mut process = row.process;
        if self.stopped.contains(&process.pid) && !row.is_slow_to_stop {
            process.state = State::Suspended;
            if row.uses_sigwait {
                process.blocked = SignalSet::of(Signal::TERM);
            }
        }
        if let Some(&signal) = self.pending.get(&process.pid) {
            process.pending = process.pending.with(signal);
        }
        process
    }

    fn deliver(&mut self, target: Target, signal: Signal) {
        let is_addressed = |it: &Process| match target {
            Target::Process(pid) => it.pid == pid,
            Target::Group(group) => it.group.0 == group,
            Target::Everyone => true,
        };
        for Process { pid, .. } in self.rows.iter().map(|row| row.process).filter(is_addressed) {
            if signal == Signal::STOP {
                self.stopped.insert(pid);
            } else if signal == Signal::CONT {
                self.stopped.remove(&pid);
            } else {
                self.pending.insert(pid, signal);
                self.received.entry(pid).or_default().push((signal, self.now));
            }
        }
    }

    fn let_them_run(&mut self) {
        for row in &self.rows {
            let pid = row.process.pid;
            if self.stopped.contains(&pid) || self.pending.remove(&pid).is_none() || !row.forwards {
                continue;
            }
            for child in self.rows.iter().map(|row| row.process).filter(|it| it.parent == pid) {
                self.pending.insert(child.pid, Signal::TERM);
                self.signalled_by_parent.insert(child.pid);
                if row.forwards_cont {
                    self.stopped.remove(&child.pid);
                }
            }
        }
    }

    fn describe(&self, pid: Pid) -> String {
        let standing = self.stop.standing(pid).expect("the stop knows every process");
        let mut fates = Vec::new();
        if self.signalled_by_parent.contains(&pid) && standing.signalled_at.is_some() {
            fates.push("its parent's signal".into());
        }
        for &(signal, at) in self.received.get(&pid).into_iter().flatten() {
            fates.push(format!("{} at {}", name_of(signal), seconds(at)));
        }
        if fates.is_empty() {
            fates.push(describe_verdict(standing.verdict));
        }
        format!("{:?}: {}", standing.role, fates.join(", "))
    }
}
