//! The fields of pods, nodes and events that a diagnosis reads. Skipping the rest is what keeps a
//! long list quick and a watch small.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

/// The API server leaves out most empty fields, and writes a few as `null`.
macro_rules! objects {
    ($($(#[$note:meta])* $name:ident { $($(#[$attribute:meta])* $field:ident: $kind:ty,)* })*) => {$(
        $(#[$note])*
        #[derive(Clone, Debug, Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            $($(#[$attribute])* #[serde(deserialize_with = "or_default")] pub $field: $kind,)*
        }
    )*};
}

pub fn or_default<'a, T: Default + Deserialize<'a>, D: Deserializer<'a>>(
    source: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(source)?.unwrap_or_default())
}

objects! {
    Metadata {
        name: String,
        namespace: String,
        uid: String,
        resource_version: String,
        labels: BTreeMap<String, String>,
        owner_references: Vec<Reference>,
        finalizers: Vec<String>,
        creation_timestamp: Option<Timestamp>,
        /// When the grace period ends, not when the deletion was asked for.
        deletion_timestamp: Option<Timestamp>,
        /// Zero once the kubelet has confirmed the stop, or when no kubelet has to.
        deletion_grace_period_seconds: i64,
    }
    Reference {
        kind: String,
        namespace: String,
        name: String,
        uid: String,
        field_path: String,
    }
    Condition {
        r#type: String,
        status: String,
        reason: String,
        message: String,
        last_transition_time: Option<Timestamp>,
    }

    Pod {
        metadata: Metadata,
        spec: PodSpec,
        status: PodStatus,
    }
    PodSpec {
        node_name: String,
        priority: i64,
        priority_class_name: String,
        share_process_namespace: bool,
        termination_grace_period_seconds: i64,
        init_containers: Vec<Container>,
        containers: Vec<Container>,
    }
    Container {
        name: String,
        resources: Resources,
        lifecycle: Lifecycle,
        termination_message_path: String,
        liveness_probe: Option<Box<Probe>>,
        readiness_probe: Option<Box<Probe>>,
        startup_probe: Option<Box<Probe>>,
    }
    Resources {
        limits: Limits,
    }
    Limits {
        memory: Option<String>,
    }
    Lifecycle {
        pre_stop: Option<serde::de::IgnoredAny>,
    }
    Probe {
        exec: Option<Exec>,
        initial_delay_seconds: i64,
        timeout_seconds: i64,
        period_seconds: i64,
        failure_threshold: i64,
    }
    Exec {
        command: Vec<String>,
    }
    PodStatus {
        phase: String,
        reason: String,
        message: String,
        conditions: Vec<Condition>,
        init_container_statuses: Vec<ContainerStatus>,
        container_statuses: Vec<ContainerStatus>,
    }
    ContainerStatus {
        name: String,
        ready: bool,
        restart_count: i64,
        state: State,
        last_state: State,
    }
    State {
        waiting: Option<Waiting>,
        running: Option<Running>,
        terminated: Option<Terminated>,
    }
    Waiting {
        reason: String,
        message: String,
    }
    Running {
        started_at: Option<Timestamp>,
    }
    Terminated {
        exit_code: i32,
        reason: String,
        message: String,
        finished_at: Option<Timestamp>,
    }

    Node {
        metadata: Metadata,
        spec: NodeSpec,
        status: NodeStatus,
    }
    NodeSpec {
        taints: Vec<Taint>,
    }
    Taint {
        key: String,
        effect: String,
    }
    NodeStatus {
        conditions: Vec<Condition>,
    }

    Event {
        metadata: Metadata,
        involved_object: Reference,
        related: Option<Reference>,
        r#type: String,
        reason: String,
        message: String,
        count: i64,
        last_timestamp: Option<Timestamp>,
        event_time: Option<Timestamp>,
    }
}

impl Pod {
    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn has_finished(&self) -> bool {
        matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
    }

    /// When its deletion was asked for. Once the grace period reads zero this can be later than
    /// the truth, since the kubelet's confirmation moves the timestamp.
    pub fn terminating_since(&self) -> Option<Timestamp> {
        let grace = jiff::SignedDuration::from_secs(self.metadata.deletion_grace_period_seconds);
        self.metadata.deletion_timestamp?.checked_sub(grace).ok()
    }

    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.r#type == kind)
    }

    /// Init containers first.
    pub fn statuses(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.status.init_container_statuses.iter().chain(&self.status.container_statuses)
    }

    pub fn running(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.statuses().filter(|status| status.state.running.is_some())
    }

    pub fn container(&self, name: &str) -> Option<&Container> {
        self.spec.init_containers.iter().chain(&self.spec.containers).find(|it| it.name == name)
    }
}

impl Terminated {
    /// The kubelet makes up an exit of 137 for a container that never started, or that it lost.
    pub fn is_made_up(&self) -> bool {
        self.reason == "ContainerStatusUnknown"
    }
}

impl Event {
    pub fn last_seen(&self) -> Option<Timestamp> {
        self.last_timestamp.or(self.event_time).or(self.metadata.creation_timestamp)
    }

    /// The name in a field path such as `spec.containers{build}`.
    pub fn container(&self) -> Option<&str> {
        self.involved_object.field_path.split_once('{')?.1.strip_suffix('}')
    }
}

pub fn seconds_between(earlier: Timestamp, later: Timestamp) -> i64 {
    later.as_second() - earlier.as_second()
}
