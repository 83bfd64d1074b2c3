//! Processes as `/proc` shows them, and which of them are jobinit's to stop.

pub mod parse;
mod process;
mod procfs;
mod scan;
mod table;

use nix::unistd::getppid;

use crate::sys::process::own_pid;
pub use process::{Input, Process, ProcessName, State, Stream, is_shell};
pub(crate) use procfs::Proc;
pub(crate) use scan::{Scan, is_alone_with, is_reused, living};
pub use table::{Children, Entry, Index, Table};

/// With more processes than this, the time it takes to read them begins to matter.
pub const CROWD: usize = 256;

/// Whom a stop may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Namespace,
    Cgroup,
    Descendants,
    Command,
}

/// The scope, and for `Scope::Cgroup` the content of `/proc/self/cgroup`.
pub(crate) fn find_scope() -> (Scope, Vec<u8>) {
    if own_pid() == 1 {
        return (Scope::Namespace, Vec::new());
    }
    let cgroup = (getppid().as_raw() == 0).then(cgroup_founded_by_us).flatten();
    cgroup.map_or((Scope::Descendants, Vec::new()), |cgroup| (Scope::Cgroup, cgroup))
}

// Not inlined, so that its buffers cost PID 1 no stack page.
#[inline(never)]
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
