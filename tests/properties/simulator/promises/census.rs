//! Who is who, as far as the scans can show it.

use std::collections::BTreeSet;

use jobinit::stop::NEVER;

use super::super::kernel::{COMMAND, Id, JOBINIT, Kernel, Task};
use super::super::programs::{Reaction, Role};
use super::Promises;

#[derive(Default)]
pub struct Census {
    /// The command and its descendants, unless this is a cancel.
    pub from_command: BTreeSet<Id>,
    /// The members of the command's group, and their descendants.
    pub from_commands_group: BTreeSet<Id>,
    /// Orphans in sessions of their own at the first scan, and their descendants.
    pub daemons: BTreeSet<Id>,
    /// Orphans that ignored TERM at the first scan, and their descendants.
    leftovers: BTreeSet<Id>,
    /// Those, and all others that it is of no use to wait for.
    pub cannot_react: BTreeSet<Id>,
}

impl Promises<'_> {
    pub(super) fn take_census(&mut self, is_first: bool, kernel: &Kernel) {
        let job_sessions = [self.rules.command, kernel.tasks[JOBINIT].session, 0];
        for (id, task) in self.left(kernel).collect::<Vec<_>>() {
            let (parent, shows_masks) = (kernel.parent_of(id), self.scenario.shows_masks);
            let census = &mut self.census;
            let is_below = |set: &BTreeSet<Id>| parent.is_some_and(|it| set.contains(&it));

            if is_below(&census.from_command) || (id == COMMAND && !self.rules.is_cancel()) {
                census.from_command.insert(id);
            }
            if is_below(&census.from_commands_group) || task.group == self.rules.command {
                census.from_commands_group.insert(id);
            }

            let is_execs = |(_, it): (Id, &Task)| it.parent == 0 && it.session == task.session;
            let is_apart = !job_sessions.contains(&task.session) && !kernel.living().any(is_execs);
            let is_orphan = parent.is_none() && id != COMMAND && task.parent != 0;
            if is_below(&census.daemons) || (is_first && is_orphan && is_apart) {
                census.daemons.insert(id);
            }

            let program = &task.program;
            let ignores = program.reaction == Reaction::Ignores && program.role != Role::Prompt;
            let is_left_alone = ignores && shows_masks && kernel.is_left_alone(task);
            if is_below(&census.leftovers) || (is_first && is_left_alone) {
                census.leftovers.insert(id);
            }
            let is_abandoned = is_left_alone || (ignores && is_below(&census.cannot_react));
            if census.leftovers.contains(&id)
                || (is_abandoned && self.rules.grace == NEVER)
                || (program.is_inner_init && shows_masks)
                || program.forbidden_until == NEVER
            {
                census.cannot_react.insert(id);
            }
        }
    }
}
