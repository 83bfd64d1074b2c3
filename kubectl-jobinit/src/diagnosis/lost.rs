//! A container whose exit the kubelet never saw, and a failed pod that nothing else explains.

use super::{Case, Cause, Kind, gone};
use crate::objects::{ContainerStatus, Event, Pod, Terminated};
use crate::text::{labelled, quoted};

pub fn causes(case: &Case, pod: &Pod, found: &[Cause]) -> Vec<Cause> {
    let is_a_riddle = found.is_empty() && pod.status.phase == "Failed";
    let mut causes = Vec::from_iter(gone::lost_node(case).filter(|_| is_a_riddle));
    // The kubelet says the same of each container that it takes down, or never got to start.
    let accounts_for_it = |cause: &Cause| {
        cause.kind.takes_a_pod_away() || matches!(cause.kind, Kind::NodeGone | Kind::NodeNotReady)
    };
    if !found.iter().chain(&causes).any(accounts_for_it) && !an_init_container_failed(pod) {
        causes.extend(pod.statuses().filter_map(|it| Some(lost(case, it, unseen_exit(it)?))));
    }
    if is_a_riddle && causes.is_empty() {
        causes.push(unexplained_failure(case));
    }
    causes
}

fn an_init_container_failed(pod: &Pod) -> bool {
    let statuses = pod.status.init_container_statuses.iter();
    let mut plain = statuses.filter(|status| !pod.is_native_sidecar(&status.name));
    plain.any(|status| status.exit().is_some_and(|end| end.exit_code != 0))
}

fn unseen_exit(status: &ContainerStatus) -> Option<&Terminated> {
    let latest = status.state.terminated.as_ref().or(status.last_state.terminated.as_ref());
    latest.filter(|end| end.is_made_up())
}

fn lost(case: &Case, status: &ContainerStatus, end: &Terminated) -> Cause {
    let warning = case.last_event(Event::is_warning);
    let cause = Cause::new(
        Kind::ContainerLost,
        format!("the kubelet lost container {}, and never saw its exit", status.name),
    )
    .evidence([
        labelled(&end.reason, &end.message),
        format!("the kubelet made up its exit code {}, which says nothing", end.exit_code),
    ])
    .evidence(warning.map(|event| case.cite(event)));
    let advice = "See whether the node or its container runtime was restarted, or something on the \
                  node removed the container";
    match case.node_name() {
        Some(node) => cause
            .check(&format!("{advice}:"), case.kubectl(&format!("describe node {}", quoted(node))))
            .general(),
        None => cause.look(&format!("{advice}.")),
    }
}

fn unexplained_failure(case: &Case) -> Cause {
    match case.last_event(Event::is_warning) {
        Some(event) => Cause::new(
            Kind::Unknown,
            format!("no container's exit was recorded; its last warning is {}", event.reason),
        )
        .evidence([case.cite(event)]),
        None => Cause::new(
            Kind::Unknown,
            "the evidence does not tell: no container failed, and the status gives no reason",
        ),
    }
}
