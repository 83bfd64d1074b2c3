//! Who removed the pod, by the API server's audit log.

use crate::diagnosis::{Case, Cause, Kind};
use crate::objects::AuditRecord;
use crate::text::quoted;

const ASK: &str = "Only the API server's audit log says who. With AUDIT_LOG set to that file:";

/// Kubernetes' controllers show in the user's name or, if they share one account, in the agent's.
pub fn names(record: &AuditRecord, program: &str) -> bool {
    record.user.username.contains(program) || record.user_agent.contains(program)
}

pub fn kind_of(record: &AuditRecord) -> Kind {
    let is_by = |programs: &[&str]| programs.iter().any(|program| names(record, program));
    if record.is_eviction() || is_by(&["karpenter", "cluster-autoscaler", "descheduler"]) {
        Kind::Evicted
    } else if is_by(&["kube-scheduler"]) {
        // A scheduler deletes pods for no other reason.
        Kind::Preempted
    } else if is_by(&["taint-eviction-controller", ":node-controller", "/node-controller"]) {
        Kind::TaintEviction
    } else {
        Kind::Deleted
    }
}

pub fn cite(record: &AuditRecord) -> String {
    let verb = if record.is_eviction() { "evicted" } else { "deleted" };
    let mut line = format!("audit log: {verb} by {}", record.user.username);
    if let Some(user) = &record.impersonated_user {
        line += &format!(" as {}", user.username);
    }
    if !record.user_agent.is_empty() {
        line += &format!(" ({})", record.user_agent);
    }
    match record.time() {
        Some(time) => format!("{line} at {time:.0}"),
        None => line,
    }
}

/// What follows "it was", for a plain deletion.
pub fn deleter(case: &Case) -> Option<String> {
    let record = case.removal?;
    let who = if names(record, "pod-garbage-collector") {
        "Kubernetes' pod collector, which removes finished pods and those of lost nodes"
    } else if names(record, "generic-garbage-collector") {
        "the garbage collector, because its owner was deleted"
    } else if names(record, "job-controller") {
        "its Job, as at a deadline, a suspension or the last allowed failure"
    } else if names(record, "gitlab-runner") {
        "its GitLab runner, as when a job ends, is cancelled or is slow to start"
    } else if record.is_by_a_kubelet() {
        "its kubelet, which only confirms an earlier request that is not in these records"
    } else {
        &record.user.username
    };
    Some(format!("deleted by {who}"))
}

/// Whether all that the cause has to offer is the audit log.
pub fn asks_who(cause: &Cause) -> bool {
    matches!(&cause.steps[..], [step] if step.advice == ASK)
}

pub fn ask_the_audit_log(case: &Case, cause: Cause) -> Cause {
    if case.removal.is_some() {
        return cause;
    }
    cause.check(
        ASK,
        format!(
            "kubectl jobinit why -f \"$AUDIT_LOG\" -n {} {}",
            quoted(case.namespace),
            quoted(case.name)
        ),
    )
}
