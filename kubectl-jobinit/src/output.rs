//! The only way out to stdout and stderr, so that no control character gets there.

use std::io::{self, Write};

use serde::Serialize;

use crate::command_line::Format;
use crate::error::Error;
use crate::text::{printable, printable_json};

pub fn line(text: &str) -> Result<(), Error> {
    write(&printable(text))
}

/// Shown at once. `line` ends it.
pub fn start_of_line(text: &str) -> Result<(), Error> {
    write!(io::stdout(), "{}", printable(text)).map_err(Error::Output)?;
    io::stdout().flush().map_err(Error::Output)
}

/// As YAML if that is the format, and otherwise as JSON.
pub fn data(value: &impl Serialize, format: Format) -> Result<(), Error> {
    match format {
        Format::Yaml => write_data(serde_saphyr::to_string(value)),
        _ => write_data(serde_json::to_string_pretty(value)),
    }
}

pub fn json_line(value: &impl Serialize) -> Result<(), Error> {
    write_data(serde_json::to_string(value))
}

/// Rows of cells, in columns that line up.
pub fn table(indent: &str, rows: &[Vec<String>]) -> Result<(), Error> {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    rows.iter().try_for_each(|row| {
        let cells: Vec<_> =
            row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
        line(format!("{indent}{}", cells.join("   ")).trim_end())
    })
}

/// A line on stderr.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

pub fn error(error: &Error) {
    note(&format!("error: {error}"));
}

fn write_data(data: Result<String, impl ToString>) -> Result<(), Error> {
    let text = data.map_err(|error| Error::Output(io::Error::other(error.to_string())))?;
    write(&printable_json(text.strip_suffix('\n').unwrap_or(&text)))
}

fn write(safe: &str) -> Result<(), Error> {
    writeln!(io::stdout(), "{safe}").map_err(Error::Output)
}
