//! The one loop: wait, scan, ask the stop rules, act. The simulator runs it on a kernel of its own.

use std::time::Duration;

use super::pace::Pace;
use crate::logging::event;
use crate::processes::{Scope, Table};
use crate::stop::{
    Event, KeptEnd, KnownWithoutProc, NEVER, Phase, Progress, Rules, Step, Stop, Timeline,
};
use crate::sys::{Pid, Signal, Target};
use crate::text::Escaped;

/// Nothing announces that the path of `--hold-while` has gone.
const HOLD_PATH_CHECK: Duration = Duration::from_millis(50);

pub trait Kernel {
    fn now(&self) -> Duration;
    /// Sleeps until something happens, or at most until `until`.
    fn wait(&mut self, until: Duration, on_event: &mut dyn FnMut(Event, Duration));
    fn reap(&mut self, on_event: &mut dyn FnMut(Event, Duration));
    /// Whether jobinit has a child or, if it is PID 1 and `in_namespace` is set, any company.
    fn has_company(&self, in_namespace: bool) -> bool;
    fn without_proc(&self) -> KnownWithoutProc;
    fn is_command_alone(&self) -> bool;
    /// If `may_freeze` is set and many processes are running, it sends STOP to everyone, and says
    /// so. Under a tight CPU limit they would keep jobinit from ever finishing the scan.
    fn scan(
        &mut self,
        timeline: &Timeline,
        recent: Option<&Table>,
        may_freeze: bool,
    ) -> (Option<Table>, bool);
    /// Passes over a PID that has changed hands since `table` was read.
    fn send(&mut self, target: Target, signal: Signal, table: Option<&Table>);
    /// Until the next scan, the end of one of these is an event. Returns false if it cannot be.
    fn watch(&mut self, pids: &mut dyn Iterator<Item = Pid>) -> bool;
    fn keep(&mut self, ends: &[KeptEnd]);
    /// Returns false if it cannot be started.
    fn start_hook(&mut self) -> bool;
    fn hold_path_exists(&mut self) -> bool;
    fn report(&mut self, stop: &Stop, table: Option<&Table>);
}

struct Supervisor<'a> {
    kernel: &'a mut dyn Kernel,
    stop: Stop,
    /// The last scan, unless it failed.
    table: Option<Table>,
    pace: Pace,
    seen_phase: Phase,
    /// Whether the next scan may freeze everyone, and whether one has.
    may_freeze: bool,
    was_busy: bool,
}

/// Returns when the stop is over.
pub fn supervise(rules: Rules, kernel: &mut dyn Kernel) {
    let (stop, pace, seen_phase) = (Stop::new(rules), Pace::default(), Phase::Running);
    let mut supervisor = Supervisor {
        kernel,
        stop,
        table: None,
        pace,
        seen_phase,
        may_freeze: true,
        was_busy: false,
    };
    while supervisor.stop.timeline.phase < Phase::Done {
        supervisor.turn();
    }
}

impl Supervisor<'_> {
    fn turn(&mut self) {
        let wake_at = self.wake_at();
        self.kernel
            .wait(wake_at, &mut |event, now| on_event(&mut self.stop, &mut self.pace, event, now));
        if self.stop.timeline.phase == Phase::Running {
            return;
        }
        let now = self.kernel.now();
        if self.stop.timeline.phase == Phase::Holding {
            self.tend_holds(now);
        }
        let phase = self.stop.timeline.phase;
        if std::mem::replace(&mut self.seen_phase, phase) != phase {
            self.may_freeze |= self.was_busy;
            match phase {
                Phase::Holding => event!("the stop is held"),
                Phase::Command => event!("stopping the command's group"),
                Phase::Everyone => event!("stopping whatever is left"),
                _ => {}
            }
        }
        if phase > Phase::Holding && self.is_surely_over() {
            self.table = None;
            self.finish(Phase::Done, now);
        } else if phase > Phase::Holding && now >= self.wake_at() {
            self.step(now);
        }
        self.kernel.report(&self.stop, self.table.as_ref());
    }

    fn wake_at(&self) -> Duration {
        let timeline = &self.stop.timeline;
        match timeline.phase {
            Phase::Running => NEVER,
            Phase::Holding if timeline.waits_for_path => {
                timeline.hold_ends().min(self.kernel.now() + HOLD_PATH_CHECK)
            }
            Phase::Holding => timeline.hold_ends(),
            _ => self.pace.next_scan(),
        }
    }

    fn tend_holds(&mut self, now: Duration) {
        let timeline = &mut self.stop.timeline;
        if self.seen_phase == Phase::Running && timeline.waits_for_hook && !self.kernel.start_hook()
        {
            timeline.handle(Event::HookEnded, now);
        }
        let is_gone = timeline.waits_for_path && !self.kernel.hold_path_exists();
        timeline.handle(if is_gone { Event::HoldPathGone } else { Event::TimePassed }, now);
    }

    fn is_surely_over(&self) -> bool {
        let timeline = &self.stop.timeline;
        !timeline.command_lives
            && match timeline.rules.scope {
                // The kernel reaps a killed crowd faster once PID 1 exits.
                Scope::Namespace if timeline.phase == Phase::Killing && timeline.crowd > 0 => true,
                Scope::Namespace | Scope::Descendants => !self.kernel.has_company(true),
                Scope::Cgroup => false,
                Scope::Command => true,
            }
    }

    // Not inlined, so that its buffers cost no stack page before a stop.
    #[inline(never)]
    fn step(&mut self, began: Duration) {
        self.pace.scan_begins();
        // Those that a slow scan or an open round has found still get their signal before the KILL.
        let is_late = began >= self.stop.timeline.deadline().at
            && !matches!(self.stop.round.step, Step::WaitingForShells | Step::Freezing);
        let mut is_watching = true;
        if !is_late && self.stop.could_tell_lone_command() && self.kernel.is_command_alone() {
            event!(
                "the command (pid {}) has the role job: it is alone",
                self.stop.timeline.rules.command
            );
            self.stop
                .tell_lone_command(&mut |target, signal| self.kernel.send(target, signal, None));
            self.pace.last_signal = began;
        } else if self.scan() {
            let now = self.kernel.now();
            if is_late && self.stop.timeline.phase < Phase::Killing {
                self.stop.timeline.enter(Phase::Killing, now);
            }
            self.act(now);
            if self.stop.timeline.phase == Phase::Killing && now >= self.stop.timeline.give_up_at()
            {
                return self.finish(Phase::GaveUp, now);
            }
            is_watching = self.watch();
        } else {
            return self.finish(Phase::Done, began);
        }
        self.pace.plan(&self.stop, is_watching, began, self.kernel.now());
    }

    /// Returns whether anything is left in scope.
    fn scan(&mut self) -> bool {
        let recent = self.table.take().filter(|_| self.pace.is_in_a_burst(self.kernel.now()));
        let timeline = &self.stop.timeline;
        let may_freeze =
            std::mem::take(&mut self.may_freeze) && timeline.rules.scope == Scope::Namespace;
        let (command, command_lived) = (timeline.rules.command, timeline.command_lives);
        let (table, has_frozen) = self.kernel.scan(timeline, recent.as_ref(), may_freeze);
        self.was_busy |= has_frozen;
        self.stop.round.has_frozen_everyone |= has_frozen;
        // After the scan, so that a child that is missing from it is known to have ended.
        self.kernel.reap(&mut |event, now| on_event(&mut self.stop, &mut self.pace, event, now));
        let command_lives = self.stop.timeline.command_lives;
        self.table = table.filter(|table| !command_lives || table.get(command).is_some());
        let Some(table) = &mut self.table else {
            return command_lives || self.kernel.has_company(true);
        };

        self.stop.assess(table, command_lived, self.kernel.now());
        for (entry, member) in table.parents_first().zip(&mut self.stop.members) {
            if member.progress > Progress::OutOfReach
                && member.logged.replace(member.role) != Some(member.role)
            {
                let (name, pid) = (Escaped(entry.process.name.as_bytes()), member.pid);
                event!(
                    "{name} (pid {pid}) has the role {}: it {}",
                    member.role.name(),
                    member.reason
                );
            }
        }
        !table.all().is_empty() || self.kernel.has_company(false)
    }

    fn act(&mut self, now: Duration) {
        let table = self.table.as_ref();
        self.kernel.keep(&self.stop.kept_ends);
        let known = if table.is_none() { self.kernel.without_proc() } else { Default::default() };
        let send = &mut |target, signal| {
            // A process that stops itself or ignores HUP must not keep the scans frequent.
            if signal != Signal::CONT && signal != Signal::HUP {
                self.pace.last_signal = now;
            }
            self.kernel.send(target, signal, table);
        };
        match table {
            _ if self.stop.timeline.phase == Phase::Killing => self.stop.kill(table, known, send),
            Some(table) => self.stop.act(table, now, send),
            None => self.stop.act_without_proc(known, send),
        }
    }

    /// Only the end of one that was told, or of one with no parent, can make another due. The end of
    /// jobinit's own child raises SIGCHLD.
    fn watch(&mut self) -> bool {
        let Some(table) = self.table.as_ref().filter(|_| self.stop.round.step == Step::Idle) else {
            return self.stop.timeline.command_lives;
        };
        let watched = table.parents_first().zip(&self.stop.members).filter(|(entry, member)| {
            entry.process.parent != table.init.pid && (entry.parent.is_none() || member.is_told())
        });
        self.kernel.watch(&mut watched.map(|(_, member)| member.pid))
    }

    fn finish(&mut self, phase: Phase, now: Duration) {
        let send = &mut |target, signal| self.kernel.send(target, signal, self.table.as_ref());
        self.stop.round.finish(&mut self.stop.members, send);
        self.stop.timeline.enter(phase, now);
    }
}

fn on_event(stop: &mut Stop, pace: &mut Pace, event: Event, now: Duration) {
    stop.timeline.handle(event, now);
    if stop.timeline.phase > Phase::Holding {
        pace.note(event, now);
    }
}
