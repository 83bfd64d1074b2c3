//! Finalizers, and what is lost by removing one.

use serde_json::json;

use super::{Case, Cause, Kind};
use crate::objects::Pod;
use crate::text::quoted;

pub fn causes(case: &Case, pod: &Pod) -> Vec<Cause> {
    let finalizers = pod.metadata.finalizers.iter().filter(|_| pod.is_terminating());
    finalizers.map(|finalizer| cause(case, pod, finalizer)).collect()
}

fn cause(case: &Case, pod: &Pod, finalizer: &str) -> Cause {
    let (controller, skipped) = what_it_is_for(finalizer);
    let is_all_that_is_left = pod.metadata.deletion_grace_period_seconds == 0;
    let (summary, evidence, when) = match is_all_that_is_left {
        true => ("holds its record", "the deletion waits for nothing but finalizers", ""),
        false => (
            "will hold its record too, until removed",
            "a controller may keep its finalizer until the containers have stopped",
            ", if it is still there once the containers have stopped",
        ),
    };
    // By name, so that neither another finalizer nor a changed order is touched.
    let patch = json!({"metadata": {"$deleteFromPrimitiveList/finalizers": [finalizer]}});
    Cause::new(Kind::Finalizer, format!("the finalizer {finalizer} {summary}"))
        .holding(is_all_that_is_left)
        .evidence([evidence.into()])
        .advise(&format!("Repair {controller} if you can. Removing the finalizer skips {skipped}."))
        .fix(
            &format!("To remove it all the same{when}:"),
            case.on_pod("patch", &format!("-p {}", quoted(&patch.to_string()))),
        )
}

/// Who removes the finalizer, and what that one does first.
fn what_it_is_for(finalizer: &str) -> (&'static str, &'static str) {
    match finalizer {
        "actions.summerwind.dev/runner-pod" => (
            "actions-runner-controller",
            "deregistering the runner from GitHub, so do that yourself",
        ),
        "batch.kubernetes.io/job-tracking" => (
            "the Job controller (kube-controller-manager)",
            "counting this pod's success or failure, so its Job may run it again",
        ),
        "foregroundDeletion" => (
            "the garbage collector (kube-controller-manager)",
            "waiting until the objects that this pod owns are deleted",
        ),
        "orphan" => (
            "the garbage collector (kube-controller-manager)",
            "detaching the objects that this pod owns, so they are deleted with it",
        ),
        _ => (
            "the controller that set it",
            "that controller's clean-up, and whatever it would have released stays behind",
        ),
    }
}
