//! `why` with no name. It reads in pages, and keeps only the pods that may be stuck.

use std::collections::BTreeSet;

use super::Answer;
use super::gather::{self, EVENTS};
use super::records::Records;
use crate::cluster::{Cluster, Collection, Scope};
use crate::command_line::Options;
use crate::diagnosis::{Facts, NodeFact, may_be_stuck};
use crate::error::Error;
use crate::objects::{Event, Key, Pod};

pub async fn list(cluster: &Cluster, options: &Options) -> Result<Answer, Error> {
    let (selection, scope) = (&options.selection, cluster.scope(&options.selection));
    let mut records = Records::new(options.access.kubectl_flags());
    let has_nodes = read_nodes(cluster, &mut records).await?;

    let mut checked = 0;
    let keep = |pod: Pod| {
        checked += 1;
        let node = match records.node(&pod.spec.node_name) {
            // It may only be newer than the list, so `follow_leads` asks for it by name.
            NodeFact::Unchecked if has_nodes => NodeFact::Absent,
            node => node,
        };
        if may_be_stuck(&Facts { pod: Some(&pod), node, now: cluster.now(), ..Facts::default() }) {
            records.add_pod(pod);
        }
    };
    cluster.list(&Collection::selected_pods(scope, selection), keep).await?;
    if checked == 0 {
        explain_the_emptiness(cluster, &mut records, scope, selection.has_selector()).await?;
    }

    let suspects: BTreeSet<_> = records.pods.keys().cloned().collect();
    let mut refused = read_events(cluster, &mut records, &suspects, scope).await;
    // A selector is about pods, and these Jobs may have none.
    refused.retain(|_| !selection.has_selector());
    gather::jobs(cluster, &mut records, &refused, scope).await;
    gather::follow_leads(cluster, &mut records, &suspects, scope).await;
    refused.retain(|job| records.diagnose_job(job).stuck);
    for job in &refused {
        // It may have created a pod since, which only its other events show.
        let own = Collection::events_of(&job.namespace, "Job", Some(&job.name));
        gather::events(cluster, &mut records, own, |_| true).await;
    }

    let pods = suspects.iter().map(|pod| records.diagnose_pod(pod));
    let jobs = refused.iter().map(|job| records.diagnose_job(job));
    Ok(Answer {
        items: pods.filter(|diagnosis| diagnosis.stuck).collect(),
        jobs: jobs.filter(|diagnosis| diagnosis.stuck).collect(),
        checked,
        unchecked: records.unchecked(),
        ..Answer::default()
    })
}

/// Returns whether they could be read.
async fn read_nodes(cluster: &Cluster, records: &mut Records) -> Result<bool, Error> {
    match cluster.list(&Collection::nodes(), |node| records.add_node(node)).await {
        Err(error) if error.code().is_some_and(|code| code != Error::UNAUTHORIZED) => {
            records.lacks("the nodes", &error.to_string());
            Ok(false)
        }
        listed => listed.map(|_| true),
    }
}

/// No pods is not the same as no stuck pods.
async fn explain_the_emptiness(
    cluster: &Cluster,
    records: &mut Records,
    scope: Scope<'_>,
    has_selector: bool,
) -> Result<(), Error> {
    let place = match scope {
        None => "the cluster".into(),
        Some(name) if cluster.require_namespace(name).await? => format!("namespace {name}"),
        Some(name) => format!("namespace {name}, if it exists,"),
    };
    let which = if has_selector { " that the selector matches" } else { "" };
    records.lacks("any pod", &format!("{place} has no pods{which}"));
    Ok(())
}

/// Keeps the events that bear on the suspects. Returns the Jobs that were refused a pod.
async fn read_events(
    cluster: &Cluster,
    records: &mut Records,
    suspects: &BTreeSet<Key>,
    scope: Scope<'_>,
) -> BTreeSet<Key> {
    let nodes: BTreeSet<_> = records.pods.values().map(|pod| pod.spec.node_name.clone()).collect();
    let owners: BTreeSet<_> = suspects.iter().filter_map(|pod| records.job_of(pod)).collect();
    let mut refused = BTreeSet::new();
    let keep = |event: Event| {
        let about = event.involved_object.key();
        let is_wanted = match event.involved_object.kind.as_str() {
            "Pod" => suspects.contains(&about),
            "Node" => nodes.contains(&about.name),
            "Job" if event.reason == "FailedCreate" => {
                refused.insert(about);
                true
            }
            "Job" => owners.contains(&about),
            _ => false,
        };
        if is_wanted {
            records.add_event(event);
        }
    };
    let listed = cluster.list(&Collection::events(scope), keep).await;
    records.tried(EVENTS, listed);
    refused
}
