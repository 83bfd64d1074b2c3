//! Whether a newcomer is clean-up. The ledger asks this once of each process.

use super::ledger::Entry;
use super::tree::{Node, Tree};
use crate::processes::{Group, Session};
use crate::set::Set;

/// The part of the ledger that outlasts the processes themselves.
#[derive(Default)]
pub struct Sessions {
    /// The command's, jobinit's and those of execs.
    of_job: Set<Session>,
    /// Those that have had a clean-up, or a signalled process that could start one.
    of_clean_up: Set<Session>,
}

pub struct Origins<'a> {
    sessions: &'a mut Sessions,
    /// Those of the scan before, and of execs.
    known_sessions: Set<Session>,
    /// Those in which a process may have forked between its last scan and its signal.
    forking_sessions: Set<Session>,
    /// Those that may have a clean-up, and no such process.
    clean_up_groups: Set<Group>,
}

impl<'a> Origins<'a> {
    /// `known` are the entries of the scan before.
    pub fn new(
        tree: &Tree,
        known: &[Entry],
        sessions: &'a mut Sessions,
        command_was_signalled_unseen: bool,
    ) -> Self {
        let (mut known_sessions, mut forking_sessions) = (Set::default(), Set::default());
        let (mut forking_groups, mut clean_up_groups) = (Set::default(), Set::default());
        for it in known {
            known_sessions.insert(it.session);
            if it.aftermath.may_fork_unseen {
                forking_sessions.insert(it.session);
                forking_groups.insert(it.group);
            }
        }
        for it in known.iter().filter(|it| it.aftermath.may_clean_up) {
            sessions.of_clean_up.insert(it.session);
            if !forking_groups.contains(it.group) {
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
        Self { sessions, known_sessions, forking_sessions, clean_up_groups }
    }

    pub fn is_jobs(&self, session: Session) -> bool {
        self.sessions.of_job.contains(session)
    }

    pub fn note_clean_up(&mut self, session: Session) {
        self.sessions.of_clean_up.insert(session);
    }

    /// A process is frozen until all its children are known, and only then gets its signal. So a new
    /// child of it came after the signal.
    pub fn is_clean_up(&self, it: Node, parent: Option<Entry>) -> bool {
        if let Some(parent) = parent {
            return parent.lineage.is_clean_up
                || (parent.has_had_signal() && !parent.aftermath.may_fork_unseen);
        }
        if !it.is_orphan() {
            return false;
        }
        // An orphan's group or session tells whose it can be, unless those are new too.
        if self.clean_up_groups.contains(it.group) {
            true
        } else if self.sessions.of_clean_up.contains(it.session) {
            !self.forking_sessions.contains(it.session)
        } else if self.known_sessions.contains(it.session) {
            false
        } else {
            !self.sessions.of_clean_up.is_empty() && self.forking_sessions.is_empty()
        }
    }
}
