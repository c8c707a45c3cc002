//! Keeps what others wrote, such as records and names, from acting on a terminal.

use std::fmt::Write;

/// Text for one line or cell, with its control characters spelt out.
pub(crate) fn safe(text: &str) -> String {
    replace(text, is_active, spell)
}

/// As [`safe`], but line breaks and tabs stay.
pub(super) fn safe_lines(text: &str) -> String {
    replace(text, |c| is_active(c) && !matches!(c, '\n' | '\t'), spell)
}

/// As [`safe`], for bytes that need not be UTF-8.
pub(crate) fn safe_bytes(bytes: &[u8]) -> String {
    bytes
        .utf8_chunks()
        .map(|chunk| safe(chunk.valid()) + &chunk.invalid().escape_ascii().to_string())
        .collect()
}

/// The same JSON. Its writer escapes only the first 32 characters, and the others can only be within strings.
pub(super) fn safe_json(json: &str) -> String {
    replace(json, |c| is_active(c) && c != '\n', |c, out| write!(out, "\\u{:04x}", u32::from(c)))
}

pub(crate) fn json_line(json: &str) -> String {
    safe_json(json) + "\n"
}

/// Control characters, and those that turn the direction of the text after them.
fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn spell(c: char, out: &mut String) -> std::fmt::Result {
    match u8::try_from(c) {
        Ok(byte) if byte.is_ascii() => write!(out, "{}", byte.escape_ascii()),
        _ => write!(out, "{}", c.escape_unicode()),
    }
}

fn replace(
    text: &str,
    is_replaced: impl Fn(char) -> bool,
    write: impl Fn(char, &mut String) -> std::fmt::Result,
) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_replaced(c) {
            write(c, &mut out).expect("a string takes any text");
        } else {
            out.push(c);
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "é\x1b[2J\u{9b}\x7f\r\n\u{202e}";

    #[test]
    fn control_characters_and_stray_bytes_are_spelt_out() {
        let bytes = [HOSTILE.as_bytes(), b"\x9b"].concat();
        assert_eq!(safe_bytes(&bytes), r"é\x1b[2J\u{9b}\x7f\r\n\u{202e}\x9b");
    }

    #[test]
    fn json_has_no_control_characters_and_means_the_same() {
        let line = json_line(&serde_json::to_string(HOSTILE).unwrap());
        assert!(!line.trim_end().contains(is_active), "{line:?}");
        assert_eq!(serde_json::from_str::<String>(&line).unwrap(), HOSTILE);
    }
}
