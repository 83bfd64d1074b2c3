//! The loops: wait for a signal, reap, ask the stop rules, act.

mod children;
mod hold_path;
mod linux;
mod open_ends;
mod pace;
mod supervisor;

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStringExt;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::prctl::set_child_subreaper;
use nix::unistd::{chdir, getppid};

use crate::launch;
use crate::logging::{self, event};
use crate::processes::Scope;
use crate::settings::{Placement, Settings, TerminationLog};
use crate::stop::{Event, NEVER, Rules};
use crate::sys::signals::{self, Received};
use crate::sys::{self, Pid, Signal, SignalSet, Target, process::own_pid, strerror};
use crate::tools::probe;
use children::Children;
use linux::Linux;
pub use supervisor::{Kernel, supervise};

/// Runs the command to the end of its stop, and returns the exit status.
pub fn run(
    settings: &Settings,
    command: &[&CStr],
    inherited_mask: SignalSet,
    scope: Scope,
    cgroup: &[u8],
) -> i32 {
    prepare(settings);
    let folder = starting_folder(settings);
    let mut children = match launch::start(settings, command, inherited_mask) {
        Ok(pid) => Children::new(settings, pid),
        Err(error) => {
            let reason = format!("cannot create a process: {}", strerror(error));
            launch::report_failure(settings, command.first().copied().unwrap_or_default(), &reason);
            return settings.name().refusal_status;
        }
    };
    event!("started the command as process {}", children.command);
    probe::publish_command(children.command);
    let_go();

    let code = match settings.plain {
        Some(plain) => run_plainly(settings, &mut children, plain.terminates_group_at_exit),
        None => {
            let rules = rules(settings, children.command, scope);
            let mut linux = Linux::new(settings, children, rules.scope, cgroup, &folder);
            supervise(rules, &mut linux);
            linux.finish()
        }
    };
    settings.exit_status(code)
}

fn rules(settings: &Settings, command: Pid, scope: Scope) -> Rules {
    let is_alone = scope == Scope::Descendants && settings.single_child;
    Rules {
        command,
        scope: if is_alone { Scope::Command } else { scope },
        single_child: settings.single_child,
        parents_first: settings.parents_first,
        wait_for_all: settings.wait_for_all,
        grace: settings.grace.unwrap_or(NEVER),
        linger: settings.linger,
        stop_delay: settings.stop_delay,
        has_hold_path: settings.hold_while.is_some(),
        has_hook: settings.pre_stop.is_some(),
        rewritten_term: settings.forwarded(Signal::TERM),
    }
}

pub fn pause(settings: &Settings) -> i32 {
    prepare(settings);
    let_go();
    let mut children = Children::new(settings, 0);
    loop {
        let received = next_signal(&mut children, None, &mut drop);
        if matches!(received, Ok(Received { signal: Signal::TERM | Signal::INT, .. })) {
            return 0;
        }
    }
}

/// As the tool whose name jobinit bears: forward, and exit with the command.
fn run_plainly(settings: &Settings, children: &mut Children, terminates_group: bool) -> i32 {
    loop {
        if let Ok(received) = next_signal(children, None, &mut drop) {
            forward(settings, children, received.signal, true);
        }
        if let Some(status) = children.status {
            if let Some(signal) = settings.forwarded(Signal::TERM)
                && terminates_group
                && !settings.single_child
            {
                children.send(Target::Group(children.command), signal);
            }
            return status.code();
        }
    }
}

fn prepare(settings: &Settings) {
    // With an ignored SIGCHLD, the kernel would reap the command and its status would be lost.
    signals::reset_to_default(Signal::CHLD);
    if settings.verbose {
        logging::be_verbose();
    }
    // A child that was inherited across the exec may have ended already, and raises no SIGCHLD.
    while let Ok(Some(_)) = sys::process::reap() {}
    if settings.subreaper && own_pid() != 1 {
        let _ = set_child_subreaper(true);
    }
    if let Some(signal) = settings.parent_death {
        let parent = getppid();
        if signals::set_parent_death_signal(signal).is_ok() && getppid() != parent {
            signals::raise(signal);
        }
    }
}

/// Empty if nothing needs it.
fn starting_folder(settings: &Settings) -> CString {
    let is_needed = settings.pre_stop.is_some()
        || settings.hold_while.is_some()
        || matches!(settings.termination_log, TerminationLog::At(_));
    let folder = is_needed.then(std::env::current_dir).and_then(Result::ok);
    folder
        .and_then(|folder| CString::new(folder.into_os_string().into_vec()).ok())
        .unwrap_or_default()
}

/// Keeps no mount busy and no pipe open.
fn let_go() {
    let _ = chdir(c"/");
    sys::files::close_from(3);
}

/// Waits for one signal. It deals with SIGCHLD itself and then fails with EINTR; EAGAIN means that
/// the whole `timeout` has passed.
fn next_signal(
    children: &mut Children,
    timeout: Option<Duration>,
    tell: &mut dyn FnMut(Event),
) -> Result<Received, Errno> {
    let had_backlog = children.has_backlog;
    let outcome =
        signals::wait(SignalSet::ALL, if had_backlog { Some(Duration::ZERO) } else { timeout });
    if had_backlog || outcome.is_ok_and(|received| received.signal == Signal::CHLD) {
        children.reap(tell);
    }
    match outcome {
        Ok(Received { signal: Signal::CHLD, .. }) => Err(Errno::EINTR),
        // Raised by a write of our own, to a broken pipe or past the file size limit.
        Ok(Received { signal: Signal::PIPE | Signal::XFSZ, sender, .. })
            if sender == Some(own_pid()) =>
        {
            Err(Errno::EINTR)
        }
        Ok(received) => {
            event!("received {}", received.signal);
            Ok(received)
        }
        Err(_) if had_backlog => Err(Errno::EINTR),
        Err(error) => Err(error),
    }
}

fn forward(settings: &Settings, children: &mut Children, signal: Signal, may_suspend: bool) {
    if let (Some(target), Some(forwarded)) = (children.target(), settings.forwarded(signal)) {
        children.send(target, forwarded);
    }
    // So that the shell above sees its job stop. The kernel keeps this from PID 1.
    let is_job_control = matches!(signal, Signal::TSTP | Signal::TTIN | Signal::TTOU);
    if is_job_control && may_suspend && settings.name().placement == Placement::Session {
        signals::raise(Signal::STOP);
    }
}
