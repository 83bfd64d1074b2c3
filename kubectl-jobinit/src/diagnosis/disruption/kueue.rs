//! Kueue stops a workload by its own queues and priorities, and not by the scheduler's.

use super::Disruption;
use crate::diagnosis::{Case, Cause, Kind};
use crate::objects::{Condition, Event, Pod};

fn target(pod: &Pod) -> Option<&Condition> {
    pod.condition("TerminationTarget").filter(|condition| condition.status == "True")
}

fn kind_of(reason: &str, message: &str) -> Kind {
    let is_preemption = reason.contains("Preempted") || message.starts_with("Preempted");
    if is_preemption { Kind::Preempted } else { Kind::Disrupted }
}

pub fn verb(kind: Kind) -> &'static str {
    if kind == Kind::Preempted { "preempted by Kueue" } else { "stopped by Kueue" }
}

pub fn disruption(pod: &Pod) -> Option<Disruption> {
    let Condition { reason, message, .. } = target(pod)?;
    Some(Disruption {
        kind: kind_of(reason, message),
        reason: reason.clone(),
        message: message.clone(),
        is_kueues: true,
    })
}

fn is_stop(event: &Event) -> bool {
    let is_kueues =
        event.author().contains("kueue") || event.message.starts_with("Preempted to accommodate");
    event.reason == "Stopped" && is_kueues
}

/// Kueue deletes a plain pod itself. It suspends a Job, which then deletes its pods.
pub fn cause(case: &Case) -> Option<Cause> {
    let condition = case.pod.and_then(target);
    let deletion = case.last_job_event(|it| {
        it.reason == "SuccessfulDelete" && it.pod_of_a_job() == Some(case.name)
    });
    let of_its_job = deletion.and_then(|deletion| {
        case.last_job_event(|it| is_stop(it) && it.first_seen() <= deletion.last_seen())
            .filter(|stop| !was_resumed(case, stop, deletion))
    });
    let event = case.last_event(is_stop).or(of_its_job);
    let told = condition.iter().map(|it| (&it.reason, &it.message));
    let told = told.chain(event.map(|it| (&it.reason, &it.message)));
    let kinds: Vec<_> = told.map(|(reason, message)| kind_of(reason, message)).collect();
    let kind = if kinds.contains(&Kind::Preempted) { Kind::Preempted } else { *kinds.first()? };
    Some(
        Cause::new(kind, format!("it was {}", verb(kind)))
            .evidence(condition.map(|condition| case.cite_condition(condition)))
            .evidence(event.map(|event| case.cite(event)))
            .check(
                "Kueue goes by its ClusterQueue's quota and preemption policy, and by the \
                 workloads' priorities. A workload's conditions say which applied:",
                case.namespaced("describe workloads.kueue.x-k8s.io"),
            )
            .general(),
    )
}

fn was_resumed(case: &Case, stop: &Event, deletion: &Event) -> bool {
    let is_between =
        |it: &Event| stop.last_seen() < it.last_seen() && it.last_seen() < deletion.last_seen();
    case.last_job_event(|it| it.reason == "Resumed" && is_between(it)).is_some()
}
