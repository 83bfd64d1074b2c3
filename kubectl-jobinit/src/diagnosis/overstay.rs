//! A pod that runs on when it should have moved on or ended.

use super::runners::{ARC_CONTAINER, GitlabJob, LOST_BY_ITS_RUNNER, controller, gitlab_timeout};
use super::{Case, Cause, Kind};
use crate::objects::{ContainerStatus, Pod};
use crate::text::span;

const LONGEST_INIT_SECONDS: i64 = 3600;
/// A sidecar may have logs or artifacts to send off.
const SIDECAR_SECONDS: i64 = 60;
/// A CI system's own container may upload for long, and a GitLab runner waits three minutes for a
/// job's container that has failed to start.
const CONTROLLER_SECONDS: i64 = 300;
/// The runner's own clean-up after a timeout fits in this.
const PAST_TIMEOUT_SECONDS: i64 = 900;
/// What GitLab Runner, ARC, Argo and Jenkins call the container without which there is no job.
const JOB_CONTAINERS: [&str; 4] = ["jnlp", "build", ARC_CONTAINER, "main"];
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
    let lingers = partly_failed(case, pod).or_else(|| sidecar_outlives(case, pod));
    [init_hangs(case, pod), lingers, past_timeout(case, pod)].into_iter().flatten().collect()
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
    // Tekton runs each step as a container, and Buildkite each command.
    let is_buildkites = pod.metadata.labels.contains_key("buildkite.com/job-uuid");
    let prefix = if is_buildkites { "container-" } else { "step-" };
    let steps: Vec<_> = names().filter(|name| name.starts_with(prefix)).collect();
    if !steps.is_empty() {
        return steps;
    }
    let default = pod.metadata.annotations.default_container.as_deref();
    let named =
        default.into_iter().chain(JOB_CONTAINERS).find(|name| names().any(|it| it == *name));
    let first = || names().find(|name| !is_a_usual_sidecar(name));
    Vec::from_iter(named.or_else(first))
}

fn is_a_usual_sidecar(name: &str) -> bool {
    SIDECAR_NAMES.iter().any(|part| name.contains(part))
}

/// Whether it has ended, and the kubelet will not start it again.
fn is_over(pod: &Pod, status: &ContainerStatus) -> bool {
    status.exit().is_some_and(|end| match pod.spec.restart_policy.as_str() {
        "Never" => true,
        "OnFailure" => end.exit_code == 0,
        // `describe` does not show the policy, but a first restart comes within seconds.
        "" => pod.is_described && status.restart_count == 0,
        _ => false,
    })
}

fn running_names(pod: &Pod) -> Vec<&str> {
    let running = pod.status.container_statuses.iter().filter(|it| it.state.running.is_some());
    running.map(|status| status.name.as_str()).collect()
}

/// For how long the others have outlived this container, if that is longer than is normal.
fn outlived(case: &Case, pod: &Pod, ended: &ContainerStatus) -> Option<i64> {
    let normal = controller(pod).map_or(SIDECAR_SECONDS, |_| CONTROLLER_SECONDS);
    Some(case.since(ended.exit()?.finished_at)).filter(|&seconds| seconds >= normal)
}

fn cite_exit(case: &Case, status: &ContainerStatus) -> Option<String> {
    let end = status.exit()?;
    Some(format!("{} exited {} {}", status.name, end.exit_code, case.ago(end.finished_at)))
}

/// Kubernetes calls a pod Running for as long as any container runs.
fn partly_failed(case: &Case, pod: &Pod) -> Option<Cause> {
    let is_gitlabs = GitlabJob::of(pod).is_some();
    // A job may do its work without a sidecar or a service.
    let is_needed = |name: &str| match is_gitlabs {
        true => name == "helper",
        false => !is_a_usual_sidecar(name) || workers(pod).contains(&name),
    };
    let failed = pod.status.container_statuses.iter().find(|it| {
        it.exit().is_some_and(|end| end.exit_code != 0) && is_over(pod, it) && is_needed(&it.name)
    })?;
    let running = running_names(pod);
    if running.iter().all(|name| is_a_usual_sidecar(name)) {
        return None;
    }
    let summary =
        format!("container {} has failed, and others run on: {}", failed.name, running.join(", "));
    let owner = controller(pod).unwrap_or("whatever made the pod");
    Some(
        Cause::new(Kind::PartlyFailed, summary)
            .holding(outlived(case, pod, failed)?, 0)
            .evidence(cite_exit(case, failed))
            .evidence(["it is not restarted, and the pod counts as Running while any runs".into()])
            .check(
                "The others probably wait for it. See whether they still do any work:",
                case.on_container("logs", running.first()?, "--tail=20 --timestamps"),
            )
            .look(&format!(
                "If they do not, cancel the job where it was started, and see why {owner} has \
                 not noticed."
            )),
    )
}

fn sidecar_outlives(case: &Case, pod: &Pod) -> Option<Cause> {
    let statuses = &pod.status.container_statuses;
    if statuses.iter().all(|status| status.exit().is_none()) {
        return None;
    }
    let workers = workers(pod);
    let work: Vec<_> = statuses.iter().filter(|it| workers.contains(&it.name.as_str())).collect();
    let last = work.iter().max_by_key(|status| status.exit().and_then(|end| end.finished_at))?;
    let sidecars = running_names(pod);
    let first = sidecars.first().filter(|_| work.iter().all(|status| is_over(pod, status)))?;
    let summary = format!(
        "the job's container {} has ended, and a sidecar runs on: {}",
        last.name,
        sidecars.join(", ")
    );
    let cause = Cause::new(Kind::SidecarOutlives, summary)
        .holding(outlived(case, pod, last)?, 0)
        .evidence(cite_exit(case, last));
    let its_log = case.on_container("logs", first, "--tail=20 --timestamps");
    Some(match controller(pod) {
        Some(controller) => cause.check("See what it is doing:", its_log).look(&format!(
            "It is for {controller} to end this pod. See whether that is running, or was \
             restarted meanwhile, and what its log says of the pod."
        )),
        None if sidecars.iter().all(|name| is_a_usual_sidecar(name)) => cause.advise(
            "Make it a native sidecar: an init container with restartPolicy: Always, which is \
             stopped when the job ends (Kubernetes 1.29 or later). For one that a mesh injects, \
             that is a setting of the mesh. If you delete this pod, a Job counts it as failed \
             and may run it again.",
        ),
        None => cause.check(
            "It may have work of its own, or belong to whatever made the pod. See what it is doing:",
            its_log,
        ),
    })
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
            .evidence(pod.spec.active_deadline_seconds.is_none().then(|| {
                "it shows no activeDeadlineSeconds, which the runner sets unless \
                 FF_USE_POD_ACTIVE_DEADLINE_SECONDS is off"
                    .into()
            }))
            .advise(LOST_BY_ITS_RUNNER)
            .fix(
                "Once GitLab shows the job as ended, delete the pod:",
                case.on_pod("delete", "--wait=false"),
            ),
    )
}
