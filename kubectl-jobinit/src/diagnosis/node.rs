//! A node whose kubelet cannot run or stop the pod.

use super::disruption::node_events;
use super::runners::{ARC_FINALIZER, is_legacy_arc};
use super::start::SLOW_SECONDS;
use super::{Case, Cause, Kind, NodeFact};
use crate::objects::{Node, Pod};
use crate::text::quoted;

const OUT_OF_SERVICE: &str = "node.kubernetes.io/out-of-service";
/// Kubernetes itself waits this long for a silent node, before it evicts the pods.
const LONG_SILENCE_SECONDS: i64 = 300;

pub fn cause(case: &Case, pod: &Pod) -> Option<Cause> {
    if pod.spec.node_name.is_empty() || (pod.has_finished() && !pod.is_terminating()) {
        return None;
    }
    if has_vanished(case) {
        return Some(gone(case, pod));
    }
    let has_stopped = pod.has_finished() && pod.running().next().is_none();
    let needs_its_kubelet = pod.awaits_its_kubelet() || !has_stopped;
    not_ready(case, pod, case.found_node().filter(|_| needs_its_kubelet)?)
}

pub fn has_vanished(case: &Case) -> bool {
    match case.node {
        NodeFact::Found(_) => false,
        NodeFact::Absent => case.node_name().is_some(),
        NodeFact::Unchecked => {
            case.pod.is_some_and(was_collected) || node_events::removal(case).is_some()
        }
    }
}

fn was_collected(pod: &Pod) -> bool {
    pod.condition("DisruptionTarget").is_some_and(|target| {
        target.reason == "DeletionByPodGC" && target.message.contains("no longer exists")
    })
}

fn gone(case: &Case, pod: &Pod) -> Cause {
    let name = &pod.spec.node_name;
    let evidence = match case.node {
        NodeFact::Absent => {
            Some(format!("the cluster has no node {name}, so no kubelet reports on the pod"))
        }
        _ if was_collected(pod) => {
            Some("the pod's DisruptionTarget condition says that the node no longer exists".into())
        }
        _ => None,
    };
    let removal = node_events::removal(case);
    let waited = case.since(pod.terminating_since().or(removal.and_then(|it| it.last_seen())));
    let cause = Cause::new(Kind::NodeGone, format!("its node {name} has vanished"))
        .holding(waited, 0)
        .evidence(evidence)
        .evidence(removal.map(|event| case.cite(event)));
    if pod.is_terminating() && !pod.awaits_its_kubelet() {
        // A forced deletion would change nothing here: Kubernetes has made it already.
        return offer_release(case, pod, cause);
    }
    cause.advise("Kubernetes deletes the pods of a vanished node after about a minute.").fix(
        "Make sure that the machine is off, or the job may still be running. Then, to delete this \
         one now:",
        case.force_deletion(),
    )
}

pub fn offer_release(case: &Case, pod: &Pod, cause: Cause) -> Cause {
    let may_be_arcs = pod.is_described && is_legacy_arc(pod);
    if pod.metadata.finalizers != [ARC_FINALIZER] && !may_be_arcs {
        return cause;
    }
    let (flags, namespace) = (case.kubectl_flags, quoted(case.namespace));
    let node = quoted(&format!("spec.nodeName={}", pod.spec.node_name));
    cause
        .check(
            "This lists the node's runner pods that can be freed, and what that skips. Add --yes \
             to free them:",
            format!("kubectl jobinit release{flags} -n {namespace} --field-selector {node}"),
        )
        .general()
}

fn not_ready(case: &Case, pod: &Pod, node: &Node) -> Option<Cause> {
    let ready = node.status.conditions.iter().find(|condition| condition.r#type == "Ready");
    let status = ready.map_or("Unknown", |ready| &ready.status);
    if status == "True" {
        return None;
    }
    let name = &node.metadata.name;
    let evidence = ready.map_or("its kubelet has never reported".into(), |ready| {
        format!("the node's {}", case.cite_condition(ready))
    });
    let lost = ready.and_then(|ready| ready.last_transition_time);
    let waited = case.since(pod.terminating_since().or(lost.max(pod.began())));
    let cause = Cause::new(Kind::NodeNotReady, format!("its node {name} is not ready"))
        .holding(waited, 0)
        .evidence([evidence, "the pod's status stays as its kubelet last reported it".into()]);
    if node.has_taint(OUT_OF_SERVICE) {
        return Some(cause.advise(
            "The node is marked out of service: Kubernetes deletes its pods within a minute.",
        ));
    }
    let describe = case.kubectl(&format!("describe node {}", quoted(name)));
    // Its kubelet said so itself, so the machine is on and the job may well be running.
    if status == "False" {
        let may_be_on_a_new_node = pod.is_live() && pod.status.phase == "Pending";
        let cause = cause.holding(waited, if may_be_on_a_new_node { SLOW_SECONDS } else { 0 });
        let advice =
            "The machine reports a fault, or is starting. Once it is ready the pod carries on:";
        return Some(cause.check(advice, describe).general());
    }
    let advice = "Its kubelet is silent, so the job may still be running. After a restart or a \
                  break in the network the node comes back by itself. See whether the machine is on:";
    let cause = cause.check(advice, describe).general();
    if case.since(lost) < LONG_SILENCE_SECONDS {
        return Some(cause);
    }
    let taint = format!("taint node {} {OUT_OF_SERVICE}=nodeshutdown:NoExecute", quoted(name));
    let advice = "Only if you have made sure that the machine is off: this deletes all of the \
                  node's pods, in every namespace, and detaches their volumes. On a running \
                  machine that can corrupt data. Take the taint off if the node returns:";
    Some(cause.fix(advice, case.kubectl(&taint)).general())
}
