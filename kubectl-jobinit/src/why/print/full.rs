//! One diagnosis, with its evidence and all steps.

use crate::diagnosis::{Cause, Diagnosis, Outlook, Step};
use crate::error::Error;
use crate::output;
use crate::text::span;

pub fn print(title: &str, diagnosis: &Diagnosis) -> Result<(), Error> {
    let Diagnosis { state, gitlab_job, causes, if_unchanged, unchecked, .. } = diagnosis;
    output::line(&format!("{title} {state}."))?;
    if let Some(job) = gitlab_job {
        output::line(&format!("It is the pod of {job}"))?;
    }
    if causes.is_empty() && if_unchanged.is_none() {
        output::line("Nothing that was checked shows a fault.")?;
    }
    for it in causes {
        output::line("")?;
        cause("Cause", it)?;
    }
    if_unchanged.iter().try_for_each(outlook)?;
    if !unchecked.is_empty() {
        output::line("")?;
    }
    unchecked.iter().try_for_each(|what| output::line(&format!("Could not check {what}")))
}

fn outlook(Outlook { time, stuck_seconds, causes, check }: &Outlook) -> Result<(), Error> {
    let stuck = stuck_seconds.map(|it| format!(", it had been stuck for {}", span(it)));
    output::line("")?;
    output::line(&format!(
        "If it was still like this at {time:.0}, the input's date{}:",
        stuck.unwrap_or_default()
    ))?;
    causes.iter().try_for_each(|it| cause("Then", it))?;
    step(check)
}

fn cause(label: &str, cause: &Cause) -> Result<(), Error> {
    output::line(&format!("{label}: {}", cause.summary))?;
    for evidence in &cause.evidence {
        output::line(&format!("  - {evidence}"))?;
    }
    cause.steps.iter().try_for_each(step)
}

pub fn step(step: &Step) -> Result<(), Error> {
    output::line(&format!("  {}", step.advice))?;
    step.command.iter().try_for_each(|command| output::line(&format!("      {command}")))
}
