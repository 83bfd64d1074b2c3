//! An idle child of the guard. A cancel does not reach it, so a TERM that does is from someone who
//! signals the job's processes too: PID 1 in an eviction, `kill 0`, or a later runner. The guard
//! then stands aside, or each process would get a second signal.

use nix::sys::wait::{WaitStatus, waitpid};
use nix::sys::{prctl::set_name, signal::Signal::SIGTERM};
use nix::unistd::{self, getppid};

use crate::sys::process::{Status, fork, own_pid};
use crate::sys::{Pid, Signal, SignalSet, Target, files, signals};

pub struct Canary {
    /// `None` once it is reaped, or if it could not be started.
    pid: Option<Pid>,
    had_term: bool,
}

impl Canary {
    pub fn start() -> Self {
        let guard = own_pid();
        Self { pid: fork(&|| live(guard)).ok(), had_term: false }
    }

    pub fn had_term(&self) -> bool {
        self.had_term
    }

    /// For each child that the guard reaps.
    pub fn note_end(&mut self, pid: Pid, status: Status) {
        if self.pid.take_if(|own| *own == pid).is_some() {
            self.had_term = status.signal() == Some(Signal::TERM);
        }
    }

    /// Kills and reaps it. A TERM that came before the KILL shows in its status.
    pub fn end(&mut self) {
        if let Some(pid) = self.pid.take()
            && signals::send(Target::Process(pid), Some(Signal::KILL)).is_ok()
        {
            let status = waitpid(unistd::Pid::from_raw(pid), None);
            self.had_term = matches!(status, Ok(WaitStatus::Signaled(_, SIGTERM, _)));
        }
    }
}

/// Sleeps until TERM ends it, or the guard's end does.
fn live(guard: Pid) -> i32 {
    let _ = set_name(c"jobinit-canary");
    files::close_from(0);
    if signals::set_parent_death_signal(Signal::KILL).is_err() || getppid().as_raw() != guard {
        return 0;
    }
    signals::reset_to_default(Signal::TERM);
    signals::set_mask(SignalSet(!SignalSet::of(Signal::TERM).0));
    loop {
        unistd::pause();
    }
}
