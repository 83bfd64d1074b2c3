//! When each process gets its signal, and which. `Judge::verdict` answers "why did it wait?".

use std::time::Duration;

use super::NEVER;
use super::decisions::{Decision, Judge, Left};
use super::roles::Role;
use super::standstill::Held;
use super::timeline::Request;
use super::tree::{Disposition, Node};
use super::waits::has_seen_end_of_input;
use crate::processes::Kind;
use crate::sys::Signal;

/// How long a relay gets to finish once nothing writes to it.
const RELAY_PATIENCE: Duration = Duration::from_secs(1);
/// How long `timeout` and its kind get to end by themselves, once their children have.
const WRAPPER_PATIENCE: Duration = Duration::from_secs(1);
/// How long a daemon that a clean-up has started outlives the job. It may be clean-up itself.
const LATE_DAEMON_PATIENCE: Duration = Duration::from_millis(1500);
/// How often jobinit tries a process that it may not signal. `runc init` is root for a moment.
const RETRY: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Verdict {
    /// It is due for its one signal.
    Signal(Signal),
    /// It is due, but `--rewrite` drops the signal.
    Drop,
    /// It gets a further stop signal.
    Repeat(Signal),
    /// It is a shell that was kept stopped, and may now run its trap.
    Resume,
    /// Until what `why` names is over, and at most until this time.
    Wait { why: Why, until: Duration },
    /// It has had its signal, or is to get none.
    #[default]
    Spare,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Why {
    CommandGoesFirst,
    RelayIsFed,
    RelayEmptiesPipe,
    RelayFinishes,
    InnerTrapGoesFirst,
    ForegroundGoesFirst,
    ParentNeedsIt,
    ChildrenGoFirst,
    ShellMayNeedIt,
    ParentGoesFirst,
    JobMayNeedIt,
    MayEndByItself,
    NotPermitted,
}

impl Verdict {
    pub fn is_due(self) -> bool {
        matches!(self, Self::Signal(_) | Self::Drop)
    }

    pub fn signal(self) -> Option<Signal> {
        match self {
            Self::Signal(signal) | Self::Repeat(signal) => Some(signal),
            Self::Drop | Self::Resume | Self::Wait { .. } | Self::Spare => None,
        }
    }

    pub fn waits_for(self, reasons: &[Why]) -> bool {
        matches!(self, Self::Wait { why, .. } if reasons.contains(&why))
    }
}

impl Judge<'_> {
    pub fn verdict(&self, it: Node, decision: &Decision) -> Verdict {
        let (timeline, entry) = (self.facts.timeline, self.facts.ledger.entry(it));
        let wait = |why, until| match timeline.now() < until {
            true => Verdict::Wait { why, until },
            false => self.due(it, decision),
        };
        let wait_from_now = |why, until| wait(why, self.end_of_wait(it, decision, why, until));
        let now = timeline.now();
        let linger =
            |patience| wait_from_now(Why::MayEndByItself, timeline.patience(now, patience, 2));
        if entry.lineage.is_cancelled || entry.lineage.outlives_cancel {
            return Verdict::Spare;
        }
        if entry.is_kept_stopped {
            return match self.reason_to_stay_stopped(it, decision) {
                Some(why) => Verdict::Wait { why, until: timeline.last_resort() },
                None => Verdict::Resume,
            };
        }
        if entry.has_had_signal() || decision.role == Role::CleanUp {
            return self.spared(it, decision);
        }
        if !decision.is_reached {
            return wait(Why::CommandGoesFirst, NEVER);
        }
        let manager = decision.manager.and_then(|pid| self.facts.tree.get(pid));
        match (decision.role, manager) {
            (Role::Relay(_), _) => match self.verdict_of_parent_relay(it) {
                Some(Verdict::Wait { why, until }) => wait(why, until),
                Some(_) => self.due(it, decision),
                None if self.is_fed(it) => wait(Why::RelayIsFed, self.relay_is_let_go(it)),
                None if decision.ends_stopped_pipeline => match self.has_emptied_pipe(it) {
                    true => self.due(it, decision),
                    false => wait_from_now(Why::RelayEmptiesPipe, timeline.last_resort_from(now)),
                },
                None if has_seen_end_of_input(it) => {
                    wait_from_now(Why::RelayFinishes, timeline.last_resort_from(now))
                }
                None => linger(RELAY_PATIENCE),
            },
            (Role::Wrapper, _) if self.has_own_children(it) => wait(Why::ChildrenGoFirst, NEVER),
            (Role::Wrapper, _) if !it.is_shell && !self.facts.is_named_wrapper(it) => {
                linger(WRAPPER_PATIENCE)
            }
            (Role::Wrapper, _) if self.has_orphans_at_work(it) => {
                wait(Why::ChildrenGoFirst, timeline.last_resort())
            }
            (Role::Helper, Some(shell)) => {
                let is_let_go_at = self.facts.standstill.lets_helper_go_at(it, shell, timeline);
                wait(Why::ShellMayNeedIt, timeline.last_resort().min(is_let_go_at))
            }
            // One that was due stays so: to freeze it may wake its parent.
            (Role::Claimed, Some(parent)) if !entry.last.verdict.is_due() => {
                wait(Why::ParentGoesFirst, timeline.last_resort().min(self.only_waits_from(parent)))
            }
            (Role::Managed, Some(parent)) if self.is_never_taken_from(it, parent) => {
                wait(Why::ParentNeedsIt, timeline.last_resort().max(self.only_waits_from(parent)))
            }
            (Role::Step | Role::Managed, Some(parent)) => {
                let gives_up_at = self.parent_has_failed_it(it, decision.role, parent);
                wait(Why::ParentGoesFirst, timeline.last_resort().min(gives_up_at))
            }
            // One that was due stays so, or its children would go before it.
            (Role::Daemon, _) if self.left == Left::Job && !entry.last.verdict.is_due() => {
                wait(Why::JobMayNeedIt, timeline.daemons_call().min(self.standstill(Held::Daemons)))
            }
            (Role::Daemon, _) if entry.lineage.is_late_daemon => linger(LATE_DAEMON_PATIENCE),
            _ => self.due(it, decision),
        }
    }

    fn due(&self, it: Node, decision: &Decision) -> Verdict {
        let timeline = self.facts.timeline;
        if it.is_forbidden && !it.is_command() {
            return Verdict::Wait {
                why: Why::NotPermitted,
                until: timeline.now().saturating_add(RETRY),
            };
        }
        decision.signal.map_or(Verdict::Drop, Verdict::Signal)
    }

    /// A job that merely shares the command's group, as GitLab's does, gets no further stop signal.
    /// Nor does a child whose parent passes signals on.
    fn spared(&self, it: Node, decision: &Decision) -> Verdict {
        let timeline = self.facts.timeline;
        let entry = self.facts.ledger.entry(it);
        let takes_repeats = decision.is_addressee
            && (entry.lineage.is_family || timeline.rules().wait_for_all)
            && !entry.had_signal_from_parent();
        let repeat = timeline.repeat().filter(|_| takes_repeats);
        let signal =
            repeat.and_then(|request| self.signal_for(it, decision.is_addressee, Some(request)));
        signal.map_or(Verdict::Spare, Verdict::Repeat)
    }

    /// The stop signal goes to the command's group or, if it is the image's, to its family. Everyone
    /// else gets TERM, as does a process that would ignore it.
    pub fn signal_for(
        &self,
        it: Node,
        is_addressee: bool,
        request: Option<Request>,
    ) -> Option<Signal> {
        let is_family = self.facts.ledger.entry(it).lineage.is_family;
        let signal = match request {
            Some(request) if request.is_images && is_family => request.signal,
            Some(request) if !request.is_images && is_addressee => request.signal,
            None if is_addressee => self.facts.timeline.rules().rewritten_term?,
            _ => Signal::TERM,
        };
        let takes_it = match it.disposition(signal) {
            Disposition::Unknown => !it.is_shell,
            Disposition::Caught => true,
            _ if it.blocked.contains(signal) => true,
            Disposition::Ignored => false,
            Disposition::Default => !signal.is_ignored_by_default(),
        };
        let is_named = self.facts.timeline.rules().interrupts.contains(it.name());
        let wants_int = (is_named || (it.runs(Kind::WantsInt) && !is_family))
            && it.disposition(Signal::INT) != Disposition::Ignored;
        Some(match signal {
            signal if takes_it && signal != Signal::TERM => signal,
            _ if wants_int => Signal::INT,
            _ => Signal::TERM,
        })
    }
}
