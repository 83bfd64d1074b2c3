//! The promises about who is told, when, and how often.

use std::time::Duration;

use jobinit::processes::is_shell;
use jobinit::stop::NEVER;
use jobinit::sys::Signal;

use super::super::kernel::{COMMAND, Id, Kernel, Suspension, Task};
use super::super::programs::{Reaction, Role};
use super::{LONGEST_DELAY, Promises};

impl Promises<'_> {
    /// One signal each, and one more for the command's family at each further stop signal.
    pub(super) fn check_count(&self, id: Id, task: &Task, kernel: &mut Kernel) {
        let takes_repeats = self.family.contains(&id)
            || self.rules.wait_for_all
            || self.was_blind
            || self.is_unseen(task);
        let allowed = if takes_repeats { self.times.stop_signals.len().max(1) } else { 1 };
        // With no /proc, nothing shows that a process has left the command's group since its signal.
        let has_left_unseen = self.was_blind && task.moved_at >= task.asked_at;
        promise!(
            self,
            kernel,
            task.requests() < allowed || has_left_unseen,
            "task {id} gets the signal twice"
        );
        kernel.note("a second stop signal is forwarded", task.requests() > 0);
    }

    pub(super) fn check_role(&self, id: Id, task: &Task, signal: Signal, kernel: &mut Kernel) {
        let (now, is_family) = (kernel.now, self.family.contains(&id));
        let is_addressed = is_family || self.addressed.contains(&id) || self.is_unseen(task);
        promise!(self, kernel, is_addressed || signal == Signal::TERM, "task {id} gets {signal}");
        let takes_signals = task.program.reaction != Reaction::Ignores && self.scenario.shows_masks;
        if id == COMMAND && takes_signals {
            promise!(
                self,
                kernel,
                signal == self.scenario.request.signal,
                "the command gets {signal}"
            );
        }
        if self.is_unseen(task) && task.born_at.is_some() {
            return;
        }

        match task.program.role {
            Role::Relay(_) => {
                let is_fed = kernel.has_writer(task.pipes[0].unwrap());
                promise!(self, kernel, !is_fed, "task {id} is a relay at work");
            }
            Role::Wrapper if self.has_all_roles(id) => {
                let is_childless = kernel.children_of(id).all(|it| self.is_unseen(it));
                promise!(self, kernel, is_childless, "task {id} is a wrapper");
            }
            Role::CleanUp => {
                let is_repeat = self.times.stop_signals.len() > 1;
                promise!(
                    self,
                    kernel,
                    is_repeat || self.has_told_a_forker,
                    "task {id} is clean-up"
                );
            }
            _ => {}
        }
        let is_last_call = now >= self.times.last_call() || self.times.leftovers_since != NEVER;
        if self.is_managed(task, kernel, true)
            && task.program.role != Role::CleanUp
            && !task.has_raced
        {
            promise!(self, kernel, is_last_call, "task {id} is managed");
            kernel.note("the managed are told at the last call", true);
        }
        if self.daemons.contains(&id)
            && kernel.line_of(task).all(|it| it.pipes[0].is_none())
            && kernel.line_of(task).count() == 1
            && task.born_at.is_none()
            && !kernel.tasks.iter().enumerate().any(|(id, it)| {
                // It may have been managed by that one.
                let is_related = it.session == task.session || self.daemons.contains(&id);
                it.has_ended && it.asked_at.is_some() && is_related
            })
        {
            let is_job = |(id, it): (Id, &Task)| {
                (id == COMMAND
                    || it.parent == 0
                    || (it.session == self.rules.command && !kernel.is_reused(it.session)))
                    && !self.is_unseen(it)
                    && !self.leftovers.contains(&id)
                    && it.pipes[0].is_none()
            };
            let job_lives = self.left(kernel).any(is_job);
            promise!(
                self,
                kernel,
                !job_lives || now >= self.times.daemons_call(),
                "task {id} is a daemon"
            );
            kernel.note("a daemon is told", true);
        }
        let reads_pipe = kernel.line_of(task).any(|it| it.pipes[0].is_some());
        if self.times.everyone_since == NEVER && !is_addressed && !reads_pipe {
            promise!(
                self,
                kernel,
                is_last_call && !self.rules.single_child,
                "task {id} is told while the command lives"
            );
            kernel.note("the last call comes", true);
        }
    }

    fn has_all_roles(&self, id: Id) -> bool {
        self.rules.parents_first || !self.family.contains(&id)
    }

    /// Whether it descends from a living program that was told, with no prompt in between. Unless
    /// `surely` is set, that includes one that a race may have hidden or whose masks do not show.
    fn is_managed(&self, task: &Task, kernel: &Kernel, surely: bool) -> bool {
        let line = kernel.line_of(task).take_while(|it| it.program.role != Role::Prompt);
        line.skip(1).any(|parent| {
            let id = kernel.living().find(|(_, it)| it.pid == parent.pid).unwrap().0;
            parent.asked_at.is_some()
                && !is_shell(parent.program.name.as_bytes())
                && (parent.program.reaction != Reaction::Ignores
                    || !(surely || self.scenario.shows_masks))
                && (parent.born_at.is_none() || !surely)
                && self.has_all_roles(id)
        })
    }

    /// A child that an unfrozen process forks between the scan and its signal may pass for clean-up.
    pub(super) fn note_races(&mut self, parent: &Task, addressees: &[Id], kernel: &mut Kernel) {
        let is_frozen = parent.suspension.is_some();
        let may_fork = parent.program.forks_left > 0 && parent.program.blocks_to_fork;
        self.has_told_a_forker |=
            parent.program.reaction == Reaction::Dies && (may_fork || !is_frozen);
        for id in 0..kernel.tasks.len() {
            let task = &kernel.tasks[id];
            let is_missed = !is_frozen && self.is_unseen(task) && !addressees.contains(&id);
            kernel.tasks[id].has_raced |= is_missed;
        }
        let id = addressees.iter().find(|&&id| kernel.tasks[id].pid == parent.pid).unwrap();
        let shows_fork = is_frozen && self.scenario.shows_masks;
        kernel.tasks[*id].has_raced |=
            parent.program.reaction == Reaction::Ignores || (may_fork && !shows_fork);
    }

    /// For a stop that has come to rest: at the deadline, or long into one that has none. Whoever
    /// has had no signal by then has a role that explains it.
    pub(super) fn check_rest(&self, kernel: &mut Kernel) {
        let is_long_ago = |at: Duration| {
            at.saturating_add(LONGEST_DELAY) <= kernel.now && self.slack() < LONGEST_DELAY / 8
        };
        let command = &kernel.tasks[COMMAND];
        let is_told = command.has_ended || command.requests() > 0;
        promise!(
            self,
            kernel,
            is_told || !is_long_ago(self.times.signals_begin()),
            "the command is missed"
        );
        if self.was_blind
            || self.rules.rewritten_term.is_none()
            || !is_long_ago(self.times.everyone_since)
        {
            return;
        }
        let has_deadline = self.times.deadline() <= kernel.now;
        for (id, task) in self.left(kernel) {
            let has_reason = match task.program.role {
                Role::CleanUp | Role::Wrapper => true,
                Role::Relay(_) => kernel.has_writer(task.pipes[0].unwrap()),
                _ => {
                    !has_deadline
                        && (self.is_managed(task, kernel, false)
                            || kernel.line_of(task).last().unwrap().parent != 0
                                && task.session != self.rules.command)
                }
            };
            let has_raced = task.has_raced && task.born_at.max(task.moved_at).is_some();
            promise!(
                self,
                kernel,
                task.requests() > 0 || has_reason || has_raced,
                "task {id} is missed"
            );
            let is_asleep = task.suspension == Some(Suspension::ByUser);
            promise!(self, kernel, !is_asleep, "task {id} was never continued");
        }
    }
}
