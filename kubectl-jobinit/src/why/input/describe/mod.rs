//! The output of `kubectl describe pod`, up to its events.
//!
//! It goes by the labels more than by their indentation, which a paste may have lost.

mod containers;
mod entries;

use std::io;

use jiff::SignedDuration;
use serde_json::{Map, Value};

use super::contents::SOME_NAMESPACE;
use super::lines::Lines;
use super::rows::age;
use crate::objects::{Condition, ContainerStatus, Pod, Reference};
use containers::{containers, memory_limit};
use entries::{Entry, read_entries, time};

const HEADINGS: [&str; 13] = [
    "Labels",
    "Annotations",
    "Status",
    "Resources",
    "Init Containers",
    "Containers",
    "Ephemeral Containers",
    "Readiness Gates",
    "Conditions",
    "Volumes",
    "QoS Class",
    "Tolerations",
    "Events",
];

pub struct Described {
    /// With no deletion timestamp yet.
    pub pod: Pod,
    pub deletion: Option<Deletion>,
    pub is_whole: bool,
}

#[derive(Clone, Copy)]
pub enum Deletion {
    /// "lasts" counts from the end of the grace period, and is `<invalid>` before that.
    InGrace,
    PastGraceBy(SignedDuration),
}

/// `None` if it describes something else.
pub fn read(lines: &mut Lines) -> io::Result<Option<Described>> {
    let entries = read_entries(lines)?;
    let is_heading = |entry: &Entry| entry.indent == 0 && HEADINGS.contains(&entry.label());
    let has = |label| entries.iter().any(|entry| entry.indent == 0 && entry.label() == label);
    if !has("Node") && !has("Containers") {
        return Ok(None);
    }
    let pod = Pod { is_described: true, ..Pod::default() };
    let mut described = Described { pod, deletion: None, is_whole: has("Events") };
    described.pod.metadata.namespace = SOME_NAMESPACE.into();
    for part in entries.chunk_by(|_, next| !is_heading(next)) {
        described.take_part(part)?;
    }
    described.infer_the_rest();
    Ok(Some(described))
}

impl Described {
    fn take_part(&mut self, part: &[Entry]) -> io::Result<()> {
        let Pod { metadata, spec, status, .. } = &mut self.pod;
        let [heading, body @ ..] = part else { return Ok(()) };
        let (label, first) = heading.parts();
        let lines = || [first].into_iter().chain(body.iter().map(|entry| entry.text.as_str()));
        match label {
            "Name" | "Status" => part.iter().try_for_each(|entry| self.take_field(entry))?,
            "Labels" => {
                let labels = lines().filter_map(|line| line.split_once('='));
                metadata.labels = labels.map(|(key, value)| (key.into(), value.into())).collect();
            }
            "Annotations" => metadata.annotations = serde_json::from_value(annotations(lines()))?,
            "Resources" => spec.resources.limits.memory = memory_limit(body),
            "Init Containers" => {
                (spec.init_containers, status.init_container_statuses) = containers(body)?;
            }
            "Containers" => (spec.containers, status.container_statuses) = containers(body)?,
            "Conditions" => status.conditions = body.iter().filter_map(condition).collect(),
            _ => {}
        }
        Ok(())
    }

    fn take_field(&mut self, entry: &Entry) -> io::Result<()> {
        let Pod { metadata, spec, status, .. } = &mut self.pod;
        let (label, value) = entry.parts();
        match label {
            "Name" => metadata.name = value.into(),
            "Namespace" => metadata.namespace = value.into(),
            "Priority" => spec.priority = value.parse().unwrap_or(0),
            "Priority Class Name" => spec.priority_class_name = value.into(),
            "Node" if value != "<none>" => spec.node_name = value.split('/').take(1).collect(),
            "Start Time" => status.start_time = time(value)?,
            "Status" => match value.strip_prefix("Terminating") {
                Some(rest) => {
                    let lasts =
                        rest.strip_prefix(" (lasts ").and_then(|it| age(it.strip_suffix(')')?));
                    self.deletion = Some(lasts.map_or(Deletion::InGrace, Deletion::PastGraceBy));
                }
                None => status.phase = value.into(),
            },
            "Termination Grace Period" => {
                let seconds = value.trim_end_matches('s').parse::<u32>().unwrap_or(0).into();
                metadata.deletion_grace_period_seconds = seconds;
                spec.termination_grace_period_seconds = seconds;
            }
            "Reason" => status.reason = value.into(),
            "Message" => status.message = value.into(),
            "NominatedNodeName" => status.nominated_node_name = value.into(),
            "Controlled By" => {
                metadata.owner_references.extend(value.split_once('/').map(|(kind, name)| {
                    Reference { kind: kind.into(), name: name.into(), ..Default::default() }
                }))
            }
            _ => {}
        }
        Ok(())
    }

    fn infer_the_rest(&mut self) {
        let pod = &mut self.pod;
        if self.deletion.is_some() && !pod.spec.containers.is_empty() {
            let has_run = pod.status.container_statuses.iter().any(ContainerStatus::has_run);
            pod.status.phase = if has_run { "Running" } else { "Pending" }.into();
        }
        // Only a native sidecar lets a later container start before it has succeeded.
        let statuses: Vec<_> = pod.statuses().cloned().collect();
        for container in &mut pod.spec.init_containers {
            let mut from_it = statuses.iter().skip_while(|status| status.name != container.name);
            let has_succeeded =
                from_it.next().and_then(ContainerStatus::exit).is_some_and(|it| it.exit_code == 0);
            if !has_succeeded && from_it.any(ContainerStatus::has_run) {
                container.restart_policy = "Always".into();
            }
        }
    }
}

/// A long value is on the line after its key.
fn annotations<'a>(lines: impl Iterator<Item = &'a str>) -> Value {
    let mut found = Map::new();
    let mut lines = lines.peekable();
    while let Some(line) = lines.next() {
        let below = || Some((line.strip_suffix(':')?, *lines.peek()?));
        if let Some((key, value)) = line.split_once(": ").or_else(below) {
            found.insert(key.into(), value.into());
        }
    }
    found.into()
}

fn condition(entry: &Entry) -> Option<Condition> {
    match entry.text.split_whitespace().collect::<Vec<_>>()[..] {
        [r#type, status @ ("True" | "False" | "Unknown")] => {
            Some(Condition { r#type: r#type.into(), status: status.into(), ..Condition::default() })
        }
        _ => None,
    }
}
