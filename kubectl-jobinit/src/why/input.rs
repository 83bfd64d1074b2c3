//! Reads the files of `why -f` into records.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::records::Records;
use crate::error::Error;
use crate::objects::{AuditRecord, Pod};

pub fn read(paths: &[PathBuf], kubectl_flags: String) -> Result<Records, Error> {
    let mut reader = Reader { records: Records::new(kubectl_flags), ..Reader::default() };
    for path in paths {
        reader
            .read(path)
            .map_err(|why| Error::Input(format!("cannot read {}: {why}", path.display())))?;
    }
    let Reader { mut records, audit, saved, pods_saved } = reader;
    // An audit log that was fetched the next morning must not make the pods older.
    records.now = pods_saved.unwrap_or(saved);
    add_removals(&mut records, audit);
    if !records.pods.is_empty() {
        let caveat = format!(
            "this goes by the input alone, as of {:.0}. If its pods were saved before then, their \
             ages are too long",
            records.now
        );
        records.lacks("the cluster", &caveat);
    }
    Ok(records)
}

#[derive(Default)]
struct Reader {
    records: Records,
    /// Those about pods' creations and removals.
    audit: Vec<AuditRecord>,
    /// When the file at hand was saved, and the latest file that had a pod.
    saved: Timestamp,
    pods_saved: Option<Timestamp>,
}

fn decode<T: DeserializeOwned>(value: Value, what: &str) -> Result<T, String> {
    serde_json::from_value(value).map_err(|error| format!("{what} in it is malformed: {error}"))
}

impl Reader {
    fn read(&mut self, path: &Path) -> Result<(), String> {
        let (text, saved) = load(path).map_err(|error| error.to_string())?;
        self.saved = saved;
        if text.trim_start().starts_with(['{', '[']) {
            let mut values = serde_json::Deserializer::from_str(&text).into_iter();
            return values
                .try_for_each(|value| self.take(value.map_err(|error| error.to_string())?, ""));
        }
        // A list of pods is over the parser's budget, and a snippet could quote a secret.
        let options =
            serde_saphyr::options! { budget: None, with_snippet: false, strict_booleans: true };
        let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(&text, options)
            .map_err(|error| format!("it is not the output of `kubectl get -o yaml`: {error}"))?;
        documents.into_iter().try_for_each(|document| self.take(document, ""))
    }

    /// The items of a `PodList` have no kind of their own.
    fn take(&mut self, mut value: Value, kind_of_list: &str) -> Result<(), String> {
        let kind = value["kind"].as_str().unwrap_or(kind_of_list).to_owned();
        if let Some(items) = value.get_mut("items") {
            return self.take(items.take(), kind.trim_end_matches("List"));
        }
        match (value, kind.as_str()) {
            (Value::Array(items), _) => {
                items.into_iter().try_for_each(|item| self.take(item, &kind))?
            }
            (value, "Pod") => self.take_pod(decode(value, "a pod")?),
            (value, "" | "Event")
                if value.get("involvedObject").or(value.get("regarding")).is_some() =>
            {
                self.records.add_event(decode(value, "an event")?);
            }
            (value, "") if value["spec"].get("containers").is_some() => {
                self.take_pod(decode(value, "a pod")?)
            }
            (value, "" | "Event") => self.look_for_audit(value)?,
            (value, "Node") => self.records.add_node(decode(value, "a node")?),
            (value, "Job") => self.records.add_job(decode(value, "a Job")?),
            (value, kind) if kind.ends_with("WebhookConfiguration") => {
                self.records.webhooks.push(decode(value, "a webhook")?)
            }
            _ => {}
        }
        Ok(())
    }

    fn take_pod(&mut self, mut pod: Pod) {
        if pod.metadata.namespace.is_empty() {
            pod.metadata.namespace = "default".into();
        }
        self.pods_saved = self.pods_saved.max(Some(self.saved));
        self.records.add_pod(pod);
    }

    /// A log service puts each record into a field of its own records, often as a string.
    fn look_for_audit(&mut self, value: Value) -> Result<(), String> {
        match value {
            _ if value.get("verb").and(value.get("objectRef")).is_some() => {
                self.take_audit(decode(value, "an audit record")?)
            }
            Value::Object(fields) => {
                fields.into_values().try_for_each(|field| self.look_for_audit(field))
            }
            Value::Array(items) => items.into_iter().try_for_each(|item| self.look_for_audit(item)),
            // CloudWatch cuts long records short, and one of those must not cost the rest.
            Value::String(text) => {
                serde_json::from_str(&text).map_or(Ok(()), |inner| self.look_for_audit(inner))
            }
            _ => Ok(()),
        }
    }

    fn take_audit(&mut self, record: AuditRecord) -> Result<(), String> {
        let is_creation = record.verb == "create" && record.object_ref.subresource.is_empty();
        match record.object_ref.resource.as_str() {
            "events" if is_creation && record.request_object.is_object() => {
                self.take(record.request_object, "Event")?
            }
            "pods" if is_creation || record.removes_a_pod() => self.audit.push(record),
            _ => {}
        }
        Ok(())
    }
}

fn add_removals(records: &mut Records, mut audit: Vec<AuditRecord>) {
    // A request is logged when it arrives too, and only its last record says if it was refused.
    let is_early = |record: &AuditRecord| record.stage == "RequestReceived";
    let answered: HashSet<_> =
        audit.iter().filter(|it| !is_early(it)).map(|it| it.id.clone()).collect();
    audit.retain(|it| it.took_effect() && !(is_early(it) && answered.contains(&it.id)));
    audit.retain(|it| records.pods.get(&it.key()).is_none_or(|pod| !it.is_from_before(pod)));
    audit.sort_by_key(AuditRecord::time);
    let mut is_new = HashSet::new();
    for mut record in audit {
        let key = record.key();
        if !record.removes_a_pod() {
            is_new.insert(key);
            continue;
        }
        let copy = serde_json::from_value::<Pod>(record.response_object.take())
            .ok()
            .filter(|it| it.metadata.key() == key);
        // The first removal is the cause. Those after it repeat or confirm it.
        if is_new.remove(&key) || !records.removals.contains_key(&key) {
            records.past_pods.remove(&key);
            records.removals.insert(key.clone(), record);
        }
        records.past_pods.extend(copy.map(|copy| (key, copy)));
    }
    let saved_before_their_removal = records
        .pods
        .extract_if(.., |key, pod| records.removals.contains_key(key) && !pod.is_terminating());
    for (key, pod) in saved_before_their_removal {
        records.past_pods.entry(key).or_insert(pod);
    }
}

/// With the time at which it was saved, which is what its ages count to.
fn load(path: &Path) -> io::Result<(String, Timestamp)> {
    if path == "-" {
        return Ok((text_of(io::stdin())?, Timestamp::now()));
    }
    let file = File::open(path)?;
    let saved = file.metadata()?.modified()?.try_into().map_err(io::Error::other)?;
    Ok((text_of(file)?, saved))
}

/// PowerShell's `>` writes UTF-16, and Notepad may add a byte-order mark.
fn text_of(bytes: impl Read) -> io::Result<String> {
    io::read_to_string(DecodeReaderBytesBuilder::new().build(bytes))
}
