//! `--probe`. It only reads `/proc`, and asks nothing of the init.

use std::ffi::CString;
use std::fs::File;
use std::io::Read;

use nix::sys::prctl::set_name;
use nix::unistd::getppid;

use crate::processes::{Proc, Process, State, is_shell, parse};
use crate::set::Set;
use crate::settings::Name;
use crate::sys::process::{own_pid, set_lock_limit};
use crate::sys::{Pid, strerror};
use crate::text::{Escaped, Text, contains, file_name, number};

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

fn published_command(proc: &Proc, init: &Process) -> Option<Pid> {
    if let Some(pid) = init.name().strip_prefix(PUBLISHED_PREFIX.as_bytes()) {
        return number(pid);
    }
    let mut buffer = [0; 2048];
    let limits = parse::value(proc.read(init.pid, "limits", &mut buffer).ok()?, "Max file locks")?;
    let soft: u32 = number(limits.split(|&byte| byte == b' ').next()?)?;
    soft.checked_sub(PUBLISHED_BASE).filter(|&pid| pid <= LARGEST_PID).map(|pid| pid as Pid)
}

// Not inlined, so that its buffers cost the init no stack page.
#[inline(never)]
pub fn probe(texts: &[CString]) -> Result<(), String> {
    check(texts).map_err(|reason| format!("probe failed: {reason}"))
}

fn check(texts: &[CString]) -> Result<(), String> {
    let proc = Proc::open()
        .map_err(|error| format!("cannot read this container's /proc: {}", strerror(error)))?;
    let init = first_process(&proc).ok_or("cannot see the container's first process in /proc")?;
    let command = command_of(&proc, &init)?;
    let (name, pid) = (Escaped(command.name()), command.pid);
    if command.state == State::Suspended {
        return Err(format!("the command {name} (pid {pid}) is suspended (stopped by a signal)"));
    }
    let init_pid = (command.pid != init.pid).then_some(init.pid);
    if texts.is_empty() || any_process_matches(&proc, init_pid, texts) {
        return Ok(());
    }
    let quoted: Vec<_> =
        texts.iter().map(|text| format!("\"{}\"", Escaped(text.to_bytes()))).collect();
    Err(format!("no process has {} in its command line", quoted.join(" or ")))
}

/// PID 1, or in a namespace shared with other containers the oldest process of our cgroup.
fn first_process(proc: &Proc) -> Option<Process> {
    let own_cgroup = proc.cgroup(own_pid()).filter(|cgroup| !proc.is_in_cgroup(1, cgroup));
    let oldest =
        own_cgroup.and_then(|cgroup| proc.oldest(&|it| proc.is_in_cgroup(it.pid, &cgroup)));
    oldest.filter(|oldest| oldest.pid != own_pid()).or_else(|| proc.process(1).ok()?)
}

fn command_of(proc: &Proc, init: &Process) -> Result<Process, String> {
    let name = init.name();
    let runs_none = || format!("the init {} (pid {}) runs no command", Escaped(name), init.pid);
    if let Some(pid) = published_command(proc, init) {
        if pid == NO_COMMAND {
            return Err(runs_none());
        }
        return match proc.process(pid) {
            Ok(Some(command)) if command.state == State::Ended => {
                Err(format!("the command (pid {pid}) is a zombie"))
            }
            Ok(Some(command)) if command.parent == init.pid => Ok(command),
            Ok(_) => Err(format!("the command (pid {pid}) has ended, or is hidden from this user")),
            Err(error) => Err(format!("cannot read the command (pid {pid}): {}", strerror(error))),
        };
    }
    let is_an_init =
        Name::ALL.iter().flat_map(|known| known.files).any(|file| file.as_bytes() == name);
    if !is_an_init && init.pid != own_pid() {
        // As after --bypass.
        return Ok(*init);
    }
    proc.oldest(&|child| child.parent == init.pid).ok_or_else(runs_none)
}

fn any_process_matches(proc: &Proc, init: Option<Pid>, texts: &[CString]) -> bool {
    let mut pids = Vec::new();
    let _ = proc.for_each_pid(0, &mut |pid| {
        pids.push(pid);
        Ok(())
    });
    let (mut matching_shells, mut probe_starters) = (Vec::new(), Set::default());
    let mut line = Vec::new();
    for pid in pids.into_iter().filter(|&pid| Some(pid) != init) {
        read_command_line(proc, pid, &mut line);
        let runs_shell =
            is_shell(file_name(line.split(|&byte| byte == 0).next().unwrap_or_default()));
        line.iter_mut().filter(|byte| **byte == 0).for_each(|byte| *byte = b' ');
        if is_probe(&line) {
            proc.process(pid).ok().flatten().map(|probe| probe_starters.insert(probe.parent));
        } else if texts.iter().any(|text| contains(&line, text.to_bytes())) {
            if !runs_shell {
                return true;
            }
            matching_shells.push(pid);
        }
    }
    matching_shells.iter().any(|&shell| !probe_starters.contains(shell))
}

/// A probe, or a wrapper that has one in its command line.
fn is_probe(line: &[u8]) -> bool {
    contains(line, b"--probe") && (contains(line, b"--match") || contains(line, b"jobinit"))
}

fn read_command_line(proc: &Proc, pid: Pid, line: &mut Vec<u8>) {
    line.clear();
    let Ok(mut file) = proc.open_file(pid, "cmdline").map(File::from) else { return };
    let mut part = [0; 4096];
    while let Ok(length) = file.read(&mut part) {
        line.extend(part.get(..length).unwrap_or_default());
        if length < part.len() {
            break;
        }
    }
}
