//! The loop's `Kernel` on Linux.

use std::cell::OnceCell;
use std::ffi::CStr;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};

use super::children::Children;
use super::hold_path::HoldPath;
use super::open_ends::OpenEnds;
use super::supervisor::Kernel;
use super::{forward, next_signal};
use crate::logging::{event, say};
use crate::processes::{self, CROWD, Proc, Scan, Scope, State, Table};
use crate::report::{Report, termination_log::TerminationLog};
use crate::settings::Settings;
use crate::stop::{Event, KeptEnd, KnownWithoutProc, NEVER, Phase, Request, Stop, Timeline};
use crate::sys::process::{Status, open_pidfd, own_pid};
use crate::sys::signals::{self, Received};
use crate::sys::{self, Pid, Signal, Target, strerror};
use crate::{launch, text::joined};

/// So many running processes can starve jobinit under a CPU limit.
const BUSY: usize = 16;
/// `signals::wait` cuts a much longer wait short.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
/// When one of these has ended, the next scan picks others.
const MOST_WATCHED: usize = 64;

pub struct Linux<'a> {
    settings: &'a Settings,
    children: Children<'a>,
    report: Report,
    scope: Scope,
    cgroup: &'a [u8],
    folder: &'a CStr,
    hold_path: Option<HoldPath>,
    /// As the last scan opened it.
    proc: Result<Proc, Errno>,
    /// A signalfd and then pidfds, or nothing.
    watched: Vec<OwnedFd>,
    open_ends: OpenEnds,
    /// As of the last event or scan. If the clock is refused, timeouts keep the deadline coming.
    now: Duration,
}

impl<'a> Linux<'a> {
    pub fn new(
        settings: &'a Settings,
        children: Children<'a>,
        scope: Scope,
        cgroup: &'a [u8],
        folder: &'a CStr,
    ) -> Self {
        let (now, log) = (sys::now(), TerminationLog::new(settings, folder));
        Self {
            settings,
            children,
            report: Report::new(log, matches!(scope, Scope::Namespace | Scope::Cgroup), now),
            scope,
            cgroup,
            folder,
            hold_path: settings.hold_while.as_ref().map(|path| HoldPath::new(joined(folder, path))),
            proc: Err(Errno::UnknownErrno),
            watched: Vec::new(),
            open_ends: OpenEnds::default(),
            now,
        }
    }

    /// Makes the last report, and returns the command's exit status.
    pub fn finish(&mut self) -> i32 {
        let status = self.children.status.unwrap_or(Status::KILLED);
        self.report.finish(status, self.now);
        status.code()
    }

    /// Sleeps until a signal is pending or a watched process ends. Returns how many have.
    #[inline(never)]
    fn poll(&self, timeout: Option<Duration>) -> Result<usize, Errno> {
        let first = self.watched.first().ok_or(Errno::EINVAL)?;
        let mut all: [_; MOST_WATCHED + 1] = std::array::from_fn(|at| {
            PollFd::new(self.watched.get(at).unwrap_or(first).as_fd(), PollFlags::POLLIN)
        });
        let used = all.get_mut(..self.watched.len()).unwrap_or_default();
        ppoll(used, timeout.map(Into::into), None)?;
        Ok(used.iter().skip(1).filter(|it| it.any() == Some(true)).count())
    }

    fn as_request(&self, received: Received) -> Option<Request> {
        let is_images = self.settings.takes_image_stop_signal
            && Signal::OF_IMAGES.contains(received.signal)
            && received.is_from_kill
            && received.sender == Some(0);
        let signal = self.settings.forwarded(received.signal)?;
        (is_images || self.settings.is_stop_signal(received.signal))
            .then_some(Request { signal, is_images })
    }

    /// After `exec > >(tee log); exec jobinit ...`, the tee waits for jobinit to close its output.
    fn release_own_relays(&self, table: &Table) {
        for (descriptor, output) in [(1, table.init.stdout), (2, table.init.stderr)] {
            let is_read = matches!(output, processes::Stream::Pipe(_))
                && table.all().iter().any(|it| it.stdin == output);
            if is_read && !table.all().iter().any(|it| it.writes_to(output)) {
                let _ = nix::unistd::close(descriptor);
            }
        }
    }
}

impl Kernel for Linux<'_> {
    fn now(&self) -> Duration {
        self.now
    }

    fn wait(&mut self, until: Duration, on_event: &mut dyn FnMut(Event, Duration)) {
        let until =
            until.min(self.report.next_update).min(self.open_ends.next_check.unwrap_or(NEVER));
        let mut timeout = (until != NEVER).then(|| {
            self.now = sys::now().max(self.now);
            until.saturating_sub(self.now).min(LONGEST_WAIT)
        });
        let timed_out_at = self.now.saturating_add(timeout.unwrap_or_default());
        let mut has_ended = false;
        if !self.watched.is_empty() && !self.children.has_backlog {
            let ended = self.poll(timeout);
            if ended != Ok(0) {
                self.watched.clear();
            }
            if let Ok(ended) = ended {
                (timeout, has_ended) = (Some(Duration::ZERO), ended > 0);
            }
        }

        // A signal that is only forwarded costs no reading of the clock.
        let (before, clock) = (self.now, OnceCell::new());
        let now = || *clock.get_or_init(|| sys::now().max(before));
        match next_signal(&mut self.children, timeout, &mut |event| on_event(event, now())) {
            Ok(received) => match self.as_request(received) {
                Some(request) => {
                    self.report.stop_begins(Some(received), now());
                    on_event(Event::StopSignal(request), now());
                }
                None if self.report.has_begun() => {
                    forward(self.settings, &mut self.children, received.signal, false)
                }
                None => return forward(self.settings, &mut self.children, received.signal, true),
            },
            Err(Errno::EAGAIN) if !has_ended => self.now = timed_out_at,
            Err(_) => {}
        }
        if has_ended {
            on_event(Event::OtherProcessEnded, now());
        }
        self.now = now().max(self.now);
        self.open_ends.drain(self.now);
    }

    fn reap(&mut self, on_event: &mut dyn FnMut(Event, Duration)) {
        self.now = sys::now().max(self.now);
        self.children.reap(&mut |event| on_event(event, self.now));
    }

    fn has_company(&self, in_namespace: bool) -> bool {
        self.children.any_left
            || (in_namespace
                && own_pid() == 1
                && signals::send(Target::Everyone, None) != Err(Errno::ESRCH))
    }

    fn without_proc(&self) -> KnownWithoutProc {
        let command = self.children.target();
        KnownWithoutProc { command, command_is_suspended: self.children.is_suspended() }
    }

    fn is_command_alone(&self) -> bool {
        processes::is_alone_with(self.children.command)
    }

    #[inline(never)]
    fn scan(
        &mut self,
        timeline: &Timeline,
        recent: Option<&Table>,
        mut may_freeze: bool,
    ) -> (Option<Table>, bool) {
        // The hold is over, so a hook that still runs is one process among the others.
        self.children.hook = None;
        self.watched.clear();
        // A signal without regard to pipes is better than none before the KILL.
        let hurry_at = timeline.patience(self.now, NEVER, 4);
        let scan = Scan {
            scope: self.scope,
            cgroup: self.cgroup,
            command: self.children.command,
            hurry_at,
            recent,
        };
        let last_error = std::mem::replace(&mut self.proc, Err(Errno::EBADF)).err();
        let mut running = 0;
        let outcome = Proc::open().and_then(|proc| {
            let table = scan.run(&proc, &mut |process| {
                // gVisor, which shows PID 1 no mask, may hang up a frozen group.
                may_freeze &= process.pid != 1 || process.blocked.0 != 0;
                running += usize::from(may_freeze && process.state == State::Running);
                if running == BUSY && process.state == State::Running {
                    self.children.send(Target::Everyone, Signal::STOP);
                }
            })?;
            self.proc = Ok(proc);
            Ok(table)
        });
        match &outcome {
            Ok(table) if !timeline.command_lives => self.release_own_relays(table),
            Ok(_) => {}
            Err(error) => {
                self.proc = Err(*error);
                if last_error != Some(*error) {
                    event!("cannot see the processes in /proc: {}", strerror(*error));
                }
            }
        }
        (outcome.ok(), running >= BUSY)
    }

    fn send(&mut self, target: Target, signal: Signal, table: Option<&Table>) {
        // PID 1 has no stranger to hit, and the command's PID is its own until it is reaped.
        if let (Target::Process(pid) | Target::Group(pid), Ok(proc), Some(table)) =
            (target, &self.proc, table)
            && self.scope != Scope::Namespace
            && (pid != self.children.command || self.children.status.is_some())
            && processes::is_reused(proc, table, pid)
        {
            return;
        }
        self.children.send(target, signal);
    }

    fn watch(&mut self, pids: &mut dyn Iterator<Item = Pid>) -> bool {
        let mut pidfds = pids.take(MOST_WATCHED).map(open_pidfd).peekable();
        let signals = pidfds.peek().map(|_| signals::descriptor());
        signals.into_iter().chain(pidfds).all(|file| file.map(|it| self.watched.push(it)).is_ok())
    }

    fn keep(&mut self, ends: &[KeptEnd]) {
        self.open_ends.update(self.proc.as_ref().ok(), ends, self.now);
    }

    fn start_hook(&mut self) -> bool {
        let script = self.settings.pre_stop.as_deref().unwrap_or_default();
        match launch::start_hook(script, self.folder) {
            Ok(pid) => {
                event!("started the pre-stop hook as process {pid}");
                self.children.hook = Some(pid);
            }
            Err(error) => {
                say!("cannot start the pre-stop hook: {}; the stop goes on", strerror(error))
            }
        }
        self.children.hook.is_some()
    }

    fn hold_path_exists(&mut self) -> bool {
        self.hold_path.as_mut().is_some_and(HoldPath::holds)
    }

    fn report(&mut self, stop: &Stop, table: Option<&Table>) {
        let (now, gave_up) = (self.now, stop.timeline.phase == Phase::GaveUp);
        self.report.stop_begins(None, now);
        if now >= self.report.next_update || gave_up {
            let signalled = stop.members.iter().filter(|member| gave_up || member.is_told());
            signalled.take(CROWD).for_each(|member| self.children.check_permission(member.pid));
        }
        self.report.lacks_permission = self.children.was_refused;
        self.report.observe(&stop.timeline, table, self.children.status, now);
    }
}
