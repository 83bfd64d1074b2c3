//! What a stop costs a pod in CPU time and memory. README.md gives the methods.

use crate::Result;
use crate::cgroup::Cgroup;
use crate::container::{Container, PATIENCE};
use crate::inits::{Init, WORKLOAD, inits};
use crate::jobs::{Mode, start_job, start_job_in};
use crate::rounds::{at_once, medians_of, share_of, side_by_side, slowest_of};
use crate::table::{Row, Target, Unit};
use crate::timing::{now, random_below};
use nix::sys::signal::{Signal, kill};
use std::thread::sleep;
use std::time::Duration;

pub fn waiting_stop() -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (mode, place) in [(Mode::Command, "the command's"), (Mode::Exec, "exec'd")] {
        for (count, most) in [(50, 5.0), (500, 10.0)] {
            let job = format!("exec '{}' crowd {} patient", *WORKLOAD, count - 1);
            let figures = side_by_side(|init| millicores(start_job(init, mode, &job)?, init))?;
            let measure = format!("CPU while a stop waits for {count} idle processes, {place}");
            rows.push(Row::new(&measure, Unit::Millicores, figures, Target::AtMost(most)));
        }
    }
    Ok(rows)
}

fn millicores(mut container: Container, init: Init) -> Result<f64> {
    const SETTLING: Duration = Duration::from_secs(1);
    const WINDOW: Duration = Duration::from_secs(4);
    container.wait_until_idle()?;
    container.init.signal(libc::SIGTERM)?;
    sleep(SETTLING);
    // An init that has exited is not reaped yet, and so still has its clock.
    let (began, before) = (now(), container.cpu_time()?);
    if container.wait_for_exit(WINDOW)?.is_some() {
        return if init == Init::JOBINIT { Err("it did not wait".into()) } else { Ok(f64::NAN) };
    }
    Ok(1000.0 * (container.cpu_time()? - before).div_duration_f64(now() - began))
}

pub fn cpu_limit() -> Result<Vec<Row>> {
    let rounds = share_of(19);
    let rows_for = |mode, place| -> Result<[Row; 3]> {
        let stops = side_by_side(|init| {
            (0..rounds).map(|_| stop_busy_workers(init, mode)).collect::<Result<Vec<_>>>()
        })?;
        let times =
            stops.iter().map(|stops| stops.iter().map(|(time, _)| *time).collect()).collect();
        let untold =
            stops.iter().map(|stops| stops.iter().filter(|(_, told)| !told).count() as f64);
        let figures = medians_of(&times);
        let target = Target::times(1.5, Init::DUMB, &figures);
        let measure = format!("stopping 64 busy workers at 100 millicores, {place}");
        let without_term = format!("the same, runs of {rounds} in which not all ended by TERM");
        Ok([
            Row::new(&measure, Unit::Seconds, figures, target),
            Row::new("the same, slowest run", Unit::Seconds, slowest_of(&times), Target::None),
            Row::new(&without_term, Unit::Count, untold.collect(), Target::AtMost(0.0)),
        ])
    };
    let places = [(Mode::Command, "the command's"), (Mode::Attach, "attached")];
    Ok(at_once(places, |(mode, place)| rows_for(mode, place))?.into_iter().flatten().collect())
}

/// The seconds from TERM to the exit, and whether the job outlived its workers. Only a signal ends
/// those, and the KILL at the init's exit would have taken the job too.
fn stop_busy_workers(init: Init, mode: Mode) -> Result<(f64, bool)> {
    let job = format!(
        "exec 2>/dev/null; for _ in {{1..64}}; do '{}' spin & done
         trap 'wait; echo all told; exit' TERM; echo ready; wait",
        *WORKLOAD
    );
    let cgroup = Cgroup::new("cpu")?;
    let mut container = start_job_in(Some(&cgroup), init, mode, &job)?;
    container.wait_until_idle()?;
    cgroup.limit_cpu(100)?;
    cgroup.members()?.into_iter().try_for_each(|pid| kill(pid, Signal::SIGURG))?;
    sleep(Duration::from_secs(1) + random_below(Duration::from_millis(300)));
    let sent = now();
    container.init.signal(libc::SIGTERM)?;
    let exit = container.wait_for_exit(PATIENCE)?.ok_or("no exit")?;
    Ok(((exit.time - sent).as_secs_f64(), container.rest_of_output()?.contains("all told")))
}

pub fn memory_headroom() -> Result<Vec<Row>> {
    let figures = inits().iter().map(|&init| least_headroom(init)).collect::<Result<_>>()?;
    let measure = "room under the memory limit that a stop of 500 processes needs";
    Ok(vec![Row::new(measure, Unit::Kilobytes, figures, Target::None)])
}

fn least_headroom(init: Init) -> Result<f64> {
    const TRIALS: usize = 10;
    'steps: for kilobytes in (0..=16 * 1024).step_by(256) {
        for _ in 0..share_of(TRIALS) {
            if !stops_within(init, kilobytes * 1024)? {
                continue 'steps;
            }
        }
        return Ok(kilobytes as f64);
    }
    Err(format!("{}: even 16 MB is too little", init.name()).into())
}

/// Whether a stop with this headroom passes with no OOM kill.
fn stops_within(init: Init, headroom: u64) -> Result<bool> {
    let cgroup = Cgroup::new("memory")?;
    let job = format!("exec '{}' crowd 499 plain", *WORKLOAD);
    let mut container = start_job_in(Some(&cgroup), init, Mode::Attach, &job)?;
    container.expect_line("ready")?;
    cgroup.wait_until_idle()?;
    cgroup.leave_headroom(headroom)?;
    container.init.signal(libc::SIGTERM)?;
    container.wait_for_exit(PATIENCE)?.ok_or("no exit")?;
    Ok(cgroup.oom_kills()? == 0)
}
