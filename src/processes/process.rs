//! A process, and a table of them.

use std::collections::BTreeSet;
use std::iter::successors;

use super::names::first_word;
use super::{Group, Identity, Kind, Session};
use crate::sys::{Pid, Signal, SignalSet};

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

/// What stdin, stdout or stderr is open on. The numbers are inodes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stream {
    /// Negative for a named pipe, whose inode is from another series.
    Pipe(i64),
    Socket(i64),
    /// A checksum of its path.
    File(u64),
    Terminal,
    /// `/dev/null`, for one.
    Other,
    /// Not read, or another user's.
    #[default]
    Unknown,
}

impl Stream {
    pub fn is_unnamed_pipe(self) -> bool {
        matches!(self, Self::Pipe(0..))
    }

    pub fn is_named_pipe(self) -> bool {
        matches!(self, Self::Pipe(..0))
    }
}

/// Where a process listens, on sockets that its parent does not have.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Listening {
    pub on_unix: bool,
    pub on_loopback: bool,
    pub on_network: bool,
}

impl Listening {
    pub fn at_all(self) -> bool {
        self.on_unix || self.on_loopback || self.on_network
    }

    pub fn only_locally(self) -> bool {
        self.at_all() && !self.on_network
    }
}

/// The user IDs that decide who may signal whom.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Owners {
    pub real: u32,
    pub effective: u32,
    pub saved: u32,
}

impl Owners {
    /// Whether `sender` needs no privilege to signal their process.
    pub fn admit(self, sender: Self) -> bool {
        [sender.real, sender.effective].iter().any(|id| [self.real, self.saved].contains(id))
    }
}

/// The pipes among the streams that are put into it. Any other stream is never in it.
#[derive(Default)]
pub struct PipeSet(BTreeSet<i64>);

impl PipeSet {
    /// Returns whether `stream` was added.
    pub fn insert(&mut self, stream: Stream) -> bool {
        matches!(stream, Stream::Pipe(inode) if self.0.insert(inode))
    }

    pub fn contains(&self, stream: Stream) -> bool {
        matches!(stream, Stream::Pipe(inode) if self.0.contains(&inode))
    }
}

impl FromIterator<Stream> for PipeSet {
    fn from_iter<I: IntoIterator<Item = Stream>>(streams: I) -> Self {
        let mut pipes = Self::default();
        for stream in streams {
            pipes.insert(stream);
        }
        pipes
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
    pub threads: u32,
    /// It is more than a fork of its parent.
    pub has_execd: bool,
    /// The page faults of the children that it has reaped.
    pub reaped_faults: u64,
    /// `sigwait` hides what it blocks.
    pub blocked: SignalSet,
    pub ignored: SignalSet,
    pub caught: SignalSet,
    /// A signal to its group could reach a process that it is not meant for.
    pub shares_group: bool,

    // Of a large table, not every process has the rest filled in.
    pub pending: SignalSet,
    pub owners: Owners,
    /// How often it has gone to sleep. Not known for one with threads.
    pub sleeps: Option<u64>,
    /// jobinit may not signal it.
    pub is_forbidden: bool,
    /// It is PID 1 of a namespace inside ours, so a signal reaches it only if it has a handler.
    pub is_inner_init: bool,
    /// A checksum of its program's path.
    pub program: u64,
    /// The tool that an interpreter runs, as in `python -m pytest`. Padded with NULs.
    pub module: [u8; 16],
    /// It has threads, and acts on a signal only if that wakes the first.
    pub needs_first_thread: bool,
    /// It sleeps in another call, so `blocked` is true.
    pub is_outside_sigwait: bool,
    /// Its first thread sleeps in `wait`.
    pub waits_for_child: bool,
    /// It has read all of its input and written all of its output. Known only for the readers of
    /// `Scan::kept_pipes`.
    pub has_emptied_pipe: bool,
    /// The bytes that wait in its stdin or its `fifo`. Known only for a named pipe, while it is stopped.
    pub unread: i32,
    /// An interactive shell on a terminal.
    pub is_interactive: bool,
    pub stdin: Stream,
    pub stdout: Stream,
    pub stderr: Stream,
    /// Whether stdin has a writer, on any descriptor. Known only for the job's own unnamed pipes.
    pub input_is_open: Option<bool>,
    /// A named pipe that it has opened by itself.
    pub fifo: Stream,
    /// It is a shell that has a pipe on a descriptor of its own, as while it reads a `$(...)`.
    pub reads_pipe_of_its_own: bool,
    /// As of the first scan that showed it with a parent, and with this program.
    pub listening: Listening,
}

impl Process {
    pub fn name(&self) -> &[u8] {
        unpadded(&self.comm)
    }

    pub fn identity(&self) -> Identity {
        Identity { pid: self.pid, started: self.started }
    }

    /// Whether it was exec'd into the container, which leaves its parent outside.
    pub fn is_exec(&self) -> bool {
        self.parent == 0
    }

    pub fn is(&self, kind: Kind) -> bool {
        kind.includes(first_word(self.name()))
    }

    /// As `is`, for a program that may run under its interpreter's name.
    pub fn runs(&self, kind: Kind) -> bool {
        self.is(kind) || kind.includes(unpadded(&self.module))
    }

    /// Whether `parent` runs it as a command line would, and not as a worker or a plug-in.
    pub fn is_run_as_step_of(&self, parent: &Self) -> bool {
        let is_fed = matches!(self.stdin, Stream::Pipe(_) | Stream::Socket(_))
            && self.stdin != parent.stdin
            && self.input_is_open != Some(false);
        !parent.is_shell
            && self.group == parent.group
            && self.has_execd
            && self.program != parent.program
            && self.stderr == parent.stderr
            && self.stderr != Stream::Unknown
            && !is_fed
    }

    /// For one that is not inspected, because it follows many of its kind.
    pub(super) fn take_after(&mut self, sibling: &Self) {
        self.is_shell = sibling.is_shell;
        self.needs_first_thread = sibling.needs_first_thread;
        self.is_forbidden = sibling.is_forbidden;
        self.listening = sibling.listening;
    }

    /// The kernel gives a signal to the first thread if it can, and programs rely on that. While a
    /// process is stopped it cannot, so that thread has to be addressed.
    pub fn takes_by_first_thread(&self, signal: Signal) -> bool {
        self.state == State::Suspended
            && self.threads > 1
            && signal != Signal::CONT
            && self.caught.contains(signal)
            && !self.blocked.contains(signal)
    }

    /// Whether it is a sleeping shell that `signal` ends at once, as a job pod's command is.
    pub fn is_idle_shell(&self, signal: Signal) -> bool {
        let masks = [self.caught, self.ignored, self.blocked];
        self.is_shell
            && self.state == State::Sleeping
            && !masks.iter().any(|it| it.contains(signal))
    }

    /// Go keeps a thread in `wait` for each child, whatever else it does.
    pub fn only_waits_for_child(&self) -> bool {
        self.waits_for_child && (self.threads == 1 || self.needs_first_thread)
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.state, State::Running | State::Uninterruptible)
    }

    pub fn writes_to(&self, stream: Stream) -> bool {
        self.stdout == stream || self.stderr == stream
    }
}

/// As much of a name as the kernel keeps.
pub(super) fn padded(name: &[u8]) -> [u8; 16] {
    std::array::from_fn(|at| name.get(at).copied().unwrap_or(0))
}

fn unpadded(name: &[u8; 16]) -> &[u8] {
    name.split(|&byte| byte == 0).next().unwrap_or_default()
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

    pub fn place_of(&self, pid: Pid) -> Option<usize> {
        self.processes.binary_search_by_key(&pid, |it| it.pid).ok()
    }
}
