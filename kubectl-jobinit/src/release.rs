//! `release`: removes a finalizer from terminating pods whose node has vanished.
//!
//! This is the only code that writes to the cluster. Whatever it cannot be sure of, it leaves.

use std::collections::BTreeSet;
use std::process::ExitCode;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::cluster::{Cluster, Collection, paths};
use crate::command_line::{Format, Options, Release};
use crate::diagnosis::finalizers::skipped_without;
use crate::error::Error;
use crate::objects::{Pod, seconds_between};
use crate::output;
use crate::text::{counted, span};

#[derive(Default, Serialize)]
struct Report {
    items: Vec<Item>,
    /// Pods that have the finalizer, and that it must not touch.
    spared: Vec<Item>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Item {
    namespace: String,
    name: String,
    node: String,
    terminating_seconds: i64,
    finalizers: Vec<String>,
    /// At GitHub, where it has to be removed by hand.
    runner_id: Option<String>,
    outcome: Outcome,
    detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Outcome {
    WouldRelease,
    Released,
    Spared,
    /// Its node could not be checked, or the removal was refused.
    Failed,
}

pub async fn run(
    cluster: &Cluster,
    request: &Release,
    options: &Options,
) -> Result<ExitCode, Error> {
    let mut report = Report::default();
    for pod in held_pods(cluster, request, options).await? {
        let (outcome, detail) = decide(cluster, request, &pod).await;
        let item = Item::of(&pod, cluster.now(), outcome, detail);
        if outcome == Outcome::Spared { report.spared.push(item) } else { report.items.push(item) }
    }
    match options.format {
        Format::Json | Format::Yaml => output::data(&report, options.format)?,
        Format::Name => report.items.iter().try_for_each(print_name)?,
        Format::Text | Format::Wide => print(&report, request)?,
    }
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

async fn decide(cluster: &Cluster, request: &Release, pod: &Pod) -> (Outcome, String) {
    if let Some(reason) = reason_to_spare(pod, request, cluster.now()) {
        return (Outcome::Spared, reason);
    }
    // Anew for each pod, since a node can come back while we work.
    match has_vanished(cluster, &pod.spec.node_name).await {
        Ok(true) => {}
        Ok(false) => return (Outcome::Spared, "its node exists".into()),
        Err(error) => return (Outcome::Failed, format!("could not check its node: {error}")),
    }
    if !request.is_confirmed {
        return (Outcome::WouldRelease, "would be released".into());
    }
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

fn terminating_seconds(pod: &Pod, now: Timestamp) -> i64 {
    pod.terminating_since().map_or(0, |since| seconds_between(since, now).max(0))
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

impl Item {
    fn of(pod: &Pod, now: Timestamp, outcome: Outcome, detail: String) -> Self {
        Self {
            namespace: pod.metadata.namespace.clone(),
            name: pod.metadata.name.clone(),
            node: pod.spec.node_name.clone(),
            terminating_seconds: terminating_seconds(pod, now),
            finalizers: pod.metadata.finalizers.clone(),
            runner_id: pod.metadata.annotations.arc_id.clone(),
            outcome,
            detail,
        }
    }
}

impl Report {
    /// Or, without `--yes`, those that would be.
    fn freed(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| item.outcome != Outcome::Failed)
    }
}

fn print_name(Item { namespace, name, outcome, detail, .. }: &Item) -> Result<(), Error> {
    if *outcome == Outcome::Failed {
        output::note(&format!("error: {namespace}/{name}: {detail}"));
        return Ok(());
    }
    output::line(&format!("pod/{name}"))
}

fn print(report: &Report, request: &Release) -> Result<(), Error> {
    for Item { namespace, name, detail, .. } in &report.spared {
        output::note(&format!("Sparing {namespace}/{name}: {detail}."));
    }
    if report.items.is_empty() {
        output::note("No pod to release.");
        return Ok(());
    }
    let mut rows =
        vec![["NAME", "NODE", "TERMINATING", "RUNNER-ID", "RESULT"].map(String::from).to_vec()];
    rows.extend(report.items.iter().map(|item| {
        vec![
            format!("{}/{}", item.namespace, item.name),
            item.node.clone(),
            span(item.terminating_seconds),
            item.runner_id.clone().unwrap_or("-".into()),
            item.detail.clone(),
        ]
    }));
    output::table("", &rows)?;
    for finalizer in report.freed().flat_map(|item| &item.finalizers).collect::<BTreeSet<_>>() {
        output::line(&format!("Removing {finalizer} skips {}.", skipped_without(finalizer)))?;
    }
    let pods = counted(report.freed().count(), "pod");
    output::line(&match request.is_confirmed {
        true => format!("Released {pods}."),
        false if report.freed().next().is_none() => "Nothing was changed.".into(),
        false => format!("Nothing was changed. Add --yes to release {pods}."),
    })
}
