//! Who has had its signal, and so who is still owed one and who is somebody's clean-up.
//!
//! Time is told by births: a process that is younger than the newest one of a look was started
//! after the signals of that look.

use std::collections::BTreeMap;

use super::table::{Birth, Pids, Process, Table};
use crate::sys::Pid;
use crate::sys::Signal;

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Relay,
    Signalled,
    HungUp,
}

struct Entry {
    mark: Mark,
    started: u64,
    at: Birth,
    /// The group through which it got a signal that must end it. If it turns up in another group,
    /// it had slipped out just before.
    fatal_in: Option<Pid>,
}

/// What the waves have done to a group or a session.
#[derive(Clone, Copy, Default)]
struct Visit {
    at: Birth,
    /// The signal reached every member at one instant.
    whole: bool,
    /// When a member that can run a clean-up was first signalled.
    clean_up_since: Option<Birth>,
}

#[derive(Default)]
pub struct Ledger {
    entries: BTreeMap<Pid, Entry>,
    groups: BTreeMap<Pid, Visit>,
    sessions: BTreeMap<Pid, Visit>,
    first_look: Option<Birth>,
    /// The groups of the first look.
    old_groups: Pids,
    clean_up_since: Option<Birth>,
    /// The time of the current look.
    now: Birth,
}

impl Ledger {
    pub fn size(&self) -> usize {
        self.entries.len() + self.groups.len() + self.sessions.len()
    }

    /// Begins a look: forgets the dead, and what was known under a PID that is now another's.
    pub fn update(&mut self, table: &Table, relays: &Pids) {
        self.now = self.now.max(table.newest());
        let first_look = *self.first_look.get_or_insert_with(|| {
            self.old_groups.extend(table.all().iter().map(|process| process.group));
            self.now
        });
        self.entries.retain(|&pid, entry| {
            table.get(pid).is_some_and(|process| process.started == entry.started)
        });
        for process in table.all() {
            for visits in [&mut self.groups, &mut self.sessions] {
                if visits.get(&process.pid).is_some_and(|visit| process.started > visit.at.0) {
                    visits.remove(&process.pid);
                }
            }
            if process.birth() > first_look {
                self.old_groups.remove(&process.pid);
            }
            if relays.contains(&process.pid) && self.mark(process).is_none() {
                self.set_mark(process, Mark::Relay);
            }
        }
    }

    pub fn mark(&self, process: &Process) -> Option<Mark> {
        let entry = self.entries.get(&process.pid)?;
        let slipped_out = entry.fatal_in.is_some_and(|group| group != process.group);
        (entry.started == process.started && !slipped_out).then_some(entry.mark)
    }

    pub fn set_mark(&mut self, process: &Process, mark: Mark) {
        let entry = Entry { mark, started: process.started, at: self.now, fatal_in: None };
        self.entries.insert(process.pid, entry);
    }

    pub fn has_visited(&self, group: Pid) -> bool {
        self.groups.contains_key(&group)
    }

    pub fn has_reached_all_of(&self, group: Pid) -> bool {
        self.groups.get(&group).is_some_and(|visit| visit.whole)
    }

    /// Records that `process` was sent a signal: with its `whole` group, or by itself.
    pub fn record(&mut self, process: &Process, survives: bool, whole: bool) {
        let fatal_in = (whole && !survives).then_some(process.group);
        let entry =
            Entry { mark: Mark::Signalled, started: process.started, at: self.now, fatal_in };
        self.entries.insert(process.pid, entry);

        let clean_up_since = survives.then_some(self.now);
        self.clean_up_since = self.clean_up_since.or(clean_up_since);
        for (visits, id) in
            [(&mut self.groups, process.group), (&mut self.sessions, process.session)]
        {
            let visit = visits.entry(id).or_insert(Visit { at: self.now, ..Visit::default() });
            visit.whole |= whole;
            visit.clean_up_since = visit.clean_up_since.or(clean_up_since);
        }
    }

    /// Those that have had no signal, and are neither relays nor clean-up.
    pub fn owed(&self, table: &Table) -> Pids {
        let mut owed_groups = Pids::new();
        table.gather(&mut |process, owed| {
            let is_owed = self.mark(process).is_none()
                && (owed_groups.contains(&process.group) || self.is_owed(table, process, owed));
            if is_owed && !process.shares_group && !self.has_visited(process.group) {
                owed_groups.insert(process.group);
            }
            is_owed
        })
    }

    fn is_owed(&self, table: &Table, process: &Process, owed: &Pids) -> bool {
        let parent = table.parent_of(process);
        let parent_is_owed = parent.is_some_and(|parent| owed.contains(&parent.pid));
        let group = self.groups.get(&process.group);

        if let Some(visit) = group.filter(|visit| visit.whole) {
            // A parent with the signal blocked can fork once more before it dies. Where nobody
            // could run a clean-up, that is what a live newcomer must be.
            return visit.clean_up_since.is_none()
                && !process.may_survive(Signal::TERM)
                && (parent.is_none() || parent_is_owed);
        }
        if process.parent == 0 || parent_is_owed {
            return true;
        }
        if let Some(parent) = parent {
            let own_time = self.entries.get(&parent.pid).map(|entry| entry.at);
            let signalled_at = own_time.or(self.groups.get(&parent.group).map(|visit| visit.at));
            return signalled_at.is_some_and(|at| process.birth() <= at);
        }
        // An orphan. Its session, if the waves have been there, tells whose it can be.
        let session = self.sessions.get(&process.session);
        let clean_up_since = session.map_or(self.clean_up_since, |visit| visit.clean_up_since);
        (group.is_none() && self.old_groups.contains(&process.group))
            || clean_up_since.is_none_or(|since| process.birth() <= since)
    }
}
