//! Delivers a signal to a chosen set of processes: how they are addressed, and in what order.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::ledger::{Ledger, Mark};
use super::table::{Pids, Process, State, Stream, Table};
use super::{Send, Target};
use crate::sys::Pid;
use crate::sys::Signal;

/// How long a group may take to come to rest before its members are signalled regardless.
const PAUSE_PATIENCE: Duration = Duration::from_millis(200);

/// A group or a single process, with how it is piped to the wave's other units.
#[derive(Default)]
struct Unit<'a> {
    members: Vec<&'a Process>,
    holds_relay: bool,
    reads: bool,
    feeds: bool,
}

impl Unit<'_> {
    /// Only a group signal is atomic against fork, and it cannot spare a relay. And a unit that
    /// both reads and feeds others may have no right place in the order. Both are suspended first.
    fn needs_pause(&self) -> bool {
        self.holds_relay || (self.reads && self.feeds)
    }
}

pub struct Wave<'a> {
    pub table: &'a Table,
    pub chosen: Pids,
    /// The command, if it must not be signalled through its group.
    pub alone: Option<Pid>,
    pub signal_for: &'a dyn Fn(&Process) -> Option<Signal>,
    /// It forwards a further stop signal. That goes to whole groups again, and is not recorded:
    /// what was started after the first one is still clean-up.
    pub repeats: bool,
}

#[derive(Default)]
pub struct Courier {
    paused: BTreeSet<Target>,
    paused_at: Duration,
    pub has_paused: bool,
}

impl Courier {
    pub fn is_pausing(&self) -> bool {
        !self.paused.is_empty()
    }

    /// Returns false if it has only suspended some, and must be called again after a new look.
    pub fn deliver(&mut self, wave: &Wave, ledger: &mut Ledger, now: Duration, send: Send) -> bool {
        let units = units(wave, ledger);
        if !self.pause(&units, now, send) {
            return false;
        }

        // Readers go before their writers. Children go before their parents, and the paused are
        // continued before the rest can die: the kernel hangs up an orphaned, suspended group.
        let youngest_first = || units.iter().rev();
        let plain = |reads| {
            youngest_first().filter(move |(_, unit)| !unit.needs_pause() && unit.reads == reads)
        };
        for (&target, unit) in plain(true) {
            signal_unit(wave, ledger, target, unit, send);
        }
        for (&target, unit) in youngest_first().filter(|(_, unit)| unit.needs_pause()) {
            signal_unit(wave, ledger, target, unit, send);
        }
        self.resume(send);
        for (&target, unit) in plain(false) {
            signal_unit(wave, ledger, target, unit, send);
        }
        true
    }

    pub fn resume(&mut self, send: Send) {
        while let Some(target) = self.paused.pop_last() {
            send(target, Signal::CONT);
        }
    }

    /// Returns whether all that need a pause are at rest, so that none is halfway through a fork.
    fn pause(&mut self, units: &BTreeMap<Target, Unit>, now: Duration, send: Send) -> bool {
        if !self.is_pausing() {
            self.paused_at = now;
        }
        let mut at_rest = true;
        for (&target, unit) in units.iter().filter(|(_, unit)| unit.needs_pause()) {
            let mut suspend = |target| {
                if self.paused.insert(target) {
                    send(target, Signal::STOP);
                    self.has_paused = true;
                    at_rest = false;
                }
            };
            // nsenter, outside, suspends itself with its child and then never reaps it, which hangs
            // the container. So an exec'd process that is asleep anyway is left out.
            let is_left_out =
                |member: &Process| member.parent == 0 && member.state == State::Sleeping;
            if unit.members.iter().any(|member| is_left_out(member)) {
                let others = unit.members.iter().filter(|member| !is_left_out(member));
                others.for_each(|member| suspend(Target::Process(member.pid)));
            } else {
                suspend(target);
            }
            at_rest &= unit.members.iter().all(|member| member.state != State::Running);
        }
        at_rest || now.saturating_sub(self.paused_at) >= PAUSE_PATIENCE
    }
}

fn signal_unit(wave: &Wave, ledger: &mut Ledger, target: Target, unit: &Unit, send: Send) {
    let chosen = || unit.members.iter().rev().filter(|member| wave.chosen.contains(&member.pid));
    let signal = chosen().next().and_then(|member| (wave.signal_for)(member));
    for member in chosen().filter(|_| !wave.repeats) {
        let survives = member.may_survive(signal.unwrap_or(Signal::TERM));
        ledger.record(member, survives, matches!(target, Target::Group(_)));
    }
    let Some(signal) = signal else { return };
    if unit.holds_relay {
        chosen().for_each(|member| send(Target::Process(member.pid), signal));
    } else {
        send(target, signal);
    }
    if !unit.needs_pause() {
        let suspended = chosen().filter(|member| member.state == State::Suspended);
        suspended.for_each(|member| send(Target::Process(member.pid), Signal::CONT));
    }
}

/// A group is one unit if the wave is for all of it but its relays.
fn units<'a>(wave: &Wave<'a>, ledger: &Ledger) -> BTreeMap<Target, Unit<'a>> {
    let is_chosen = |process: &Process| wave.chosen.contains(&process.pid);
    let is_relay = |process: &Process| ledger.mark(process) == Some(Mark::Relay);
    let (mut touched, mut split) = (Pids::new(), Pids::new());
    for process in wave.table.all() {
        if is_chosen(process) {
            touched.insert(process.group);
        }
        let was_visited = ledger.has_visited(process.group) && !wave.repeats;
        let stands_alone = process.shares_group || wave.alone == Some(process.pid);
        if stands_alone || was_visited || !(is_chosen(process) || is_relay(process)) {
            split.insert(process.group);
        }
    }

    let mut units = BTreeMap::<Target, Unit>::new();
    for process in wave.table.all() {
        let target = if touched.contains(&process.group) && !split.contains(&process.group) {
            Target::Group(process.group)
        } else if is_chosen(process) {
            Target::Process(process.pid)
        } else {
            continue;
        };
        let unit = units.entry(target).or_default();
        unit.members.push(process);
        unit.holds_relay |= is_relay(process);
    }

    // A unit is piped to another if it does not hold all the processes at the far end.
    let is_lone = units.len() == 1;
    let readers = count_pipes(wave.table.all().iter().map(|process| process.stdin));
    let writers = count_pipes(wave.table.all().iter().map(|process| process.stdout));
    for unit in units.values_mut().filter(|_| !is_lone) {
        let inputs = count_pipes(unit.members.iter().map(|member| member.stdin));
        let outputs = count_pipes(unit.members.iter().map(|member| member.stdout));
        unit.reads = inputs.keys().any(|pipe| writers.get(pipe) > outputs.get(pipe));
        unit.feeds = outputs.keys().any(|pipe| readers.get(pipe) > inputs.get(pipe));
    }
    units
}

fn count_pipes(streams: impl Iterator<Item = Stream>) -> BTreeMap<u64, usize> {
    let mut counts = BTreeMap::new();
    for pipe in streams.filter_map(Stream::pipe) {
        *counts.entry(pipe).or_default() += 1;
    }
    counts
}
