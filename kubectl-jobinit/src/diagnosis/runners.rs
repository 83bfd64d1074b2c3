//! What marks the pods of GitLab Runner and of actions-runner-controller (ARC).

use std::fmt;

use jiff::SignedDuration;
use serde::Serialize;

use crate::objects::{Container, Pod};

pub const ARC_FINALIZER: &str = "actions.summerwind.dev/runner-pod";
pub const ARC_CONTAINER: &str = "runner";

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
        || runner.is_some_and(|runner| runner.sets("RUNNER_GRACEFUL_STOP_TIMEOUT"))
}

/// Where the next pods get an annotation or a setting.
pub fn definition(pod: Option<&Pod>, gitlab_setting: &str) -> String {
    let in_gitlab = format!("{gitlab_setting} in the GitLab runner's configuration");
    match pod {
        Some(pod) if GitlabJob::of(pod).is_some() => in_gitlab,
        Some(pod) if !pod.metadata.owner_references.is_empty() => "in their pod template".into(),
        _ => format!("in their pod template, or {in_gitlab}"),
    }
}
