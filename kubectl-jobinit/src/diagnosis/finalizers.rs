//! Finalizers: what each waits for, and what is lost by removing it.

use serde_json::json;

use super::runners::{ARC_CONTAINER, ARC_FINALIZER, is_legacy_arc};
use super::terminating::REPORTING_SECONDS;
use super::{Case, Cause, Kind, NodeFact, node};
use crate::objects::Pod;
use crate::text::quoted;

const JOB_TRACKING: &str = "batch.kubernetes.io/job-tracking";
const KUEUE: &str = "kueue.x-k8s.io/managed";
const ARC_LINKED: &str = "actions.summerwind.dev/linked-resources";
const UNLESS_VANISHED: &str = "its node could not be checked: if that has vanished, nobody will \
                               report the exit; if not, the job may still be running";

const ARC_LETS_GO: &str = "from 0.22.3, ARC lets go of a pod that has failed or whose runner has \
                           ended: so it is older than that, down, or blocked";

pub(super) fn causes(case: &Case, pod: &Pod) -> Vec<Cause> {
    if pod.is_described {
        return Vec::from_iter(unseen(case, pod));
    }
    let finalizers = pod.metadata.finalizers.iter().filter(|_| pod.is_terminating());
    finalizers.map(|finalizer| cause(case, pod, finalizer)).collect()
}

/// `kubectl describe` shows no finalizers, but nothing else holds a pod with no grace period.
fn unseen(case: &Case, pod: &Pod) -> Option<Cause> {
    if !pod.is_terminating() || (pod.awaits_its_kubelet() && !is_legacy_arc(pod)) {
        return None;
    }
    let holds = if pod.awaits_its_kubelet() { "will hold" } else { "holds" };
    let mut cause = match is_legacy_arc(pod) {
        true => Cause::new(
            Kind::Finalizer,
            format!("the finalizer {ARC_FINALIZER} probably {holds} its record"),
        )
        .evidence(["`describe` shows no finalizers, but ARC gives one to such a runner".into()])
        .evidence(arc_evidence(pod, ARC_FINALIZER)),
        false => Cause::new(Kind::Finalizer, "a finalizer probably holds its record")
            .evidence(["`describe` shows no finalizers, but its grace period reads 0".into()]),
    };
    cause =
        cause.check("This names them:", case.on_pod("get", "-o 'jsonpath={.metadata.finalizers}'"));
    if pod.awaits_its_kubelet() {
        return Some(cause);
    }
    if is_legacy_arc(pod) && !node::has_vanished(case) {
        let doubt = matches!(case.node, NodeFact::Unchecked).then(|| UNLESS_VANISHED.into());
        cause = node::offer_release(case, pod, cause.evidence(doubt));
    }
    Some(cause.holding(case.since(pod.terminating_since()), REPORTING_SECONDS))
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
            "No kubelet is left to report that exit. From 0.22.3, ARC lets go once Kubernetes \
             marks the pod as Failed. Until then it waits.",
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
    finalizer == ARC_FINALIZER
        && pod.metadata.annotations.arc_deregistered.is_none()
        && !pod.has_finished()
        && pod.running().any(|status| status.name == ARC_CONTAINER)
}

fn arc_evidence(pod: &Pod, finalizer: &str) -> Vec<String> {
    if finalizer != ARC_FINALIZER {
        return Vec::new();
    }
    let annotations = &pod.metadata.annotations;
    let mut evidence = Vec::new();
    let runner = pod.statuses().find(|status| status.name == ARC_CONTAINER);
    let has_ended = pod.has_finished() || runner.is_some_and(|it| it.state.terminated.is_some());
    if awaits_the_runner(pod, finalizer) {
        let waits = "ARC waits for the runner container's exit, and the record says running";
        evidence.push(waits.into());
    } else if has_ended && !pod.awaits_its_kubelet() {
        evidence.push(ARC_LETS_GO.into());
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
    let its_log = format!("whether {owner} is running, and what its log says of this pod.");
    let advice = match suspects.is_empty() {
        true if finalizer == JOB_TRACKING && pod.status.phase == "Running" => format!(
            "The record still says Running, and {owner} may wait for it to fail or succeed, which \
             takes its node's word."
        ),
        true => format!("See {its_log}"),
        false => format!(
            "If the dry run below names an admission webhook, repair that, or exempt terminating \
             pods from it: {owner} then finishes by itself. If not, see {its_log}"
        ),
    };
    cause.evidence(suspects).look(&advice).check(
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
        KUEUE => "Kueue",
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
