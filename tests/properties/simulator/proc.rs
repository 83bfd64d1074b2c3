//! What `/proc` shows of the simulated processes.

use jobinit::processes::{Group, Process, Session, State, Stream, Table};
use jobinit::sys::{Signal, SignalSet};

use super::kernel::{Id, JOBINIT, Kernel, Task};
use super::programs::{Reaction, Role};
use super::scenario::Scenario;

const STOP_SIGNALS: SignalSet = SignalSet::of(Signal::TERM).with(Signal::INT).with(Signal::QUIT);

pub fn table(
    kernel: &Kernel,
    is_in_scope: &dyn Fn(Id, &Task) -> bool,
    scenario: &Scenario,
    kept_pipes: &[Stream],
) -> Table {
    let &Scenario { shows_masks, shows_wchan, .. } = scenario;
    let show = |(_, task): (Id, &Task)| {
        let mut process = stat(task);
        let is_outsider =
            |(id, other): (Id, &Task)| other.group == task.group && !is_in_scope(id, other);
        process.shares_group = task.group <= 1 || kernel.living().any(is_outsider);
        process.is_forbidden = kernel.is_forbidden(task);
        if shows_masks {
            add_masks(&mut process, task);
            process.is_outside_sigwait =
                shows_wchan && process.state == State::Sleeping && !task.program.uses_sigwait;
            process.waits_for_child = process.is_outside_sigwait && task.program.sits_in_wait();
        }
        if !task.program.is_another_users {
            add_descriptors(&mut process, task, kernel);
        }
        if let Some(pipe) = task.pipes[0].filter(|_| kept_pipes.contains(&process.stdin)) {
            process.input_is_open = Some(kernel.has_writer(pipe));
            process.has_emptied_pipe = process.state == State::Sleeping;
        }
        process
    };
    let mut processes: Vec<_> =
        kernel.living().filter(|(id, task)| is_in_scope(*id, task)).map(show).collect();
    processes.sort_by_key(|process| process.pid);
    let blocked = if shows_masks { SignalSet::ALL } else { SignalSet::EMPTY };
    Table { init: Process { blocked, ..stat(&kernel.tasks[JOBINIT]) }, processes }
}

pub fn comm(name: &str) -> [u8; 16] {
    std::array::from_fn(|at| name.as_bytes().get(at).copied().unwrap_or(0))
}

fn stat(task: &Task) -> Process {
    let program = &task.program;
    Process {
        pid: task.pid,
        parent: task.parent,
        group: Group(task.group),
        session: Session(task.session),
        started: task.started,
        state: match task.suspension {
            Some(_) => State::Suspended,
            None if program.is_frozen => State::Uninterruptible,
            None if task.is_busy() => State::Running,
            None => State::Sleeping,
        },
        comm: comm(program.name),
        program: program.name.bytes().fold(0, |sum, byte| sum << 8 | u64::from(byte)),
        threads: 1,
        has_execd: !program.is_mere_fork,
        reaped_faults: task.reaped,
        is_shell: program.is_shell(),
        is_interactive: program.role == Role::Prompt,
        is_inner_init: program.is_inner_init,
        ..Process::default()
    }
}

fn add_masks(process: &mut Process, task: &Task) {
    let program = &task.program;
    process.pending = task.pending.map_or(SignalSet::EMPTY, SignalSet::of);
    match program.reaction {
        Reaction::Dies => {}
        Reaction::Ignores => process.ignored = STOP_SIGNALS,
        // Inside `sigwait`, the kernel lifts the block.
        Reaction::Traps if program.uses_sigwait && process.state == State::Sleeping => {}
        Reaction::Traps if program.uses_sigwait => process.blocked = STOP_SIGNALS,
        Reaction::Traps => process.caught = STOP_SIGNALS,
    }
    if program.ignores_int {
        process.ignored = process.ignored.with(Signal::INT);
        process.caught.0 &= !SignalSet::of(Signal::INT).0;
    }
    if program.has_exit_trap {
        process.caught = process.caught.with(Signal::SYS);
    }
    if program.forks_despite_signal() {
        // `posix_spawn` blocks every signal.
        process.blocked = if program.is_shell() { STOP_SIGNALS } else { SignalSet::ALL };
    }
    if program.foreground.is_some() {
        process.blocked = process.blocked.with(Signal::CHLD);
    }
}

fn add_descriptors(process: &mut Process, task: &Task, kernel: &Kernel) {
    [process.stdin, process.stdout, process.stderr] =
        task.pipes.map(|pipe| pipe.map_or(Stream::Other, |pipe| Stream::Pipe(pipe as i64)));
    process.input_is_open =
        task.pipes[0].map(|pipe| kernel.has_writer(pipe) || kernel.is_kept(pipe, true));
    process.reads_pipe_of_its_own = task.program.reads_substitution;
    process.listening = task.program.listening;
}
