//! Reads Java's properties format, in the encodings and with the stray spaces that editors leave.

use std::str::Chars;

/// Hundreds of times the size of a real file.
pub const MAX_FILE_BYTES: usize = 1 << 20;

/// One `key=value`, without the spaces around either.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Property {
    pub key: String,
    pub value: String,
    /// Where it starts, counted from 1.
    pub line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SyntaxError {
    #[error("this is larger than {MAX_FILE_BYTES} bytes, so it is no properties file. Check the path")]
    TooLarge,
    #[error("this is not a text file. Check the path, or save the file as UTF-8")]
    NotText,
    #[error(r"\u must start a character's code, as in \u00e9. Write a backslash as \\")]
    Escape { line: usize },
}

/// A file's properties, in order and with any repeated keys.
pub fn parse(bytes: &[u8]) -> Result<Vec<Property>, SyntaxError> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(SyntaxError::TooLarge);
    }
    let text = decode(bytes).filter(|text| !text.contains('\0')).ok_or(SyntaxError::NotText)?;
    let text = text.replace("\r\n", "\n");
    let mut lines = (1..).zip(text.split(['\n', '\r']).map(|line| line.trim_matches(is_blank)));
    let mut properties = Vec::new();
    while let Some((line, first)) = lines.next() {
        if first.is_empty() || first.starts_with(['#', '!']) {
            continue;
        }
        let entry = join_continued(first, lines.by_ref().map(|(_, text)| text));
        let (key, value) = split(&entry);
        let unescape = |text| unescape(text).ok_or(SyntaxError::Escape { line });
        properties.push(Property { key: unescape(key)?, value: unescape(value)?, line });
    }
    Ok(properties)
}

/// A file's text. `None` if it claims to be UTF-16 and is not.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit)).map(Result::ok).collect()
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        // Line by line, since two editors may have had a hand in one file.
        _ => Some(bytes.split_inclusive(|&byte| byte == b'\n').map(utf8_or_latin1).collect()),
    }
}

fn utf8_or_latin1(bytes: &[u8]) -> String {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    str::from_utf8(bytes).map_or_else(|_| bytes.iter().copied().map(char::from).collect(), str::to_owned)
}

/// Includes the invisible characters that come along with text pasted from a web page.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}')
}

fn join_continued<'a>(mut line: &'a str, mut rest: impl Iterator<Item = &'a str>) -> String {
    let mut entry = String::new();
    while (line.len() - line.trim_end_matches('\\').len()) % 2 == 1 {
        entry.push_str(&line[..line.len() - 1]);
        line = rest.next().unwrap_or_default();
    }
    entry + line
}

/// Splits at the first `=`, `:` or space that is not escaped.
fn split(entry: &str) -> (&str, &str) {
    let mut is_escaped = false;
    let key_len = entry.find(|c| {
        let ends_key = !is_escaped && (c == '=' || c == ':' || is_blank(c));
        is_escaped = !is_escaped && c == '\\';
        ends_key
    });
    let (key, rest) = entry.split_at(key_len.unwrap_or(entry.len()));
    let rest = rest.trim_start_matches(is_blank);
    (key, rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start_matches(is_blank))
}

fn unescape(text: &str) -> Option<String> {
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        plain.push(if c == '\\' { escaped(&mut chars)? } else { c });
    }
    plain.truncate(plain.trim_end_matches(is_blank).len());
    Some(plain)
}

/// Takes what follows a backslash.
fn escaped(chars: &mut Chars<'_>) -> Option<char> {
    Some(match chars.next()? {
        't' => '\t',
        'n' => '\n',
        'r' => '\r',
        'f' => '\x0c',
        'u' => {
            let first = code_unit(chars)?;
            if let Some(c) = char::from_u32(first.into()) {
                return Some(c);
            }
            *chars = chars.as_str().strip_prefix(r"\u")?.chars();
            char::decode_utf16([first, code_unit(chars)?]).next()?.ok()?
        }
        other => other,
    })
}

fn code_unit(chars: &mut Chars<'_>) -> Option<u16> {
    (0..4).try_fold(0, |unit, _| Some(unit << 4 | chars.next()?.to_digit(16)? as u16))
}
