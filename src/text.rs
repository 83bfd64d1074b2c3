//! Text that is written without the heap, so that lack of memory cannot cost a report.

use std::ffi::{CStr, CString, OsStr};
use std::fmt::{self, Write};
use std::hash::{DefaultHasher, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

/// A string of at most `N` bytes. What does not fit is cut.
#[derive(Clone)]
pub struct Text<const N: usize> {
    bytes: [u8; N],
    length: usize,
}

impl<const N: usize> Text<N> {
    pub const fn new() -> Self {
        Self { bytes: [0; N], length: 0 }
    }

    pub fn of(arguments: fmt::Arguments) -> Self {
        let mut text = Self::new();
        text.add(arguments);
        text
    }

    pub fn add(&mut self, arguments: fmt::Arguments) {
        let _ = self.write_fmt(arguments);
    }

    /// Adds a newline, for which the last character gives way if need be.
    pub fn end_line(&mut self) {
        if self.length == N {
            self.length = self.as_str().char_indices().next_back().map_or(0, |(at, _)| at);
        }
        self.add(format_args!("\n"));
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.bytes.get(..self.length).unwrap_or_default()
    }

    /// Empty unless the text ends with its only NUL.
    pub fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_with_nul(self.as_bytes()).unwrap_or_default()
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(self.as_bytes()).unwrap_or_default()
    }
}

impl<const N: usize> Write for Text<N> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars() {
            let end = self.length + character.len_utf8();
            character.encode_utf8(self.bytes.get_mut(self.length..end).ok_or(fmt::Error)?);
            self.length = end;
        }
        Ok(())
    }
}

/// Shows bytes that someone else chose, with control characters and invalid UTF-8 escaped.
pub struct Escaped<'a>(pub &'a [u8]);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            for character in chunk.valid().chars() {
                if character.is_control() {
                    let mut buffer = [0; 4];
                    character.encode_utf8(&mut buffer).as_bytes().escape_ascii().fmt(out)?;
                } else {
                    out.write_char(character)?;
                }
            }
            chunk.invalid().escape_ascii().fmt(out)?;
        }
        Ok(())
    }
}

/// Shows a duration as `0.31s`, `4s`, `6m48s` or `1h2m3s`.
pub struct Span(pub Duration);

impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (seconds, hundredths) = (self.0.as_secs(), self.0.subsec_millis() / 10);
        match seconds {
            3600.. => write!(out, "{}h{}m{}s", seconds / 3600, seconds / 60 % 60, seconds % 60),
            60.. => write!(out, "{}m{}s", seconds / 60, seconds % 60),
            _ if hundredths == 0 => write!(out, "{seconds}s"),
            _ if hundredths % 10 == 0 => write!(out, "{seconds}.{}s", hundredths / 10),
            _ => write!(out, "{seconds}.{hundredths:02}s"),
        }
    }
}

/// Reads a number that is nothing but decimal digits.
pub fn number<T: FromStr>(digits: &[u8]) -> Option<T> {
    digits.first().filter(|first| first.is_ascii_digit())?;
    str::from_utf8(digits).ok()?.parse().ok()
}

pub fn contains(text: &[u8], part: &[u8]) -> bool {
    part.is_empty() || text.windows(part.len()).any(|window| window == part)
}

/// Enough to tell two texts apart. It guards against no forgery.
pub fn checksum(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// `path` as seen from `folder`. An empty `folder` leaves it relative.
pub fn joined(folder: &CStr, path: &CStr) -> CString {
    let path = as_path(folder.to_bytes()).join(as_path(path.to_bytes()));
    CString::new(path.as_os_str().as_bytes()).unwrap_or_default()
}

/// The part of a path after its last slash.
pub fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_text_is_cut_between_characters_and_still_ends_its_line() {
        let mut text = Text::<5>::of(format_args!("aéééé"));
        assert_eq!(text.as_str(), "aéé");
        text.end_line();
        assert_eq!(text.as_str(), "aé\n");
    }

    #[test]
    fn control_characters_and_invalid_bytes_are_escaped() {
        let shown = Escaped(b"\xc3\xa9\n\x1b[0m\xff\xc2\x9b").to_string();
        assert_eq!(shown, r"é\n\x1b[0m\xff\xc2\x9b");
    }

    #[test]
    fn spans_read_naturally() {
        let shown = [310, 4000, 1600, 50, 408_000, 3_723_000]
            .map(|millis| Span(Duration::from_millis(millis)).to_string());
        assert_eq!(shown, ["0.31s", "4s", "1.6s", "0.05s", "6m48s", "1h2m3s"]);
    }
}
