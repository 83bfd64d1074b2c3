//! Whether, in truth, the stop has been waiting for itself. Only that lets anybody go early.

use std::time::Duration;

use super::super::kernel::{Id, Kernel, Suspension};
use super::super::programs::{Reaction, Role};
use super::races::HIDE_WORK;
use super::{Promises, Race};

const PATIENCE: Duration = Duration::from_secs(1);
const PATIENCE_AGAIN: Duration = Duration::from_millis(200);
/// Who is let go has its signal within this, after the waits for a shell and for a watch.
const ROUND: Duration = Duration::from_millis(2500);
/// Work as short as this may fall between two scans, and then does not interrupt a standstill.
const BRIEF_WORK: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Standstill {
    since: Option<Duration>,
    last_still: Duration,
    was_long: bool,
    /// When it last had lasted long enough to let somebody go.
    last_long: Option<Duration>,
}

impl Promises<'_> {
    pub(super) fn note_standstill(&mut self, kernel: &mut Kernel) {
        if let Some(since) = self.standstill.since {
            let patience = if self.standstill.was_long { PATIENCE_AGAIN } else { PATIENCE };
            if kernel.now + self.slack() + BRIEF_WORK >= self.patience(since, patience) {
                self.standstill.was_long = true;
                self.standstill.last_long = Some(kernel.now);
            }
        }
        if self.stands_still(kernel) {
            self.standstill.since.get_or_insert(kernel.now);
            self.standstill.last_still = kernel.now;
        } else if kernel.now > self.standstill.last_still + BRIEF_WORK {
            self.standstill.since = None;
        }
        kernel.note("the stop stands still", self.standstill.was_long);
    }

    pub(super) fn has_stood_still(&self, kernel: &Kernel) -> bool {
        self.standstill.last_long.is_some_and(|at| kernel.now <= at + ROUND + self.slack())
    }

    /// All that is to end by itself has children to wait for, and there is a shell among it.
    fn stands_still(&self, kernel: &Kernel) -> bool {
        let is_ending = |&id: &Id| {
            let task = &kernel.tasks[id];
            // A parent's signal sets no child to work that ignores it, or is suspended.
            let heeds_parent = task.program.reaction != Reaction::Ignores
                && task.suspension != Some(Suspension::ByUser);
            let was_asked = task.requests() > 0 || (task.asked_at.is_some() && heeds_parent);
            let has_cause = was_asked || task.program.role == Role::CleanUp;
            has_cause && !kernel.is_left_behind(task) && !self.census.cannot_react.contains(&id)
        };
        let ending = || self.left(kernel).map(|(id, _)| id).filter(is_ending);
        let is_shell = |id: Id| kernel.tasks[id].program.is_shell();
        let may_poll = |id: Id| is_shell(id) && kernel.now >= self.times.polling_ends();
        let may_be_unknown =
            |id| self.races.has_befallen(id, Race::SignalledByUnwatchedParent, kernel);
        let passes_for_clean_up =
            |id| HIDE_WORK.iter().any(|&it| self.races.has_befallen(id, it, kernel));
        let is_mistaken = self.left(kernel).any(|(id, _)| may_poll(id) && passes_for_clean_up(id));
        // A shell whose signal `--rewrite` has dropped counts as having had it.
        let is_passed_over = self.rules.rewritten_term.is_none()
            && self
                .left(kernel)
                .any(|(id, _)| may_poll(id) && self.census.from_commands_group.contains(&id));
        (ending().any(is_shell) || is_mistaken || is_passed_over)
            && ending().all(|id| {
                may_poll(id) || may_be_unknown(id) || kernel.children_of(id).next().is_some()
            })
    }
}
