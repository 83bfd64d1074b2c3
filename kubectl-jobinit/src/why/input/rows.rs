//! An event as a line of `kubectl describe`, `kubectl get events` or `kubectl events`.
//!
//! It goes by words and not by columns, since a paste may have lost its heading and its blanks.

use jiff::{SignedDuration, Timestamp};

use crate::objects::{Event, Key, Reference, Source};

const TYPES: [&str; 2] = ["Normal", "Warning"];
const CHANGES: [&str; 3] = ["ADDED", "MODIFIED", "DELETED"];
/// Reasons that only a kubelet gives, once it has the pod.
const KUBELETS: [&str; 5] = ["Pulling", "Pulled", "Created", "Started", "Unhealthy"];

pub struct Row {
    pub about: About,
    /// With no object and no times yet.
    event: Event,
    age: Option<SignedDuration>,
    first_age: Option<SignedDuration>,
}

#[derive(Clone)]
pub enum About {
    Object {
        kind: &'static str,
        namespace: Option<String>,
        name: String,
    },
    /// A kind of object that no diagnosis reads.
    Other,
    Untold,
}

impl Row {
    /// Fills in what the line does not say.
    pub fn or_about(mut self, described: &About, usual_namespace: Option<&str>) -> Self {
        match &mut self.about {
            About::Untold => self.about = described.clone(),
            About::Object { namespace: namespace @ None, .. } => {
                *namespace = usual_namespace.map(String::from);
            }
            _ => {}
        }
        self
    }

    /// The pod had been on its node for at least this long.
    pub fn least_time_on_the_node(&self) -> Option<SignedDuration> {
        let is_the_kubelets = self.event.author() == "kubelet" || self.event.is_one_of(&KUBELETS);
        self.first_age.filter(|_| is_the_kubelets)
    }

    pub fn into_event(self, kind: &str, key: Key, now: Timestamp) -> Event {
        let time = |age: Option<SignedDuration>| now.checked_sub(age?).ok();
        let Key { namespace, name } = key;
        let involved_object =
            Reference { kind: kind.into(), namespace, name, ..self.event.involved_object };
        Event {
            involved_object,
            first_timestamp: time(self.first_age),
            last_timestamp: time(self.age),
            is_a_row: true,
            ..self.event
        }
    }
}

pub fn is_heading(line: &str) -> bool {
    let words: Vec<_> = line.split_whitespace().collect();
    words.windows(3).any(|it| it == ["SEEN", "TYPE", "REASON"])
        || words.starts_with(&["Type", "Reason", "Age"])
        || words.starts_with(&["----", "------"])
        || matches!(words[..], ["Events:"] | ["Events:", "<none>"])
        || line.starts_with("No resources found")
        || line.starts_with("No events found")
}

pub fn parse(line: &str) -> Option<Row> {
    let mut words = Words { rest: line.trim() };
    words.take_if(|word| CHANGES.contains(&word));
    let mut row = match words.take_if(|word| TYPES.contains(&word)) {
        Some(r#type) => described(r#type, &mut words)?,
        None => tabled(&mut words)?,
    };
    let mut message = words.rest;
    // Newer versions of `describe` put the container first.
    if let Some((path, rest)) = message.split_once(": ").filter(|(path, _)| is_field_path(path)) {
        (row.event.involved_object.field_path, message) = (path.into(), rest);
    }
    if let Some(name) = container_in(message).filter(|_| row.event.container().is_none()) {
        row.event.involved_object.field_path = format!("{{{name}}}");
    }
    row.event.message = message.into();
    Some(row)
}

/// `TYPE REASON AGE FROM MESSAGE`
fn described(r#type: &str, words: &mut Words) -> Option<Row> {
    let reason = words.take()?;
    let mut row = aged(words)?;
    (row.event.r#type, row.event.reason) = (r#type.into(), reason.into());
    row.event.source = source(words);
    Some(row)
}

/// `[NAMESPACE] AGE TYPE REASON OBJECT MESSAGE`, with more columns under `-o wide`.
fn tabled(words: &mut Words) -> Option<Row> {
    let namespace = words.take_if(|word| !is_age(word));
    let mut row = aged(words)?;
    row.event.r#type = words.take_if(|word| TYPES.contains(&word))?.into();
    row.event.reason = words.take()?.into();
    let (kind, name) = words.take()?.split_once('/')?;
    let kind = ["Pod", "Node", "Job"].into_iter().find(|it| it.eq_ignore_ascii_case(kind));
    row.about = kind.map_or(About::Other, |kind| About::Object {
        kind,
        namespace: namespace.map(String::from),
        name: name.into(),
    });
    if let Some((rest, first_age, count, own_name)) = wide_ending(words.rest, name) {
        words.rest = rest;
        (row.first_age, row.event.count) = (age(first_age), count);
        row.event.metadata.name = own_name.into();
        row.event.involved_object.field_path = words.take_if(is_field_path).unwrap_or("").into();
        row.event.source = source(words);
    }
    Some(row)
}

/// `FIRST-SEEN COUNT NAME`, where an event is named after its object.
fn wide_ending<'a>(text: &'a str, object: &str) -> Option<(&'a str, &'a str, i64, &'a str)> {
    let (rest, name) = text.rsplit_once(' ')?;
    let (rest, count) = rest.trim_end().rsplit_once(' ')?;
    let (rest, first_age) = rest.trim_end().rsplit_once(' ')?;
    let is_wide = name.strip_prefix(object)?.starts_with('.') && is_age(first_age);
    is_wide.then_some((rest.trim_end(), first_age, count.parse().ok()?, name))
}

/// `8s`, or `8s (x12 over 3m)`.
fn aged(words: &mut Words) -> Option<Row> {
    let last = age(words.take_if(is_age)?);
    let mut row = Row { about: About::Untold, event: Event::default(), age: last, first_age: last };
    if let Some(count) = words.take_if(|word| word.starts_with("(x")) {
        row.event.count = count["(x".len()..].parse().ok()?;
        words.take_if(|word| word == "over")?;
        row.first_age = age(words.take()?.strip_suffix(')')?);
    }
    Some(row)
}

/// `kubelet`, or `kubelet, NODE`. The column may be empty.
fn source(words: &mut Words) -> Source {
    let is_a_name = |word: &str| {
        word.chars().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || "-./,".contains(it))
    };
    let Some(component) = words.take_if(is_a_name) else { return Source::default() };
    match component.strip_suffix(',') {
        Some(component) => {
            Source { component: component.into(), host: words.take().unwrap_or("").into() }
        }
        None => Source { component: component.into(), host: String::new() },
    }
}

fn is_field_path(word: &str) -> bool {
    word.starts_with("spec.") && word.ends_with('}') && !word.contains(' ')
}

/// By the kubelet's own words.
fn container_in(message: &str) -> Option<&str> {
    let starts = ["Started container ", "Stopping container ", "Created container: "];
    let named = starts.iter().find_map(|start| message.strip_prefix(start));
    named.or_else(|| Some(message.strip_prefix("Container ")?.split_once(" failed ")?.0))
}

fn is_age(word: &str) -> bool {
    age(word).is_some() || matches!(word, "<unknown>" | "<invalid>")
}

/// As kubectl prints it, such as `2d3h`. It rounds down.
pub fn age(word: &str) -> Option<SignedDuration> {
    let mut seconds = None;
    for part in word.split_inclusive(|it: char| !it.is_ascii_digit()) {
        let units = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('y', 365 * 86_400)];
        let (digits, unit) =
            units.iter().find_map(|(letter, unit)| Some((part.strip_suffix(*letter)?, unit)))?;
        *seconds.get_or_insert(0) += i64::from(digits.parse::<u16>().ok()?) * unit;
    }
    seconds.map(SignedDuration::from_secs)
}

struct Words<'a> {
    rest: &'a str,
}

impl<'a> Words<'a> {
    fn take(&mut self) -> Option<&'a str> {
        self.take_if(|_| true)
    }

    fn take_if(&mut self, is_wanted: impl Fn(&str) -> bool) -> Option<&'a str> {
        let (word, rest) = self.rest.split_once(char::is_whitespace).unwrap_or((self.rest, ""));
        if word.is_empty() || !is_wanted(word) {
            return None;
        }
        self.rest = rest.trim_start();
        Some(word)
    }
}
