//! Finds the running init and its command, from another process.

use nix::sys::prctl::set_name;
use nix::unistd::getppid;

use crate::processes::{Proc, Process, parse};
use crate::sys::process::{own_pid, set_lock_limit};
use crate::sys::{Pid, strerror};
use crate::text::{Text, number};

/// Orphans become the init's children too, so the init publishes its command's PID: added to this,
/// as its limit on file locks. Nothing enforces that limit, and any uid can read it in `/proc`.
const PUBLISHED_BASE: u32 = 1_000_000_000;
const LARGEST_PID: u32 = 1 << 22;
/// Where that limit cannot be set (a lower hard limit, gVisor), the init's name is this and the PID.
const PUBLISHED_PREFIX: &str = "jobinit:";
pub const NO_COMMAND: Pid = 0;

pub fn publish_command(pid: Pid) {
    // A probe asks only the container's first process, whose parent is outside.
    if set_lock_limit(PUBLISHED_BASE.saturating_add_signed(pid)).is_err() && getppid().as_raw() == 0
    {
        // The largest PID has seven digits, which just fit.
        let _ = set_name(Text::<16>::of(format_args!("{PUBLISHED_PREFIX}{pid}\0")).as_c_str());
    }
}

pub fn published_command(proc: &Proc, init: &Process) -> Option<Pid> {
    if let Some(pid) = init.name().strip_prefix(PUBLISHED_PREFIX.as_bytes()) {
        return number(pid);
    }
    let mut buffer = [0; 2048];
    let limits = parse::value(proc.read(init.pid, "limits", &mut buffer).ok()?, "Max file locks")?;
    let soft: u32 = number(limits.split(|&byte| byte == b' ').next()?)?;
    soft.checked_sub(PUBLISHED_BASE).filter(|&pid| pid <= LARGEST_PID).map(|pid| pid as Pid)
}

pub fn open_proc() -> Result<Proc, String> {
    Proc::open().map_err(|error| format!("cannot read this container's /proc: {}", strerror(error)))
}

/// PID 1, or in a namespace shared with other containers the oldest process of our cgroup.
pub fn first_process(proc: &Proc) -> Option<Process> {
    let own_cgroup = proc.cgroup(own_pid()).filter(|cgroup| !proc.is_in_cgroup(1, cgroup));
    let oldest =
        own_cgroup.and_then(|cgroup| proc.oldest(&|it| proc.is_in_cgroup(it.pid, &cgroup)));
    oldest.filter(|oldest| oldest.pid != own_pid()).or_else(|| proc.process(1).ok()?)
}
