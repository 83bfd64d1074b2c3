//! Objects as the API server writes them, around one moment.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

/// What the scripted server's clock always reads. It is far from any machine's.
pub const NOW: Timestamp = Timestamp::constant(1_000_000_000, 0);
pub const ARC: &str = "actions.summerwind.dev/runner-pod";
pub const STOPPED: &str =
    "jobinit: stopped by SIGTERM from outside the container after 6m48s; command exited 143";

/// So many seconds after now.
pub fn at(seconds: i64) -> String {
    (NOW + SignedDuration::from_secs(seconds)).to_string()
}

/// Merges objects, and replaces all else.
pub fn with(mut base: Value, change: Value) -> Value {
    match (&mut base, change) {
        (Value::Object(fields), Value::Object(changes)) => {
            for (key, change) in changes {
                let old = fields.remove(&key).unwrap_or_default();
                fields.insert(key, with(old, change));
            }
            base
        }
        (_, change) => change,
    }
}

pub fn running(name: &str) -> Value {
    json!({
        "metadata": {"name": name, "namespace": "ci", "uid": format!("uid-{name}"), "creationTimestamp": at(-600)},
        "spec": {
            "nodeName": "worker",
            "terminationGracePeriodSeconds": 30,
            "containers": [{"name": "build", "terminationMessagePath": "/dev/termination-log"}],
        },
        "status": {
            "phase": "Running",
            "containerStatuses": [{"name": "build", "ready": true, "state": {"running": {"startedAt": at(-590)}}}],
        },
    })
}

pub fn job() -> Value {
    running("job")
}

pub fn exited(pod: Value, code: i32, reason: &str, message: &str) -> Value {
    let end = json!({"exitCode": code, "reason": reason, "message": message, "startedAt": null, "finishedAt": at(-5)});
    let phase = if code == 0 { "Succeeded" } else { "Failed" };
    with(
        pod,
        json!({"status": {"phase": phase, "containerStatuses": [{"name": "build", "state": {"terminated": end}}]}}),
    )
}

/// With its grace period ending `due` seconds after now.
pub fn deleted(pod: Value, due: i64, grace: i64) -> Value {
    with(
        pod,
        json!({"metadata": {"deletionTimestamp": at(due), "deletionGracePeriodSeconds": grace}}),
    )
}

pub fn disrupted(pod: Value, reason: &str) -> Value {
    with(
        pod,
        json!({"status": {"conditions": [{"type": "DisruptionTarget", "status": "True", "reason": reason}]}}),
    )
}

pub fn node(ready: &str) -> Value {
    json!({"metadata": {"name": "worker"}, "status": {"conditions": [{"type": "Ready", "status": ready}]}})
}

/// About the container `build` of the pod `job`.
pub fn event(reason: &str, message: &str, time: i64) -> Value {
    json!({
        "involvedObject": {"kind": "Pod", "namespace": "ci", "name": "job", "uid": "uid-job", "fieldPath": "spec.containers{build}"},
        "type": "Warning", "reason": reason, "message": message, "lastTimestamp": at(time), "eventTime": null,
    })
}

/// As a controller writes it, and not as a warning.
pub fn from(author: &str, event: Value) -> Value {
    with(event, json!({"type": "Normal", "source": {"component": author}}))
}

pub fn on_node(event: Value) -> Value {
    with(
        event,
        json!({"involvedObject": {"kind": "Node", "name": "worker", "uid": "worker", "fieldPath": ""}}),
    )
}

pub fn on_job(event: Value) -> Value {
    with(
        event,
        json!({"involvedObject": {"kind": "Job", "name": "batch", "uid": "uid-batch", "fieldPath": ""}}),
    )
}

pub fn held_by(finalizers: &[&str], pod: Value) -> Value {
    with(pod, json!({"metadata": {"finalizers": finalizers}}))
}

/// Created so many seconds after now, with its container waiting.
pub fn waiting(reason: &str, created: i64) -> Value {
    let statuses = json!([{"name": "build", "state": {"waiting": {"reason": reason, "message": "as it says"}}}]);
    with(
        job(),
        json!({"metadata": {"creationTimestamp": at(created)}, "status": {"phase": "Pending", "containerStatuses": statuses}}),
    )
}

pub fn unscheduled(reason: &str, message: &str, created: i64) -> Value {
    let conditions =
        json!([{"type": "PodScheduled", "status": "False", "reason": reason, "message": message}]);
    with(
        waiting("", created),
        json!({"spec": {"nodeName": ""}, "status": {"conditions": conditions, "containerStatuses": []}}),
    )
}

pub fn list(items: &[Value], version: &str) -> Value {
    json!({"metadata": {"resourceVersion": version}, "items": items})
}

pub fn status(code: u16, message: &str) -> Value {
    json!({"kind": "Status", "code": code, "message": message})
}
