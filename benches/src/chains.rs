//! Stops of a job whose processes each started the next. README.md gives the methods.

use crate::Result;
use crate::container::{Container, PATIENCE};
use crate::inits::{Init, WORKLOAD, inits};
use crate::jobs::{Mode, start_job};
use crate::rounds::{interleave, medians, medians_of, slowest_of};
use crate::table::{Row, Target, Unit};
use crate::timing::now;
use std::time::Duration;

fn idle_job(init: Init, mode: Mode, job: &str) -> Result<Container> {
    let mut container = start_job(init, mode, job)?;
    container.wait_until_idle()?;
    Ok(container)
}

fn chain(length: usize, kind: &str) -> String {
    format!("exec '{}' chain {length} {kind}", *WORKLOAD)
}

pub fn through_launchers() -> Result<Vec<Row>> {
    let row = |(measure, mode)| {
        let figures = medians(30, |init| seconds_to_the_worker(init, mode))?;
        Ok(Row::new(measure, Unit::Seconds, figures, Target::AtMost(0.15)))
    };
    let places = [
        ("TERM to the worker's TERM through three launchers, the command's", Mode::Command),
        ("the same, attached", Mode::Attach),
        ("the same, exec'd", Mode::Exec),
    ];
    places.into_iter().map(row).collect()
}

fn seconds_to_the_worker(init: Init, mode: Mode) -> Result<f64> {
    let mut container = idle_job(init, mode, &chain(4, "forwarding"))?;
    let sent = now();
    container.init.signal(libc::SIGTERM)?;
    container.expect_exit(143, PATIENCE)?;
    let output = container.rest_of_output()?;
    match output.lines().find_map(|line| line.parse().ok()) {
        Some(arrived) => Ok((Duration::from_nanos(arrived) - sent).as_secs_f64()),
        None if init == Init::JOBINIT => Err(format!("the worker got no TERM: {output:?}").into()),
        None => Ok(f64::NAN),
    }
}

pub fn stop_chains() -> Result<Vec<Row>> {
    const LENGTH: usize = 400;
    let subshells = format!(
        "nest() {{ if (($1 > 1)); then (nest $(($1 - 1))); exit; fi; {}; }}; nest {LENGTH}",
        chain(1, "plain")
    );
    let mut rows = Vec::new();
    for (kind, job) in [
        ("processes that die of TERM", chain(LENGTH, "plain")),
        ("launchers that forward TERM", chain(LENGTH, "forwarding")),
        ("subshells", subshells),
    ] {
        let samples = interleave(inits(), 5, |init| {
            Ok(idle_job(init, Mode::Attach, &job)?.time_stop(PATIENCE)?.as_secs_f64())
        })?;
        let measure = format!("stopping a chain of {LENGTH} {kind}");
        let slowest = slowest_of(&samples);
        rows.extend([
            Row::new(&measure, Unit::Seconds, medians_of(&samples), Target::None),
            Row::new("the same, slowest run", Unit::Seconds, slowest, Target::AtMost(2.0)),
        ]);
    }
    Ok(rows)
}
