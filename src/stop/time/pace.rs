//! When to scan next. Pauses are multiples of a scan's cost, which bounds the share of the CPU that a
//! stop takes from the job.

use std::time::Duration;

use crate::stop::model::limits::{
    LONGEST_PAUSE, LONGEST_POLLING_PAUSE, SCAN_COST, SCAN_COST_PER_PROCESS,
};
use crate::stop::model::{Event, NEVER};
use crate::sys::{Signal, Target};

#[derive(Default)]
pub struct Pace {
    processes: usize,
    /// The last signal or end. Shells react to both, and may then be waiting for jobinit.
    last_news: Duration,
    planned: Duration,
    /// No end of a process brings the next scan before this.
    rested_at: Duration,
    ends: Option<Ends>,
}

/// The ends of processes since the last scan began.
#[derive(Clone, Copy)]
struct Ends {
    first: Duration,
    last: Duration,
}

/// What the stop is doing between two scans.
#[derive(Clone, Copy)]
pub enum Activity {
    /// Somebody was due at the last scan that worked.
    Retrying,
    /// Waiting for processes to end.
    Waiting { ends_are_events: bool },
    /// Waiting for shells to come to rest.
    Settling { since: Duration },
    /// Waiting for processes to stop.
    Freezing,
    /// Waiting for parents to react.
    Watching { since: Duration },
}

impl Pace {
    pub fn note_event(&mut self, event: Event, now: Duration) {
        match event {
            Event::StopSignal(_) => self.planned = now,
            Event::CommandEnded => {
                self.note_end(now);
                self.rested_at = now;
            }
            Event::NoChildrenLeft | Event::HookEnded | Event::OtherProcessEnded => {
                self.note_end(now)
            }
            Event::HoldPathGone | Event::FrozeEveryone | Event::TimePassed => {}
        }
    }

    pub fn note_scan_begins(&mut self) {
        self.ends = None;
    }

    pub fn note_processes(&mut self, count: usize) {
        self.processes = count;
    }

    pub fn note_signals(&mut self, signals: &[(Target, Signal)], now: Duration) {
        // These can repeat for ever: if a process stops itself or ignores HUP, or if scans keep failing.
        let may_repeat = [Signal::STOP, Signal::CONT, Signal::HUP];
        if signals.iter().any(|(_, signal)| !may_repeat.contains(signal)) {
            self.last_news = now;
        }
    }

    /// A watch may end with signals still to send, and a parent's timer running.
    pub fn note_thaw(&mut self, now: Duration) {
        self.last_news = now;
    }

    /// With no news, scans grow rarer. They still find execs, and ends that nothing announces.
    /// `alarm` is the next time at which the rules change with no event.
    pub fn plan(&mut self, activity: Activity, alarm: Duration, began: Duration, now: Duration) {
        let (cost, quiet) = (self.scan_cost(), now.saturating_sub(self.last_news));
        let pause = match activity {
            Activity::Retrying => cost.max(quiet / 4).min(LONGEST_POLLING_PAUSE),
            Activity::Waiting { ends_are_events: true } => {
                (quiet * 3).clamp(cost * 16, LONGEST_PAUSE.max(cost * 250))
            }
            Activity::Waiting { ends_are_events: false } => {
                (quiet / 4).clamp(cost * 4, LONGEST_POLLING_PAUSE.max(cost * 200))
            }
            Activity::Settling { since } => cost.max(now.saturating_sub(since) / 16),
            Activity::Freezing => SCAN_COST + cost / 16,
            Activity::Watching { since } => {
                SCAN_COST + (now.saturating_sub(since) / 8).min(cost * 8)
            }
        };
        // A scan that would run past the alarm starts at the alarm.
        self.planned = if now + pause + cost >= alarm { alarm } else { now + pause };
        // An end that was reaped during the scan may be the command's.
        self.rested_at = if self.rested_at >= began { now } else { now + cost * 4 };
    }

    pub fn next(&self) -> Duration {
        let cost = self.scan_cost();
        // Of a series of ends, the last calls for a scan.
        let after = |ends: Ends| Duration::min(ends.last + cost / 16, ends.first + cost * 8);
        self.planned.min(self.ends.map_or(NEVER, after).max(self.rested_at))
    }

    fn note_end(&mut self, now: Duration) {
        let first = self.ends.map_or(now, |ends| ends.first);
        self.ends = Some(Ends { first, last: now });
        self.last_news = now;
    }

    fn scan_cost(&self) -> Duration {
        SCAN_COST + SCAN_COST_PER_PROCESS.saturating_mul(self.processes as u32)
    }
}
