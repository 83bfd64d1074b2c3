//! Runs the command: under the stop rules, or plainly as another init would.

mod children;
mod linux;
mod open_ends;
mod supervisor;

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStringExt;
use std::time::Duration;

use nix::sys::prctl::set_child_subreaper;
use nix::unistd::{chdir, getppid};

use crate::logging::{self, event};
use crate::processes::Scope;
use crate::report::{Report, termination_log};
use crate::settings::{Settings, TerminationLog};
use crate::stop::{NEVER, Order, Rules};
use crate::sys::process::{Status, own_pid};
use crate::sys::{self, Pid, Signal, SignalSet, Target, signals, strerror};
use crate::{launch, tools::init};
pub use supervisor::{Kernel, OnEvent, supervise};
use {children::Children, linux::Linux};

/// Runs the command to the end of its stop, and returns the exit status.
pub fn run(settings: &Settings, command: &[&CStr], inherited_mask: SignalSet, scope: Scope) -> i32 {
    prepare(settings);
    let (folder, mut children) = (starting_folder(settings), Children::default());
    children.command = match launch::start(settings, command, inherited_mask) {
        Ok(pid) => pid,
        Err(error) => {
            let reason = format!("cannot create a process: {}", strerror(error));
            launch::report_failure(settings, command.first().copied().unwrap_or_default(), &reason);
            return settings.name().refusal_status;
        }
    };
    event!("started the command as process {}", children.command);
    init::publish_command(children.command);
    let_go();
    settings.exit_status(match settings.plain {
        Some(plain) => run_plainly(settings, children, plain.terminates_group_at_exit).code(),
        None => run_by_the_rules(settings, children, scope, &folder).code(),
    })
}

/// Stops a GitLab stage, which is this process's descendants, and returns the status of its shell.
/// The caller is a subreaper, and has blocked every signal.
pub fn cancel(settings: &Settings, command: Pid, patience: Duration) -> Status {
    let rules = Rules {
        command,
        scope: Scope::Descendants,
        order: Order::ParentsFirst,
        grace: NEVER,
        linger: None,
        cancel_timeout: Some(patience),
        single_child: false,
        wait_for_all: false,
        stop_delay: Duration::ZERO,
        has_hold_path: false,
        has_hook: false,
        rewritten_term: Some(Signal::TERM),
        ..settings.rules(command, Scope::Descendants)
    };
    let mut children = Children::default();
    children.command = command;
    // The caller may have taken a SIGCHLD.
    children.may_have_zombies = true;
    let log = termination_log::TerminationLog::at(&TerminationLog::Nowhere, c"");
    let mut linux = Linux::new(settings, c"", children, Report::new(log, false, sys::now()));
    linux.has_been_cancelled = true;
    linux.run(rules)
}

fn run_by_the_rules(
    settings: &Settings,
    children: Children,
    scope: Scope,
    folder: &CStr,
) -> Status {
    let rules = settings.rules(children.command, scope);
    let log = termination_log::TerminationLog::new(settings, folder);
    let report = Report::new(log, scope != Scope::Descendants, sys::now());
    Linux::new(settings, folder, children, report).run(rules)
}

/// As the tool whose name jobinit bears: forward, and exit with the command.
fn run_plainly(settings: &Settings, mut children: Children, terminates_group: bool) -> Status {
    loop {
        if let Ok(received) = children.wait(None) {
            children.forward(settings, received.signal, true);
        }
        children.reap(settings, &mut drop);
        if let Some(status) = children.status {
            if let Some(signal) = settings.forwarded(Signal::TERM)
                && terminates_group
                && !settings.single_child
            {
                children.send(Target::Group(children.command), signal);
            }
            return status;
        }
    }
}

pub fn pause(settings: &Settings) -> i32 {
    prepare(settings);
    let_go();
    let mut children = Children::default();
    while !children.wait(None).is_ok_and(|it| matches!(it.signal, Signal::TERM | Signal::INT)) {
        children.reap(settings, &mut drop);
    }
    0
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
