//! Finalizers: what each waits for, and what is lost by removing it.

use serde_json::json;

use super::runners::{ARC_CONTAINER, ARC_FINALIZER};
use super::terminating::REPORTING_SECONDS;
use super::{Case, Cause, Kind, NodeFact, node};
use crate::objects::Pod;
use crate::text::quoted;

const JOB_TRACKING: &str = "batch.kubernetes.io/job-tracking";
const ARC_LINKED: &str = "actions.summerwind.dev/linked-resources";
const UNLESS_VANISHED: &str = "its node could not be checked: if that has vanished, nobody will \
                               report the exit; if not, the job may still be running";

pub(super) fn causes(case: &Case, pod: &Pod) -> Vec<Cause> {
    let finalizers = pod.metadata.finalizers.iter().filter(|_| pod.is_terminating());
    finalizers.map(|finalizer| cause(case, pod, finalizer)).collect()
}

fn cause(case: &Case, pod: &Pod, finalizer: &str) -> Cause {
    let is_node_gone = node::has_vanished(case);
    let cause = match pod.awaits_its_kubelet() {
        true => Cause::new(
            Kind::Finalizer,
            format!("the finalizer {finalizer} will hold its record too, until removed"),
        )
        .evidence(["a controller may keep its finalizer until the containers have stopped".into()]),
        false => Cause::new(Kind::Finalizer, format!("the finalizer {finalizer} holds its record"))
            .holding(case.since(pod.terminating_since()), REPORTING_SECONDS)
            .evidence(["the deletion waits for nothing but finalizers".into()]),
    };
    let cause = cause.evidence(arc_evidence(pod, finalizer));
    if pod.awaits_its_kubelet() && !is_node_gone {
        return cause;
    }
    let cause = match (awaits_the_runner(pod, finalizer), is_node_gone) {
        (true, true) => cause.advise(
            "ARC is not at fault, and will wait for good: no kubelet is left to report that exit.",
        ),
        (true, false) if matches!(case.node, NodeFact::Unchecked) => {
            node::offer_release(case, pod, cause.evidence([UNLESS_VANISHED.into()]))
        }
        (true, false) => cause.advise(
            "ARC lets go once the node reports that exit. Until then the job may still be running.",
        ),
        (false, _) => find_the_obstacle(case, pod, finalizer, cause),
    };
    cause.fix(
        &format!(
            "Removing the finalizer skips {}. To remove it all the same:",
            skipped_without(finalizer)
        ),
        removal(case, pod, finalizer, ""),
    )
}

fn awaits_the_runner(pod: &Pod, finalizer: &str) -> bool {
    let runner = pod.statuses().find(|status| status.name == ARC_CONTAINER);
    finalizer == ARC_FINALIZER
        && pod.metadata.annotations.arc_deregistered.is_none()
        && runner.is_some_and(|runner| runner.exit().is_none() && runner.state.waiting.is_none())
}

fn arc_evidence(pod: &Pod, finalizer: &str) -> Vec<String> {
    if finalizer != ARC_FINALIZER {
        return Vec::new();
    }
    let annotations = &pod.metadata.annotations;
    let mut evidence = Vec::new();
    if awaits_the_runner(pod, finalizer) {
        let state = match pod.running().any(|status| status.name == ARC_CONTAINER) {
            true => "running",
            false => "ContainerStatusUnknown",
        };
        evidence.push(format!(
            "ARC waits for the runner container's exit, and the record says {state}"
        ));
    }
    let notes = [
        ("the runner's ID at GitHub is", &annotations.arc_id),
        (
            "ARC has been waiting for the runner's job to complete since",
            &annotations.arc_waiting_since,
        ),
        ("GitHub refused to deregister the runner:", &annotations.arc_refusal),
        ("ARC deregistered the runner at", &annotations.arc_deregistered),
    ];
    evidence.extend(
        notes.iter().filter_map(|(label, note)| Some(format!("{label} {}", note.as_ref()?))),
    );
    evidence
}

/// A controller that works cannot remove its finalizer while admission refuses updates of the pod.
fn find_the_obstacle(case: &Case, pod: &Pod, finalizer: &str, cause: Cause) -> Cause {
    let events = case.history.iter().chain(&case.job_history);
    let refusal = events.rev().find(|it| it.is_warning() && it.message.contains("webhook"));
    let mut suspects = Vec::from_iter(refusal.map(|event| case.cite(event)));
    for configuration in case.webhooks {
        for webhook in configuration.webhooks.iter().filter(|it| it.judges_pod_updates()) {
            suspects.push(format!(
                "the admission webhook {} (in {}, failurePolicy {}) judges updates of pods",
                webhook.name, configuration.metadata.name, webhook.failure_policy
            ));
        }
    }
    let owner = owner_of(finalizer);
    let advice = match (finalizer == JOB_TRACKING, suspects.is_empty()) {
        (true, true) if pod.status.phase == "Running" => format!(
            "The record still says Running, and {owner} may wait for it to fail or succeed, which \
             takes its node's word. Otherwise something refuses the update that removes it."
        ),
        (true, _) => format!(
            "Most often an admission webhook or policy refuses the update that removes it. Repair \
             that, or exempt terminating pods from it: {owner} then finishes by itself. If \
             nothing refuses, read its log."
        ),
        (false, false) => format!(
            "If an admission webhook refuses the update that removes it, repair that webhook, or \
             exempt terminating pods from it. If none does, see whether {owner} is running, and \
             what its log says of this pod."
        ),
        (false, true) => {
            format!("See whether {owner} is running, and what its log says of this pod.")
        }
    };
    cause.evidence(suspects).advise(&advice).check(
        "This dry run changes nothing. If something refuses the removal, it says what:",
        removal(case, pod, finalizer, " --dry-run=server"),
    )
}

/// By name and UID, so that it touches no other finalizer, and no later pod of this name.
fn removal(case: &Case, pod: &Pod, finalizer: &str, flags: &str) -> String {
    let mut patch = json!({"metadata": {"$deleteFromPrimitiveList/finalizers": [finalizer]}});
    if !pod.metadata.uid.is_empty() {
        patch["metadata"]["uid"] = json!(pod.metadata.uid);
    }
    case.on_pod("patch", &format!("-p {}{flags}", quoted(&patch.to_string())))
}

fn owner_of(finalizer: &str) -> &'static str {
    match finalizer {
        ARC_FINALIZER | ARC_LINKED => "actions-runner-controller",
        JOB_TRACKING => "the Job controller (kube-controller-manager)",
        "foregroundDeletion" | "orphan" => "the garbage collector (kube-controller-manager)",
        _ => "the controller that set it",
    }
}

/// What the finalizer's owner would have done first.
pub fn skipped_without(finalizer: &str) -> &'static str {
    match finalizer {
        ARC_FINALIZER => "deregistering the runner from GitHub, so do that yourself",
        ARC_LINKED => "deleting the pods and secrets that the runner made for its job",
        JOB_TRACKING => "counting this pod's success or failure, so its Job may run it again",
        "foregroundDeletion" => "waiting until the objects that this pod owns are deleted",
        "orphan" => "detaching the objects that this pod owns, so they are deleted with it",
        _ => "its controller's clean-up, and whatever that would have released stays behind",
    }
}
