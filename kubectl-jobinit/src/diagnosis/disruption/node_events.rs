//! What happened to the node while the pod was on it.

use jiff::Timestamp;

use crate::diagnosis::{Case, Cause, Kind};
use crate::objects::{Event, Pod, seconds_between};

/// A pod can still land on a node whose end has been announced.
const BEFORE_THE_POD_SECONDS: i64 = 600;
/// An event may be written a little after what it announces has begun.
const AFTER_THE_POD_SECONDS: i64 = 10;
/// Those of aws-node-termination-handler and of GKE.
const SPOT_TAINTS: [&str; 2] =
    ["aws-node-termination-handler/spot-itn", "cloud.google.com/impending-node-termination"];
const REMOVALS: [&str; 2] = ["RemovingNode", "DeletingNode"];
/// From the kubelet, Karpenter, aws-node-termination-handler and AKS.
const SHUTDOWNS: [&str; 13] = [
    "Shutdown",
    "Rebooted",
    "TerminatingOnInterruption",
    "InstanceStopping",
    "InstanceTerminating",
    "InstanceUnhealthy",
    "ScheduledEvent",
    "SQSTermination",
    "ASGLifecycle",
    "StateChange",
    "TerminateScheduled",
    "RebootScheduled",
    "RedeployScheduled",
];

fn began(case: &Case) -> Option<Timestamp> {
    let first_event = case.history.iter().filter_map(|event| event.first_seen()).min();
    case.pod.and_then(Pod::began).or(first_event)
}

/// When the pod ended or was told to. `None` if it has not, or if nothing dates that.
fn ended(case: &Case) -> Option<Timestamp> {
    let Some(pod) = case.current_pod() else {
        let stop = case.last_event(|event| event.reason == "Killing").and_then(Event::last_seen);
        return stop.or(case.removal.and_then(|record| record.time()));
    };
    let exits = pod.statuses().filter_map(|status| status.exit()?.finished_at);
    // An exit that the kubelet never saw says nothing of when the pod ended.
    let all_exited = pod.has_finished() && pod.statuses().all(|status| status.exit().is_some());
    exits.max().filter(|_| all_exited).or(pod.terminating_since().filter(|_| pod.has_finished()))
}

/// The node's events from the pod's time on it, oldest first.
pub fn in_its_time<'a>(case: &Case<'a>) -> Vec<&'a Event> {
    let (began, ended) = (began(case), ended(case));
    let is_within = |earlier: Option<Timestamp>, later: Option<Timestamp>, seconds| {
        earlier.zip(later).is_none_or(|(earlier, later)| seconds_between(earlier, later) <= seconds)
    };
    let overlaps = |event: &&Event| {
        is_within(event.last_seen(), began, BEFORE_THE_POD_SECONDS)
            && is_within(ended, event.first_seen(), AFTER_THE_POD_SECONDS)
    };
    let mut events: Vec<_> = case.node_events.iter().filter(overlaps).collect();
    events.sort_by_key(|event| event.last_seen());
    events
}

/// Names are used again, so not one from before the pod, or from before a node of that name joined.
pub fn removal<'a>(case: &Case<'a>) -> Option<&'a Event> {
    case.node_events
        .iter()
        .filter(|event| event.is_one_of(&REMOVALS) || event.reason == "RegisteredNode")
        .max_by_key(|it| it.last_seen())
        .filter(|last| last.is_one_of(&REMOVALS) && last.last_seen() >= began(case))
}

/// What says that the machine went down.
pub fn shutdowns(case: &Case) -> Vec<String> {
    let is_shutdown = |event: &&Event| event.is_one_of(&SHUTDOWNS) && !is_rebalance(event);
    in_its_time(case).into_iter().filter(is_shutdown).map(|event| case.cite(event)).collect()
}

/// In queue mode, aws-node-termination-handler calls that an `SQSTermination` too.
pub fn is_rebalance(event: &Event) -> bool {
    event.reason == "RebalanceRecommendation" || event.message.contains("Rebalance recommendation")
}

fn is_spot_notice(event: &Event) -> bool {
    let (reason, message) = (event.reason.to_lowercase(), event.message.to_lowercase());
    // AKS also says that there is none, with `NoPreemptScheduled`.
    (["spotinterrupt", "preempt"].iter().any(|it| reason.contains(it))
        && !reason.starts_with("nopreempt"))
        || ["spot interruption", "spot itn"].iter().any(|words| message.contains(words))
}

fn has_succeeded(case: &Case) -> bool {
    case.pod.is_some_and(|pod| pod.status.phase == "Succeeded" && !pod.is_terminating())
}

fn undated(case: &Case) -> Option<String> {
    let is_undated = case.pod.is_none() && ended(case).is_none();
    is_undated.then(|| "no event shows the pod's end, so it may have finished before that".into())
}

pub fn spot_interruption(case: &Case) -> Option<Cause> {
    let notices = in_its_time(case).into_iter().filter(|event| is_spot_notice(event));
    // Newer versions of Karpenter tell each pod too.
    let notices = notices.chain(case.last_event(|event| event.reason == "SpotInterrupted"));
    let mut evidence: Vec<_> = notices.map(|event| case.cite(event)).collect();
    if let Some(node) = case
        .found_node()
        .filter(|_| case.pod.is_some_and(|pod| pod.is_terminating() || pod.is_live()))
    {
        let taints = SPOT_TAINTS.into_iter().filter(|taint| node.has_taint(taint));
        evidence.extend(taints.map(|taint| format!("the node has the taint {taint}")));
    }
    if evidence.is_empty() || has_succeeded(case) {
        return None;
    }
    Some(
        Cause::new(
            Kind::SpotInterruption,
            "its node had a spot interruption: the cloud takes the machine back",
        )
        .evidence(evidence)
        .evidence(undated(case))
        .advise(
            "Nothing in the cluster can keep the machine. Retry such jobs, and run those that \
             must not be cut off on on-demand nodes.",
        ),
    )
}

/// For a pod that has failed or is going, when nothing else is known to have ended it.
pub fn shutdown(case: &Case) -> Option<Cause> {
    let evidence = shutdowns(case);
    if evidence.is_empty() || has_succeeded(case) || case.current_pod().is_some_and(Pod::is_live) {
        return None;
    }
    Some(
        Cause::new(Kind::NodeShutdown, "its node was shut down or restarted")
            .evidence(evidence)
            .evidence(undated(case))
            .advise("Let a node's jobs end before it goes down, and retry those that are cut off."),
    )
}
