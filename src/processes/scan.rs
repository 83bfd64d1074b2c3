//! Reads the processes of a scope into a `Table`.

use std::time::Duration;

use nix::errno::Errno;

use super::inspect::Inspector;
use super::sockets::{KnownListeners, Listeners};
use super::{Platform, Proc, Process, Scope, State, Stream, Table};
use crate::sys::process::own_pid;
use crate::sys::{Pid, Signal, heap, now};
use crate::text::contains;

/// With more processes than this, the time it takes to read them begins to matter.
pub const MANY_PROCESSES: usize = 256;
/// After so many siblings with one name and the same streams, the rest of their run is taken to be
/// like them. Each one that is read costs kernel memory, which counts against the container's limit.
const MOST_ALIKE: usize = 16;
/// So many running processes can keep jobinit from ever finishing a scan under a CPU limit.
const BUSY: usize = 16;
/// A bound on the heap that a table and the work on it take.
const HEAP_PER_PROCESS: usize = 1536;
/// For so many the heap's reserve is ample, and asking for room would be a tenth of their stop.
const FEW: usize = 2;

pub struct Scan {
    pub scope: Scope,
    pub command: Pid,
    /// Beyond the first `MANY_PROCESSES` processes, no descriptor is read after this time.
    pub hurry_at: Duration,
    /// Whether everyone is to get STOP as soon as `BUSY` processes are seen running.
    pub may_freeze: bool,
    /// Whether the pending signals of every process are needed.
    pub needs_pending: bool,
    /// Whether it has the time to look for listeners that no earlier scan has found.
    pub may_read_sockets: bool,
    /// jobinit has a write end of these, so the kernel cannot tell whether the job has one.
    pub kept_pipes: Vec<Stream>,
}

impl Scan {
    /// As `init` sees them. The caller blocks every signal.
    pub(crate) fn run(
        &self,
        proc: &Proc,
        init_pid: Pid,
        listeners: &mut KnownListeners,
        freeze: &mut dyn FnMut(),
    ) -> Result<Table, Errno> {
        if !heap::has_reserve() {
            return Err(Errno::ENOMEM);
        }
        let mut table = Table::default();
        let init = &mut table.init;
        *init = proc.process(init_pid)?.ok_or(Errno::ESRCH)?;
        if init.pid != own_pid() {
            // The platform is told by this mask, which reads empty while the init waits for a signal.
            init.blocked = proc.process(own_pid())?.ok_or(Errno::ESRCH)?.blocked;
        }
        let may_freeze = self.may_freeze && Platform::of(init).tolerates_freezing;
        let mut running = 0;
        table.processes = proc.list(&mut |pid| {
            let process = if pid == init.pid { Some(*init) } else { proc.process(pid)? };
            if process.as_ref().is_some_and(|it| it.state == State::Running) {
                running += 1;
                if running == BUSY && may_freeze {
                    freeze();
                }
            }
            Ok(process)
        })?;
        let count = table.processes.len();
        if count > FEW && !heap::has_room((count + 64) * HEAP_PER_PROCESS) {
            return Err(Errno::ENOMEM);
        }
        self.scope.narrow(proc, &mut table);
        if self.finds_only_an_idle_command(&table) {
            return Ok(table);
        }
        let init = &mut table.init;
        [init.stdin, init.stdout, init.stderr] = [0, 1, 2].map(|at| proc.stream(init.pid, at));
        init.owners = proc.owners(init.pid);
        self.inspect(proc, &mut table, Listeners::new(proc, listeners));
        for &pipe in &self.kept_pipes {
            self.inspect_kept_pipe(proc, &mut table, pipe);
        }
        Ok(table)
    }

    /// As in GitLab's helper container. Its streams lead to nobody, and reading them would make its
    /// stop a third longer.
    fn finds_only_an_idle_command(&self, table: &Table) -> bool {
        let [it] = &table.processes[..] else { return false };
        let shows_signals = Platform::of(&table.init).shows_signals;
        shows_signals && it.pid == self.command && it.is_idle_shell(Signal::TERM)
    }

    fn inspect(&self, proc: &Proc, table: &mut Table, mut listeners: Listeners) {
        let mut inspector = Inspector::new(proc, &table.init);
        let (mut previous, mut alike) = (&table.init, 0);
        for (count, it) in table.processes.iter_mut().enumerate() {
            let is_namesake = it.parent == previous.parent && it.comm == previous.comm;
            if !is_namesake {
                alike = 0;
            }
            if alike < MOST_ALIKE && (count < MANY_PROCESSES || now() < self.hurry_at) {
                inspector.inspect(it);
                if it.parent != table.init.pid && !it.is_exec() {
                    it.listening = listeners.of(it, self.may_read_sockets && now() < self.hurry_at);
                }
                let has_same_outputs = it.stdout == previous.stdout && it.stderr == previous.stderr;
                alike = if is_namesake && has_same_outputs { alike + 1 } else { 1 };
            } else {
                if self.needs_pending {
                    inspector.read_status(it);
                }
                if is_namesake {
                    it.take_after(previous);
                }
            }
            previous = it;
        }
    }

    /// A shell that redirects its output for a moment keeps the pipe on another descriptor. A writer
    /// in another session may be a daemon, and is left for the rules to judge.
    fn inspect_kept_pipe(&self, proc: &Proc, table: &mut Table, pipe: Stream) {
        let Some(reader) = table.processes.iter().find(|it| it.stdin == pipe) else { return };
        let others = || table.processes.iter().filter(|it| it.stdin != pipe);
        let has_it_elsewhere = |it: &Process| {
            let may_be_it = &mut |at| proc.stream(it.pid, at) == pipe || now() >= self.hurry_at;
            !it.writes_to(pipe) && proc.find_descriptor(it.pid, may_be_it)
        };
        let is_open = others().any(|it| it.writes_to(pipe) && it.session == reader.session)
            || others().any(has_it_elsewhere);
        for it in table.processes.iter_mut().filter(|it| it.stdin == pipe) {
            it.input_is_open = Some(is_open);
            it.has_emptied_pipe = it.state == State::Sleeping
                && proc.unread_bytes(it.pid, 0) == 0
                && !contains(proc.sleeps_in(it.pid, &mut [0; 64]), b"writ")
                && proc.process(it.pid).is_ok_and(|it| it.is_some_and(|it| !it.is_busy()));
        }
    }
}
