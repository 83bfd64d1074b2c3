//! Pods.

use jiff::Timestamp;

use super::{Condition, Metadata};

objects! {
    Pod {
        metadata: Metadata,
        spec: PodSpec,
        status: PodStatus,
        /// It was read from `kubectl describe`, which leaves out many fields.
        #[serde(skip)]
        is_described: bool,
    }
    PodSpec {
        active_deadline_seconds: Option<i64>,
        node_name: String,
        priority: i64,
        priority_class_name: String,
        restart_policy: String,
        scheduler_name: String,
        scheduling_gates: Vec<Gate>,
        share_process_namespace: bool,
        termination_grace_period_seconds: i64,
        resources: Resources,
        init_containers: Vec<Container>,
        containers: Vec<Container>,
    }
    Gate {
        name: String,
    }
    Container {
        name: String,
        command: Vec<String>,
        args: Vec<String>,
        env: Vec<Variable>,
        /// "Always" makes an init container a native sidecar.
        restart_policy: String,
        resources: Resources,
        lifecycle: Lifecycle,
        termination_message_path: String,
        liveness_probe: Option<Box<Probe>>,
        readiness_probe: Option<Box<Probe>>,
        startup_probe: Option<Box<Probe>>,
    }
    /// Its value may be a secret, and is never read.
    Variable {
        name: String,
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
        nominated_node_name: String,
        start_time: Option<Timestamp>,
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
}

impl Pod {
    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn has_finished(&self) -> bool {
        matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
    }

    /// Nothing has ended it, or asked it to end.
    pub fn is_live(&self) -> bool {
        !self.is_terminating() && !self.has_finished()
    }

    /// Whether its deletion waits for a kubelet, and not for finalizers alone.
    pub fn awaits_its_kubelet(&self) -> bool {
        self.metadata.deletion_grace_period_seconds > 0
    }

    /// The earliest time in its record. A pod that was restored from a backup is created anew.
    pub fn began(&self) -> Option<Timestamp> {
        let conditions = self.status.conditions.iter().map(|it| it.last_transition_time);
        let starts = self.statuses().map(ContainerStatus::running_since);
        let own = [self.metadata.creation_timestamp, self.status.start_time];
        own.into_iter().chain(conditions).chain(starts).flatten().min()
    }

    /// When its deletion was asked for. Once the grace period reads zero this can be later than
    /// the truth, since the kubelet's confirmation moves the timestamp.
    pub fn terminating_since(&self) -> Option<Timestamp> {
        let grace = jiff::SignedDuration::from_secs(self.metadata.deletion_grace_period_seconds);
        self.metadata.deletion_timestamp?.checked_sub(grace).ok()
    }

    /// The latest time in its record that had come when the record was made.
    pub fn newest_time(&self) -> Option<Timestamp> {
        let conditions = self.status.conditions.iter().map(|it| it.last_transition_time);
        let starts = self.statuses().map(ContainerStatus::running_since);
        let exits = self.statuses().flat_map(|it| [&it.state, &it.last_state]);
        let exits = exits.map(|state| state.terminated.as_ref()?.finished_at);
        let own =
            [self.metadata.creation_timestamp, self.status.start_time, self.terminating_since()];
        own.into_iter().chain(conditions).chain(starts).chain(exits).flatten().max()
    }

    /// The API server gives every pod a phase, and a kubelet reports all containers or none.
    pub fn lacks_its_status(&self) -> bool {
        let reported = self.status.container_statuses.len();
        match self.status.phase.as_str() {
            "" => true,
            "Running" => reported == 0 || reported < self.spec.containers.len(),
            _ => false,
        }
    }

    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.r#type == kind)
    }

    pub fn unscheduled(&self) -> Option<&Condition> {
        self.condition("PodScheduled").filter(|condition| condition.status == "False")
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

    pub fn is_native_sidecar(&self, name: &str) -> bool {
        self.spec.init_containers.iter().any(|it| it.name == name && it.restart_policy == "Always")
    }
}

impl Container {
    /// Its command line, as far as the pod gives it. The image may add to it.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.command.iter().chain(&self.args).map(String::as_str)
    }

    pub fn sets(&self, variable: &str) -> bool {
        self.env.iter().any(|it| it.name == variable)
    }
}

impl ContainerStatus {
    pub fn running_since(&self) -> Option<Timestamp> {
        self.state.running.as_ref()?.started_at
    }

    /// How its latest run ended, unless that is running again or was never seen to end.
    pub fn exit(&self) -> Option<&Terminated> {
        self.state.terminated.as_ref().filter(|end| !end.is_made_up())
    }

    pub fn has_run(&self) -> bool {
        let ran_before = self.last_state.terminated.as_ref().is_some_and(|end| !end.is_made_up());
        self.state.running.is_some() || self.exit().is_some() || ran_before
    }
}

impl Waiting {
    /// Whether the kubelet is only at work on it.
    pub fn is_routine(&self) -> bool {
        matches!(self.reason.as_str(), "" | "ContainerCreating" | "PodInitializing")
    }
}

impl Terminated {
    /// The kubelet makes up an exit of 137 for a container that never started, or that it lost.
    pub fn is_made_up(&self) -> bool {
        self.reason == "ContainerStatusUnknown"
    }
}
