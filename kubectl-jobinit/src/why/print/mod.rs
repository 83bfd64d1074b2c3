//! An answer in each format.

mod full;
mod groups;

use super::{Answer, Shape};
use crate::command_line::{Format, Options};
use crate::error::Error;
use crate::output;
use crate::text::{counted, span};

pub(super) fn answer(answer: &Answer, options: &Options) -> Result<(), Error> {
    match (options.format, answer.shape) {
        (Format::Json | Format::Yaml, Shape::OnePod) => {
            answer.items.iter().try_for_each(|pod| output::data(pod, options.format))
        }
        (Format::Json | Format::Yaml, _) => output::data(answer, options.format),
        // Such names are piped to `kubectl delete`, so no Job and no healthy pod is among them.
        (Format::Name, _) => {
            let mut broken = answer.items.iter().filter(|pod| pod.is_broken);
            broken.try_for_each(|pod| output::line(&format!("pod/{}", pod.name)))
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

fn table(answer: &Answer) -> Result<(), Error> {
    let mut rows =
        vec![["NAME", "STUCK", "NODE", "GITLAB-JOB", "CAUSE"].map(String::from).to_vec()];
    for (title, diagnosis) in answer.titled() {
        let causes = diagnosis.in_brief(|cause| &cause.summary);
        let cells = [
            Some(title),
            diagnosis.stuck_seconds.map(span),
            diagnosis.node.clone(),
            diagnosis.gitlab_job.as_ref().map(|job| job.id.clone()),
            Some(causes).filter(|causes| !causes.is_empty()),
        ];
        rows.push(cells.map(|cell| cell.unwrap_or("-".into())).to_vec());
    }
    output::table("", &rows)
}

fn each_in_full(answer: &Answer) -> Result<(), Error> {
    for (index, (title, diagnosis)) in answer.titled().enumerate() {
        if index > 0 {
            output::line("")?;
        }
        full::print(&title, diagnosis)?;
    }
    Ok(())
}
