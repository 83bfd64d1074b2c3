//! What becomes of a job when its container is stopped, under each init.

use crate::container::Container;
use crate::inits::Init;
use crate::jobs::{Mode, start_job};
use crate::rounds::{at_once, side_by_side};
use crate::{Result, table};
use std::time::Duration;

const TRIALS: usize = 5;
/// When a runtime would send its KILL. No init is told of it.
const GRACE: Duration = Duration::from_secs(3);

/// Prints and runs a command during its second of clean-up.
const TRAPPING_JOB: &str =
    "trap 'echo cleaning; sleep 1 && echo cleaned; exit 7' TERM; sleep 100 & echo ready; wait";

/// The output after TERM, if the container ended inside its grace with this status.
fn stop(init: Init, mode: Mode, job: &str, status: i32) -> Result<Option<String>> {
    let mut container = start_job(init, mode, job)?;
    container.wait_until_idle()?;
    container.init.signal(libc::SIGTERM)?;
    let exit = container.wait_for_exit(GRACE)?.filter(|exit| exit.status == status);
    exit.map(|_| container.rest_of_output()).transpose()
}

fn cleans_up(init: Init, mode: Mode, job: &str) -> Result<bool> {
    let status = if matches!(mode, Mode::Command) { 7 } else { 143 };
    Ok(stop(init, mode, job, status)?.is_some_and(|output| output.contains("cleaned")))
}

fn term_pending_at_start(init: Init) -> Result<bool> {
    // Some inits pass the launcher's mask on. `env` unblocks TERM, so that only a lost one counts.
    let argv = init.for_stop(&["env", "--default-signal=TERM", "sleep", "100"]);
    let mut container = Container::create_with_term_blocked(&argv)?;
    container.init.signal(libc::SIGTERM)?;
    container.init.release()?;
    Ok(container.wait_for_exit(GRACE)?.is_some_and(|exit| exit.status == 143))
}

type Case = fn(Init) -> Result<bool>;

const CASES: [(&str, Case); 12] = [
    (
        "an idle shell ends",
        |init| Ok(stop(init, Mode::Command, "echo ready; read", 143)?.is_some()),
    ),
    ("the command's trap finishes", |init| cleans_up(init, Mode::Command, TRAPPING_JOB)),
    ("a trap finishes below a shell that has none", |init| {
        let job = format!("({TRAPPING_JOB}); exit");
        Ok(stop(init, Mode::Command, &job, 143)?.is_some_and(|output| output.contains("cleaned")))
    }),
    ("attach mode: a trap behind `tee` finishes", |init| {
        cleans_up(init, Mode::Attach, TRAPPING_JOB)
    }),
    ("exec mode: a trap finishes", |init| cleans_up(init, Mode::Exec, TRAPPING_JOB)),
    ("a daemon's trap finishes", |init| cleans_up(init, Mode::Daemon, TRAPPING_JOB)),
    ("a suspended command's trap finishes", |init| {
        cleans_up(init, Mode::Command, &TRAPPING_JOB.replace("wait", "kill -STOP $$; wait"))
    }),
    ("clean-up that a trap leaves in the background finishes", |init| {
        let job = "trap '(sleep 1 && echo cleaned) & exit 7' TERM; sleep 100 & echo ready; wait";
        cleans_up(init, Mode::Command, job)
    }),
    ("a pipe's reader does not take a cut stream for a whole one", |init| {
        let upload = "sleep 100 | timeout 100 sh -c 'echo ready; cat && echo uploaded'";
        let job = format!("trap 'sleep 0.1; exit 7' TERM; {upload} & wait");
        Ok(stop(init, Mode::Command, &job, 7)?.is_some_and(|output| !output.contains("uploaded")))
    }),
    ("a stopped pipeline does not pass for a success", |init| {
        let job = "set -e; trap : TERM; sh -c 'echo ready; sleep 100' | tee; echo published";
        Ok(stop(init, Mode::Command, job, 143)?.is_some_and(|output| !output.contains("published")))
    }),
    ("a job that ignores TERM does not outlast the grace", |init| {
        Ok(stop(init, Mode::Attach, "trap '' TERM; echo ready; sleep 100", 143)?.is_some())
    }),
    ("a TERM that is pending at the start is not lost", term_pending_at_start),
];

/// Returns whether jobinit passed every trial.
pub fn run_and_print() -> Result<bool> {
    let mut jobinit_passed = true;
    table::print_header("stop case", &[]);
    for (name, case) in CASES {
        let trials =
            |init| Ok(at_once(0..TRIALS, |_| case(init))?.iter().filter(|&&it| it).count());
        let passes = side_by_side(trials).map_err(|error| format!("{name}: {error}"))?;
        jobinit_passed &= passes[Init::JOBINIT.column()] == TRIALS;
        let cells = passes.into_iter().map(|count| {
            format!("{} {count}/{TRIALS}", if count == TRIALS { "pass" } else { "**fail**" })
        });
        println!("| {name} | {} |", Vec::from_iter(cells).join(" | "));
    }
    Ok(jobinit_passed)
}
