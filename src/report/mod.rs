//! What jobinit says of a stop, on stderr and in the termination log. None of it allocates.

mod oom;
pub mod termination_log;

use std::time::Duration;

use crate::logging::say;
use crate::processes::{CROWD, Process, State, Table};
use crate::stop::{Deadline, NEVER, Phase, Timeline};
use crate::sys::Signal;
use crate::sys::process::Status;
use crate::sys::signals::Received;
use crate::text::{Escaped, Span, Text};
use oom::OomKills;
use termination_log::TerminationLog;

/// A stop that lasts this long gets a first version, since the runtime's KILL may come any time.
const UPDATE_EVERY: Duration = Duration::from_secs(1);
const MOST_NAMES: usize = 5;

type Names = Text<400>;

pub struct Report {
    log: TerminationLog,
    is_container_init: bool,
    started_at: Duration,
    stop_began: Option<Duration>,
    cause: Option<Received>,
    pub next_update: Duration,
    pub lacks_permission: bool,
    most_processes: usize,
    kill: Option<Kill>,
}

struct Kill {
    deadline: Deadline,
    count: usize,
    victims: Names,
    survivors: Names,
}

impl Report {
    pub fn new(log: TerminationLog, is_container_init: bool, started_at: Duration) -> Self {
        Self {
            log,
            is_container_init,
            started_at,
            stop_began: None,
            cause: None,
            next_update: NEVER,
            lacks_permission: false,
            most_processes: 0,
            kill: None,
        }
    }

    /// Only the first beginning and the first cause count.
    pub fn stop_begins(&mut self, cause: Option<Received>, now: Duration) {
        self.cause = self.cause.or(cause);
        if self.stop_began.is_none() {
            self.stop_began = Some(now);
            self.next_update = now.saturating_add(UPDATE_EVERY);
        }
    }

    pub fn has_begun(&self) -> bool {
        self.stop_began.is_some()
    }

    /// Takes note of a turn of the stop, and of its last scan.
    #[inline(never)]
    pub fn observe(
        &mut self,
        stop: &Timeline,
        table: Option<&Table>,
        status: Option<Status>,
        now: Duration,
    ) {
        let processes = table.map_or(&[][..], |table| &table.processes);
        self.most_processes =
            self.most_processes.max(processes.len()).max(stop.command_lives().into());
        match (stop.phase(), &mut self.kill) {
            // An empty table means that only zombies were left.
            (Phase::Killing, None) if table.is_none() || !processes.is_empty() => {
                let victims = names(table, stop, &|_| true);
                let (deadline, count) = (stop.deadline(), processes.len());
                self.kill = Some(Kill { deadline, count, victims, survivors: Names::new() });
            }
            // One that is running is on its way out, and a crowd is queuing to exit.
            (Phase::GaveUp, Some(kill)) if processes.len() < CROWD => {
                kill.survivors = names(table, stop, &|process| process.state != State::Running);
            }
            _ => {}
        }
        if now >= self.next_update {
            self.update(stop, table, status, now);
        }
    }

    /// Writes what the stop is waiting for.
    #[inline(never)]
    fn update(
        &mut self,
        stop: &Timeline,
        table: Option<&Table>,
        status: Option<Status>,
        now: Duration,
    ) {
        self.next_update = now.saturating_add(UPDATE_EVERY);
        let mut awaited = Names::new();
        if stop.phase() == Phase::Holding {
            let holds = [
                (self.stop_took(now).0 < stop.rules().stop_delay, "--stop-delay"),
                (stop.waits_for_path(), "--hold-while"),
                (stop.waits_for_hook(), "--pre-stop"),
            ];
            for (index, (_, hold)) in holds.iter().filter(|(is_on, _)| *is_on).enumerate() {
                awaited
                    .add(format_args!("{}{hold}", if index == 0 { "the hold of " } else { ", " }));
            }
        } else {
            awaited = names(table, stop, &|_| true);
        }
        let oom_kills = self.oom_kills(status, now);
        let (heading, took) = (self.heading(status, oom_kills.as_ref(), now), self.stop_took(now));
        self.log.write(format_args!(
            "{}\n{took} into the stop, still waiting for {}",
            heading.as_str(),
            awaited.as_str()
        ));
    }

    pub fn finish(&mut self, status: Status, now: Duration) {
        let oom_kills = self.oom_kills(Some(status), now);
        if let Some(oom_kills) = &oom_kills {
            say!("{oom_kills}");
        }
        let is_eventful = self.cause.is_some() || self.kill.is_some() || oom_kills.is_some();
        if is_eventful || self.log.has_written() {
            self.write_last_version(status, oom_kills.as_ref(), now);
        }
    }

    fn oom_kills(&self, status: Option<Status>, now: Duration) -> Option<OomKills> {
        OomKills::find(self.is_container_init, status, now.saturating_sub(self.started_at))
    }

    #[inline(never)]
    fn write_last_version(&mut self, status: Status, oom_kills: Option<&OomKills>, now: Duration) {
        let mut killed = Text::<900>::new();
        if let Some(kill) = &self.kill {
            let (allowed, victims) = (Span(kill.deadline.allowed), kill.victims.as_str());
            killed.add(format_args!("killed at the {allowed} deadline: {victims}"));
            if !kill.survivors.as_bytes().is_empty() {
                killed.add(format_args!("; outlived SIGKILL: {}", kill.survivors.as_str()));
            }
            let setting = if kill.deadline.from_grace {
                "--grace (JOBINIT_GRACE) along with the pod's grace period"
            } else {
                "--linger (JOBINIT_LINGER)"
            };
            say!("{}; for more time, raise {setting}", killed.as_str());
        }
        let ended =
            self.most_processes.saturating_sub(self.kill.as_ref().map_or(0, |kill| kill.count));
        let (heading, took) = (self.heading(Some(status), oom_kills, now), self.stop_took(now));
        let tally = match ended {
            0 => Text::<64>::of(format_args!("the stop took {took}")),
            1 => Text::of(format_args!("1 process ended in {took}")),
            _ => Text::of(format_args!("{ended} processes ended in {took}")),
        };
        let separator = if self.kill.is_some() { "; " } else { "" };
        self.log.write(format_args!(
            "{}\n{}{separator}{}",
            heading.as_str(),
            tally.as_str(),
            killed.as_str()
        ));
    }

    fn heading(
        &self,
        status: Option<Status>,
        oom_kills: Option<&OomKills>,
        now: Duration,
    ) -> Text<320> {
        let mut line = Text::new();
        match self.cause {
            Some(Received { signal, sender, .. }) => {
                line.add(format_args!("stopped by {signal} from "));
                match sender {
                    Some(0) => line.add(format_args!("outside the container")),
                    Some(pid) => line.add(format_args!("pid {pid}")),
                    None => line.add(format_args!("the kernel")),
                }
            }
            None => line.add(format_args!("stopped by the command's end")),
        }
        let ran = Span(self.stop_began.unwrap_or(now).saturating_sub(self.started_at));
        match status {
            Some(status) => {
                line.add(format_args!(" after {ran}; command exited {}", status.code()))
            }
            None => line.add(format_args!(" after {ran}; command still running")),
        }
        if self.lacks_permission {
            line.add(format_args!("; some signals were refused (no CAP_KILL)"));
        }
        if let Some(oom_kills) = oom_kills {
            line.add(format_args!("\n{oom_kills}"));
        }
        line
    }

    fn stop_took(&self, now: Duration) -> Span {
        Span(now.saturating_sub(self.stop_began.unwrap_or(now)))
    }
}

/// The first few processes by name, the command first. Never their arguments, which carry tokens.
fn names(table: Option<&Table>, stop: &Timeline, wanted: &dyn Fn(&Process) -> bool) -> Names {
    let Some(table) = table else {
        return Names::of(format_args!("what was left (/proc cannot be read for names)"));
    };
    let command = stop.rules().command;
    let others = table.processes.iter().filter(|process| process.pid != command);
    let mut processes =
        table.get(command).into_iter().chain(others).filter(|process| wanted(process));
    let mut text = Names::new();
    for (index, process) in processes.by_ref().take(MOST_NAMES).enumerate() {
        let remark = match process.state {
            State::Uninterruptible => ", in state D or frozen",
            State::Suspended => ", suspended",
            _ if process.ignored.contains(Signal::TERM) => ", ignores SIGTERM",
            _ => "",
        };
        let (separator, name) = (if index == 0 { "" } else { ", " }, Escaped(process.name()));
        text.add(format_args!("{separator}{name} (pid {}{remark})", process.pid));
    }
    if let more @ 1.. = processes.count() {
        text.add(format_args!(" and {more} more"));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::TerminationLog::Nowhere;

    #[test]
    fn a_kill_that_meets_only_zombies_is_not_reported() {
        let mut timeline = Timeline::default();
        timeline.enter(Phase::Killing);
        let mut report = Report::new(TerminationLog::at(&Nowhere, c""), true, Duration::ZERO);
        let mut table = Table::default();
        report.observe(&timeline, Some(&table), None, Duration::ZERO);
        assert!(report.kill.is_none());

        table.processes.push(Process::default());
        report.observe(&timeline, Some(&table), None, Duration::ZERO);
        assert_eq!(report.kill.map(|kill| kill.count), Some(1));
    }
}
