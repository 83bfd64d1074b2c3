//! From a pod, its node and its events to the causes that apply. Nothing here reads or prints.

pub mod disruption;
mod exits;
mod facts;
mod finalizers;
mod node;
mod probes;
pub mod report;
mod start;
mod terminating;

use serde::Serialize;

use crate::objects::{Pod, seconds_between};
use crate::text::span;
use facts::Case;
pub use facts::{Facts, NodeFact};

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub namespace: String,
    pub name: String,
    /// What follows the pod's name in a sentence.
    pub state: String,
    pub stuck: bool,
    pub causes: Vec<Cause>,
    /// For the caller to fill: what it could not read, and why.
    pub unchecked: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Cause {
    pub kind: Kind,
    pub summary: String,
    pub evidence: Vec<String>,
    pub steps: Vec<Step>,
    #[serde(skip)]
    pub holds_the_pod: bool,
}

/// The part of the JSON that scripts can rely on. `docs/plugin.md` lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    NodeGone,
    NodeNotReady,
    InGrace,
    Overdue,
    Teardown,
    Finalizer,
    Unschedulable,
    CannotStart,
    Preempted,
    Evicted,
    EvictedByKubelet,
    TaintEviction,
    GarbageCollected,
    DeadlineExceeded,
    Disrupted,
    Deleted,
    ProbeFails,
    OutOfMemory,
    OutlastedGrace,
    Killed,
    Stopped,
    FailedStart,
    RefusedSetting,
    Failed,
    Unknown,
}

#[derive(Debug, Serialize)]
pub struct Step {
    pub purpose: Purpose,
    pub advice: String,
    pub command: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    /// It only reads.
    Check,
    Fix,
}

/// What holds the pod comes first, then what disrupted it, then what became of its containers.
pub fn diagnose(facts: &Facts) -> Diagnosis {
    let case = &Case::new(facts);
    let mut causes = Vec::new();
    if let Some(pod) = facts.pod {
        let node = node::cause(case, pod);
        // With no kubelet to report them, the containers' states say nothing.
        let is_current = node.is_none();
        causes.extend(node);
        causes.extend(is_current.then(|| terminating::cause(case, pod)).flatten());
        causes.extend(finalizers::causes(case, pod));
        causes.extend(is_current.then(|| start::causes(case, pod)).into_iter().flatten());
    }
    causes.extend(disruption::causes(case));
    causes.extend(probes::causes(case));
    causes.extend(facts.pod.into_iter().flat_map(|pod| exits::causes(case, pod)));
    match facts.pod {
        None => causes.extend(disruption::untold(case, &causes)),
        Some(pod) if causes.is_empty() && pod.status.phase == "Failed" => causes.push(Cause::new(
            Kind::Unknown,
            "the evidence does not tell: no container failed, and the status gives no reason",
        )),
        Some(_) => {}
    }
    Diagnosis {
        namespace: facts.namespace.into(),
        name: facts.name.into(),
        state: facts.pod.map_or("is gone; only its events are left".into(), |pod| state(case, pod)),
        stuck: causes.iter().any(|cause| cause.holds_the_pod),
        causes,
        unchecked: Vec::new(),
    }
}

fn state(case: &Case, pod: &Pod) -> String {
    let place = match pod.spec.node_name.as_str() {
        "" => String::new(),
        node => format!(" on node {node}"),
    };
    let Some(since) = pod.terminating_since() else {
        let verb = if pod.has_finished() { "has" } else { "is" };
        return format!("{verb} {}{place}", pod.status.phase);
    };
    let at_least = if pod.metadata.deletion_grace_period_seconds == 0 { "at least " } else { "" };
    format!("has been Terminating{place} for {at_least}{}", span(seconds_between(since, case.now)))
}

impl Cause {
    fn new(kind: Kind, summary: impl Into<String>) -> Self {
        let summary = summary.into();
        Self { kind, summary, evidence: Vec::new(), steps: Vec::new(), holds_the_pod: false }
    }

    fn holding(self, holds_the_pod: bool) -> Self {
        Self { holds_the_pod, ..self }
    }

    fn evidence(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(lines);
        self
    }

    fn check(self, advice: &str, command: String) -> Self {
        self.step(Purpose::Check, advice, Some(command))
    }

    fn fix(self, advice: &str, command: String) -> Self {
        self.step(Purpose::Fix, advice, Some(command))
    }

    /// A fix that no single command makes.
    fn advise(self, advice: &str) -> Self {
        self.step(Purpose::Fix, advice, None)
    }

    fn step(mut self, purpose: Purpose, advice: &str, command: Option<String>) -> Self {
        self.steps.push(Step { purpose, advice: advice.into(), command });
        self
    }
}
