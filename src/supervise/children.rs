//! The command and the other children: waiting, reaping, and sending signals.

use std::time::Duration;

use nix::errno::Errno;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};

use crate::logging::{event, say};
use crate::settings::{Placement, Settings};
use crate::stop::Event;
use crate::sys::process::{Status, own_pid, reap};
use crate::sys::signals::{self, Received};
use crate::sys::{Pid, Signal, SignalSet, Target};

/// An endless stream of orphans must not keep a stop signal waiting.
const MOST_REAPED_AT_ONCE: usize = 512;

#[derive(Default)]
pub struct Children {
    pub command: Pid,
    /// Once this is set, the command's PID may be another's.
    pub status: Option<Status>,
    pub hook: Option<Pid>,
    pub are_gone: bool,
    pub may_have_zombies: bool,
    sent: SignalSet,
    /// The error of the first signal that was refused.
    pub refusal: Option<Errno>,
}

impl Children {
    /// Waits for a signal that is not jobinit's own business. EAGAIN means that the whole `timeout`
    /// has passed.
    pub fn wait(&mut self, timeout: Option<Duration>) -> Result<Received, Errno> {
        let timeout = if self.may_have_zombies { Some(Duration::ZERO) } else { timeout };
        let outcome = signals::wait(SignalSet::ALL, timeout);
        let received =
            outcome.map_err(|it| if self.may_have_zombies { Errno::EINTR } else { it })?;
        self.may_have_zombies |= received.signal == Signal::CHLD;
        match received.signal {
            Signal::CHLD => Err(Errno::EINTR),
            // Raised by a write of our own, to a broken pipe or past the file size limit.
            Signal::PIPE | Signal::XFSZ if received.sender == Some(own_pid()) => Err(Errno::EINTR),
            _ => Ok(received).inspect(|it| event!("received {}", it.signal)),
        }
    }

    pub fn reap(&mut self, settings: &Settings, tell: &mut dyn FnMut(Event)) {
        for _ in 0..MOST_REAPED_AT_ONCE {
            if !self.may_have_zombies {
                return;
            }
            let reaped = reap();
            self.may_have_zombies = matches!(reaped, Ok(Some(_)));
            match reaped {
                Ok(Some((pid, status))) => tell(self.note_end(settings, pid, status)),
                Ok(None) => self.are_gone = false,
                Err(Errno::ECHILD) if !std::mem::replace(&mut self.are_gone, true) => {
                    tell(Event::NoChildrenLeft)
                }
                Err(_) => {}
            }
        }
    }

    fn note_end(&mut self, settings: &Settings, pid: Pid, status: Status) -> Event {
        if pid == self.command && self.status.is_none() {
            event!("the command {status}");
            self.status = Some(status);
            let unsent = status.signal().filter(|&signal| !self.sent.contains(signal));
            if let (Some(signal), None) = (unsent, settings.plain) {
                say!("the command was ended by {signal}, which jobinit did not send");
            }
            Event::CommandEnded
        } else if self.hook.take_if(|hook| *hook == pid).is_some() {
            match status.code() {
                0 => event!("the pre-stop hook {status}"),
                _ => say!("the pre-stop hook {status}; the stop goes on"),
            }
            Event::HookEnded
        } else {
            match settings.warn_on_reap {
                true => say!("reaped zombie process {pid}, which {status}"),
                false => event!("reaped process {pid}, which {status}"),
            }
            Event::OtherProcessEnded
        }
    }

    /// The command's group, or the command alone. After the command's end, the group only while
    /// a child of ours is in it: that keeps its number from being reused.
    pub fn target(&self, settings: &Settings) -> Option<Target> {
        // nix gives EINVAL for a child that a real-time signal has ended.
        let has_member =
            || matches!(self.peek(settings, WaitPidFlag::WEXITED), Ok(_) | Err(Errno::EINVAL));
        match settings.single_child {
            true => self.status.is_none().then_some(Target::Process(self.command)),
            false => (self.status.is_none() || (!self.are_gone && has_member()))
                .then_some(Target::Group(self.command)),
        }
    }

    pub fn peek(&self, settings: &Settings, change: WaitPidFlag) -> Result<WaitStatus, Errno> {
        let pid = nix::unistd::Pid::from_raw(self.command);
        let whom = if settings.single_child { Id::Pid(pid) } else { Id::PGid(pid) };
        waitid(whom, change | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT)
    }

    pub fn forward(&mut self, settings: &Settings, signal: Signal, may_suspend: bool) {
        if let (Some(target), Some(forwarded)) = (self.target(settings), settings.forwarded(signal))
        {
            self.send(target, forwarded);
        }
        // So that the shell above sees its job stop. The kernel keeps this from PID 1.
        let is_job_control = matches!(signal, Signal::TSTP | Signal::TTIN | Signal::TTOU);
        if is_job_control && may_suspend && settings.name().placement == Placement::Session {
            signals::raise(Signal::STOP);
        }
    }

    pub fn send(&mut self, target: Target, signal: Signal) {
        event!("sending {signal} to {target}");
        self.sent = self.sent.with(signal);
        // The command may have left its group, or under an emulator's vfork have yet to make it.
        let is_commands = target == Target::Group(self.command) && self.status.is_none();
        if self.kill(target, Some(signal)) == Err(Errno::ESRCH) && is_commands {
            self.send(Target::Process(self.command), signal);
        }
    }

    pub fn send_to_first_thread(&mut self, pid: Pid, signal: Signal) {
        if signals::send_to_first_thread(pid, signal).is_err() {
            return self.send(Target::Process(pid), signal);
        }
        event!("sending {signal} to process {pid}");
        self.sent = self.sent.with(signal);
    }

    /// With no signal, it only checks the permission.
    pub fn kill(&mut self, target: Target, signal: Option<Signal>) -> Result<(), Errno> {
        let outcome = signals::send(target, signal);
        let cause = match outcome {
            Err(Errno::EPERM) => "another user's processes need CAP_KILL",
            Err(Errno::EACCES) => "the container's AppArmor or SELinux profile refuses it",
            _ => return outcome,
        };
        if self.refusal.is_none() {
            self.refusal = outcome.err();
            say!("not permitted to signal {target}; {cause}");
        }
        outcome
    }
}
