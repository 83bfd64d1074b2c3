//! A pod that runs on when it should have moved on or ended.

use super::runners::{ARC_CONTAINER, GitlabJob, gitlab_timeout};
use super::{Case, Cause, Kind};
use crate::objects::{ContainerStatus, Pod};
use crate::text::span;

const LONGEST_INIT_SECONDS: i64 = 3600;
/// A sidecar may have logs or artifacts to send off.
const SIDECAR_SECONDS: i64 = 60;
/// If a job's container fails to start, its GitLab runner waits three minutes by default.
const GITLAB_SIDECAR_SECONDS: i64 = 300;
/// The runner's own clean-up after a timeout fits in this.
const PAST_TIMEOUT_SECONDS: i64 = 900;
/// What GitLab Runner, ARC and Argo call the container that does the work.
const JOB_CONTAINERS: [&str; 3] = ["build", ARC_CONTAINER, "main"];
/// Parts of the names of sidecars, which an injector may put first.
const SIDECAR_NAMES: [&str; 10] = [
    "proxy",
    "sidecar",
    "envoy",
    "vault-agent",
    "dind",
    "fluent",
    "filebeat",
    "log-shipper",
    "otel-",
    "otc-container",
];

pub fn causes(case: &Case, pod: &Pod) -> Vec<Cause> {
    if !pod.is_live() {
        return Vec::new();
    }
    [init_hangs(case, pod), sidecar_outlives(case, pod), past_timeout(case, pod)]
        .into_iter()
        .flatten()
        .collect()
}

fn init_hangs(case: &Case, pod: &Pod) -> Option<Cause> {
    let mut statuses = pod.status.init_container_statuses.iter();
    let init =
        statuses.find(|it| it.state.running.is_some() && !pod.is_native_sidecar(&it.name))?;
    let (name, ran) = (&init.name, case.since(init.running_since()));
    if ran < LONGEST_INIT_SECONDS {
        return None;
    }
    Some(
        Cause::new(Kind::InitHangs, format!("init container {name} does not end"))
            .detail(&format!(": it has run for {}", span(ran)))
            .holding(ran, 0)
            .evidence(["the pod's other containers start only when it has exited".into()])
            .check(
                "Its last output may say what it waits for:",
                case.on_container("logs", name, "--tail=20"),
            )
            .advise(
                "Give what it waits for a time limit. If it is meant to run beside the job, make \
                 it a native sidecar with restartPolicy: Always.",
            ),
    )
}

/// The containers that do the job's work. Nothing marks them, so this goes by convention.
fn workers(pod: &Pod) -> Vec<&str> {
    let names = || pod.spec.containers.iter().map(|container| container.name.as_str());
    // Tekton runs its steps in turn, each as a container.
    let steps: Vec<_> = names().filter(|name| name.starts_with("step-")).collect();
    if !steps.is_empty() {
        return steps;
    }
    let default = pod.metadata.annotations.default_container.as_deref();
    let named =
        default.into_iter().chain(JOB_CONTAINERS).find(|name| names().any(|it| it == *name));
    let first = || names().find(|name| !SIDECAR_NAMES.iter().any(|part| name.contains(part)));
    Vec::from_iter(named.or_else(first))
}

fn sidecar_outlives(case: &Case, pod: &Pod) -> Option<Cause> {
    let statuses = &pod.status.container_statuses;
    if statuses.iter().all(|status| status.exit().is_none()) {
        return None;
    }
    let workers = workers(pod);
    let (work, others): (Vec<_>, Vec<_>) =
        statuses.iter().partition(|it| workers.contains(&it.name.as_str()));
    let is_over = |status: &&ContainerStatus| {
        status.exit().is_some_and(|end| match pod.spec.restart_policy.as_str() {
            "Never" => true,
            "OnFailure" => end.exit_code == 0,
            _ => false,
        })
    };
    let last = work.iter().max_by_key(|status| status.exit().and_then(|end| end.finished_at))?;
    let end = last.exit()?;
    let running = others.iter().filter(|status| status.state.running.is_some());
    let sidecars = running.map(|status| status.name.as_str()).collect::<Vec<_>>().join(", ");
    let outlived = case.since(end.finished_at);
    let normal = GitlabJob::of(pod).map_or(SIDECAR_SECONDS, |_| GITLAB_SIDECAR_SECONDS);
    if !work.iter().all(is_over) || sidecars.is_empty() || outlived < normal {
        return None;
    }
    let advice = match GitlabJob::of(pod) {
        Some(_) => {
            "The runner deletes a job's pod when the job ends. See whether it was restarted \
             meanwhile."
        }
        None => {
            "Unless it still has work of its own, make it a native sidecar: an init container with \
             restartPolicy: Always, which is stopped when the job ends (Kubernetes 1.29 or later). \
             For one that a mesh injects, that is a setting of the mesh. \
             If you delete this pod, a Job counts it as failed and may run it again."
        }
    };
    Some(
        Cause::new(
            Kind::SidecarOutlives,
            format!(
                "the job's container {} has ended, and a sidecar runs on: {sidecars}",
                last.name
            ),
        )
        .holding(outlived, 0)
        .evidence([format!("{} exited {} {}", last.name, end.exit_code, case.ago(end.finished_at))])
        .advise(advice),
    )
}

fn past_timeout(case: &Case, pod: &Pod) -> Option<Cause> {
    let (timeout, age) = (gitlab_timeout(pod)?, case.since(pod.began()));
    if age - timeout < PAST_TIMEOUT_SECONDS {
        return None;
    }
    Some(
        Cause::new(Kind::PastTimeout, "it is far past its GitLab job's timeout")
            .holding(age - timeout, 0)
            .evidence([format!(
                "the pod is {} old, and the job's timeout is {}",
                span(age),
                span(timeout)
            )])
            .advise(
                "Its runner has probably lost it, as when the manager is killed during a job. \
                 Give the manager time to finish its jobs, and turn on \
                 FF_USE_POD_ACTIVE_DEADLINE_SECONDS.",
            )
            .fix(
                "Once GitLab shows the job as ended, delete the pod:",
                case.on_pod("delete", "--wait=false"),
            ),
    )
}
