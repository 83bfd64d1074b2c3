//! `why`: gathers records from the cluster or a file, and prints their diagnoses.

mod file;
mod gather;
mod groups;
mod input;
mod named;
mod print;
mod records;
mod stuck;

use std::process::ExitCode;

use serde::Serialize;

use crate::cluster::Cluster;
use crate::command_line::{Options, Question};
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
    if has_any || answer.errors.is_empty() {
        print::answer(&answer, options)?;
    }
    answer.errors.iter().for_each(output::error);
    let is_stuck = answer.items.iter().chain(&answer.jobs).any(|diagnosis| diagnosis.stuck);
    Ok(match answer.errors.is_empty() {
        false => ExitCode::FAILURE,
        true if is_stuck && question.wants_exit_code => ExitCode::from(SOMETHING_IS_STUCK),
        true => ExitCode::SUCCESS,
    })
}
