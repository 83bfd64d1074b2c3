//! The fields of Kubernetes' objects that a diagnosis reads. Skipping the rest is what keeps a long
//! list quick and a watch small.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

/// The API server leaves out most empty fields, and writes a few as `null`.
macro_rules! objects {
    ($($(#[$note:meta])* $name:ident { $($(#[$attribute:meta])* $field:ident: $kind:ty,)* })*) => {$(
        $(#[$note])*
        #[derive(Clone, Debug, Default, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            $(
                $(#[$attribute])*
                #[serde(deserialize_with = "crate::objects::or_default")]
                pub $field: $kind,
            )*
        }
    )*};
}

mod audit;
mod event;
mod job;
mod node;
mod pod;
mod webhook;

pub use audit::*;
pub use event::*;
pub use job::*;
pub use node::*;
pub use pod::*;
pub use webhook::*;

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
        annotations: Annotations,
        owner_references: Vec<Reference>,
        finalizers: Vec<String>,
        creation_timestamp: Option<Timestamp>,
        /// When the grace period ends, not when the deletion was asked for.
        deletion_timestamp: Option<Timestamp>,
        /// Zero once the kubelet has confirmed the stop, or when no kubelet has to.
        deletion_grace_period_seconds: i64,
    }
    Annotations {
        #[serde(rename = "kubectl.kubernetes.io/default-container")]
        default_container: Option<String>,
        #[serde(rename = "job.runner.gitlab.com/id")]
        gitlab_id: Option<String>,
        #[serde(rename = "job.runner.gitlab.com/name")]
        gitlab_name: Option<String>,
        #[serde(rename = "job.runner.gitlab.com/url")]
        gitlab_url: Option<String>,
        #[serde(rename = "job.runner.gitlab.com/timeout")]
        gitlab_timeout: Option<String>,
        #[serde(rename = "actions-runner/id")]
        arc_id: Option<String>,
        #[serde(rename = "actions-runner/runner-completion-wait-start-timestamp")]
        arc_waiting_since: Option<String>,
        #[serde(rename = "actions-runner/unregistration-failure-message")]
        arc_refusal: Option<String>,
        #[serde(rename = "actions-runner/unregistration-complete-timestamp")]
        arc_deregistered: Option<String>,
        #[serde(rename = "karpenter.sh/do-not-disrupt")]
        do_not_disrupt: Option<String>,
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
        last_heartbeat_time: Option<Timestamp>,
    }
}

/// A namespaced object's place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }
}

impl Metadata {
    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }

    /// Of two records with one name. False if they do not tell.
    pub fn is_older_than(&self, other: &Self) -> bool {
        let version = |it: &Self| it.resource_version.parse::<u128>().ok();
        let is_known = !self.uid.is_empty() && !other.uid.is_empty();
        match self.creation_timestamp.zip(other.creation_timestamp) {
            Some((ours, theirs)) if is_known && ours != theirs => ours < theirs,
            _ => version(self).zip(version(other)).is_some_and(|(ours, theirs)| ours < theirs),
        }
    }

    pub fn owner(&self, kind: &str) -> Option<&Reference> {
        self.owner_references.iter().find(|owner| owner.kind == kind)
    }
}

impl Reference {
    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }
}

pub fn seconds_between(earlier: Timestamp, later: Timestamp) -> i64 {
    later.as_second() - earlier.as_second()
}
