//! Reads the files of `why -f` into records. A file may hold several outputs, in any of the forms.

mod audit;
mod contents;
mod data;
mod describe;
mod forms;
mod lines;
mod rows;
mod timing;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use jiff::Timestamp;

use super::records::Records;
use crate::command_line::{Options, Question};
use crate::error::Error;
use crate::objects::Key;
use contents::Contents;
use forms::Form;
use lines::{Lines, Section};
use rows::About;

const READABLE: &str = "it reads `kubectl get -o yaml` or `-o json`, `kubectl describe pod`, \
                        tables of events, and audit logs";

pub fn read(question: &Question, options: &Options) -> Result<Records, Error> {
    let mut contents = Contents::new(Records::saved(options.access.kubectl_flags()));
    for path in &question.files {
        let name = if path == "-" { "stdin".into() } else { path.display().to_string() };
        read_file(path, &name, &mut contents)
            .map_err(|why| Error::Input(format!("cannot read {name}: {why}")))?;
    }
    timing::settle(contents, question, options.selection.namespace.as_deref())
}

fn read_file(path: &Path, name: &str, contents: &mut Contents) -> io::Result<()> {
    let (bytes, modified) = open(path)?;
    contents.begin_file(name, modified);
    let mut reader = Reader {
        lines: Lines::new(bytes),
        contents,
        namespace: None,
        described: About::Untold,
        follows_a_row: false,
        unread: Vec::new(),
        has_read_a_form: false,
    };
    reader.read_all()?;
    reader.account_for_the_rest()
}

fn open(path: &Path) -> io::Result<(Box<dyn Read>, Timestamp)> {
    if path == "-" {
        return Ok((Box::new(io::stdin()), Timestamp::now()));
    }
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    lines::check_size(metadata.len())?;
    let modified = metadata.modified()?.try_into().map_err(io::Error::other)?;
    Ok((Box::new(file), modified))
}

struct Reader<'a> {
    lines: Lines,
    contents: &'a mut Contents,
    /// That of the last command line. A table has none of its own, unless it is of all namespaces.
    namespace: Option<String>,
    /// Whose events follow.
    described: About,
    /// An event's message may go on for more lines, which can look like anything.
    follows_a_row: bool,
    /// The numbers of the first and the last line in no known form.
    unread: Vec<u64>,
    has_read_a_form: bool,
}

impl Reader<'_> {
    fn read_all(&mut self) -> io::Result<()> {
        while let Some(line) = self.lines.peek()? {
            let (text, number) = (line.text(), line.number);
            let form = Form::opened_by(text.trim(), self.follows_a_row);
            let form = if line.is_continued { Form::Unknown } else { form };
            self.has_read_a_form |= !matches!(form, Form::Unknown | Form::Filler | Form::Command);
            self.follows_a_row = form == Form::Row || (self.follows_a_row && form == Form::Unknown);
            match form {
                Form::Json => data::read_json(Section::new(&mut self.lines, form), self.contents)?,
                Form::Yaml => data::read_yaml(Section::new(&mut self.lines, form), self.contents)?,
                Form::Csv => data::read_csv(Section::new(&mut self.lines, form), self.contents)?,
                Form::Description => self.read_description(number)?,
                _ => {
                    self.lines.advance();
                    self.take_line(form, &text, number);
                }
            }
        }
        Ok(())
    }

    fn take_line(&mut self, form: Form, text: &str, number: u64) {
        match form {
            Form::Command => {
                self.namespace = forms::namespace_in(text).map(String::from);
                self.described = About::Untold;
            }
            Form::Row => {
                if let Some(row) = rows::parse(text) {
                    self.contents
                        .take_row(row.or_about(&self.described, self.namespace.as_deref()));
                }
            }
            Form::Unknown => self.leave_unread(number),
            _ => {}
        }
    }

    fn read_description(&mut self, number: u64) -> io::Result<()> {
        match describe::read(&mut self.lines)? {
            Some(described) => {
                let Key { namespace, name } = described.pod.metadata.key();
                self.described = About::Object { kind: "Pod", namespace: Some(namespace), name };
                self.contents.take_description(described);
            }
            None => {
                self.described = About::Other;
                self.leave_unread(number);
            }
        }
        Ok(())
    }

    fn leave_unread(&mut self, number: u64) {
        self.unread.truncate(1);
        self.unread.push(number);
    }

    /// Nothing is left out in silence.
    fn account_for_the_rest(self) -> io::Result<()> {
        let which = match self.unread[..] {
            [] if self.has_read_a_form => return Ok(()),
            [] if self.lines.is_blank() => return Err(io::Error::other("it is empty")),
            [only] if self.has_read_a_form => format!("line {only} is"),
            [first, last] if self.has_read_a_form => {
                format!("lines {first} and {last}, and perhaps others between them, are")
            }
            _ => return Err(io::Error::other(format!("it is in no known form: {READABLE}"))),
        };
        self.contents.leave_out(&format!("{which} in no known form"));
        Ok(())
    }
}
