//! `release`: removes a finalizer from terminating pods whose node has vanished.
//!
//! This is the only code that writes to the cluster. Whatever it cannot be sure of, it leaves.

mod progress;
mod report;

use std::process::ExitCode;

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::cluster::{Cluster, Collection, paths};
use crate::command_line::{Options, Release};
use crate::error::Error;
use crate::objects::Pod;
use progress::Progress;
use report::{Item, Outcome, Report, terminating_seconds};

pub async fn run(
    cluster: &Cluster,
    request: &Release,
    options: &Options,
) -> Result<ExitCode, Error> {
    let pods = held_pods(cluster, request, options).await?;
    let mut progress = Progress::new(options.format, request.is_confirmed, &pods);
    let mut report = Report::default();
    for pod in &pods {
        let mut item = Item::of(pod, cluster.now());
        let objection = objection(cluster, request, pod).await;
        if let Some((Outcome::Spared, reason)) = objection {
            (item.outcome, item.detail) = (Outcome::Spared, reason);
            progress.spare(&item);
            report.spared.push(item);
            continue;
        }
        // Before the removal, since the runner's ID goes with the pod, and we may be interrupted.
        progress.begin(&item, objection.is_none())?;
        (item.outcome, item.detail) = match objection {
            Some(failure) => failure,
            None if request.is_confirmed => release(cluster, pod).await,
            None => (Outcome::WouldRelease, "would be released".into()),
        };
        progress.end(&item)?;
        match item.outcome {
            Outcome::Spared => report.spared.push(item),
            _ => report.items.push(item),
        }
    }
    progress.finish(&report)?;
    let has_failed = report.items.iter().any(|item| item.outcome == Outcome::Failed);
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// The terminating pods that have one of the finalizers.
async fn held_pods(
    cluster: &Cluster,
    request: &Release,
    options: &Options,
) -> Result<Vec<Pod>, Error> {
    let scope = cluster.scope(&options.selection);
    let (mut held, mut is_empty) = (Vec::new(), true);
    let keep = |pod: Pod| {
        is_empty = false;
        if pod.is_terminating()
            && pod.metadata.finalizers.iter().any(|it| request.finalizers.contains(it))
        {
            held.push(pod);
        }
    };
    cluster.list(&Collection::selected_pods(scope, &options.selection), keep).await?;
    if let Some(namespace) = scope.filter(|_| is_empty) {
        cluster.require_namespace(namespace).await?;
    }
    Ok(held)
}

async fn objection(cluster: &Cluster, request: &Release, pod: &Pod) -> Option<(Outcome, String)> {
    if let Some(reason) = reason_to_spare(pod, request, cluster.now()) {
        return Some((Outcome::Spared, reason));
    }
    // Anew for each pod, since a node can come back while we work.
    match has_vanished(cluster, &pod.spec.node_name).await {
        Ok(true) => None,
        Ok(false) => Some((Outcome::Spared, "its node exists".into())),
        Err(error) => Some((Outcome::Failed, format!("could not check its node: {error}"))),
    }
}

async fn release(cluster: &Cluster, pod: &Pod) -> (Outcome, String) {
    match remove_finalizers(cluster, pod).await {
        Ok(()) if pod.awaits_its_kubelet() => {
            (Outcome::Released, "released; Kubernetes deletes it within about a minute".into())
        }
        Ok(()) => (Outcome::Released, "released".into()),
        Err(error) if error.code() == Some(Error::NOT_FOUND) => {
            (Outcome::Spared, "it has gone meanwhile".into())
        }
        Err(error) if error.code() == Some(Error::UNPROCESSABLE) => (
            Outcome::Failed,
            format!("it has changed since it was judged, or a policy refuses: {error}"),
        ),
        Err(error) => (Outcome::Failed, format!("not released: {error}")),
    }
}

fn reason_to_spare(pod: &Pod, request: &Release, now: Timestamp) -> Option<String> {
    if let Some(other) = pod.metadata.finalizers.iter().find(|it| !request.finalizers.contains(it))
    {
        return Some(format!("the finalizer {other} holds it too"));
    }
    if pod.spec.node_name.is_empty() {
        return Some("it never had a node".into());
    }
    if terminating_seconds(pod, now).unsigned_abs() < request.older_than.as_secs() {
        return Some("it has not been terminating for --older-than".into());
    }
    None
}

/// Only the API server's word on this very node counts. A gateway's 404 does not name it.
async fn has_vanished(cluster: &Cluster, node: &str) -> Result<bool, Error> {
    match cluster.get::<IgnoredAny>(&paths::node(node)).await {
        Ok(_) => Ok(false),
        Err(Error::Refused { code: Error::NOT_FOUND, message })
            if message.contains(&format!("\"{node}\"")) =>
        {
            Ok(true)
        }
        Err(error) => Err(error),
    }
}

/// The API server applies all of the patch or none. A pod's node and its deletion cannot change, so
/// the two tests cover all that was judged.
async fn remove_finalizers(cluster: &Cluster, pod: &Pod) -> Result<(), Error> {
    let patch = json!([
        {"op": "test", "path": "/metadata/uid", "value": pod.metadata.uid},
        {"op": "test", "path": "/metadata/finalizers", "value": pod.metadata.finalizers},
        {"op": "remove", "path": "/metadata/finalizers"},
    ]);
    cluster.patch(&paths::pod(&pod.metadata.key()), &patch).await
}
