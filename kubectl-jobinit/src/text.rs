//! Text that is safe to show on a terminal or to paste into a shell.

use std::fmt::Write;

/// Whether a terminal would act on the character, or reorder or hide what is around it.
fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(character, '\u{2060}'..='\u{206f}' | '\u{feff}')
}

/// One line, with each unsafe character spelled out: ESC becomes `\u{1b}`.
pub fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) {
            line.extend(character.escape_default())
        } else {
            line.push(character)
        }
    }
    line
}

/// The same JSON, with the unsafe characters that JSON allows in a string as `\u` escapes.
pub fn printable_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        if character != '\n' && is_unsafe(character) {
            let _ = write!(safe, "\\u{:04x}", u32::from(character));
        } else {
            safe.push(character);
        }
    }
    safe
}

/// One word of a bash or zsh command, whatever it holds.
pub fn quoted(word: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./:@,+".contains(&byte);
    if !word.is_empty() && word.bytes().all(is_plain) {
        return word.into();
    }
    if !word.contains(is_unsafe) {
        return format!("'{}'", word.replace('\'', r"'\''"));
    }
    let escaped = word.bytes().map(|byte| match byte {
        _ if byte == b' ' || is_plain(byte) => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    });
    format!("$'{}'", escaped.collect::<String>())
}

/// A number of seconds in its two largest units, as kubectl prints ages.
pub fn span(seconds: i64) -> String {
    let seconds = seconds.max(0);
    let (large, unit, small, small_unit) = match seconds {
        0..120 => (seconds, 's', 0, 's'),
        120..3600 => (seconds / 60, 'm', seconds % 60, 's'),
        3600..172_800 => (seconds / 3600, 'h', seconds % 3600 / 60, 'm'),
        _ => (seconds / 86400, 'd', seconds % 86400 / 3600, 'h'),
    };
    if small == 0 { format!("{large}{unit}") } else { format!("{large}{unit}{small}{small_unit}") }
}

/// `label: detail`, or the label alone.
pub fn labelled(label: &str, detail: &str) -> String {
    match detail.trim() {
        "" => label.into(),
        detail => format!("{label}: {detail}"),
    }
}

/// Such as "1 pod" and "2 pods".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
