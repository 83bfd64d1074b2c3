//! The stop rules. Nothing here makes a system call: events, the time and a table of processes go
//! in, and signals to send come out.
//!
//! This file is the timeline. `sweep` chooses whom to signal, by what `ledger` remembers and `pipes`
//! finds, and `wave` delivers. Without a table nothing here allocates.

mod ledger;
mod pipes;
mod sweep;
mod table;
mod wave;

use std::time::Duration;

use crate::sys::{Pid, Signal, Target};
use sweep::{Order, Reach, Sweep};
pub use table::{Birth, Pids, Process, ProcessName, State, Stream, Table, is_shell};

/// No limit, or a time that never comes.
pub const NEVER: Duration = Duration::MAX;
/// Fits a grace period of 1 s, with `KILL_PATIENCE` to spare.
pub const DEFAULT_LINGER: Duration = Duration::from_millis(750);
/// How long the killed get to vanish before jobinit exits without them.
pub const KILL_PATIENCE: Duration = Duration::from_millis(200);
/// With more processes than this, the time it takes to look at them begins to matter.
pub const CROWD: usize = 256;
const LONGEST_MARGIN: Duration = Duration::from_secs(1);
/// A last look at one process, and the kernel's work of ending it. This outgrows the usual margin
/// only in a crowd of thousands under a short grace.
const MARGIN_PER_PROCESS: Duration = Duration::from_micros(100);
const LONGEST_LAST_CALL: Duration = Duration::from_secs(10);

const SHORTEST_POLL: Duration = Duration::from_millis(1);
/// An exec'd process ends with no SIGCHLD, so only a look notices.
const LONGEST_POLL: Duration = Duration::from_millis(8);
/// While the command lives, its SIGCHLD is the news that matters.
const RELAXED_POLL: Duration = Duration::from_millis(50);

/// Whom a stop may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Namespace,
    Cgroup,
    Descendants,
    Command,
}

pub type Send<'a> = &'a mut dyn FnMut(Target, Signal);

#[derive(Clone, Debug)]
pub struct Rules {
    pub command: Pid,
    pub scope: Scope,
    pub single_child: bool,
    pub wait_for_all: bool,
    pub grace: Duration,
    /// `None` is the default, which depends on the grace.
    pub linger: Option<Duration>,
    pub stop_delay: Duration,
    pub holds_for_path: bool,
    pub holds_for_hook: bool,
    /// TERM after rewriting, for the command's group when there was no first wave.
    pub rewritten_term: Option<Signal>,
}

#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// With the signal as it is to be forwarded.
    StopSignal(Signal),
    CommandEnded,
    NoChildrenLeft,
    HookEnded,
    HoldPathGone,
    TimePassed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Running,
    Holding,
    FirstWave,
    SecondWave,
    Killing,
    Done,
}

/// What can be learnt with no process table.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unseen {
    /// The command's group (or the command alone), while it surely exists and is ours.
    pub command: Option<Target>,
    pub command_suspended: bool,
    /// Something in scope lives. With a table, it says so only of jobinit's own children.
    pub anyone_left: bool,
}

/// The KILL that is due, and the setting it comes from.
#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    pub at: Duration,
    pub allowed: Duration,
    pub from_grace: bool,
}

/// Times are durations since any fixed moment.
pub struct Stop {
    rules: Rules,
    phase: Phase,
    phase_began: Duration,
    stop_signal: Option<(Signal, Duration)>,
    had_first_wave: bool,
    /// `NEVER` while it lives.
    command_ended: Duration,
    /// When the second wave began.
    linger_from: Duration,
    next_look: Duration,
    last_activity: Duration,
    /// How many at the last look could outlive their TERM, if they are a crowd; else 0.
    crowd: u32,
    sweep: Sweep,
}

impl Stop {
    pub fn new(rules: Rules) -> Self {
        Self {
            rules,
            phase: Phase::Running,
            phase_began: Duration::ZERO,
            stop_signal: None,
            had_first_wave: false,
            command_ended: NEVER,
            linger_from: NEVER,
            next_look: NEVER,
            last_activity: Duration::ZERO,
            crowd: 0,
            sweep: Sweep::default(),
        }
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// The rules, less the holds that are over.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// When to call `handle` with `TimePassed`, and then `look` unless the stop is held.
    pub fn wake_at(&self) -> Duration {
        self.next_look
    }

    pub fn has_signalled(&self, process: &Process) -> bool {
        self.sweep.has_signalled(process)
    }

    /// The pipes of a process that has had its signal need not be read again.
    pub fn needs_details_of(&self, process: &Process) -> bool {
        self.phase != Phase::Killing && !self.has_signalled(process)
    }

    pub fn has_killed_a_crowd(&self) -> bool {
        self.phase == Phase::Killing && self.crowd > 0
    }

    /// An upper bound on the heap that `look` takes for a table of this many processes.
    pub fn heap_needed(&self, processes: usize) -> usize {
        (processes + self.sweep.size() + 64).saturating_mul(768)
    }

    pub fn deadline(&self) -> Deadline {
        let grace = self.rules.grace;
        let signalled_at = self.stop_signal.map(|(_, at)| at).filter(|_| grace != NEVER);
        let usable = grace.saturating_sub(self.margin());
        let by_grace = signalled_at.map_or(NEVER, |at| at.saturating_add(usable));
        let default_linger = if signalled_at.is_some() { NEVER } else { DEFAULT_LINGER };
        let linger = self.rules.linger.unwrap_or(default_linger);
        let by_linger = self.linger_from.saturating_add(linger);
        let from_grace = by_grace <= by_linger;
        let allowed = if from_grace { usable } else { linger };
        Deadline { at: by_grace.min(by_linger), allowed, from_grace }
    }

    pub fn handle(&mut self, event: Event, now: Duration) {
        use Phase::{FirstWave, Holding, Running, SecondWave};
        match (event, self.phase) {
            (Event::StopSignal(signal), Running) => {
                self.stop_signal = Some((signal, now));
                self.enter(Holding, now);
            }
            (Event::StopSignal(_), Holding) => self.release(now),
            (Event::StopSignal(signal), FirstWave | SecondWave) => {
                match self.stop_signal {
                    Some(_) => self.sweep.repeat = Some(signal),
                    None => self.stop_signal = Some((signal, now)),
                }
                self.next_look = now;
            }
            (Event::CommandEnded, phase) => {
                self.command_ended = now;
                match phase {
                    Running if self.rules.wait_for_all => {}
                    Running | Holding | FirstWave => self.enter(SecondWave, now),
                    _ => self.next_look = now,
                }
            }
            (Event::NoChildrenLeft, Running | Holding) => self.enter(SecondWave, now),
            (Event::NoChildrenLeft, _) => self.next_look = now,
            (Event::HookEnded, _) => self.rules.holds_for_hook = false,
            (Event::HoldPathGone, _) => self.rules.holds_for_path = false,
            (Event::StopSignal(_) | Event::TimePassed, _) => {}
        }
        if self.phase == Holding {
            self.hold(now);
        }
    }

    /// Acts on one look at the processes, which began at `began` and ended `now`. With no `table`,
    /// they could not be read.
    pub fn look(
        &mut self,
        table: Option<&Table>,
        unseen: Unseen,
        (began, now): (Duration, Duration),
        send: Send,
    ) {
        if matches!(self.phase, Phase::Running | Phase::Holding | Phase::Done) {
            return;
        }
        let anyone_left = unseen.anyone_left || table.is_some_and(|table| !table.all().is_empty());
        if !(self.command_lives() || (anyone_left && self.rules.scope != Scope::Command)) {
            return self.finish(now, send);
        }

        if self.phase != Phase::Killing && now >= self.deadline().at {
            self.enter(Phase::Killing, now);
        }
        if self.phase == Phase::Killing {
            // At the last look too: it may be the first to show one that forked past the KILL.
            sweep::kill(&self.rules, table, unseen, send);
            if now >= self.give_up_at() {
                return self.finish(now, send);
            }
        } else {
            self.send_waves(table, unseen, (began, now), send);
            let processes = table.map_or(&[][..], Table::all).iter();
            let stayers = processes.filter(|process| process.may_survive(Signal::TERM)).count();
            self.crowd = if stayers < CROWD { 0 } else { stayers as u32 };
        }
        self.next_look = self.next_look_after(began, now);
    }

    fn command_lives(&self) -> bool {
        self.command_ended == NEVER
    }

    fn finish(&mut self, now: Duration, send: Send) {
        self.sweep.resume(send);
        self.enter(Phase::Done, now);
    }

    fn enter(&mut self, phase: Phase, now: Duration) {
        (self.phase, self.phase_began) = (phase, now);
        (self.next_look, self.last_activity) = (now, now);
        if phase == Phase::SecondWave {
            self.linger_from = now;
        }
    }

    fn hold(&mut self, now: Duration) {
        let delay_ends = self.phase_began.saturating_add(self.rules.stop_delay);
        let waits_for_others = self.rules.holds_for_path || self.rules.holds_for_hook;
        let ends = if waits_for_others { NEVER } else { delay_ends }.min(self.last_call());
        if now >= ends {
            self.release(now);
        } else {
            self.next_look = ends.min(now.saturating_add(RELAXED_POLL));
        }
    }

    fn release(&mut self, now: Duration) {
        self.had_first_wave = true;
        self.enter(if self.command_lives() { Phase::FirstWave } else { Phase::SecondWave }, now);
    }

    fn last_call(&self) -> Duration {
        match self.deadline().at {
            NEVER => NEVER,
            at => {
                at.saturating_sub((at.saturating_sub(self.phase_began) / 2).min(LONGEST_LAST_CALL))
            }
        }
    }

    /// The end of the grace, which is kept for the KILL and the exit.
    fn margin(&self) -> Duration {
        let for_crowd = MARGIN_PER_PROCESS.saturating_mul(self.crowd).min(self.rules.grace / 2);
        (self.rules.grace / 5).min(LONGEST_MARGIN).max(for_crowd)
    }

    fn give_up_at(&self) -> Duration {
        let patience = (self.margin() / 2).min(KILL_PATIENCE);
        self.phase_began.saturating_add(patience.max(LONGEST_POLL))
    }

    fn send_waves(
        &mut self,
        table: Option<&Table>,
        unseen: Unseen,
        (began, now): (Duration, Duration),
        send: Send,
    ) {
        let reach = match self.phase {
            Phase::SecondWave => Reach::Everyone,
            _ if now >= self.last_call() && !self.rules.single_child => Reach::Unrelated,
            _ => Reach::Command,
        };
        let first_wave = self.stop_signal.filter(|_| self.had_first_wave);
        let signal = first_wave.map_or(self.rules.rewritten_term, |(signal, _)| Some(signal));
        let command_lived = self.command_ended >= began;
        let order = Order { rules: &self.rules, command_lived, reach, signal };
        let send: Send = &mut |target, signal| {
            // A process that suspends itself again and again must not keep the polling quick.
            if signal != Signal::CONT {
                self.last_activity = now;
            }
            send(target, signal);
        };
        match table {
            Some(table) => self.sweep.look(&order, table, now, send),
            None => self.sweep.look_blind(&order, unseen, send),
        }
    }

    fn next_look_after(&self, began: Duration, now: Duration) -> Duration {
        let cost = now.saturating_sub(began);
        let longest = if self.phase == Phase::FirstWave { RELAXED_POLL } else { LONGEST_POLL };
        let quiet = now.saturating_sub(self.last_activity);
        let poll = (quiet / 2).max(SHORTEST_POLL).min(longest);
        // At most half of the time goes to looking, except while others wait suspended.
        let next = now.saturating_add(if self.sweep.is_pausing() { poll } else { poll.max(cost) });
        let limit = match self.phase {
            Phase::Killing => self.give_up_at(),
            Phase::FirstWave if now < self.last_call() => self.last_call(),
            _ => self.deadline().at,
        };
        // A look that would run past the limit starts at the limit.
        if next.saturating_add(cost) >= limit { limit } else { next }
    }
}
