//! `why NAME...`

use std::collections::BTreeSet;

use super::gather::{self, EVENTS, follow_leads};
use super::records::Records;
use super::{Answer, Shape};
use crate::cluster::{Cluster, Collection, paths};
use crate::command_line::{Options, Subject};
use crate::diagnosis::Diagnosis;
use crate::error::Error;
use crate::objects::{Event, Job, Key, Pod};

pub async fn explain(
    cluster: &Cluster,
    subjects: &[Subject],
    options: &Options,
) -> Result<Answer, Error> {
    let mut answer = Answer { shape: shape_of(subjects), ..Answer::default() };
    for subject in subjects {
        let key = subject.key(cluster.namespace(&options.selection));
        let mut records = Records::new(options.access.kubectl_flags());
        let read = match subject.is_job {
            true => read_job(cluster, &mut records, &key).await,
            false => read_pod(cluster, &mut records, &key).await,
        };
        let pods = match read {
            Ok(pods) => pods,
            Err(error @ Error::Connection { .. }) => return Err(error),
            Err(error) => {
                answer.errors.push(error);
                continue;
            }
        };
        follow_leads(cluster, &mut records, &pods, Some(&key.namespace)).await;
        add(&mut answer, &records, subject.is_job.then_some(&key), &pods);
    }
    Ok(answer)
}

pub(super) fn shape_of(subjects: &[Subject]) -> Shape {
    match subjects {
        [Subject { is_job: false, .. }] => Shape::OnePod,
        _ => Shape::Several,
    }
}

/// Adds the diagnoses that one name calls for.
pub(super) fn add(answer: &mut Answer, records: &Records, job: Option<&Key>, pods: &BTreeSet<Key>) {
    let complete = |diagnosis| Diagnosis { unchecked: records.unchecked(), ..diagnosis };
    answer.jobs.extend(job.map(|job| complete(records.diagnose_job(job))));
    answer.items.extend(pods.iter().map(|pod| complete(records.diagnose_pod(pod))));
    answer.checked += pods.len();
}

async fn read_pod(
    cluster: &Cluster,
    records: &mut Records,
    key: &Key,
) -> Result<BTreeSet<Key>, Error> {
    let Key { namespace, name } = key;
    let pod: Option<Pod> = cluster.find(&paths::pod(key)).await?;
    gather::events(cluster, records, Collection::events_of(namespace, "Pod", Some(name)), |_| true)
        .await;
    match pod {
        Some(pod) => records.add_pod(pod),
        // Only a Job's own events can say that a pod which has gone was its.
        None => {
            let names_it = |event: &Event| event.pod_of_a_job() == Some(name);
            gather::events(
                cluster,
                records,
                Collection::events_of(namespace, "Job", None),
                names_it,
            )
            .await;
        }
    }
    if let Some(job) = records.job_of(key) {
        gather::events(
            cluster,
            records,
            Collection::events_of(namespace, "Job", Some(&job.name)),
            |_| true,
        )
        .await;
    }
    if !records.knows_pod(key) {
        let advice = format!(
            "; an audit log would say who removed it: kubectl jobinit why -f AUDIT_LOG \
             {namespace}/pod/{name}"
        );
        return Err(unknown(cluster, records, "pod", key, &advice).await);
    }
    Ok([key.clone()].into())
}

async fn read_job(
    cluster: &Cluster,
    records: &mut Records,
    key: &Key,
) -> Result<BTreeSet<Key>, Error> {
    let Key { namespace, name } = key;
    if let Some(job) = cluster.find::<Job>(&paths::job(key)).await? {
        records.add_job(job);
    }
    gather::events(cluster, records, Collection::events_of(namespace, "Job", Some(name)), |_| true)
        .await;
    let own = Collection::pods(Some(namespace)).with("labelSelector", &format!("job-name={name}"));
    cluster.list(&own, |pod| records.add_pod(pod)).await?;
    let pods = records.pods_of(key);
    if pods.is_empty() && records.known_jobs().is_empty() {
        return Err(unknown(cluster, records, "Job", key, "").await);
    }
    let is_own = |event: &Event| pods.contains(&event.involved_object.key());
    gather::events(cluster, records, Collection::events_of(namespace, "Pod", None), is_own).await;
    Ok(pods)
}

async fn unknown(
    cluster: &Cluster,
    records: &Records,
    kind: &str,
    key: &Key,
    advice: &str,
) -> Error {
    let Key { namespace, name } = key;
    if let Err(error) = cluster.require_namespace(namespace).await {
        return error;
    }
    let events = match records.why_unchecked(EVENTS) {
        None => "no event names one (events last an hour by default)".into(),
        Some(why) => format!("could not check the events: {why}"),
    };
    Error::Unknown(format!(
        "no {kind} \"{name}\" in namespace \"{namespace}\", and {events}{advice}"
    ))
}
