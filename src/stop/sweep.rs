//! Chooses whom each look signals.

use std::collections::BTreeSet;
use std::time::Duration;

use super::ledger::{Ledger, Mark};
use super::table::{Pids, Process, State, Table};
use super::wave::{Courier, Wave};
use super::{Rules, Scope, Send, Target, Unseen, pipes};
use crate::sys::Signal;

/// How far the waves have spread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// The command's group, or the command alone, and an interactive shell's jobs.
    Command,
    /// Also whatever does not descend from the command.
    Unrelated,
    Everyone,
}

/// What the stop asks of one look.
pub struct Order<'a> {
    pub rules: &'a Rules,
    /// When the look began. If not, a process with its PID is a stranger, and so is that group.
    pub command_lived: bool,
    pub reach: Reach,
    /// What the command's group gets.
    pub signal: Option<Signal>,
}

#[derive(Default)]
pub struct Sweep {
    ledger: Ledger,
    courier: Courier,
    /// A further stop signal, yet to be forwarded.
    pub repeat: Option<Signal>,
    command_signalled: bool,
    /// The ledger knows nothing of the signal to the command.
    signalled_unseen: bool,
    others_signalled: bool,
    /// `kill(-1)` was used, so nobody is owed anything.
    everyone_signalled: bool,
    /// Interactive shells, which lose their terminal when their session's leader ends.
    prompts: Pids,
}

impl Sweep {
    pub fn size(&self) -> usize {
        self.ledger.size()
    }

    pub fn is_pausing(&self) -> bool {
        self.courier.is_pausing()
    }

    pub fn resume(&mut self, send: Send) {
        self.courier.resume(send);
    }

    pub fn has_signalled(&self, process: &Process) -> bool {
        self.ledger.mark(process).is_some_and(|mark| mark != Mark::Relay)
    }

    pub fn look(&mut self, order: &Order, table: &Table, now: Duration, send: Send) {
        let (rules, addressees) = (order.rules, addressees(order, table));
        let command = order.command_lived.then_some(rules.command);
        self.ledger.update(table, &pipes::relays(table, command));
        self.prompts = table.gather(&mut |process, _| {
            process.has_job_control()
                && (process.has_terminal || self.prompts.contains(&process.pid))
        });
        if std::mem::take(&mut self.signalled_unseen) {
            for process in table.all().iter().filter(|process| addressees.contains(&process.pid)) {
                self.ledger.record(process, true, !rules.single_child);
            }
        }

        let mut first = jobs(order, table);
        first.extend(&addressees);
        let repeat = self.repeat.filter(|_| self.command_signalled);
        let chosen = match repeat {
            Some(_) => table.gather(&mut |process, _| {
                first.contains(&process.pid) && self.ledger.mark(process) != Some(Mark::Relay)
            }),
            None if self.everyone_signalled => Pids::new(),
            None => self.choose(order, table, &first),
        };
        if chosen.is_empty() && !self.is_pausing() {
            self.nudge(order.reach, table, send);
        }

        let signal_for = &|process: &Process| {
            if first.contains(&process.pid) { repeat.or(order.signal) } else { Some(Signal::TERM) }
        };
        let alone = command.filter(|_| rules.single_child);
        let wave = Wave { table, chosen, alone, signal_for, repeats: repeat.is_some() };
        if self.courier.deliver(&wave, &mut self.ledger, now, send) {
            self.repeat.take_if(|_| repeat.is_some());
            self.command_signalled = true;
            self.others_signalled |= (order.reach != Reach::Command && repeat.is_none())
                || wave.chosen.iter().any(|pid| !addressees.contains(pid));
        }
    }

    /// The waves with no process table: plain signals, and never a second one to anybody.
    pub fn look_blind(&mut self, order: &Order, unseen: Unseen, send: Send) {
        self.resume(send);
        let may_signal_everyone = order.reach == Reach::Everyone
            && order.rules.scope == Scope::Namespace
            && !self.others_signalled;
        let group_is_no_obstacle = if self.command_signalled {
            unseen.command.is_none()
        } else {
            order.signal == Some(Signal::TERM)
        };
        if may_signal_everyone && group_is_no_obstacle {
            send(Target::Everyone, Signal::TERM);
            (self.command_signalled, self.others_signalled) = (true, true);
            self.everyone_signalled = true;
            return;
        }

        let signal = if self.command_signalled { self.repeat.take() } else { order.signal };
        if let (Some(target), Some(signal)) = (unseen.command, signal) {
            send(target, signal);
            self.signalled_unseen |= !self.command_signalled;
        }
        self.command_signalled = true;
        if let Some(target) = unseen.command.filter(|_| unseen.command_suspended) {
            send(target, Signal::CONT);
        }
    }

    /// Those within reach that are owed a signal, and whoever reads a pipe from them.
    fn choose(&self, order: &Order, table: &Table, first: &Pids) -> Pids {
        let owed = self.ledger.owed(table);
        let family = match order.reach {
            Reach::Unrelated => table.family(order.rules.command),
            _ => Pids::new(),
        };
        let mut cut_pipes = BTreeSet::new();
        let mut reached = table.gather(&mut |process, _| {
            let within_reach = first.contains(&process.pid)
                || (order.reach != Reach::Command && !family.contains(&process.pid));
            let reads_cut_pipe = process.stdin.pipe().is_some_and(|pipe| cut_pipes.contains(&pipe));
            // A spared relay passes the cut on to its own readers.
            let is_relay = self.ledger.mark(process) == Some(Mark::Relay);
            let joins = if is_relay {
                reads_cut_pipe
            } else {
                owed.contains(&process.pid) && (within_reach || reads_cut_pipe)
            };
            cut_pipes.extend(process.stdout.pipe().filter(|_| joins && !order.rules.single_child));
            joins
        });
        reached.retain(|pid| owed.contains(pid));
        reached
    }

    /// Helps along those that cannot act on the signal they have had.
    fn nudge(&mut self, reach: Reach, table: &Table, send: Send) {
        for process in table.all() {
            let mark = self.ledger.mark(process);
            // su and sudo suspend themselves when a child is paused, maybe after it was continued.
            let should_run = self.courier.has_paused
                || reach == Reach::Everyone
                || self.has_signalled(process)
                || self.ledger.has_reached_all_of(process.group);
            if process.state == State::Suspended && should_run {
                send(Target::Process(process.pid), Signal::CONT);
            }
            let is_job =
                |other: &Process| other.parent == process.pid && other.group != process.group;
            if mark == Some(Mark::Signalled)
                && self.prompts.contains(&process.pid)
                && !table.all().iter().any(is_job)
            {
                send(Target::Process(process.pid), Signal::HUP);
                self.ledger.set_mark(process, Mark::HungUp);
            }
        }
    }
}

/// The command and its group, or the command alone.
fn addressees(order: &Order, table: &Table) -> Pids {
    let rules = order.rules;
    if !order.command_lived && table.get(rules.command).is_some() {
        return Pids::new();
    }
    table.gather(&mut |process, _| {
        process.pid == rules.command || (process.group == rules.command && !rules.single_child)
    })
}

/// If the command is an interactive shell, its family within its session.
fn jobs(order: &Order, table: &Table) -> Pids {
    let may_have_jobs = order.command_lived && order.rules.scope != Scope::Command;
    let command = table.get(order.rules.command).filter(|_| may_have_jobs);
    let Some(shell) = command.filter(|command| command.has_terminal && command.has_job_control())
    else {
        return Pids::new();
    };
    let mut family = table.family(shell.pid);
    family.retain(|&pid| table.get(pid).is_some_and(|job| job.session == shell.session));
    family
}

/// KILL for everything in scope.
pub fn kill(rules: &Rules, table: Option<&Table>, unseen: Unseen, send: Send) {
    match (rules.scope, table) {
        (Scope::Namespace, _) => send(Target::Everyone, Signal::KILL),
        (Scope::Command, _) | (_, None) => {
            unseen.command.into_iter().for_each(|target| send(target, Signal::KILL));
        }
        (_, Some(table)) => {
            let mut killed_groups = Pids::new();
            for process in table.all() {
                if process.shares_group {
                    send(Target::Process(process.pid), Signal::KILL);
                } else if killed_groups.insert(process.group) {
                    send(Target::Group(process.group), Signal::KILL);
                }
            }
        }
    }
}
