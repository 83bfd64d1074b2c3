//! The text of `--help`. clap's own would make the binary a sixth larger.

use std::fmt::Write;

use super::names::Name;
use super::options::Flag;

/// A run of options in `options::ALL`.
pub struct Section {
    pub title: &'static str,
    /// What must be known to read its options.
    pub preface: &'static str,
    /// The long form of its first option.
    pub first: &'static str,
}

pub const SECTIONS: [Section; 5] = [
    Section {
        title: "The stop",
        preface: "\
A stop begins with a stop signal, or with the command's end. It asks each process to end, and
kills what is left at the deadline. --grace counts from the stop signal, and bounds everything.
--linger counts from the command's end, and bounds only the wait for what outlives the command.
",
        first: "grace",
    },
    Section {
        title: "Holds",
        preface: "\
A hold lets the job work on after a stop signal: nothing is asked to end until every hold is
over. A second stop signal, the command's end or a near deadline cuts it short.
",
        first: "stop-delay",
    },
    Section { title: "The command", preface: "", first: "single-child" },
    Section { title: "Reporting", preface: "", first: "termination-log" },
    Section { title: "In place of a command", preface: "", first: "pause" },
];

pub const VALUES: &str = "\
Values:
  DURATION   30 (seconds), 1.5s, 500ms, 1m30s, 2 minutes, or none for no limit
  SIG        15, TERM, SIGTERM or RTMIN+3; FROM and TO are signals too
  A variable takes a switch as 1 or 0, and a repeatable option as a list with commas.
  An option beats its variable.
";

pub const EXAMPLES: &str = "\
Examples:
  jobinit --grace 30s -- ./job.sh
      Stop the job and all that it started within the pod's 30 s
  jobinit --grace 10m --hold-while /run/busy -- ./worker
      On TERM, first wait for the worker to remove /run/busy
";

pub fn usage(name: &Name) -> String {
    format!("{} [OPTIONS] [--] COMMAND [ARG...]", name.file())
}

pub fn help(name: &Name) -> String {
    // Another init's few options need no sections.
    let is_own = name.plain.is_none();
    let mut text = format!("{}\n\nUsage: {}\n", env!("CARGO_PKG_DESCRIPTION"), usage(name));
    if !is_own {
        text += "\nOptions:\n";
    }
    for flag in name.flags {
        for section in SECTIONS.iter().filter(|section| is_own && section.first == flag.long) {
            let _ = write!(text, "\n{}:\n{}", section.title, section.preface);
        }
        describe(flag, &mut text);
    }
    text += "  -h, --help\n      Print help\n  -V, --version\n      Print version\n";
    if is_own {
        let _ = write!(text, "\n{VALUES}\n{EXAMPLES}");
    }
    text
}

fn describe(flag: &Flag, text: &mut String) {
    let _ = match (flag.short, flag.long) {
        (Some(short), "") => write!(text, "  -{short}"),
        (Some(short), long) => write!(text, "  -{short}, --{long}"),
        (None, long) => write!(text, "  --{long}"),
    };
    if let Some(value) = flag.takes.value_name() {
        let _ = write!(text, " {value}");
    }
    if !flag.variable.is_empty() {
        let _ = write!(text, "   [env: {}]", flag.variable);
    }
    let _ = write!(text, "\n      {}\n", flag.help);
}
