//! When each file was saved. With that, its ages become times and the records are complete.

use std::collections::{BTreeSet, HashMap};
use std::mem::take;

use jiff::{SignedDuration, Timestamp};

use super::contents::{Contents, FileContents, SOME_NAMESPACE, SOME_POD};
use super::describe::{Deletion, Described};
use super::rows::{About, Row};
use crate::command_line::Question;
use crate::error::Error;
use crate::objects::{Event, Key, Pod};
use crate::why::records::{Records, SavedAt};

/// Clocks differ, and people round.
const LEEWAY: SignedDuration = SignedDuration::from_mins(1);

/// A row with the kind and the key of its object.
type Placed = (&'static str, Key, Row);

pub fn settle(
    mut contents: Contents,
    question: &Question,
    namespace: Option<&str>,
) -> Result<Records, Error> {
    let described = contents.files.iter().flat_map(|file| &file.described);
    let mut pods: BTreeSet<_> = described.map(|it| it.pod.metadata.key()).collect();
    pods.extend(contents.records.pods.keys().cloned());
    let places = Places::new(&pods, question, namespace);

    let mut times = Vec::new();
    for (index, mut file) in take(&mut contents.files).into_iter().enumerate() {
        if !file.is_of_use {
            let why = "it has no pod, node, Job or event, and no audit record of a pod";
            contents.records.lacks(&file.name, why);
        }
        let rows: Vec<_> =
            take(&mut file.rows).into_iter().filter_map(|it| places.of(it)).collect();
        let saved = saved_at(&file, &rows, &contents.records, question.at)?;
        let events: Vec<_> = rows
            .into_iter()
            .map(|(kind, key, row)| row.into_event(kind, key, saved.earliest))
            .collect();
        let mut own_events = HashMap::<_, Vec<_>>::new();
        for event in &events {
            own_events.entry(event.involved_object.key()).or_default().push(event);
        }
        for described in file.described {
            if !described.is_whole {
                let why = "a description in it ends before its events";
                contents.records.also_lacks(&format!("all of {}", file.name), why);
            }
            let own = own_events.remove(&described.pod.metadata.key()).unwrap_or_default();
            contents.add_pod(complete(described, &own, saved.earliest), index);
        }
        events.into_iter().for_each(|event| contents.add_event(event, index));
        times.push(saved);
    }

    let Contents { mut records, audit, pod_origins, job_origins, deleted, .. } = contents;
    let timed = |(key, file): (Key, usize)| (key, times[file]);
    records.pods_saved = pod_origins.into_iter().map(timed).collect();
    records.jobs_saved = job_origins.into_iter().map(timed).collect();
    records.now = question
        .at
        .or(audit.newest)
        .or(times.iter().map(|it| it.earliest).max())
        .unwrap_or_default();
    audit.add_removals(&mut records);
    for (key, uid) in deleted {
        if records.pods.get(&key).is_some_and(|pod| pod.metadata.uid == uid) {
            records.past_pods.extend(records.pods.remove_entry(&key));
        }
    }
    Ok(records)
}

fn saved_at(
    file: &FileContents,
    rows: &[Placed],
    records: &Records,
    stated: Option<Timestamp>,
) -> Result<SavedAt, Error> {
    let described: HashMap<_, _> =
        file.described.iter().map(|it| (it.pod.metadata.key(), &it.pod)).collect();
    let by_a_row = |(kind, key, row): &Placed| {
        let pod =
            described.get(key).copied().or(records.pods.get(key)).filter(|_| *kind == "Pod")?;
        let later = pod.status.start_time.zip(row.least_time_on_the_node());
        later.and_then(|(start, age)| start.checked_add(age).ok()).max(pod.newest_time())
    };
    let by_a_deletion = |it: &Described| {
        let Deletion::PastGraceBy(late) = it.deletion? else { return None };
        let grace = SignedDuration::from_secs(it.pod.metadata.deletion_grace_period_seconds);
        it.pod.status.start_time?.checked_add(grace + late).ok()
    };
    let bounds = rows.iter().map(by_a_row).chain(file.described.iter().map(by_a_deletion));
    let proven = bounds.fold(file.newest, Option::max);
    let Some(stated) = stated else {
        let earliest = proven.unwrap_or(file.modified);
        return Ok(SavedAt { earliest, hint: Some(file.modified).filter(|it| *it > earliest) });
    };
    if let Some(newest) = file.newest.filter(|newest| newest.duration_since(stated) > LEEWAY) {
        let name = &file.name;
        return Err(Error::Input(format!(
            "{name} was saved after the time of --at: it has a record of {newest:.0}"
        )));
    }
    Ok(SavedAt { earliest: stated, hint: None })
}

/// Adds to a described pod what its events and the time tell.
fn complete(
    Described { mut pod, deletion, .. }: Described,
    events: &[&Event],
    now: Timestamp,
) -> Pod {
    pod.metadata.creation_timestamp = events.iter().filter_map(|it| it.first_seen()).min();
    let last = |reason: &str| events.iter().rfind(|event| event.reason == reason);
    let grace = SignedDuration::from_secs(pod.metadata.deletion_grace_period_seconds);
    pod.metadata.deletion_timestamp = deletion.and_then(|deletion| match deletion {
        Deletion::PastGraceBy(late) => now.checked_sub(late).ok(),
        Deletion::InGrace => {
            let told = last("Killing").and_then(|it| it.last_seen()?.checked_add(grace).ok());
            told.filter(|end| *end >= now).or(now.checked_add(grace).ok())
        }
    });
    let unscheduled = pod.status.conditions.iter_mut().find(|it| it.r#type == "PodScheduled");
    let is_the_schedulers =
        |it: &&&Event| it.reason == "FailedScheduling" && it.author() != "karpenter";
    if let Some((condition, event)) = unscheduled.zip(events.iter().rfind(is_the_schedulers)) {
        (condition.reason, condition.message) = ("Unschedulable".into(), event.message.clone());
    }
    pod
}

/// Finds the object of a row that lacks its name, or its namespace.
struct Places<'a> {
    /// By a pod's name. `None` if several have it.
    namespaces: HashMap<&'a str, Option<&'a str>>,
    usual_namespace: &'a str,
    usual_pod: Key,
}

impl<'a> Places<'a> {
    fn new(pods: &'a BTreeSet<Key>, question: &'a Question, namespace: Option<&'a str>) -> Self {
        let mut namespaces = HashMap::new();
        for Key { namespace, name } in pods {
            let known = namespaces.entry(name.as_str());
            known.and_modify(|it| *it = None).or_insert(Some(namespace.as_str()));
        }
        let asked = match &question.subjects[..] {
            [only] if !only.is_job => Some(only),
            _ => None,
        };
        let first = pods.first().map(|pod| pod.namespace.as_str());
        let shared = first.filter(|first| pods.iter().all(|pod| pod.namespace == *first));
        let usual_namespace = (asked.and_then(|it| it.namespace.as_deref()))
            .or(namespace)
            .or(shared)
            .unwrap_or(SOME_NAMESPACE);
        let usual_pod = match (pods.first(), asked) {
            (Some(only), _) if pods.len() == 1 => only.clone(),
            (None, Some(asked)) => asked.key(usual_namespace),
            _ => Key::new(usual_namespace, SOME_POD),
        };
        Self { namespaces, usual_namespace, usual_pod }
    }

    fn of(&self, row: Row) -> Option<Placed> {
        let (kind, key) = match &row.about {
            About::Other => return None,
            About::Untold => ("Pod", self.usual_pod.clone()),
            About::Object { kind, namespace, name } => {
                let of_that_pod = self.namespaces.get(name.as_str()).copied().flatten();
                let namespace =
                    namespace.as_deref().or(of_that_pod).unwrap_or(self.usual_namespace);
                (*kind, Key::new(namespace, name))
            }
        };
        Some((kind, key, row))
    }
}
