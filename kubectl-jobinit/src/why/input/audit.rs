//! Finds audit records in what log services export, and each pod's removal among them.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde_json::{Map, Value};

use super::contents::decode;
use crate::objects::{AuditRecord, Key, Pod};
use crate::why::records::Records;

/// The columns of AKS's tables `AKSAudit` and `AKSAuditAdmin`, and Kubernetes' names for them.
const AKS_TEXTS: [(&str, &str); 5] = [
    ("AuditId", "auditID"),
    ("Stage", "stage"),
    ("Verb", "verb"),
    ("RequestUri", "requestURI"),
    ("UserAgent", "userAgent"),
];
const AKS_OBJECTS: [(&str, &str); 5] = [
    ("User", "user"),
    ("ObjectRef", "objectRef"),
    ("ResponseStatus", "responseStatus"),
    ("RequestObject", "requestObject"),
    ("ResponseObject", "responseObject"),
];
const AKS_TIMES: [&str; 4] =
    ["RequestReceivedTime", "RequestReceivedTime [UTC]", "TimeGenerated", "TimeGenerated [UTC]"];
/// As the portal exports a time in English.
const PORTAL_TIME: &str = "%m/%d/%Y, %I:%M:%S%.f %p";

/// A log service puts each record into a field of its own records, often as a string.
pub fn records_in(value: Value) -> Result<Vec<AuditRecord>, String> {
    let has = |first, second| value.get(first).and(value.get(second)).is_some();
    let parts: Vec<_> = match value {
        _ if has("verb", "objectRef") => return Ok(vec![decode(value, "an audit record")?]),
        _ if has("Verb", "ObjectRef") => return Ok(vec![of_aks(&value)?]),
        _ if has("columns", "rows") => rows_of(value),
        _ if has("protoPayload", "logName") => {
            return Err("GKE's audit log has a format of its own, which is not read".into());
        }
        Value::Object(fields) => fields.into_values().collect(),
        Value::Array(items) => items,
        // CloudWatch cuts long records short, and one of those must not cost the rest.
        Value::String(text) => Vec::from_iter(serde_json_lenient::from_str(&text)),
        _ => Vec::new(),
    };
    let found: Result<Vec<_>, _> = parts.into_iter().map(records_in).collect();
    Ok(found?.into_iter().flatten().collect())
}

/// Azure's query API gives the columns' names once.
fn rows_of(mut table: Value) -> Vec<Value> {
    let (Value::Array(columns), Value::Array(rows)) =
        (table["columns"].take(), table["rows"].take())
    else {
        return Vec::new();
    };
    let names = || columns.iter().map(|it| it["name"].as_str().unwrap_or_default().to_owned());
    let named = |row| match row {
        Value::Array(cells) => Value::Object(names().zip(cells).collect()),
        other => other,
    };
    rows.into_iter().map(named).collect()
}

fn of_aks(row: &Value) -> Result<AuditRecord, String> {
    let mut fields = Map::new();
    for (column, field) in AKS_TEXTS {
        fields.insert(field.into(), row[column].clone());
    }
    for (column, field) in AKS_OBJECTS {
        // A string is JSON, or a word such as "None" or "skipped-too-big-size-object".
        let object = match &row[column] {
            Value::String(text) => serde_json_lenient::from_str(text).unwrap_or_default(),
            other => other.clone(),
        };
        fields.insert(field.into(), if object.is_object() { object } else { Value::Null });
    }
    let time = AKS_TIMES.iter().find_map(|column| row[column].as_str());
    Ok(AuditRecord {
        request_received_timestamp: time.map(aks_time).transpose()?,
        ..decode(fields.into(), "an audit record")?
    })
}

fn aks_time(text: &str) -> Result<Timestamp, String> {
    let in_english = |_| Offset::UTC.to_timestamp(DateTime::strptime(PORTAL_TIME, text)?);
    text.parse().or_else(in_english).map_err(|_| {
        format!("the time \"{text}\" is in no known form: export the table as JSON, or in English")
    })
}

#[derive(Default)]
pub struct AuditLog {
    /// Pods' creations and removals, each with the pod as the answer had it.
    requests: Vec<(AuditRecord, Option<Box<Pod>>)>,
    /// When each node was first heard of with a pod of that name.
    nodes: BTreeMap<Key, BTreeMap<String, Option<Timestamp>>>,
    pub newest: Option<Timestamp>,
}

impl AuditLog {
    pub fn add(&mut self, mut record: AuditRecord) {
        self.newest = self.newest.max(record.time());
        if let Some(node) = record.node() {
            let first = self.nodes.entry(record.key()).or_default().entry(node.into());
            let first = first.or_insert(record.time());
            *first = record.time().min(*first);
        }
        let response = record.response_object.take();
        if record.removes_a_pod() {
            let copy = serde_json::from_value::<Box<Pod>>(response).ok();
            let copy = copy.filter(|pod| pod.metadata.key() == record.key());
            self.requests.push((record, copy));
        } else if record.verb == "create" && record.object_ref.subresource.is_empty() {
            record.request_object = Value::Null;
            self.requests.push((record, None));
        }
    }

    pub fn add_removals(self, records: &mut Records) {
        let Self { mut requests, nodes, .. } = self;
        // A request is logged when it arrives too, and only its last record says if it was refused.
        let is_early = |record: &AuditRecord| record.stage == "RequestReceived";
        let answered: HashSet<_> =
            requests.iter().filter(|(it, _)| !is_early(it)).map(|(it, _)| it.id.clone()).collect();
        requests.retain(|(it, _)| it.took_effect() && !(is_early(it) && answered.contains(&it.id)));
        requests.retain(|(it, _)| {
            records.pods.get(&it.key()).is_none_or(|pod| !it.is_from_before(pod))
        });
        requests.sort_by_key(|(record, _)| record.time());
        let mut is_new = HashSet::new();
        for (record, copy) in requests {
            let key = record.key();
            if !record.removes_a_pod() {
                is_new.insert(key);
                continue;
            }
            // The first removal is the cause. Those after it repeat or confirm it.
            if is_new.remove(&key) || !records.removals.contains_key(&key) {
                records.past_pods.remove(&key);
                records.audited_nodes.remove(&key);
                records.removals.insert(key.clone(), record.clone());
            }
            let so_far =
                nodes.get(&key).into_iter().flatten().filter(|(_, it)| **it <= record.time());
            if let Some((node, _)) = so_far.max_by_key(|(_, first)| **first) {
                records.audited_nodes.insert(key.clone(), node.clone());
            }
            records.past_pods.extend(copy.map(|copy| (key, *copy)));
        }
        let saved_before_their_removal = records
            .pods
            .extract_if(.., |key, pod| records.removals.contains_key(key) && !pod.is_terminating());
        for (key, pod) in saved_before_their_removal {
            records.past_pods.entry(key).or_insert(pod);
        }
    }
}
