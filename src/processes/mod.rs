//! Who is in scope.

pub mod parse;
mod procfs;

use nix::errno::Errno;
use nix::unistd::getppid;

use crate::stop::{CROWD, Pids, Process, Scope, State, Stop, Stream, Table, is_shell};
use crate::sys::process::own_pid;
use crate::sys::{Pid, Signal, heap, now};
pub(crate) use procfs::Proc;

/// A process that forks and ends between the listing and its turn would hide its child, so the
/// listing is repeated. A job that forks all the time must not keep that going.
const MOST_LISTINGS: usize = 3;

/// The scope, and for `Scope::Cgroup` the content of `/proc/self/cgroup`.
pub(crate) fn find_scope() -> (Scope, Vec<u8>) {
    if own_pid() == 1 {
        return (Scope::Namespace, Vec::new());
    }
    let cgroup = (getppid().as_raw() == 0).then(cgroup_founded_by_us).flatten();
    cgroup.map_or((Scope::Descendants, Vec::new()), |cgroup| (Scope::Cgroup, cgroup))
}

fn cgroup_founded_by_us() -> Option<Vec<u8>> {
    let proc = Proc::open().ok()?;
    let cgroup = proc.cgroup(own_pid())?;
    let founded = proc.cgroup(1)? != cgroup && oldest_in(&proc, &cgroup)?.pid == own_pid();
    founded.then_some(cgroup)
}

pub(crate) fn oldest_in(proc: &Proc, cgroup: &[u8]) -> Option<Process> {
    let processes = living(proc).ok()?.into_iter();
    processes.filter(|process| proc.is_in_cgroup(process.pid, cgroup)).min_by_key(Process::birth)
}

/// Every process that has not ended, in the order of their PIDs.
pub(crate) fn living(proc: &Proc) -> Result<Vec<Process>, Errno> {
    let mut processes = Vec::<Process>::new();
    for _ in 0..MOST_LISTINGS {
        let known = processes.len();
        proc.for_each_pid(&mut |pid| {
            let earlier = processes.get(..known).unwrap_or_default();
            if earlier.binary_search_by_key(&pid, |process| process.pid).is_err() {
                let gone = Process { pid, state: State::Ended, ..Process::default() };
                processes.try_reserve(1).map_err(|_| Errno::ENOMEM)?;
                processes.push(proc.process(pid)?.unwrap_or(gone));
            }
            Ok(())
        })?;
        if processes.len() == known {
            break;
        }
        processes = Table::new(processes).into_processes();
    }
    processes.retain(|process| process.state != State::Ended);
    Ok(processes)
}

/// The processes in scope, with the details that `stop` still needs.
pub(crate) fn in_scope(proc: &Proc, stop: &Stop, cgroup: &[u8]) -> Result<Table, Errno> {
    // The listing must not eat the reserve, look after look.
    if !heap::has_room(stop.heap_needed(0)) {
        return Err(Errno::ENOMEM);
    }
    let everyone = Table::new(living(proc)?);
    if !heap::has_room(stop.heap_needed(everyone.all().len())) {
        return Err(Errno::ENOMEM);
    }
    let scope = stop.rules().scope;
    let family = if scope == Scope::Namespace { Pids::new() } else { everyone.family(own_pid()) };

    let mut processes = everyone.into_processes();
    // Groups 0 and 1 cannot be named to kill(2).
    let mut shared_groups = Pids::new();
    shared_groups.extend([0, 1]);
    processes.retain(|process| {
        let is_inside = process.pid != own_pid()
            && (scope == Scope::Namespace
                || family.contains(&process.pid)
                || (scope == Scope::Cgroup && proc.is_in_cgroup(process.pid, cgroup)));
        shared_groups.extend((!is_inside).then_some(process.group));
        is_inside
    });

    for process in &mut processes {
        process.shares_group = shared_groups.contains(&process.group);
    }
    read_details(proc, stop, &mut processes);
    Ok(Table::new(processes))
}

/// Reads pipes and waits. In a crowd that can take long, so it gives up at a quarter of the time
/// left: a signal without regard to pipes is better than none before the KILL.
fn read_details(proc: &Proc, stop: &Stop, processes: &mut [Process]) {
    let give_up_at = now().saturating_add(stop.deadline().at.saturating_sub(now()) / 4);
    let mut for_each_new = |read: &mut dyn FnMut(&mut Process)| {
        let new = processes.iter_mut().filter(|process| stop.needs_details_of(process));
        new.enumerate()
            .take_while(|(count, _)| *count < CROWD || now() < give_up_at)
            .for_each(|(_, process)| read(process));
    };

    // The container's own input comes from outside, so its readers need no search for a writer.
    let mut has_pipe_readers = false;
    let mut own_input = None;
    for_each_new(&mut |process| {
        process.stdin = proc.stream(process.pid, "fd/0");
        has_pipe_readers |= process.stdin.pipe().is_some()
            && process.stdin != *own_input.get_or_insert_with(|| proc.stream(own_pid(), "fd/0"));
    });
    if has_pipe_readers {
        for_each_new(&mut |process| {
            process.stdout = proc.stream(process.pid, "fd/1");
            process.stderr = proc.stream(process.pid, "fd/2");
        });
    }

    // What cannot be inspected may be in sigwait. No shell ever is, and a crowd is not asked.
    let sleepers = processes.iter_mut().filter(|process| {
        process.state == State::Sleeping
            && stop.needs_details_of(process)
            && !process.may_survive(Signal::TERM)
            && !is_shell(process.name.as_bytes())
    });
    for process in sleepers.take(CROWD) {
        process.awaits_signals =
            process.stdin == Stream::Unknown || proc.is_in_sigwait(process.pid);
    }
}

/// Whether `pid` has passed to another process since `table` was read.
pub(crate) fn is_reused(proc: &Proc, table: &Table, pid: Pid) -> bool {
    let holder = proc.process(pid).ok().flatten().filter(|holder| holder.state != State::Ended);
    holder.is_some_and(|holder| table.get(pid).is_none_or(|known| known.started != holder.started))
}
