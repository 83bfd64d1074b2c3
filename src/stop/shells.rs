//! What shells need around their signal.

use super::member::{Freeze, Member, Progress, Role};
use super::members::{Members, Send};
use crate::processes::{Entry, Process, State, Stream};
use crate::set::Set;
use crate::sys::{Signal, Target};

impl Members<'_> {
    /// Whether it is a shell that is about to be signalled, and may have a trap for that.
    fn may_trap(&self, (shell, member): (&Process, &Member)) -> bool {
        !member.is_prompt && member.signal.is_some_and(|it| self.table.may_trap(shell, it))
    }

    pub fn has_busy_shell(&self) -> bool {
        self.all().any(|(Entry { process, .. }, member)| {
            member.progress == Progress::Due && process.is_shell && process.state.is_busy()
        })
    }

    /// A shell reads a substitution from its youngest child, through a pipe that is nobody's stdin.
    pub fn has_substitution(&self) -> bool {
        let (mut inputs, mut parents) = <(Set, Set)>::default();
        self.table.all().iter().for_each(|process| process.stdin.add_to(&mut inputs));
        self.table.parents_first().rev().any(|entry| {
            let output = entry.process.stdout;
            self.parent_of(entry).is_some_and(|it| {
                self.may_trap(it) && parents.insert(it.0.pid) && !it.0.writes_to(output)
            }) && matches!(output, Stream::Pipe(0..))
                && !output.is_in(&inputs)
                && !self.table.init.writes_to(output)
        })
    }

    /// Continues the outermost shells that are to go first. Returns whether there were any.
    pub fn start_traps(&mut self, send: Send) -> bool {
        let mut has_started = false;
        for entry in self.table.parents_first().rev() {
            let is_inner =
                self.parent_of(entry).is_some_and(|(_, it)| it.freeze == Freeze::GoesFirst);
            let member = self.list.get_mut(entry.index).filter(|_| !is_inner);
            if let Some(member) = member.filter(|it| it.freeze == Freeze::GoesFirst) {
                (member.freeze, has_started) = (Freeze::InTrap, true);
                send(Target::Process(member.pid), Signal::CONT);
            }
        }
        has_started
    }

    /// Helps along those that cannot act on a signal.
    pub fn nudge(&mut self, send: Send) {
        let (mut has_jobs, mut has_children) = <(Set, Set)>::default();
        for (entry, member) in self.all().filter(|(_, member)| member.role != Role::Relay) {
            has_children.insert(entry.process.parent);
            if member.role != Role::CleanUp {
                has_jobs.insert(entry.process.parent);
            }
        }
        for (entry, member) in self.table.parents_first().zip(&mut *self.list) {
            let (pid, state) = (member.pid, entry.process.state);
            // su and sudo suspend themselves when a child stops, maybe after it was continued.
            if state == State::Suspended
                && !matches!(member.progress, Progress::OutOfReach | Progress::Due)
            {
                send(Target::Process(pid), Signal::CONT);
            }
            // A prompt ignores TERM. It can miss a HUP that comes just before it reads the terminal.
            let is_idle = match member.progress {
                Progress::Told => !has_jobs.contains(pid),
                Progress::HungUp => !has_children.contains(pid) && state == State::Sleeping,
                _ => false,
            };
            if member.is_prompt && is_idle {
                member.progress = Progress::HungUp;
                send(Target::Process(pid), Signal::HUP);
            }
        }
    }
}
