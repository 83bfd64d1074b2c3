//! Splits the flags from the command. This is the only user of clap.

use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command, value_parser};

use super::names::Name;
use super::options::{Flag, Takes};
use crate::text::Escaped;

const COMMAND: &str = "COMMAND";

pub enum CommandLine {
    Parsed {
        /// Each flag's values in the order typed. A switch has the value `1`.
        values: Vec<(&'static Flag, Vec<u8>)>,
        /// How many of the last words are the command.
        command_length: usize,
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
    let argument = Arg::new(flag.help).short(flag.short).long(long).help(description(flag));
    let action = match flag.takes {
        Takes::Nothing => return argument.action(ArgAction::SetTrue),
        Takes::One(_) | Takes::Script => ArgAction::Set,
        Takes::List(_) | Takes::Texts(_) => ArgAction::Append,
    };
    // With hyphens allowed, `--grace -1` is refused as a bad duration, not as an unknown flag.
    argument
        .value_name(flag.takes.value_name())
        .action(action)
        .value_parser(value_parser!(OsString))
        .allow_hyphen_values(true)
}

fn usage(name: &Name) -> String {
    format!("{} [OPTIONS] [--] COMMAND [ARG...]", name.file())
}

fn description(flag: &Flag) -> String {
    match flag.variable {
        "" => flag.help.to_owned(),
        variable => format!("{} [env: {variable}]", flag.help),
    }
}

/// clap's own help would make the binary a sixth larger.
fn help(name: &Name) -> String {
    let mut text =
        format!("{}\n\nUsage: {}\n\nOptions:\n", env!("CARGO_PKG_DESCRIPTION"), usage(name));
    for flag in name.flags {
        let mut forms = Vec::from_iter(flag.short.map(|short| format!("-{short}")));
        forms.extend((!flag.long.is_empty()).then(|| format!("--{}", flag.long)));
        let value = flag.takes.value_name().map_or(String::new(), |name| format!(" {name}"));
        text += &format!("  {}{value}\n      {}\n", forms.join(", "), description(flag));
    }
    text + "  -h, --help\n      Print help\n  -V, --version\n      Print version\n"
}

// Not inlined, so that clap's large frames cost no stack page when there are no flags.
#[inline(never)]
pub fn parse(name: &'static Name, arguments: &[&CStr]) -> Result<CommandLine, String> {
    let words = arguments.iter().map(|word| OsStr::from_bytes(word.to_bytes()));
    let matches = match definition(name).try_get_matches_from(words) {
        Ok(matches) => matches,
        Err(error) if error.kind() == ErrorKind::DisplayVersion => return Ok(CommandLine::Version),
        Err(error) if error.kind() == ErrorKind::DisplayHelp => {
            return Ok(CommandLine::Help(help(name)));
        }
        Err(error) => {
            let text = error.to_string();
            let first_line = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
            return Err(format!("{}; see -h", Escaped(first_line.as_bytes())));
        }
    };
    let mut values = Vec::new();
    for flag in name.flags {
        if flag.takes != Takes::Nothing {
            let typed = matches.get_raw(flag.help).into_iter().flatten();
            values.extend(typed.map(|value| (flag, value.as_bytes().to_vec())));
        } else if matches.get_flag(flag.help) {
            values.push((flag, b"1".to_vec()));
        }
    }
    let command_length = matches.get_raw(COMMAND).map_or(0, |words| words.len());
    Ok(CommandLine::Parsed { values, command_length })
}
