//! A pod or a container that does not get to run.

use super::{Case, Cause, Kind};
use crate::objects::{ContainerStatus, Pod, seconds_between};
use crate::text::{labelled, span};

/// A pod that is still being set up after this long is stuck, though no event says why.
const SLOW_SET_UP_SECONDS: i64 = 300;
const SET_UP_FAILURES: [&str; 3] = ["FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"];

pub fn causes(case: &Case, pod: &Pod) -> Vec<Cause> {
    if pod.is_terminating() || pod.has_finished() {
        return Vec::new();
    }
    let mut causes = Vec::from_iter(unschedulable(case, pod));
    causes.extend(pod.statuses().filter_map(|status| refused(case, status)));
    if causes.is_empty() {
        causes.extend(not_set_up(case, pod));
    }
    causes.into_iter().map(|cause| cause.holding(true)).collect()
}

fn unschedulable(case: &Case, pod: &Pod) -> Option<Cause> {
    let scheduled = pod.condition("PodScheduled").filter(|it| it.status == "False")?;
    let summary = format!("it has no node ({})", scheduled.reason);
    Some(
        Cause::new(Kind::Unschedulable, summary)
            .evidence([case.cite_condition(scheduled)])
            .advise("Add a node that fits, or change what the pod asks for."),
    )
}

fn refused(case: &Case, status: &ContainerStatus) -> Option<Cause> {
    let (name, waiting) = (&status.name, status.state.waiting.as_ref()?);
    let advice = match waiting.reason.as_str() {
        "" | "ContainerCreating" | "PodInitializing" => return None,
        "CrashLoopBackOff" => "It keeps ending, and the kubelet waits longer before each restart.",
        reason if reason.contains("Image") => "Correct the image's name, or the pull secret.",
        _ => "Correct what the message names.",
    };
    let failure = case.last_event(|event| {
        event.reason == "Failed"
            && event.container() == Some(name)
            && !event.message.starts_with("Error: ")
    });
    Some(
        Cause::new(
            Kind::CannotStart,
            format!("container {name} cannot start ({})", waiting.reason),
        )
        .evidence([labelled(&waiting.reason, &waiting.message)])
        .evidence(failure.map(|event| case.cite(event)))
        .advise(advice),
    )
}

fn not_set_up(case: &Case, pod: &Pod) -> Option<Cause> {
    let has_run =
        |status: &ContainerStatus| status.state.waiting.is_none() || status.restart_count > 0;
    if pod.status.phase != "Pending" || pod.statuses().any(has_run) {
        return None;
    }
    let scheduled = pod.condition("PodScheduled").and_then(|it| it.last_transition_time);
    let waited = seconds_between(scheduled.or(pod.metadata.creation_timestamp)?, case.now);
    let cause =
        Cause::new(Kind::CannotStart, format!("no container has started in {}", span(waited)));
    match case.last_event(|event| SET_UP_FAILURES.contains(&event.reason.as_str())) {
        Some(event) => {
            Some(cause.evidence([case.cite(event)]).advise("Correct what the event names."))
        }
        None if waited > SLOW_SET_UP_SECONDS => {
            Some(cause.evidence(case.history.last().map(|event| case.cite(event))).check(
                "The evidence does not tell why. A large image can take this long:",
                case.on_pod("describe", ""),
            ))
        }
        None => None,
    }
}
