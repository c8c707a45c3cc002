//! One record's output. A terminal gets its control characters spelt out; a file or a pipe gets the exact bytes.

use std::io::{self, IsTerminal};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use ottla_client::{Header, Record};
use ottla_registry::framing::SchemaId;
use ottla_registry::lookup::Decoded;
use serde_json::json;

use super::decode::Contents;
use super::template::{Piece, Template};
use crate::output::{json_line, or_dash, safe_bytes};

pub(super) enum Printer {
    Text { template: Template, is_for_terminal: bool },
    Json,
}

impl Printer {
    pub(super) fn text(template: Template) -> Self {
        Self::Text { template, is_for_terminal: io::stdout().is_terminal() }
    }

    pub(super) fn render(&self, record: &Record, decoded: &Contents, out: &mut Vec<u8>) {
        match self {
            Self::Text { template, is_for_terminal } => {
                let mut line = Line { out, is_for_terminal: *is_for_terminal };
                template.0.iter().for_each(|&piece| line.add(piece, record, decoded));
            }
            Self::Json => out.extend(json_line(&as_json(record, decoded)).bytes()),
        }
    }
}

struct Line<'a> {
    out: &'a mut Vec<u8>,
    is_for_terminal: bool,
}

impl Line<'_> {
    fn add(&mut self, piece: Piece, record: &Record, decoded: &Contents) {
        match piece {
            Piece::Literal(c) => self.own(c.encode_utf8(&mut [0; 4])),
            Piece::Topic => self.foreign(Some(record.topic.as_bytes())),
            Piece::Partition => self.own(&record.partition.to_string()),
            Piece::Offset => self.own(&record.offset.to_string()),
            Piece::Time => self.own(&or_dash(record.timestamp.map(time))),
            Piece::Millis => self.own(&or_dash(record.timestamp)),
            Piece::Key => self.content(record.key.as_deref(), decoded.key.as_ref()),
            Piece::Value => self.content(record.value.as_deref(), decoded.value.as_ref()),
            Piece::Headers => self.headers(&record.headers),
        }
    }

    fn content(&mut self, bytes: Option<&[u8]>, decoded: Option<&Decoded>) {
        self.foreign(decoded.map(|it| it.json.as_bytes()).or(bytes));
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

/// Put together as text, so that a decoded part keeps its long numbers as they are.
fn as_json(record: &Record, decoded: &Contents) -> String {
    let part = |name, bytes: Option<&[u8]>, decoded: Option<&Decoded>| {
        decoded.map_or_else(|| bytes_member(name, bytes), |it| decoded_members(name, it))
    };
    let header = |it: &Header| {
        format!(r#"{{"key":{},{}}}"#, json!(it.key), bytes_member("value", it.value.as_deref()))
    };
    format!(
        r#"{{"topic":{},"partition":{},"offset":{},"timestamp":{},{},{},"headers":[{}]}}"#,
        json!(&*record.topic),
        record.partition,
        record.offset,
        json!(record.timestamp),
        part("key", record.key.as_deref(), decoded.key.as_ref()),
        part("value", record.value.as_deref(), decoded.value.as_ref()),
        Vec::from_iter(record.headers.iter().map(header)).join(","),
    )
}

/// Bytes that are not UTF-8 go under another name, so that no text can be mistaken for them.
fn bytes_member(name: &str, bytes: Option<&[u8]>) -> String {
    match bytes.map(str::from_utf8).transpose() {
        Ok(text) => format!(r#""{name}":{}"#, json!(text)),
        Err(_) => format!(r#""{name}_base64":"{}""#, BASE64_STANDARD.encode(bytes.unwrap_or_default())),
    }
}

/// The decoder has parsed the part, so it is one whole value.
fn decoded_members(name: &str, decoded: &Decoded) -> String {
    let schema = match decoded.id {
        SchemaId::Id(id) => json!({"id": id, "type": decoded.format}),
        SchemaId::Guid(guid) => json!({"guid": guid.to_string(), "type": decoded.format}),
    };
    format!(r#""{name}":{},"{name}_schema":{schema}"#, decoded.json.trim_ascii())
}

#[cfg(test)]
mod tests {
    use ottla_registry::schema::Format;

    use super::*;

    #[test]
    fn json_keeps_every_digit_and_every_byte() {
        let record = Record {
            topic: "t".into(),
            partition: 1,
            offset: 2,
            timestamp: None,
            is_append_time: false,
            key: Some(vec![0xff].into()),
            value: None,
            headers: vec![
                Header { key: "\"".into(), value: None },
                Header { key: "b".into(), value: Some("c".into()) },
            ],
        };
        let json = " [0.10000000000000000001] ".to_owned();
        let value = Some(Decoded { id: SchemaId::Id(7), format: Format::Json, json });

        let expected = concat!(
            r#"{"topic":"t","partition":1,"offset":2,"timestamp":null,"key_base64":"/w==","#,
            r#""value":[0.10000000000000000001],"value_schema":{"id":7,"type":"JSON"},"#,
            r#""headers":[{"key":"\"","value":null},{"key":"b","value":"c"}]}"#,
        );
        assert_eq!(as_json(&record, &Contents { key: None, value }), expected);
    }
}
