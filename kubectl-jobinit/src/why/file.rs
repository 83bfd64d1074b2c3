//! `why -f`: objects and audit records from files, with no cluster.

use std::collections::BTreeSet;

use super::records::Records;
use super::{Answer, Shape, input, named};
use crate::command_line::{Options, Question, Subject};
use crate::error::Error;
use crate::objects::Key;

const INPUT_ALONE: &str = "the cluster: this goes by the input alone";
const NOT_DESCRIBED: &str = "what `describe` leaves out: finalizers, the reasons of conditions, the \
                             restart policy, and the deletion of a pod that has finished. `kubectl \
                             get pod -o yaml` has those";
const ONLY_EVENTS: &str = "the pod's record: events do not show its exits, its finalizers, or \
                           whether it is still there";

pub fn explain(question: &Question, options: &Options) -> Result<Answer, Error> {
    let records = input::read(question, options)?;
    let namespace =
        options.selection.namespace.as_ref().filter(|_| !options.selection.all_namespaces);
    let mut answer = match &question.subjects[..] {
        [] => explain_all(&records, namespace)?,
        subjects => explain_named(&records, subjects, namespace),
    };
    for pod in &mut answer.items {
        pod.unchecked.extend(limits_of_the_form(&records, &Key::new(&pod.namespace, &pod.name)));
    }
    if answer.shape == Shape::List && !records.pods.is_empty() {
        answer.unchecked.push(INPUT_ALONE.into());
    }
    Ok(answer)
}

fn limits_of_the_form(records: &Records, key: &Key) -> Vec<String> {
    let facts = records.facts(key);
    match facts.pod {
        _ if facts.removal.is_some() && facts.pod_is_past => Vec::new(),
        Some(pod) if pod.is_described => {
            let time = "as of the newest time in it, unless --at gives another";
            vec![format!("{INPUT_ALONE}, {time}"), NOT_DESCRIBED.into()]
        }
        Some(_) => vec![format!("{INPUT_ALONE}, as of {:.0}", facts.now)],
        None => vec![ONLY_EVENTS.into()],
    }
}

fn explain_all(records: &Records, namespace: Option<&String>) -> Result<Answer, Error> {
    let is_chosen = |key: &Key| namespace.is_none_or(|it| *it == key.namespace);
    let pods: BTreeSet<_> = records.known_pods().into_iter().filter(is_chosen).collect();
    let jobs: BTreeSet<_> = records.known_jobs().into_iter().filter(is_chosen).collect();
    if pods.is_empty() && jobs.is_empty() {
        let place = namespace.map(|name| format!(" in namespace \"{name}\"")).unwrap_or_default();
        let left_out: String = records.unchecked().iter().map(|it| format!("; {it}")).collect();
        return Err(Error::Input(format!(
            "the input has no pod, no event of one and no audit record of one's removal{place}\
             {left_out}"
        )));
    }
    let mut answer = Answer::default();
    named::add(&mut answer, records, None, &pods);
    let told_by_their_pods: BTreeSet<_> =
        pods.iter().filter_map(|pod| records.job_of(pod)).collect();
    for job in &jobs {
        let diagnosis = records.diagnose_job(job);
        let is_news = !diagnosis.causes.is_empty() && !told_by_their_pods.contains(job);
        if diagnosis.may_be_stuck() || is_news || pods.is_empty() {
            answer.jobs.push(diagnosis);
        }
    }
    if pods.len() == 1 && answer.jobs.is_empty() {
        return Ok(Answer { shape: Shape::OnePod, ..answer });
    }
    answer.items.retain(|it| !it.causes.is_empty() || it.if_unchanged.is_some());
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
        let mut keys = match subject.is_job {
            true => records.known_jobs(),
            false => &records.known_pods() | &records.pods_that_jobs_name(),
        };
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
    if answer.items.is_empty() && answer.jobs.is_empty() {
        answer.unchecked = records.unchecked();
    }
    if answer.items.len() > 1 {
        answer.shape = Shape::Several;
    }
    answer
}
