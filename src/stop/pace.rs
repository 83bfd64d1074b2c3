//! When to scan next. Pauses are multiples of a scan's cost, which bounds the share of the CPU that a
//! stop takes from the job.

use std::time::Duration;

use super::{NEVER, Phase, Progress, Step, Stop};

const SCAN_COST: Duration = Duration::from_micros(200);
const SCAN_COST_PER_PROCESS: Duration = Duration::from_micros(20);
/// The longest pauses among few processes: when their ends are events, and when they are not.
const WATCHED_PAUSE: Duration = Duration::from_secs(1);
const UNWATCHED_PAUSE: Duration = Duration::from_millis(100);
/// Nothing announces that the path of `--hold-while` has gone.
const HOLD_PATH_CHECK: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Pace {
    pub last_signal: Duration,
    pub planned: Duration,
    /// No end of a process brings the next scan before this.
    pub rested_at: Duration,
    /// The first and the last end since the last scan began.
    pub ends: Option<(Duration, Duration)>,
}

impl Stop {
    pub fn wake_at(&self) -> Duration {
        let (timeline, pace, cost) = (&self.timeline, &self.pace, self.scan_cost());
        // Of a series of ends, the last calls for a scan.
        let after = |(first, last)| Duration::min(last + cost / 16, first + cost * 8);
        match timeline.phase() {
            Phase::Running => NEVER,
            Phase::Holding if timeline.waits_for_path() => {
                timeline.hold_ends().min(timeline.now() + HOLD_PATH_CHECK)
            }
            Phase::Holding => timeline.hold_ends(),
            _ => pace.planned.min(pace.ends.map_or(NEVER, after).max(pace.rested_at)),
        }
    }

    /// With no news, scans grow rarer. They still find execs, and ends that nothing announces.
    pub fn plan_next_scan(&mut self, is_watching: bool, began: Duration) {
        let (now, cost, alarm) = (self.timeline.now(), self.scan_cost(), self.next_alarm(began));
        let quiet = now.saturating_sub(self.pace.last_signal);
        let pause = match self.step {
            Step::Idle if self.members.any(|it| it.progress == Progress::Due) => {
                cost.max(quiet / 4).min(UNWATCHED_PAUSE)
            }
            Step::Idle if is_watching => {
                (quiet * 3).clamp(cost * 16, WATCHED_PAUSE.max(cost * 250))
            }
            Step::Idle => (quiet / 4).clamp(cost * 4, UNWATCHED_PAUSE.max(cost * 200)),
            Step::WaitingForShells => cost.max(now.saturating_sub(self.round_began) / 16),
            _ => SCAN_COST + cost / 16,
        };
        // A scan that would run past an alarm starts at the alarm.
        self.pace.planned = if now + pause + cost >= alarm { alarm } else { now + pause };
        // An end that was reaped during the scan may be the command's.
        self.pace.rested_at = if self.pace.rested_at >= began { now } else { now + cost * 4 };
    }

    fn scan_cost(&self) -> Duration {
        SCAN_COST + SCAN_COST_PER_PROCESS.saturating_mul(self.members.list.len() as u32)
    }

    /// The next time at which the rules change with no event.
    fn next_alarm(&self, after: Duration) -> Duration {
        let timeline = &self.timeline;
        let waits = self.members.list.iter().filter_map(|it| it.due_at);
        let waits = waits.chain(self.kept_ends.iter().filter_map(|end| end.writes_until));
        let alarms = waits.chain([timeline.last_call(), timeline.daemons_call()]);
        match timeline.phase() {
            Phase::Killing => timeline.give_up_at(),
            _ => alarms.filter(|&at| at > after).fold(timeline.deadline().at, Duration::min),
        }
    }
}
