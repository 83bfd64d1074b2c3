//! The loop's `Kernel` on Linux.

use std::ffi::CStr;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::wait::{WaitPidFlag, WaitStatus};
use nix::unistd::{AccessFlags, access, close};

use super::{Children, Kernel, OnEvent, open_ends::OpenEnd, supervise};
use crate::launch;
use crate::logging::{event, say};
use crate::processes::{KnownListeners, MANY_PROCESSES, Proc, Process, Scan, State, Stream, Table};
use crate::report::Report;
use crate::settings::Settings;
use crate::stop::{Event, KeptEnd, KnownWithoutProc, NEVER, Phase, Request, Rules, Stop};
use crate::sys::process::{Status, open_pidfd, own_pid};
use crate::sys::signals::{self, LONGEST_WAIT, Received};
use crate::sys::{self, Pid, Signal, SignalSet, Target, strerror};
use crate::text::{Escaped, joined};

/// When one of these has ended, the next scan picks others.
const MOST_AWAITED: usize = 64;
const NO_SCAN: Result<(Proc, Table), Errno> = Err(Errno::UnknownErrno);

pub struct Linux<'a> {
    settings: &'a Settings,
    folder: &'a CStr,
    children: Children,
    report: Report,
    /// The signal that begins the stop has been taken already.
    pub has_been_cancelled: bool,
    /// If the clock is refused, timeouts keep the deadline coming.
    now: Duration,
    last_scan: Result<(Proc, Table), Errno>,
    listeners: KnownListeners,
    /// A signalfd and then pidfds, or nothing.
    wakers: Vec<OwnedFd>,
    open_ends: Vec<OpenEnd>,
    has_warned_of_hold_path: bool,
    /// During a round, the signals that are to be forwarded after it. In a frozen child they would
    /// pass for its parent's.
    put_off: Option<SignalSet>,
}

impl<'a> Linux<'a> {
    pub fn new(
        settings: &'a Settings,
        folder: &'a CStr,
        children: Children,
        report: Report,
    ) -> Self {
        Self {
            settings,
            folder,
            children,
            now: report.started_at,
            report,
            has_been_cancelled: false,
            last_scan: NO_SCAN,
            listeners: KnownListeners::default(),
            wakers: Vec::new(),
            open_ends: Vec::new(),
            has_warned_of_hold_path: false,
            put_off: None,
        }
    }

    /// Returns the command's status, once the stop is over.
    pub fn run(&mut self, rules: Rules) -> Status {
        supervise(rules, self);
        let status = self.children.status.unwrap_or(Status::KILLED);
        self.report.finish(status, self.now);
        status
    }

    fn read_clock(&mut self) -> Duration {
        self.now = self.now.max(sys::now());
        self.now
    }

    fn reap(&mut self, on_event: OnEvent) {
        self.children.reap(self.settings, &mut |event| on_event(event, self.now));
        on_event(Event::TimePassed, self.now);
    }

    /// Sleeps until a signal is pending or an awaited process ends. Returns whether one has.
    fn poll(&self, timeout: Option<Duration>) -> Result<bool, Errno> {
        let files = self.wakers.iter().map(AsFd::as_fd);
        let mut polled: Vec<_> = files.map(|it| PollFd::new(it, PollFlags::POLLIN)).collect();
        ppoll(&mut polled, timeout.map(Into::into), None)?;
        Ok(polled.iter().skip(1).any(|it| it.any() == Some(true)))
    }

    fn take_signal(&mut self, received: Received, on_event: OnEvent) {
        let (settings, Received { signal, sender, is_from_kill }) = (self.settings, received);
        let is_from_runtime = settings.takes_image_stop_signal && is_from_kill && sender == Some(0);
        let is_images = is_from_runtime && Signal::OF_IMAGES.contains(signal);
        match settings.forwarded(signal).filter(|_| is_images || settings.is_stop_signal(signal)) {
            Some(signal) => {
                let now = self.read_clock();
                self.report.stop_begins(Some(received), now);
                on_event(Event::StopSignal(Request { signal, is_images }), now);
            }
            None => match &mut self.put_off {
                Some(put_off) if !signal.is_real_time() => *put_off = put_off.with(signal),
                _ => self.children.forward(settings, signal, !self.report.has_begun()),
            },
        }
    }

    fn note_round(&mut self, is_open: bool) {
        if is_open {
            self.put_off.get_or_insert_default();
        } else if let Some(put_off) = self.put_off.take() {
            for signal in Signal::all().filter(|&it| put_off.contains(it)) {
                self.children.forward(self.settings, signal, false);
            }
        }
    }
}

impl Kernel for Linux<'_> {
    fn wait(&mut self, until: Duration, on_event: OnEvent) {
        if std::mem::take(&mut self.has_been_cancelled) {
            let request = Request { signal: Signal::TERM, is_images: false };
            return on_event(Event::StopSignal(request), self.read_clock());
        }
        let checks = self.open_ends.iter().filter_map(OpenEnd::next_check);
        let until = checks.fold(until.min(self.report.next_update), Duration::min);
        let mut timeout =
            (until != NEVER).then(|| until.saturating_sub(self.read_clock()).min(LONGEST_WAIT));
        let timed_out_at = self.now.saturating_add(timeout.unwrap_or_default());
        let mut ended = Ok(false);
        if !self.wakers.is_empty() && !self.children.may_have_zombies {
            ended = self.poll(timeout);
            timeout = if ended.is_ok() { Some(Duration::ZERO) } else { timeout };
        }
        if ended != Ok(false) {
            self.wakers.clear();
        }
        match self.children.wait(timeout) {
            Ok(received) => self.take_signal(received, on_event),
            Err(Errno::EAGAIN) if ended != Ok(true) => self.now = timed_out_at,
            Err(_) => {}
        }
        // A signal that is only forwarded costs no reading of the clock.
        if !self.report.has_begun() && !self.children.may_have_zombies {
            return;
        }
        let now = self.read_clock();
        if ended == Ok(true) {
            on_event(Event::OtherProcessEnded, now);
        }
        self.reap(on_event);
        self.open_ends.iter_mut().for_each(|end| end.drain(self.now));
    }

    fn scan(&mut self, scan: Scan, on_event: OnEvent) {
        // The hold is over, so a hook that still runs is one process among the others.
        self.children.hook = None;
        self.wakers.clear();
        let last_error = std::mem::replace(&mut self.last_scan, NO_SCAN).err();
        let freeze = &mut || {
            self.children.send(Target::Everyone, Signal::STOP);
            on_event(Event::FrozeEveryone, self.now);
        };
        let listeners = &mut self.listeners;
        let read = |proc| scan.run(&proc, own_pid(), listeners, freeze).map(|table| (proc, table));
        self.last_scan = Proc::open().and_then(read);
        self.read_clock();
        // Without waiting for SIGCHLD.
        self.children.may_have_zombies = true;
        self.reap(on_event);
        match &self.last_scan {
            Ok((_, table)) if self.children.status.is_some() => release_own_relays(table),
            Ok((_, table)) if table.get(self.children.command).is_none() => {
                self.last_scan = Err(Errno::ESRCH)
            }
            &Err(error) if last_error != Some(error) => {
                event!("cannot see the processes in /proc: {}", strerror(error))
            }
            _ => {}
        }
    }

    fn table(&self) -> Option<&Table> {
        self.last_scan.as_ref().ok().map(|(_, table)| table)
    }

    fn has_company(&self, in_namespace: bool) -> bool {
        let has_others = || signals::send(Target::Everyone, None) != Err(Errno::ESRCH);
        !self.children.are_gone || (in_namespace && own_pid() == 1 && has_others())
    }

    fn without_proc(&self) -> KnownWithoutProc {
        let change = self.children.peek(self.settings, WaitPidFlag::WSTOPPED);
        let command_is_suspended = matches!(change, Ok(WaitStatus::Stopped(..)));
        KnownWithoutProc { command: self.children.target(self.settings), command_is_suspended }
    }

    fn send(&mut self, target: Target, signal: Signal) {
        // PID 1 has no stranger to hit, and the command's PID is its own until it is reaped.
        if let (Target::Process(pid) | Target::Group(pid), Ok((proc, table))) =
            (target, &self.last_scan)
            && own_pid() != 1
            && (pid != self.children.command || self.children.status.is_some())
            && let Ok(Some(holder)) = proc.process(pid)
            && holder.state != State::Ended
            && table.get(pid).is_none_or(|known| known.started != holder.started)
        {
            return;
        }
        match (target, self.table()) {
            (Target::Process(pid), Some(table))
                if table.get(pid).is_some_and(|it| it.takes_by_first_thread(signal)) =>
            {
                self.children.send_to_first_thread(pid, signal)
            }
            _ => self.children.send(target, signal),
        }
    }

    fn keep(&mut self, ends: &[KeptEnd]) {
        self.open_ends.retain(|open| ends.iter().any(|it| it.id() == open.kept.id()));
        // The stop only drops ends or appends them, so ours are now the first of its list.
        self.open_ends.iter_mut().zip(ends).for_each(|(open, &kept)| open.kept = kept);
        if let Ok((proc, _)) = &self.last_scan {
            let new = ends.iter().skip(self.open_ends.len());
            self.open_ends.extend(new.map(|&kept| OpenEnd::new(proc, kept)));
        }
    }

    fn wake_on_end(&mut self, pids: &[Pid]) -> bool {
        let mut pidfds = pids.iter().copied().take(MOST_AWAITED).map(open_pidfd).peekable();
        let signals = pidfds.peek().map(|_| signals::descriptor());
        signals.into_iter().chain(pidfds).all(|file| file.map(|it| self.wakers.push(it)).is_ok())
    }

    fn start_hook(&mut self) -> bool {
        let hook =
            launch::start_hook(self.settings.pre_stop.as_deref().unwrap_or_default(), self.folder);
        match hook.map_err(strerror) {
            Ok(pid) => event!("started the pre-stop hook as process {pid}"),
            Err(reason) => say!("cannot start the pre-stop hook: {reason}; the stop goes on"),
        }
        self.children.hook = hook.ok();
        hook.is_ok()
    }

    /// A path that cannot be seen may still be there, so it holds.
    fn hold_path_exists(&mut self) -> bool {
        let path = joined(self.folder, self.settings.hold_while.as_deref().unwrap_or_default());
        let Err(error) = access(&*path, AccessFlags::F_OK) else { return true };
        let (holds, outcome) = match error {
            Errno::ENOENT | Errno::ENOTDIR => return false,
            // A name that no file can have, or a call that seccomp refuses, will never get an answer.
            Errno::ENAMETOOLONG | Errno::EPERM | Errno::ENOSYS => (false, "the stop goes on"),
            _ => (true, "it holds the stop"),
        };
        if !std::mem::replace(&mut self.has_warned_of_hold_path, true) {
            let (path, reason) = (Escaped(path.to_bytes()), strerror(error));
            say!("--hold-while: cannot tell whether {path} exists: {reason}; {outcome}");
        }
        holds
    }

    fn report(&mut self, stop: &Stop) {
        self.note_round(!stop.is_between_rounds());
        let (now, gave_up) = (self.now, stop.timeline().phase() == Phase::GaveUp);
        let table = self.last_scan.as_ref().ok().map(|(_, table)| table);
        self.report.stop_begins(None, now);
        if now >= self.report.next_update || gave_up {
            // A signal to many succeeds if it reaches any, so a refusal can go unseen until this asks.
            let processes = table.map_or(&[][..], |table| &table.processes);
            let was_signalled =
                |pid| stop.standing(pid).is_some_and(|it| it.signalled_at.is_some());
            let was_due = |it: &&Process| gave_up || it.is_forbidden || was_signalled(it.pid);
            for it in processes.iter().take(MANY_PROCESSES).filter(was_due) {
                let _ = self.children.kill(Target::Process(it.pid), None);
            }
        }
        self.report.refusal = self.children.refusal;
        self.report.observe(stop, table, self.children.status, now);
    }
}

/// After `exec > >(tee log); exec jobinit ...`, the tee waits for jobinit to close its output.
fn release_own_relays(Table { init, processes }: &Table) {
    for (descriptor, output) in [(1, init.stdout), (2, init.stderr)] {
        let is_read =
            matches!(output, Stream::Pipe(_)) && processes.iter().any(|it| it.stdin == output);
        if is_read && !processes.iter().any(|it| it.writes_to(output)) {
            let _ = close(descriptor);
        }
    }
}
