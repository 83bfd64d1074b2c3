//! The races that `docs/design.md` lists. Each is held against one process, and follows from what the
//! scans could show, never from what jobinit made of them. A run counts a race only if a promise
//! would have been broken without it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jobinit::sys::Pid;

use super::super::kernel::{Id, Kernel, Task};
use super::super::programs::Reaction;
use super::Promises;

/// The slowest simulated process comes to rest within this.
const FREEZING: Duration = Duration::from_millis(60);

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Race {
    /// Its parent could not be frozen, and forked it between the last scan and its own signal.
    ForkedByUnfrozenParent,
    /// Its parent had blocked its signal in order to fork, on a kernel that shows no masks.
    ForkedBehindHiddenMask,
    /// Its shell's handler took its signal before it called `exec`, on a kernel that shows no masks.
    LostSignalBehindHiddenMask,
    /// Its parent had had a signal, and ignored it.
    ForkedByParentThatIgnores,
    /// It is the command that a shell started after a `$(...)`, in a freeze of everyone.
    StartedAfterSubstitution,
    /// No scan showed it with its parent, and others of its session had had their signal.
    OrphanedUnseen,
    /// Its new session has the number of the command, or of a session that ended during the stop.
    InReusedSession,
    /// It is a clean-up that no scan showed with its parent. A process of its session that has no
    /// handler had just had its signal, and may have been forking.
    OrphanedBesideFork,
    /// It is a clean-up that has outlived its parent. A shell with a trap in its session was busy
    /// before its signal, and may have started one more command.
    OrphanedBesideBusyShell,
    /// It is a clean-up whose parent could not be frozen, and so showed no handler in `sigwait`.
    ForkedFromSigwait,
    /// It had a signal from a parent that cannot be watched.
    SignalledByUnwatchedParent,
    /// It was forked into a group between the last scan and that group's signal.
    SignalledUnseen,
    /// It changed its group between a scan and that group's STOP or signal.
    LeftGroupUnseen,
}

/// These make work pass for clean-up, so that it gets no signal.
pub const HIDE_WORK: &[Race] = &[
    Race::ForkedByUnfrozenParent,
    Race::ForkedBehindHiddenMask,
    Race::LostSignalBehindHiddenMask,
    Race::ForkedByParentThatIgnores,
    Race::StartedAfterSubstitution,
    Race::OrphanedUnseen,
    Race::InReusedSession,
    Race::LeftGroupUnseen,
];
/// These make clean-up pass for work, so that it gets a signal.
pub const HIDE_CLEAN_UP: &[Race] = &[
    Race::OrphanedBesideFork,
    Race::ForkedFromSigwait,
    Race::SignalledByUnwatchedParent,
    Race::SignalledUnseen,
    Race::InReusedSession,
];

impl Race {
    /// Whether what the process starts is taken for the same as itself.
    fn is_inherited(self) -> bool {
        self == Self::OrphanedBesideBusyShell
            || HIDE_WORK.contains(&self)
            || HIDE_CLEAN_UP.contains(&self)
    }
}

#[derive(Default)]
pub struct Races {
    /// Those that have excused a broken promise.
    pub used: RefCell<BTreeSet<Race>>,
    met: BTreeMap<Id, BTreeSet<Race>>,
    /// As of the last scan: each sleeping exec, and the groups that it has started.
    never_frozen: BTreeSet<Id>,
    ever_exempt: BTreeSet<Id>,
    /// As of the last scan.
    asleep: BTreeSet<Id>,
    /// Those that a scan has shown asleep since they last reaped a child.
    have_slept: BTreeSet<Id>,
    /// How many children each had reaped by the last scan.
    reaped: BTreeMap<Id, u64>,
    /// Those in which a shell with a trap was busy before its signal.
    busy_sessions: BTreeSet<Pid>,
    /// Those that had their signal with no STOP, and had a right to.
    signalled_unfrozen: BTreeSet<Id>,
    /// Those that showed no handler at their signal and could still fork, until a scan misses them.
    last_forkers: BTreeSet<Id>,
}

impl Races {
    pub fn note(&mut self, id: Id, race: Race) {
        self.met.entry(id).or_default().insert(race);
    }

    /// Whether one of `races` has befallen this very process. Ask only once a promise is broken.
    pub fn excuse(&self, id: Id, races: &[Race], kernel: &Kernel) -> bool {
        let race = races.iter().copied().find(|&race| self.has_befallen(id, race, kernel));
        self.used.borrow_mut().extend(race);
        race.is_some()
    }

    pub fn has_befallen(&self, id: Id, race: Race, kernel: &Kernel) -> bool {
        let has_met = |id: Id| self.met.get(&id).is_some_and(|met| met.contains(&race));
        let mut forkers = std::iter::successors(Some(id), |&it| kernel.tasks[it].forked_by);
        has_met(id) || (race.is_inherited() && forkers.any(has_met))
    }

    pub fn of(&self, id: Id) -> Vec<Race> {
        self.met.get(&id).into_iter().flatten().copied().collect()
    }
}

impl Promises<'_> {
    /// As a scan succeeds, and before its newcomers count as seen.
    pub(super) fn note_races_at_scan(&mut self, kernel: &Kernel) {
        for (id, task) in kernel.living().filter(|(_, it)| it.seen_at.is_none()) {
            let Some(parent) = task.forked_by.filter(|_| task.born_at.is_some()) else { continue };
            let race = match task.program.is_clean_up() {
                true => self.race_of_clean_up(task, parent, kernel),
                false => self.race_of_work(task, parent, kernel),
            };
            if let Some(race) = race {
                self.races.note(id, race);
            }
        }
        for (id, task) in kernel.living().filter(|(_, it)| it.session != it.seen_in_session) {
            let was_in_it = |it: &Task| it.has_ended() && it.seen_in_session == task.session;
            let is_old = task.session == self.rules.command || kernel.tasks.iter().any(was_in_it);
            if is_old && kernel.is_reused(task.session) {
                self.races.note(id, Race::InReusedSession);
            }
        }
        self.races.last_forkers.retain(|&id| !kernel.tasks[id].has_ended());
        let is_parents_forker =
            |(_, it): &(Id, &Task)| it.pending.is_some() && it.program.forks_despite_signal();
        self.races.last_forkers.extend(kernel.living().filter(is_parents_forker).map(|(id, _)| id));
        let asleep = kernel.living().filter(|(_, it)| it.suspension.is_none() && !it.is_busy());
        self.races.asleep = asleep.map(|(id, _)| id).collect();
        self.note_busy_shells(kernel);
        self.races.never_frozen = self.never_frozen(kernel);
        self.races.ever_exempt.extend(&self.races.never_frozen);
    }

    fn note_busy_shells(&mut self, kernel: &Kernel) {
        let races = &mut self.races;
        for (id, task) in kernel.tasks.iter().enumerate() {
            if task.requests() == 0 {
                if races.reaped.insert(id, task.reaped) != Some(task.reaped) {
                    races.have_slept.remove(&id);
                }
                races.have_slept.extend(races.asleep.contains(&id).then_some(id));
            }
            if task.asked_at.is_some() && task.program.has_trap() && !races.have_slept.contains(&id)
            {
                races.busy_sessions.insert(task.session);
            }
            if task.program.is_clean_up() && races.busy_sessions.contains(&task.session) {
                races.note(id, Race::OrphanedBesideBusyShell);
            }
        }
    }

    fn race_of_work(&self, task: &Task, parent: Id, kernel: &Kernel) -> Option<Race> {
        let it = &kernel.tasks[parent];
        let may_be_its_parent =
            |other: &Task| other.asked_at.is_some() && is_kin(task, other, kernel);
        if it.requests() > 0 && it.program.reaction == Reaction::Ignores {
            Some(Race::ForkedByParentThatIgnores)
        } else if self.races.signalled_unfrozen.contains(&parent) {
            Some(Race::ForkedByUnfrozenParent)
        } else if it.requests() > 0 && it.program.blocks_to_fork && !self.scenario.shows_masks {
            Some(Race::ForkedBehindHiddenMask)
        } else if it.has_ended() && it.requests() == 0 && kernel.tasks.iter().any(may_be_its_parent)
        {
            Some(Race::OrphanedUnseen)
        } else {
            None
        }
    }

    fn race_of_clean_up(&self, task: &Task, parent: Id, kernel: &Kernel) -> Option<Race> {
        let it = &kernel.tasks[parent];
        let mut forkers = self.races.last_forkers.iter().map(|&id| &kernel.tasks[id]);
        if it.program.uses_sigwait && self.races.signalled_unfrozen.contains(&parent) {
            Some(Race::ForkedFromSigwait)
        } else if it.has_ended() && forkers.any(|forker| is_kin(task, forker, kernel)) {
            Some(Race::OrphanedBesideFork)
        } else {
            None
        }
    }

    /// `nsenter` would suspend itself with a sleeping exec, and an exec's end could hang up the groups
    /// that it has started, were they frozen.
    fn never_frozen(&self, kernel: &Kernel) -> BTreeSet<Id> {
        let execs =
            self.left(kernel).filter(|(id, it)| it.parent == 0 && self.races.asleep.contains(id));
        let mut found: BTreeSet<Id> = execs.map(|(id, _)| id).collect();
        let mut parents = Vec::from_iter(found.iter().copied());
        while let Some(parent) = parents.pop() {
            for child in
                kernel.children_of(parent).filter(|it| it.group != kernel.tasks[parent].group)
            {
                let members = kernel.living().filter(|(_, it)| it.group == child.group);
                parents.extend(members.map(|(id, _)| id).filter(|&id| found.insert(id)));
            }
        }
        found
    }

    /// As a process gets a signal that asks it to end.
    pub(super) fn note_races_at_signal(&mut self, id: Id, kernel: &Kernel) {
        let task = &kernel.tasks[id];
        let program = &task.program;
        let is_unfrozen = task.suspension.is_none() && self.may_go_unfrozen(id, kernel);
        if task.seen_at.is_none() {
            self.races.note(id, Race::SignalledUnseen);
        }
        if program.has_trap() && !self.races.have_slept.contains(&id) {
            self.races.busy_sessions.insert(task.session);
        }
        if program.is_about_to_exec && !self.scenario.shows_masks {
            self.races.note(id, Race::LostSignalBehindHiddenMask);
        }
        if is_unfrozen {
            self.races.signalled_unfrozen.insert(id);
        }
        let shows_no_handler = program.reaction == Reaction::Dies || program.uses_sigwait;
        if shows_no_handler
            && (program.forks_despite_signal() || is_unfrozen || program.is_inner_init)
        {
            self.races.last_forkers.insert(id);
        }
    }

    /// As a group gets a signal.
    pub(super) fn note_who_has_left(&mut self, group: Pid, kernel: &Kernel) {
        for (id, task) in kernel.living() {
            if task.seen_in_group == group && task.group != group {
                self.races.note(id, Race::LeftGroupUnseen);
            }
        }
    }

    /// Whether one that is left passes for clean-up, and so holds the stop.
    pub(super) fn is_held_by_race(&self, kernel: &Kernel) -> bool {
        let mut missed = self.left(kernel).filter(|(_, it)| it.asked_at.is_none());
        missed.any(|(id, _)| self.races.excuse(id, HIDE_WORK, kernel))
    }

    pub(super) fn was_never_frozen(&self, id: Id) -> bool {
        self.races.ever_exempt.contains(&id)
    }

    /// Whether the docs let it have its signal with no STOP.
    pub(super) fn may_go_unfrozen(&self, id: Id, kernel: &Kernel) -> bool {
        let task = &kernel.tasks[id];
        !self.is_at_ease(FREEZING, kernel)
            || (self.races.asleep.contains(&id) && !task.program.is_shell())
            || self.races.never_frozen.contains(&id)
            || self.is_unseen(task)
            || self.races.of(id).contains(&Race::LeftGroupUnseen)
    }
}

/// Whether an orphan may be the other's, for all that its session shows. A new one shows nothing.
fn is_kin(orphan: &Task, other: &Task, kernel: &Kernel) -> bool {
    let is_older = |it: &Task| it.seen_at.is_some() && it.seen_in_session == orphan.session;
    let is_known = kernel.tasks.iter().any(is_older);
    other.seen_in_session == orphan.session || !is_known
}
