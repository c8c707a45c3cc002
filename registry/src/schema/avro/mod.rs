//! Avro schemas.
//!
//! The parser is our own, because the registry must give back the text that Java's would, and
//! because a payload's check wants a form that it can walk without building a value.

mod check;
mod decimal;
mod decode;
mod encode;
mod parse;
mod print;
mod resolve;
#[cfg(test)]
mod tests;
mod types;
mod wire;

use std::collections::BTreeSet;

use serde_json::Value;

use self::encode::Encoder;
use self::parse::Parser;
use self::print::Form;
use self::types::{Kind, TypeId, Types};
use self::wire::Input;
use super::{Incompatibility, Limits, MAX_PAYLOAD_DEPTH, PayloadError, Referenced, SchemaError};

#[derive(Debug)]
pub(super) struct Avro {
    types: Types,
    root: TypeId,
    /// The types before this one come from references.
    first_own: TypeId,
    canonical: String,
}

impl Avro {
    pub(super) fn parse(
        text: &str,
        references: &[Referenced<'_>],
        limits: &Limits,
    ) -> Result<Self, SchemaError> {
        let mut parser = Parser::new(limits.max_depth);
        // Types are found by their own names, so one text under two names is one reference.
        let mut seen = BTreeSet::new();
        for reference in references.iter().filter(|reference| seen.insert(reference.text)) {
            parser.text(reference.text).map_err(|error| error.in_reference(reference.name))?;
        }
        let first_own = parser.types.0.len();
        let root = parser.text(text)?;
        let mut schema = Self { types: parser.types, root, first_own, canonical: String::new() };
        schema.canonical = print::print(&schema, Form::Canonical);
        Ok(schema)
    }

    pub(super) fn check_defaults(&self) -> Result<(), SchemaError> {
        let mut encoder = Encoder::new(&self.types);
        for this in &self.types.0[self.first_own..] {
            let Kind::Record(record) = &this.kind else { continue };
            for field in &record.fields {
                let Some(default) = &field.default else { continue };
                encoder.check_default(field.type_id, default).map_err(|error| {
                    SchemaError::invalid(format_args!(
                        "the default of {}.{}: {error}",
                        this.name(),
                        field.name
                    ))
                })?;
            }
        }
        Ok(())
    }

    pub(super) fn canonical(&self) -> &str {
        &self.canonical
    }

    pub(super) fn normalized(&self) -> String {
        print::print(self, Form::Normalized)
    }

    pub(super) fn can_read(&self, writer: &Self) -> Vec<Incompatibility> {
        resolve::can_read(self, writer)
    }

    pub(super) fn check(&self, payload: &[u8]) -> Result<(), PayloadError> {
        if self.is_raw() { Ok(()) } else { check::check(&self.types, self.root, payload) }
    }

    pub(super) fn to_json(&self, payload: &[u8]) -> Result<Value, PayloadError> {
        if self.is_raw() {
            return decode::binary(&self.types[self.root], payload);
        }
        decode::decode(&self.types, self.root, payload)
    }

    pub(super) fn encode(&self, json: &Value) -> Result<Vec<u8>, PayloadError> {
        let payload = Encoder::new(&self.types).encode(self.root, json)?;
        Ok(if self.is_raw() { Input::new(&payload).bytes()?.to_vec() } else { payload })
    }

    /// Under a union of records, as topics with several kinds of event have, it is the payload's branch.
    pub(super) fn record_name(&self, payload: &[u8]) -> Option<&str> {
        let id = match &self.types[self.root].kind {
            Kind::Union(branches) => *Input::new(payload).choice(branches, "branch").ok()?,
            _ => self.root,
        };
        matches!(self.types[id].kind, Kind::Record(_)).then(|| self.types[id].name())
    }

    /// Where the whole schema is `bytes`, Confluent's serializers write no length before them.
    fn is_raw(&self) -> bool {
        matches!(self.types[self.root].kind, Kind::Bytes)
    }
}

/// The depth inside a record, an array or a map.
#[inline]
fn deeper(depth: usize) -> Result<usize, PayloadError> {
    if depth == MAX_PAYLOAD_DEPTH {
        return Err(PayloadError::new(format_args!("values are nested more than {MAX_PAYLOAD_DEPTH} deep")));
    }
    Ok(depth + 1)
}

/// Bounds a conversion to or from JSON, in bytes of memory or their worth in work. Empty types,
/// names and defaults let a small value stand for a huge one.
struct Allowance(usize);

impl Allowance {
    const MIB: usize = 128;

    fn new() -> Self {
        Self(Self::MIB << 20)
    }

    fn spend(&mut self, bytes: usize) -> Result<(), PayloadError> {
        self.0 = self.0.saturating_sub(bytes);
        match self.0 {
            0 => {
                Err(PayloadError::new(format_args!("converting the value takes more than {} MiB", Self::MIB)))
            }
            _ => Ok(()),
        }
    }
}
