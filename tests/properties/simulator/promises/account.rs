//! The account of a run that is printed when a promise is broken.

use std::time::Duration;

use super::super::kernel::{Id, Kernel};
use super::super::programs::Program;
use super::Promises;

/// Only so many of the last scans are listed.
const MOST_SCANS: usize = 200;

impl Promises<'_> {
    pub(super) fn describe(&self, kernel: &Kernel) -> String {
        let mut text = format!("{:?}\n", self.scenario);
        for id in 0..kernel.tasks.len() {
            text += &self.describe_task(id, kernel);
        }
        for (at, event) in self.events(kernel) {
            text += &format!("{:.5}: {event}\n", at.as_secs_f64());
        }
        text + &format!("{:.5}: now", kernel.now.as_secs_f64())
    }

    fn describe_task(&self, id: Id, kernel: &Kernel) -> String {
        let task = &kernel.tasks[id];
        let mut facts = vec![
            format!("pid {} under {}", task.pid, task.parent),
            format!("group {}, session {}", task.group, task.session),
        ];
        facts.extend((!task.has_ended()).then(|| "LIVES".to_owned()));
        facts.extend(task.forked_by.map(|parent| format!("forked by task {parent}")));
        facts.extend(unusual_fields(&task.program));
        if task.pipes != [None; 3] {
            facts.push(format!("pipes: {:?}", task.pipes));
        }
        facts.extend(task.suspension.map(|it| format!("suspended {it:?}")));
        facts.extend(self.races.of(id).iter().map(|race| format!("{race:?}")));
        format!("task {id}: {}\n", facts.join(", "))
    }

    fn events(&self, kernel: &Kernel) -> Vec<(Duration, String)> {
        let scans = self.scans.iter().rev().take(MOST_SCANS);
        let mut events = Vec::from_iter(scans.map(|&at| (at, "scan".to_owned())));
        events.extend(self.sent.iter().map(|(at, to, signal)| (*at, format!("{signal} to {to}"))));
        for (id, task) in kernel.tasks.iter().enumerate() {
            for (at, what) in [
                (task.born_at, "is born"),
                (task.moved_at, "changes its group"),
                (task.asked_at.filter(|_| task.requests() == 0), "gets its parent's signal"),
                (task.ended_at, "ends"),
            ] {
                events.extend(at.map(|at| (at, format!("task {id} {what}"))));
            }
        }
        events.sort_by_key(|&(at, _)| at);
        events
    }
}

fn unusual_fields(program: &Program) -> Vec<String> {
    let fields = |program: &Program| {
        let text = format!("{program:?}").replace("Program { ", "").replace(" }", "");
        Vec::from_iter(text.split(", ").map(str::to_owned))
    };
    let usual = fields(&Program::default());
    fields(program).into_iter().filter(|field| !usual.contains(field)).collect()
}
