//! What each process is by its descent. Clean-up is recognised here alone.

use std::collections::BTreeSet;

use super::entry::Entry;
use crate::processes::{Group, Kind, Session};
use crate::stop::model::{Lineage, NEVER, Rules};
use crate::stop::observe::{Node, Tree};
use crate::sys::Signal;

/// The part of the ledger that outlasts the processes themselves.
#[derive(Default)]
pub struct Sessions {
    /// The command's, jobinit's and those of execs.
    of_job: BTreeSet<Session>,
    /// Those that have had a clean-up, or a signalled process that could start one.
    of_clean_up: BTreeSet<Session>,
    /// Those in which a process has had its signal.
    signalled: BTreeSet<Session>,
    /// Those in which what passes for clean-up may be a shell's last command.
    with_commands_before_trap: BTreeSet<Session>,
}

pub struct Origins<'a> {
    rules: Rules,
    sessions: &'a mut Sessions,
    /// Those of the scan before, and of execs.
    known_sessions: BTreeSet<Session>,
    /// Those in which a process may have forked between its last scan and its signal.
    forking_sessions: BTreeSet<Session>,
    /// Those that may have a clean-up, and no such process.
    clean_up_groups: BTreeSet<Group>,
}

impl<'a> Origins<'a> {
    /// `known` are the entries of the scan before.
    pub fn new(
        tree: &Tree,
        rules: Rules,
        known: &[Entry],
        sessions: &'a mut Sessions,
        command_was_signalled_unseen: bool,
    ) -> Self {
        let (mut known_sessions, mut forking_sessions) = (BTreeSet::new(), BTreeSet::new());
        let (mut forking_groups, mut clean_up_groups) = (BTreeSet::new(), BTreeSet::new());
        for it in known {
            known_sessions.insert(it.session);
            if it.has_had_signal() {
                sessions.signalled.insert(it.session);
            }
            if it.may_start_command_before_trap() {
                sessions.with_commands_before_trap.insert(it.session);
            }
            if it.may_fork_unseen() {
                forking_sessions.insert(it.session);
                forking_groups.insert(it.group);
            }
        }
        for it in known.iter().filter(|it| it.may_clean_up) {
            sessions.of_clean_up.insert(it.session);
            if !forking_groups.contains(&it.group) {
                clean_up_groups.insert(it.group);
            }
        }
        for exec in tree.nodes().filter(|it| it.is_exec()) {
            known_sessions.insert(exec.session);
            sessions.of_job.insert(exec.session);
        }
        sessions.of_job.insert(tree.init.session);
        if let Some(command) = tree.command {
            sessions.of_job.insert(Session(command));
            if command_was_signalled_unseen {
                sessions
                    .of_clean_up
                    .insert(tree.get(command).map_or(Session(command), |it| it.session));
            }
        }
        Self { rules, sessions, known_sessions, forking_sessions, clean_up_groups }
    }

    /// For a process of the first scan, or one that was signalled before any scan showed it.
    pub fn of_first_seen(&self, it: Node, parent: Option<&Entry>, stop_begins: bool) -> Lineage {
        let ignores_term = stop_begins && ignores_term(it);
        let is_leftover = ignores_term && it.is_left_alone();
        self.trace(it, Lineage { is_leftover, ignores_term, ..Lineage::default() }, parent)
    }

    pub fn of_newcomer(&mut self, it: Node, parent: Option<&Entry>) -> Lineage {
        let is_clean_up = self.is_clean_up(it, parent);
        if is_clean_up {
            self.sessions.of_clean_up.insert(it.session);
        }
        let started_during_stop = parent.is_some_and(|parent| parent.is_reached());
        let ignores_term = match parent {
            Some(parent) if is_clean_up => parent.ignores_stop(),
            _ => !is_clean_up && ignores_term(it),
        };
        let own = Lineage { is_clean_up, started_during_stop, ignores_term, ..Lineage::default() };
        self.trace(it, own, parent)
    }

    pub fn of_known(&mut self, it: Node, before: &Entry, parent: Option<&Entry>) -> Lineage {
        // One that was being cancelled may ignore TERM because it has had its signal.
        let ignores_term = before.ignores_stop() && !before.lineage.is_cancelled;
        let old = Lineage { ignores_term, ..before.lineage };
        let mut lineage = self.trace(it, old, parent);
        if old.is_clean_up {
            self.sessions.of_clean_up.insert(it.session);
        } else if before.is_reached() {
            // It does not become a daemon because the stop has ended its parent.
            lineage.is_daemon = old.is_daemon;
            lineage.outlives_cancel = old.outlives_cancel;
        }
        lineage
    }

    /// Adds what follows from its place in this scan.
    fn trace(&self, it: Node, own: Lineage, parent: Option<&Entry>) -> Lineage {
        let above = parent.map(|parent| parent.lineage).unwrap_or_default();
        let is_apart = it.is_orphan() && !self.sessions.of_job.contains(&it.session);
        let is_left_behind = match parent {
            Some(parent) => above.is_late_daemon && !parent.has_had_signal(),
            None if self.sessions.with_commands_before_trap.contains(&it.session) => true,
            None => is_apart && !self.sessions.signalled.contains(&it.session),
        };
        let is_late_daemon = own.is_late_daemon || (own.is_clean_up && is_left_behind);
        let is_daemon = is_late_daemon || above.is_daemon || (is_apart && !own.is_clean_up);
        let has_lost_parent = it.is_left_alone() || above.is_abandoned;
        let is_cancel = self.rules.is_cancel();
        Lineage {
            // A cancelled stage is stopped as it would be beside a job pod's idle command.
            comes_from_command: own.comes_from_command
                || above.comes_from_command
                || (it.is_command() && !is_cancel),
            is_daemon,
            is_abandoned: own.ignores_term && has_lost_parent && self.rules.grace == NEVER,
            is_cancelled: above.is_cancelled || it.is(Kind::CancellingGuard),
            outlives_cancel: is_cancel && is_daemon && (is_apart || above.outlives_cancel),
            is_late_daemon,
            is_leftover: own.is_leftover || above.is_leftover,
            is_interactive: own.is_interactive || it.is_interactive,
            ..own
        }
    }

    /// A process is frozen until all its children are known, and only then gets its signal. So a new
    /// child of it came after the signal.
    fn is_clean_up(&self, it: Node, parent: Option<&Entry>) -> bool {
        if let Some(parent) = parent {
            return parent.lineage.is_clean_up
                || (parent.has_had_signal() && !parent.may_fork_unseen());
        }
        if !it.is_orphan() {
            return false;
        }
        // An orphan's group or session tells whose it can be, unless those are new too.
        if self.clean_up_groups.contains(&it.group) {
            true
        } else if self.sessions.of_clean_up.contains(&it.session) {
            !self.forking_sessions.contains(&it.session)
        } else if self.known_sessions.contains(&it.session) {
            false
        } else {
            !self.sessions.of_clean_up.is_empty() && self.forking_sessions.is_empty()
        }
    }
}

/// An interactive shell does too, but it gets HUP.
fn ignores_term(it: Node) -> bool {
    it.ignores(Signal::TERM) && !it.is_interactive
}
