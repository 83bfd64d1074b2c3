//! What a Kubernetes Job did to its pods, and why it has none.

use super::start::BRIEF_SECONDS;
use super::{Case, Cause, Diagnosis, Facts, Kind};
use crate::objects::{Event, Job};
use crate::text::span;

const FAILURES: [&str; 5] = [
    "DeadlineExceeded",
    "BackoffLimitExceeded",
    "PodFailurePolicy",
    "MaxFailedIndexesExceeded",
    "FailedIndexes",
];

/// Of the Job itself, whose name the facts give.
pub fn diagnose(facts: &Facts) -> Diagnosis {
    let case = &Case::new(facts);
    let causes =
        failure(case, "the").into_iter().chain(cannot_create(case, "the Job cannot create a pod"));
    let otherwise = match facts.is_saved {
        true => "has only events in the input, and may still be there",
        false => "is gone; only its events are left",
    };
    Diagnosis::new(case, facts.job.map_or(otherwise.into(), state), causes.collect())
}

fn state(job: &Job) -> String {
    let verb = match job.condition(&["Complete", "Suspended"]) {
        _ if job.failure().is_some() => "has failed",
        Some(condition) if condition.r#type == "Complete" => "is complete",
        Some(_) => "is suspended",
        None => "is not finished",
    };
    let status = &job.status;
    format!(
        "{verb}; of its pods {} are active, {} succeeded and {} failed",
        status.active, status.succeeded, status.failed
    )
}

/// Why the Job gave up. The condition is there from the start, and the event outlives the Job.
fn failure(case: &Case, article: &str) -> Option<Cause> {
    let condition = case.job.and_then(Job::failure);
    let event = case.last_job_event(|event| event.is_one_of(&FAILURES));
    let reason = condition.map(|it| &it.reason).or(event.map(|it| &it.reason))?;
    let cause = match reason.as_str() {
        "DeadlineExceeded" => Cause::new(
            Kind::DeadlineExceeded,
            format!("{article} Job ran past its activeDeadlineSeconds"),
        )
        .advise(
            "Raise activeDeadlineSeconds in the Job's spec, not in its pod template. It counts \
             all tries, and the wait for a node.",
        ),
        _ => Cause::new(Kind::Failed, format!("{article} Job has failed ({reason})"))
            .advise("The exits of its pods say why, while their records last."),
    };
    let deadline = case
        .job
        .and_then(|job| job.spec.active_deadline_seconds)
        .filter(|_| cause.kind == Kind::DeadlineExceeded);
    Some(
        cause
            .evidence(condition.map(|it| format!("the Job's {}", case.cite_condition(it))))
            .evidence(event.map(|event| case.cite(event)))
            .evidence(deadline.map(|seconds| format!("the Job's deadline is {}", span(seconds)))),
    )
}

/// For a pod that was deleted or is gone, when nothing else is known to have removed it.
pub(super) fn removed_the_pod(case: &Case) -> Option<Cause> {
    let deletion = case.last_job_event(|it| {
        it.reason == "SuccessfulDelete" && it.pod_of_a_job() == Some(case.name)
    });
    let cited = deletion.map(|event| case.cite(event));
    let is_gone = case.pod.is_none() && case.is_gone();
    if let Some(failure) = failure(case, "its")
        && (failure.kind == Kind::DeadlineExceeded || deletion.is_some() || is_gone)
    {
        return Some(failure.evidence(cited));
    }
    let state =
        case.last_job_event(|event| event.is_one_of(&["Suspended", "Resumed", "Completed"]));
    let summary = match (state.map(|event| event.reason.as_str()), deletion) {
        (Some("Suspended"), Some(_)) => "it was deleted because its Job was suspended",
        (_, Some(_)) => "it was deleted by its Job",
        (Some("Completed"), None) if is_gone => "its record was removed, and its Job has completed",
        _ => return None,
    };
    Some(Cause::new(Kind::Deleted, summary).evidence(cited).evidence(state.map(|it| case.cite(it))))
}

/// It is the Job that is stuck then, and not this pod.
pub(super) fn cannot_replace_the_pod(case: &Case) -> Option<Cause> {
    if case.pod.is_some_and(|pod| pod.is_live() || pod.status.phase == "Succeeded") {
        return None;
    }
    let cause = cannot_create(case, "its Job cannot create the next pod")?;
    Some(Cause { held_for: None, ..cause })
}

fn cannot_create(case: &Case, summary: &str) -> Option<Cause> {
    let last_try = case.last_job_event(|it| it.is_one_of(&["FailedCreate", "SuccessfulCreate"]));
    let refusal = last_try.filter(|event| event.is_warning())?;
    let is_trying = case
        .job
        .is_some_and(|job| job.failure().or(job.condition(&["Complete", "Suspended"])).is_none());
    // A Job that works through its pods a few at a time is not stuck, only slowed.
    let is_idle = case.job.is_some_and(|job| job.status.active == 0);
    let mut cause = Cause::new(Kind::CannotCreate, summary).evidence([case.cite(refusal)]);
    if is_trying && is_idle {
        let refusals =
            case.job_history.iter().rev().take_while(|it| it.reason != "SuccessfulCreate");
        let first = refusals.filter_map(|event| event.first_seen()).min();
        cause = cause.holding(case.since(first), BRIEF_SECONDS);
    }
    Some(how_to_create(case, refusal, cause))
}

fn how_to_create(case: &Case, refusal: &Event, cause: Cause) -> Cause {
    if refusal.message.contains("exceeded quota") {
        cause
            .advise(
                "The namespace's quota has no room for it. Lower the pod's requests, wait for \
                 other pods to end, or ask for more quota.",
            )
            .check("See what is used:", case.namespaced("describe resourcequota"))
    } else if refusal.message.contains("failed quota") {
        cause.advise(
            "Give every container, init containers too, the requests and limits that the quota \
             asks for.",
        )
    } else {
        cause.advise(
            "Correct what the event names. A Job's pod template cannot be changed, so create the \
             Job anew if the fault is there.",
        )
    }
}
