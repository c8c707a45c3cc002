//! What a key, a value or a header holds: a schema's JSON, plain JSON, text, or other bytes.

use std::borrow::Cow;

use ottla_registry::lookup::{Decoded, Decoder};
use ottla_registry::schema::Format;
use serde::Serialize;
use serde::de::IgnoredAny;

pub(super) struct Content<'a> {
    bytes: &'a [u8],
    /// `None` for binary data.
    text: Option<Cow<'a, str>>,
    schema: Option<SchemaNote>,
    problem: Option<String>,
}

/// JSON is sent as text too, so that the page can show every digit of its numbers.
#[derive(Debug, Serialize)]
pub(super) struct Shown {
    form: Form,
    text: String,
    is_cut: bool,
    size: usize,
    schema: Option<SchemaNote>,
    /// Why data that names a schema is not decoded.
    problem: Option<String>,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Form {
    Json,
    Text,
    Hex,
}

#[derive(Debug, Serialize)]
struct SchemaNote {
    id: String,
    format: Format,
}

impl<'a> Content<'a> {
    pub(super) fn plain(bytes: &'a [u8]) -> Self {
        // A small binary number is valid UTF-8 too. Text has no controls but spacing and a log's colour codes.
        let is_binary = bytes.iter().any(|byte| *byte < b' ' && !b"\t\n\r\x1b".contains(byte));
        let text = str::from_utf8(bytes).ok().filter(|_| !is_binary).map(Cow::Borrowed);
        Self { bytes, text, schema: None, problem: None }
    }

    /// `header` is the one that may name the schema.
    pub(super) async fn decode(bytes: &'a [u8], header: Option<&[u8]>, decoder: &Decoder) -> Self {
        match decoder.decode(bytes, header).await {
            Ok(None) => Self::plain(bytes),
            Err(error) => Self { problem: Some(error.to_string()), ..Self::plain(bytes) },
            Ok(Some(Decoded { id, format, json })) => {
                let schema = Some(SchemaNote { id: id.to_string(), format });
                Self { bytes, text: Some(json.into()), schema, problem: None }
            }
        }
    }

    /// `wanted` is in lower case. Binary data is searched for the text that it has in it.
    pub(super) fn contains(&self, wanted: &str) -> bool {
        match &self.text {
            Some(text) => text.to_lowercase().contains(wanted),
            None => String::from_utf8_lossy(self.bytes).to_lowercase().contains(wanted),
        }
    }

    /// With at most `limit` bytes of text.
    pub(super) fn show(self, limit: usize) -> Shown {
        let (form, text, is_cut) = match &self.text {
            Some(text) => {
                let form = if self.schema.is_some() || is_json(text) { Form::Json } else { Form::Text };
                (form, text[..text.floor_char_boundary(limit)].to_owned(), text.len() > limit)
            }
            None => (Form::Hex, to_hex(self.bytes.iter().take(limit / 2)), self.bytes.len() > limit / 2),
        };
        Shown { form, text, is_cut, size: self.bytes.len(), schema: self.schema, problem: self.problem }
    }
}

fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn to_hex<'a>(bytes: impl Iterator<Item = &'a u8>) -> String {
    bytes
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(bytes: &[u8], limit: usize) -> (Form, String, bool) {
        let Shown { form, text, is_cut, .. } = Content::plain(bytes).show(limit);
        (form, text, is_cut)
    }

    #[test]
    fn a_binary_number_is_not_taken_for_text() {
        assert_eq!(shown(&42_i32.to_be_bytes(), 100), (Form::Hex, "0000002a".into(), false));
        assert_eq!(shown(b"\xff\xfe\xfd", 4), (Form::Hex, "fffe".into(), true));
    }

    #[test]
    fn text_is_cut_between_characters() {
        assert_eq!(shown("añb".as_bytes(), 2), (Form::Text, "a".into(), true));
    }

    #[test]
    fn json_is_recognised_whole_before_it_is_cut() {
        assert_eq!(shown(br#"{"a": 1}"#, 4), (Form::Json, r#"{"a""#.into(), true));
        assert_eq!(shown(br#"{"a": 1"#, 100).0, Form::Text);
    }

    #[test]
    fn deep_json_does_not_overflow_the_stack() {
        let deep = "[".repeat(500_000) + &"]".repeat(500_000);
        assert_eq!(shown(deep.as_bytes(), 2), (Form::Json, "[[".into(), true));
    }
}
