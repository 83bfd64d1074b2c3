//! A process, and a table of them.

use std::iter::successors;

use super::{Group, Identity, Kind, Session};
use crate::set::Key;
use crate::sys::{Pid, SignalSet};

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
    pub parent: Pid,
    pub group: Group,
    pub session: Session,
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
    pub is_interactive: bool,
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

    pub fn identity(&self) -> Identity {
        Identity { pid: self.pid, started: self.started }
    }

    /// Whether it was exec'd into the container, which leaves its parent outside.
    pub fn is_exec(&self) -> bool {
        self.parent == 0
    }

    /// By the first word of its name, since npm adds its arguments.
    pub fn is(&self, kind: Kind) -> bool {
        self.name().split(|&byte| byte == b' ').next().and_then(Kind::of) == Some(kind)
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.state, State::Running | State::Uninterruptible)
    }

    pub fn writes_to(&self, stream: Stream) -> bool {
        self.stdout == stream || self.stderr == stream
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
        self.processes.get(self.place_of(pid)?)
    }

    /// A "parent" that is younger than its child holds a reused PID.
    pub fn place_of_parent(&self, child: usize) -> Option<usize> {
        let child = self.processes.get(child)?;
        let place = self.place_of(child.parent)?;
        (self.processes.get(place)?.started <= child.started).then_some(place)
    }

    /// Every place in the table. After the PIDs have wrapped around, a child's may be lower than its
    /// ancestors'.
    pub fn parents_first(&self) -> Vec<usize> {
        let (mut order, mut is_listed) = (Vec::new(), vec![false; self.processes.len()]);
        for place in 0..self.processes.len() {
            let start = order.len();
            for place in successors(Some(place), |&it| self.place_of_parent(it)) {
                match is_listed.get_mut(place) {
                    Some(is_listed @ false) => *is_listed = true,
                    _ => break,
                }
                order.push(place);
            }
            order.get_mut(start..).unwrap_or_default().reverse();
        }
        order
    }

    fn place_of(&self, pid: Pid) -> Option<usize> {
        self.processes.binary_search_by_key(&pid, |it| it.pid).ok()
    }
}
