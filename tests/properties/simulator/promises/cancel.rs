//! The cancel of a GitLab stage kills nobody, and leaves the daemons for `after_script`.

use jobinit::sys::Signal;

use super::super::kernel::{COMMAND, Id, JOBINIT, Kernel, Task, is_request};
use super::Promises;

impl Promises<'_> {
    pub(super) fn check_signal_of_cancel(&self, id: Id, signal: Signal, kernel: &Kernel) {
        promise!(self, kernel, signal != Signal::KILL, "a cancel kills task {id}");
        let is_spared = self.census.daemons.contains(&id) && !self.was_blind;
        promise!(self, kernel, !is_spared || !is_request(signal), "a cancel stops daemon {id}");
    }

    /// The guard exits when the stage has ended, or its time is up.
    pub(super) fn check_end_of_cancel(&self, kernel: &mut Kernel) {
        let is_at_work = |&(id, it): &(Id, &Task)| !self.may_be_left(id, it, kernel);
        let at_work = self.left(kernel).find(is_at_work).map(|(id, _)| id);
        let is_late = kernel.now >= self.times.deadline();
        promise!(self, kernel, at_work.is_none() || is_late, "a cancel abandons task {at_work:?}");
        kernel.note("a cancel gives up", at_work.is_some());
        let has_daemon = self.census.daemons.iter().any(|&id| !kernel.tasks[id].has_ended());
        kernel.note("a daemon outlives a cancel", has_daemon);
    }

    /// Whether this is a cancel, and it descends from an orphan in a session of its own.
    pub(super) fn outlives_cancel(&self, task: &Task, kernel: &Kernel) -> bool {
        let top = kernel.line_of(task).last().unwrap();
        let job_sessions = [self.rules.command, kernel.tasks[JOBINIT].session];
        self.rules.is_cancel()
            && !std::ptr::eq(top, &kernel.tasks[COMMAND])
            && !job_sessions.contains(&top.session)
    }
}
