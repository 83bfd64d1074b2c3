//! How: the signals that tell those who are due. A round freezes them, so that none can fork or act
//! on another's end; signals them; and continues them. Each step waits for a new scan.

use std::time::Duration;

use super::member::{Freeze, Member, Progress, Role};
use super::timeline::Timeline;
use crate::processes::{Children, Entry, Process, State, Stream, Table};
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

pub type Send<'a> = &'a mut dyn FnMut(Target, Signal);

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

/// The members of one scan, in the order of the table's entries.
pub struct Cast<'a> {
    pub table: &'a Table,
    pub members: &'a mut [Member],
}

#[derive(Clone, Copy, PartialEq)]
enum Need {
    No,
    Now,
    /// Once its parent, which would see it stop, has come to rest.
    Later,
    /// `nsenter` suspends itself with its child and then never reaps it, which hangs the container.
    /// So an exec'd process that is asleep is not frozen, and nor are the jobs that it would see stop.
    Never,
}

impl Round {
    /// Takes the next step. Returns whether that was to tell those who are due.
    pub fn advance(
        &mut self,
        cast: &mut Cast,
        timeline: &Timeline,
        now: Duration,
        send: Send,
    ) -> bool {
        let is_within = |since, longest| now < timeline.patience(since, longest, 4);
        if let Step::RunningTraps { was_quiet } = self.step {
            let is_quiet = !cast.all().any(|(entry, member)| {
                (member.freeze == Freeze::InTrap || member.role == Role::CleanUp)
                    && entry.process.state.is_busy()
            });
            self.step = Step::RunningTraps { was_quiet: is_quiet && !was_quiet };
            if !is_within(self.step_began, TRAP_PATIENCE)
                || (is_quiet && was_quiet && !cast.start_traps(send))
            {
                self.finish(cast.members, send);
            }
            return false;
        }
        if !cast.members.iter().any(|it| it.progress == Progress::Due || it.signal.is_some()) {
            self.finish(cast.members, send);
            return false;
        }

        if self.step == Step::Idle {
            (self.began, self.step_began) = (now, now);
        }
        let is_frozen = self.step == Step::Freezing || self.has_frozen_everyone;
        let is_substituting =
            is_within(self.began, SUBSTITUTION_PATIENCE) && cast.has_substitution();
        if is_substituting {
            // A shell's time to start its command counts from the end of the substitution.
            self.step_began = now;
        }
        if is_substituting
            || (is_within(self.step_began, BUSY_SHELL_PATIENCE)
                && !is_frozen
                && cast.has_busy_shell())
        {
            self.finish(cast.members, send);
            self.step = Step::WaitingForShells;
            return false;
        }
        if self.step != Step::Freezing {
            (self.step, self.step_began) = (Step::Freezing, now);
        }
        let needs = cast.needs(self.has_frozen_everyone);
        if is_within(self.step_began, FREEZE_PATIENCE) && !self.freeze(cast, &needs, send) {
            return false;
        }

        cast.tell(&needs, send);
        (self.step, self.step_began) = (Step::RunningTraps { was_quiet: false }, now);
        if !cast.members.iter().any(|it| it.freeze == Freeze::InTrap) && !cast.start_traps(send) {
            self.finish(cast.members, send);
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
    fn freeze(&mut self, cast: &mut Cast, needs: &[Need], send: Send) -> bool {
        let stop = |entry: Entry, member: &Member| {
            let is_next =
                needs.get(entry.index) == Some(&Need::Now) && member.freeze == Freeze::Free;
            is_next.then_some(Signal::STOP)
        };
        let already = self.frozen.len();
        cast.address(&stop, &|_| false, &mut |target, signal| {
            self.frozen.push(target);
            send(target, signal);
        });
        let mut is_at_rest = self.frozen.len() == already;
        for ((entry, member), &need) in
            cast.table.parents_first().zip(&mut *cast.members).zip(needs)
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

type Choice<'a, T> = &'a dyn Fn(Entry, &Member) -> T;

impl Cast<'_> {
    pub fn all(&self) -> impl DoubleEndedIterator<Item = (Entry<'_>, &Member)> {
        self.table.parents_first().filter_map(|entry| Some((entry, self.members.get(entry.index)?)))
    }

    pub fn parent_of(&self, entry: Entry) -> Option<(&Process, &Member)> {
        self.table.parent_of(entry).zip(self.members.get(entry.parent?))
    }

    /// Whether it is a shell that is about to be signalled, and may have a trap for that.
    fn may_trap(&self, (shell, member): (&Process, &Member)) -> bool {
        let shows_masks = self.table.shows_masks();
        !member.is_prompt
            && member
                .signal
                .is_some_and(|it| shell.has_trap(it) || (shell.is_shell && !shows_masks))
    }

    fn has_busy_shell(&self) -> bool {
        self.all().any(|(Entry { process, .. }, member)| {
            member.progress == Progress::Due && process.is_shell && process.state.is_busy()
        })
    }

    /// A shell reads a substitution from its youngest child, through a pipe that is nobody's stdin.
    fn has_substitution(&self) -> bool {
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

    /// A calm group that is due as a whole needs no freezing: its signal is atomic against `fork`.
    /// gVisor hangs up a group that is continued member by member, so there all are frozen.
    fn needs(&self, has_frozen_everyone: bool) -> Vec<Need> {
        let is_for_all = has_frozen_everyone || !self.table.shows_masks();
        let (split, mut delicate) = (self.split_groups(&|_, member| member.signal), Set::default());
        for (entry, member) in self.all().filter(|(_, member)| member.signal.is_some()) {
            if is_restless(entry) || member.is_fed || split.contains(entry.process.group) {
                delicate.insert(entry.process.group);
            }
        }
        let mut needs = vec![Need::No; self.members.len()];
        // A parent in another group would see its child stop. Those two also keep the child's group
        // from being orphaned. So the parent comes to rest first, then the child, then that group.
        let watcher =
            |entry: Entry| self.parent_of(entry).filter(|(it, _)| it.group != entry.process.group);
        let is_at_rest = |(it, member): (&Process, &Member)| {
            member.freeze == Freeze::Frozen && it.state != State::Running
        };
        let (mut watchers, mut unsettled, mut unfrozen) = <(Set, Set, Set)>::default();
        for ((entry @ Entry { process, .. }, member), need) in
            self.all().rev().zip(needs.iter_mut().rev())
        {
            let is_link = watcher(entry).is_some();
            // su suspends itself with its child, even in one group.
            let is_involved = member.signal.is_some() || is_link || member.role == Role::Wrapper;
            if is_for_all
                || watchers.contains(process.pid)
                || (is_involved && delicate.contains(process.group))
            {
                *need = Need::Now;
                delicate.insert(process.group);
                if is_link {
                    watchers.insert(process.parent);
                }
                if is_link && !is_at_rest((process, member)) && process.group != process.session {
                    unsettled.insert(process.group);
                }
            }
        }
        for (entry @ Entry { process, .. }, member) in self.all() {
            let parents_need = entry.parent.and_then(|at| needs.get(at)).copied();
            if parents_need == Some(Need::Never) && watcher(entry).is_some() {
                unfrozen.insert(process.group);
            }
            let must_wait =
                watcher(entry).map_or(unsettled.contains(process.group), |it| !is_at_rest(it));
            let Some(need) = needs.get_mut(entry.index) else { continue };
            *need = match *need {
                _ if member.freeze == Freeze::Frozen => *need,
                _ if process.parent == 0 && process.state == State::Sleeping && !is_for_all => {
                    Need::Never
                }
                _ if unfrozen.contains(process.group) => Need::Never,
                Need::Now if must_wait || parents_need == Some(Need::Later) => Need::Later,
                need => need,
            };
        }
        needs
    }

    fn tell(&mut self, needs: &[Need], send: Send) {
        for entry in self.table.parents_first() {
            let (process, is_unfrozen) =
                (entry.process, needs.get(entry.index) == Some(&Need::Never));
            // Its own end must not orphan its group while the children are still stopped.
            let is_anchored = process.group == process.session
                || self.parent_of(entry).is_some_and(|(it, member)| {
                    it.group == process.group && member.freeze != Freeze::Free
                });
            let Some(member) = self.members.get_mut(entry.index) else { continue };
            if let Some(signal) = member.signal {
                // Shells block the signal around a fork, and `posix_spawn` blocks all of them.
                let is_forking = process.blocked.contains(signal)
                    && (process.is_shell || process.blocked.contains(Signal::SEGV));
                member.may_fork_unseen = self.table.shows_masks()
                    && !process.caught.contains(signal)
                    && !process.ignored.contains(signal)
                    && (is_forking || (is_unfrozen && is_restless(entry)));
                // `cmd & trap 'kill $!' TERM`: while cmd is frozen, its two signals merge.
                if process.has_trap(signal) && entry.children == Children::InItsGroup && is_anchored
                {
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

    /// Continues the outermost shells that are to go first. Returns whether there were any.
    fn start_traps(&mut self, send: Send) -> bool {
        let mut has_started = false;
        for entry in self.table.parents_first().rev() {
            let is_inner =
                self.parent_of(entry).is_some_and(|(_, it)| it.freeze == Freeze::GoesFirst);
            let member = self.members.get_mut(entry.index).filter(|_| !is_inner);
            if let Some(member) = member.filter(|it| it.freeze == Freeze::GoesFirst) {
                (member.freeze, has_started) = (Freeze::InTrap, true);
                send(Target::Process(member.pid), Signal::CONT);
            }
        }
        has_started
    }

    /// Sends each process its signal, through its group where that does the same. Readers of pipes
    /// go before their writers, and otherwise parents before their children.
    fn address(
        &self,
        signal_of: Choice<Option<Signal>>,
        is_apart: &dyn Fn(&Member) -> bool,
        send: Send,
    ) {
        let mut split = self.split_groups(signal_of);
        for (entry, _) in self.all().filter(|(_, member)| is_apart(member)) {
            split.insert(entry.process.group);
        }
        let mut sent = Set::default();
        for wants_readers in [true, false] {
            for (entry, member) in self.all() {
                let Process { pid, group, .. } = *entry.process;
                let Some(signal) = signal_of(entry, member) else { continue };
                if wants_readers != (member.is_fed && signal != Signal::STOP) {
                } else if split.contains(group) {
                    send(Target::Process(pid), signal);
                } else if sent.insert(group) {
                    send(Target::Group(group), signal);
                }
            }
        }
    }

    /// The groups that one signal cannot serve.
    fn split_groups(&self, signal_of: Choice<Option<Signal>>) -> Set {
        let (mut groups, mut pairs, mut split) = <(Set, Set, Set)>::default();
        for (Entry { process, .. }, signal) in
            self.all().map(|(it, member)| (it, signal_of(it, member)))
        {
            let pair = i64::from(process.group) << 8 | i64::from(signal.map_or(0, Signal::number));
            if pairs.insert(pair) != groups.insert(process.group) || process.shares_group {
                split.insert(process.group);
            }
        }
        split
    }
}

/// Whether it may start a process that a signal to its group would miss.
fn is_restless(Entry { process, children, .. }: Entry) -> bool {
    process.is_shell || process.state != State::Sleeping || children == Children::Elsewhere
}
