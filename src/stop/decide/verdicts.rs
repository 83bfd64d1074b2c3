//! When each process is due for its signal. Each wait has a reason, and a time at which it ends.

use std::time::Duration;

use super::judge::{Judge, Left};
use super::relay_input::{has_emptied_pipe, has_seen_end_of_input, is_fed};
use super::shells::reason_to_stay_stopped;
use super::signal_choice::signal_for;
use super::waits::{
    has_orphans_at_work, has_own_children, is_never_taken_from, only_waits_from,
    parent_has_failed_it_at, relay_is_let_go_at,
};
use crate::stop::model::limits::{
    LATE_DAEMON_PATIENCE, PERMISSION_RETRY, RELAY_PATIENCE, WRAPPER_PATIENCE,
};
use crate::stop::model::{Decision, NEVER, Role, Verdict, Why};
use crate::stop::observe::Node;

/// A reason to wait, and its latest end.
type Reason = Option<(Why, Duration)>;

pub fn verdict(judge: &Judge, it: Node, decision: &Decision) -> Verdict {
    let (timeline, entry) = (judge.timeline, judge.entry(it));
    if entry.lineage.is_cancelled || entry.lineage.outlives_cancel {
        return Verdict::Spare;
    }
    if entry.is_kept_stopped {
        return match reason_to_stay_stopped(judge, it, decision) {
            Some(why) => Verdict::Wait { why, until: timeline.end_of_long_waits() },
            None => Verdict::Resume,
        };
    }
    if entry.has_had_signal() || decision.role == Role::CleanUp {
        return after_signal(judge, it, decision);
    }
    match reason_to_wait(judge, it, decision) {
        Some((why, until)) if timeline.now() < until => Verdict::Wait { why, until },
        _ if it.is_forbidden && !it.is_command() => {
            let until = timeline.now().saturating_add(PERMISSION_RETRY);
            Verdict::Wait { why: Why::NotPermitted, until }
        }
        _ => decision.signal.map_or(Verdict::Drop, Verdict::Signal),
    }
}

fn reason_to_wait(judge: &Judge, it: Node, decision: &Decision) -> Reason {
    if !decision.is_reached {
        return Some((Why::CommandGoesFirst, NEVER));
    }
    let manager = decision.manager.and_then(|pid| judge.tree.get(pid));
    match decision.role {
        Role::Relay(_) => of_relay(judge, it, decision),
        Role::Wrapper => of_wrapper(judge, it, decision),
        Role::Helper => of_helper(judge, it, manager?),
        Role::Claimed => of_claimed_child(judge, it, manager?),
        Role::Step | Role::Managed => of_managed_child(judge, it, decision.role, manager?),
        Role::Daemon => of_daemon(judge, it, decision),
        Role::Cancelled | Role::CleanUp | Role::Job => None,
    }
}

fn of_relay(judge: &Judge, it: Node, decision: &Decision) -> Reason {
    let above = it.parent().map(|parent| judge.decision(parent));
    if let Some(above) = above.filter(|above| above.role.is_relay()) {
        let Verdict::Wait { why, until } = above.verdict else { return None };
        return Some((why, until));
    }
    let until = judge.timeline.end_of_new_long_wait();
    if is_fed(judge, it) {
        Some((Why::RelayIsFed, relay_is_let_go_at(judge, it)))
    } else if decision.ends_interrupted_pipeline && has_emptied_pipe(judge, it) {
        None
    } else if decision.ends_interrupted_pipeline {
        begin_or_continue(judge, it, decision, Why::RelayEmptiesPipe, until)
    } else if has_seen_end_of_input(it) {
        begin_or_continue(judge, it, decision, Why::RelayFinishes, until)
    } else {
        may_end_by_itself(judge, it, decision, RELAY_PATIENCE)
    }
}

fn of_wrapper(judge: &Judge, it: Node, decision: &Decision) -> Reason {
    if has_own_children(judge, it) {
        Some((Why::ChildrenGoFirst, NEVER))
    } else if !it.is_shell && !judge.is_named_wrapper(it) {
        may_end_by_itself(judge, it, decision, WRAPPER_PATIENCE)
    } else if has_orphans_at_work(judge, it) {
        Some((Why::ChildrenGoFirst, judge.timeline.end_of_long_waits()))
    } else {
        None
    }
}

fn of_helper(judge: &Judge, it: Node, shell: Node) -> Reason {
    let is_let_go_at = judge.standstill.lets_helper_go_at(it, shell, judge.timeline);
    Some((Why::ShellMayNeedIt, judge.timeline.end_of_helpers_wait().min(is_let_go_at)))
}

fn of_claimed_child(judge: &Judge, it: Node, parent: Node) -> Reason {
    // One that was due stays so: to freeze it may wake its parent.
    if judge.entry(it).last.verdict.is_due() {
        return None;
    }
    let until = judge.timeline.end_of_long_waits().min(only_waits_from(judge, parent));
    Some((Why::ParentGoesFirst, until))
}

fn of_managed_child(judge: &Judge, it: Node, role: Role, parent: Node) -> Reason {
    let latest = judge.timeline.end_of_long_waits();
    if role == Role::Managed && is_never_taken_from(judge, it, parent) {
        return Some((Why::ParentNeedsIt, latest.max(only_waits_from(judge, parent))));
    }
    Some((Why::ParentGoesFirst, latest.min(parent_has_failed_it_at(judge, it, role, parent))))
}

fn of_daemon(judge: &Judge, it: Node, decision: &Decision) -> Reason {
    let (timeline, entry) = (judge.timeline, judge.entry(it));
    // One that was due stays so, or its children would go before it.
    if judge.left == Left::Job && !entry.last.verdict.is_due() {
        // That a trap has long been polling is only a guess, and other inits leave it its daemons.
        let is_guess = timeline.command_lives() && timeline.now() >= timeline.polling_ends();
        let is_let_go_at =
            if is_guess { NEVER } else { judge.standstill.lets_daemons_go_at(timeline) };
        Some((Why::JobMayNeedIt, timeline.end_of_daemons_wait().min(is_let_go_at)))
    } else if entry.lineage.is_late_daemon {
        may_end_by_itself(judge, it, decision, LATE_DAEMON_PATIENCE)
    } else {
        None
    }
}

fn may_end_by_itself(judge: &Judge, it: Node, decision: &Decision, patience: Duration) -> Reason {
    let until = judge.timeline.patience(judge.timeline.now(), patience, 2);
    begin_or_continue(judge, it, decision, Why::MayEndByItself, until)
}

/// `until` is for a wait that begins now. One that has begun keeps its end, and one that is over
/// stays over.
fn begin_or_continue(
    judge: &Judge,
    it: Node,
    decision: &Decision,
    why: Why,
    until: Duration,
) -> Reason {
    let last = judge.entry(it).last;
    let was_due = last.verdict.is_due() || last.verdict.waits_for(&[Why::NotPermitted]);
    match last.verdict {
        Verdict::Wait { why: was, until } if was == why => Some((why, until)),
        _ if was_due && last.role == decision.role => None,
        _ => Some((why, until)),
    }
}

/// A job that merely shares the command's group, as GitLab's does, gets no further stop signal. Nor
/// does a child whose parent passes signals on.
fn after_signal(judge: &Judge, it: Node, decision: &Decision) -> Verdict {
    let entry = judge.entry(it);
    let takes_repeats = decision.gets_stop_signal
        && (entry.lineage.comes_from_command || judge.timeline.rules().wait_for_all)
        && !entry.had_signal_from_parent();
    let repeat = judge.timeline.repeat().filter(|_| takes_repeats);
    let signal = repeat.and_then(|request| signal_for(judge, it, true, Some(request)));
    signal.map_or(Verdict::Spare, Verdict::Repeat)
}
