//! Follows the leads from pods and their events to the rest of the evidence.

use std::collections::BTreeSet;

use super::records::Records;
use crate::cluster::{Cluster, Collection, Scope, paths};
use crate::objects::{Event, Job, Key, WebhookConfiguration};

pub const EVENTS: &str = "the events";
const NODE_EVENTS: &str = "the node's events";
const JOB: &str = "the Job";
/// Above this many objects of a kind, one list costs less than a request for each.
const FEW: usize = 10;

/// The records already hold these pods, with their own events and their Jobs'.
pub async fn follow_leads(
    cluster: &Cluster,
    records: &mut Records,
    pods: &BTreeSet<Key>,
    scope: Scope<'_>,
) {
    let leads: Vec<_> = pods.iter().map(|pod| records.facts(pod).leads()).collect();
    let nodes: BTreeSet<_> = leads.iter().filter_map(|it| it.node.as_deref()).collect();
    for name in &nodes {
        if !records.nodes.contains_key(*name) && records.why_unchecked("the node").is_none() {
            let found = cluster.find(&paths::node(name)).await;
            if let Some(node) = records.tried("the node", found) {
                records.nodes.insert(name.to_string(), node);
            }
        }
    }
    // The events of all namespaces include the nodes'.
    if scope.is_some() {
        node_events(cluster, records, &nodes).await;
    }
    for rival in leads.iter().filter_map(|it| it.rival.as_ref()).collect::<BTreeSet<_>>() {
        let found = cluster.find(&paths::pod(rival)).await;
        if let Some(Some(rival)) = records.tried("the pod that preempted it", found) {
            records.add_pod(rival);
        }
    }
    let owners = pods.iter().filter_map(|pod| records.job_of(pod)).collect();
    jobs(cluster, records, &owners, scope).await;
    let held = pods.iter().filter_map(|pod| records.pods.get(pod));
    if held.into_iter().any(|pod| pod.is_terminating() && !pod.metadata.finalizers.is_empty()) {
        webhooks(cluster, records).await;
    }
    records.now = cluster.now();
}

pub async fn events(
    cluster: &Cluster,
    records: &mut Records,
    query: Collection,
    is_wanted: impl Fn(&Event) -> bool,
) {
    let keep = |event: Event| {
        if is_wanted(&event) {
            records.add_event(event);
        }
    };
    let listed = cluster.list(&query, keep).await;
    records.tried(EVENTS, listed);
}

async fn node_events(cluster: &Cluster, records: &mut Records, nodes: &BTreeSet<&str>) {
    let queries: Vec<_> = match nodes.len() {
        0..=FEW => nodes.iter().map(|name| Collection::node_events(Some(name))).collect(),
        _ => vec![Collection::node_events(None)],
    };
    for query in queries {
        let keep = |event: Event| {
            if nodes.contains(event.involved_object.name.as_str()) {
                records.add_event(event);
            }
        };
        let listed = cluster.list(&query, keep).await;
        records.tried(NODE_EVENTS, listed);
    }
}

pub async fn jobs(
    cluster: &Cluster,
    records: &mut Records,
    wanted: &BTreeSet<Key>,
    scope: Scope<'_>,
) {
    let missing: BTreeSet<_> =
        wanted.iter().filter(|job| !records.jobs.contains_key(job)).collect();
    if missing.len() > FEW {
        let keep = |job: Job| {
            if missing.contains(&job.metadata.key()) {
                records.add_job(job);
            }
        };
        let listed = cluster.list(&Collection::jobs(scope), keep).await;
        records.tried(JOB, listed);
        return;
    }
    for key in missing {
        let found = cluster.find(&paths::job(key)).await;
        if let Some(Some(job)) = records.tried(JOB, found) {
            records.add_job(job);
        }
    }
}

async fn webhooks(cluster: &Cluster, records: &mut Records) {
    records.webhooks.clear();
    for query in Collection::webhooks() {
        let listed =
            cluster.list(&query, |it: WebhookConfiguration| records.webhooks.push(it)).await;
        records.tried("the admission webhooks", listed);
    }
}
