//! The promises between a parent and its children.

use std::time::Duration;

use super::super::kernel::{Id, Kernel, Task};
use super::super::programs::{Program, Reaction, Role};
use super::Promises;
use super::races::Race;

/// How long a step waits for a parent that passes nothing on.
const STEP_PATIENCE: Duration = Duration::from_secs(1);
const LONGEST_WATCH: Duration = Duration::from_millis(1500);
const SUBSTITUTION_PATIENCE: Duration = Duration::from_secs(1);
/// Further down a line of parents, and beyond so many children, nobody waits.
const MOST_IN_TURN: usize = 8;
const MOST_HELPERS: usize = 8;

impl Promises<'_> {
    /// As a process gets its signal, well before the deadline.
    pub(super) fn check_parent_goes_first(&self, id: Id, kernel: &mut Kernel) {
        if self.has_stood_still(kernel) || kernel.tasks[id].depth > MOST_IN_TURN {
            return;
        }
        if let Some(manager) = self.manager_of(id, kernel) {
            let parent = &kernel.tasks[manager];
            let has_waited = kernel.now >= self.patience(parent.asked_at.unwrap(), STEP_PATIENCE);
            let may_go = kernel.line_of(&kernel.tasks[id]).any(|it| is_step(it, parent))
                || parent.pending.is_some();
            promise!(self, kernel, may_go && has_waited, "task {id} is managed");
            kernel.note("a step gets its signal", true);
        }
        let shell_lives = kernel.parent_of(id).is_some();
        if self.helpers.contains(&id) {
            promise!(self, kernel, !shell_lives, "task {id} is a helper");
            kernel.note("a helper outlives its shell", true);
        }
    }

    /// As a process gets its first signal. A child that no scan has shown would pass for clean-up, and
    /// a shell may fork at any moment.
    pub(super) fn check_children_are_known(&self, id: Id, recipients: &[Id], kernel: &Kernel) {
        let is_overlooked = |child: &Id| {
            let task = &kernel.tasks[*child];
            let is_new = task.born_at >= self.scans.last().copied();
            is_new && task.program.role == Role::Worker && !recipients.contains(child)
        };
        let task = &kernel.tasks[id];
        if task.asked_at.is_some() || self.may_go_unfrozen(id, kernel) {
            return;
        }
        let has_had_stop = task.suspension.is_some() || task.stop_is_pending;
        // It runs no clean-up, so what it starts cannot pass for one.
        let is_command_with_no_trap =
            task.pid == self.scenario.rules.command && task.program.reaction == Reaction::Dies;
        let needs_stop = task.program.is_shell() && !is_command_with_no_trap;
        promise!(self, kernel, has_had_stop || !needs_stop, "task {id} is not frozen");
        if task.program.reaction == Reaction::Traps {
            let child = kernel.child_ids(id).into_iter().find(is_overlooked);
            promise!(self, kernel, child.is_none(), "task {id} has a child that no scan has shown");
        }
    }

    /// The nearest ancestor that has had a signal, if it is a program that handles it.
    pub(super) fn manager_of(&self, id: Id, kernel: &Kernel) -> Option<Id> {
        let task = |id: Id| &kernel.tasks[id];
        let is_prompt = |id: Id| task(id).program.role == Role::Prompt;
        let mut line = kernel.ancestors_of(id).take_while(|&it| !is_prompt(it));
        let nearest = line.find(|&it| task(it).asked_at.is_some())?;
        let Task { program, born_at, .. } = task(nearest);
        let manages = program.reaction == Reaction::Traps
            && !program.is_shell()
            && program.role != Role::Wrapper
            && task(nearest).requests() > 0
            && born_at.is_none()
            && self.has_all_roles(nearest);
        let is_clean_up = task(id).program.is_clean_up();
        (manages && !is_prompt(id) && !is_clean_up).then_some(nearest)
    }

    /// As a process gets its first signal.
    pub(super) fn note_helpers(&mut self, shell: Id, kernel: &Kernel) {
        let Task { program, asked_at, .. } = &kernel.tasks[shell];
        let has_trap = program.is_shell() && program.reaction == Reaction::Traps;
        if !has_trap || asked_at.is_some() || !self.has_all_roles(shell) {
            return;
        }
        if !self.scenario.shows_masks || self.was_blind {
            return;
        }
        let mut commands = kernel.child_ids(shell);
        commands.retain(|&it| !matches!(kernel.tasks[it].program.role, Role::Relay(_)));
        if commands.len() > MOST_HELPERS + 1 {
            return;
        }
        commands.retain(|&it| {
            let task = &kernel.tasks[it];
            task.born_at.is_none() && task.pipes == [None; 3] && task.program.role != Role::Prompt
        });
        commands.pop();
        self.helpers.extend(commands);
    }

    /// After a process's turn. `before` is its program as that was.
    pub fn check_turn(&mut self, id: Id, before: &Program, kernel: &mut Kernel) {
        self.check_work_is_kept(id, before, kernel);
        let task = &kernel.tasks[id];
        if before.passes_on_at.is_some() && task.program.passes_on_at.is_none() {
            for child in kernel.child_ids(id) {
                if kernel.tasks[child].asked_at.is_some() && !self.can_be_watched(child, kernel) {
                    self.races.note(child, Race::SignalledByUnwatchedParent);
                }
            }
        }
        if task.taken > 1 && self.times.stop_signals.len() <= 1 {
            let races = [Race::SignalledByUnwatchedParent, Race::SignalledUnseen];
            let holds = self.was_blind || self.races.excuse(id, &races, kernel);
            promise!(self, kernel, holds, "task {id} gets its parent's signal and jobinit's");
        }
        let Some(previous) = before.foreground else { return };
        if task.program.steps_left == before.steps_left {
            return;
        }
        let was_cut = kernel.tasks[previous].requests() > 0;
        if before.reads_substitution && before.reaction == Reaction::Traps {
            let has_time = self.is_at_ease(SUBSTITUTION_PATIENCE, kernel);
            promise!(self, kernel, !was_cut || !has_time, "task {id} runs a cut substitution");
            // A freeze of everyone waits for no shell, so the command may pass for clean-up.
            if let Some(command) = task.program.foreground.filter(|_| self.scenario.is_busy) {
                self.races.note(command, Race::StartedAfterSubstitution);
            }
            kernel.note("a substitution is waited for", !was_cut && !self.scans.is_empty());
        } else {
            let is_in_reach = kernel.tasks[previous].group == task.group
                && self.rules.rewritten_term.is_some()
                && !self.may_go_unfrozen(id, kernel);
            promise!(self, kernel, !was_cut || !is_in_reach, "task {id} starts its next step");
        }
    }

    /// Whether the docs promise that jobinit sees what the parents of this process send it.
    fn can_be_watched(&self, id: Id, kernel: &Kernel) -> bool {
        let task = &kernel.tasks[id];
        let is_beside = |it: &Task| it.group == task.group || it.session != task.session;
        let is_watchable = |parent: Id| {
            let it = &kernel.tasks[parent];
            // By default a shell's background jobs get their signal with its foreground command.
            let has_time = it.program.role != Role::Script || self.has_all_roles(parent);
            // Only `wchan` shows that a shell has put its trap off, and none is kept stopped for ever.
            let is_timely = !it.program.has_put_trap_off
                || (self.scenario.shows_wchan && kernel.now < self.times.end_of_long_waits());
            has_time
                && is_timely
                && it.group == task.group
                && kernel.children_of(parent).all(is_beside)
        };
        let waits =
            |&it: &Id| matches!(kernel.tasks[it].program.role, Role::Launcher | Role::Script);
        self.is_at_ease(LONGEST_WATCH, kernel)
            && !self.was_never_frozen(id)
            && task.group == task.session
            && kernel.ancestors_of(id).take_while(waits).all(is_watchable)
    }
}

fn is_step(child: &Task, parent: &Task) -> bool {
    child.parent == parent.pid
        && (child.group == parent.group || child.moved_at.is_some() || parent.moved_at.is_some())
        && child.program.name != parent.program.name
        && child.pipes[2] == parent.pipes[2]
        && !child.program.listening.at_all()
}
