//! What became of each pod. Its JSON is an interface: see `docs/plugin.md`.

use jiff::Timestamp;
use serde::Serialize;

use crate::objects::{Pod, seconds_between};

#[derive(Default, Serialize)]
pub struct Report {
    pub items: Vec<Item>,
    /// Pods that have the finalizer, and that it must not touch.
    pub spared: Vec<Item>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    pub namespace: String,
    pub name: String,
    pub node: String,
    pub terminating_seconds: i64,
    pub finalizers: Vec<String>,
    /// At GitHub, where it has to be removed by hand.
    pub runner_id: Option<String>,
    pub outcome: Outcome,
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    WouldRelease,
    Released,
    Spared,
    /// Its node could not be checked, or the removal was refused.
    Failed,
}

pub fn terminating_seconds(pod: &Pod, now: Timestamp) -> i64 {
    pod.terminating_since().map_or(0, |since| seconds_between(since, now).max(0))
}

impl Item {
    /// Before anything is decided.
    pub fn of(pod: &Pod, now: Timestamp) -> Self {
        Self {
            namespace: pod.metadata.namespace.clone(),
            name: pod.metadata.name.clone(),
            node: pod.spec.node_name.clone(),
            terminating_seconds: terminating_seconds(pod, now),
            finalizers: pod.metadata.finalizers.clone(),
            runner_id: pod.metadata.annotations.arc_id.clone(),
            outcome: Outcome::Spared,
            detail: String::new(),
        }
    }

    pub fn title(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}

impl Report {
    /// Or, without `--yes`, those that would be.
    pub fn freed(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| item.outcome != Outcome::Failed)
    }
}
