//! An answer in each format.

use super::{Answer, Shape, groups};
use crate::command_line::{Format, Options};
use crate::diagnosis::{Diagnosis, Step};
use crate::error::Error;
use crate::output;
use crate::text::{counted, span};

pub(super) fn answer(answer: &Answer, options: &Options) -> Result<(), Error> {
    for what in &answer.unchecked {
        output::note(&format!("Could not check {what}"));
    }
    match (options.format, answer.shape) {
        (Format::Json | Format::Yaml, Shape::OnePod) => {
            answer.items.iter().try_for_each(|pod| output::data(pod, options.format))
        }
        (Format::Json | Format::Yaml, _) => output::data(answer, options.format),
        // No Job is among them, since such names are piped to commands that act on them.
        (Format::Name, _) => {
            answer.items.iter().try_for_each(|pod| output::line(&format!("pod/{}", pod.name)))
        }
        (_, Shape::List) if answer.items.is_empty() && answer.jobs.is_empty() => {
            if answer.checked > 0 {
                output::note(&format!(
                    "No stuck pods found among {}.",
                    counted(answer.checked, "pod")
                ));
            }
            Ok(())
        }
        (Format::Wide, _) => table(answer),
        (Format::Text, Shape::List) => groups::print(answer),
        (Format::Text, _) => each_in_full(answer),
    }
}

/// Each with the name that `why` takes for it, Jobs first.
pub(super) fn titled(answer: &Answer) -> impl Iterator<Item = (String, &Diagnosis)> {
    let jobs = answer.jobs.iter().map(|job| (format!("{}/job/{}", job.namespace, job.name), job));
    jobs.chain(answer.items.iter().map(|pod| (format!("{}/{}", pod.namespace, pod.name), pod)))
}

fn table(answer: &Answer) -> Result<(), Error> {
    let mut rows =
        vec![["NAME", "STUCK", "NODE", "GITLAB-JOB", "CAUSE"].map(String::from).to_vec()];
    for (title, diagnosis) in titled(answer) {
        let causes: Vec<_> = diagnosis.main_causes().iter().map(|it| it.summary.as_str()).collect();
        let cells = [
            Some(title),
            diagnosis.stuck_seconds.map(span),
            diagnosis.node.clone(),
            diagnosis.gitlab_job.as_ref().map(|job| job.id.clone()),
            Some(causes.join("; ")).filter(|causes| !causes.is_empty()),
        ];
        rows.push(cells.map(|cell| cell.unwrap_or("-".into())).to_vec());
    }
    output::table("", &rows)
}

fn each_in_full(answer: &Answer) -> Result<(), Error> {
    for (index, (title, diagnosis)) in titled(answer).enumerate() {
        if index > 0 {
            output::line("")?;
        }
        in_full(&title, diagnosis)?;
    }
    Ok(())
}

fn in_full(title: &str, diagnosis: &Diagnosis) -> Result<(), Error> {
    let Diagnosis { state, gitlab_job, causes, unchecked, .. } = diagnosis;
    output::line(&format!("{title} {state}."))?;
    if let Some(job) = gitlab_job {
        output::line(&format!("It is the pod of {job}"))?;
    }
    if causes.is_empty() {
        output::line("Nothing that was checked shows a fault.")?;
    }
    for cause in causes {
        output::line("")?;
        output::line(&format!("Cause: {}", cause.summary))?;
        for evidence in &cause.evidence {
            output::line(&format!("  - {evidence}"))?;
        }
        cause.steps.iter().try_for_each(step)?;
    }
    if !unchecked.is_empty() {
        output::line("")?;
    }
    unchecked.iter().try_for_each(|what| output::line(&format!("Could not check {what}")))
}

pub(super) fn step(step: &Step) -> Result<(), Error> {
    output::line(&format!("  {}", step.advice))?;
    step.command.iter().try_for_each(|command| output::line(&format!("      {command}")))
}
