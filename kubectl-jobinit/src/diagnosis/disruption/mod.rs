//! What took the pod away: told by its status while that exists, and by its events afterwards.

mod remedies;

use std::fmt;

use serde::Serialize;

use super::{Case, Cause, Kind};
use crate::objects::{Condition, Event, Pod};
use crate::text::labelled;

/// What a pod's own record says disrupted it.
#[derive(Debug, Serialize)]
pub struct Disruption {
    pub kind: Kind,
    /// Kubernetes' word for it. Empty for a plain deletion.
    pub reason: String,
    pub message: String,
}

impl Disruption {
    pub fn of(pod: &Pod) -> Option<Self> {
        let (reason, message) = match (pod.status.reason.as_str(), target(pod)) {
            // NodeLost is the node controller's remark, on a pod that nothing has removed yet.
            ("" | "NodeLost", Some(target)) => (target.reason.as_str(), target.message.as_str()),
            ("" | "NodeLost", None) if pod.is_terminating() => ("", ""),
            ("" | "NodeLost", None) => return None,
            (reason, _) => (reason, pod.status.message.as_str()),
        };
        let kind = if reason.is_empty() {
            Kind::Deleted
        } else {
            kind_of(reason).unwrap_or(Kind::Disrupted)
        };
        Some(Self { kind, reason: reason.into(), message: message.trim().into() })
    }
}

impl fmt::Display for Disruption {
    fn fmt(&self, line: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            Kind::Deleted => write!(line, "deleted"),
            kind => write!(line, "{} ({})", verb(kind), labelled(&self.reason, &self.message)),
        }
    }
}

fn target(pod: &Pod) -> Option<&Condition> {
    pod.condition("DisruptionTarget").filter(|condition| condition.status == "True")
}

/// The reasons of the `DisruptionTarget` condition, of a pod's status and of events.
fn kind_of(reason: &str) -> Option<Kind> {
    Some(match reason {
        "PreemptionByScheduler" | "Preempted" | "Preempting" => Kind::Preempted,
        "EvictionByEvictionAPI" | "ScaleDown" => Kind::Evicted,
        "TerminationByKubelet" | "Evicted" | "Terminated" | "NodeShutdown" => {
            Kind::EvictedByKubelet
        }
        "DeletionByTaintManager" | "TaintManagerEviction" => Kind::TaintEviction,
        "DeletionByPodGC" => Kind::GarbageCollected,
        "DeadlineExceeded" => Kind::DeadlineExceeded,
        _ => return None,
    })
}

fn kind_of_event(event: &Event) -> Option<Kind> {
    match kind_of(&event.reason)? {
        // Autoscalers announce their evictions under the kubelet's word, but not as warnings.
        Kind::EvictedByKubelet if event.r#type != "Warning" => Some(Kind::Evicted),
        kind => Some(kind),
    }
}

fn verb(kind: Kind) -> &'static str {
    match kind {
        Kind::Preempted => "preempted by a pod of higher priority",
        Kind::Evicted => "evicted, as by a drain or an autoscaler",
        Kind::EvictedByKubelet => "ended by its kubelet",
        Kind::TaintEviction => "evicted for a NoExecute taint on its node",
        Kind::GarbageCollected => "removed because its node is gone",
        Kind::DeadlineExceeded => "ended at its activeDeadlineSeconds",
        Kind::Deleted => "deleted",
        _ => "ended or refused by Kubernetes",
    }
}

pub(super) fn causes(case: &Case) -> Vec<Cause> {
    let mut found: Vec<(Kind, Vec<String>)> = Vec::new();
    if let Some(pod) = case.pod {
        // The record has the last word: an event may tell of an eviction that never happened.
        let Some(disruption) = Disruption::of(pod) else { return Vec::new() };
        found.push((disruption.kind, evidence_in(case, pod)));
    }
    for &event in &case.history {
        let Some(kind) = kind_of_event(event) else { continue };
        if kind == Kind::TaintEviction && event.message.starts_with("Cancelling") {
            found.retain(|(other, _)| *other != kind || case.pod.is_some());
        } else if let Some((_, evidence)) = found.iter_mut().find(|(other, _)| *other == kind) {
            evidence.push(case.cite(event));
        } else {
            // Before Kubernetes 1.26 every disruption looked like a plain deletion.
            found.retain(|(other, _)| *other != Kind::Deleted);
            found.push((kind, vec![case.cite(event)]));
        }
    }
    let when = if was_initializing(case) { ", while it was initializing" } else { "" };
    let causes = found.into_iter().map(|(kind, evidence)| {
        remedies::add(
            case,
            Cause::new(kind, format!("it was {}{when}", verb(kind))).evidence(evidence),
        )
    });
    causes.collect()
}

fn evidence_in(case: &Case, pod: &Pod) -> Vec<String> {
    let mut evidence = Vec::from_iter(target(pod).map(|target| case.cite_condition(target)));
    if !pod.status.reason.is_empty() {
        evidence.push(labelled(&format!("status {}", pod.status.reason), &pod.status.message));
    }
    if evidence.is_empty() {
        evidence.push("no DisruptionTarget condition: a client or its owner asked for that".into());
    }
    evidence
}

fn was_initializing(case: &Case) -> bool {
    let Some(pod) = case.pod else {
        let is_about = |event: &&Event, list| event.involved_object.field_path.starts_with(list);
        let mut stops = case.history.iter().filter(|event| event.reason == "Killing");
        return stops.any(|event| is_about(event, "spec.initContainers"))
            && !case.history.iter().any(|event| is_about(event, "spec.containers"));
    };
    pod.condition("Initialized").is_some_and(|condition| condition.status == "False")
}

/// For a pod that is gone, unless one of the causes says what removed it.
pub(super) fn untold(case: &Case, causes: &[Cause]) -> Option<Cause> {
    if causes.iter().any(|cause| cause.kind != Kind::ProbeFails) {
        return None;
    }
    let is_stop =
        |event: &Event| event.reason == "Killing" && event.message.starts_with("Stopping");
    let when = if was_initializing(case) { " while it was initializing" } else { "" };
    let summary = match case.last_event(is_stop).filter(|_| causes.is_empty()) {
        Some(_) => format!(
            "it was told to stop{when}, and the events do not tell by whom: a deletion and an eviction look alike"
        ),
        None => "the events do not tell what removed it, or how it exited".into(),
    };
    let notable = case.history.iter().filter(|event| is_stop(event) || event.r#type == "Warning");
    let mut evidence: Vec<_> = notable.map(|event| case.cite(event)).collect();
    if evidence.is_empty() {
        evidence.extend(case.history.last().map(|event| format!("the last {}", case.cite(event))));
    }
    let cause =
        remedies::ask_the_audit_log(case, Cause::new(Kind::Unknown, summary).evidence(evidence));
    Some(
        cause.advise(
            "Exits and reports go with a pod's record. `kubectl jobinit watch` keeps them.",
        ),
    )
}
