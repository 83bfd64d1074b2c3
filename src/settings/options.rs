//! jobinit's own options: one table for the flags, the variables and the help.

use std::ffi::CString;

use super::values::{self, Parsed};
use super::{Settings, TerminationLog};

/// Stores one value, already trimmed.
pub type Apply = fn(&mut Settings, &[u8]) -> Parsed<()>;

#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Nothing,
    One(&'static str),
    /// Its quotes are its own.
    Script,
    /// Repeatable.
    Each(&'static str),
    /// Repeatable, and split at commas.
    List(&'static str),
    /// Repeatable, and kept as typed.
    Texts(&'static str),
}

impl Takes {
    pub fn value_name(self) -> Option<&'static str> {
        match self {
            Self::Nothing => None,
            Self::Script => Some("SCRIPT"),
            Self::One(name) | Self::Each(name) | Self::List(name) | Self::Texts(name) => Some(name),
        }
    }

    pub fn trim(self, value: &[u8]) -> &[u8] {
        match self {
            Self::Texts(_) => value,
            Self::Script => value.trim_ascii(),
            _ => values::bare(value),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Flag {
    pub short: Option<char>,
    /// Empty if it has only a short form.
    pub long: &'static str,
    pub takes: Takes,
    /// Empty if it has none. The variable is not read when the flag is given.
    pub variable: &'static str,
    pub help: &'static str,
    pub apply: Apply,
}

pub fn text(value: &[u8]) -> &str {
    str::from_utf8(value).unwrap_or_default()
}

pub fn switch(value: &[u8]) -> Parsed<bool> {
    values::switch(text(value))
}

fn string(value: &[u8]) -> Parsed<CString> {
    CString::new(value).ok().filter(|_| !value.is_empty()).ok_or("a value that is not empty")
}

fn add_name(names: &mut Vec<u8>, name: &[u8]) -> Parsed<()> {
    if name.is_empty()
        || name.starts_with(b"-")
        || name.starts_with(b"/")
        || name.starts_with(b"./")
    {
        return Err("a process name as ps shows it, with no folder");
    }
    names.extend(name);
    names.push(b',');
    Ok(())
}

pub const SINGLE_CHILD: Flag = Flag {
    short: Some('c'),
    long: "single-child",
    takes: Takes::Nothing,
    variable: "JOBINIT_SINGLE_CHILD",
    help: "Signal the command alone, not its group",
    apply: |settings, value| switch(value).map(|on| settings.single_child = on),
};

pub const REWRITE: Flag = Flag {
    short: Some('r'),
    long: "rewrite",
    takes: Takes::List("FROM:TO"),
    variable: "JOBINIT_REWRITE",
    help: "Forward signal FROM as TO; 0 drops it; repeatable",
    apply: |settings, value| {
        values::rewrite(text(value)).map(|(from, to)| settings.rewrites.set(from, to))
    },
};

pub const REMAP_EXIT: Flag = Flag {
    short: Some('e'),
    long: "remap-exit",
    takes: Takes::List("CODE"),
    variable: "JOBINIT_REMAP_EXIT",
    help: "Exit 0 in place of CODE; repeatable",
    apply: |settings, value| {
        values::exit_code(text(value)).map(|code| settings.remapped.push(code))
    },
};

pub const PARENT_DEATH_SIGNAL: Flag = Flag {
    short: Some('p'),
    long: "parent-death-signal",
    takes: Takes::One("SIG"),
    variable: "JOBINIT_PARENT_DEATH_SIGNAL",
    help: "Receive SIG when the parent ends",
    apply: |settings, value| {
        values::signal(text(value)).map(|signal| settings.parent_death = Some(signal))
    },
};

pub const VERBOSE: Flag = Flag {
    short: Some('v'),
    long: "verbose",
    takes: Takes::Nothing,
    variable: "JOBINIT_VERBOSE",
    help: "Log each event with its time",
    apply: |settings, value| switch(value).map(|on| settings.verbose = on),
};

pub const PAUSE: Flag = Flag {
    short: Some('P'),
    long: "pause",
    takes: Takes::Nothing,
    variable: "",
    help: "Run no command: reap, and exit 0 on TERM or INT",
    apply: |settings, value| switch(value).map(|on| settings.pause = on),
};

/// In the order of the help's sections.
pub const ALL: &[Flag] = &[
    Flag {
        short: None,
        long: "grace",
        takes: Takes::One("DURATION"),
        variable: "JOBINIT_GRACE",
        help: "End the whole stop within this time, by KILL if need be [default: none]",
        apply: |settings, value| {
            values::duration(text(value)).map(|time| settings.grace = Some(time))
        },
    },
    Flag {
        short: None,
        long: "linger",
        takes: Takes::One("DURATION"),
        variable: "JOBINIT_LINGER",
        help: "Time for what outlives the command [default: 750ms; after a stop signal, until the deadline]",
        apply: |settings, value| {
            values::duration(text(value)).map(|time| settings.linger = Some(time))
        },
    },
    Flag {
        short: None,
        long: "stop-signal",
        takes: Takes::List("SIG"),
        variable: "JOBINIT_STOP_SIGNAL",
        help: "A received signal that begins a stop; repeatable [default: TERM; in a pod, STOPSIGNAL too]",
        apply: |settings, value| {
            values::receivable(text(value)).map(|signal| settings.stop_signals.push(signal))
        },
    },
    Flag {
        short: None,
        long: "parents-first",
        takes: Takes::Nothing,
        variable: "JOBINIT_PARENTS_FIRST",
        help: "Let every parent below the command stop its own children, not only a parent that has claimed them",
        apply: |settings, value| switch(value).map(|on| settings.parents_first = Some(on)),
    },
    Flag {
        short: None,
        long: "wrapper",
        takes: Takes::List("NAME"),
        variable: "JOBINIT_WRAPPER",
        help: "Signal this program's children in its place, and it once they have ended; repeatable",
        apply: |settings, value| add_name(&mut settings.wrappers, value),
    },
    Flag {
        short: None,
        long: "interrupt",
        takes: Takes::List("NAME"),
        variable: "JOBINIT_INTERRUPT",
        help: "Send this program INT in place of TERM, unless it ignores INT; repeatable",
        apply: |settings, value| add_name(&mut settings.interrupts, value),
    },
    Flag {
        short: None,
        long: "wait-for-all",
        takes: Takes::Nothing,
        variable: "JOBINIT_WAIT_FOR_ALL",
        help: "Stay after the command's exit while any descendant lives",
        apply: |settings, value| switch(value).map(|on| settings.wait_for_all = on),
    },
    Flag {
        short: None,
        long: "stop-delay",
        takes: Takes::One("DURATION"),
        variable: "JOBINIT_STOP_DELAY",
        help: "Hold the stop this long",
        apply: |settings, value| {
            values::duration(text(value)).map(|time| settings.stop_delay = time)
        },
    },
    Flag {
        short: None,
        long: "hold-while",
        takes: Takes::One("PATH"),
        variable: "JOBINIT_HOLD_WHILE",
        help: "Hold the stop while PATH exists",
        apply: |settings, value| string(value).map(|path| settings.hold_while = Some(path)),
    },
    Flag {
        short: None,
        long: "pre-stop",
        takes: Takes::Script,
        variable: "JOBINIT_PRE_STOP",
        help: "Run SCRIPT through /bin/sh -c, and hold the stop until it ends",
        apply: |settings, value| string(value).map(|script| settings.pre_stop = Some(script)),
    },
    SINGLE_CHILD,
    REWRITE,
    REMAP_EXIT,
    PARENT_DEATH_SIGNAL,
    Flag {
        short: None,
        long: "bypass",
        takes: Takes::Nothing,
        variable: "JOBINIT_BYPASS",
        help: "Exec the command in place, with no init",
        apply: |settings, value| switch(value).map(|on| settings.bypass = on),
    },
    Flag {
        short: None,
        long: "termination-log",
        takes: Takes::One("PATH"),
        variable: "JOBINIT_TERMINATION_LOG",
        help: "Where the report goes; none for nowhere [default: /dev/termination-log]",
        apply: |settings, value| {
            let nowhere = value.eq_ignore_ascii_case(b"none");
            let log =
                if nowhere { TerminationLog::Nowhere } else { TerminationLog::At(string(value)?) };
            settings.termination_log = log;
            Ok(())
        },
    },
    VERBOSE,
    PAUSE,
    Flag {
        short: None,
        long: "probe",
        takes: Takes::Nothing,
        variable: "",
        help: "Exit 0 if this container's command is alive, else say why not and exit 1",
        apply: |settings, value| switch(value).map(|on| settings.probe = on),
    },
    Flag {
        short: None,
        long: "match",
        takes: Takes::Texts("TEXT"),
        variable: "",
        help: "With --probe: some process must have TEXT in its command line; repeatable, any will do",
        apply: |settings, value| string(value).map(|text| settings.matches.push(text)),
    },
    Flag {
        short: None,
        long: "explain",
        takes: Takes::Nothing,
        variable: "",
        help: "Print what a stop would do to each process of this container, and signal none",
        apply: |settings, value| switch(value).map(|on| settings.explain = on),
    },
    Flag {
        short: None,
        long: "install",
        takes: Takes::Each("PATH"),
        variable: "",
        help: "Copy this binary to PATH, or into it if it is a folder; repeatable",
        apply: |settings, value| string(value).map(|path| settings.install.push(path)),
    },
    Flag {
        short: None,
        long: "gitlab-stage",
        takes: Takes::One("PID"),
        variable: "",
        help: "For GitLab's pre_build_script: print shell code that guards the stage of this shell against a cancel",
        apply: |settings, value| {
            values::pid(text(value)).map(|pid| settings.gitlab_stage = Some(pid))
        },
    },
    Flag {
        short: None,
        long: "gitlab-guard",
        takes: Takes::One("PID"),
        variable: "",
        help: "Be that guard; only for the code that --gitlab-stage prints",
        apply: |settings, value| {
            values::pid(text(value)).map(|pid| settings.gitlab_guard = Some(pid))
        },
    },
];

/// These have no flags, since nobody types the guard's command line.
pub const OF_THE_GUARD: &[Flag] = &[
    Flag {
        short: None,
        long: "",
        takes: Takes::Nothing,
        variable: "JOBINIT_CANCEL_GUARD",
        help: "0 turns the guard off",
        apply: |settings, value| switch(value).map(|on| settings.cancel_guard_is_off = !on),
    },
    Flag {
        short: None,
        long: "",
        takes: Takes::One("DURATION"),
        variable: "JOBINIT_CANCEL_TIMEOUT",
        help: "How long the guard waits for a cancelled job [default: 10m]",
        apply: |settings, value| {
            values::duration(text(value)).map(|time| settings.cancel_timeout = Some(time))
        },
    },
];

pub fn with_variables() -> impl Iterator<Item = &'static Flag> {
    ALL.iter().chain(OF_THE_GUARD).filter(|flag| !flag.variable.is_empty())
}
