//! Who asked for an eviction, and what stops that one from doing it again.

use super::{ask_the_audit_log, audit, node_events};
use crate::diagnosis::runners::definition;
use crate::diagnosis::{Case, Cause, Kind};
use crate::objects::{Event, Node};

const KARPENTER_ANNOTATION: &str = "karpenter.sh/do-not-disrupt: \"true\"";
const AUTOSCALER_ANNOTATION: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict: \"false\"";
const NODEPOOL_DRIFTS: &str = "Such a change makes Karpenter replace all of that NodePool's nodes.";
const REBALANCE_TAINT: &str = "aws-node-termination-handler/rebalance-recommendation";

#[derive(Clone, Copy)]
pub enum Evictor<'a> {
    Karpenter,
    ClusterAutoscaler,
    Descheduler,
    TerminationHandler,
    Drain,
    Other(&'a str),
}

impl<'a> Evictor<'a> {
    fn name(self) -> &'a str {
        match self {
            Self::Karpenter => "Karpenter",
            Self::ClusterAutoscaler => "cluster-autoscaler",
            Self::Descheduler => "the descheduler",
            Self::TerminationHandler => "aws-node-termination-handler",
            Self::Drain => "a drain",
            Self::Other(name) => name,
        }
    }

    fn called(name: &'a str) -> Self {
        let programs = [
            ("karpenter", Self::Karpenter),
            ("cluster-autoscaler", Self::ClusterAutoscaler),
            ("descheduler", Self::Descheduler),
            ("aws-node-termination-handler", Self::TerminationHandler),
        ];
        let known = programs.into_iter().find(|(program, _)| name.contains(program));
        known.map_or(Self::Other(name), |(_, evictor)| evictor)
    }
}

/// The evictor, if this event of a pod is one's announcement. The kubelet's own are not.
pub fn announced_by(event: &Event) -> Option<Evictor<'_>> {
    let author = event.author();
    let is_the_kubelets = author == "kubelet" || (author.is_empty() && event.is_warning());
    let is_in_karpenters_words = ["Evicted pod", "Deleting the pod to accommodate"]
        .iter()
        .any(|words| event.message.starts_with(words));
    match event.reason.as_str() {
        "ScaleDown" => Some(Evictor::ClusterAutoscaler),
        "Evicted" if is_the_kubelets => None,
        // A table may leave the author out.
        "Evicted" | "Disrupted" if author.is_empty() && is_in_karpenters_words => {
            Some(Evictor::Karpenter)
        }
        "Evicted" | "Disrupted" if author.is_empty() => {
            Some(Evictor::Other("a controller that gives no name"))
        }
        "Evicted" | "Disrupted" | "EvictedByVPA" | "PodEviction" => Some(Evictor::called(author)),
        // Its reason is the name of a strategy.
        _ if !event.is_warning() && event.message.contains("by sigs.k8s.io/descheduler") => {
            Some(Evictor::Descheduler)
        }
        _ => None,
    }
}

/// Who was emptying the node, by its events.
fn drainer<'a>(case: &Case<'a>) -> Option<(Evictor<'a>, &'a Event)> {
    let signs = [
        (&["DisruptionTerminating", "DeprovisioningTerminating"][..], Evictor::Karpenter),
        (&["ScaleDown"], Evictor::ClusterAutoscaler),
        (&["CordonAndDrain"], Evictor::TerminationHandler),
        (&["NodeNotSchedulable", "NodeSchedulable"], Evictor::Drain),
    ];
    let events = node_events::in_its_time(case);
    let last_sign = signs.into_iter().find_map(|(reasons, evictor)| {
        Some((evictor, *events.iter().rfind(|it| it.is_one_of(reasons))?))
    });
    last_sign.filter(|(_, event)| event.reason != "NodeSchedulable")
}

/// Who is emptying the node, by its record.
fn marked(node: &Node) -> Option<(Evictor<'static>, String)> {
    let taints = [
        ("karpenter.sh/disrupted", Evictor::Karpenter),
        ("karpenter.sh/disruption", Evictor::Karpenter),
        ("ToBeDeletedByClusterAutoscaler", Evictor::ClusterAutoscaler),
        ("aws-node-termination-handler/asg-lifecycle-termination", Evictor::TerminationHandler),
        ("aws-node-termination-handler/scheduled-maintenance", Evictor::TerminationHandler),
        ("aws-node-termination-handler/spot-itn", Evictor::TerminationHandler),
        (REBALANCE_TAINT, Evictor::TerminationHandler),
    ];
    if let Some((taint, evictor)) = taints.into_iter().find(|(taint, _)| node.has_taint(taint)) {
        return Some((evictor, format!("the node has the taint {taint}")));
    }
    node.spec.unschedulable.then(|| (Evictor::Drain, "the node is cordoned".into()))
}

/// With the evidence, unless that is cited already.
fn evictor<'a>(case: &Case<'a>) -> Option<(Evictor<'a>, Option<String>)> {
    let on_the_node = drainer(case).map(|(evictor, event)| (evictor, case.cite(event)));
    let on_the_node = on_the_node.or_else(|| marked(case.found_node()?));
    let announced = case.history.iter().rev().find_map(|event| announced_by(event));
    let audited = case.removal.map(|record| {
        match [&record.user.username, &record.user_agent].map(|name| Evictor::called(name)) {
            [user, Evictor::Other(_)] => user,
            [_, program] => program,
        }
    });
    let (guess, evidence) = on_the_node.unzip();
    Some((announced.or(audited).or(guess)?, evidence))
}

/// What follows "it was".
pub fn verb(case: &Case) -> Option<String> {
    let (evictor, _) = evictor(case)?;
    let verb = if ran_out_of_patience(case) { "deleted" } else { "evicted" };
    Some(format!("{verb} by {}", evictor.name()))
}

/// Karpenter deletes the pods that are left at a node's deadline.
fn ran_out_of_patience(case: &Case) -> bool {
    case.last_event(|event| event.reason == "Disrupted").is_some()
}

/// A drain leaves no event on the pod but the kubelet's, and a gone pod has no condition.
pub fn during_a_drain(case: &Case) -> Option<Cause> {
    if case.pod.is_some() || case.removal.is_some() {
        return None;
    }
    let stop = case.last_event(|event| event.reason == "Killing")?;
    let (evictor, _) = drainer(case)?;
    let summary = format!(
        "it was probably evicted: it was told to stop while {} was emptying its node",
        evictor.name()
    );
    Some(ask_the_audit_log(
        case,
        explain(case, Cause::new(Kind::Evicted, summary).evidence([case.cite(stop)])),
    ))
}

pub fn explain(case: &Case, cause: Cause) -> Cause {
    let (evictor, evidence) = evictor(case).unzip();
    let cause = cause.evidence(evidence.flatten());
    if node_events::spot_interruption(case).is_some() {
        return cause.advise(
            "The eviction is what gave the job its SIGTERM before the machine went. Do not block \
             it.",
        );
    }
    let is_spot = case.found_node().is_some_and(Node::is_spot);
    let place = definition(case, "pod_annotations");
    match evictor {
        Some(Evictor::Karpenter) => karpenter(case, &place, cause),
        Some(Evictor::ClusterAutoscaler) => cause.advise(&format!(
            "Give job pods the annotation {AUTOSCALER_ANNOTATION} ({place}). A node then stays \
             until its jobs have ended."
        )),
        Some(Evictor::Descheduler) => {
            cause.advise("Leave the jobs' namespace out of the descheduler's policy.")
        }
        Some(Evictor::TerminationHandler) => termination_handler(case, cause),
        Some(Evictor::Drain) => drain(case, cause),
        // kubectl evicts only to drain a node.
        Some(Evictor::Other(_)) if case.removal.is_some_and(|it| audit::names(it, "kubectl/")) => {
            drain(case, cause)
        }
        Some(Evictor::Other(name)) => cause.advise(&format!(
            "Ask why {name} evicts job pods. If it is because their machine is about to go, as a \
             spot node does, blocking it would only cost them their SIGTERM."
        )),
        None if is_spot => ask_the_audit_log(case, cause).advise(
            "This is a spot node, so it may have been an interruption, which must not be blocked. \
             Find out who it was first.",
        ),
        None => ask_the_audit_log(case, cause).advise(&format!(
            "The remedy depends on who it was. If it was consolidation, give job pods \
             {KARPENTER_ANNOTATION} for Karpenter, or {AUTOSCALER_ANNOTATION} for \
             cluster-autoscaler."
        )),
    }
}

fn drain(case: &Case, cause: Cause) -> Cause {
    cause.advise(match case.found_node().map(Node::is_spot) {
        Some(true) => {
            "This is a spot node, and a drain is how its end is announced. Do not block that: \
             retry the job, or run it on other nodes."
        }
        Some(false) => {
            "Cordon a node, and let its jobs end, before you drain it. On nodes that are not \
             spot, a GitLab runner's pod_disruption_budget (from 18.10) makes drains wait for \
             running jobs, which also holds up upgrades. First give the runner the rights to \
             create and get poddisruptionbudgets: without them, every job fails."
        }
        None => {
            "If the drain was planned, cordon the next node and let its jobs end first. If it \
             announced the end of a spot node, do not block it: retry the job."
        }
    })
}

fn termination_handler(case: &Case, cause: Cause) -> Cause {
    let events = node_events::in_its_time(case);
    let rebalance = events.iter().rfind(|event| node_events::is_rebalance(event));
    let shutdowns = node_events::shutdowns(case);
    let is_only_at_risk = shutdowns.is_empty()
        && (rebalance.is_some()
            || case.found_node().is_some_and(|it| it.has_taint(REBALANCE_TAINT)));
    let cause = cause.evidence(rebalance.map(|event| case.cite(event))).evidence(shutdowns);
    cause.advise(match is_only_at_risk {
        true => {
            "AWS had only recommended a rebalance. The handler can be set not to drain for those, \
             but then every pod on its nodes gets just the two minutes of a real interruption."
        }
        false => {
            "It drains a machine that AWS is about to take back, stop or restart, which gives the \
             job its SIGTERM. Do not block it. Retry such jobs, and keep those that must not be \
             cut off away from spot nodes."
        }
    })
}

fn karpenter(case: &Case, place: &str, cause: Cause) -> Cause {
    if ran_out_of_patience(case) {
        return karpenters_deadline(case, cause);
    }
    let was_forced =
        case.last_event(|event| event.message.contains("Forceful Termination")).is_some();
    let has_annotation = case
        .pod
        .is_some_and(|pod| pod.metadata.annotations.do_not_disrupt.as_deref() == Some("true"));
    if was_forced || has_annotation {
        return cause.look(&format!(
            "This was not consolidation: the node was interrupted, unhealthy, expired or deleted. \
             Karpenter's log says which. Only if it expired does its NodePool's expireAfter \
             matter. {NODEPOOL_DRIFTS}"
        ));
    }
    let on_spot = match case.found_node() {
        Some(node) if !node.is_spot() => "",
        _ => {
            " On a spot node it also keeps Karpenter from evicting a job at an interruption, which \
             costs that job its early SIGTERM."
        }
    };
    cause.advise(&format!(
        "Give job pods the annotation {KARPENTER_ANNOTATION} ({place}). It stops consolidation, \
         and delays a node's replacement, until its jobs have ended.{on_spot}"
    ))
}

/// A NodePool's terminationGracePeriod sets that deadline. Node repair and a failed status check
/// set it to now.
fn karpenters_deadline(case: &Case, cause: Cause) -> Cause {
    let events = node_events::in_its_time(case);
    let fault = events.iter().rfind(|it| it.is_one_of(&["InstanceUnhealthy", "NodeNotReady"]));
    if let Some(fault) = fault {
        return cause.evidence([case.cite(fault)]).look(
            "The node was unhealthy, and Karpenter replaces such a node without waiting for its \
             pods. Karpenter's log says whether that was the reason, and which fault it saw.",
        );
    }
    cause.look(&format!(
        "Karpenter does this, despite budgets and {KARPENTER_ANNOTATION}, when it repairs an \
         unhealthy node, and at the end of a NodePool's terminationGracePeriod. Its log says \
         which. Only in the last case would a longer period help. {NODEPOOL_DRIFTS}"
    ))
}
