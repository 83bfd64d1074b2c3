//! `why -f`: objects and audit records from files, with no cluster.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::{fs, io};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::records::Records;
use super::{Answer, Shape, named};
use crate::command_line::{Options, Question, Subject};
use crate::error::Error;
use crate::objects::{AuditRecord, Key, Pod};

pub fn explain(question: &Question, options: &Options) -> Result<Answer, Error> {
    let mut reader =
        Reader { records: Records::new(options.access.kubectl_flags()), audit: Vec::new() };
    for path in &question.files {
        reader
            .read(path)
            .map_err(|why| Error::Input(format!("cannot read {}: {why}", path.display())))?;
    }
    let records = reader.finish();
    let namespace =
        options.selection.namespace.as_ref().filter(|_| !options.selection.all_namespaces);
    match &question.subjects[..] {
        [] => explain_all(&records, namespace),
        subjects => Ok(explain_named(&records, subjects, namespace)),
    }
}

fn explain_all(records: &Records, namespace: Option<&String>) -> Result<Answer, Error> {
    let is_chosen = |key: &Key| namespace.is_none_or(|it| *it == key.namespace);
    let pods: BTreeSet<_> = records.known_pods().into_iter().filter(is_chosen).collect();
    let jobs: BTreeSet<_> = records.known_jobs().into_iter().filter(is_chosen).collect();
    if pods.is_empty() && jobs.is_empty() {
        let place = namespace.map(|name| format!(" in namespace \"{name}\"")).unwrap_or_default();
        return Err(Error::Input(format!(
            "the input has no pod, no event of one and no audit record of one's removal{place}"
        )));
    }
    let mut answer = Answer::default();
    named::add(&mut answer, records, None, &pods);
    let jobs = jobs.iter().map(|job| records.diagnose_job(job));
    answer.jobs = jobs.filter(|job| job.stuck || pods.is_empty()).collect();
    if pods.len() == 1 && answer.jobs.is_empty() {
        return Ok(Answer { shape: Shape::OnePod, ..answer });
    }
    answer.items.retain(|diagnosis| !diagnosis.causes.is_empty());
    match answer.items.len() + answer.jobs.len() {
        1 => Ok(Answer { shape: Shape::Several, ..answer }),
        _ => Ok(Answer { unchecked: records.unchecked(), ..answer }),
    }
}

/// With no kubeconfig there is no usual namespace, so a bare name is looked for in all.
fn explain_named(records: &Records, subjects: &[Subject], namespace: Option<&String>) -> Answer {
    let mut answer = Answer { shape: named::shape_of(subjects), ..Answer::default() };
    for subject in subjects {
        let namespace = subject.namespace.as_ref().or(namespace);
        let mut keys = if subject.is_job { records.known_jobs() } else { records.known_pods() };
        keys.retain(|key| {
            key.name == subject.name && namespace.is_none_or(|it| *it == key.namespace)
        });
        if keys.is_empty() {
            let (kind, name) = (if subject.is_job { "Job" } else { "pod" }, &subject.name);
            answer
                .errors
                .push(Error::Unknown(format!("the input has nothing on the {kind} \"{name}\"")));
        } else if subject.is_job {
            keys.iter()
                .for_each(|job| named::add(&mut answer, records, Some(job), &records.pods_of(job)));
        } else {
            named::add(&mut answer, records, None, &keys);
        }
    }
    if answer.items.len() > 1 {
        answer.shape = Shape::Several;
    }
    answer
}

struct Reader {
    records: Records,
    /// Those about pods' creations and removals.
    audit: Vec<AuditRecord>,
}

fn decode<T: DeserializeOwned>(value: Value, kind: &str) -> Result<T, String> {
    serde_json::from_value(value).map_err(|error| format!("a {kind} in it is malformed: {error}"))
}

impl Reader {
    fn read(&mut self, path: &Path) -> Result<(), String> {
        let (text, saved) = load(path).map_err(|error| error.to_string())?;
        self.records.now = self.records.now.max(saved);
        if text.trim_start().starts_with(['{', '[']) {
            let mut values = serde_json::Deserializer::from_str(&text).into_iter();
            return values
                .try_for_each(|value| self.take(value.map_err(|error| error.to_string())?, ""));
        }
        // A list of pods is over the parser's budget, and a snippet could quote a secret.
        let options =
            serde_saphyr::options! { budget: None, with_snippet: false, strict_booleans: true };
        let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(&text, options)
            .map_err(|error| error.to_string())?;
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
            (value, _) if value.get("verb").is_some() => {
                self.take_audit(decode(value, "record")?)?
            }
            (value, "Pod") => self.take_pod(decode(value, "pod")?),
            (value, "" | "Event")
                if value.get("involvedObject").or(value.get("regarding")).is_some() =>
            {
                self.records.add_event(decode(value, "event")?);
            }
            (value, "") if value["spec"].get("containers").is_some() => {
                self.take_pod(decode(value, "pod")?)
            }
            (value, "Node") => self.records.add_node(decode(value, "node")?),
            (value, "Job") => self.records.add_job(decode(value, "Job")?),
            (value, kind) if kind.ends_with("WebhookConfiguration") => {
                self.records.webhooks.push(decode(value, "webhook")?)
            }
            _ => {}
        }
        Ok(())
    }

    fn take_pod(&mut self, mut pod: Pod) {
        if pod.metadata.namespace.is_empty() {
            pod.metadata.namespace = "default".into();
        }
        self.records.add_pod(pod);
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

    fn finish(mut self) -> Records {
        // A request is logged when it arrives too, and only its last record says if it was refused.
        let is_early = |record: &AuditRecord| record.stage == "RequestReceived";
        let answered: HashSet<_> =
            self.audit.iter().filter(|it| !is_early(it)).map(|it| it.id.clone()).collect();
        self.audit.retain(|it| it.took_effect() && !(is_early(it) && answered.contains(&it.id)));
        self.audit.sort_by_key(AuditRecord::time);
        let mut records = self.records;
        let mut is_new = HashSet::new();
        for mut record in self.audit {
            let key = Key::new(&record.object_ref.namespace, &record.object_ref.name);
            if !record.removes_a_pod() {
                is_new.insert(key);
                continue;
            }
            let copy = decode::<Pod>(record.response_object.take(), "pod")
                .ok()
                .filter(|it| it.metadata.key() == key);
            // The first removal is the cause. Those after it repeat or confirm it.
            if is_new.remove(&key) || !records.removals.contains_key(&key) {
                records.past_pods.remove(&key);
                records.removals.insert(key.clone(), record);
            }
            records.past_pods.extend(copy.map(|copy| (key, copy)));
        }
        if !records.pods.is_empty() {
            let now = records.now;
            records.lacks("the cluster", &format!("this goes by the input alone, as of {now:.0}"));
        }
        records
    }
}

/// With the time at which it was saved, which is what its ages count to.
fn load(path: &Path) -> io::Result<(String, Timestamp)> {
    if path == "-" {
        return Ok((io::read_to_string(io::stdin())?, Timestamp::now()));
    }
    let text = fs::read_to_string(path)?;
    Ok((text, fs::metadata(path)?.modified()?.try_into().map_err(io::Error::other)?))
}
