//! The values of arguments.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo, Timestamp};

use super::Subject;

const POD_KINDS: [&str; 3] = ["pod", "pods", "po"];
/// Not "jobs", which is a likelier name for a namespace.
const JOB_KINDS: [&str; 3] = ["job", "job.batch", "jobs.batch"];

/// Names go into URLs and selectors as they are.
pub fn name(word: &str) -> Result<String, &'static str> {
    let is_letter = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
    if word.starts_with(is_letter) && word.chars().all(|c| is_letter(c) || "-.".contains(c)) {
        Ok(word.into())
    } else {
        Err("a name has only lower-case letters, digits, '-' and '.'")
    }
}

/// `[NAMESPACE/][KIND/]NAME`, which includes what `kubectl get -o name` prints.
pub fn subject(word: &str) -> Result<Subject, &'static str> {
    let is_kind = |word: &str| POD_KINDS.contains(&word) || JOB_KINDS.contains(&word);
    let (namespace, kind, own) = match word.split('/').collect::<Vec<_>>()[..] {
        [own] => (None, "pod", own),
        [kind, own] if is_kind(kind) => (None, kind, own),
        [namespace, own] => (Some(namespace), "pod", own),
        [namespace, kind, own] if is_kind(kind) => (Some(namespace), kind, own),
        _ => return Err("give NAME, NAMESPACE/NAME, job/NAME or NAMESPACE/job/NAME"),
    };
    Ok(Subject {
        namespace: namespace.map(name).transpose()?,
        is_job: JOB_KINDS.contains(&kind),
        name: name(own)?,
    })
}

/// A bare number is refused, but for 0: `--older-than 5` may be meant as minutes.
pub fn duration(word: &str) -> Result<Duration, &'static str> {
    let parse = || {
        let span: Span = word.parse().ok()?;
        span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
    };
    if word == "0" { Ok(Duration::ZERO) } else { parse().ok_or("give a time such as 10s or 2m") }
}

pub fn time(word: &str) -> Result<Timestamp, &'static str> {
    if word == "now" {
        return Ok(Timestamp::now());
    }
    word.parse().map_err(|_| "give a time with its zone, such as 2026-01-31T14:05:00Z, or now")
}

/// As in kubectl, a bare number is seconds, and zero is no limit.
pub fn timeout(word: &str) -> Result<Duration, &'static str> {
    match word.parse().map(Duration::from_secs).or_else(|_| duration(word))? {
        Duration::ZERO => Ok(Duration::MAX),
        time => Ok(time),
    }
}
