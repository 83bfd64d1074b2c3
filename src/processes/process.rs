//! One process, as `/proc` shows it.

use crate::set::Set;
use crate::sys::{Pid, SignalSet};

const SHELLS: &str = "sh ash bash busybox csh dash fish ksh ksh93 mksh rbash tcsh yash zsh";

pub fn is_shell(name: &[u8]) -> bool {
    is_one_of(name, SHELLS)
}

fn is_one_of(name: &[u8], names: &str) -> bool {
    names.as_bytes().split(|&byte| byte == b' ').any(|known| known == name)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    Running,
    #[default]
    Sleeping,
    /// State D, or frozen by its cgroup.
    Uninterruptible,
    Suspended,
    /// A zombie with no live thread. It is never in a `Table`.
    Ended,
}

impl State {
    pub fn is_busy(self) -> bool {
        matches!(self, Self::Running | Self::Uninterruptible)
    }
}

/// What stdin, stdout or stderr is open on. The numbers are inodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stream {
    /// Negative for a named pipe, whose inode is from another series.
    Pipe(i64),
    Socket(i64),
    Terminal,
    Other,
    /// Not read, or another user's.
    #[default]
    Unknown,
}

impl Stream {
    pub fn is_in(self, pipes: &Set) -> bool {
        matches!(self, Self::Pipe(inode) if pipes.contains(inode))
    }

    /// Does nothing unless it is a pipe.
    pub fn add_to(self, pipes: &mut Set) {
        if let Self::Pipe(inode) = self {
            pipes.insert(inode);
        }
    }
}

/// Whether anything can still arrive on stdin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Input {
    /// It is no pipe, or a named one, or one from the runtime.
    #[default]
    Unknown,
    /// A pipe with a writer, on whichever descriptor.
    Open,
    Ended,
}

/// The kernel's name for a process, padded with NULs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProcessName([u8; 16]);

impl ProcessName {
    pub fn new(name: &[u8]) -> Self {
        Self(std::array::from_fn(|at| name.get(at).copied().unwrap_or(0)))
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.split(|&byte| byte == 0).next().unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Process {
    pub pid: Pid,
    /// 0 for a process that was exec'd into the container.
    pub parent: Pid,
    pub group: Pid,
    pub session: Pid,
    /// In clock ticks since boot.
    pub started: u64,
    pub state: State,
    pub name: ProcessName,
    pub is_shell: bool,
    pub has_terminal: bool,
    /// These cover signals 1 to 31 only. gVisor shows none, and `sigwait` hides what it blocks.
    pub blocked: SignalSet,
    pub ignored: SignalSet,
    pub caught: SignalSet,
    /// An interactive shell on a terminal.
    pub is_prompt: bool,
    /// A signal to its group could reach jobinit or a process outside the scope.
    pub shares_group: bool,
    pub stdin: Stream,
    pub stdout: Stream,
    pub stderr: Stream,
    pub input: Input,
    /// Its stdin is the very file that its parent has open. A script's `&` would open `/dev/null`.
    pub is_foreground: bool,
}

impl Process {
    /// Orders processes by age.
    pub fn birth(&self) -> (u64, Pid) {
        (self.started, self.pid)
    }

    /// `names` are separated by blanks. npm adds its arguments to its name.
    pub fn is_named(&self, names: &str) -> bool {
        is_one_of(
            self.name.as_bytes().split(|&byte| byte == b' ').next().unwrap_or_default(),
            names,
        )
    }

    pub fn writes_to(&self, stream: Stream) -> bool {
        self.stdout == stream || self.stderr == stream
    }
}
