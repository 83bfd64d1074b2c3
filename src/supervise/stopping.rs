//! The loop of an init that follows the stop rules.

use std::ffi::CStr;
use std::time::Duration;

use nix::errno::Errno;

use super::children::Children;
use super::hold_path::HoldPath;
use super::{forward, next_signal};
use crate::launch;
use crate::logging::{event, say};
use crate::processes::{self, Proc};
use crate::report::{Report, termination_log::TerminationLog};
use crate::settings::Settings;
use crate::stop::{CROWD, Event, NEVER, Phase, Rules, Scope, Stop, Table, Unseen};
use crate::sys::process::{Status, own_pid};
use crate::sys::signals::{self, Received};
use crate::sys::{self, Signal, Target, strerror};
use crate::text::joined;

pub struct Stopping<'a> {
    settings: &'a Settings,
    children: Children<'a>,
    stop: Stop,
    report: Report,
    cgroup: &'a [u8],
    folder: &'a CStr,
    hold_path: Option<HoldPath>,
    hook_script: Option<&'a CStr>,
    logged_phase: Phase,
    /// Why `/proc` last could not be read.
    blindness: Option<Errno>,
    /// A time that has surely come. It keeps the deadline coming if the clock is refused.
    time_reached: Duration,
}

impl<'a> Stopping<'a> {
    pub fn new(
        settings: &'a Settings,
        children: Children<'a>,
        scope: Scope,
        cgroup: &'a [u8],
        folder: &'a CStr,
    ) -> Self {
        let is_alone = scope == Scope::Descendants && settings.single_child;
        let rules = Rules {
            command: children.command,
            scope: if is_alone { Scope::Command } else { scope },
            single_child: settings.single_child,
            wait_for_all: settings.wait_for_all,
            grace: settings.grace.unwrap_or(NEVER),
            linger: settings.linger,
            stop_delay: settings.stop_delay,
            holds_for_path: settings.hold_while.is_some(),
            holds_for_hook: settings.pre_stop.is_some(),
            rewritten_term: settings.forwarded(Signal::TERM),
        };
        let now = sys::now();
        Self {
            settings,
            children,
            stop: Stop::new(rules),
            report: Report::new(
                TerminationLog::new(settings, folder),
                scope != Scope::Descendants,
                now,
            ),
            cgroup,
            folder,
            hold_path: settings.hold_while.as_ref().map(|path| HoldPath::new(joined(folder, path))),
            hook_script: settings.pre_stop.as_deref(),
            logged_phase: Phase::Running,
            blindness: None,
            time_reached: now,
        }
    }

    /// Returns the command's exit status.
    pub fn run(&mut self) -> i32 {
        while self.stop.phase() != Phase::Done {
            self.wait();
            if self.stop.phase() != Phase::Running {
                self.advance();
            }
        }
        let status = self.children.status.unwrap_or(Status::KILLED);
        self.report.finish(status, self.now());
        status.code()
    }

    fn now(&self) -> Duration {
        clock(self.time_reached)
    }

    fn wake_at(&self) -> Duration {
        self.stop.wake_at().min(self.report.next_update)
    }

    fn wait(&mut self) {
        let (wake_at, reached) = (self.wake_at(), self.time_reached);
        let timeout = (wake_at != NEVER).then(|| wake_at.saturating_sub(self.now()));
        let tell = &mut |event| self.stop.handle(event, clock(reached));
        match next_signal(&mut self.children, timeout, tell) {
            Ok(received) => self.pass_on(received),
            Err(Errno::EAGAIN) if timeout.is_some() => self.time_reached = wake_at.max(reached),
            Err(_) => {}
        }
    }

    fn pass_on(&mut self, received: Received) {
        match self.settings.forwarded(received.signal) {
            Some(signal) if self.settings.is_stop_signal(received.signal) => {
                let now = self.now();
                self.report.stop_begins(Some(received), now);
                self.stop.handle(Event::StopSignal(signal), now);
            }
            _ => {
                let may_suspend = self.stop.phase() == Phase::Running;
                forward(self.settings, &mut self.children, received.signal, may_suspend);
            }
        }
    }

    fn advance(&mut self) {
        let now = self.now();
        self.report.stop_begins(None, now);
        if self.stop.phase() == Phase::Holding {
            self.tend_holds(now);
        }
        self.log_phase();
        if self.stop.phase() == Phase::Holding {
            if now >= self.report.next_update {
                self.report.update(&self.stop, None, self.children.status, now);
            }
        } else if now >= self.wake_at() {
            self.look(now);
        }
    }

    fn log_phase(&mut self) {
        let phase = self.stop.phase();
        if std::mem::replace(&mut self.logged_phase, phase) != phase {
            match phase {
                Phase::Holding => event!("the stop is held"),
                Phase::FirstWave => event!("first wave: the command"),
                Phase::SecondWave => event!("second wave: whatever is left"),
                Phase::Running | Phase::Killing | Phase::Done => {}
            }
        }
    }

    fn tend_holds(&mut self, now: Duration) {
        if let Some(script) = self.hook_script.take() {
            match launch::start_hook(script, self.folder) {
                Ok(pid) => {
                    event!("started the pre-stop hook as process {pid}");
                    self.children.hook = Some(pid);
                }
                Err(error) => {
                    say!("cannot start the pre-stop hook: {}; the stop goes on", strerror(error));
                    self.stop.handle(Event::HookEnded, now);
                }
            }
        }
        if self.hold_path.take_if(|path| !path.holds()).is_some() {
            self.stop.handle(Event::HoldPathGone, now);
        }
        self.stop.handle(Event::TimePassed, now);
    }

    // Not inlined, so that its buffers cost no stack page before a stop.
    #[inline(never)]
    fn look(&mut self, began: Duration) {
        // The hold is over, so a hook that still runs is one process among the others.
        self.children.hook = None;
        if self.is_surely_over() {
            return self.stop.look(None, Unseen::default(), (began, began), &mut |_, _| {});
        }

        let sight = self.read_processes();
        if let Err(error) = sight
            && self.blindness.replace(error) != Some(error)
        {
            event!("cannot see the processes in /proc: {}", strerror(error));
        }
        let sight = sight.ok();
        let table = sight.as_ref().map(|(_, table)| table);
        let children = &mut self.children;
        let is_blind = table.is_none();
        let unseen = Unseen {
            command: children.target(),
            command_suspended: is_blind && children.is_suspended(),
            anyone_left: children.any_left || (is_blind && anyone_else_in_namespace()),
        };

        let (now, phase) = (clock(self.time_reached), self.stop.phase());
        self.stop.look(table, unseen, (began, now), &mut |target, signal| {
            let is_reused = match (target, &sight) {
                (Target::Process(pid) | Target::Group(pid), Some((proc, table))) => {
                    let is_unreaped = pid == children.command && children.status.is_none();
                    !is_unreaped && processes::is_reused(proc, table, pid)
                }
                _ => false,
            };
            if !is_reused {
                children.send(target, signal);
            }
        });

        self.report_on_look(table, unseen, phase == Phase::Killing, now);
        if let Some((proc, table)) = &sight
            && self.children.status.is_some()
        {
            release_own_relays(proc, table);
        }
    }

    /// Whether the stop can end with no reading of `/proc`.
    fn is_surely_over(&self) -> bool {
        self.children.status.is_some()
            && match self.stop.rules().scope {
                // Once PID 1 has exited, the kernel buries a killed crowd faster than we could.
                Scope::Namespace if self.stop.has_killed_a_crowd() => true,
                Scope::Namespace => !self.children.any_left && !anyone_else_in_namespace(),
                Scope::Cgroup => false,
                Scope::Descendants => !self.children.any_left,
                Scope::Command => true,
            }
    }

    fn report_on_look(
        &mut self,
        table: Option<&Table>,
        unseen: Unseen,
        was_killing: bool,
        now: Duration,
    ) {
        let processes = table.map_or(&[][..], Table::all);
        if now >= self.report.next_update || (was_killing && self.stop.phase() == Phase::Done) {
            let signalled =
                processes.iter().filter(|process| was_killing || self.stop.has_signalled(process));
            signalled.take(CROWD).for_each(|process| self.children.check_permission(process.pid));
        }
        self.report.lacks_permission = self.children.was_refused;
        self.report.observe(&self.stop, table, unseen.anyone_left || !processes.is_empty());
        if now >= self.report.next_update {
            self.report.update(&self.stop, table, self.children.status, now);
        }
    }

    fn read_processes(&mut self) -> Result<(Proc, Table), Errno> {
        let read = Proc::open().and_then(|proc| {
            processes::in_scope(&proc, &self.stop, self.cgroup).map(|table| (proc, table))
        });
        // After the reading, so that a child that is missing from it is known to have ended.
        let now = self.now();
        self.children.reap(&mut |event| self.stop.handle(event, now));
        let (proc, table) = read?;
        // Zombies that only await their turn must not pass for processes that outlast the deadline.
        while table.all().is_empty() && self.children.has_backlog {
            self.children.reap(&mut |event| self.stop.handle(event, now));
        }
        let command_is_hidden =
            self.children.status.is_none() && table.get(self.children.command).is_none();
        if command_is_hidden { Err(Errno::EACCES) } else { Ok((proc, table)) }
    }
}

fn clock(time_reached: Duration) -> Duration {
    sys::now().max(time_reached)
}

/// Counts zombies too. False outside PID 1.
fn anyone_else_in_namespace() -> bool {
    own_pid() == 1 && signals::send(Target::Everyone, None) != Err(Errno::ESRCH)
}

/// After `exec > >(tee log); exec jobinit ...`, the tee waits for jobinit itself to close its output.
fn release_own_relays(proc: &Proc, table: &Table) {
    if table.all().is_empty() || table.all().iter().any(|process| process.stdin.pipe().is_none()) {
        return;
    }
    let outputs = ["fd/1", "fd/2"].map(|descriptor| proc.stream(own_pid(), descriptor));
    for (descriptor, output) in [libc::STDOUT_FILENO, libc::STDERR_FILENO].into_iter().zip(outputs)
    {
        if table.all().iter().any(|process| process.stdin == output) {
            let _ = nix::unistd::close(descriptor);
        }
    }
}
