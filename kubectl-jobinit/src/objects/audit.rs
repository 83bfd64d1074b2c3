//! The records of the API server's audit log.

use jiff::Timestamp;
use serde_json::Value;

use super::{Key, Pod, seconds_between};

objects! {
    AuditRecord {
        #[serde(rename = "auditID")]
        id: String,
        stage: String,
        verb: String,
        #[serde(rename = "requestURI")]
        uri: String,
        user: User,
        impersonated_user: Option<User>,
        user_agent: String,
        object_ref: ObjectRef,
        response_status: ResponseStatus,
        /// These two are there if the audit policy's level asks for them.
        request_object: Value,
        response_object: Value,
        request_received_timestamp: Option<Timestamp>,
        stage_timestamp: Option<Timestamp>,
    }
    User {
        username: String,
    }
    ObjectRef {
        resource: String,
        subresource: String,
        namespace: String,
        name: String,
    }
    ResponseStatus {
        code: u16,
    }
}

impl AuditRecord {
    pub fn time(&self) -> Option<Timestamp> {
        self.request_received_timestamp.or(self.stage_timestamp)
    }

    pub fn key(&self) -> Key {
        Key::new(&self.object_ref.namespace, &self.object_ref.name)
    }

    /// Whether it is about an earlier pod of that name. A successor can come within the second.
    pub fn is_from_before(&self, pod: &Pod) -> bool {
        let times = pod.began().zip(self.time());
        let age = times.map_or(0, |(began, time)| seconds_between(began, time));
        age < 0 || (age == 0 && !pod.is_terminating())
    }

    /// Neither refused nor a dry run.
    pub fn took_effect(&self) -> bool {
        let options = [&self.request_object, &self.request_object["deleteOptions"]];
        let is_dry =
            self.uri.contains("dryRun=") || options.iter().any(|it| it["dryRun"].is_array());
        self.response_status.code < 300 && !is_dry
    }

    pub fn is_eviction(&self) -> bool {
        self.object_ref.subresource == "eviction"
    }

    pub fn removes_a_pod(&self) -> bool {
        self.object_ref.resource == "pods" && (self.verb == "delete" || self.is_eviction())
    }

    /// The pod's node, if this request bound it to one or came from its kubelet.
    pub fn node(&self) -> Option<&str> {
        let bound = self.request_object["target"]["name"].as_str();
        bound.or(self.user.username.strip_prefix("system:node:"))
    }

    /// A kubelet deletes each pod once more, to confirm that it has stopped.
    pub fn is_by_a_kubelet(&self) -> bool {
        self.user.username.starts_with("system:node:") || self.user_agent.starts_with("kubelet/")
    }
}
