//! The one loop: wait, scan, ask the stop rules, act. The simulator runs it on a kernel of its own.

use std::time::Duration;

use crate::logging::event;
use crate::processes::{Scan, Scope, Table};
use crate::stop::{
    Event, KeptEnd, KnownWithoutProc, NEVER, Orders, Phase, Rules, Signals, Stop, Timeline, Wait,
};
use crate::sys::{Pid, Signal, Target};
use crate::text::{Escaped, Span, Text};

/// Takes an event and its time.
pub type OnEvent<'a> = &'a mut dyn FnMut(Event, Duration);

pub trait Kernel {
    /// Sleeps until something happens, or at most until `until`. A stop always learns the time.
    fn wait(&mut self, until: Duration, on_event: OnEvent);
    /// Reaps after the scan, so that a child that is missing from it is known to have ended.
    fn scan(&mut self, scan: Scan, on_event: OnEvent);
    /// `None` if the last scan failed.
    fn table(&self) -> Option<&Table>;
    /// Whether jobinit has a child or, if it is PID 1 and `in_namespace` is set, any company.
    fn has_company(&self, in_namespace: bool) -> bool;
    fn without_proc(&self) -> KnownWithoutProc;
    /// Passes over a PID that has changed hands since the last scan.
    fn send(&mut self, target: Target, signal: Signal);
    fn keep(&mut self, ends: &[KeptEnd]);
    /// Until the next scan, the end of one of these is an event. Returns false if it cannot be.
    fn wake_on_end(&mut self, pids: &[Pid]) -> bool;
    /// Returns false if it cannot be started.
    fn start_hook(&mut self) -> bool;
    fn hold_path_exists(&mut self) -> bool;
    fn report(&mut self, stop: &Stop);
}

/// Returns when the stop is over.
pub fn supervise(rules: Rules, kernel: &mut dyn Kernel) {
    let (stop, mut last_phase) = (&mut Stop::new(rules), Phase::Running);
    while !stop.timeline().phase().is_over() {
        kernel.wait(stop.wake_at(), &mut |event, now| stop.handle(event, now));
        if stop.timeline().phase() == Phase::Holding {
            check_holds(stop, kernel, last_phase == Phase::Running);
        }
        let phase = stop.timeline().phase();
        if phase != last_phase {
            announce(phase);
            last_phase = phase;
        }
        match phase {
            Phase::Running => continue,
            Phase::Holding => {}
            _ if is_surely_over(stop.timeline(), kernel) => send(kernel, stop.finish()),
            _ if stop.timeline().now() >= stop.wake_at() => scan_and_act(stop, kernel),
            _ => {}
        }
        kernel.report(stop);
    }
}

fn check_holds(stop: &mut Stop, kernel: &mut dyn Kernel, has_just_begun: bool) {
    let now = stop.timeline().now();
    if has_just_begun && stop.timeline().waits_for_hook() && !kernel.start_hook() {
        stop.handle(Event::HookEnded, now);
    }
    if stop.timeline().waits_for_path() && !kernel.hold_path_exists() {
        stop.handle(Event::HoldPathGone, now);
    }
}

fn announce(phase: Phase) {
    match phase {
        Phase::Holding => event!("the stop is held"),
        Phase::Command => event!("stopping the command's group"),
        Phase::Everyone => event!("stopping whatever is left"),
        Phase::Running | Phase::Killing | Phase::Done | Phase::GaveUp => {}
    }
}

/// Whether the stop is over, as far as that shows with no scan.
fn is_surely_over(timeline: &Timeline, kernel: &dyn Kernel) -> bool {
    let is_killing_many = timeline.phase() == Phase::Killing && timeline.has_many_survivors();
    match timeline.rules().scope {
        _ if timeline.command_lives() => false,
        // The kernel reaps thousands faster once PID 1 exits.
        Scope::Namespace if is_killing_many => true,
        Scope::Namespace | Scope::Descendants => !kernel.has_company(true),
        Scope::Cgroup(_) => false,
        Scope::Command(_) => true,
    }
}

fn scan_and_act(stop: &mut Stop, kernel: &mut dyn Kernel) {
    let (start, scan) = stop.begin_scan();
    kernel.scan(scan, &mut |event, now| stop.handle(event, now));
    let table = kernel.table();
    let is_blind = table.is_none();
    if table.is_none_or(|it| it.processes.is_empty()) && !kernel.has_company(is_blind) {
        return send(kernel, stop.finish());
    }
    let orders = match table {
        Some(table) => stop.step(start, table),
        None => stop.step_without_proc(start, kernel.without_proc()),
    };
    if let Some(table) = table.filter(|_| log::log_enabled!(log::Level::Info)) {
        log_changes(&orders, table, stop.timeline().now());
    }
    kernel.keep(stop.kept_ends());
    send(kernel, orders.signals);
    let ends_are_events = match is_blind {
        true => stop.timeline().command_lives(),
        false => stop.is_between_rounds() && kernel.wake_on_end(&orders.awaited),
    };
    stop.plan_next_scan(start, ends_are_events);
}

fn log_changes(orders: &Orders, table: &Table, now: Duration) {
    let name = |pid| Escaped(table.get(pid).map_or(&[][..], |it| it.name()));
    for &(pid, role) in &orders.new_roles {
        event!("{} (pid {pid}) has the role {role}", name(pid));
    }
    for &(pid, Wait { why, cause, until }) in &orders.new_waits {
        let mut details = Text::<64>::new();
        if let Some(cause) = cause {
            details.add(format_args!(" for pid {cause}"));
        }
        if until != NEVER {
            details.add(format_args!(" at most {}", Span(until.saturating_sub(now))));
        }
        event!("{} (pid {pid}) waits{}: {why}", name(pid), details.as_str());
    }
}

fn send(kernel: &mut dyn Kernel, signals: Signals) {
    for (target, signal) in signals {
        kernel.send(target, signal);
    }
}
