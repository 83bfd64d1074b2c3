//! The guard of a GitLab stage. To cancel a job in attach mode, the runner sends TERM to the
//! children of each process that runs the stage's script, and PID 1 sees nothing. So the guard
//! takes the place of the script's only child, and runs the job from a copy of the script, which
//! the runner does not look for:
//!
//! ```text
//! bash step_script                    reports the stage's start and end to the runner
//! └─ jobinit-guard                    gets the runner's TERM, and stops what is below it
//!    ├─ jobinit-canary
//!    └─ bash step_script.jobinit      the job
//! ```

mod canary;
mod script;
mod stage;
mod takeover;

use std::ffi::CStr;

use nix::sys::prctl::{set_child_subreaper, set_name};

use crate::logging::{self, event};
use crate::settings::Settings;
use crate::stop::limits::{CANCEL_TIMEOUT, WAIT_FOR_CANARY};
use crate::supervise;
use crate::sys::process::{Status, reap};
use crate::sys::{Pid, Signal, SignalSet, signals, strerror};
use canary::Canary;
use stage::Stage;
pub use takeover::shell_code;

/// PID 1 tells by these names whether the guard is stopping its descendants.
const IDLE: &CStr = c"jobinit-guard";
const CANCELLING: &CStr = c"jobinit-cancel";

/// Runs the copy of the script that `runners_shell` is running, and returns its exit status.
pub fn run(settings: &Settings, runners_shell: Pid, mask: SignalSet) -> Result<i32, String> {
    let stage = Stage::of(runners_shell)?;
    let _ = set_name(IDLE);
    // With an ignored SIGCHLD, the kernel would reap the shell and its status would be lost.
    signals::reset_to_default(Signal::CHLD);

    let mut canary = Canary::start();
    let status = stage.start_copy(mask).map(|shell| attend(settings, shell, &mut canary));
    canary.end();
    stage.remove_copy();
    status
        .map(Status::code)
        .map_err(|error| format!("cannot create a process: {}", strerror(error)))
}

/// Waits for the job's shell to end, or for a cancel. All other signals stay blocked: one that is
/// sent to the group reaches the job by itself.
fn attend(settings: &Settings, shell: Pid, canary: &mut Canary) -> Status {
    loop {
        while let Ok(Some((pid, status))) = reap() {
            if pid == shell {
                return status;
            }
            canary.note_end(pid, status);
        }
        let received = signals::wait(SignalSet::of(Signal::TERM).with(Signal::CHLD), None);
        if !received.is_ok_and(|it| it.signal == Signal::TERM) || canary.had_term() {
            continue;
        }

        // At once, since a timeout deletes the pod right after its TERM.
        let _ = set_name(CANCELLING);
        let _ = signals::wait(SignalSet::EMPTY, Some(WAIT_FOR_CANARY));
        canary.end();
        if !canary.had_term() {
            return cancel(settings, shell);
        }
        let _ = set_name(IDLE);
    }
}

fn cancel(settings: &Settings, shell: Pid) -> Status {
    if settings.verbose {
        logging::be_verbose();
    }
    event!("the job is cancelled");
    // Not before now: what the job has left behind so far stays for `after_script`.
    let _ = set_child_subreaper(true);
    supervise::cancel(settings, shell, settings.cancel_timeout.unwrap_or(CANCEL_TIMEOUT))
}
