//! Starts a job in a container, in the ways that a CI system does.

use crate::Result;
use crate::cgroup::Cgroup;
use crate::container::Container;
use crate::inits::Init;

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

pub fn start_job(init: Init, mode: Mode, job: &str) -> Result<Container> {
    start_job_in(None, init, mode, job)
}

/// An exec'd job stays outside the cgroup.
pub fn start_job_in(
    cgroup: Option<&Cgroup>,
    init: Init,
    mode: Mode,
    job: &str,
) -> Result<Container> {
    let command: &[&str] = match mode {
        Mode::Command => &["bash", "-c", job],
        _ => &["bash", "-s", job],
    };
    let mut container = Container::create(&init.for_stop(command))?;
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
