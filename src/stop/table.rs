//! The processes in scope, as seen at one look.

use std::collections::BTreeSet;

use crate::sys::{Pid, Signal, SignalSet};

pub type Pids = BTreeSet<Pid>;

/// Orders processes by age: the clock tick of the start, then the PID within one tick.
pub type Birth = (u64, Pid);

const SHELLS: &str = "sh ash bash busybox csh dash fish ksh ksh93 mksh rbash tcsh yash zsh";

pub fn is_shell(name: &[u8]) -> bool {
    SHELLS.split(' ').any(|shell| shell.as_bytes() == name)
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stream {
    Pipe(u64),
    Other,
    /// Not looked at, or another user's.
    #[default]
    Unknown,
}

impl Stream {
    pub fn pipe(self) -> Option<u64> {
        match self {
            Self::Pipe(inode) => Some(inode),
            _ => None,
        }
    }
}

/// The kernel's name for a process, padded with NULs.
#[derive(Clone, Copy, Debug, Default)]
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
    pub has_terminal: bool,
    /// These three cover signals 1 to 31 only.
    pub blocked: SignalSet,
    pub ignored: SignalSet,
    pub caught: SignalSet,
    /// It may be in `sigwait`, which hides the signals it blocks.
    pub awaits_signals: bool,
    /// A signal to its group could reach jobinit or a process outside the scope.
    pub shares_group: bool,
    pub stdin: Stream,
    pub stdout: Stream,
    pub stderr: Stream,
}

impl Process {
    pub fn birth(&self) -> Birth {
        (self.started, self.pid)
    }

    /// Whether it could live on after `signal`, and so run a clean-up. A running process blocks
    /// signals for a moment around each fork, which does not count.
    pub fn may_survive(&self, signal: Signal) -> bool {
        signal.number() > 31
            || self.awaits_signals
            || self.ignored.contains(signal)
            || self.caught.contains(signal)
            || (self.blocked.contains(signal) && self.state == State::Sleeping)
    }

    /// An interactive shell leads a group, and shields itself from the keyboard.
    pub fn has_job_control(&self) -> bool {
        self.pid == self.group
            && self.ignored.contains(Signal::QUIT)
            && self.ignored.contains(Signal::TTOU)
            && is_shell(self.name.as_bytes())
    }
}

#[derive(Debug, Default)]
pub struct Table(Vec<Process>);

impl Table {
    pub fn new(mut processes: Vec<Process>) -> Self {
        processes.sort_unstable_by_key(|process| process.pid);
        Self(processes)
    }

    /// In the order of their PIDs.
    pub fn all(&self) -> &[Process] {
        &self.0
    }

    pub fn into_processes(self) -> Vec<Process> {
        self.0
    }

    pub fn get(&self, pid: Pid) -> Option<&Process> {
        self.0.get(self.0.binary_search_by_key(&pid, |process| process.pid).ok()?)
    }

    /// `None` for jobinit's own children, orphans and exec'd processes. A "parent" that is younger
    /// than its child holds a reused PID.
    pub fn parent_of(&self, process: &Process) -> Option<&Process> {
        self.get(process.parent).filter(|parent| parent.started <= process.started)
    }

    pub fn newest(&self) -> Birth {
        self.0.iter().map(Process::birth).max().unwrap_or_default()
    }

    /// Grows a set until `joins`, which is shown the set so far, admits nobody more.
    pub fn gather(&self, joins: &mut dyn FnMut(&Process, &Pids) -> bool) -> Pids {
        let mut set = Pids::new();
        loop {
            let before = set.len();
            for process in &self.0 {
                if !set.contains(&process.pid) && joins(process, &set) {
                    set.insert(process.pid);
                }
            }
            if set.len() == before {
                return set;
            }
        }
    }

    /// `root` and its descendants.
    pub fn family(&self, root: Pid) -> Pids {
        self.gather(&mut |process, family| {
            process.pid == root
                || self.parent_of(process).is_some_and(|parent| family.contains(&parent.pid))
        })
    }
}
