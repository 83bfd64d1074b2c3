//! What marks the pods of GitLab Runner, actions-runner-controller (ARC) and other CI systems.

use std::fmt;

use jiff::SignedDuration;
use serde::Serialize;

use super::Facts;
use crate::objects::{Container, Pod};

pub const ARC_FINALIZER: &str = "actions.summerwind.dev/runner-pod";
pub const ARC_CONTAINER: &str = "runner";
pub const LOST_BY_ITS_RUNNER: &str = "Its runner has probably lost it, as when the manager is \
                                      killed during a job. Give the manager time to finish its jobs.";

#[derive(Clone, Debug, Serialize)]
pub struct GitlabJob {
    pub id: String,
    pub name: Option<String>,
    pub url: Option<String>,
}

impl GitlabJob {
    pub fn of(pod: &Pod) -> Option<Self> {
        let annotations = &pod.metadata.annotations;
        let url = annotations.gitlab_url.clone();
        let id_in_url = || Some(url.as_ref()?.rsplit_once('/')?.1.into());
        let id = annotations.gitlab_id.clone().or_else(id_in_url)?;
        Some(Self { id, name: annotations.gitlab_name.clone(), url })
    }
}

impl fmt::Display for GitlabJob {
    fn fmt(&self, line: &mut fmt::Formatter) -> fmt::Result {
        write!(line, "GitLab job {}", self.id)?;
        self.name.iter().try_for_each(|name| write!(line, " ({name})"))?;
        self.url.iter().try_for_each(|url| write!(line, " {url}"))
    }
}

/// A pod that has gone is known by its name alone.
pub fn is_gitlab_pod(facts: &Facts) -> bool {
    let has_the_name = facts.name.starts_with("runner-") && facts.name.contains("-concurrent-");
    has_the_name || facts.pod.and_then(GitlabJob::of).is_some()
}

/// The runner has each setting of resources three times. A service is named by its alias.
pub fn gitlab_setting(container: &str, setting: &str) -> String {
    match container {
        "build" => setting.into(),
        "helper" | "init-permissions" => format!("helper_{setting}"),
        _ => format!("service_{setting}"),
    }
}

/// The controller that made the pod, if it is one that ends the pod when its job is over.
pub fn controller(pod: &Pod) -> Option<&'static str> {
    let by_label = [
        ("workflows.argoproj.io/workflow", "Argo's workflow controller"),
        ("buildkite.com/job-uuid", "Buildkite's controller"),
        ("tekton.dev/taskRun", "Tekton's controller"),
        ("jenkins", "Jenkins"),
        ("actions.github.com/scale-set-name", "actions-runner-controller"),
    ];
    if GitlabJob::of(pod).is_some() {
        return Some("its GitLab runner");
    }
    if is_legacy_arc(pod) {
        return Some("actions-runner-controller");
    }
    let known = by_label.into_iter().find(|(label, _)| pod.metadata.labels.contains_key(*label));
    known.map(|(_, controller)| controller)
}

/// In seconds.
pub fn gitlab_timeout(pod: &Pod) -> Option<i64> {
    let timeout: SignedDuration = pod.metadata.annotations.gitlab_timeout.as_ref()?.parse().ok()?;
    Some(timeout.as_secs()).filter(|&seconds| seconds > 0)
}

/// GitLab's chart sets these for the runner itself, and not for its jobs.
pub fn is_gitlab_manager(container: &Container) -> bool {
    container.sets("CI_SERVER_URL") && container.sets("RUNNER_EXECUTOR")
}

/// Whether its entry script, on SIGTERM, deregisters the runner and waits for the job.
pub fn is_legacy_arc(pod: &Pod) -> bool {
    let runner = pod.container(ARC_CONTAINER);
    pod.metadata.finalizers.iter().any(|finalizer| finalizer == ARC_FINALIZER)
        || pod.metadata.annotations.arc_id.is_some()
        || runner.is_some_and(|runner| runner.sets("RUNNER_GRACEFUL_STOP_TIMEOUT"))
}

/// Where the next pods get an annotation or a setting.
pub fn definition(facts: &Facts, gitlab_setting: &str) -> String {
    let in_gitlab = format!("{gitlab_setting} in the GitLab runner's configuration");
    match facts.pod {
        _ if is_gitlab_pod(facts) => in_gitlab,
        Some(pod) if !pod.metadata.owner_references.is_empty() || controller(pod).is_some() => {
            "in their pod template".into()
        }
        _ => format!("in their pod template, or {in_gitlab}"),
    }
}
