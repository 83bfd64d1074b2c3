//! A process, and a table of them.

use std::iter::successors;

use crate::set::{Key, Set};
use crate::sys::{Pid, SignalSet};

const SHELLS: &str = "sh ash bash busybox csh dash fish ksh ksh93 mksh rbash tcsh yash zsh";

pub fn is_shell(name: &[u8]) -> bool {
    is_one_of(name, SHELLS)
}

fn is_one_of(name: &[u8], names: &str) -> bool {
    names.split(' ').any(|known| known.as_bytes() == name)
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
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

/// What stdin, stdout or stderr is open on. The numbers are inodes. A `Set` takes only pipes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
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

impl Key for Stream {
    fn number(self) -> Option<i64> {
        if let Self::Pipe(inode) = self { Some(inode) } else { None }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Process {
    pub pid: Pid,
    /// 0 for a process that was exec'd into the container.
    pub parent: Pid,
    pub group: Pid,
    pub session: Pid,
    /// In clock ticks since boot.
    pub started: u64,
    pub state: State,
    /// Padded with NULs.
    pub comm: [u8; 16],
    pub is_shell: bool,
    pub has_terminal: bool,
    /// These cover signals 1 to 31 only. gVisor shows none, and `sigwait` hides what it blocks.
    pub blocked: SignalSet,
    pub ignored: SignalSet,
    pub caught: SignalSet,
    /// An interactive shell on a terminal.
    pub is_prompt: bool,
    /// A signal to its group could reach a process that it is not meant for.
    pub shares_group: bool,
    pub stdin: Stream,
    pub stdout: Stream,
    pub stderr: Stream,
    /// Whether stdin has a writer, on any descriptor. Known only for the job's own unnamed pipes.
    pub input_is_open: Option<bool>,
    /// Its stdin is the very file that its parent has open. A script's `&` would open `/dev/null`.
    pub is_foreground: bool,
}

impl Process {
    pub fn name(&self) -> &[u8] {
        self.comm.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// `names` are separated by blanks. npm adds its arguments to its name.
    pub fn is_named(&self, names: &str) -> bool {
        let word = self.name().split(|&byte| byte == b' ').next();
        word.is_some_and(|word| is_one_of(word, names))
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.state, State::Running | State::Uninterruptible)
    }

    pub fn writes_to(&self, stream: Stream) -> bool {
        self.stdout == stream || self.stderr == stream
    }

    /// Asked of jobinit, which blocks every signal: only gVisor shows it blocking none.
    pub fn is_under_gvisor(&self) -> bool {
        self.blocked == SignalSet::EMPTY
    }
}

#[derive(Default)]
pub struct Table {
    /// jobinit itself.
    pub init: Process,
    /// In the order of their PIDs.
    pub processes: Vec<Process>,
}

impl Table {
    pub fn get(&self, pid: Pid) -> Option<&Process> {
        self.processes.get(self.processes.binary_search_by_key(&pid, |it| it.pid).ok()?)
    }

    /// A "parent" that is younger than its child holds a reused PID.
    pub fn parent_of(&self, child: &Process) -> Option<&Process> {
        self.get(child.parent).filter(|parent| parent.started <= child.started)
    }

    /// After the PIDs have wrapped around, a child's may be lower than its ancestors'.
    pub fn parents_first(&self) -> Vec<&Process> {
        let (mut order, mut seen) = (Vec::new(), Set::default());
        for process in &self.processes {
            let (start, line) = (order.len(), successors(Some(process), |it| self.parent_of(it)));
            order.extend(line.take_while(|it| seen.insert(it.pid)));
            order.get_mut(start..).unwrap_or_default().reverse();
        }
        order
    }
}
