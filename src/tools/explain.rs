//! `--explain`: what a stop would do to each process now. It only reads `/proc`.

use std::ffi::CStr;
use std::fmt::Write;
use std::iter::successors;

use super::init::{NO_COMMAND, first_process, open_proc, published_command};
use crate::processes::{
    Kind, KnownListeners, Names, Platform, Proc, Process, Scan, Scope, Table, parse,
};
use crate::settings::{self, Name, Request, Settings, near_misses};
use crate::stop::limits::PARENT_PATIENCE;
use crate::stop::{Forecast, NEVER, Order, Role, Rules, Wait, Why, forecast};
use crate::sys::process::own_pid;
use crate::sys::{Pid, Signal, strerror};
use crate::text::{Escaped, Span};

const CAP_KILL: u64 = 1 << 5;

pub fn explain() -> Result<String, String> {
    let proc = open_proc()?;
    let (init, command, scope) = find_init(&proc)?;
    let mut text = String::new();
    let environment = proc.read_whole(init, "environ").unwrap_or_else(|_| {
        text.push_str("warning: the init's variables cannot be read, so these are this user's\n");
        proc.read_whole(own_pid(), "environ").unwrap_or_default()
    });
    let rules = read_settings(&proc, init, &environment, scope)?.rules(command, scope);
    let scan = Scan {
        scope: rules.scope,
        command,
        hurry_at: NEVER,
        may_freeze: false,
        needs_pending: true,
        may_read_sockets: true,
        kept_pipes: Vec::new(),
    };
    let mut table = scan
        .run(&proc, init, &mut KnownListeners::default(), &mut || {})
        .map_err(|error| format!("cannot read the processes: {}", strerror(error)))?;
    judge_permissions(&proc, &mut table);

    describe_settings(&mut text, &table.init, &rules);
    for it in forecast(rules, &table).iter().filter(|it| it.pid != own_pid()) {
        if let Some(process) = table.get(it.pid) {
            describe_process(&mut text, process, it, &table, &rules);
        }
    }
    if table.processes.iter().any(|it| it.is(Kind::IdleGuard)) {
        text.push_str("\nIn this job the cancel guard is on: a cancel stops it by these rules.\n");
    }
    warn(&mut text, &rules, &table, &environment);
    Ok(text)
}

/// The container's init or, where that is no jobinit, the nearest jobinit above this process.
/// Gives its PID, its command's and its scope.
fn find_init(proc: &Proc) -> Result<(Pid, Pid, Scope), String> {
    let first = first_process(proc).map(|it| it.pid);
    let parent_of = |&pid: &Pid| Some(proc.process(pid).ok()??.parent);
    let ancestors = successors(parent_of(&own_pid()), parent_of);
    for pid in first.into_iter().chain(ancestors) {
        let Ok(Some(init)) = proc.process(pid) else { continue };
        let Some(command) = published_command(proc, &init) else { continue };
        let scope = match proc.cgroup(pid) {
            _ if command == NO_COMMAND => return Err("the init runs no command".into()),
            _ if pid == 1 => Scope::Namespace,
            Some(cgroup) if first == Some(pid) => Scope::Cgroup(cgroup.leak()),
            _ => Scope::Descendants,
        };
        return Ok((pid, command, scope));
    }
    Err("no jobinit is in sight; run --explain inside the container whose init it is".into())
}

/// Reads them again, as the init did.
fn read_settings(
    proc: &Proc,
    init: Pid,
    environment: &[u8],
    scope: Scope,
) -> Result<Settings, String> {
    let line = proc.read_whole(init, "cmdline").unwrap_or_default();
    let words = line.split_inclusive(|&byte| byte == 0);
    let words: Vec<&CStr> = words.filter_map(|word| CStr::from_bytes_with_nul(word).ok()).collect();
    let variable = |key: &str| {
        let value = |entry| <[u8]>::strip_prefix(entry, key.as_bytes())?.strip_prefix(b"=");
        environment.split(|&byte| byte == 0).find_map(value).map(<[u8]>::to_vec)
    };
    let name = Name::of(words.first().map_or(b"", |word| word.to_bytes()));
    match settings::read(name, &words, &variable, scope != Scope::Descendants) {
        Ok(Request::Run(settings, _)) if settings.plain.is_none() => Ok(settings),
        Ok(Request::Run(..)) => {
            Err(format!("as {} outside PID 1, it only forwards signals", name.file()))
        }
        _ => Err("cannot read the init's settings".into()),
    }
}

/// The scan has asked what this process may signal, and the init may be another user's.
fn judge_permissions(proc: &Proc, table: &mut Table) {
    let status = proc.read_whole(table.init.pid, "status").unwrap_or_default();
    let may_signal_all = parse::mask_of(&status, "CapEff:").is_some_and(|it| it & CAP_KILL != 0);
    for it in &mut table.processes {
        it.is_forbidden = !may_signal_all && !it.owners.admit(table.init.owners);
    }
}

fn describe_settings(text: &mut String, init: &Process, rules: &Rules) {
    let _ = write!(text, "{} (pid {}) has", Escaped(init.name()), init.pid);
    let before_flags = text.len();
    if rules.grace != NEVER {
        let _ = write!(text, " --grace {}", Span(rules.grace));
    }
    let _ = match rules.linger {
        None => Ok(()),
        Some(NEVER) => write!(text, " --linger none"),
        Some(linger) => write!(text, " --linger {}", Span(linger)),
    };
    let switches = [
        (rules.single_child, " --single-child"),
        (rules.order == Order::ParentsFirst, " --parents-first"),
        (rules.wait_for_all, " --wait-for-all"),
        (rules.has_hold_path, " --hold-while"),
        (rules.has_hook, " --pre-stop"),
    ];
    text.extend(switches.iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| *flag));
    if !rules.stop_delay.is_zero() {
        let _ = write!(text, " --stop-delay {}", Span(rules.stop_delay));
    }
    for (flag, Names(names)) in [("wrapper", rules.wrappers), ("interrupt", rules.interrupts)] {
        if let Some(names) = names.strip_suffix(b",") {
            let _ = write!(text, " --{flag} {}", Escaped(names));
        }
    }
    if text.len() == before_flags {
        text.push_str(" the default rules");
    }
    let is_held = rules.has_hold_path || rules.has_hook || !rules.stop_delay.is_zero();
    text.push_str(if is_held {
        ". After a SIGTERM and the hold:\n\n"
    } else {
        ". After a SIGTERM:\n\n"
    });
}

fn describe_process(
    text: &mut String,
    it: &Process,
    fate: &Forecast,
    table: &Table,
    rules: &Rules,
) {
    let indent = "  ".repeat(fate.depth);
    let remark = if it.pid == rules.command { ", the command" } else { "" };
    let _ = writeln!(
        text,
        "{indent}{} (pid {}{remark}) is a {}",
        Escaped(it.name()),
        it.pid,
        fate.role
    );
    let signal = fate.signal.unwrap_or(Signal::TERM);
    let _ = write!(text, "{indent}  {signal} ");
    describe_time(text, fate);
    let reaction = if !Platform::of(&table.init).shows_signals {
        "its handlers do not show"
    } else if it.caught.contains(signal) || it.blocked.contains(signal) {
        "it has a handler"
    } else if it.ignored.contains(signal) {
        "it ignores that"
    } else {
        "it has no handler"
    };
    let _ = writeln!(text, "; {reaction}");
}

fn describe_time(text: &mut String, fate: &Forecast) {
    let Some(Wait { why, until, .. }) = fate.wait else {
        return text.push_str(match fate.waits_for_command {
            true => Why::CommandGoesFirst.outcome(),
            false => "at once",
        });
    };
    if fate.waits_for_command && fate.verdict.is_due() {
        text.push_str("after the command's end, ");
    }
    let _ = match (why, fate.role) {
        (Why::ParentGoesFirst, Role::Step) => {
            write!(text, "from its parent, or else {} after it", Span(PARENT_PATIENCE))
        }
        (Why::MayEndByItself | Why::NotPermitted, _) => write!(text, "{}", why.outcome()),
        _ if until == NEVER => write!(text, "{}", why.outcome()),
        _ => write!(text, "{}, or after {}", why.outcome(), Span(until)),
    };
}

fn warn(text: &mut String, rules: &Rules, table: &Table, environment: &[u8]) {
    if rules.grace == NEVER && (rules.has_hold_path || rules.has_hook) {
        text.push_str(
            "\nwarning: with no JOBINIT_GRACE, a hold that never ends leaves the job no time to \
             clean up; set it to the pod's grace period\n",
        );
    }
    for it in table.processes.iter().filter(|it| it.is_forbidden && it.pid != own_pid()) {
        let (name, pid) = (Escaped(it.name()), it.pid);
        let _ = writeln!(
            text,
            "\nwarning: {name} (pid {pid}) cannot clean up: it is another user's, and jobinit lacks CAP_KILL"
        );
    }
    near_misses(&mut environment.split(|&byte| byte == 0), &mut |miss| {
        let _ = writeln!(text, "\nwarning: {miss}");
    });
}
