//! An entry for each process: where it came from, and what the stop has done to it.

use std::time::Duration;

use super::effect::{Effect, Signalled};
use super::entry::Entry;
use super::origins::{Origins, Sessions};
use crate::processes::Identity;
use crate::stop::model::{Decision, Why};
use crate::stop::observe::{Column, Node, Tree};
use crate::stop::time::Timeline;
use crate::sys::{Pid, Signal, Target};

#[derive(Default)]
pub struct Ledger {
    entries: Column<Entry>,
    sessions: Sessions,
    has_scanned: bool,
    has_signalled_unseen: bool,
    /// Signalled with no scan, so that the next one has to make a note of it.
    unseen: Option<Target>,
}

/// What the round in progress knows of a process.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    pub signal_from_parent: Option<Signal>,
    pub is_kept_stopped: bool,
}

/// Something that was done to a process, or seen of it.
#[derive(Clone, Copy)]
pub enum Act {
    Signalled(Effect),
    Repeated(Effect),
    PassedNothingOn,
    HungUp,
}

impl Ledger {
    pub fn entry(&self, it: Node) -> &Entry {
        self.entries.get(it)
    }

    /// As of the last scan, in the order of their PIDs.
    pub fn entries(&self) -> &[Entry] {
        self.entries.values()
    }

    pub fn find(&self, pid: Pid) -> Option<&Entry> {
        let entries = self.entries();
        entries.get(entries.binary_search_by_key(&pid, |it| it.identity.pid).ok()?)
    }

    /// Makes an entry for each newcomer, and drops those of processes that have ended.
    pub fn admit(&mut self, tree: &Tree, timeline: &Timeline, seen: &dyn Fn(Node) -> Seen) {
        let (now, rules) = (timeline.now(), *timeline.rules());
        let known = std::mem::replace(&mut self.entries, Column::new(tree));
        let known = known.values();
        let mut origins =
            Origins::new(tree, rules, known, &mut self.sessions, self.unseen.is_some());
        let stop_begins = !self.has_scanned && !self.has_signalled_unseen;
        let mut has_lost_signal = Column::<bool>::new(tree);
        for it in tree.nodes() {
            let before = place_of(known, it.identity()).and_then(|place| known.get(place));
            let mut entry = before.copied().unwrap_or_default();
            entry.identity = it.identity();
            entry.group = it.group;
            entry.session = it.session;
            let Seen { signal_from_parent, is_kept_stopped } = seen(it);
            entry.is_kept_stopped = is_kept_stopped;
            if entry.has_lost_signal(it) {
                entry.signalled = None;
                entry.may_clean_up = false;
                has_lost_signal.set(it, true);
            } else if it.parent().is_some_and(|parent| has_lost_signal.of(parent)) {
                // A scan may have shown it before it showed what became of that signal.
                entry.lineage.is_clean_up = false;
                has_lost_signal.set(it, true);
            }
            if !entry.has_had_signal() {
                let parent = it.parent().map(|parent| self.entries.get(parent));
                entry.conduct.note(it, parent.is_some_and(Entry::has_had_signal));
                if self.unseen.is_some_and(|target| reaches(target, it)) {
                    let effect = Effect { may_start_clean_up: true, ..Effect::default() };
                    entry.note_signal(Signalled::new(now, effect));
                } else if let Some(signal) = signal_from_parent {
                    let signalled = Signalled::new(now, Effect::of(it, signal, false));
                    entry.note_signal(Signalled { is_from_parent: true, ..signalled });
                }
            }
            let parent = it.parent().map(|parent| self.entries.get(parent));
            entry.lineage = match before {
                Some(&before) => {
                    origins.of_known(it, &Entry { lineage: entry.lineage, ..before }, parent)
                }
                None if self.has_scanned && !entry.has_had_signal() => {
                    origins.of_newcomer(it, parent)
                }
                None => origins.of_first_seen(it, parent, stop_begins),
            };
            self.entries.set(it, entry);
        }
        for it in tree.nodes() {
            self.note_waiting(it, now);
        }
        self.has_scanned = true;
        self.unseen = None;
    }

    fn note_waiting(&mut self, it: Node, now: Duration) {
        let mut entry = *self.entry(it);
        let waits_in_vain = entry.has_had_signal()
            && it.only_waits_for_child()
            && !it.children().any(|child| self.entry(child).is_ending(child));
        let has_reaped = entry.reaped_faults != it.reaped_faults;
        let since = entry.waits_in_vain_since.filter(|_| !has_reaped).unwrap_or(now);
        entry.waits_in_vain_since = waits_in_vain.then_some(since);
        entry.reaped_faults = it.reaped_faults;
        self.entries.set(it, entry);
    }

    pub fn record_decision(&mut self, it: Node, last: Decision, why: Option<Why>) {
        self.entries.set(it, Entry { last, why, ..*self.entry(it) });
    }

    pub fn record_acts(&mut self, acts: &[(Identity, Act)], now: Duration) {
        let entries = self.entries.values_mut();
        for &(identity, act) in acts {
            let place = place_of(entries, identity);
            let Some(entry) = place.and_then(|place| entries.get_mut(place)) else { continue };
            match (act, &mut entry.signalled) {
                (Act::Signalled(effect), _) => entry.note_signal(Signalled::new(now, effect)),
                (Act::Repeated(effect), _) => entry.may_clean_up |= effect.may_start_clean_up,
                (Act::PassedNothingOn, Some(signalled)) => signalled.passed_nothing_on = true,
                (Act::HungUp, Some(signalled)) => signalled.is_hung_up = true,
                (Act::PassedNothingOn | Act::HungUp, None) => {}
            }
        }
    }

    /// For the signal that was sent with no scan. `None` if there was nobody to send it to.
    pub fn record_unseen(&mut self, target: Option<Target>) {
        self.has_signalled_unseen = true;
        self.unseen = target;
    }
}

fn place_of(entries: &[Entry], identity: Identity) -> Option<usize> {
    let place = entries.binary_search_by_key(&identity.pid, |it| it.identity.pid).ok()?;
    (entries.get(place)?.identity == identity).then_some(place)
}

/// With no scan, a signal goes to the command, its group or everyone.
fn reaches(target: Target, it: Node) -> bool {
    match target {
        Target::Process(_) => it.is_command(),
        Target::Group(_) => it.is_in_commands_group(),
        Target::Everyone => true,
    }
}
