//! `why`: gathers records from the cluster or a file, and prints their diagnoses.

mod file;
mod gather;
mod input;
mod named;
mod print;
mod records;
mod stuck;

use std::collections::BTreeSet;
use std::process::ExitCode;

use serde::Serialize;

use crate::cluster::Cluster;
use crate::command_line::{Format, Options, Question};
use crate::diagnosis::Diagnosis;
use crate::error::Error;
use crate::output;

/// 1 is an error, and 2 a bad command line.
const SOMETHING_IS_STUCK: u8 = 3;

#[derive(Default, Serialize)]
struct Answer {
    /// Pods.
    items: Vec<Diagnosis>,
    jobs: Vec<Diagnosis>,
    /// How many pods were looked at.
    checked: usize,
    unchecked: Vec<String>,
    #[serde(skip)]
    shape: Shape,
    /// For the names that could not be explained.
    #[serde(skip)]
    errors: Vec<Error>,
}

impl Answer {
    /// Each with the name that `why` takes for it, Jobs first.
    fn titled(&self) -> impl Iterator<Item = (String, &Diagnosis)> {
        let jobs = self.jobs.iter().map(|job| (format!("{}/job/{}", job.namespace, job.name), job));
        jobs.chain(self.items.iter().map(|pod| (format!("{}/{}", pod.namespace, pod.name), pod)))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Shape {
    /// In full. The data is that pod's diagnosis alone.
    OnePod,
    /// Each in full.
    Several,
    /// Grouped by cause.
    #[default]
    List,
}

pub async fn answer(question: &Question, options: &Options) -> Result<ExitCode, Error> {
    let answer = if !question.files.is_empty() {
        file::explain(question, options)?
    } else if question.subjects.is_empty() {
        stuck::list(&Cluster::connect(&options.access)?, options).await?
    } else {
        named::explain(&Cluster::connect(&options.access)?, &question.subjects, options).await?
    };
    let has_any = !answer.items.is_empty() || !answer.jobs.is_empty();
    let mut unchecked = BTreeSet::from_iter(&answer.unchecked);
    // The other formats give each diagnosis with its own.
    if matches!(options.format, Format::Wide | Format::Name) && answer.shape != Shape::List {
        unchecked.extend(answer.titled().flat_map(|(_, diagnosis)| &diagnosis.unchecked));
    }
    for what in unchecked {
        output::note(&format!("Could not check {what}"));
    }
    if has_any || answer.errors.is_empty() {
        print::answer(&answer, options)?;
    }
    answer.errors.iter().for_each(output::error);
    let is_stuck = answer.items.iter().chain(&answer.jobs).any(Diagnosis::may_be_stuck);
    Ok(match answer.errors.is_empty() {
        false => ExitCode::FAILURE,
        true if is_stuck && question.wants_exit_code => ExitCode::from(SOMETHING_IS_STUCK),
        true => ExitCode::SUCCESS,
    })
}
