//! The clock, and the few statistics that the measures need.

use crate::Result;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::time::ClockId;
use nix::unistd::Pid;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

/// Unlike an `Instant`, this can be printed and compared between processes.
pub fn now() -> Duration {
    let time = ClockId::CLOCK_MONOTONIC.now();
    time.expect("Linux has a monotonic clock").into()
}

pub fn random_below(limit: Duration) -> Duration {
    Duration::from_nanos(RandomState::new().hash_one(()) % limit.as_nanos() as u64)
}

/// Without a value the median is NaN, which meets no target.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

/// Waking an idle CPU takes longer, and varies more, than the shortest things measured here.
pub fn on_one_cpu<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let this_thread = Pid::from_raw(0);
    let allowed = sched_getaffinity(this_thread)?;
    let mut current = CpuSet::new();
    current.set(nix::sched::sched_getcpu()?)?;
    sched_setaffinity(this_thread, &current)?;
    let outcome = work();
    sched_setaffinity(this_thread, &allowed)?;
    outcome
}
