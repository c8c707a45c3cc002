//! One record's output. A terminal gets its control characters spelt out; a file or a pipe gets the exact bytes.

use std::io::{self, IsTerminal};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use ottla_client::{Header, Record};
use ottla_registry::framing::SchemaId;
use ottla_registry::lookup::Decoded;
use serde::ser::{Error as _, Serialize, SerializeMap, Serializer};
use serde_json::json;
use serde_json::value::RawValue;

use super::decode::Contents;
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

    pub(super) fn render(&self, record: &Record, decoded: &Contents, out: &mut Vec<u8>) -> Result<(), Error> {
        match self {
            Self::Text { template, is_for_terminal } => {
                let mut line = Line { out, is_for_terminal: *is_for_terminal };
                template.0.iter().for_each(|&piece| line.add(piece, record, decoded));
            }
            Self::Json => out
                .extend(json_line(&AsJson(record, decoded)).map_err(|it| Error::Output(it.into()))?.bytes()),
        }
        Ok(())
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

struct AsJson<'a>(&'a Record, &'a Contents);

struct HeaderAsJson<'a>(&'a Header);

impl Serialize for AsJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (Self(record, decoded), mut map) = (self, serializer.serialize_map(None)?);
        map.serialize_entry("topic", &*record.topic)?;
        map.serialize_entry("partition", &record.partition)?;
        map.serialize_entry("offset", &record.offset)?;
        map.serialize_entry("timestamp", &record.timestamp)?;
        for (name, bytes, decoded) in
            [("key", &record.key, &decoded.key), ("value", &record.value, &decoded.value)]
        {
            match decoded {
                Some(decoded) => add_decoded(&mut map, name, decoded)?,
                None => add_bytes(&mut map, name, bytes.as_deref())?,
            }
        }
        map.serialize_entry("headers", &Vec::from_iter(record.headers.iter().map(HeaderAsJson)))?;
        map.end()
    }
}

impl Serialize for HeaderAsJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("key", &self.0.key)?;
        add_bytes(&mut map, "value", self.0.value.as_deref())?;
        map.end()
    }
}

/// Bytes that are not UTF-8 go under another name, so that no text can be mistaken for them.
fn add_bytes<M: SerializeMap>(map: &mut M, name: &str, bytes: Option<&[u8]>) -> Result<(), M::Error> {
    match bytes.map(str::from_utf8).transpose() {
        Ok(text) => map.serialize_entry(name, &text),
        Err(_) => {
            map.serialize_entry(&format!("{name}_base64"), &BASE64_STANDARD.encode(bytes.unwrap_or_default()))
        }
    }
}

fn add_decoded<M: SerializeMap>(map: &mut M, name: &str, decoded: &Decoded) -> Result<(), M::Error> {
    let schema = match decoded.id {
        SchemaId::Id(id) => json!({"id": id, "type": decoded.format}),
        SchemaId::Guid(guid) => json!({"guid": guid.to_string(), "type": decoded.format}),
    };
    map.serialize_entry(name, serde_json::from_str::<&RawValue>(&decoded.json).map_err(M::Error::custom)?)?;
    map.serialize_entry(&format!("{name}_schema"), &schema)
}
