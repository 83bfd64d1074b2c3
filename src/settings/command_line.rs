//! Splits the flags from the command. This is the only user of clap.

use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, Command, value_parser};

use super::help::{help, usage};
use super::names::Name;
use super::options::{Flag, Takes};
use crate::text::{Escaped, contains};

const COMMAND: &str = "COMMAND";

/// Each flag's values in the order typed. A switch has the value `true`.
pub type Values = Vec<(&'static Flag, Vec<u8>)>;

pub enum CommandLine {
    Parsed {
        values: Values,
        /// How many of the last words are the command.
        command_length: usize,
    },
    /// With the values that came before the mistake.
    Refused {
        values: Values,
        reason: String,
    },
    Help(String),
    Version,
}

pub fn definition(name: &Name) -> Command {
    let command = Arg::new(COMMAND)
        .help("The command to run, and its arguments")
        .value_parser(value_parser!(OsString))
        .num_args(1..)
        .trailing_var_arg(true);
    Command::new(name.file())
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .version(env!("CARGO_PKG_VERSION"))
        .override_usage(usage(name))
        .args_override_self(true)
        .infer_long_args(name.long_prefixes)
        .args(name.flags.iter().map(argument))
        .disable_help_flag(true)
        .arg(Arg::new("help").short('h').long("help").help("Print help").action(ArgAction::Help))
        .arg(command)
}

fn argument(flag: &Flag) -> Arg {
    let long = Some(flag.long).filter(|long| !long.is_empty());
    let argument = Arg::new(flag.help).short(flag.short).long(long).help(flag.help);
    let action = match flag.takes {
        Takes::Nothing => return argument.action(ArgAction::SetTrue),
        Takes::One(_) | Takes::Script => ArgAction::Set,
        Takes::Each(_) | Takes::List(_) | Takes::Texts(_) => ArgAction::Append,
    };
    // With hyphens allowed, `--grace -1` is refused as a bad duration, not as an unknown flag.
    argument
        .value_name(flag.takes.value_name())
        .action(action)
        .value_parser(value_parser!(OsString))
        .allow_hyphen_values(true)
}

// Not inlined, so that clap's large frames cost no stack page when there are no flags.
#[inline(never)]
pub fn parse(name: &'static Name, arguments: &[&CStr]) -> CommandLine {
    match read(name, arguments) {
        Ok((values, command_length)) => CommandLine::Parsed { values, command_length },
        Err(ErrorKind::DisplayVersion) => CommandLine::Version,
        Err(ErrorKind::DisplayHelp) => CommandLine::Help(help(name)),
        Err(kind) => refusal(name, arguments, kind),
    }
}

/// Finds the wrong word by reading one more at a time. For clap to name it would take 9 kB.
fn refusal(name: &Name, arguments: &[&CStr], kind: ErrorKind) -> CommandLine {
    let (mut values, mut wrong) = (Values::new(), &[][..]);
    for (index, word) in arguments.iter().enumerate() {
        wrong = word.to_bytes();
        match read(name, arguments.get(..=index).unwrap_or_default()) {
            Ok((so_far, _)) => values = so_far,
            // Its value may be the next word.
            Err(ErrorKind::InvalidValue) => {}
            Err(_) => break,
        }
    }
    let option = Escaped(before_value(wrong));
    let problem = match kind {
        ErrorKind::InvalidValue => "needs a value",
        ErrorKind::TooManyValues => "takes no value",
        _ => "is not a known option",
    };
    CommandLine::Refused { values, reason: format!("{option} {problem}; see -h") }
}

fn before_value(word: &[u8]) -> &[u8] {
    word.split(|&byte| byte == b'=').next().unwrap_or_default()
}

/// The values, and the length of the command.
fn read(name: &Name, arguments: &[&CStr]) -> Result<(Values, usize), ErrorKind> {
    let words = arguments.iter().map(|word| OsStr::from_bytes(word.to_bytes()));
    let matches = definition(name).try_get_matches_from(words).map_err(|error| error.kind())?;
    let mut values = Values::new();
    for flag in name.flags {
        if matches.value_source(flag.help) == Some(ValueSource::CommandLine) {
            let typed = matches.get_raw(flag.help).into_iter().flatten();
            values.extend(typed.map(|value| (flag, value.as_bytes().to_vec())));
        }
    }
    Ok((values, matches.get_raw(COMMAND).map_or(0, |words| words.len())))
}

/// Why a command line may have been refused, if an option has the look of several words.
pub fn explain_joined_words(words: &[&CStr]) -> Option<String> {
    let is_joined = |word: &&[u8]| {
        let has_blank = before_value(word).iter().any(|byte| b" \t".contains(byte));
        word.starts_with(b"-") && (has_blank || contains(word, b" /"))
    };
    let word = words
        .iter()
        .map(|word| word.to_bytes())
        .take_while(|&word| word != b"--")
        .find(is_joined)?;
    Some(format!(
        "\"{}\" arrived as one word, as the rest of a #! line does: pass separate arguments, or \
         begin that line with #!/usr/bin/env -S",
        Escaped(word)
    ))
}
