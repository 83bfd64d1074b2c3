//! How: the signals that tell those who are due. A round freezes them, so that none can fork or act
//! on another's end; signals them; and continues them. Each step waits for a new scan.

use std::time::Duration;

use super::freeze::{Need, is_restless};
use super::member::{Freeze, Member, Progress, Role};
use super::members::{Members, Send};
use super::timeline::Timeline;
use crate::processes::{Children, Entry, State};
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
    /// One scan can miss a trap that is between two commands, so it takes two quiet ones.
    RunningTraps {
        was_quiet: bool,
    },
}

#[derive(Default)]
pub struct Round {
    pub step: Step,
    pub began: Duration,
    step_began: Duration,
    /// In the order of their STOPs, which is parents first.
    frozen: Vec<Target>,
    /// The scan met a busy namespace, and sent STOP to all of it.
    pub has_frozen_everyone: bool,
}

impl Round {
    /// Takes the next step. Returns whether that was to tell those who are due.
    pub fn advance(
        &mut self,
        members: &mut Members,
        timeline: &Timeline,
        now: Duration,
        send: Send,
    ) -> bool {
        let is_within = |since, longest| now < timeline.patience(since, longest, 4);
        if let Step::RunningTraps { was_quiet } = self.step {
            let is_quiet = !members.all().any(|(entry, member)| {
                (member.freeze == Freeze::InTrap || member.role == Role::CleanUp)
                    && entry.process.state.is_busy()
            });
            self.step = Step::RunningTraps { was_quiet: is_quiet && !was_quiet };
            if !is_within(self.step_began, TRAP_PATIENCE)
                || (is_quiet && was_quiet && !members.start_traps(send))
            {
                self.finish(members.list, send);
            }
            return false;
        }
        if !members.list.iter().any(|it| it.progress == Progress::Due || it.signal.is_some()) {
            self.finish(members.list, send);
            return false;
        }

        if self.step == Step::Idle {
            (self.began, self.step_began) = (now, now);
        }
        let is_frozen = self.step == Step::Freezing || self.has_frozen_everyone;
        let is_substituting =
            is_within(self.began, SUBSTITUTION_PATIENCE) && members.has_substitution();
        if is_substituting {
            // A shell's time to start its command counts from the end of the substitution.
            self.step_began = now;
        }
        if is_substituting
            || (is_within(self.step_began, BUSY_SHELL_PATIENCE)
                && !is_frozen
                && members.has_busy_shell())
        {
            self.finish(members.list, send);
            self.step = Step::WaitingForShells;
            return false;
        }
        if self.step != Step::Freezing {
            (self.step, self.step_began) = (Step::Freezing, now);
        }
        let needs = members.needs(self.has_frozen_everyone);
        if is_within(self.step_began, FREEZE_PATIENCE) && !self.freeze(members, &needs, send) {
            return false;
        }

        members.tell(&needs, send);
        (self.step, self.step_began) = (Step::RunningTraps { was_quiet: false }, now);
        if !members.list.iter().any(|it| it.freeze == Freeze::InTrap) && !members.start_traps(send)
        {
            self.finish(members.list, send);
        }
        true
    }

    /// Continues the frozen, children first: a shell with job control must not find its job stopped,
    /// and the kernel hangs up a newly orphaned group that has a stopped member.
    pub fn finish(&mut self, members: &mut [Member], send: Send) {
        while let Some(target) = self.frozen.pop() {
            send(target, Signal::CONT);
        }
        if std::mem::take(&mut self.has_frozen_everyone) {
            send(Target::Everyone, Signal::CONT);
        }
        members.iter_mut().for_each(|member| member.freeze = Freeze::Free);
        self.step = Step::Idle;
    }

    /// Returns whether all that need it were at rest in this scan.
    fn freeze(&mut self, members: &mut Members, needs: &[Need], send: Send) -> bool {
        let stop = |entry: Entry, member: &Member| {
            let is_next =
                needs.get(entry.index) == Some(&Need::Now) && member.freeze == Freeze::Free;
            is_next.then_some(Signal::STOP)
        };
        let already = self.frozen.len();
        members.address(&stop, &|_| false, &mut |target, signal| {
            self.frozen.push(target);
            send(target, signal);
        });
        let mut is_at_rest = self.frozen.len() == already;
        for ((entry, member), &need) in
            members.table.parents_first().zip(&mut *members.list).zip(needs)
        {
            if need == Need::Now {
                member.freeze = Freeze::Frozen;
            }
            is_at_rest &=
                need != Need::Later && (need != Need::Now || entry.process.state != State::Running);
        }
        is_at_rest
    }
}

impl Members<'_> {
    fn tell(&mut self, needs: &[Need], send: Send) {
        for entry in self.table.parents_first() {
            let (process, is_unfrozen) =
                (entry.process, needs.get(entry.index) == Some(&Need::Never));
            // Its own end must not orphan its group while the children are still stopped.
            let is_anchored = process.group == process.session
                || self.parent_of(entry).is_some_and(|(it, member)| {
                    it.group == process.group && member.freeze != Freeze::Free
                });
            let Some(member) = self.list.get_mut(entry.index) else { continue };
            if let Some(signal) = member.signal {
                // Shells block the signal around a fork, and `posix_spawn` blocks all of them.
                let is_forking = process.blocked.contains(signal)
                    && (process.is_shell || process.blocked.contains(Signal::SEGV));
                member.may_fork_unseen = self.table.shows_masks()
                    && !process.caught.contains(signal)
                    && !process.ignored.contains(signal)
                    && (is_forking
                        || (is_unfrozen
                            && (is_restless(entry) || entry.children != Children::None)));
                // `cmd & trap 'kill $!' TERM`: while cmd is frozen, its two signals merge.
                let has_trap = process.is_shell && process.caught.contains(signal);
                if has_trap && entry.children == Children::InItsGroup && is_anchored {
                    let is_frozen = member.freeze == Freeze::Frozen;
                    member.freeze = if is_frozen { Freeze::GoesFirst } else { Freeze::InTrap };
                }
            }
            if member.progress == Progress::Due {
                member.progress = Progress::Told;
            }
        }
        // A child that was forked unseen gets its signal later, so the group's must not reach it.
        let is_apart = |member: &Member| member.may_fork_unseen && member.freeze == Freeze::Free;
        self.address(&|_, member| member.signal, &is_apart, send);
    }
}
