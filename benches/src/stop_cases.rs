//! What becomes of a job when its container is stopped, under each init.

use crate::cgroup::Cgroup;
use crate::container::Container;
use crate::inits::Init;
use crate::rounds::side_by_side;
use crate::{Result, table};
use std::time::Duration;

const TRIALS: usize = 5;
const GRACE: Duration = Duration::from_secs(2);

/// Prints and runs a command during its 0.3 s of clean-up.
const TRAPPING_JOB: &str =
    "trap 'echo cleaning; sleep 0.3 && echo cleaned; exit 7' TERM; sleep 100 & echo ready; wait";

/// How a job, which is a line of bash, gets into the container.
#[derive(Clone, Copy, Debug)]
pub enum Mode {
    /// As the init's command.
    Command,
    /// Through an idle shell's stdin, as an orphan behind `tee`: GitLab's attach mode.
    Attach,
    /// From outside, in a session of its own: GitLab's exec mode.
    Exec,
    /// From an idle shell, as an orphan in a session of its own.
    Daemon,
}

pub fn start_job(init: Init, grace: Duration, mode: Mode, job: &str) -> Result<Container> {
    start_job_in(None, init, grace, mode, job)
}

/// An exec'd job stays outside the cgroup.
pub fn start_job_in(
    cgroup: Option<&Cgroup>,
    init: Init,
    grace: Duration,
    mode: Mode,
    job: &str,
) -> Result<Container> {
    let command: &[&str] = match mode {
        Mode::Command => &["bash", "-c", job],
        _ => &["bash", "-s", job],
    };
    let mut container = Container::create(&init.for_stop(&format!("{grace:?}"), command))?;
    cgroup.map(|cgroup| cgroup.add(container.init.pid)).transpose()?;
    container.init.release()?;
    match mode {
        Mode::Command => {}
        Mode::Attach => container.send_line(&attach_line())?,
        Mode::Daemon => container.send_line(r#"setsid --fork bash -c "$1" </dev/null"#)?,
        Mode::Exec => {
            container.send_line("echo started")?;
            container.expect_line("started")?;
            container.exec(&["setsid", "bash", "-c", job])?;
        }
    }
    Ok(container)
}

/// Starts the idle shell's first argument as the stage. With no log file, `tee` only prints.
fn attach_line() -> String {
    let line = include_str!("../../tests/harness/attach-line").trim_end();
    line.replace("{stage}", r#"bash -c "$0""#).replace("{log}", "") + r#" "$1""#
}

/// The output after TERM, if the container ended inside its grace with this status.
fn stop(init: Init, mode: Mode, job: &str, status: i32) -> Result<Option<String>> {
    let mut container = start_job(init, GRACE, mode, job)?;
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
    let argv = init.for_stop("2s", &["env", "--default-signal=TERM", "sleep", "100"]);
    let mut container = Container::create_with_term_blocked(&argv)?;
    container.init.signal(libc::SIGTERM)?;
    container.init.release()?;
    Ok(container.wait_for_exit(GRACE)?.is_some_and(|exit| exit.status == 143))
}

type Case = fn(Init) -> Result<bool>;

const CASES: [(&str, Case); 10] = [
    (
        "an idle shell ends",
        |init| Ok(stop(init, Mode::Command, "echo ready; read", 143)?.is_some()),
    ),
    ("the command's trap finishes", |init| cleans_up(init, Mode::Command, TRAPPING_JOB)),
    ("attach mode: a trap behind `tee` finishes", |init| {
        cleans_up(init, Mode::Attach, TRAPPING_JOB)
    }),
    ("exec mode: a trap finishes", |init| cleans_up(init, Mode::Exec, TRAPPING_JOB)),
    ("a daemon's trap finishes", |init| cleans_up(init, Mode::Daemon, TRAPPING_JOB)),
    ("a suspended command's trap finishes", |init| {
        cleans_up(init, Mode::Command, &TRAPPING_JOB.replace("wait", "kill -STOP $$; wait"))
    }),
    ("clean-up that a trap leaves in the background finishes", |init| {
        let job = "trap '(sleep 0.3 && echo cleaned) & exit 7' TERM; sleep 100 & echo ready; wait";
        cleans_up(init, Mode::Command, job)
    }),
    ("a pipe's reader does not take a cut stream for a whole one", |init| {
        let upload = "sleep 100 | timeout 100 sh -c 'echo ready; cat && echo uploaded'";
        let job = format!("trap 'sleep 0.1; exit 7' TERM; {upload} & wait");
        Ok(stop(init, Mode::Command, &job, 7)?.is_some_and(|output| !output.contains("uploaded")))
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
        let trials = |init| (0..TRIALS).map(|_| case(init).map(usize::from)).sum::<Result<usize>>();
        let passes = side_by_side(trials).map_err(|error| format!("{name}: {error}"))?;
        jobinit_passed &= passes[Init::JOBINIT.column()] == TRIALS;
        let cells = passes.into_iter().map(|count| {
            format!("{} {count}/{TRIALS}", if count == TRIALS { "pass" } else { "**fail**" })
        });
        println!("| {name} | {} |", Vec::from_iter(cells).join(" | "));
    }
    Ok(jobinit_passed)
}
