//! The races that the docs name. Each follows from the scenario, never from what jobinit chose to do.

use std::time::Duration;

use super::super::kernel::{Id, Kernel, Task};
use super::super::programs::Reaction;
use super::Promises;

/// The slowest simulated process comes to rest within this.
const FREEZING: Duration = Duration::from_millis(60);

impl Promises<'_> {
    /// As a process gets its signal. A child that it has forked since the scan may pass for clean-up.
    pub(super) fn note_races(&mut self, id: Id, addressees: &[Id], kernel: &mut Kernel) {
        let program = kernel.tasks[id].program.clone();
        let may_be_loose = self.may_go_unfrozen(id, kernel);
        let forks_once_more = program.forks_left > 0 && program.blocks_to_fork;
        // One in `sigwait` shows no handler unless it is stopped.
        let shows_no_handler = program.reaction == Reaction::Dies || program.uses_sigwait;
        self.has_told_a_forker |=
            shows_no_handler && (forks_once_more || may_be_loose || program.is_inner_init);
        for other in 0..kernel.tasks.len() {
            let is_missed = self.is_unseen(&kernel.tasks[other]) && !addressees.contains(&other);
            kernel.tasks[other].has_raced |= may_be_loose && is_missed;
        }
        // What it forks from now on cannot be told from clean-up.
        kernel.tasks[id].has_raced |=
            program.reaction == Reaction::Ignores || (forks_once_more && may_be_loose);
    }

    /// As a process ends. An orphan that no scan has seen with its parent may pass for clean-up.
    pub(super) fn note_orphans(&self, id: Id, kernel: &mut Kernel) {
        let task = &kernel.tasks[id];
        let may_hide = task.requests() == 0 || task.program.has_trapped;
        for other in 0..kernel.tasks.len() {
            let it = &kernel.tasks[other];
            let is_hidden = self.is_unseen(it) && (may_hide || kernel.is_reused(it.session));
            kernel.tasks[other].has_raced |= is_hidden;
        }
    }

    /// Whether a race hides one that is still there.
    pub(super) fn has_raced(&self, kernel: &Kernel) -> bool {
        self.left(kernel).any(|(_, it)| {
            let is_new = it.born_at.max(it.moved_at).is_some();
            is_new && (it.has_raced || kernel.is_reused(it.session))
        })
    }

    /// It may have left its group between a scan and that group's STOP, and then passes for frozen.
    pub(super) fn may_have_slipped_out(&self, task: &Task) -> bool {
        task.moved_at >= Some(self.times.signals_begin())
    }

    /// A program that sleeps between its forks is not frozen. Nor is an exec, or a job of one.
    pub(super) fn may_go_unfrozen(&self, id: Id, kernel: &Kernel) -> bool {
        let task = &kernel.tasks[id];
        let is_under_exec = |it: Id| kernel.tasks[it].parent == 0;
        !self.is_at_ease(FREEZING, kernel)
            || (task.program.naps && !task.program.is_shell())
            || self.is_unseen(task)
            || task.parent == 0
            || kernel.ancestors_of(id).any(is_under_exec)
    }
}
