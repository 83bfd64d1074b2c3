//! The file names that jobinit answers to, each as data.

use nix::errno::Errno;

use super::Settings;
use super::options::{self, Flag, switch, text};
use super::values;
use crate::sys::{Signal, SignalSet};
use crate::text::{file_name, number};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placement {
    /// A new session with the terminal; with `-c`, nothing changes. TSTP, TTIN and TTOU go on as
    /// STOP, since such a group is orphaned and would not heed them, and suspend the init too.
    Session,
    /// A new group in the terminal's foreground.
    Foreground,
}

/// A variable's name, with what the tool makes of any value.
type Variable = (&'static str, fn(&mut Settings, &[u8]));

pub struct Name {
    pub files: &'static [&'static str],
    pub flags: &'static [Flag],
    /// Sets the tool's defaults, before the variables and flags are read.
    pub defaults: fn(&mut Settings),
    pub variables: &'static [Variable],
    /// What goes before jobinit's own version. Docker parses it.
    pub version: &'static str,
    pub help_on_stderr: bool,
    pub version_on_stderr: bool,
    pub long_prefixes: bool,
    /// It takes `PROGRAM -- ARGS`, and a command after `-P`.
    pub gnu_getopt: bool,
    pub placement: Placement,
    /// What it keeps from the command, unless a rewrite says otherwise.
    pub dropped: &'static [Signal],
    pub refusal_status: i32,
    pub failed_start_status: fn(Errno) -> i32,
    /// What its line for a failed start begins with, where scripts look for that line.
    pub failed_start_prefix: Option<&'static str>,
    /// How the tool itself behaves, for when jobinit is not a container's init.
    pub plain: Option<Plain>,
}

#[derive(Clone, Copy)]
pub struct Plain {
    pub terminates_group_at_exit: bool,
    /// If set, the command inherits the blocked and the ignored signals, and has these blocked too.
    pub adds_to_mask: Option<SignalSet>,
}

const JOBINIT: Name = Name {
    files: &["jobinit"],
    flags: options::ALL,
    defaults: |_| {},
    variables: &[],
    version: "",
    help_on_stderr: false,
    version_on_stderr: false,
    long_prefixes: false,
    gnu_getopt: false,
    placement: Placement::Session,
    dropped: &[],
    refusal_status: 125,
    failed_start_status: |error| {
        if matches!(error, Errno::ENOENT | Errno::ENOTDIR) { 127 } else { 126 }
    },
    failed_start_prefix: None,
    plain: None,
};

const DUMB_INIT: Name = Name {
    files: &["dumb-init"],
    flags: &[
        options::SINGLE_CHILD,
        Flag {
            apply: |settings, value| {
                values::numeric_rewrite(text(value))
                    .map(|(from, to)| settings.rewrites.set(from, to))
            },
            ..options::REWRITE
        },
        options::VERBOSE,
    ],
    variables: &[
        ("DUMB_INIT_SETSID", |settings, value| settings.single_child |= value == b"0"),
        ("DUMB_INIT_DEBUG", |settings, value| settings.verbose |= value == b"1"),
    ],
    version: "dumb-init v1.2.5 - ",
    help_on_stderr: true,
    version_on_stderr: true,
    long_prefixes: true,
    refusal_status: 1,
    failed_start_status: |_| 2,
    failed_start_prefix: Some("[dumb-init]"),
    plain: Some(Plain { terminates_group_at_exit: true, adds_to_mask: None }),
    ..JOBINIT
};

const GROUP: Flag = Flag {
    short: Some('g'),
    long: "",
    help: "Signal the command's group, not the command alone",
    apply: |settings, value| switch(value).map(|on| settings.single_child = !on),
    ..options::PAUSE
};

const LICENCE: Flag = Flag {
    short: Some('l'),
    long: "",
    help: "Print the licence",
    apply: |settings, value| switch(value).map(|on| settings.licence = on),
    ..options::PAUSE
};

const TINI: Name = Name {
    files: &["tini", "tini-static"],
    flags: &[
        Flag {
            short: Some('s'),
            help: "Be a subreaper",
            apply: |settings, value| switch(value).map(|on| settings.subreaper = on),
            ..LICENCE
        },
        GROUP,
        Flag { long: "", ..options::PARENT_DEATH_SIGNAL },
        Flag { long: "", ..options::REMAP_EXIT },
        Flag {
            short: Some('w'),
            help: "Warn of each orphan that is reaped",
            apply: |settings, value| switch(value).map(|on| settings.warn_on_reap = on),
            ..LICENCE
        },
        Flag { long: "", ..options::VERBOSE },
        LICENCE,
    ],
    defaults: |settings| settings.single_child = true,
    variables: &[
        ("TINI_SUBREAPER", |settings, _| settings.subreaper = true),
        ("TINI_KILL_PROCESS_GROUP", |settings, _| settings.single_child = false),
        ("TINI_VERBOSITY", |settings, value| settings.verbose |= number::<u8>(value) > Some(1)),
    ],
    version: "tini version 0.19.0 - ",
    gnu_getopt: true,
    placement: Placement::Foreground,
    dropped: &[Signal::TTIN, Signal::TTOU],
    refusal_status: 1,
    failed_start_status: |error| match error {
        Errno::ENOENT => 127,
        Errno::EACCES => 126,
        _ => 1,
    },
    plain: Some(Plain { terminates_group_at_exit: false, adds_to_mask: Some(SignalSet::EMPTY) }),
    ..JOBINIT
};

/// `docker info` shows the second part of this line, if that is `git.` and a word with no dot.
const DOCKER_INIT: Name = Name {
    files: &["docker-init"],
    version: concat!(
        "tini version 0.19.0 - git.jobinit-",
        env!("CARGO_PKG_VERSION_MAJOR"),
        "_",
        env!("CARGO_PKG_VERSION_MINOR"),
        "_",
        env!("CARGO_PKG_VERSION_PATCH"),
        " - "
    ),
    ..TINI
};

const CATATONIT: Name = Name {
    files: &["catatonit", "podman-init"],
    flags: &[GROUP, Flag { long: "", ..options::PAUSE }, Flag { short: Some('L'), ..LICENCE }],
    defaults: |settings| (settings.single_child, settings.subreaper) = (true, true),
    variables: &[("CATATONIT_DEBUG", |settings, _| settings.verbose = true)],
    version: "tini version 0.1.7_catatonit - ",
    help_on_stderr: true,
    dropped: &[Signal::TSTP, Signal::TTIN, Signal::TTOU],
    failed_start_status: |_| 1,
    plain: Some(Plain {
        terminates_group_at_exit: false,
        adds_to_mask: Some(SignalSet::of(Signal::TSTP).with(Signal::TTIN).with(Signal::TTOU)),
    }),
    ..TINI
};

impl Name {
    pub const ALL: &[Name] = &[JOBINIT, DUMB_INIT, TINI, DOCKER_INIT, CATATONIT];
    pub const OWN: &Name = &JOBINIT;

    pub fn file(&self) -> &'static str {
        self.files.first().copied().unwrap_or_default()
    }

    /// By the file name in `argv[0]`. Any unknown one is jobinit's own.
    pub fn of(path: &[u8]) -> &'static Self {
        let answers =
            |name: &&Name| name.files.iter().any(|file| file.as_bytes() == file_name(path));
        Self::ALL.iter().find(answers).unwrap_or(Self::OWN)
    }
}
