//! How: the signals that tell those who are due. A round freezes them, so that none can fork or act
//! on another's end; signals them; and continues them. Each step waits for a new scan.

use std::time::Duration;

use super::{Freeze, Member, Progress, Role, Stop, Told};
use crate::set::Set;
use crate::sys::{Signal, Target};

/// A shell with a trap starts the command that it is busy with before it runs the trap, and that
/// command would pass for clean-up. So it gets time to finish a `$(...)`.
const SUBSTITUTION_PATIENCE: Duration = Duration::from_secs(1);
/// A running shell is about to start a command too, or to become one whose role is yet to show.
const BUSY_SHELL_PATIENCE: Duration = Duration::from_millis(100);
/// How long the frozen may take to come to rest.
const FREEZE_PATIENCE: Duration = Duration::from_millis(200);
/// How long children stay frozen while the traps above them run.
const TRAP_PATIENCE: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Step {
    #[default]
    Idle,
    WaitingForShells,
    Freezing,
    RunningTraps,
    /// One scan can miss a trap that is between two commands, so it takes two quiet ones.
    TrapsWereQuiet,
}

impl Stop {
    /// Takes the next step towards telling those who are due.
    pub(super) fn advance(&mut self) {
        let now = self.timeline.now();
        if self.step == Step::Idle {
            (self.round_began, self.step_began) = (now, now);
        }
        if !self.members.any(|it| it.progress == Progress::Due || it.signal.is_some()) {
            if self.told > Told::Nobody {
                self.timeline.take_repeat();
            }
            return self.thaw();
        }
        if self.is_within(self.round_began, SUBSTITUTION_PATIENCE) && self.has_substitution() {
            self.thaw();
            // A shell's time to start its command counts from the end of the substitution.
            (self.step, self.step_began) = (Step::WaitingForShells, now);
            return;
        }
        if self.step != Step::Freezing {
            let is_busy = |it: &Member| it.progress == Progress::Due && it.is_shell && it.is_busy();
            // Here a start is to be expected: of the command after a substitution, or of a filter.
            let is_starting =
                self.step_began > self.round_began || !self.timeline.has_had_stop_signal();
            let has_time = self.is_within(self.step_began, BUSY_SHELL_PATIENCE)
                || (is_starting && self.is_within(self.round_began, SUBSTITUTION_PATIENCE));
            if has_time && !self.has_frozen_everyone && self.members.any(is_busy) {
                self.step = Step::WaitingForShells;
                return;
            }
            (self.step, self.step_began) = (Step::Freezing, now);
        }
        self.choose_whom_to_freeze();
        let is_out_of_time = !self.is_within(self.step_began, FREEZE_PATIENCE);
        if is_out_of_time && self.has_frozen_everyone {
            // The order of continuing is incomplete, so one CONT to everyone is safer.
            self.frozen.clear();
        }
        if is_out_of_time || self.freeze() {
            self.tell();
            (self.step, self.step_began) = (Step::RunningTraps, now);
            if !self.members.any(|it| it.freeze == Freeze::InTrap) {
                self.start_traps();
            }
        }
    }

    pub(super) fn wait_for_traps(&mut self) {
        let is_in_trap = |it: &Member| it.freeze == Freeze::InTrap || it.role == Role::CleanUp;
        let is_quiet = !self.members.any(|it| is_in_trap(it) && it.is_busy());
        match std::mem::replace(&mut self.step, Step::RunningTraps) {
            _ if !self.is_within(self.step_began, TRAP_PATIENCE) => self.thaw(),
            Step::TrapsWereQuiet if is_quiet => self.start_traps(),
            _ if is_quiet => self.step = Step::TrapsWereQuiet,
            _ => {}
        }
    }

    /// No step takes more than a quarter of the time left.
    fn is_within(&self, since: Duration, longest: Duration) -> bool {
        self.timeline.now() < self.timeline.patience(since, longest, 4)
    }

    fn tell(&mut self) {
        if self.told > Told::Nobody {
            self.timeline.take_repeat();
        }
        let (found, rules, is_under_gvisor) =
            (&self.found, self.timeline.rules(), self.init.is_under_gvisor());
        self.members.update(&mut |it, parent| {
            if it.progress == Progress::Due {
                let is_commands =
                    rules.command == if rules.single_child { it.pid } else { it.group };
                self.told = self.told.max(if is_commands { Told::Command } else { Told::Others });
                it.progress = Progress::Told;
            }
            let Some(signal) = it.signal else { return };
            it.may_clean_up |= !it.is_shell || it.caught.contains(signal) || is_under_gvisor;
            // Shells block the signal around a fork, and `posix_spawn` blocks all of them.
            let is_forking =
                it.blocked.contains(signal) && (it.is_shell || it.blocked.contains(Signal::SEGV));
            let is_loose = it.freeze == Freeze::Exempt
                && (found.is_restless(it) || found.parents.contains(it.pid));
            let dies = !it.caught.contains(signal) && !it.ignored.contains(signal);
            it.may_fork_unseen = dies && (is_forking || is_loose) && !is_under_gvisor;
            // Such a child gets its signal later, so the group's must not reach it.
            it.process.shares_group |= it.may_fork_unseen && it.freeze < Freeze::Frozen;

            // `cmd & trap 'kill $!' TERM`: while cmd is frozen, its two signals merge. But the shell's
            // own end must not orphan a group with stopped members.
            let is_anchored = it.group == it.session
                || parent.is_some_and(|up| up.group == it.group && up.freeze >= Freeze::Frozen);
            let keeps_children =
                found.parents.contains(it.pid) && !found.group_starters.contains(it.pid);
            if it.is_shell && it.caught.contains(signal) && keeps_children && is_anchored {
                it.freeze =
                    if it.freeze == Freeze::Frozen { Freeze::GoesFirst } else { Freeze::InTrap };
            }
        });
        self.address(&|it| it.signal);
    }

    /// Plans each member's signal, through its group where that does the same. Readers of pipes go
    /// before their writers, and otherwise parents before their children.
    pub(super) fn address(&mut self, signal_of: &dyn Fn(&Member) -> Option<Signal>) {
        let (split, mut served) = (self.split_groups(signal_of), Set::default());
        for wants_readers in [true, false] {
            for it in &self.members.list {
                let is_reader =
                    |signal| signal != Signal::STOP && self.found.written.contains(it.stdin);
                let signal = signal_of(it).filter(|&signal| is_reader(signal) == wants_readers);
                let Some(signal) = signal else { continue };
                if split.contains(it.group) {
                    self.plan.push((Target::Process(it.pid), signal));
                } else if served.insert(it.group) {
                    self.plan.push((Target::Group(it.group), signal));
                }
            }
        }
    }

    /// The groups that one signal cannot serve.
    pub(super) fn split_groups(&self, signal_of: &dyn Fn(&Member) -> Option<Signal>) -> Set {
        let (mut groups, mut pairs, mut split) = <(Set, Set, Set)>::default();
        for it in &self.members.list {
            // A known group with a new signal is split.
            let pair =
                i64::from(it.group) << 8 | i64::from(signal_of(it).map_or(0, Signal::number));
            let differs = pairs.insert(pair) != groups.insert(it.group);
            split.insert((differs || it.shares_group).then_some(it.group));
        }
        split
    }
}
