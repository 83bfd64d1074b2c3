//! The only way out to stdout and stderr, so that no control character gets there.

use std::io::{self, Write};

use serde::Serialize;

use crate::error::Error;
use crate::text::{printable, printable_json};

pub fn line(text: &str) -> Result<(), Error> {
    write(&printable(text))
}

pub fn json(value: &impl Serialize) -> Result<(), Error> {
    write_json(serde_json::to_string_pretty(value))
}

pub fn json_line(value: &impl Serialize) -> Result<(), Error> {
    write_json(serde_json::to_string(value))
}

/// A line on stderr.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

fn write_json(json: serde_json::Result<String>) -> Result<(), Error> {
    write(&printable_json(&json.map_err(|error| Error::Output(error.into()))?))
}

fn write(safe: &str) -> Result<(), Error> {
    writeln!(io::stdout(), "{safe}").map_err(Error::Output)
}
