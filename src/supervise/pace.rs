//! When to scan next. Pauses are multiples of a scan's cost, which bounds the share of the CPU that a
//! stop takes from the job.

use std::time::Duration;

use crate::stop::{Event, NEVER, Progress, Step, Stop};

const SCAN_COST: Duration = Duration::from_micros(200);
const SCAN_COST_PER_PROCESS: Duration = Duration::from_micros(20);
/// The longest pauses among few processes: when their ends are events, and when they are not.
const WATCHED_PAUSE: Duration = Duration::from_secs(1);
const UNWATCHED_PAUSE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Pace {
    pub last_signal: Duration,
    cost: Duration,
    last_scan_ended: Duration,
    planned: Duration,
    /// No end of a process brings the next scan before this.
    rested_at: Duration,
    /// The first and the last end since the last scan began.
    ends: Option<(Duration, Duration)>,
}

impl Pace {
    pub fn note(&mut self, event: Event, now: Duration) {
        match event {
            Event::StopSignal(_) => self.planned = now,
            _ => self.ends = Some((self.ends.map_or(now, |(first, _)| first), now)),
        }
        if event == Event::CommandEnded {
            self.rested_at = now;
        }
    }

    /// Of a series of ends, the last calls for a scan.
    pub fn next_scan(&self) -> Duration {
        let after = |(first, last)| Duration::min(last + self.cost / 16, first + self.cost * 8);
        self.planned.min(self.ends.map_or(NEVER, after).max(self.rested_at))
    }

    /// Whether the last scan is so recent that little can have changed.
    pub fn is_in_a_burst(&self, now: Duration) -> bool {
        now < self.last_scan_ended + self.cost
    }

    pub fn scan_begins(&mut self) {
        self.ends = None;
    }

    /// With no news, scans grow rarer. They still find execs, and ends that nothing announces.
    pub fn plan(&mut self, stop: &Stop, is_watching: bool, began: Duration, now: Duration) {
        let cost = SCAN_COST + SCAN_COST_PER_PROCESS.saturating_mul(stop.members.len() as u32);
        let quiet = now.saturating_sub(self.last_signal);
        let is_anyone_due = stop.members.iter().any(|member| member.progress == Progress::Due);
        let pause = match stop.round.step {
            Step::Freezing | Step::RunningTraps { .. } => SCAN_COST + cost / 16,
            Step::WaitingForShells => cost.max(now.saturating_sub(stop.round.began) / 16),
            Step::Idle if is_anyone_due => cost.max(quiet / 4).min(UNWATCHED_PAUSE),
            Step::Idle if is_watching => {
                (quiet * 3).clamp(cost * 16, WATCHED_PAUSE.max(cost * 250))
            }
            Step::Idle => (quiet / 4).clamp(cost * 4, UNWATCHED_PAUSE.max(cost * 200)),
        };
        self.last_scan_ended = now;
        let alarm = stop.next_alarm(began);
        // A scan that would run past an alarm starts at the alarm.
        self.planned = if now + pause + cost >= alarm { alarm } else { now + pause };
        // An end that was reaped during the scan may be the command's.
        (self.cost, self.rested_at) =
            (cost, if self.rested_at >= began { now } else { now + cost * 4 });
    }
}
