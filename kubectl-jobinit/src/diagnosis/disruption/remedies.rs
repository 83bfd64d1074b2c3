//! What keeps the kubelet's and the controllers' disruptions from the next pod.

use super::{is_refusal, node_events};
use crate::diagnosis::runners::{LOST_BY_ITS_RUNNER, definition, gitlab_setting, is_gitlab_pod};
use crate::diagnosis::{Case, Cause, Kind};
use crate::objects::Node;

/// The reason and the message are those of the disruption.
pub fn add(case: &Case, reason: &str, message: &str, cause: Cause) -> Cause {
    match cause.kind {
        Kind::EvictedByKubelet => by_the_kubelet(case, message, cause),
        Kind::TaintEviction => taint(case, cause),
        Kind::GarbageCollected => {
            let cause = cause.evidence(node_events::shutdowns(case));
            match node_events::spot_interruption(case) {
                Some(_) => cause,
                None => {
                    cause.advise("Drain a node before it is removed, so that its pods can stop.")
                }
            }
        }
        Kind::DeadlineExceeded if is_gitlab_pod(case) => gitlab_deadline(case, cause),
        Kind::DeadlineExceeded => {
            cause.advise("Raise activeDeadlineSeconds where the pod is defined.")
        }
        _ if reason.starts_with("OutOf") => cause.advise(
            "The node had less room than the scheduler thought, as when a finished pod is still \
             counted, a static pod has just started, or nodeName skips the scheduler. The job \
             never ran: retry it.",
        ),
        _ if is_refusal(reason) => cause.advise(
            "Correct what the message names, on the node or in the pod, and retry the job.",
        ),
        _ => cause,
    }
}

/// The runner sets that deadline just after the job's timeout, at which it deletes the pod itself.
fn gitlab_deadline(case: &Case, cause: Cause) -> Cause {
    if case.current_pod().is_some_and(|pod| !pod.is_terminating() && !pod.is_described) {
        return cause
            .evidence(["a runner deletes its pod at the job's timeout, and this one stayed".into()])
            .advise(LOST_BY_ITS_RUNNER);
    }
    cause.look(
        "The runner sets that deadline from the job's timeout. The job's page says whether it ran \
         for that long. If it had ended earlier, its runner had lost the pod.",
    )
}

fn by_the_kubelet(case: &Case, message: &str, cause: Cause) -> Cause {
    let message = message.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| message.contains(word));
    let pressures = [
        "EvictionThresholdMet",
        "NodeHasDiskPressure",
        "NodeHasInsufficientMemory",
        "NodeHasInsufficientPID",
    ];
    let events = node_events::in_its_time(case);
    let pressure = events.iter().rfind(|event| event.is_one_of(&pressures));
    let cause = cause
        .evidence(pressure.map(|event| case.cite(event)))
        .evidence(node_events::shutdowns(case));
    let advice = if has(&["shutdown", "shutting down"]) {
        after_a_shutdown(case).into()
    } else if has(&["exceeds the", "exceeded its local"]) {
        let named = message.strip_prefix("container ").and_then(|rest| rest.split(' ').next());
        let container = named.unwrap_or("build");
        format!(
            "It wrote more than its own disk limit. Write less, or raise the ephemeral-storage \
             limit or the volume's sizeLimit ({}).",
            definition(case, &gitlab_setting(container, "ephemeral_storage_limit"))
        )
    } else if has(&["low on resource: memory"]) {
        format!(
            "The node ran short of memory, and pods that use more than they request go first. \
             Request what jobs use ({}).",
            definition(case, "memory_request")
        )
    } else if has(&["low on resource: pids", "pidpressure"]) {
        "The node ran out of process IDs. Find the pod that leaks processes or threads. If they \
         are zombies, an init such as jobinit reaps them."
            .into()
    } else if has(&["ephemeral-storage", "inodes", "diskpressure"]) {
        format!(
            "The node ran short of disk. Give it more, or request the ephemeral-storage that jobs \
             use ({}).",
            definition(case, "ephemeral_storage_request")
        )
    } else {
        "Set requests and limits that match what jobs use, so that the node does not run short."
            .into()
    };
    cause.advise(&advice)
}

fn after_a_shutdown(case: &Case) -> &'static str {
    let is_spot = case.found_node().map(Node::is_spot);
    if is_spot == Some(false) && node_events::spot_interruption(case).is_none() {
        return "The node shut down. Let a node's jobs end before that, and retry those that are \
                cut off.";
    }
    "The node shut down, as a spot node does when the cloud takes it back. Retry such jobs, or run \
     them on nodes that stay up."
}

fn taint(case: &Case, cause: Cause) -> Cause {
    let taints = case.found_node().map_or(&[][..], |node| &node.spec.taints);
    let evicting = taints.iter().filter(|taint| taint.effect == "NoExecute");
    let events = node_events::in_its_time(case);
    let unready = events.iter().rfind(|event| event.reason == "NodeNotReady");
    cause
        .evidence(evicting.map(|taint| format!("the node has the taint {}", taint.key)))
        .evidence(unready.map(|event| case.cite(event)))
        .evidence(node_events::shutdowns(case))
        .advise(
            "Find out why the node was tainted: most often it stopped answering. A toleration \
             would only keep jobs on a node that is broken or meant for others.",
        )
}
