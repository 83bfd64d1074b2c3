//! History: where each process came from, and what the stop has done to it. Nothing else is
//! remembered of a process from one scan to the next.

use std::time::Duration;

use super::decisions::{Decision, Decisions};
use super::origins::{Origins, Sessions};
use super::tree::{Column, Disposition, Node, Tree};
use crate::processes::{Group, Identity, Session};
use crate::sys::{Signal, Target};

#[derive(Default)]
pub struct Ledger {
    entries: Column<Entry>,
    sessions: Sessions,
    has_scanned: bool,
    has_signalled_unseen: bool,
    /// Signalled with no scan, so that the next one has to make a note of it.
    unseen: Option<Target>,
}

#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub identity: Identity,
    pub group: Group,
    pub session: Session,
    pub lineage: Lineage,
    /// What was decided at the last scan.
    pub last: Decision,
    pub signalled: Option<Signalled>,
    pub aftermath: Aftermath,
}

/// What a process is by its descent. This outlasts the end of its parent.
#[derive(Clone, Copy, Default)]
pub struct Lineage {
    /// It is the command, or descends from it.
    pub is_family: bool,
    /// A process started it after that process had had its signal.
    pub is_clean_up: bool,
    /// It is an orphan in a session that is not the job's, or descends from one.
    pub is_daemon: bool,
    /// It was an orphan that ignored TERM when the stop began, or descends from one.
    pub is_leftover: bool,
    /// It has been seen as an interactive shell, which does not show while it runs a trap.
    pub is_interactive: bool,
}

#[derive(Clone, Copy)]
pub struct Signalled {
    pub at: Duration,
    /// It is trusted to stop its own children.
    pub manages: bool,
    /// It is an interactive shell that has also had HUP.
    pub is_hung_up: bool,
}

/// What a new child can be, of a process that has had a signal.
#[derive(Clone, Copy, Default)]
pub struct Aftermath {
    pub may_clean_up: bool,
    /// It has no handler, but may have forked after its last scan. That child is no clean-up.
    pub may_fork_unseen: bool,
}

/// Something that was done to a process.
#[derive(Clone, Copy)]
pub enum Act {
    /// Its turn came, even if `--rewrite` dropped the signal.
    TurnTaken,
    Sent(Aftermath),
    HungUp,
}

impl Entry {
    pub fn has_had_signal(&self) -> bool {
        self.signalled.is_some()
    }

    /// Whether the stop had come to it by the last scan.
    pub fn is_reached(&self) -> bool {
        self.last.is_reached || self.has_had_signal()
    }
}

impl Ledger {
    pub fn entry(&self, it: Node) -> Entry {
        self.entries.of(it)
    }

    /// As of the last scan, in the order of their PIDs.
    pub fn entries(&self) -> &[Entry] {
        self.entries.values()
    }

    /// Makes an entry for each newcomer, and drops those of processes that have ended.
    pub fn admit(&mut self, tree: &Tree, now: Duration) {
        let known = std::mem::replace(&mut self.entries, Column::new(tree));
        let known = known.values();
        let mut origins = Origins::new(tree, known, &mut self.sessions, self.unseen.is_some());
        for it in tree.nodes() {
            let before = find(known, it.identity());
            let mut entry = before.unwrap_or_default();
            entry.identity = it.identity();
            entry.group = it.group;
            entry.session = it.session;
            if !entry.has_had_signal() && self.unseen.is_some_and(|target| reaches(target, it)) {
                let manages = entry.last.manages;
                entry.signalled = Some(Signalled { at: now, manages, is_hung_up: false });
                entry.aftermath.may_clean_up = true;
            }

            let parent = it.parent().map(|parent| self.entries.of(parent));
            let inherited = parent.map(|parent| parent.lineage).unwrap_or_default();
            let is_newcomer = before.is_none() && self.has_scanned && !entry.has_had_signal();
            let stop_begins = !self.has_scanned && !self.has_signalled_unseen;
            let ignores_term = it.disposition(Signal::TERM) == Disposition::Ignored;
            let old = entry.lineage;
            let is_clean_up = old.is_clean_up || (is_newcomer && origins.is_clean_up(it, parent));
            let is_daemon = match parent {
                None if is_clean_up => false,
                _ if before.is_some_and(|it| it.is_reached()) => old.is_daemon,
                None => it.is_orphan() && !origins.is_jobs(it.session),
                Some(_) => inherited.is_daemon,
            };
            entry.lineage = Lineage {
                is_family: old.is_family || inherited.is_family || it.is_command(),
                is_clean_up,
                is_daemon,
                is_leftover: old.is_leftover
                    || inherited.is_leftover
                    || (stop_begins && it.is_orphan() && ignores_term),
                is_interactive: old.is_interactive || it.is_interactive,
            };
            if is_clean_up {
                origins.note_clean_up(it.session);
            }
            self.entries.set(it, entry);
        }
        self.has_scanned = true;
        self.unseen = None;
    }

    pub fn record(
        &mut self,
        tree: &Tree,
        decisions: &Decisions,
        acts: &[(Node, Act)],
        now: Duration,
    ) {
        for it in tree.nodes() {
            self.entries.set(it, Entry { last: decisions.of(it), ..self.entry(it) });
        }
        for &(it, act) in acts {
            let mut entry = self.entry(it);
            match act {
                Act::TurnTaken => {
                    let manages = entry.last.manages;
                    entry.signalled = Some(Signalled { at: now, manages, is_hung_up: false });
                }
                Act::Sent(aftermath) => {
                    entry.aftermath.may_clean_up |= aftermath.may_clean_up;
                    entry.aftermath.may_fork_unseen = aftermath.may_fork_unseen;
                }
                Act::HungUp => {
                    entry.signalled =
                        entry.signalled.map(|it| Signalled { is_hung_up: true, ..it });
                }
            }
            self.entries.set(it, entry);
        }
    }

    /// For the signal that was sent with no scan. `None` if there was nobody to send it to.
    pub fn record_unseen(&mut self, target: Option<Target>) {
        self.has_signalled_unseen = true;
        self.unseen = target;
    }
}

fn find(entries: &[Entry], identity: Identity) -> Option<Entry> {
    let place = entries.binary_search_by_key(&identity.pid, |it| it.identity.pid).ok()?;
    entries.get(place).copied().filter(|it| it.identity == identity)
}

/// With no scan, a signal goes to the command, its group or everyone.
fn reaches(target: Target, it: Node) -> bool {
    match target {
        Target::Process(_) => it.is_command(),
        Target::Group(_) => it.is_in_commands_group(),
        Target::Everyone => true,
    }
}
