//! A list of pods, grouped by cause and node, with one remedy for each group.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::full::step;
use crate::diagnosis::{Diagnosis, Step};
use crate::error::Error;
use crate::output;
use crate::text::{counted, span};
use crate::why::Answer;

/// What a group's members have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Heading<'a> {
    noun: &'static str,
    node: Option<&'a str>,
    cause: String,
    /// No pod is listed under a remedy that `why POD` would not give it.
    remedy: Option<&'a Step>,
}

impl<'a> Heading<'a> {
    fn of(diagnosis: &'a Diagnosis, noun: &'static str) -> Self {
        let causes = diagnosis.main_causes();
        let cause = diagnosis.in_brief(|cause| &cause.headline);
        let remedy = causes.iter().flat_map(|cause| &cause.steps).find(|step| step.is_general);
        Self { noun, node: diagnosis.node.as_deref(), cause, remedy }
    }
}

pub(super) fn print(answer: &Answer) -> Result<(), Error> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (index, (title, diagnosis)) in answer.titled().enumerate() {
        let noun = if index < answer.jobs.len() { "Job" } else { "pod" };
        groups.entry(Heading::of(diagnosis, noun)).or_default().push((title, diagnosis));
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, members)| Reverse(members.len()));
    for (heading, members) in &mut groups {
        members.sort_by_key(|(_, diagnosis)| Reverse(diagnosis.stuck_seconds));
        print_group(heading, members)?;
    }
    output::line("Add a name from this list for its evidence and all steps.")
}

fn print_group(heading: &Heading, members: &[(String, &Diagnosis)]) -> Result<(), Error> {
    let place = heading.node.map(|node| format!(" on node {node}")).unwrap_or_default();
    output::line(&format!("{}{place}: {}", counted(members.len(), heading.noun), heading.cause))?;
    let row = |(title, diagnosis): &(String, &Diagnosis)| {
        let job = diagnosis.gitlab_job.as_ref().map(ToString::to_string);
        vec![
            title.clone(),
            diagnosis.stuck_seconds.map(span).unwrap_or_default(),
            job.unwrap_or_default(),
        ]
    };
    output::table("    ", &members.iter().map(row).collect::<Vec<_>>())?;
    let example =
        members.first().and_then(|(_, first)| first.main_causes().first()?.evidence.first());
    if let Some(evidence) = example {
        output::line(&format!(
            "  - {}{evidence}",
            if members.len() > 1 { "of the first: " } else { "" }
        ))?;
    }
    heading.remedy.into_iter().try_for_each(step)?;
    output::line("")
}
