//! What jobinit says of a stop, on stderr and in the termination log. None of it allocates.

mod names;
mod oom;
pub mod termination_log;

use std::time::Duration;

use nix::errno::Errno;

use crate::logging::say;
use crate::processes::{Kind, MANY_PROCESSES, Process, State, Table};
use crate::stop::limits::{REPORT_EVERY, SLOW_STOP};
use crate::stop::{Deadline, NEVER, Phase, Stop};
use crate::sys::process::Status;
use crate::sys::signals::Received;
use crate::text::{Span, Text};
use names::{Chance, Names, names};
use oom::OomKills;
use termination_log::TerminationLog;

pub struct Report {
    log: TerminationLog,
    is_container_init: bool,
    pub started_at: Duration,
    stop_began: Option<Duration>,
    cause: Option<Received>,
    pub next_update: Duration,
    pub refusal: Option<Errno>,
    most_processes: usize,
    has_said_it_is_slow: bool,
    kill: Option<Kill>,
}

struct Kill {
    verb: &'static str,
    deadline: Deadline,
    count: usize,
    victims: Names,
    survivors: Names,
    advice: &'static str,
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
            refusal: None,
            most_processes: 0,
            has_said_it_is_slow: false,
            kill: None,
        }
    }

    /// Only the first beginning and the first cause count.
    pub fn stop_begins(&mut self, cause: Option<Received>, now: Duration) {
        self.cause = self.cause.or(cause);
        if self.stop_began.is_none() {
            self.stop_began = Some(now);
            self.next_update = now.saturating_add(REPORT_EVERY);
        }
    }

    pub fn has_begun(&self) -> bool {
        self.stop_began.is_some()
    }

    /// Takes note of a step of the stop, and of its last scan.
    pub fn observe(
        &mut self,
        stop: &Stop,
        table: Option<&Table>,
        status: Option<Status>,
        now: Duration,
    ) {
        let processes = table.map_or(&[][..], |table| &table.processes);
        self.most_processes =
            self.most_processes.max(processes.len()).max(stop.timeline().command_lives().into());
        match (stop.timeline().phase(), &mut self.kill) {
            // An empty table means that only zombies were left.
            (Phase::Killing | Phase::GaveUp, None) if table.is_none() || !processes.is_empty() => {
                let is_cancel = stop.timeline().rules().is_cancel();
                let victims = names(table, stop, &|_| true);
                let (deadline, count) = (stop.timeline().deadline(), processes.len());
                self.kill = Some(Kill {
                    verb: if is_cancel { "left running" } else { "killed" },
                    deadline,
                    count,
                    victims,
                    survivors: Names::new(),
                    advice: advice(processes, stop, self.refusal),
                });
            }
            // One that is running is on its way out, and thousands are queuing to exit.
            (Phase::GaveUp, Some(kill)) if processes.len() < MANY_PROCESSES => {
                kill.survivors = names(table, stop, &|process| process.state != State::Running);
            }
            _ => {}
        }
        if now >= self.next_update {
            self.update(stop, table, status, now);
        }
    }

    /// Writes what the stop is waiting for.
    fn update(
        &mut self,
        stop: &Stop,
        table: Option<&Table>,
        status: Option<Status>,
        now: Duration,
    ) {
        self.next_update = now.saturating_add(REPORT_EVERY);
        let mut awaited = Names::new();
        if stop.timeline().phase() == Phase::Holding {
            let holds = [
                (self.stop_took(now).0 < stop.timeline().rules().stop_delay, "--stop-delay"),
                (stop.timeline().waits_for_path(), "--hold-while"),
                (stop.timeline().waits_for_hook(), "--pre-stop"),
            ];
            for (index, (_, hold)) in holds.iter().filter(|(is_on, _)| *is_on).enumerate() {
                awaited
                    .add(format_args!("{}{hold}", if index == 0 { "the hold of " } else { ", " }));
            }
        } else {
            awaited = names(table, stop, &|_| true);
        }
        if self.stop_took(now).0 >= SLOW_STOP && self.kill.is_none() && !self.has_said_it_is_slow {
            self.has_said_it_is_slow = true;
            say_what_is_awaited(stop, table, &awaited);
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

    fn write_last_version(&mut self, status: Status, oom_kills: Option<&OomKills>, now: Duration) {
        let mut killed = Text::<900>::new();
        if let Some(kill) = &self.kill {
            let (allowed, victims) = (Span(kill.deadline.allowed), kill.victims.as_str());
            killed.add(format_args!("{} at the {allowed} deadline: {victims}", kill.verb));
            if !kill.survivors.as_bytes().is_empty() {
                killed.add(format_args!("; outlived SIGKILL: {}", kill.survivors.as_str()));
            }
            say!("{}; {}", killed.as_str(), kill.advice);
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
        if let Some(refusal) = self.refusal {
            let cause = if refusal == Errno::EACCES { "a security profile" } else { "no CAP_KILL" };
            line.add(format_args!("; some signals were refused ({cause})"));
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

/// `awaited` names the holds, or else all that is left.
fn say_what_is_awaited(stop: &Stop, table: Option<&Table>, awaited: &Names) {
    let is_unsignalled = |it: &Process| {
        stop.standing(it.pid)
            .is_some_and(|it| it.signalled_at.is_none() && !it.role.is_left_to_finish())
    };
    let (working, unsignalled) =
        (names(table, stop, &|it| !is_unsignalled(it)), names(table, stop, &is_unsignalled));
    if table.is_none() || working.as_bytes().is_empty() || unsignalled.as_bytes().is_empty() {
        say!("{} into the stop, waiting for {}", Span(SLOW_STOP), awaited.as_str());
    } else {
        let (working, unsignalled) = (working.as_str(), unsignalled.as_str());
        say!(
            "{} into the stop, waiting for {working}; with no signal yet: {unsignalled}",
            Span(SLOW_STOP)
        );
    }
}

/// More time helps only a process that had its signal in good time, and is not merely waiting.
fn advice(victims: &[Process], stop: &Stop, refusal: Option<Errno>) -> &'static str {
    let any = |is_wanted: &dyn Fn(&Process, Chance) -> bool| {
        victims.iter().take(MANY_PROCESSES).any(|it| is_wanted(it, Chance::of(it, stop)))
    };
    let merely_waits = |it: &Process| {
        let is_hindered = |chance| matches!(chance, Chance::Late(_) | Chance::Refused);
        it.is_shell
            || it.is(Kind::Sleep)
            || any(&|child, chance| child.parent == it.pid && is_hindered(chance))
    };
    let timeline = stop.timeline();
    let one_was_slow = any(&|it, chance| chance == Chance::Full && !merely_waits(it));
    if !one_was_slow && any(&|_, chance| chance == Chance::Refused) {
        match refusal {
            Some(Errno::EACCES) => "more time would not help: let the profile allow the signal",
            _ => "more time would not help: run it as jobinit's user",
        }
    } else if !one_was_slow && any(&|_, chance| matches!(chance, Chance::Late(_))) {
        "its signal came late: jobinit --explain shows what it waits for"
    } else if timeline.rules().is_cancel() && timeline.deadline().from_grace {
        "for more time, raise JOBINIT_CANCEL_TIMEOUT"
    } else if timeline.rules().is_cancel() {
        "a cancel kills nothing"
    } else if timeline.deadline().from_grace {
        "for more time, raise --grace (JOBINIT_GRACE) along with the pod's grace period"
    } else {
        "for more time, raise --linger (JOBINIT_LINGER)"
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::TerminationLog::Nowhere;
    use crate::stop::{Event, Request, Rules};
    use crate::sys::Signal;

    #[test]
    fn a_kill_that_meets_only_zombies_is_not_reported() {
        // With the default rules the grace is 0, so the first scan is past the deadline.
        let mut stop = Stop::new(Rules::default());
        stop.handle(
            Event::StopSignal(Request { signal: Signal::TERM, is_images: false }),
            Duration::ZERO,
        );
        let (start, _) = stop.begin_scan();
        stop.step(start, &Table::default());
        let mut report = Report::new(TerminationLog::at(&Nowhere, c""), true, Duration::ZERO);
        let mut table = Table::default();
        report.observe(&stop, Some(&table), None, Duration::ZERO);
        assert!(report.kill.is_none());

        table.processes.push(Process::default());
        report.observe(&stop, Some(&table), None, Duration::ZERO);
        assert_eq!(report.kill.map(|kill| kill.count), Some(1));
    }
}
