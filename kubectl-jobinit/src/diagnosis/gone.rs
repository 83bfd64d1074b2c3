//! A pod with no record: what its other events say, and where to look next.

use super::disruption::{ask_the_audit_log, node_events, was_initializing};
use super::runners::is_gitlab_pod;
use super::start::{SET_UP_FAILURES, how_to_schedule, how_to_start, is_start_failure};
use super::{Case, Cause, Kind, node, terminating};
use crate::objects::Event;

/// What the last events of a pod that is gone add to the causes that were found.
pub fn causes(case: &Case, found: &[Cause]) -> Vec<Cause> {
    let mut causes = Vec::from_iter(failed_kill(case));
    causes.extend(never_started(case));
    if found.is_empty() {
        causes.extend(lost_node(case));
    }
    if found.is_empty() && causes.is_empty() {
        causes.extend(untold(case));
    }
    causes
}

fn failed_kill(case: &Case) -> Option<Cause> {
    let event = case.last_event(|event| event.reason == "FailedKillPod")?;
    Some(
        Cause::new(Kind::Teardown, "the kubelet had failed to stop it (FailedKillPod)")
            .evidence([
                case.cite(event),
                "if its deletion was forced, its processes may still be on the node".into(),
            ])
            .advise(terminating::repair_after(event)),
    )
}

/// The last obstacle to its start, if nothing shows that it got past that.
fn never_started(case: &Case) -> Option<Cause> {
    let is_obstacle = |it: &Event| {
        it.reason == "FailedScheduling" || it.is_one_of(&SET_UP_FAILURES) || is_start_failure(it)
    };
    let event = case.last_event(is_obstacle)?;
    let is_unscheduled = event.reason == "FailedScheduling";
    let got_past = |later: &Event| match event.container() {
        _ if is_unscheduled => {
            later.is_one_of(&["Scheduled", "Pulling", "Pulled", "Started"])
                || later.author() == "kubelet"
        }
        Some(name) => {
            later.reason == "Started"
                && later.container() == Some(name)
                && later.last_seen() >= event.last_seen()
        }
        // A table does not say which container an event is about.
        None if is_start_failure(event) => {
            later.reason == "Started" && later.last_seen() > event.last_seen()
        }
        None => later.is_one_of(&["Started", "Pulling", "Pulled", "Killing"]),
    };
    if case.last_event(got_past).is_some() {
        return None;
    }
    let (kind, advice) = match is_unscheduled {
        true => (Kind::Unschedulable, how_to_schedule(&event.message)),
        false if event.message.contains("image") => {
            (Kind::CannotStart, how_to_start("Image", &event.message))
        }
        false => (Kind::CannotStart, "Correct what the event names."),
    };
    let summary = match case.is_gone() {
        true => "it never started",
        false => "it had not started by its last event",
    };
    let cause = Cause::new(kind, summary).evidence([case.cite(event)]).advise(advice);
    Some(match is_gitlab_pod(case) {
        true => {
            cause.advise("Its runner deletes such a pod itself, at its poll_timeout or sooner.")
        }
        false => cause,
    })
}

/// A pod that was told to stop had a kubelet then, whatever became of the node afterwards.
pub fn lost_node(case: &Case) -> Option<Cause> {
    let name = case.node_name().unwrap_or("of that time");
    let unready = case.last_event(|event| event.reason == "NodeNotReady");
    let was_stopped = case.last_event(is_stop).is_some();
    let cause = match (node::has_vanished(case), unready) {
        _ if was_stopped => return None,
        (true, _) => Cause::new(Kind::NodeGone, format!("its node {name} has vanished"))
            .evidence(["no event shows the pod's end, so it may have finished before that".into()])
            .evidence(node_events::removal(case).map(|event| case.cite(event))),
        (_, Some(_)) => {
            Cause::new(Kind::NodeNotReady, format!("its node {name} stopped being ready"))
        }
        _ => return None,
    };
    Some(
        cause
            .evidence(unready.map(|event| case.cite(event)))
            .advise("Drain a node before it is shut down, so that its pods can stop."),
    )
}

fn is_stop(event: &Event) -> bool {
    event.reason == "Killing" && event.message.starts_with("Stopping")
}

fn untold(case: &Case) -> Option<Cause> {
    let when = if was_initializing(case) { " while it was initializing" } else { "" };
    // A pod that started after a warning got over it, and any pod may fail a probe as it stops.
    let started = case.last_event(|event| event.reason == "Started").and_then(Event::last_seen);
    let is_notable = |event: &Event| {
        event.is_warning()
            && event.last_seen() > started
            && !event.is_one_of(&["FailedScheduling", "Unhealthy"])
    };
    let warning = case.last_event(is_notable).or(case.last_job_event(Event::is_warning));
    let its_nodes: Vec<_> =
        node_events::in_its_time(case).into_iter().filter(|event| event.is_warning()).collect();
    let summary = match (warning, case.last_event(is_stop)) {
        (Some(event), None) if !case.is_gone() => {
            let summary = format!("its last warning is {}", event.reason);
            let cause = Cause::new(Kind::Unknown, summary).evidence([case.cite(event)]);
            return Some(cause.check("Its record may say more:", case.on_pod("get", "-o yaml")));
        }
        (None, None) if !case.is_gone() => return None,
        (Some(event), Some(_)) if !case.is_gone() => {
            format!("it was told to stop{when} after the warning {}", event.reason)
        }
        (Some(event), _) => format!(
            "it went{when} after the warning {}; no event says who removed it",
            event.reason
        ),
        (None, Some(_)) => format!(
            "it was told to stop{when}, and the events do not tell by whom: a deletion and an \
             eviction look alike"
        ),
        (None, None) => match its_nodes.last() {
            Some(event) => {
                format!("its node had the warning {}; no event says who removed it", event.reason)
            }
            None => "the events do not tell what removed it, or how it exited".into(),
        },
    };
    let own = case.history.iter().filter(|event| is_stop(event) || is_notable(event));
    let its_jobs = case.job_history.iter().filter(|event| event.is_warning());
    let mut evidence: Vec<_> =
        own.chain(its_jobs).copied().chain(its_nodes).map(|event| case.cite(event)).collect();
    if evidence.is_empty() {
        evidence.extend(case.history.last().map(|event| format!("the last {}", case.cite(event))));
    }
    let advice = "Exits and reports go with a pod's record. `kubectl jobinit watch` keeps them.";
    let cause = Cause::new(Kind::Unknown, summary).evidence(evidence);
    Some(ask_the_audit_log(case, cause).advise(advice))
}
