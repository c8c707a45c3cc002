//! A parsed schema in any of the three formats: its normal forms, what it can read, and its payloads.

mod avro;
mod document;
mod error;
mod json;
mod proof;
mod protobuf;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::avro::Avro;
pub use self::error::{Incompatibility, PayloadError, SchemaError};
use self::json::JsonSchema;
use self::protobuf::Protobuf;

/// How deep a payload's values may nest. It is the limit of Protobuf's own parsers.
const MAX_PAYLOAD_DEPTH: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Format {
    /// What the REST API means where it names no type.
    #[default]
    Avro,
    Protobuf,
    Json,
}

impl Format {
    /// The `schemaType` of the REST API.
    pub fn name(self) -> &'static str {
        match self {
            Self::Avro => "AVRO",
            Self::Protobuf => "PROTOBUF",
            Self::Json => "JSON",
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Format {
    type Err = SchemaError;

    fn from_str(name: &str) -> Result<Self, SchemaError> {
        let known = [Self::Avro, Self::Protobuf, Self::Json];
        known.into_iter().find(|format| format.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            SchemaError::invalid(format_args!("{name:?} is no schema type; use AVRO, PROTOBUF or JSON"))
        })
    }
}

/// Another schema's text, under the name by which it is imported.
#[derive(Clone, Copy, Debug)]
pub struct Referenced<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The size of a schema and all that it references, together.
    pub max_bytes: usize,
    /// How deep definitions nest in one text. Each format also has a ceiling that guards the stack.
    pub max_depth: usize,
    /// References, direct and indirect.
    pub max_references: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_bytes: 1 << 20, max_depth: 64, max_references: 100 }
    }
}

impl Limits {
    pub(crate) fn admit(&self, bytes: usize, references: usize) -> Result<(), SchemaError> {
        if references > self.max_references {
            return Err(SchemaError::TooManyReferences { count: references, limit: self.max_references });
        }
        if bytes > self.max_bytes {
            return Err(SchemaError::TooLarge { bytes, limit: self.max_bytes });
        }
        Ok(())
    }
}

#[derive(Debug)]
pub struct Schema(Parsed);

#[derive(Debug)]
enum Parsed {
    Avro(Avro),
    Json(JsonSchema),
    Protobuf(Protobuf),
}

impl Schema {
    /// `references` holds all that the text needs, directly or not, with dependencies first.
    /// Nothing else is ever read or fetched.
    pub fn parse(
        format: Format,
        text: &str,
        references: &[Referenced<'_>],
        limits: &Limits,
    ) -> Result<Self, SchemaError> {
        let referenced: usize = references.iter().map(|reference| reference.text.len()).sum();
        limits.admit(text.len() + referenced, references.len())?;
        let text = without_mark(text);
        let references: &Vec<_> =
            &references.iter().map(|it| Referenced { text: without_mark(it.text), ..*it }).collect();
        Ok(Self(match format {
            Format::Avro => Parsed::Avro(Avro::parse(text, references, limits)?),
            Format::Json => Parsed::Json(JsonSchema::parse(text, references, limits)?),
            Format::Protobuf => Parsed::Protobuf(Protobuf::parse(text, references, limits)?),
        }))
    }

    pub fn format(&self) -> Format {
        match &self.0 {
            Parsed::Avro(_) => Format::Avro,
            Parsed::Json(_) => Format::Json,
            Parsed::Protobuf(_) => Format::Protobuf,
        }
    }

    /// Whether each of an Avro schema's defaults has its field's type. Many that are in use would fail.
    pub fn check_defaults(&self) -> Result<(), SchemaError> {
        if let Parsed::Avro(schema) = &self.0 { schema.check_defaults() } else { Ok(()) }
    }

    /// The text that is stored and returned. Schemas that differ only in layout share it.
    pub fn canonical(&self) -> &str {
        match &self.0 {
            Parsed::Avro(schema) => schema.canonical(),
            Parsed::Json(schema) => schema.canonical(),
            Parsed::Protobuf(schema) => schema.canonical(),
        }
    }

    /// The text under `normalize=true`, which also orders whatever has no meaningful order.
    pub fn normalized(&self) -> String {
        match &self.0 {
            Parsed::Avro(schema) => schema.normalized(),
            Parsed::Json(schema) => schema.normalized(),
            Parsed::Protobuf(schema) => schema.normalized(),
        }
    }

    /// A Protobuf schema as a descriptor in base64, which is what `format=serialized` asks for.
    pub fn serialized(&self) -> Option<String> {
        match &self.0 {
            Parsed::Protobuf(schema) => Some(schema.serialized()),
            Parsed::Avro(_) | Parsed::Json(_) => None,
        }
    }

    /// Why this schema cannot read all that was written with `writer`. Empty if it can.
    pub fn can_read(&self, writer: &Self) -> Vec<Incompatibility> {
        match (&self.0, &writer.0) {
            (Parsed::Avro(reader), Parsed::Avro(writer)) => reader.can_read(writer),
            (Parsed::Json(reader), Parsed::Json(writer)) => reader.can_read(writer),
            (Parsed::Protobuf(reader), Parsed::Protobuf(writer)) => reader.can_read(writer),
            _ => vec![Incompatibility {
                kind: "SCHEMA_TYPE_CHANGED",
                path: "/".to_owned(),
                reason: format!("the reader is {} and the writer is {}", self.format(), writer.format()),
            }],
        }
    }

    /// Whether the bytes after a schema's id decode, to the last one. Depth and work are bounded.
    pub fn check(&self, payload: &[u8]) -> Result<(), PayloadError> {
        match &self.0 {
            Parsed::Avro(schema) => schema.check(payload),
            Parsed::Json(schema) => schema.check(payload),
            Parsed::Protobuf(schema) => schema.check(payload),
        }
    }

    pub fn to_json(&self, payload: &[u8]) -> Result<Value, PayloadError> {
        match &self.0 {
            Parsed::Avro(schema) => schema.to_json(payload),
            Parsed::Json(schema) => schema.to_json(payload),
            Parsed::Protobuf(schema) => schema.to_json(payload),
        }
    }

    /// The payload for a JSON value. `message` chooses among a Protobuf file's messages.
    pub fn from_json(&self, json: &Value, message: Option<&str>) -> Result<Vec<u8>, PayloadError> {
        match (&self.0, message) {
            (Parsed::Avro(schema), None) => schema.encode(json),
            (Parsed::Json(schema), None) => schema.encode(json),
            (Parsed::Protobuf(schema), _) => schema.encode(json, message),
            (_, Some(message)) => Err(PayloadError::new(format_args!(
                "the message {message:?} was asked for, but only Protobuf schemas have messages"
            ))),
        }
    }

    /// The name of the payload's type, from which the record name strategies make a subject.
    pub fn record_name(&self, payload: &[u8]) -> Option<&str> {
        match &self.0 {
            Parsed::Avro(schema) => schema.record_name(payload),
            Parsed::Json(schema) => schema.record_name(),
            Parsed::Protobuf(schema) => schema.record_name(payload),
        }
    }
}

/// Some editors begin a file with a byte order mark.
fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
