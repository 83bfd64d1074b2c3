//! Sorts what the files hold into records, and keeps the newest of each object.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::audit::{self, AuditLog};
use super::describe::Described;
use super::rows::Row;
use crate::objects::{Event, Job, Key, Metadata, Node, Pod};
use crate::why::records::Records;

/// In place of a name that the input lacks. No real one has capitals.
pub const SOME_POD: &str = "POD";
pub const SOME_NAMESPACE: &str = "NAMESPACE";

pub struct Contents {
    pub records: Records,
    pub audit: AuditLog,
    pub files: Vec<FileContents>,
    /// The index of the file that each pod and each Job goes by.
    pub pod_origins: HashMap<Key, usize>,
    pub job_origins: HashMap<Key, usize>,
    /// The UIDs of the pods whose end a watch saw.
    pub deleted: Vec<(Key, String)>,
    count: usize,
}

#[derive(Default)]
pub struct FileContents {
    pub name: String,
    pub modified: Timestamp,
    pub newest: Option<Timestamp>,
    pub is_of_use: bool,
    /// These have ages, which become times once all files are read.
    pub rows: Vec<Row>,
    pub described: Vec<Described>,
}

pub fn decode<T: DeserializeOwned>(value: Value, what: &str) -> Result<T, String> {
    serde_json::from_value(value).map_err(|error| format!("{what} in it is malformed: {error}"))
}

impl Contents {
    pub fn new(records: Records) -> Self {
        Self {
            records,
            audit: AuditLog::default(),
            files: Vec::new(),
            pod_origins: HashMap::new(),
            job_origins: HashMap::new(),
            deleted: Vec::new(),
            count: 0,
        }
    }

    pub fn begin_file(&mut self, name: &str, modified: Timestamp) {
        self.files.push(FileContents { name: name.into(), modified, ..FileContents::default() });
    }

    /// How many records it has been given, of any kind.
    pub fn count(&self) -> usize {
        self.count
    }

    fn this_file(&self) -> usize {
        self.files.len() - 1
    }

    /// The file at hand, which has had a record of use from this time.
    fn dated(&mut self, time: Option<Timestamp>) -> &mut FileContents {
        let index = self.this_file();
        let file = &mut self.files[index];
        file.is_of_use = true;
        file.newest = file.newest.max(time);
        file
    }

    pub fn leave_out(&mut self, why: &str) {
        let what = format!("all of {}", self.files[self.this_file()].name);
        self.records.also_lacks(&what, why);
    }

    pub fn take_row(&mut self, row: Row) {
        self.dated(None).rows.push(row);
    }

    pub fn take_description(&mut self, described: Described) {
        self.dated(described.pod.newest_time()).described.push(described);
    }

    pub fn take(&mut self, mut value: Value, kind_of_list: &str) -> Result<(), String> {
        self.count += 1;
        if value.get("items").is_some() {
            return Ok(());
        }
        // From `--output-watch-events`.
        if value["type"].is_string() && value["object"].is_object() {
            if value["type"] == "DELETED" && value["object"]["kind"] == "Pod" {
                let metadata: Metadata = decode(value["object"]["metadata"].clone(), "a pod")?;
                self.deleted.push((metadata.key(), metadata.uid));
            }
            return self.take(value["object"].take(), "");
        }
        let is_an_event = value.get("involvedObject").or(value.get("regarding")).is_some();
        match value["kind"].as_str().unwrap_or(kind_of_list) {
            "Pod" => self.take_pod(decode(value, "a pod")?),
            "" if value["spec"].get("containers").is_some() => {
                self.take_pod(decode(value, "a pod")?)
            }
            "" | "Event" if is_an_event => self.take_event(decode(value, "an event")?),
            "" | "Event" => self.take_audit(value)?,
            "Node" => self.take_node(decode(value, "a node")?),
            "Job" => self.take_job(decode(value, "a Job")?),
            kind if kind.ends_with("WebhookConfiguration") => {
                self.dated(None);
                self.records.webhooks.push(decode(value, "a webhook")?);
            }
            _ => {}
        }
        Ok(())
    }

    fn take_pod(&mut self, mut pod: Pod) {
        if pod.metadata.namespace.is_empty() {
            pod.metadata.namespace = "default".into();
        }
        if pod.metadata.name.is_empty() {
            pod.metadata.name = SOME_POD.into();
        }
        self.dated(pod.newest_time());
        self.add_pod(pod, self.this_file());
    }

    pub fn add_pod(&mut self, pod: Pod, file: usize) {
        let key = pod.metadata.key();
        if self.records.pods.get(&key).is_none_or(|known| !is_older(&pod, known)) {
            self.pod_origins.insert(key, file);
            self.records.add_pod(pod);
        }
    }

    fn take_event(&mut self, event: Event) {
        self.dated(event.last_seen());
        self.add_event(event, self.this_file());
    }

    pub fn add_event(&mut self, event: Event, file: usize) {
        let origins = match event.involved_object.kind.as_str() {
            "Pod" => Some(&mut self.pod_origins),
            "Job" => Some(&mut self.job_origins),
            _ => None,
        };
        if let Some(origins) = origins {
            origins.entry(event.involved_object.key()).or_insert(file);
        }
        self.records.add_event(event);
    }

    fn take_node(&mut self, node: Node) {
        let conditions = node.status.conditions.iter();
        self.dated(
            conditions.filter_map(|it| it.last_transition_time.max(it.last_heartbeat_time)).max(),
        );
        let known = self.records.nodes.get(&node.metadata.name).and_then(Option::as_ref);
        if known.is_none_or(|known| !node.metadata.is_older_than(&known.metadata)) {
            self.records.add_node(node);
        }
    }

    fn take_job(&mut self, job: Job) {
        let changes = job.status.conditions.iter().map(|it| it.last_transition_time);
        self.dated(changes.fold(job.metadata.creation_timestamp, Option::max));
        let key = job.metadata.key();
        if self.records.jobs.get(&key).is_none_or(|it| !job.metadata.is_older_than(&it.metadata)) {
            self.job_origins.insert(key, self.this_file());
            self.records.add_job(job);
        }
    }

    fn take_audit(&mut self, value: Value) -> Result<(), String> {
        for record in audit::records_in(value)? {
            // A log goes on after the pods beside it were saved, so it does not date them.
            if record.object_ref.resource == "events" && record.request_object.is_object() {
                if record.verb == "create" {
                    self.dated(None);
                    self.add_event(decode(record.request_object, "an event")?, self.this_file());
                }
            } else if record.object_ref.resource == "pods" {
                self.dated(None);
                self.audit.add(record);
            }
        }
        Ok(())
    }
}

/// A description has no version, so it goes by how far the pod has got.
fn is_older(pod: &Pod, other: &Pod) -> bool {
    let (ours, theirs) = (&pod.metadata, &other.metadata);
    if ours.is_older_than(theirs) || theirs.is_older_than(ours) {
        return ours.is_older_than(theirs);
    }
    let progress = |pod: &Pod| {
        let starts = pod.statuses().filter_map(|it| it.running_since().or(it.exit()?.finished_at));
        let stage = (pod.has_finished(), pod.is_terminating());
        (!pod.lacks_its_status(), pod.status.start_time, stage, starts.max(), !pod.is_described)
    };
    progress(pod) < progress(other)
}
