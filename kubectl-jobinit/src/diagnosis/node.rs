//! A node whose kubelet cannot run or stop the pod.

use super::{Case, Cause, Kind, NodeFact};
use crate::objects::{Node, Pod};
use crate::text::quoted;

const OUT_OF_SERVICE: &str = "node.kubernetes.io/out-of-service";

pub fn cause(case: &Case, pod: &Pod) -> Option<Cause> {
    let needs_its_kubelet = match pod.is_terminating() {
        true => pod.metadata.deletion_grace_period_seconds > 0,
        false => !pod.has_finished(),
    };
    if pod.spec.node_name.is_empty() || !needs_its_kubelet {
        return None;
    }
    let cause = match case.node {
        NodeFact::Found(node) => not_ready(case, node)?,
        NodeFact::Absent => gone(case, &pod.spec.node_name),
        NodeFact::Unchecked => return None,
    };
    Some(cause.holding(true))
}

fn gone(case: &Case, name: &str) -> Cause {
    Cause::new(Kind::NodeGone, format!("its node {name} has vanished"))
        .evidence([format!("the cluster has no node {name}, so no kubelet reports on the pod")])
        .fix(
            "Kubernetes removes such a pod after about a minute. Make sure that the machine is \
             off, or the job may still be running. Then, to remove the record now:",
            case.force_deletion(),
        )
}

fn not_ready(case: &Case, node: &Node) -> Option<Cause> {
    let ready = node.status.conditions.iter().find(|condition| condition.r#type == "Ready");
    let status = ready.map_or("Unknown", |ready| &ready.status);
    if status == "True" {
        return None;
    }
    let (name, kubectl) = (&node.metadata.name, case.kubectl);
    let evidence = ready.map_or("its kubelet has never reported".into(), |ready| {
        format!("the node's {}", case.cite_condition(ready))
    });
    let cause = Cause::new(Kind::NodeNotReady, format!("its node {name} is not ready"))
        .evidence([evidence, "the pod's status stays as its kubelet last reported it".into()]);
    Some(if node.spec.taints.iter().any(|taint| taint.key == OUT_OF_SERVICE) {
        cause.advise(
            "The node is marked out of service: Kubernetes removes its pods within a minute.",
        )
    } else if status == "False" {
        // Its kubelet said so itself, so the machine is on and the job may well be running.
        cause.check(
            "The machine is up, and reports a fault. Repair that, and the pod carries on:",
            format!("{kubectl} describe node {}", quoted(name)),
        )
    } else {
        cause.fix(
            "Make sure that the machine is off, or the job may still be running. This then removes \
             all of the node's pods within a minute (take the taint off if the node returns):",
            format!(
                "{kubectl} taint node {} {OUT_OF_SERVICE}=nodeshutdown:NoExecute",
                quoted(name)
            ),
        )
    })
}
