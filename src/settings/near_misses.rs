//! Variables that are nearly ours. A mistyped one would silently leave the default.

use std::fmt;

use super::options;
use crate::text::Escaped;

/// Two names are near if at most so many letters in a row differ.
const MOST_WRONG: usize = 2;
/// `JOBINIT` and a word. Anything shorter begins too many of ours.
const SHORTEST_BEGINNING: usize = 11;

pub struct NearMiss<'a> {
    name: &'a [u8],
    meant: &'static str,
}

/// `entries` are those of an environment, as `NAME=value`.
pub fn near_misses<'a>(
    entries: &mut dyn Iterator<Item = &'a [u8]>,
    report: &mut dyn FnMut(NearMiss<'a>),
) {
    let ours = || options::with_variables().map(|flag| flag.variable);
    for entry in entries.filter(|entry| matches!(entry.first(), Some(b'J' | b'j'))) {
        let name = entry.split(|&byte| byte == b'=').next().unwrap_or_default();
        if !ours().any(|it| it.as_bytes() == name)
            && let Some(meant) = ours().find(|it| is_near(name, it.as_bytes()))
        {
            report(NearMiss { name, meant });
        }
    }
}

fn letters(name: &[u8]) -> Vec<u8> {
    let mut letters = name.to_ascii_uppercase();
    letters.retain(u8::is_ascii_alphanumeric);
    letters
}

fn is_near(one: &[u8], other: &[u8]) -> bool {
    let (one, other) = (&letters(one), &letters(other));
    let (shorter, longer) = (one.len().min(other.len()), one.len().max(other.len()));
    let same_start = one.iter().zip(other).take_while(|(a, b)| a == b).count();
    let same_end = one.iter().rev().zip(other.iter().rev()).take_while(|(a, b)| a == b).count();
    let same = shorter.min(same_start + same_end);
    (same == shorter && shorter >= SHORTEST_BEGINNING) || longer - same <= MOST_WRONG
}

impl fmt::Display for NearMiss<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "the variable {} has no effect; did you mean {}?",
            Escaped(self.name),
            self.meant
        )
    }
}
