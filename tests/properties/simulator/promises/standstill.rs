//! Whether, in truth, the stop has been waiting for itself. Only that lets anybody go early.

use std::time::Duration;

use super::super::kernel::{Id, Kernel, Suspension};
use super::super::programs::{Reaction, Role};
use super::Promises;

const PATIENCE: Duration = Duration::from_secs(1);
/// Work as short as this may fall between two scans, and then does not interrupt a standstill.
const BRIEF_WORK: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Standstill {
    since: Option<Duration>,
    last_still: Duration,
    pub was_long: bool,
}

impl Promises<'_> {
    pub(super) fn note_standstill(&mut self, kernel: &mut Kernel) {
        if let Some(since) = self.standstill.since {
            self.standstill.was_long |= kernel.now + self.slack() >= self.patience(since, PATIENCE);
        }
        if self.stands_still(kernel) {
            self.standstill.since.get_or_insert(kernel.now);
            self.standstill.last_still = kernel.now;
        } else if kernel.now > self.standstill.last_still + BRIEF_WORK {
            self.standstill.since = None;
        }
        kernel.note("the stop stands still", self.standstill.was_long);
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
            has_cause && !kernel.is_left_behind(task) && !self.leftovers.contains(&id)
        };
        let ending = || self.left(kernel).map(|(id, _)| id).filter(is_ending);
        ending().any(|id| kernel.tasks[id].program.is_shell())
            && ending().all(|id| kernel.children_of(id).next().is_some())
    }
}
