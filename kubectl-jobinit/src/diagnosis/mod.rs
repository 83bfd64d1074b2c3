//! From what is known of a pod to the causes that apply. Nothing here reads or prints.

mod answer;
pub mod disruption;
mod exits;
mod facts;
pub mod finalizers;
mod gone;
pub mod job;
mod node;
mod overstay;
mod probes;
pub mod report;
pub mod runners;
mod start;
mod terminating;

use crate::objects::{Pod, seconds_between};
use crate::text::span;
pub use answer::{Cause, Diagnosis, Kind, Purpose, Step};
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
        Some(pod) if causes.is_empty() && pod.status.phase == "Failed" => {
            causes.push(gone::unexplained_failure(case));
        }
        Some(_) => {}
    }
    causes.extend(job::cannot_replace_the_pod(case));
    Diagnosis {
        node: case.node_name().map(String::from),
        gitlab_job: facts.pod.and_then(GitlabJob::of),
        ..Diagnosis::new(case, state(case), causes)
    }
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
    let mut causes = Vec::from_iter(terminating::cause(case, pod));
    causes.extend(terminating::failed_kill_without_a_deletion(case, pod));
    causes.extend(finalizers::causes(case, pod));
    causes.extend(start::causes(case, pod));
    causes.extend(overstay::causes(case, pod));
    causes
}

fn state(case: &Case) -> String {
    let Some(pod) = case.current_pod() else {
        return match case.removal {
            Some(_) => "was removed, says the audit log".into(),
            None => "is gone; only its events are left".into(),
        };
    };
    let place = match pod.spec.node_name.as_str() {
        "" => String::new(),
        node => format!(" on node {node}"),
    };
    let Some(since) = pod.terminating_since() else {
        return match pod.status.phase.as_str() {
            "" => format!("has no status{place}"),
            phase if pod.has_finished() => format!("has {phase}{place}"),
            phase => format!("is {phase}{place}"),
        };
    };
    let at_least = if pod.awaits_its_kubelet() { "" } else { "at least " };
    format!("has been Terminating{place} for {at_least}{}", span(seconds_between(since, case.now)))
}
