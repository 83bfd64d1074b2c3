//! Values as people type them. Each error says what would do.

use std::time::Duration;

use nix::sys::signal::Signal as Standard;

use crate::stop::NEVER;
use crate::sys::Pid;
use crate::sys::signal::{RTMAX, RTMIN, Signal};
use crate::text::number;

pub type Parsed<T> = Result<T, &'static str>;

const SECOND: u64 = 1_000_000_000;
/// In the order they must come in. A name of two letters or more may have a plural.
const UNITS: [(&str, u64); 4] = [
    ("h hr hour", 3600 * SECOND),
    ("m min minute", 60 * SECOND),
    ("s sec second", SECOND),
    ("ms msec milli millisecond", SECOND / 1000),
];
const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];

/// A value without the blanks and quotes that editors, YAML and `--env-file` leave around it. A lone
/// quote stays, since `5'` may mean minutes.
pub fn bare(value: &[u8]) -> &[u8] {
    let Ok(mut text) = str::from_utf8(value) else { return value.trim_ascii() };
    loop {
        text = trim(text);
        let inside = |&(open, close): &(char, char)| {
            // Not the outer two of `"TERM","INT"`.
            text.strip_prefix(open)?.strip_suffix(close).filter(|inside| !inside.contains(close))
        };
        match QUOTES.iter().find_map(inside) {
            Some(inside) => text = inside,
            None => return text.as_bytes(),
        }
    }
}

/// Drops the byte order mark and the zero-width space too.
fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'))
}

pub fn duration(text: &str) -> Parsed<Duration> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(NEVER);
    }
    let nanoseconds = scaled(text, SECOND).or_else(|| with_units(text));
    nanoseconds
        .map(Duration::from_nanos)
        .ok_or("a duration such as 30, 1.5s, 500ms, 1m30s, 2 minutes or none")
}

fn with_units(mut text: &str) -> Option<u64> {
    let mut units = UNITS.iter();
    let mut total = 0u64;
    loop {
        let (amount, rest) =
            text.split_at_checked(text.find(|c: char| c.is_ascii_alphabetic())?)?;
        let unit_length = rest.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(rest.len());
        let (unit, rest) = rest.split_at_checked(unit_length)?;
        let (_, size) =
            units.find(|(names, _)| names.split(' ').any(|name| is_unit(unit, name)))?;
        total = total.checked_add(scaled(trim(amount), *size)?)?;
        text = rest.strip_prefix(", ").unwrap_or(rest);
        if text.is_empty() {
            return Some(total);
        }
    }
}

fn is_unit(word: &str, name: &str) -> bool {
    let singular = word.strip_suffix(['s', 'S']).filter(|_| name.len() > 1);
    word.eq_ignore_ascii_case(name) || singular.is_some_and(|word| word.eq_ignore_ascii_case(name))
}

/// A decimal number times `unit`.
fn scaled(decimal: &str, unit: u64) -> Option<u64> {
    let (whole, fraction) = match decimal.split_once('.') {
        Some((_, "")) => return None,
        Some(("", fraction)) => ("0", fraction),
        parts => parts.unwrap_or((decimal, "")),
    };
    let (mut total, mut place) = (number::<u64>(whole.as_bytes())?.checked_mul(unit)?, unit);
    for digit in fraction.chars() {
        place /= 10;
        total = total.checked_add(u64::from(digit.to_digit(10)?) * place)?;
    }
    Some(total)
}

pub fn switch(text: &str) -> Parsed<bool> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err("1 or 0, true or false, yes or no, on or off"),
    }
}

pub fn signal(text: &str) -> Parsed<Signal> {
    let number = small_number(text).or_else(|| named_signal(text));
    number.and_then(Signal::new).ok_or("a signal such as 15, TERM, SIGTERM or RTMIN+3, up to 64")
}

fn small_number(digits: &str) -> Option<i32> {
    number::<u8>(digits.as_bytes()).map(i32::from)
}

fn named_signal(text: &str) -> Option<i32> {
    let upper = text.to_ascii_uppercase();
    let name = upper.strip_prefix("SIG").unwrap_or(&upper);
    let parts = name.split_once(['+', '-']).map(|(base, offset)| (trim(base), trim(offset)));
    let real_time = match parts {
        Some(("RTMIN", offset)) if name.contains('+') => RTMIN + small_number(offset)?,
        Some(("RTMAX", offset)) if name.contains('-') => RTMAX - small_number(offset)?,
        None if name == "RTMIN" => RTMIN,
        None if name == "RTMAX" => RTMAX,
        _ => {
            let is_named = |signal: &Standard| signal.as_str().strip_prefix("SIG") == Some(name);
            return Standard::iterator().find(is_named).map(|signal| signal as i32);
        }
    };
    (real_time >= RTMIN).then_some(real_time)
}

/// A signal that jobinit can receive and pass on.
pub fn receivable(text: &str) -> Parsed<Signal> {
    match signal(text)? {
        Signal::KILL | Signal::STOP | Signal::CHLD => {
            Err("a signal that jobinit can receive and pass on: not KILL, STOP or CHLD")
        }
        signal => Ok(signal),
    }
}

pub fn rewrite(text: &str) -> Parsed<(Signal, Option<Signal>)> {
    let (from, to) =
        text.split_once(':').ok_or("FROM:TO, such as TERM:QUIT, or TERM:0 to drop it")?;
    let to = Some(to.trim_ascii()).filter(|&to| to != "0").map(signal).transpose()?;
    Ok((receivable(from.trim_ascii())?, to))
}

/// A rewrite as dumb-init takes it.
pub fn numeric_rewrite(text: &str) -> Parsed<(Signal, Option<Signal>)> {
    let standard = |digits: &str| number::<u8>(digits.trim_ascii().as_bytes()).filter(|&n| n < 32);
    let parts = text.split_once(':').and_then(|(from, to)| {
        Some((Signal::new(standard(from)?.into())?, Signal::new(standard(to)?.into())))
    });
    parts.ok_or("FROM:TO in numbers from 1 to 31, such as 15:3, or 15:0 to drop it")
}

pub fn exit_code(text: &str) -> Parsed<u8> {
    number(text.as_bytes()).ok_or("an exit code from 0 to 255")
}

pub fn pid(text: &str) -> Parsed<Pid> {
    number(text.as_bytes()).ok_or("a process ID, such as $$")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations() {
        let millis = [
            ("30", 30_000),
            ("30s", 30_000),
            ("30 S", 30_000),
            ("1.5s", 1500),
            ("1.5", 1500),
            (".5s", 500),
            ("500ms", 500),
            ("2m", 120_000),
            ("1m30s", 90_000),
            ("1m 30s", 90_000),
            ("1H", 3_600_000),
            ("0", 0),
            ("5 seconds", 5000),
            ("30sec", 30_000),
            ("30\u{a0}Secs", 30_000),
            ("1 minute", 60_000),
            ("2min", 120_000),
            ("1.5 hrs", 5_400_000),
            ("1 hour 2 MINS", 3_720_000),
            ("1 minute, 30 seconds", 90_000),
            ("250 milliseconds", 250),
        ];
        for (text, expected) in millis {
            assert_eq!(duration(text), Ok(Duration::from_millis(expected)), "{text}");
        }
        assert_eq!(duration("NONE"), Ok(NEVER));
        let refused = [
            "",
            "1,5s",
            "-1",
            "+1",
            "s",
            "1.",
            "1..5",
            "1e3",
            "1m30",
            "1s1m",
            "1s1s",
            "1 0",
            "5d",
            "inf",
            "5 months",
            "5 hs",
            "1 min 1m",
            "1m,5s",
            "five seconds",
            "99999999999999999999",
            "9999999999h",
            "１",
        ];
        for text in refused {
            assert!(duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn only_paired_quotes_are_dropped() {
        for text in ["\"5\"", " '5'\r\n", "'\" 5\"'", "“5”", "‘5’", "\u{feff}5\u{a0}", "\u{200b}5"]
        {
            assert_eq!(bare(text.as_bytes()), b"5", "{text}");
        }
        for text in ["5'", "\"5", "'5\"", "\"", "'1','2'"] {
            assert_eq!(bare(text.as_bytes()), text.as_bytes());
        }
    }

    #[test]
    fn signals() {
        let numbers = [
            ("15", 15),
            ("term", 15),
            ("SigTerm", 15),
            ("RTMIN", 34),
            ("RTMIN+3", 37),
            ("sigrtmin + 3", 37),
            ("SIGRTMAX-1", 63),
            ("RTMIN+30", 64),
            ("64", 64),
            ("32", 32),
        ];
        for (text, expected) in numbers {
            assert_eq!(signal(text).map(Signal::number), Ok(expected), "{text}");
        }
        for text in [
            "", "0", "65", "-1", "SIG", "SIG15", "RTMIN+31", "RTMIN-1", "RTMAX+1", "RTMAX-31",
            "TERMX",
        ] {
            assert!(signal(text).is_err(), "{text}");
        }
    }
}
