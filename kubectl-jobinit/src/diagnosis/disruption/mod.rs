//! What took the pod away: told by its status while that exists, and by its events afterwards.

mod audit;
mod eviction;
mod kueue;
pub(super) mod node_events;
mod preemption;
mod remedies;

use std::fmt;

use serde::Serialize;

use super::{Case, Cause, Kind, job};
use crate::objects::{Condition, Event, Pod};
use crate::text::labelled;
pub(super) use audit::{ask_the_audit_log, asks_who};

/// Why a kubelet refuses a pod that was scheduled to it, besides "OutOf" and a resource's name.
const REFUSALS: [&str; 7] = [
    "UnexpectedAdmissionError",
    "NodeAffinity",
    "NodePorts",
    "TopologyAffinityError",
    "SysctlForbidden",
    "AppArmor",
    "PodOSNotSupported",
];

/// What a pod's own record says disrupted it.
#[derive(Clone, Debug, Serialize)]
pub struct Disruption {
    pub kind: Kind,
    /// Kubernetes' word for it. Empty for a plain deletion.
    pub reason: String,
    pub message: String,
    #[serde(skip)]
    is_kueues: bool,
}

impl Disruption {
    pub fn of(pod: &Pod) -> Option<Self> {
        if let Some(by_kueue) = kueue::disruption(pod) {
            return Some(by_kueue);
        }
        let (reason, message) = match (pod.status.reason.as_str(), target(pod)) {
            // NodeLost is the node controller's remark, on a pod that nothing has removed yet.
            ("" | "NodeLost", Some(target)) => (target.reason.as_str(), target.message.as_str()),
            ("" | "NodeLost", None) if pod.is_terminating() => ("", ""),
            ("" | "NodeLost", None) => return None,
            (reason, _) => (reason, pod.status.message.as_str()),
        };
        let kind = match reason {
            "" => Kind::Deleted,
            _ => kind_of(reason).unwrap_or(Kind::Disrupted),
        };
        Some(Self { kind, reason: reason.into(), message: message.trim().into(), is_kueues: false })
    }
}

impl fmt::Display for Disruption {
    fn fmt(&self, line: &mut fmt::Formatter) -> fmt::Result {
        let verb = if self.is_kueues { kueue::verb(self.kind) } else { verb(self.kind) };
        match self.kind {
            Kind::Deleted => write!(line, "{verb}"),
            _ => write!(line, "{verb} ({})", labelled(&self.reason, &self.message)),
        }
    }
}

fn target(pod: &Pod) -> Option<&Condition> {
    pod.condition("DisruptionTarget").filter(|condition| condition.status == "True")
}

fn is_refusal(reason: &str) -> bool {
    reason.starts_with("OutOf") || REFUSALS.contains(&reason)
}

/// The reasons of the `DisruptionTarget` condition, of a pod's status and of events.
fn kind_of(reason: &str) -> Option<Kind> {
    Some(match reason {
        "PreemptionByScheduler" | "PreemptionByKubeScheduler" | "Preempted" | "Preempting" => {
            Kind::Preempted
        }
        "EvictionByEvictionAPI" => Kind::Evicted,
        "TerminationByKubelet" | "Evicted" | "Terminated" | "NodeShutdown" | "Shutdown" => {
            Kind::EvictedByKubelet
        }
        "DeletionByTaintManager" | "TaintManagerEviction" => Kind::TaintEviction,
        "DeletionByPodGC" => Kind::GarbageCollected,
        "DeadlineExceeded" => Kind::DeadlineExceeded,
        _ if is_refusal(reason) => Kind::Disrupted,
        _ => return None,
    })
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

/// One disruption, and all that tells of it.
struct Finding {
    kind: Kind,
    /// Kubernetes' word for it, and its message, from the first witness.
    reason: String,
    message: String,
    evidence: Vec<String>,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn add(&mut self, kind: Kind, reason: &str, message: &str, evidence: Vec<String>) {
        // Any other account says more than a plain deletion, which is also how most of them end.
        if kind != Kind::Deleted {
            self.0.retain(|finding| finding.kind != Kind::Deleted);
        }
        let is_same = |it: &&mut Finding| it.kind == kind || kind == Kind::Deleted;
        match self.0.iter_mut().find(is_same) {
            Some(finding) => finding.evidence.extend(evidence),
            None => self.0.push(Finding {
                kind,
                reason: reason.into(),
                message: message.into(),
                evidence,
            }),
        }
    }

    fn name_a_culprit(&self) -> bool {
        self.0.iter().any(|finding| finding.kind != Kind::Deleted)
    }
}

pub(super) fn causes(case: &Case) -> Vec<Cause> {
    if let Some(by_kueue) = kueue::cause(case) {
        return vec![by_kueue];
    }
    let findings = findings(case);
    let spot = node_events::spot_interruption(case);
    if findings.name_a_culprit() {
        let causes = findings.0.into_iter().map(|finding| explain(case, finding));
        return spot.into_iter().chain(causes).collect();
    }
    let deletion = findings.0.into_iter().next();
    let was_removed = deletion.is_some() || case.current_pod().is_none();
    if was_removed && let Some(by_its_job) = job::removed_the_pod(case) {
        return spot.into_iter().chain([by_its_job]).collect();
    }
    let by_its_node =
        spot.or_else(|| eviction::during_a_drain(case)).or_else(|| node_events::shutdown(case));
    by_its_node.into_iter().chain(deletion.map(|finding| explain(case, finding))).collect()
}

fn findings(case: &Case) -> Findings {
    let mut findings = Findings::default();
    if let Some(pod) = case.pod {
        match Disruption::of(pod) {
            Some(it) => findings.add(it.kind, &it.reason, &it.message, evidence_in(case, pod)),
            // The record has the last word: an event may tell of an eviction that never happened.
            None if case.removal.is_none() => return findings,
            None => {}
        }
    }
    for &event in &case.history {
        if let Some(kind) = kind_of_event(case, event) {
            findings.add(kind, &event.reason, &event.message, vec![case.cite(event)]);
        }
    }
    if let Some(record) = case.removal {
        findings.add(audit::kind_of(record), "", "", vec![audit::cite(record)]);
    }
    findings
}

fn kind_of_event(case: &Case, event: &Event) -> Option<Kind> {
    if eviction::announced_by(event).is_some() {
        return Some(Kind::Evicted);
    }
    let kind = kind_of(&event.reason)?;
    let last_word = case.last_event(|it| it.reason == event.reason)?;
    let is_called_off = kind == Kind::TaintEviction
        && (event.message.starts_with("Cancelling") || last_word.message.starts_with("Cancelling"));
    if is_called_off { None } else { Some(kind) }
}

fn evidence_in(case: &Case, pod: &Pod) -> Vec<String> {
    let mut evidence = Vec::from_iter(target(pod).map(|target| case.cite_condition(target)));
    if !pod.status.reason.is_empty() {
        evidence.push(labelled(&format!("status {}", pod.status.reason), &pod.status.message));
    }
    if evidence.is_empty() && case.removal.is_none() {
        evidence.push("no DisruptionTarget condition: a client or its owner asked for that".into());
    }
    evidence
}

fn explain(case: &Case, finding: Finding) -> Cause {
    let has_no_reason = case.pod.and_then(target).is_some_and(|it| it.reason.is_empty());
    if finding.kind == Kind::Deleted && has_no_reason && case.removal.is_none() {
        return Cause::new(Kind::Disrupted, "it was evicted, preempted or lost with its node")
            .evidence(finding.evidence)
            .check("The condition's reason says which:", case.on_pod("get", "-o yaml"));
    }
    let what = match finding.kind {
        Kind::Evicted => eviction::verb(case),
        Kind::Deleted => audit::deleter(case),
        Kind::GarbageCollected => {
            case.node_name().map(|node| format!("removed because its node {node} is gone"))
        }
        Kind::Disrupted if is_refusal(&finding.reason) => {
            Some(format!("refused by its node's kubelet ({})", finding.reason))
        }
        _ => None,
    };
    let what = what.unwrap_or_else(|| verb(finding.kind).into());
    let when = if was_initializing(case) && !is_refusal(&finding.reason) {
        ", while it was initializing"
    } else {
        ""
    };
    let cause =
        Cause::new(finding.kind, format!("it was {what}")).detail(when).evidence(finding.evidence);
    match finding.kind {
        Kind::Preempted => preemption::explain(case, &finding.reason, cause),
        Kind::Evicted => eviction::explain(case, cause),
        Kind::Deleted => ask_the_audit_log(case, cause),
        _ => remedies::add(case, &finding.reason, &finding.message, cause),
    }
}

pub(super) fn was_initializing(case: &Case) -> bool {
    let Some(pod) = case.pod else {
        let is_about = |event: &&Event, list| event.involved_object.field_path.starts_with(list);
        let mut stops = case.history.iter().filter(|event| event.reason == "Killing");
        return stops.any(|event| is_about(event, "spec.initContainers"))
            && !case.history.iter().any(|event| is_about(event, "spec.containers"));
    };
    let mut waits = pod.statuses().filter_map(|status| status.state.waiting.as_ref());
    pod.condition("Initialized").is_some_and(|condition| condition.status == "False")
        || waits.any(|waiting| waiting.reason == "PodInitializing")
}

/// Why the pod's grace period did not count, if it did not.
pub(super) fn short_notice(case: &Case, causes: &[Cause]) -> Option<&'static str> {
    let has = |kind| causes.iter().any(|cause| cause.kind == kind);
    let was_cut_short = case.pod.is_some_and(|pod| {
        pod.awaits_its_kubelet()
            && pod.metadata.deletion_grace_period_seconds
                < pod.spec.termination_grace_period_seconds
    });
    if has(Kind::EvictedByKubelet) {
        Some(
            "The kubelet's own evictions give 2 s, and a node's shutdown has its own limit. \
             Prevent those: the pod's grace period does not count.",
        )
    } else if has(Kind::SpotInterruption) {
        Some(
            "A spot notice caps the time to stop, whatever the pod's grace period. Make the job's \
             clean-up fit in it.",
        )
    } else if was_cut_short || case.last_event(|event| event.reason == "Disrupted").is_some() {
        Some(
            "Whoever removed the pod gave it less than its grace period, so that is where to \
             allow more.",
        )
    } else {
        None
    }
}
