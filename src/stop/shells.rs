//! What shells need around their signal.

use super::{Freeze, Member, Progress, Role, Stop};
use crate::processes::{State, Stream};
use crate::set::Set;
use crate::sys::{Signal, Target};

impl Stop {
    pub(super) fn may_trap(&self, it: &Member, signal: Signal) -> bool {
        it.is_shell && (it.caught.contains(signal) || self.init.is_under_gvisor())
    }

    /// A shell reads a substitution from its youngest child, through a pipe that is nobody's stdin.
    pub(super) fn has_substitution(&self) -> bool {
        let (inputs, mut seen) = (self.members.set_of(|it| it.stdin), Set::default());
        self.members.list.iter().rev().any(|it| {
            let Some(shell) = self.members.parent_of(it) else { return false };
            let is_shared = inputs.contains(it.stdout)
                || shell.writes_to(it.stdout)
                || self.init.writes_to(it.stdout);
            let traps = !shell.is_prompt && shell.signal.is_some_and(|it| self.may_trap(shell, it));
            traps && seen.insert(shell.pid) && matches!(it.stdout, Stream::Pipe(0..)) && !is_shared
        })
    }

    /// Continues the outermost shells that are to go first. If none is left, the round is over.
    pub(super) fn start_traps(&mut self) {
        let waiting = self.members.set_of(|it| (it.freeze == Freeze::GoesFirst).then_some(it.pid));
        for it in self.members.list.iter_mut().rev() {
            if waiting.contains(it.pid) && !waiting.contains(it.parent_at.map(|_| it.parent)) {
                it.freeze = Freeze::InTrap;
                self.plan.push((Target::Process(it.pid), Signal::CONT));
            }
        }
        if waiting.size() == 0 {
            self.thaw();
        }
    }

    /// Helps along those that cannot act on a signal.
    pub(super) fn nudge(&mut self) {
        let has_children = self.members.set_of(|it| (it.role != Role::Relay).then_some(it.parent));
        let is_job = |it: &Member| it.role != Role::Relay && it.role != Role::CleanUp;
        let has_jobs = self.members.set_of(|it| is_job(it).then_some(it.parent));
        for it in &mut self.members.list {
            // su and sudo suspend themselves when a child stops, maybe after it was continued.
            let is_touched = it.progress > Progress::OutOfReach || self.was_busy;
            if it.state == State::Suspended && is_touched && it.progress != Progress::Due {
                self.plan.push((Target::Process(it.pid), Signal::CONT));
            }
            // A prompt ignores TERM. It can miss a HUP that comes just before it reads the terminal.
            let is_idle = match it.progress {
                Progress::Told => !has_jobs.contains(it.pid),
                Progress::HungUp => !has_children.contains(it.pid) && it.state == State::Sleeping,
                _ => false,
            };
            if it.is_prompt && is_idle {
                it.progress = Progress::HungUp;
                self.plan.push((Target::Process(it.pid), Signal::HUP));
            }
        }
    }
}
