//! What jobinit itself does never loses work.

use std::time::Duration;

use jobinit::stop::{NEVER, Order};

use super::super::kernel::{Id, Kernel, Task};
use super::super::programs::{Program, Reaction};
use super::Promises;

/// A parent that has sat in `wait` for so long will not stop its children.
const WAITING_IN_VAIN: Duration = Duration::from_secs(1);
/// How long a parent that is no shell is watched.
const WATCH: Duration = Duration::from_millis(200);

impl Promises<'_> {
    /// As a process gets its first signal.
    pub(super) fn check_is_not_claimed(&self, id: Id, kernel: &mut Kernel) {
        let Some(parent) = kernel.parent_of(id).filter(|&it| self.claims(it, id, kernel)) else {
            return;
        };
        let (child, Task { program, asked_at, .. }) = (&kernel.tasks[id], &kernel.tasks[parent]);
        let only_waits = program.waits_for_children
            && kernel.now >= self.patience(asked_at.unwrap_or(NEVER), WAITING_IN_VAIN);
        let is_needed_to_the_end = child.program.listening.on_unix
            && self.has_all_roles(parent)
            && self.times.is_period_unknown()
            && asked_at.is_some();
        let is_late = kernel.now >= self.times.end_of_long_waits() && !is_needed_to_the_end;
        promise!(self, kernel, only_waits || is_late, "task {id} is claimed by its parent");
        kernel.note("a claimed child's parent only waits", only_waits);
    }

    fn claims(&self, parent: Id, child: Id, kernel: &Kernel) -> bool {
        let (above, program) = (&kernel.tasks[parent].program, &kernel.tasks[child].program);
        let leaves_int = program.ignores_int && self.scenario.shows_masks;
        above.reaction == Reaction::Traps
            && !above.is_shell()
            && (program.listening.only_locally() || leaves_int)
            && (self.has_all_roles(parent) || self.rules.order == Order::ClaimedChildrenWait)
            && self.rules.rewritten_term.is_some()
    }

    /// As a relay gets its first signal.
    pub(super) fn check_has_finished(&self, id: Id, kernel: &Kernel) {
        let Task { program, pipes, .. } = &kernel.tasks[id];
        let Some(pipe) = pipes[0].filter(|_| program.finishes_in.is_some()) else { return };
        let writers = kernel.tasks.iter().filter(|it| it.pipes[1] == Some(pipe));
        let Some(input_ended_at) = writers.filter_map(|it| it.ended_at).max() else { return };
        let is_late = kernel.now >= self.times.earliest_end_of_long_wait_from(input_ended_at);
        promise!(self, kernel, is_late, "task {id} has seen the end of its input, and is at work");
    }

    /// After a process's turn. `before` is its program as that was.
    pub(super) fn check_work_is_kept(&self, id: Id, before: &Program, kernel: &mut Kernel) {
        let task = kernel.tasks[id].clone();
        if !self.is_at_ease(WATCH, kernel) || self.rules.rewritten_term.is_none() {
            return;
        }
        if before.kills_at.is_some() && task.program.kills_at.is_none() {
            self.check_kill_timer(id, kernel);
        }
        if task.program.has_exit_trap && task.program.has_trapped && !before.has_trapped {
            self.check_inner_trap_went_first(id, kernel);
        }
        if task.program.gives_status && task.has_ended() {
            let is_stopped = |it: Id| kernel.tasks[it].requests() > 0;
            let was_stopped = kernel.parent_of(id).is_some_and(is_stopped);
            promise!(self, kernel, task.taken > 0 || !was_stopped, "task {id} reports a success");
            kernel.note("a stopped pipeline fails", was_stopped);
        }
        let has_finished = task.program.finishes_in.is_some() && task.has_ended();
        kernel.note("a slow relay finishes", has_finished && task.taken == 0);
        let has_provider = kernel.tasks.iter().any(|it| {
            it.forked_by == Some(id) && it.program.listening.only_locally() && !it.has_ended()
        });
        kernel.note("a provider outlives its parent", has_provider && task.has_ended());
    }

    /// A child that would have had its signal under dumb-init has taken it by now.
    fn check_kill_timer(&self, parent: Id, kernel: &mut Kernel) {
        let is_signalled_together = !self.has_all_roles(parent) && !self.rules.single_child;
        let passes_on = kernel.tasks[parent].program.passes_on_after.is_some();
        let is_killed = |it: &&Task| it.forked_by == Some(parent) && it.was_killed_by_parent;
        let is_too_soon = kernel.tasks.iter().filter(is_killed).any(|it| match passes_on {
            true => true,
            false => it.taken == 0 && is_signalled_together,
        });
        promise!(self, kernel, !is_too_soon, "task {parent} kills a child that was held back");
        kernel.note("a parent's kill timer runs out", true);
    }

    fn check_inner_trap_went_first(&self, outer: Id, kernel: &mut Kernel) {
        let task = &kernel.tasks[outer];
        let has_inner_script = kernel
            .tasks
            .iter()
            .any(|it| it.forked_by == Some(outer) && it.program.is_shell() && it.born_at.is_none());
        let is_signalled_alone = self.rules.single_child && !kernel.command_is_reaped;
        // Any of these could kill it while it is stopped, or suspend itself for good.
        let has_timer = |it: Id| kernel.tasks[it].program.has_trapped;
        let may_stay_stopped =
            task.parent != 0 && !is_signalled_alone && !kernel.ancestors_of(outer).any(has_timer);
        if !has_inner_script || !may_stay_stopped || kernel.now >= self.times.end_of_long_waits() {
            return;
        }
        let inner_lives = task.program.foreground.is_some_and(|it| !kernel.tasks[it].has_ended());
        promise!(self, kernel, !inner_lives, "task {outer} runs its trap before the inner one");
        kernel.note("an inner trap goes first", true);
    }
}
