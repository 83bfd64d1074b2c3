//! `why`: gathers the facts, and prints their diagnosis.

use std::collections::HashMap;

use serde::Serialize;

use crate::cluster::{Cluster, Collection};
use crate::command_line::Options;
use crate::diagnosis::{Cause, Diagnosis, Facts, NodeFact, diagnose};
use crate::error::Error;
use crate::objects::{Event, Node, Pod};
use crate::output;

pub async fn explain(cluster: &Cluster, name: &str, options: &Options) -> Result<(), Error> {
    let namespace = &cluster.namespace;
    let pod: Option<Pod> = cluster.find(&format!("namespaces/{namespace}/pods/{name}")).await?;
    let (node, events) = tokio::join!(node_of(cluster, pod.as_ref()), events_of(cluster, name));
    if pod.is_none() && events.as_ref().map_or(true, Vec::is_empty) {
        let events = match events {
            Ok(_) => "no event names one (events last an hour by default)".into(),
            Err(error) => format!("could not check the events: {error}"),
        };
        let message = format!("no pod \"{name}\" in namespace \"{namespace}\", and {events}");
        return Err(Error::UnknownPod(message));
    }
    let mut diagnosis = diagnose(&Facts {
        namespace,
        name,
        pod: pod.as_ref(),
        node: match &node {
            Ok(Some(node)) => NodeFact::Found(node),
            Ok(None) => NodeFact::Absent,
            Err(_) => NodeFact::Unchecked,
        },
        events: events.as_deref().unwrap_or_default(),
        now: cluster.now(),
        kubectl: &options.kubectl(),
    });
    diagnosis.unchecked.extend(node.err().map(|error| format!("the node: {error}")));
    diagnosis.unchecked.extend(events.err().map(|error| format!("the events: {error}")));
    if options.json { output::json(&diagnosis) } else { print(&diagnosis) }
}

async fn node_of(cluster: &Cluster, pod: Option<&Pod>) -> Result<Option<Node>, Error> {
    match pod.map_or("", |pod| &pod.spec.node_name) {
        "" => Ok(None),
        name => cluster.find(&format!("nodes/{name}")).await,
    }
}

async fn events_of(cluster: &Cluster, pod: &str) -> Result<Vec<Event>, Error> {
    let about_the_pod = Collection::at(format!("namespaces/{}/events", cluster.namespace))
        .with("fieldSelector", &format!("involvedObject.kind=Pod,involvedObject.name={pod}"));
    let mut events = Vec::new();
    cluster.list(&about_the_pod, |event| events.push(event)).await?;
    Ok(events)
}

fn print(diagnosis: &Diagnosis) -> Result<(), Error> {
    let Diagnosis { namespace, name, state, causes, unchecked, .. } = diagnosis;
    output::line(&format!("{namespace}/{name} {state}."))?;
    if causes.is_empty() {
        output::line("Nothing that was checked shows a fault.")?;
    }
    for cause in causes {
        output::line("")?;
        output::line(&format!("Cause: {}", cause.summary))?;
        for evidence in &cause.evidence {
            output::line(&format!("  - {evidence}"))?;
        }
        for step in &cause.steps {
            output::line(&format!("  {}", step.advice))?;
            if let Some(command) = &step.command {
                output::line(&format!("      {command}"))?;
            }
        }
    }
    if !unchecked.is_empty() {
        output::line("")?;
    }
    unchecked.iter().try_for_each(|what| output::line(&format!("Could not check {what}")))
}

#[derive(Serialize)]
struct StuckPods {
    items: Vec<Diagnosis>,
    unchecked: Vec<String>,
}

/// Two lists, however many pods there are. Events would add nothing to a line.
pub async fn list_stuck(cluster: &Cluster, options: &Options) -> Result<(), Error> {
    let mut pods = Vec::new();
    let keep_unless_done = |pod: Pod| {
        if pod.is_terminating() || !pod.has_finished() {
            pods.push(pod);
        }
    };
    cluster.list(&cluster.pods(options), keep_unless_done).await?;
    let now = cluster.now();

    // After the pods, so that no pod's node is too new for the list.
    let mut nodes = HashMap::new();
    let mut unchecked = Vec::new();
    if pods.iter().any(|pod| !pod.spec.node_name.is_empty()) {
        let keep = |node: Node| drop(nodes.insert(node.metadata.name.clone(), node));
        let listed = cluster.list(&Collection::at("nodes"), keep).await;
        unchecked.extend(listed.err().map(|error| format!("the nodes: {error}")));
    }

    let kubectl = &options.kubectl();
    let diagnoses = pods.iter().map(|pod| {
        let node = match nodes.get(&pod.spec.node_name) {
            Some(node) => NodeFact::Found(node),
            None if unchecked.is_empty() => NodeFact::Absent,
            None => NodeFact::Unchecked,
        };
        let (namespace, name) = (&pod.metadata.namespace, &pod.metadata.name);
        diagnose(&Facts { namespace, name, pod: Some(pod), node, events: &[], now, kubectl })
    });
    let items = diagnoses.filter(|diagnosis| diagnosis.stuck).collect();
    let stuck = StuckPods { items, unchecked };
    for what in &stuck.unchecked {
        output::note(&format!("Could not check {what}"));
    }
    if options.json {
        return output::json(&stuck);
    }
    if stuck.items.is_empty() {
        output::note(&match options.all_namespaces {
            true => "No stuck pods found.".into(),
            false => format!("No stuck pods found in namespace {}.", cluster.namespace),
        });
    }
    print_lines(&stuck.items, options.all_namespaces)
}

fn print_lines(stuck: &[Diagnosis], with_namespace: bool) -> Result<(), Error> {
    let widest = |field: fn(&Diagnosis) -> &String| stuck.iter().map(|it| field(it).len()).max();
    let namespace_width = widest(|it| &it.namespace).unwrap_or_default();
    let name_width = widest(|it| &it.name).unwrap_or_default();
    stuck.iter().try_for_each(|Diagnosis { namespace, name, causes, .. }| {
        let holds = causes.iter().filter(|cause| cause.holds_the_pod);
        let why =
            holds.map(|Cause { summary, .. }| summary.as_str()).collect::<Vec<_>>().join("; ");
        output::line(&match with_namespace {
            true => format!("{namespace:namespace_width$}   {name:name_width$}   {why}"),
            false => format!("{name:name_width$}   {why}"),
        })
    })
}
