//! One record's output. A terminal gets its control characters spelt out; a file or a pipe gets the exact bytes.

use std::io::{self, IsTerminal};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use ottla_client::{Header, Record};
use serde_json::{Map, Value, json};

use super::template::{Piece, Template};
use crate::error::Error;
use crate::output::{json_line, or_dash, safe_bytes};

pub(super) enum Printer {
    Text { template: Template, is_for_terminal: bool },
    Json,
}

impl Printer {
    pub(super) fn text(template: Template) -> Self {
        Self::Text { template, is_for_terminal: io::stdout().is_terminal() }
    }

    pub(super) fn render(&self, record: &Record, out: &mut Vec<u8>) -> Result<(), Error> {
        match self {
            Self::Text { template, is_for_terminal } => {
                let mut line = Line { out, is_for_terminal: *is_for_terminal };
                template.0.iter().for_each(|&piece| line.add(piece, record));
            }
            Self::Json => {
                out.extend(json_line(&to_json(record)).map_err(|it| Error::Output(it.into()))?.bytes())
            }
        }
        Ok(())
    }
}

struct Line<'a> {
    out: &'a mut Vec<u8>,
    is_for_terminal: bool,
}

impl Line<'_> {
    fn add(&mut self, piece: Piece, record: &Record) {
        match piece {
            Piece::Literal(c) => self.own(c.encode_utf8(&mut [0; 4])),
            Piece::Topic => self.foreign(Some(record.topic.as_bytes())),
            Piece::Partition => self.own(&record.partition.to_string()),
            Piece::Offset => self.own(&record.offset.to_string()),
            Piece::Time => self.own(&or_dash(record.timestamp.map(time))),
            Piece::Millis => self.own(&or_dash(record.timestamp)),
            Piece::Key => self.foreign(record.key.as_deref()),
            Piece::Value => self.foreign(record.value.as_deref()),
            Piece::Headers => self.headers(&record.headers),
        }
    }

    fn headers(&mut self, headers: &[Header]) {
        for (place, header) in headers.iter().enumerate() {
            self.own(if place == 0 { "" } else { "," });
            self.foreign(Some(header.key.as_bytes()));
            self.own(if header.value.is_some() { "=" } else { "" });
            self.foreign(header.value.as_deref());
        }
    }

    fn own(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    /// Null prints as nothing.
    fn foreign(&mut self, bytes: Option<&[u8]>) {
        let bytes = bytes.unwrap_or_default();
        if self.is_for_terminal { self.own(&safe_bytes(bytes)) } else { self.out.extend_from_slice(bytes) }
    }
}

/// In UTC, unless it is beyond the calendar.
fn time(millis: i64) -> String {
    Timestamp::from_millisecond(millis).map_or_else(|_| millis.to_string(), |time| format!("{time:.3}"))
}

fn to_json(record: &Record) -> Map<String, Value> {
    let header = |it: &Header| {
        Map::from_iter([("key".to_owned(), json!(it.key)), field("value", it.value.as_deref())])
    };
    Map::from_iter([
        ("topic".to_owned(), json!(&*record.topic)),
        ("partition".to_owned(), json!(record.partition)),
        ("offset".to_owned(), json!(record.offset)),
        ("timestamp".to_owned(), json!(record.timestamp)),
        field("key", record.key.as_deref()),
        field("value", record.value.as_deref()),
        ("headers".to_owned(), record.headers.iter().map(header).collect()),
    ])
}

/// Bytes that are not UTF-8 go under another name, so that no text can be mistaken for them.
fn field(name: &str, bytes: Option<&[u8]>) -> (String, Value) {
    match bytes.map(str::from_utf8).transpose() {
        Ok(text) => (name.to_owned(), json!(text)),
        Err(_) => (format!("{name}_base64"), json!(BASE64_STANDARD.encode(bytes.unwrap_or_default()))),
    }
}
