//! What a diagnosis is made of. Its JSON is an interface: see `docs/plugin.md`.

use jiff::Timestamp;
use serde::Serialize;

use super::Case;
use super::runners::GitlabJob;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnosis {
    pub namespace: String,
    pub name: String,
    pub node: Option<String>,
    pub gitlab_job: Option<GitlabJob>,
    /// What follows the name in a sentence.
    pub state: String,
    pub stuck: bool,
    pub stuck_seconds: Option<i64>,
    pub causes: Vec<Cause>,
    pub if_unchanged: Option<Outlook>,
    /// For the caller to fill: what it could not read, and why.
    pub unchecked: Vec<String>,
    /// Its record is there, and it is stuck or has failed.
    #[serde(skip)]
    pub is_broken: bool,
}

/// What would hold of a saved pod at a later time, which its file does not prove.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outlook {
    pub time: Timestamp,
    pub stuck_seconds: Option<i64>,
    /// With checks, and no fixes.
    pub causes: Vec<Cause>,
    pub check: Step,
}

#[derive(Debug, Serialize)]
pub struct Cause {
    pub kind: Kind,
    pub summary: String,
    pub evidence: Vec<String>,
    pub steps: Vec<Step>,
    /// The summary in words that are the same for all pods with this cause.
    #[serde(skip)]
    pub headline: String,
    /// For how many seconds it has kept the pod stuck, if it does.
    #[serde(skip)]
    pub held_for: Option<i64>,
}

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
    CannotCreate,
    InitHangs,
    SidecarOutlives,
    PartlyFailed,
    PastTimeout,
    SpotInterruption,
    NodeShutdown,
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
    ContainerLost,
    OutlastedGrace,
    Killed,
    Stopped,
    FailedStart,
    RefusedSetting,
    Failed,
    Unknown,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Step {
    pub purpose: Purpose,
    pub advice: String,
    pub command: Option<String>,
    /// It serves every pod that has this cause on this node.
    #[serde(skip)]
    pub is_general: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    /// It changes nothing.
    Check,
    Fix,
}

impl Kind {
    pub(super) fn takes_a_pod_away(self) -> bool {
        matches!(
            self,
            Self::SpotInterruption
                | Self::NodeShutdown
                | Self::Preempted
                | Self::Evicted
                | Self::EvictedByKubelet
                | Self::TaintEviction
                | Self::GarbageCollected
                | Self::DeadlineExceeded
                | Self::Disrupted
                | Self::Deleted
        )
    }
}

impl Diagnosis {
    pub(super) fn new(case: &Case, state: String, causes: Vec<Cause>) -> Self {
        let stuck_seconds = causes.iter().filter_map(|cause| cause.held_for).max();
        Self {
            namespace: case.namespace.into(),
            name: case.name.into(),
            node: None,
            gitlab_job: None,
            state,
            stuck: stuck_seconds.is_some(),
            stuck_seconds,
            causes,
            if_unchanged: None,
            unchecked: Vec::new(),
            is_broken: false,
        }
    }

    pub fn may_be_stuck(&self) -> bool {
        self.stuck || self.if_unchanged.as_ref().is_some_and(|it| it.stuck_seconds.is_some())
    }

    /// The main causes on one line, each in these words.
    pub fn in_brief(&self, words: fn(&Cause) -> &String) -> String {
        let proven = self.main_causes().into_iter().map(|cause| words(cause).clone());
        let presumed = self.if_unchanged.iter().flat_map(|outlook| &outlook.causes);
        let is_new = |cause: &&Cause| self.causes.iter().all(|it| it.headline != cause.headline);
        let presumed =
            presumed.filter(is_new).map(|cause| format!("if it stayed so, {}", words(cause)));
        proven.chain(presumed).collect::<Vec<_>>().join("; ")
    }

    /// Those that keep it stuck or, if it is not, the first.
    pub fn main_causes(&self) -> Vec<&Cause> {
        match self.stuck {
            true => self.causes.iter().filter(|cause| cause.held_for.is_some()).collect(),
            false => self.causes.iter().take(1).collect(),
        }
    }
}

impl Cause {
    pub(super) fn new(kind: Kind, summary: impl Into<String>) -> Self {
        let summary = summary.into();
        let headline = summary.clone();
        Self { kind, summary, evidence: Vec::new(), steps: Vec::new(), headline, held_for: None }
    }

    /// Adds to the summary what differs from pod to pod.
    pub(super) fn detail(mut self, words: &str) -> Self {
        self.summary += words;
        self
    }

    /// The pod is stuck once it has waited for as long as is normal.
    pub(super) fn holding(self, waited: i64, normal: i64) -> Self {
        Self { held_for: Some(waited).filter(|&waited| waited >= normal), ..self }
    }

    pub(super) fn evidence(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(lines);
        self
    }

    pub(super) fn check(self, advice: &str, command: String) -> Self {
        self.step(Purpose::Check, advice, Some(command))
    }

    pub(super) fn fix(self, advice: &str, command: String) -> Self {
        self.step(Purpose::Fix, advice, Some(command))
    }

    /// A check that no single command makes.
    pub(super) fn look(self, advice: &str) -> Self {
        self.step(Purpose::Check, advice, None).general()
    }

    /// A fix that no single command makes.
    pub(super) fn advise(self, advice: &str) -> Self {
        self.step(Purpose::Fix, advice, None).general()
    }

    /// Marks the last step as one that names no pod.
    pub(super) fn general(mut self) -> Self {
        if let Some(step) = self.steps.last_mut() {
            step.is_general = true;
        }
        self
    }

    fn step(mut self, purpose: Purpose, advice: &str, command: Option<String>) -> Self {
        self.steps.push(Step { purpose, advice: advice.into(), command, is_general: false });
        self
    }
}
