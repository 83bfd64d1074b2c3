//! JSON, YAML and CSV, one record at a time, so that a long list is never held whole.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader};

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{DuplicateKeyPolicy, with_deserializer_from_reader_with_options};

use super::contents::Contents;
use super::lines::Section;

/// Where Kubernetes, CloudWatch and Azure put their records.
const LISTS: [&str; 3] = ["items", "events", "records"];
/// kubectl writes no aliases, and other programs a few small ones.
const MOST_ALIASES: usize = 1000;
const MOST_ANCHORED_BYTES: usize = 64 << 10;

pub fn read_json(mut section: Section, contents: &mut Contents) -> io::Result<()> {
    let record_bytes = section.record_bytes.clone();
    let mut parser = serde_json_lenient::Deserializer::from_reader(BufReader::new(&mut section));
    let mut whole_values = 0;
    let (error, has_begun_a_list) = loop {
        if parser.end().is_ok() {
            return Ok(());
        }
        let before = contents.count();
        match Stream::new(contents, &record_bytes).deserialize(&mut parser) {
            Ok(()) => whole_values += 1,
            Err(error) => break (error, contents.count() > before),
        }
    };
    let line = error.line() as u64;
    if !error.is_eof() {
        return Err(fault(&section, line, "JSON", &error));
    }
    let cut = format!("it breaks off at line {}, in the middle of a record", section.offset + line);
    // A log that is still written to ends so. Half a list would pass for the whole.
    if whole_values == 0 || has_begun_a_list {
        return Err(io::Error::other(cut));
    }
    contents.leave_out(&cut);
    Ok(())
}

pub fn read_yaml(mut section: Section, contents: &mut Contents) -> io::Result<()> {
    let record_bytes = section.record_bytes.clone();
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_reader_input_bytes: None,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_total_scalar_bytes: usize::MAX,
            max_aliases: MOST_ALIASES,
            max_recorded_anchor_bytes: MOST_ANCHORED_BYTES,
        },
        duplicate_keys: DuplicateKeyPolicy::PassThrough,
        strict_booleans: true,
        // A snippet could quote a secret.
        with_snippet: false,
    };
    let stream = Stream::new(contents, &record_bytes);
    let outcome = with_deserializer_from_reader_with_options(&mut section, options, |it| {
        stream.deserialize(it)
    });
    outcome.map_err(|error| match is_about_aliases(&error) {
        true => io::Error::other(format!(
            "it has over {MOST_ALIASES} YAML aliases, or over {} KiB under anchors; kubectl \
             writes none",
            MOST_ANCHORED_BYTES >> 10
        )),
        false => fault(&section, error.location().map_or(1, |it| it.line()), "YAML", &error),
    })
}

fn is_about_aliases(error: &serde_saphyr::Error) -> bool {
    use serde_saphyr::Error::{AliasError, AliasReplayLimitExceeded, Budget};
    match error {
        AliasError { error, .. } => is_about_aliases(error),
        Budget { breach, .. } => {
            matches!(
                breach,
                BudgetBreach::Aliases { .. } | BudgetBreach::RecordedAnchorBytes { .. }
            )
        }
        other => matches!(other, AliasReplayLimitExceeded { .. }),
    }
}

pub fn read_csv(section: Section, contents: &mut Contents) -> io::Result<()> {
    let (offset, record_bytes) = (section.offset, section.record_bytes.clone());
    let mut table = csv::Reader::from_reader(section);
    let columns = table.headers()?.clone();
    for row in table.records() {
        let row = row.map_err(|error| match error.kind() {
            csv::ErrorKind::UnequalLengths { pos: Some(position), .. } => {
                io::Error::other(format!(
                    "line {} does not have the heading's columns, as when it is cut off",
                    offset + position.line()
                ))
            }
            _ => error.into(),
        })?;
        let cells = columns.iter().zip(&row).map(|(column, cell)| (column.into(), cell.into()));
        contents.take(Value::Object(cells.collect()), "").map_err(io::Error::other)?;
        record_bytes.set(0);
    }
    Ok(())
}

/// The parser counts lines from the section's start.
fn fault(section: &Section, line: u64, language: &str, error: &impl ToString) -> io::Error {
    let words = error.to_string();
    let (what, _) = words.rsplit_once(" at line ").unwrap_or((&words, ""));
    let place = format!("in the {language} at line {}", section.offset + line);
    io::Error::other(section.failure.clone().unwrap_or(format!("{what}, {place}")))
}

/// Hands on each record of a value: the value itself, or the items of its lists.
struct Stream<'a> {
    contents: &'a mut Contents,
    record_bytes: &'a Cell<usize>,
    /// The items of a `PodList` have no kind of their own.
    kind: &'a str,
}

impl<'a> Stream<'a> {
    fn new(contents: &'a mut Contents, record_bytes: &'a Cell<usize>) -> Self {
        Self { contents, record_bytes, kind: "" }
    }

    fn of_items<'b>(&'b mut self, kind: &'b str) -> Stream<'b> {
        Stream { contents: self.contents, record_bytes: self.record_bytes, kind }
    }

    fn hand_on<E: de::Error>(&mut self, record: Value) -> Result<(), E> {
        self.record_bytes.set(0);
        self.contents.take(record, self.kind).map_err(E::custom)
    }
}

impl<'de> DeserializeSeed<'de> for Stream<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<(), D::Error> {
        source.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Stream<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "an object or a list")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E: de::Error>(mut self, text: &str) -> Result<(), E> {
        self.hand_on(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        let kind = self.kind;
        while items.next_element_seed(self.of_items(kind))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        let mut fields = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            // Outputs of YAML that were joined with `>>` have no separator.
            if fields.contains_key(&key) {
                self.hand_on(std::mem::take(&mut fields).into())?;
            }
            if LISTS.contains(&key.as_str()) {
                let kind = fields.get("kind").and_then(Value::as_str).unwrap_or_default();
                entries.next_value_seed(self.of_items(kind.trim_end_matches("List")))?;
                fields.insert(key, Value::Null);
            } else {
                fields.insert(key, entries.next_value()?);
            }
        }
        self.hand_on(fields.into())
    }
}
