//! Who must be frozen before a signal is sent, and in what order.

use super::member::{Freeze, Member, Progress, Role};
use super::members::Members;
use crate::processes::{Children, Entry, Process, State};
use crate::set::Set;

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    No,
    Now,
    /// Once its parent, which would see it stop, has come to rest.
    Later,
    /// `nsenter` suspends itself with its child and then never reaps it, which hangs the container.
    /// So an exec'd process that is asleep is not frozen, and nor are the jobs that it would see stop.
    Never,
}

impl Members<'_> {
    /// A calm group that is due as a whole needs no freezing: its signal is atomic against `fork`.
    pub fn needs(&self, has_frozen_everyone: bool) -> Vec<Need> {
        if !self.table.shows_masks() {
            return self.needs_under_gvisor();
        }
        let (split, mut delicate) = (self.split_groups(&|_, member| member.signal), Set::default());
        for (entry, member) in self.all().filter(|(_, member)| member.signal.is_some()) {
            if is_restless(entry) || member.is_fed || split.contains(entry.process.group) {
                delicate.insert(entry.process.group);
            }
        }
        let mut needs = vec![Need::No; self.list.len()];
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
            if has_frozen_everyone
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
                _ if process.parent == 0
                    && process.state == State::Sleeping
                    && !has_frozen_everyone =>
                {
                    Need::Never
                }
                _ if unfrozen.contains(process.group) => Need::Never,
                Need::Now if must_wait || parents_need == Some(Need::Later) => Need::Later,
                need => need,
            };
        }
        needs
    }

    /// gVisor hangs up an orphaned group with a stopped member whenever any member is reaped. Only a
    /// session's first group is safe from that, frozen as a whole while its leader is yet to be told.
    fn needs_under_gvisor(&self) -> Vec<Need> {
        let mut safe = Set::default();
        for (entry, member) in self.all().filter(|(it, _)| it.process.pid == it.process.session) {
            if member.progress == Progress::Due {
                safe.insert(entry.process.group);
            }
        }
        let need =
            |it: Entry| if safe.contains(it.process.group) { Need::Now } else { Need::Never };
        self.table.parents_first().map(need).collect()
    }
}

/// Whether it may start a process that a signal to its group would miss.
pub fn is_restless(Entry { process, children, .. }: Entry) -> bool {
    process.is_shell || process.state != State::Sleeping || children == Children::Elsewhere
}
