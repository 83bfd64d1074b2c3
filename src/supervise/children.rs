//! The command and the other children: reaping them, and sending signals.

use nix::errno::Errno;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd;

use crate::logging::{event, say};
use crate::settings::Settings;
use crate::stop::Event;
use crate::sys::process::{Status, reap};
use crate::sys::signals;
use crate::sys::{Pid, Signal, SignalSet, Target};

/// An endless stream of orphans must not keep a stop signal waiting.
const MOST_REAPED_AT_ONCE: usize = 512;

pub struct Children<'a> {
    settings: &'a Settings,
    pub command: Pid,
    /// Once this is set, the command's PID may be another's.
    pub status: Option<Status>,
    pub hook: Option<Pid>,
    pub any_left: bool,
    /// Zombies may be waiting that no SIGCHLD will announce.
    pub has_backlog: bool,
    sent: SignalSet,
    pub was_refused: bool,
}

impl<'a> Children<'a> {
    pub fn new(settings: &'a Settings, command: Pid) -> Self {
        Self {
            settings,
            command,
            status: None,
            hook: None,
            any_left: true,
            has_backlog: false,
            sent: SignalSet::EMPTY,
            was_refused: false,
        }
    }

    pub fn reap(&mut self, tell: &mut dyn FnMut(Event)) {
        self.has_backlog = false;
        for _ in 0..MOST_REAPED_AT_ONCE {
            match reap() {
                Ok(Some((pid, status))) => tell(self.note_end(pid, status)),
                Err(Errno::ECHILD) if self.any_left => {
                    self.any_left = false;
                    return tell(Event::NoChildrenLeft);
                }
                Err(_) => return,
                Ok(None) => return self.any_left = true,
            }
        }
        self.has_backlog = true;
    }

    fn note_end(&mut self, pid: Pid, status: Status) -> Event {
        if pid == self.command && self.status.is_none() {
            event!("the command {status}");
            self.status = Some(status);
            if let Some(signal) = status.signal()
                && !self.sent.contains(signal)
                && self.settings.plain.is_none()
            {
                say!("the command was ended by {signal}, which jobinit did not send");
            }
            return Event::CommandEnded;
        }
        if self.hook.take_if(|hook| *hook == pid).is_some() {
            if status.code() == 0 {
                event!("the pre-stop hook {status}");
            } else {
                say!("the pre-stop hook {status}; the stop goes on");
            }
            return Event::HookEnded;
        }
        if self.settings.warn_on_reap {
            say!("reaped zombie process {pid}, which {status}");
        } else {
            event!("reaped process {pid}, which {status}");
        }
        Event::OtherProcessEnded
    }

    /// The command's group, or the command alone. After the command's end, the group only while
    /// a child of ours is in it: that keeps its number from being reused.
    pub fn target(&self) -> Option<Target> {
        match (self.settings.single_child, self.status) {
            (true, None) => Some(Target::Process(self.command)),
            (true, Some(_)) => None,
            (false, None) => Some(Target::Group(self.command)),
            (false, Some(_)) => {
                // nix gives EINVAL for a child that a real-time signal has ended.
                let has_member = self.any_left
                    && matches!(self.peek(WaitPidFlag::WEXITED), Ok(_) | Err(Errno::EINVAL));
                has_member.then_some(Target::Group(self.command))
            }
        }
    }

    pub fn is_suspended(&self) -> bool {
        matches!(self.peek(WaitPidFlag::WSTOPPED), Ok(WaitStatus::Stopped(..)))
    }

    fn peek(&self, change: WaitPidFlag) -> Result<WaitStatus, Errno> {
        let pid = unistd::Pid::from_raw(self.command);
        let whom = if self.settings.single_child { Id::Pid(pid) } else { Id::PGid(pid) };
        waitid(whom, change | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT)
    }

    pub fn send(&mut self, target: Target, signal: Signal) {
        event!("sending {signal} to {target}");
        self.sent = self.sent.with(signal);
        match signals::send(target, Some(signal)) {
            // The command has left its group, or under an emulator's vfork has yet to make it.
            Err(Errno::ESRCH) if target == Target::Group(self.command) && self.status.is_none() => {
                self.send(Target::Process(self.command), signal);
            }
            Err(Errno::EPERM) => self.warn_of_refusal(target),
            _ => {}
        }
    }

    /// A signal to many succeeds if it reaches any, so a refusal can go unseen until this asks.
    pub fn check_permission(&mut self, pid: Pid) {
        if !self.was_refused && signals::send(Target::Process(pid), None) == Err(Errno::EPERM) {
            self.warn_of_refusal(Target::Process(pid));
        }
    }

    fn warn_of_refusal(&mut self, target: Target) {
        if !std::mem::replace(&mut self.was_refused, true) {
            say!("not permitted to signal {target}; another user's processes need CAP_KILL");
        }
    }
}
