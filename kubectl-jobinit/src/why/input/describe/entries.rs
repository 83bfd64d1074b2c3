//! The lines of a description, and where it ends.

use std::io;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use crate::why::input::forms::Form;
use crate::why::input::lines::{Lines, check_record_size};

/// Kubernetes cuts a termination message at 4 KiB.
const MOST_MESSAGE_BYTES: usize = 4096;

/// `label: value`, or a line with no label.
pub struct Entry {
    pub indent: usize,
    pub text: String,
}

impl Entry {
    pub fn parts(&self) -> (&str, &str) {
        let (label, value) = self.text.split_once(':').unwrap_or(("", &self.text));
        (label, value.trim())
    }

    pub fn label(&self) -> &str {
        self.parts().0
    }
}

/// A container's message becomes one entry: its further lines can look like anything.
pub fn read_entries(lines: &mut Lines) -> io::Result<Vec<Entry>> {
    let margin = lines.peek()?.map_or(0, |line| line.indent());
    let mut entries: Vec<Entry> = Vec::new();
    let (mut bytes, mut has_exited, mut is_in_a_bare_script) = (0, false, false);
    while let Some(line) = lines.peek()? {
        let (indent, text) = (line.indent().saturating_sub(margin), line.text().trim().to_owned());
        bytes += text.len() + size_of::<Entry>();
        check_record_size(bytes)?;
        let entry = Entry { indent, text };
        let is_open = |last: &&mut Entry| {
            has_exited && last.label() == "Message" && last.text.len() < MOST_MESSAGE_BYTES
        };
        if let Some(message) = entries.last_mut().filter(is_open)
            && entry.label() != "Exit Code"
        {
            message.text += &format!("\n{}", entry.text);
            lines.advance();
            continue;
        }
        if !is_in_a_bare_script && entries.last().is_some_and(|last| ends_before(&entry, last)) {
            break;
        }
        lines.advance();
        match entry.parts() {
            // With no indentation, a script's lines can look like anything too.
            ("Command" | "Args", _) => is_in_a_bare_script = entry.indent == 0,
            ("State" | "Last State" | "Environment", value) => {
                (has_exited, is_in_a_bare_script) = (value == "Terminated", false);
            }
            _ => {}
        }
        let is_last = entry.indent == 0 && entry.label() == "Events";
        entries.push(entry);
        if is_last {
            break;
        }
    }
    Ok(entries)
}

/// For a description that was cut short, or made with `--show-events=false`.
fn ends_before(entry: &Entry, last: &Entry) -> bool {
    match Form::opened_by(&entry.text, true) {
        Form::Row => true,
        // A volume has a name too.
        Form::Description => entry.indent == 0 && last.label() != "Type",
        Form::Command | Form::Json | Form::Yaml => entry.indent == 0,
        _ => false,
    }
}

pub fn time(text: &str) -> io::Result<Option<Timestamp>> {
    let time = DateTimeParser::new().relaxed_weekday(true).parse_timestamp(text);
    let time = time.map_err(|_| io::Error::other(format!("\"{text}\" is not a whole time")))?;
    // The year 1 stands for none.
    Ok(Some(time).filter(|time| *time > Timestamp::UNIX_EPOCH))
}
