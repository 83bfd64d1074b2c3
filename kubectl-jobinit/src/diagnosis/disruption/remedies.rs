//! What keeps each disruption from the next pod.

use serde_json::json;

use crate::diagnosis::{Case, Cause, Kind, NodeFact};
use crate::objects::Pod;
use crate::text::quoted;

/// The highest value that a priority class of one's own can have.
const HIGHEST_PRIORITY: i64 = 1_000_000_000;

pub fn add(case: &Case, cause: Cause) -> Cause {
    match cause.kind {
        Kind::Preempted => preemption(case, cause),
        Kind::Evicted => eviction(case, cause),
        Kind::TaintEviction => taint(case, cause),
        Kind::Deleted => ask_the_audit_log(case, cause),
        Kind::EvictedByKubelet => cause.advise(
            "If it ran short of memory or disk, set requests and limits that match what jobs use. \
             If the node shut down, drain nodes first.",
        ),
        Kind::GarbageCollected => {
            cause.advise("Drain a node before it is removed, so that its pods can stop.")
        }
        Kind::DeadlineExceeded => {
            cause.advise("Raise activeDeadlineSeconds where the pod is defined.")
        }
        _ => cause,
    }
}

fn preemption(case: &Case, cause: Cause) -> Cause {
    let rival =
        case.last_event(|event| event.reason == "Preempted").and_then(|it| it.related.as_ref());
    let priority = case.pod.map(|pod| match pod.spec.priority_class_name.as_str() {
        "" => format!("its priority is {}, with no priority class", pod.spec.priority),
        class => format!("its priority is {}, from the class {class}", pod.spec.priority),
    });
    let value =
        case.pod.map_or(0, |pod| pod.spec.priority).saturating_add(1000).min(HIGHEST_PRIORITY);
    cause
        .evidence(rival.map(|rival| format!("it made room for {}/{}", rival.namespace, rival.name)))
        .evidence(priority)
        .check("Only a class with a higher value can preempt a pod:", format!("{} get priorityclass", case.kubectl))
        .fix(
            "Create a class as high as its rivals', and name it in the job pods' priorityClassName:",
            format!("{} create priorityclass ci-jobs-{value} --value={value}", case.kubectl),
        )
}

fn eviction(case: &Case, cause: Cause) -> Cause {
    let advice = "A disruption budget makes drains wait for running jobs, though not for pods that \
                  are still Pending. Autoscalers also have a do-not-evict annotation.";
    let cause = ask_the_audit_log(case, cause).advise(advice);
    let Some(selector) = case.pod.and_then(its_like) else { return cause };
    // Pods with no controller can be held only by a fixed minimum, so it is one that is never met.
    cause.fix(
        "Check that this selects only job pods, since a drain then waits for as long as one runs:",
        case.namespaced(&format!(
            "create poddisruptionbudget ci-jobs --min-available=1000000 --selector={}",
            quoted(&selector)
        )),
    )
}

/// A selector for the next pods of this kind. The values of a job pod's labels are its own, as a rule.
fn its_like(pod: &Pod) -> Option<String> {
    let labels = &pod.metadata.labels;
    match ["app.kubernetes.io/name", "app"].into_iter().find_map(|key| labels.get_key_value(key)) {
        Some((key, value)) => Some(format!("{key}={value}")),
        None if labels.is_empty() => None,
        None => Some(labels.keys().map(String::as_str).collect::<Vec<_>>().join(",")),
    }
}

fn taint(case: &Case, cause: Cause) -> Cause {
    let taints = match case.node {
        NodeFact::Found(node) => &node.spec.taints[..],
        _ => &[],
    };
    let evicting = taints.iter().filter(|taint| taint.effect == "NoExecute");
    cause
        .evidence(evicting.map(|taint| format!("the node has the taint {}", taint.key)))
        .advise("Repair the node, or give job pods a toleration for the taint.")
}

pub fn ask_the_audit_log(case: &Case, cause: Cause) -> Cause {
    let (namespace, name) = (json!(case.namespace), json!(case.name));
    let program = format!(
        "select(.objectRef | .resource == \"pods\" and .namespace == {namespace} and .name == {name}) \
         | select(.verb == \"delete\" or .objectRef.subresource == \"eviction\") \
         | [.stageTimestamp, .objectRef.subresource // .verb, .user.username, .userAgent] | @tsv"
    );
    cause.check(
        "Only the API server's audit log says who. With AUDIT_LOG set to that file, see the first line of:",
        format!("jq -r {} \"$AUDIT_LOG\"", quoted(&program)),
    )
}
