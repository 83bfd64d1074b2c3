//! The promises about who is told, when, and how often.

use std::time::Duration;

use jobinit::stop::{NEVER, Order, Stop, Verdict};
use jobinit::sys::Signal;

use super::super::kernel::{COMMAND, Id, Kernel, Suspension, Task};
use super::super::programs::{Reaction, Role};
use super::races::{HIDE_CLEAN_UP, HIDE_WORK, Race};
use super::{LONGEST_DELAY, Promises};

const LATE_DAEMON_PATIENCE: Duration = Duration::from_millis(1500);

impl Promises<'_> {
    /// One signal each, and one more for the command's family at each further stop signal.
    pub(super) fn check_count(&self, id: Id, task: &Task, kernel: &mut Kernel) {
        let allowed =
            if self.takes_repeats(id, task) { self.times.stop_signals.len().max(1) } else { 1 };
        // With no /proc, nothing shows that a process has left the command's group since its signal.
        let has_left_unseen = self.was_blind && task.moved_at >= task.asked_at;
        promise!(
            self,
            kernel,
            task.requests() < allowed
                || has_left_unseen
                || self.races.excuse(id, &[Race::SignalledUnseen], kernel),
            "task {id} gets the signal twice"
        );
        kernel.note("a second stop signal is forwarded", task.requests() > 0);
    }

    fn takes_repeats(&self, id: Id, task: &Task) -> bool {
        self.census.from_command.contains(&id)
            || self.rules.wait_for_all
            || self.was_blind
            || self.is_unseen(task)
    }

    pub(super) fn check_role(&self, id: Id, task: &Task, signal: Signal, kernel: &mut Kernel) {
        let (now, comes_from_command) = (kernel.now, self.census.from_command.contains(&id));
        let is_addressed = comes_from_command
            || self.census.from_commands_group.contains(&id)
            || self.is_unseen(task);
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
        if task.seen_at.is_none() && !task.program.is_clean_up() {
            return;
        }

        match task.program.role {
            Role::Relay(_) => {
                let is_relay = |(_, it): (Id, &Task)| matches!(it.program.role, Role::Relay(_));
                // Another user's pipes do not show, so it is spared only as long as the job lasts.
                let is_cut_off = task.program.is_another_users && self.left(kernel).all(is_relay);
                let is_fed = kernel.has_writer(task.pipes[0].unwrap()) && !is_cut_off;
                let is_shell = |it: Id| kernel.tasks[it].program.is_shell();
                // With no deadline, shells count as waiting after 20 s, whatever they do.
                let has_stood_still =
                    self.has_stood_still(kernel) || now >= self.times.polling_ends();
                let is_awaited = has_stood_still && kernel.ancestors_of(id).any(is_shell);
                let holds = !is_fed || is_awaited || now >= self.times.deadline();
                promise!(self, kernel, holds, "task {id} is a relay at work");
                self.check_has_finished(id, kernel);
                kernel.note("a relay gets its signal", true);
            }
            Role::Wrapper if self.has_all_roles(id) => {
                let is_relay = |it: &Task| matches!(it.program.role, Role::Relay(_));
                let is_childless =
                    kernel.children_of(id).all(|it| self.is_unseen(it) || is_relay(it));
                promise!(self, kernel, is_childless, "task {id} is a wrapper");
                kernel.note("a wrapper gets its signal last", true);
            }
            Role::CleanUp | Role::LateDaemon => {
                let is_repeat = self.times.stop_signals.len() > 1 && self.takes_repeats(id, task);
                let is_apart = kernel.is_left_behind(task);
                let top = kernel.line_of(task).last().unwrap();
                let is_daemon = top.born_at.is_some()
                    && kernel
                        .tasks
                        .iter()
                        .any(|it| it.pid == top.session && it.program.is_clean_up());
                let may_be_last_command =
                    || self.races.excuse(id, &[Race::OrphanedBesideBusyShell], kernel);
                let is_apart = is_apart && (is_daemon || may_be_last_command());
                let born_at =
                    kernel.line_of(task).filter_map(|it| it.born_at).min().unwrap_or_default();
                let has_lingered = now >= self.patience(born_at, LATE_DAEMON_PATIENCE)
                    || self.times.daemons_wait_is_over
                    || self.has_stood_still(kernel);
                kernel.note("a clean-up's daemon gets its signal", is_apart && has_lingered);
                promise!(
                    self,
                    kernel,
                    is_repeat
                        || (is_apart && has_lingered)
                        || self.races.excuse(id, HIDE_CLEAN_UP, kernel),
                    "task {id} is clean-up"
                );
            }
            _ => {}
        }
        self.check_is_not_claimed(id, kernel);
        let is_near_deadline =
            now >= self.times.end_of_long_waits() || self.times.leftovers_since != NEVER;
        // If `--rewrite` dropped the first signal, this is a further one, which waits for nobody.
        let may_be_repeat =
            self.rules.rewritten_term.is_none() && self.times.stop_signals.len() > 1;
        if !is_near_deadline && !may_be_repeat {
            self.check_parent_goes_first(id, kernel);
        }
        kernel.note(
            "the managed are told at the last call",
            is_near_deadline && self.manager_of(id, kernel).is_some(),
        );
        // A wrapper stays one, and has its signal once its children have ended.
        let was_wrapper = task.program.role == Role::Wrapper && task.reaped > 0;
        if self.census.daemons.contains(&id)
            && !was_wrapper
            && kernel.line_of(task).all(|it| it.pipes[0].is_none())
            && kernel.line_of(task).count() == 1
            && task.born_at.is_none()
            && !kernel.tasks.iter().enumerate().any(|(id, it)| {
                // It may have been managed by that one.
                let is_related = it.session == task.session || self.census.daemons.contains(&id);
                it.has_ended() && it.asked_at.is_some() && is_related
            })
        {
            promise!(
                self,
                kernel,
                self.job_was_gone
                    || self.times.daemons_wait_is_over
                    || self.has_stood_still(kernel),
                "task {id} is a daemon"
            );
            kernel.note("a daemon is told", true);
        }
        let reads_pipe = kernel.line_of(task).any(|it| it.pipes[0].is_some());
        if self.times.everyone_since == NEVER && !is_addressed && !reads_pipe {
            promise!(
                self,
                kernel,
                is_near_deadline && !self.rules.single_child,
                "task {id} is told while the command lives"
            );
            kernel.note("the last call comes", true);
        }
    }

    /// Whoever has had no signal, and is to get one, waits for a reason that `-v` can print.
    pub fn check_reasons(&self, stop: &Stop, kernel: &Kernel) {
        if self.was_blind || self.has_killed || stop.timeline().phase().is_over() {
            return;
        }
        for (id, task) in self.left(kernel) {
            let Some(standing) = stop.standing(task.pid) else { continue };
            let waits = standing.signalled_at.is_none()
                && !matches!(standing.verdict, Verdict::Spare | Verdict::Repeat(_));
            let is_next = standing.verdict.is_due() && stop.is_between_rounds();
            promise!(
                self,
                kernel,
                !waits || is_next || standing.why.is_some(),
                "task {id} waits for nothing"
            );
        }
    }

    /// Whether there is anybody for whom a daemon waits.
    pub(super) fn job_lives(&self, kernel: &Kernel) -> bool {
        self.left(kernel).any(|(id, it)| {
            let is_beside_command =
                it.session == self.rules.command && !kernel.is_reused(it.session);
            (id == COMMAND || it.parent == 0 || is_beside_command)
                && !kernel.is_left_behind(it)
                && !self.census.cannot_react.contains(&id)
                && !kernel.is_forbidden(it)
                && it.pipes[0].is_none()
        })
    }

    pub(super) fn has_all_roles(&self, id: Id) -> bool {
        self.rules.order == Order::ParentsFirst || !self.census.from_command.contains(&id)
    }

    /// For a stop that has come to rest: at the deadline, or long into one that has none. Whoever
    /// has had no signal by then has a role that explains it.
    pub(super) fn check_rest(&self, kernel: &mut Kernel) {
        let is_long_ago = |at: Duration| {
            at.saturating_add(LONGEST_DELAY) <= kernel.now && self.slack() < LONGEST_DELAY / 8
        };
        let command = &kernel.tasks[COMMAND];
        let is_told = command.has_ended() || command.requests() > 0;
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
                Role::CleanUp | Role::LateDaemon | Role::Wrapper => true,
                _ if task.program.forbidden_until == NEVER => true,
                _ if self.outlives_cancel(task, kernel) => true,
                Role::Relay(_) => kernel.has_writer(task.pipes[0].unwrap()),
                _ => {
                    !has_deadline
                        && (kernel.ancestors_of(id).any(|it| kernel.tasks[it].asked_at.is_some())
                            || kernel.line_of(task).last().unwrap().parent != 0
                                && task.session != self.rules.command)
                }
            };
            let is_asleep =
                task.suspension == Some(Suspension::ByUser) && !self.outlives_cancel(task, kernel);
            let is_served = task.asked_at.is_some() || has_reason;
            let holds = is_served || self.races.excuse(id, HIDE_WORK, kernel);
            promise!(self, kernel, holds, "task {id} is missed");
            promise!(self, kernel, !is_asleep, "task {id} was never continued");
        }
    }
}
