//! Signals as plain numbers, because nix's enum has no real-time ones.

use std::fmt;

use nix::sys::signal::Signal as Standard;

/// glibc's number, on every build: musl's own is 35, but the job was most likely built for glibc.
pub const RTMIN: i32 = 34;
pub const RTMAX: i32 = 64;

/// A signal from 1 to 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(u8);

impl Signal {
    pub const HUP: Self = Self(libc::SIGHUP as u8);
    pub const INT: Self = Self(libc::SIGINT as u8);
    pub const QUIT: Self = Self(libc::SIGQUIT as u8);
    pub const KILL: Self = Self(libc::SIGKILL as u8);
    pub const SEGV: Self = Self(libc::SIGSEGV as u8);
    pub const PIPE: Self = Self(libc::SIGPIPE as u8);
    pub const TERM: Self = Self(libc::SIGTERM as u8);
    pub const CHLD: Self = Self(libc::SIGCHLD as u8);
    pub const CONT: Self = Self(libc::SIGCONT as u8);
    pub const STOP: Self = Self(libc::SIGSTOP as u8);
    pub const TSTP: Self = Self(libc::SIGTSTP as u8);
    pub const TTIN: Self = Self(libc::SIGTTIN as u8);
    pub const TTOU: Self = Self(libc::SIGTTOU as u8);
    pub const SYS: Self = Self(libc::SIGSYS as u8);
    pub const XFSZ: Self = Self(libc::SIGXFSZ as u8);

    /// What images name as their `STOPSIGNAL`, besides TERM. The last is systemd's.
    pub const OF_IMAGES: SignalSet = SignalSet::of(Self::INT)
        .with(Self::QUIT)
        .with(Self(libc::SIGWINCH as u8))
        .with(Self(libc::SIGUSR1 as u8))
        .with(Self(libc::SIGPWR as u8))
        .with(Self(RTMIN as u8 + 3));

    pub fn new(number: i32) -> Option<Self> {
        (1..=RTMAX).contains(&number).then_some(Self(number as u8))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (1..=RTMAX as u8).map(Self)
    }

    pub fn is_ignored_by_default(self) -> bool {
        matches!(self.number(), libc::SIGCHLD | libc::SIGCONT | libc::SIGURG | libc::SIGWINCH)
    }

    /// The kernel queues each of these, while several of any other merge into one.
    pub fn is_real_time(self) -> bool {
        self.0 >= 32
    }

    pub fn number(self) -> i32 {
        self.0.into()
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (Standard::try_from(self.number()), self.number() - RTMIN) {
            (Ok(standard), _) => out.write_str(standard.as_str()),
            (_, 0) => out.write_str("SIGRTMIN"),
            (_, offset @ 1..) => write!(out, "SIGRTMIN+{offset}"),
            _ => write!(out, "signal {}", self.0),
        }
    }
}

/// Signal N is bit N-1, as in the kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SignalSet(pub u64);

impl SignalSet {
    pub const EMPTY: Self = Self(0);
    pub const ALL: Self = Self(u64::MAX);
    pub const REAL_TIME: Self = Self(u64::MAX << 31);

    pub const fn of(signal: Signal) -> Self {
        Self::EMPTY.with(signal)
    }

    #[must_use]
    pub const fn with(self, signal: Signal) -> Self {
        Self(self.0 | 1 << (signal.0 - 1))
    }

    pub fn contains(self, signal: Signal) -> bool {
        self.with(signal) == self
    }
}
