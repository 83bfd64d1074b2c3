//! What is kept of a pod that has ended: a line of text, or of JSON.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;

use super::obstacle::Obstacle;
use crate::diagnosis::Kind;
use crate::diagnosis::disruption::Disruption;
use crate::diagnosis::report::{Report, Stop};
use crate::diagnosis::runners::GitlabJob;
use crate::objects::{ContainerStatus, Pod};
use crate::text::{labelled, span};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Ending {
    time: String,
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub node: String,
    gitlab_job: Option<GitlabJob>,
    phase: String,
    disruption: Option<Disruption>,
    pub never_started: Option<Obstacle>,
    terminating_seconds: Option<i64>,
    containers: Box<[Exit]>,
    /// It went while the watch was cut off, so the rest is as it was last seen.
    missed: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Exit {
    name: String,
    exit_code: Option<i32>,
    reason: String,
    report: Option<String>,
    stop: Option<Box<Stop>>,
}

impl Ending {
    /// As if the pod ended as this record has it. `at` adds the times.
    pub fn of(pod: &Pod, earlier: Option<&Self>) -> Self {
        Self {
            time: String::new(),
            namespace: pod.metadata.namespace.clone(),
            name: pod.metadata.name.clone(),
            uid: pod.metadata.uid.clone(),
            node: pod.spec.node_name.clone(),
            gitlab_job: GitlabJob::of(pod),
            phase: pod.status.phase.clone(),
            disruption: Disruption::of(pod),
            never_started: Obstacle::of(pod, earlier.and_then(|it| it.never_started.as_ref())),
            terminating_seconds: None,
            containers: pod.statuses().map(Exit::of).collect(),
            missed: false,
        }
    }

    pub fn at(self, time: Timestamp, terminating_seconds: Option<i64>) -> Self {
        Self { time: format!("{time:.0}"), terminating_seconds, ..self }
    }

    /// Whether its node is why it ended.
    pub fn went_with_its_node(&self) -> bool {
        let kind = self.disruption.as_ref().map(|disruption| disruption.kind);
        matches!(kind, Some(Kind::GarbageCollected | Kind::TaintEviction | Kind::EvictedByKubelet))
    }

    pub fn missed(self) -> Self {
        Self { missed: true, ..self }
    }
}

impl Exit {
    /// Other termination messages are left out: they can be the end of a job's log.
    fn of(status: &ContainerStatus) -> Self {
        let name = status.name.clone();
        let state = &status.state;
        let last_run = status.last_state.terminated.as_ref().filter(|_| state.running.is_none());
        let real = state.terminated.iter().chain(last_run).find(|end| !end.is_made_up());
        let Some(end) = real else {
            let reason = match state {
                _ if state.running.is_some() => "running when last seen",
                _ if state.terminated.is_some() || last_run.is_some() => "no exit recorded",
                _ => "never started",
            };
            return Self { name, exit_code: None, reason: reason.into(), report: None, stop: None };
        };
        let report = Report::in_message(&end.message);
        Self {
            name,
            exit_code: Some(end.exit_code),
            reason: end.reason.clone(),
            report: report.as_ref().map(|report| report.text().into()),
            stop: report.and_then(|report| report.stop()).map(Box::new),
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, line: &mut fmt::Formatter) -> fmt::Result {
        write!(line, "{} {}/{} ", self.time, self.namespace, self.name)?;
        if self.missed {
            write!(line, "went while the watch was cut off; as last seen: ")?;
        }
        match &self.disruption {
            Some(disruption) => write!(line, "{disruption}")?,
            None => write!(line, "{}", self.phase)?,
        }
        if let Some(Obstacle { reason, message, .. }) = &self.never_started {
            write!(line, " | never started ({})", labelled(reason, message))?;
        }
        if let Some(seconds) = self.terminating_seconds {
            write!(line, " | {} in Terminating", span(seconds))?;
        }
        self.containers.iter().try_for_each(|exit| write!(line, " | {exit}"))?;
        self.gitlab_job.iter().try_for_each(|job| write!(line, " | {job}"))
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, line: &mut fmt::Formatter) -> fmt::Result {
        write!(line, "{}: ", self.name)?;
        match (self.exit_code, self.reason.as_str()) {
            (Some(code), "" | "Completed" | "Error") => write!(line, "exit {code}")?,
            (Some(code), reason) => write!(line, "exit {code} {reason}")?,
            (None, reason) => write!(line, "{reason}")?,
        }
        match &self.report {
            Some(report) => write!(line, " [{}]", report.replace('\n', "; ")),
            None => Ok(()),
        }
    }
}
