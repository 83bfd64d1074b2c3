//! Prints each pod as `release` comes to it.

use std::collections::BTreeSet;

use super::report::{Item, Outcome, Report};
use crate::command_line::Format;
use crate::diagnosis::finalizers::skipped_without;
use crate::error::Error;
use crate::objects::Pod;
use crate::output;
use crate::text::{counted, span};

pub struct Progress {
    format: Format,
    is_confirmed: bool,
    name_width: usize,
    node_width: usize,
    has_heading: bool,
}

impl Progress {
    pub fn new(format: Format, is_confirmed: bool, pods: &[Pod]) -> Self {
        let widest =
            |width: fn(&Pod) -> usize| pods.iter().map(width).fold("NAME".len(), usize::max);
        Self {
            format,
            is_confirmed,
            name_width: widest(|pod| pod.metadata.namespace.len() + 1 + pod.metadata.name.len()),
            node_width: widest(|pod| pod.spec.node_name.len()),
            has_heading: false,
        }
    }

    fn is_a_table(&self) -> bool {
        matches!(self.format, Format::Text | Format::Wide)
    }

    pub fn spare(&self, item: &Item) {
        if self.is_a_table() {
            output::note(&format!("Sparing {}: {}.", item.title(), item.detail));
        }
    }

    /// All of a row but its result. The other formats name the runner on stderr.
    pub fn begin(&mut self, item: &Item, is_to_be_released: bool) -> Result<(), Error> {
        if !self.is_a_table() {
            if self.is_confirmed && is_to_be_released {
                let runner = item.runner_id.as_ref().map(|id| format!(", runner ID {id}"));
                output::note(&format!("Releasing {}{}.", item.title(), runner.unwrap_or_default()));
            }
            return Ok(());
        }
        if !self.has_heading {
            self.has_heading = true;
            output::line(&(self.cells(["NAME", "NODE", "TERMINATING", "RUNNER-ID"]) + "RESULT"))?;
        }
        let (age, runner) = (span(item.terminating_seconds), item.runner_id.as_deref());
        output::start_of_line(&self.cells([&item.title(), &item.node, &age, runner.unwrap_or("-")]))
    }

    fn cells(&self, [name, node, age, runner]: [&str; 4]) -> String {
        let Self { name_width, node_width, .. } = *self;
        format!("{name:name_width$}   {node:node_width$}   {age:11}   {runner:9}   ")
    }

    pub fn end(&self, item: &Item) -> Result<(), Error> {
        match (self.format, item.outcome) {
            (Format::Text | Format::Wide, _) => output::line(&item.detail),
            (Format::Name, Outcome::Failed) => {
                output::note(&format!("error: {}: {}", item.title(), item.detail));
                Ok(())
            }
            (Format::Name, Outcome::Released | Outcome::WouldRelease) => {
                output::line(&format!("pod/{}", item.name))
            }
            _ => Ok(()),
        }
    }

    pub fn finish(&self, report: &Report) -> Result<(), Error> {
        match self.format {
            Format::Json | Format::Yaml => output::data(report, self.format),
            Format::Name => Ok(()),
            Format::Text | Format::Wide => self.sum_up(report),
        }
    }

    fn sum_up(&self, report: &Report) -> Result<(), Error> {
        if report.items.is_empty() {
            output::note("No pod to release.");
            return Ok(());
        }
        for finalizer in report.freed().flat_map(|item| &item.finalizers).collect::<BTreeSet<_>>() {
            output::line(&format!("Removing {finalizer} skips {}.", skipped_without(finalizer)))?;
        }
        let pods = counted(report.freed().count(), "pod");
        output::line(&match self.is_confirmed {
            true => format!("Released {pods}."),
            false if report.freed().next().is_none() => "Nothing was changed.".into(),
            false => format!("Nothing was changed. Add --yes to release {pods}."),
        })
    }
}
