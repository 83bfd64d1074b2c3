//! Reads the processes of a scope into a `Table`.

use std::time::Duration;

use nix::errno::Errno;
use nix::unistd::getpgid;

use super::{CROWD, Proc, Process, Scope, State, Stream, Table};
use crate::set::Set;
use crate::sys::process::{own_pid, shares_stdin};
use crate::sys::{Pid, Signal, heap, now};

/// A process that forks and ends between the listing and its turn would hide its child, so the
/// listing is repeated. A job that forks all the time must not keep that going.
const MOST_LISTINGS: usize = 3;
/// Of a run of siblings with one name, only so many have their descriptors read. Each one that is
/// read costs kernel memory, which counts against the container's limit.
const MOST_ALIKE: usize = 16;
/// A bound on the heap that a table and the work on it take.
const HEAP_PER_PROCESS: usize = 768;

pub struct Scan<'a> {
    pub scope: Scope,
    pub cgroup: &'a [u8],
    pub command: Pid,
    /// Beyond the first `CROWD` processes, no descriptor is read after this time.
    pub hurry_at: Duration,
    /// A scan that has only just ended.
    pub recent: Option<&'a Table>,
}

impl Scan<'_> {
    /// `on_read` sees each process of the namespace as soon as it has been read.
    pub fn run(&self, proc: &Proc, on_read: &mut dyn FnMut(&Process)) -> Result<Table, Errno> {
        let make_room = |count: usize| {
            heap::has_room((count + 64) * HEAP_PER_PROCESS).then_some(()).ok_or(Errno::ENOMEM)
        };
        make_room(0)?;
        let everyone = list(proc, &mut |pid| match self.unchanged(pid) {
            Some(process) => Ok(Some(process.clone())),
            None => proc.process(pid).inspect(|read| read.iter().for_each(&mut *on_read)),
        })?;
        make_room(everyone.len())?;
        let mut init = everyone.iter().find(|it| it.pid == own_pid()).ok_or(Errno::ESRCH)?.clone();
        read_descriptors(proc, &mut init);

        let mut processes = self.narrow(proc, everyone);
        let mut runtimes_pipes = Set::default();
        init.stdin.add_to(&mut runtimes_pipes);
        let (mut alike, mut previous, mut was_shell) = (0, None, false);
        for (count, process) in processes.iter_mut().enumerate() {
            let kind = Some((process.parent, process.name));
            alike = if std::mem::replace(&mut previous, kind) == kind { alike + 1 } else { 0 };
            if alike < MOST_ALIKE && (count < CROWD || now() < self.hurry_at) {
                read_descriptors(proc, process);
                process.is_shell = process.is_shell || proc.runs_shell(process.pid);
                if process.parent == 0 {
                    process.stdin.add_to(&mut runtimes_pipes);
                }
                if matches!(process.stdin, Stream::Pipe(0..))
                    && !process.stdin.is_in(&runtimes_pipes)
                {
                    process.input = proc.input(process.pid);
                }
                process.is_foreground = process.caught.contains(Signal::TERM)
                    && shares_stdin(process.pid, process.parent);
                process.is_prompt = is_prompt(proc, process);
            } else if alike > 0 {
                process.is_shell = was_shell;
            }
            was_shell = process.is_shell;
        }
        Ok(Table::new(init, processes))
    }

    /// One of a sleeping crowd need not be read again at once. Its parent may be out of date, which
    /// would take it out of any scope but the namespace.
    fn unchanged(&self, pid: Pid) -> Option<&Process> {
        let table =
            self.recent.filter(|it| it.all().len() > CROWD && self.scope == Scope::Namespace)?;
        table.get(pid).filter(|it| {
            (it.stdin, it.state) == (Stream::Unknown, State::Sleeping)
                && getpgid(Some(nix::unistd::Pid::from_raw(pid)))
                    .is_ok_and(|group| group.as_raw() == it.group)
        })
    }

    fn narrow(&self, proc: &Proc, mut processes: Vec<Process>) -> Vec<Process> {
        let mut family = Set::default();
        if self.scope != Scope::Namespace {
            let table = Table::new(Process::default(), processes);
            for entry in table.parents_first() {
                let parent = table.parent_of(entry).map(|parent| parent.pid);
                if parent.is_some_and(|pid| pid == own_pid() || family.contains(pid)) {
                    family.insert(entry.process.pid);
                }
            }
            processes = table.into_processes();
        }
        // Groups 0 and 1 cannot be named to kill(2).
        let mut shared = Set::default();
        processes.retain(|&Process { pid, group, .. }| {
            let is_inside = match self.scope {
                _ if pid == own_pid() => false,
                Scope::Namespace => true,
                Scope::Cgroup => family.contains(pid) || proc.is_in_cgroup(pid, self.cgroup),
                Scope::Descendants => family.contains(pid),
                Scope::Command => family.contains(pid) && pid == self.command,
            };
            if !is_inside || group < 2 {
                shared.insert(group);
            }
            is_inside
        });
        processes.iter_mut().for_each(|it| it.shares_group = shared.contains(it.group));
        processes
    }
}

/// Every process that has not ended, in the order of their PIDs.
pub fn living(proc: &Proc) -> Result<Vec<Process>, Errno> {
    list(proc, &mut |pid| proc.process(pid))
}

type Read<'a> = &'a mut dyn FnMut(Pid) -> Result<Option<Process>, Errno>;

fn list(proc: &Proc, read: Read) -> Result<Vec<Process>, Errno> {
    let mut processes = Vec::<Process>::new();
    for _ in 0..MOST_LISTINGS {
        let known = processes.len();
        // Of a crowd only the end is listed again, which is where new PIDs are until they wrap.
        let first = processes.last().filter(|_| known > CROWD).map_or(0, |last| last.pid);
        proc.for_each_pid(first, &mut |pid| {
            if let Err(at) = processes.binary_search_by_key(&pid, |process| process.pid) {
                processes.try_reserve(1).map_err(|_| Errno::ENOMEM)?;
                let gone = Process { pid, state: State::Ended, ..Process::default() };
                processes.insert(at, read(pid)?.unwrap_or(gone));
            }
            Ok(())
        })?;
        if processes.len() == known {
            break;
        }
    }
    processes.retain(|process| process.state != State::Ended);
    Ok(processes)
}

fn read_descriptors(proc: &Proc, process: &mut Process) {
    [process.stdin, process.stdout, process.stderr] =
        [0, 1, 2].map(|descriptor| proc.stream(process.pid, descriptor));
}

/// An interactive shell leads a group, and shields itself from the terminal's signals. Where that
/// does not show, its spare copy of the terminal does: descriptor 255 in bash, 10 in the others.
fn is_prompt(proc: &Proc, shell: &Process) -> bool {
    let shields = |signal| shell.ignored.contains(signal) || shell.caught.contains(signal);
    if !shell.is_shell || shell.pid != shell.group {
        false
    } else if shell.ignored.0 | shell.caught.0 == 0 {
        [255, 10].into_iter().any(|spare| proc.is_same_file(shell.pid, spare, 2))
    } else {
        (shell.has_terminal || shell.stdin == Stream::Terminal)
            && shields(Signal::QUIT)
            && shields(Signal::TTOU)
    }
}

/// Whether `pid` is the only process of the namespace besides jobinit. It reads no process.
pub fn is_alone_with(pid: Pid) -> bool {
    let mut is_listed = false;
    let only_ours = &mut |listed| {
        is_listed |= listed == pid;
        (listed == pid || listed == own_pid()).then_some(()).ok_or(Errno::EEXIST)
    };
    Proc::open_any().and_then(|proc| proc.for_each_pid(0, only_ours)).is_ok() && is_listed
}

/// Whether `pid` has passed to another process since `table` was read.
pub fn is_reused(proc: &Proc, table: &Table, pid: Pid) -> bool {
    let holder = proc.process(pid).ok().flatten().filter(|holder| holder.state != State::Ended);
    holder.is_some_and(|holder| table.get(pid).is_none_or(|known| known.started != holder.started))
}
