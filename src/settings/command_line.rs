//! Splits the flags from the command. This is the only user of clap.

use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use super::help;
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
    let mut definition = Command::new(name.file())
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .version(env!("CARGO_PKG_VERSION"))
        .override_usage(format!("{} [OPTIONS] [--] COMMAND [ARG...]", name.file()))
        .next_line_help(true)
        .args_override_self(true)
        .infer_long_args(name.long_prefixes)
        .arg(command);
    // Another init's few options need no headings and no notes.
    if name.plain.is_some() {
        return definition.args(name.flags.iter().map(argument));
    }
    for flag in name.flags {
        if let Some(heading) = help::heading_before(flag.long) {
            definition = definition.next_help_heading(heading);
        }
        definition = definition.arg(argument(flag));
    }
    definition.next_help_heading(None).after_help(help::notes())
}

fn argument(flag: &Flag) -> Arg {
    let long = Some(flag.long).filter(|long| !long.is_empty());
    let help = match flag.variable {
        "" => flag.help.to_owned(),
        variable => format!("{} [env: {variable}]", flag.help),
    };
    let argument = Arg::new(flag.help).short(flag.short).long(long).help(help);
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

pub fn parse(name: &Name, arguments: &[&CStr]) -> CommandLine {
    let words = || arguments.iter().map(|word| OsStr::from_bytes(word.to_bytes()));
    match definition(name).try_get_matches_from(words()) {
        Ok(matches) => CommandLine::Parsed {
            values: values(name, &matches),
            command_length: matches.get_raw(COMMAND).map_or(0, |words| words.len()),
        },
        Err(error) if error.kind() == ErrorKind::DisplayVersion => CommandLine::Version,
        Err(error) if error.kind() == ErrorKind::DisplayHelp => {
            CommandLine::Help(error.to_string())
        }
        Err(error) => {
            // `--termination-log` may be among them, and says where the refusal goes.
            let so_far = definition(name).ignore_errors(true).try_get_matches_from(words());
            let values = so_far.map(|matches| values(name, &matches)).unwrap_or_default();
            CommandLine::Refused { values, reason: one_line(&error) }
        }
    }
}

fn values(name: &Name, matches: &ArgMatches) -> Values {
    let mut values = Values::new();
    for flag in name.flags {
        if matches.value_source(flag.help) == Some(ValueSource::CommandLine) {
            let typed = matches.get_raw(flag.help).into_iter().flatten();
            values.extend(typed.map(|value| (flag, value.as_bytes().to_vec())));
        }
    }
    values
}

/// clap's first paragraph, without the tips and the usage that follow it.
fn one_line(error: &clap::Error) -> String {
    let text = error.to_string();
    let paragraph = text.split("\n\n").next().unwrap_or_default();
    format!("{}; see -h", Escaped(paragraph.trim_start_matches("error: ").as_bytes()))
}

fn before_value(word: &[u8]) -> &[u8] {
    word.split(|&byte| byte == b'=').next().unwrap_or_default()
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
