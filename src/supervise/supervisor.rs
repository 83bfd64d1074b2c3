//! The one loop: wait, scan, ask the stop rules, act. The simulator runs it on a kernel of its own.

use std::time::Duration;

use crate::logging::event;
use crate::processes::{Scan, Scope, Table};
use crate::stop::{Event, KeptEnd, KnownWithoutProc, Phase, Progress, Rules, Step, Stop};
use crate::sys::{Pid, Signal, Target};
use crate::text::Escaped;

/// Takes an event and its time.
pub type OnEvent<'a> = &'a mut dyn FnMut(Event, Duration);

pub trait Kernel {
    /// Sleeps until something happens, or at most until `until`. A stop always learns the time.
    fn wait(&mut self, until: Duration, on_event: OnEvent);
    /// Reaps after the scan, so that a child that is missing from it is known to have ended.
    fn scan(&mut self, scan: Scan, on_event: OnEvent) -> Option<&Table>;
    /// Whether jobinit has a child or, if it is PID 1 and `in_namespace` is set, any company.
    fn has_company(&self, in_namespace: bool) -> bool;
    fn without_proc(&self) -> KnownWithoutProc;
    /// Passes over a PID that has changed hands since the last scan.
    fn send(&mut self, target: Target, signal: Signal);
    fn keep(&mut self, ends: &[KeptEnd]);
    /// Until the next scan, the end of one of these is an event. Returns false if it cannot be.
    fn watch(&mut self, pids: &mut dyn Iterator<Item = Pid>) -> bool;
    /// Returns false if it cannot be started.
    fn start_hook(&mut self) -> bool;
    fn hold_path_exists(&mut self) -> bool;
    fn report(&mut self, stop: &Stop);
}

/// Returns when the stop is over.
pub fn supervise(rules: Rules, kernel: &mut dyn Kernel) {
    let (stop, mut seen_phase) = (&mut Stop::new(rules), Phase::Running);
    while !stop.timeline.phase().is_over() {
        kernel.wait(stop.wake_at(), &mut |event, now| stop.handle(event, now));
        let timeline = &mut stop.timeline;
        if timeline.phase() == Phase::Holding {
            if seen_phase == Phase::Running && timeline.waits_for_hook() && !kernel.start_hook() {
                timeline.handle(Event::HookEnded, timeline.now());
            }
            if timeline.waits_for_path() && !kernel.hold_path_exists() {
                timeline.handle(Event::HoldPathGone, timeline.now());
            }
        }
        let phase = timeline.phase();
        match phase {
            Phase::Running => continue,
            Phase::Holding if phase != seen_phase => event!("the stop is held"),
            Phase::Command if phase != seen_phase => event!("stopping the command's group"),
            Phase::Everyone if phase != seen_phase => event!("stopping whatever is left"),
            _ => {}
        }
        seen_phase = phase;
        if phase != Phase::Holding && is_surely_over(stop, kernel) {
            stop.finish(Phase::Done);
        } else if phase != Phase::Holding && stop.timeline.now() >= stop.wake_at() {
            step(stop, kernel);
        }
        stop.plan.drain(..).for_each(|(target, signal)| kernel.send(target, signal));
        kernel.report(stop);
    }
}

fn is_surely_over(Stop { timeline, .. }: &Stop, kernel: &dyn Kernel) -> bool {
    match timeline.rules().scope {
        _ if timeline.command_lives() => false,
        // The kernel reaps a killed crowd faster once PID 1 exits.
        Scope::Namespace if timeline.phase() == Phase::Killing && timeline.has_many_survivors() => {
            true
        }
        Scope::Namespace | Scope::Descendants => !kernel.has_company(true),
        Scope::Cgroup(_) => false,
        Scope::Command(_) => true,
    }
}

// Not inlined, so that its buffers cost no stack page before a stop.
#[inline(never)]
fn step(stop: &mut Stop, kernel: &mut dyn Kernel) {
    let (began, command_lived) = (stop.timeline.now(), stop.timeline.command_lives());
    // Those that a slow scan or an open round has found still get their signal before the KILL.
    let is_late = began >= stop.timeline.deadline().at
        && !matches!(stop.step, Step::WaitingForShells | Step::Freezing);
    let table = kernel.scan(stop.begin_scan(), &mut |event, now| stop.handle(event, now));
    let is_blind = table.is_none();
    if let Some(table) = table {
        stop.assess(table, command_lived);
    }
    for it in stop.members.list.iter_mut().filter(|it| it.progress > Progress::OutOfReach) {
        if it.logged.replace(it.role) != Some(it.role) {
            event!("{} (pid {}) has the role {}", Escaped(it.name()), it.pid, it.reason);
        }
    }
    if (is_blind || stop.members.list.is_empty()) && !kernel.has_company(is_blind) {
        return stop.finish(Phase::Done);
    } else if is_late && stop.timeline.phase() != Phase::Killing {
        stop.timeline.enter(Phase::Killing);
    }
    stop.act(is_blind.then(|| kernel.without_proc()));
    kernel.keep(&stop.kept_ends);
    stop.plan.drain(..).for_each(|(target, signal)| kernel.send(target, signal));

    // Only the end of one that was told, or of one with no parent, can make another due. The end of
    // jobinit's own child raises SIGCHLD.
    let watched = stop.members.list.iter().filter(|it| {
        it.parent != stop.init.pid && (it.parent_at.is_none() || it.progress >= Progress::Told)
    });
    let is_watching = match stop.step {
        Step::Idle if !is_blind => kernel.watch(&mut watched.map(|it| it.pid)),
        _ => stop.timeline.command_lives(),
    };
    stop.plan_next_scan(is_watching, began);
}
