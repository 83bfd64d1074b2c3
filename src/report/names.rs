//! Lists of processes, and what became of their signals.

use std::time::Duration;

use crate::processes::{Process, State, Table};
use crate::stop::{Role, Stop};
use crate::sys::Signal;
use crate::text::{Escaped, Span, Text};

const MOST_NAMES: usize = 5;

pub type Names = Text<600>;

/// How much of its time to clean up a process has had.
#[derive(Clone, Copy, PartialEq)]
pub enum Chance {
    Full,
    /// Its signal came only this long ago, which is under half of the time allowed.
    Late(Duration),
    Refused,
    NotSignalled,
    /// It is meant to end with others.
    NotNeeded,
}

impl Chance {
    pub fn of(it: &Process, stop: &Stop) -> Self {
        let Some(standing) = stop.standing(it.pid) else { return Self::Full };
        let (now, deadline) = (stop.timeline().now(), stop.timeline().deadline());
        // In a short grace long waits end at just this time.
        let half_time = deadline.at.saturating_sub(deadline.allowed / 2);
        match (standing.signalled_at, standing.role) {
            (_, Role::Cancelled | Role::CleanUp) => Self::Full,
            _ if it.is_forbidden => Self::Refused,
            (_, Role::Relay(_) | Role::Wrapper) => Self::NotNeeded,
            (Some(at), _) if now >= deadline.at && at >= half_time => {
                Self::Late(now.saturating_sub(at))
            }
            (Some(_), _) => Self::Full,
            (None, _) => Self::NotSignalled,
        }
    }
}

/// The first few processes by name, the command first. Never their arguments, which carry tokens.
pub fn names(table: Option<&Table>, stop: &Stop, is_wanted: &dyn Fn(&Process) -> bool) -> Names {
    let Some(table) = table else {
        return Names::of(format_args!("what was left (/proc cannot be read for names)"));
    };
    let command = stop.timeline().rules().command;
    let others = table.processes.iter().filter(|process| process.pid != command);
    let mut processes = table.get(command).into_iter().chain(others).filter(|it| is_wanted(it));
    let mut text = Names::new();
    for (index, it) in processes.by_ref().take(MOST_NAMES).enumerate() {
        let standing = stop.standing(it.pid);
        let why = standing.and_then(|it| it.why);
        let remark = match it.state {
            State::Uninterruptible => ", in state D or frozen",
            State::Suspended if why.is_none() => ", suspended",
            _ if it.ignored.contains(Signal::TERM) => ", ignores SIGTERM",
            _ => "",
        };
        let separator = if index == 0 { "" } else { ", " };
        text.add(format_args!("{separator}{} (pid {}{remark}", Escaped(it.name()), it.pid));
        let has_had_signal = standing.is_some_and(|it| it.signalled_at.is_some());
        match (Chance::of(it, stop), why) {
            (Chance::Refused, _) => text.add(format_args!(", its signal was refused)")),
            (_, Some(why)) if has_had_signal => text.add(format_args!(", kept stopped: {why})")),
            (_, Some(why)) => text.add(format_args!(", not signalled: {why})")),
            (Chance::Late(time), _) => {
                text.add(format_args!(", signalled only {} before)", Span(time)))
            }
            (Chance::NotSignalled, _) => text.add(format_args!(", not signalled)")),
            (Chance::Full | Chance::NotNeeded, _) => text.add(format_args!(")")),
        }
    }
    if let more @ 1.. = processes.count() {
        text.add(format_args!(" and {more} more"));
    }
    text
}
