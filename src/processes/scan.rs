//! Reads the processes of a scope into a `Table`.

use std::time::Duration;

use nix::errno::Errno;

use super::{Platform, Proc, Process, Scope, State, Stream, Table};
use crate::set::Set;
use crate::sys::process::{own_pid, shares_stdin};
use crate::sys::{Signal, heap, now};

/// With more processes than this, the time it takes to read them begins to matter.
pub const CROWD: usize = 256;
/// Of a run of siblings with one name, only so many have their descriptors read. Each one that is
/// read costs kernel memory, which counts against the container's limit.
const MOST_ALIKE: usize = 16;
/// So many running processes can keep jobinit from ever finishing a scan under a CPU limit.
const BUSY: usize = 16;
/// A bound on the heap that a table and the work on it take.
const HEAP_PER_PROCESS: usize = 1024;

pub struct Scan {
    pub scope: Scope,
    /// Beyond the first `CROWD` processes, no descriptor is read after this time.
    pub hurry_at: Duration,
    /// Whether everyone is to get STOP as soon as `BUSY` processes are seen running.
    pub may_freeze: bool,
}

impl Scan {
    pub(crate) fn run(&self, proc: &Proc, freeze: &mut dyn FnMut()) -> Result<Table, Errno> {
        let make_room = |count: usize| {
            heap::has_room((count + 64) * HEAP_PER_PROCESS).then_some(()).ok_or(Errno::ENOMEM)
        };
        make_room(0)?;
        let (mut init, mut running) = (proc.process(own_pid())?.ok_or(Errno::ESRCH)?, 0);
        let platform = Platform::of(&init);
        let processes = proc.list(&mut |pid| {
            let process = proc.process(pid)?;
            let is_running = process.is_some_and(|it| it.state == State::Running);
            running += usize::from(is_running);
            if is_running && running == BUSY && self.may_freeze && platform.tolerates_freezing {
                freeze();
            }
            Ok(process)
        })?;
        make_room(processes.len())?;
        [init.stdin, init.stdout, init.stderr] = [0, 1, 2].map(|at| proc.stream(init.pid, at));
        let mut table = Table { init, processes };
        self.scope.narrow(proc, &mut table);

        let (mut runtimes_pipes, mut alike, mut previous) = (Set::default(), 0, init);
        runtimes_pipes.insert(init.stdin);
        for (count, it) in table.processes.iter_mut().enumerate() {
            let is_alike = (it.parent, it.comm) == (previous.parent, previous.comm);
            alike = if is_alike { alike + 1 } else { 0 };
            if alike < MOST_ALIKE && (count < CROWD || now() < self.hurry_at) {
                inspect(proc, it, &mut runtimes_pipes, platform);
            } else if is_alike {
                it.is_shell = previous.is_shell;
            }
            previous = *it;
        }
        Ok(table)
    }
}

/// Adds what `stat` does not show.
fn inspect(proc: &Proc, it: &mut Process, runtimes_pipes: &mut Set<Stream>, platform: Platform) {
    [it.stdin, it.stdout, it.stderr] = [0, 1, 2].map(|at| proc.stream(it.pid, at));
    if it.is_exec() {
        runtimes_pipes.insert(it.stdin);
    }
    if matches!(it.stdin, Stream::Pipe(0..)) && !runtimes_pipes.contains(it.stdin) {
        it.input_is_open = proc.input_is_open(it.pid);
    }
    it.is_shell = it.is_shell || proc.runs_shell(it.pid);
    it.is_foreground = it.caught.contains(Signal::TERM) && shares_stdin(it.pid, it.parent);
    // An interactive shell leads a group, and shields itself from the terminal's signals. Where that
    // does not show, its spare copy of the terminal does: descriptor 255 in bash, 10 in the others.
    let shields = |signal| it.ignored.contains(signal) || it.caught.contains(signal);
    let has_terminal = it.has_terminal || it.stdin == Stream::Terminal;
    it.is_interactive = match platform.shows_signals {
        _ if !it.is_shell || it.pid != it.group.0 => false,
        false => [255, 10].into_iter().any(|spare| proc.is_copy_of_stderr(it.pid, spare)),
        true => has_terminal && shields(Signal::QUIT) && shields(Signal::TTOU),
    };
}
