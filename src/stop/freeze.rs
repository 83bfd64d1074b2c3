//! Who is frozen before a signal is sent, and in what order.

use super::assess::Findings;
use super::{Member, Progress, Role, Step, Stop};
use crate::processes::State;
use crate::set::Set;
use crate::sys::{Signal, Target};

/// In the order in which a process goes through them.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Freeze {
    #[default]
    Free,
    /// `nsenter` suspends itself with its child and then never reaps it, which hangs the container.
    /// So an exec'd process that is asleep is not frozen, and nor are the jobs that it would see stop.
    Exempt,
    /// Once its parent, which would see it stop, has come to rest.
    Later,
    Now,
    Frozen,
    /// A frozen shell that is to run its trap before its children are continued.
    GoesFirst,
    /// That shell, continued.
    InTrap,
}

fn is_at_rest(it: &Member) -> bool {
    it.freeze == Freeze::Frozen && it.state != State::Running
}

impl Findings {
    /// Whether it may start a process that a signal to its group would miss.
    pub fn is_restless(&self, it: &Member) -> bool {
        it.is_shell || it.state != State::Sleeping || self.group_starters.contains(it.pid)
    }
}

impl Stop {
    pub(super) fn choose_whom_to_freeze(&mut self) {
        if self.init.is_under_gvisor() {
            // It hangs up an orphaned group with a stopped member whenever any member is reaped. Only
            // a session's first group is safe from that, frozen whole while its leader is yet to be told.
            let is_safe = |it: &Member| it.pid == it.session && it.progress == Progress::Due;
            let safe = self.members.set_of(|it| is_safe(it).then_some(it.group));
            for it in self.members.list.iter_mut().filter(|it| it.freeze != Freeze::Frozen) {
                it.freeze = if safe.contains(it.group) { Freeze::Now } else { Freeze::Exempt };
            }
            return;
        }
        // A calm group that is due as a whole needs no freezing: its signal is atomic against `fork`.
        let (found, split) = (&self.found, self.split_groups(&|it| it.signal));
        let is_delicate = |it: &Member| {
            found.is_restless(it) || found.written.contains(it.stdin) || split.contains(it.group)
        };
        let mut delicate =
            self.members.set_of(|it| (it.signal.is_some() && is_delicate(it)).then_some(it.group));

        // A parent in another group would see its child stop. Those two also keep the child's group
        // from being orphaned. So the parent comes to rest first, then the child, then that group.
        let (mut outer_parents, mut unsettled, mut exempt) = <(Set, Set, Set)>::default();
        for it in self.members.list.iter_mut().rev() {
            // su suspends itself with its child, even in one group.
            let is_involved =
                it.signal.is_some() || it.is_in_other_group || it.role == Role::Wrapper;
            let is_needed =
                outer_parents.contains(it.pid) || (is_involved && delicate.contains(it.group));
            if is_needed || self.has_frozen_everyone {
                delicate.insert(it.group);
                outer_parents.insert(it.is_in_other_group.then_some(it.parent));
                let is_anchor = it.is_in_other_group && it.group != it.session;
                unsettled.insert((is_anchor && !is_at_rest(it)).then_some(it.group));
                it.freeze = it.freeze.max(Freeze::Now);
            } else if it.freeze != Freeze::Frozen {
                it.freeze = Freeze::Free;
            }
        }
        self.members.update(&mut |it, parent| {
            let outer_parent = parent.filter(|_| it.is_in_other_group);
            exempt.insert(outer_parent.filter(|it| it.freeze == Freeze::Exempt).map(|_| it.group));
            let is_execd_sleeper = it.parent == 0 && it.state == State::Sleeping;
            let must_wait = outer_parent.map_or(unsettled.contains(it.group), |it| !is_at_rest(it))
                || parent.is_some_and(|it| it.freeze == Freeze::Later);
            it.freeze = match it.freeze {
                Freeze::Frozen => Freeze::Frozen,
                _ if is_execd_sleeper && !self.has_frozen_everyone => Freeze::Exempt,
                _ if exempt.contains(it.group) => Freeze::Exempt,
                Freeze::Now if must_wait => Freeze::Later,
                freeze => freeze,
            };
        });
    }

    /// Returns whether all that need it were at rest in this scan.
    pub(super) fn freeze(&mut self) -> bool {
        let (start, mut are_at_rest) = (self.plan.len(), true);
        self.address(&|it| (it.freeze == Freeze::Now).then_some(Signal::STOP));
        self.frozen.extend(self.plan.iter().skip(start).map(|&(target, _)| target));
        for it in self.members.list.iter_mut().filter(|it| it.freeze >= Freeze::Later) {
            are_at_rest &= is_at_rest(it);
            it.freeze = if it.freeze == Freeze::Now { Freeze::Frozen } else { it.freeze };
        }
        are_at_rest
    }

    /// Ends the round. Children go first: a shell with job control must not find its job stopped,
    /// and the kernel hangs up a newly orphaned group that has a stopped member.
    pub(super) fn thaw(&mut self) {
        let everyone = std::mem::take(&mut self.has_frozen_everyone).then_some(Target::Everyone);
        self.plan.extend(self.frozen.drain(..).rev().chain(everyone).map(|it| (it, Signal::CONT)));
        self.members.list.iter_mut().for_each(|it| it.freeze = Freeze::Free);
        self.step = Step::Idle;
    }
}
