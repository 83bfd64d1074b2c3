//! The load tests. Each returns a summary, or what went wrong.

use crate::Result;
use crate::container::{Container, PATIENCE};
use crate::inits::{Init, WORKLOAD};
use crate::jobs::{Mode, start_job};
use crate::timing::{median, now, random_below};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

type Test = fn() -> Result<String>;

pub const ALL: [(&str, Test); 4] = [
    ("orphans", orphans),
    ("signals", real_time_signals),
    ("starts", starts),
    ("stops", stops_on_busy_cores),
];

fn orphans() -> Result<String> {
    const COUNT: usize = 100_000;
    const BATCH: usize = 1000;
    let argv = Init::JOBINIT.with_defaults(&[&WORKLOAD, "orphans", &BATCH.to_string()]);
    let mut container = Container::start(&argv)?;
    let mut memory = Vec::new();
    // One by one, in small families, and a whole batch at once under a single SIGCHLD.
    for siblings in [1, 10, BATCH].iter().cycle().take(COUNT / BATCH) {
        container.send_line(&siblings.to_string())?;
        container.expect_line("made")?;
        container.wait_for_states("every orphan to be reaped", |states| states == ['S', 'S'])?;
        memory.push(container.anonymous_kilobytes()?);
    }
    container.time_stop(PATIENCE)?;
    let (first, most) = (memory[0], memory.iter().copied().fold(0, u64::max));
    if most > first {
        return Err(format!("private memory grew from {first} kB to {most} kB").into());
    }
    Ok(format!("{COUNT} orphans, no zombie left, private memory flat at {first} kB"))
}

fn real_time_signals() -> Result<String> {
    const COUNT: usize = 100_000;
    // More than there are real-time signals, so that each is queued several times over.
    const BURST: usize = 200;
    let mut container =
        Container::start(&Init::JOBINIT.with_defaults(&[&WORKLOAD, "acknowledge"]))?;
    container.wait_until_idle()?;
    // In a pod, RTMIN+3 from outside begins a stop: it is the stop signal of systemd's images.
    let mut signals = (34..=64).filter(|&signal| signal != 37).cycle();
    for burst in 0..COUNT / BURST {
        let mut awaited: Vec<i32> = signals.by_ref().take(BURST).collect();
        awaited.iter().try_for_each(|&signal| container.init.signal(signal))?;
        while !awaited.is_empty() {
            let lost = |error| format!("burst {burst}: {} not delivered: {error}", awaited.len());
            let line = container.read_line().map_err(lost)?;
            let index = awaited.iter().position(|signal| line.parse() == Ok(*signal));
            awaited.swap_remove(index.ok_or(format!("burst {burst}: {line:?} was not sent"))?);
        }
    }
    container.wait_for_states("the last signal to settle", |states| states == ['S', 'S'])?;
    match container.rest_of_output()?.as_str() {
        "" => Ok(format!("{COUNT} signals in bursts of {BURST}, each acknowledged once")),
        extra => Err(format!("more arrived than was sent: {extra:?}").into()),
    }
}

fn starts() -> Result<String> {
    const COUNT: usize = 10_000;
    let argv = Init::JOBINIT.with_defaults(&[&WORKLOAD, "idle"]);
    // The random moments span a whole start on this machine, and a little more.
    let time_start = |_| {
        let mut container = Container::create_with_term_blocked(&argv)?;
        let released = now();
        container.init.release()?;
        container.expect_line("ready")?;
        Ok((now() - released).as_secs_f64())
    };
    let span =
        Duration::from_secs_f64(1.5 * median((0..21).map(time_start).collect::<Result<_>>()?));
    // By default a sleep may run 50 µs over, which would skip the first part of the start.
    nix::sys::prctl::set_timerslack(1)?;
    let (mut before_exec, mut after_ready) = (0, 0);
    for start in 0..COUNT {
        let mut container = Container::create_with_term_blocked(&argv)?;
        container.init.release()?;
        thread::sleep(random_below(span));
        container.init.signal(libc::SIGTERM)?;
        let sent = now();
        container.expect_exit(143, PATIENCE).map_err(|error| format!("start {start}: {error}"))?;
        before_exec += usize::from(sent < container.init.exec_time());
        after_ready += usize::from(container.rest_of_output()?.contains("ready"));
    }
    Ok(format!(
        "{COUNT} starts, no TERM lost; {before_exec} came before jobinit's exec, \
         and {after_ready} found the command set up"
    ))
}

fn stops_on_busy_cores() -> Result<String> {
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism()?.get() {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let outcome = stop_forking_jobs();
        done.store(true, Relaxed);
        outcome
    })
}

fn stop_forking_jobs() -> Result<String> {
    const COUNT: usize = 1000;
    const MOST_FAILURES: usize = 10;
    let modes = [Mode::Command, Mode::Attach, Mode::Exec, Mode::Daemon];
    let jobs = modes.map(|mode| [(mode, "one-group"), (mode, "own-groups")]);
    let (mut slowest, mut failures) = (Duration::ZERO, Vec::new());
    for (stop, &(mode, groups)) in jobs.as_flattened().iter().cycle().take(COUNT).enumerate() {
        let job = format!("exec '{}' fork-forever {groups}", *WORKLOAD);
        let mut container = start_job(Init::JOBINIT, mode, &job)?;
        container.expect_line("ready")?;
        thread::sleep(random_below(Duration::from_millis(30)));
        match container.time_stop(Duration::from_secs(1)) {
            Ok(time) => slowest = slowest.max(time),
            Err(error) => failures.push(format!("stop {stop} ({mode:?}, {groups}): {error}")),
        }
        if failures.len() == MOST_FAILURES {
            break;
        }
    }
    if !failures.is_empty() {
        return Err(failures.join("\n        ").into());
    }
    Ok(format!("{COUNT} stops of a forking job on busy cores, the slowest in {slowest:.0?}"))
}
