//! From what is known of a pod to the causes that apply. Nothing here reads or prints.

mod answer;
pub mod disruption;
mod exits;
mod facts;
pub mod finalizers;
mod gone;
pub mod job;
mod lost;
mod node;
pub mod outlook;
mod overstay;
mod probes;
pub mod report;
pub mod runners;
mod start;
mod terminating;

use crate::objects::{Pod, seconds_between};
use crate::text::span;
pub use answer::{Cause, Diagnosis, Kind, Outlook, Purpose, Step};
use facts::Case;
pub use facts::{Facts, Leads, NodeFact};
use runners::GitlabJob;

/// What holds the pod comes first, then what disrupted it, then what became of its containers.
pub fn diagnose(facts: &Facts) -> Diagnosis {
    let case = &Case::new(facts);
    let mut causes = facts.current_pod().map(|pod| holds(case, pod)).unwrap_or_default();
    causes.extend(disruption::causes(case));
    causes.extend(probes::causes(case));
    if let Some(pod) = facts.pod {
        causes.extend(exits::causes(case, pod, &causes));
    }
    match facts.pod {
        None => causes.extend(gone::causes(case, &causes)),
        Some(pod) => causes.extend(lost::causes(case, pod, &causes)),
    }
    if explains_enough(case, &causes) {
        causes.retain(|cause| cause.kind != Kind::Deleted || !disruption::asks_who(cause));
    }
    causes.extend(job::cannot_replace_the_pod(case));
    let diagnosis = Diagnosis::new(case, state(case), causes);
    let is_broken = |pod: &Pod| diagnosis.stuck || pod.status.phase == "Failed";
    Diagnosis {
        node: case.node_name().map(String::from),
        gitlab_job: facts.pod.and_then(GitlabJob::of),
        is_broken: facts.current_pod().is_some_and(is_broken),
        ..diagnosis
    }
}

/// Whether it no longer matters who deleted the pod. Of one that never got to run, it does.
fn explains_enough(case: &Case, causes: &[Cause]) -> bool {
    let is_only_held = case.pod.is_some_and(|pod| !pod.awaits_its_kubelet());
    causes.iter().any(|cause| match cause.kind {
        Kind::NodeGone | Kind::NodeNotReady | Kind::NodeShutdown | Kind::SpotInterruption => true,
        Kind::Overdue | Kind::OutOfMemory | Kind::FailedStart | Kind::RefusedSetting => true,
        Kind::ProbeFails => true,
        Kind::Teardown => cause.held_for.is_some(),
        Kind::Finalizer => is_only_held && !disruption::was_initializing(case),
        _ => false,
    })
}

/// Whether a pod of which only the record and the node are known can turn out to be stuck.
pub fn may_be_stuck(facts: &Facts) -> bool {
    let case = &Case::new(facts);
    facts.pod.is_some_and(|pod| start::is_slow(case, pod)) || diagnose(facts).stuck
}

fn holds(case: &Case, pod: &Pod) -> Vec<Cause> {
    // With no kubelet to report them, the containers' states say nothing.
    if let Some(lost_node) = node::cause(case, pod) {
        return [lost_node].into_iter().chain(finalizers::causes(case, pod)).collect();
    }
    if case.is_saved && pod.lacks_its_status() {
        return [cut_off(case)].into_iter().chain(finalizers::causes(case, pod)).collect();
    }
    let mut causes = Vec::from_iter(terminating::cause(case, pod));
    causes.extend(terminating::failed_kill_without_a_deletion(case, pod));
    causes.extend(finalizers::causes(case, pod));
    causes.extend(start::causes(case, pod));
    causes.extend(overstay::causes(case, pod));
    causes
}

fn cut_off(case: &Case) -> Cause {
    let summary = "the input does not tell: its status is missing or cut short";
    Cause::new(Kind::Unknown, summary)
        .check("This prints the whole record:", case.on_pod("get", "-o yaml"))
}

fn state(case: &Case) -> String {
    let node = |word: &str| case.node_name().map(|name| format!(" {word} node {name}"));
    let (place, from) = (node("on").unwrap_or_default(), node("from").unwrap_or_default());
    let Some(pod) = case.current_pod() else {
        return match (case.removal, case.pod) {
            (Some(_), _) => format!("was removed{from}, says the audit log"),
            (None, Some(_)) => format!("is gone{from}; this is its last record"),
            (None, None) if case.is_gone() => format!("is gone{from}; only its events are left"),
            (None, None) => format!("has only events in the input, and may still be there{place}"),
        };
    };
    let Some(since) = pod.terminating_since() else {
        return match pod.status.phase.as_str() {
            "" => format!("has no status{place}"),
            phase if pod.has_finished() => format!("has {phase}{place}"),
            phase => format!("is {phase}{place}"),
        };
    };
    let at_least = if pod.awaits_its_kubelet() && !case.is_saved { "" } else { "at least " };
    format!("has been Terminating{place} for {at_least}{}", span(seconds_between(since, case.now)))
}
