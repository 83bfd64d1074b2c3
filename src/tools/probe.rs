//! `--probe`. It only reads `/proc`, and asks nothing of the init.

use std::collections::BTreeSet;
use std::ffi::CString;

use super::init::{NO_COMMAND, first_process, open_proc, published_command};
use crate::processes::{Proc, Process, State, is_shell};
use crate::settings::Name;
use crate::sys::process::own_pid;
use crate::sys::{Pid, strerror};
use crate::text::{Escaped, contains, file_name};

pub fn probe(texts: &[CString]) -> Result<(), String> {
    check(texts).map_err(|reason| format!("probe failed: {reason}"))
}

fn check(texts: &[CString]) -> Result<(), String> {
    let proc = open_proc()?;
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
    let (mut matching_shells, mut probe_starters) = (Vec::new(), BTreeSet::new());
    for pid in pids.into_iter().filter(|&pid| Some(pid) != init) {
        let mut line = proc.read_whole(pid, "cmdline").unwrap_or_default();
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
    matching_shells.iter().any(|shell| !probe_starters.contains(shell))
}

/// A probe, or a wrapper that has one in its command line.
fn is_probe(line: &[u8]) -> bool {
    contains(line, b"--probe") && (contains(line, b"--match") || contains(line, b"jobinit"))
}
