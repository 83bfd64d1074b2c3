//! The first stage of a round, in which shells come to rest.

use std::time::Duration;

use crate::stop::decide::{View, busy_shell, substituting_shell};
use crate::stop::model::limits::{BUSY_SHELL_PATIENCE, SUBSTITUTION_PATIENCE};
use crate::stop::model::{Wait, Why};

#[derive(Clone, Copy)]
pub struct Settling {
    began: Duration,
    substitution_last_seen: Option<Duration>,
}

impl Settling {
    pub fn new(now: Duration) -> Self {
        Self { began: now, substitution_last_seen: None }
    }

    pub fn began(self) -> Duration {
        self.began
    }

    pub fn wait_for_substitution(&mut self, view: &View) -> Option<Wait> {
        let until = view.timeline.end_of_stage(self.began, SUBSTITUTION_PATIENCE);
        if view.timeline.now() < until
            && let Some(shell) = substituting_shell(view)
        {
            self.substitution_last_seen = Some(view.timeline.now());
            return Some(Wait { why: Why::SubstitutionRuns, cause: Some(shell.pid), until });
        }
        // The shell may show as due only once its parent is frozen, and be about to start its command.
        self.substitution_last_seen.and_then(|_| self.wait_for_busy_shell(view))
    }

    pub fn wait_for_busy_shell(self, view: &View) -> Option<Wait> {
        let (timeline, last_seen) = (view.timeline, self.substitution_last_seen);
        // The start of the command after a substitution, or of a filter.
        let expects_start = last_seen.is_some() || !timeline.has_had_stop_signal();
        let mut until = timeline.end_of_stage(last_seen.unwrap_or(self.began), BUSY_SHELL_PATIENCE);
        if expects_start {
            until = until.max(timeline.end_of_stage(self.began, SUBSTITUTION_PATIENCE));
        }
        let shell = busy_shell(view, expects_start).filter(|_| timeline.now() < until)?;
        Some(Wait { why: Why::ShellIsBusy, cause: Some(shell.pid), until })
    }
}
