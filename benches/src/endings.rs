//! Stops that must end in time, for jobinit alone. README.md gives the methods.

use crate::Result;
use crate::container::{Container, PATIENCE};
use crate::inits::{Init, WORKLOAD};
use crate::jobs::{Mode, start_job};
use crate::rounds::{at_once, interleave, slowest_of};
use crate::table::{Row, Target, Unit};
use crate::timing::{now, random_below};
use std::time::Duration;

/// Each has a child between `fork` and `exec` much of the time, and that child has the shell's handler.
const TIGHT_LOOPS: [&str; 4] = [
    "while :; do sleep 1000 & done",
    "while :; do (sleep 1000 &); done",
    "while :; do /bin/true; done",
    // Under any init or none, bash 5.2 loses a trap that comes while it parses `$(`.
    "while :; do output=`/bin/true`; done",
];

pub fn tight_loops() -> Result<Vec<Row>> {
    const STOPS: usize = 2000;
    let places = [
        ("bash", Mode::Command),
        ("bash", Mode::Attach),
        ("dash", Mode::Command),
        ("dash", Mode::Attach),
    ];
    let hangs = at_once(places, |(shell, mode)| {
        let scripts = TIGHT_LOOPS.iter().cycle().take(STOPS / places.len());
        scripts.map(|script| hangs(shell, mode, script).map(f64::from)).sum::<Result<f64>>()
    })?;
    let measure = "hangs in 2,000 stops of a tight shell loop";
    Ok(vec![Row::new(measure, Unit::Count, vec![hangs.iter().sum()], Target::AtMost(0.0))])
}

/// A wrong exit status counts too.
fn hangs(shell: &str, mode: Mode, script: &str) -> Result<bool> {
    const LIMIT: Duration = Duration::from_secs(5);
    let job = format!(r#"exec {shell} -c 'trap "exit 7" TERM; echo ready; {script}'"#);
    let mut container = start_job(Init::JOBINIT, mode, &job)?;
    container.expect_line("ready")?;
    std::thread::sleep(random_below(Duration::from_millis(20)));
    container.init.signal(libc::SIGTERM)?;
    let status = if matches!(mode, Mode::Command) { 7 } else { 143 };
    let outcome = container.expect_exit(status, LIMIT);
    Ok(outcome.inspect_err(|error| eprintln!("{mode:?}, {job}: {error}")).is_err())
}

pub fn grace_with_sockets() -> Result<Vec<Row>> {
    const GRACE: Duration = Duration::from_secs(2);
    let samples = interleave(&[Init::JOBINIT], 5, |init| {
        let argv = init.with_grace(GRACE, &[&WORKLOAD, "sockets", "200", "50"]);
        let mut container = Container::start(&argv)?;
        container.wait_until_idle()?;
        let sent = now();
        container.init.signal(libc::SIGTERM)?;
        Ok((container.expect_exit(128 + libc::SIGKILL, PATIENCE)? - sent).as_secs_f64())
    })?;
    let measure = "`--grace 2s` with 200 children and 10,000 sockets, slowest run";
    let target = Target::AtMost(GRACE.as_secs_f64());
    Ok(vec![Row::new(measure, Unit::Seconds, slowest_of(&samples), target)])
}
