//! Turns the keys and values that name a schema into JSON.

use std::sync::Arc;

use clap::ValueEnum;
use ottla_client::Record;
use ottla_registry::framing::Part;
use ottla_registry::lookup::{Decoded, Decoder, LookupError};

use crate::error::Error;
use crate::registry::Registry;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Parts {
    Both,
    #[value(alias = "keys")]
    Key,
    #[value(alias = "values")]
    Value,
}

pub(super) struct Decoding {
    decoder: Decoder,
    parts: Parts,
}

/// Each is on one line, and `None` where the part is to be printed as it is.
#[derive(Default)]
pub(super) struct Contents {
    pub key: Option<Decoded>,
    pub value: Option<Decoded>,
}

impl Decoding {
    pub(super) fn new(registry: Registry, parts: Parts) -> Self {
        Self { decoder: Decoder::new(Arc::new(registry)), parts }
    }

    pub(super) async fn of(&self, record: &Record) -> Result<Contents, Error> {
        let key = record.key.as_deref().filter(|_| self.parts != Parts::Value);
        let value = record.value.as_deref().filter(|_| self.parts != Parts::Key);
        Ok(Contents {
            key: self.part(record, Part::Key, key).await?,
            value: self.part(record, Part::Value, value).await?,
        })
    }

    async fn part(
        &self,
        record: &Record,
        part: Part,
        bytes: Option<&[u8]>,
    ) -> Result<Option<Decoded>, Error> {
        let Some(bytes) = bytes else { return Ok(None) };
        let decoded = self.decoder.decode(bytes, record.last_header(part.header())).await;
        let mut decoded = decoded.map_err(|cause| undecodable(record, part, &cause))?;
        // In JSON, these can only stand between the tokens.
        decoded.iter_mut().for_each(|it| it.json.retain(|c| !matches!(c, '\n' | '\r' | '\t')));
        Ok(decoded)
    }
}

fn undecodable(Record { topic, partition, offset, .. }: &Record, part: Part, cause: &LookupError) -> Error {
    let remedy = match (cause, part) {
        (LookupError::Source(error), _) if !error.is_not_found() => "",
        (_, Part::Key) => "\nA binary key can look as if it named a schema. If so, use --decode=value",
        (_, Part::Value) => "\nLeave out --decode to see its bytes, or begin at a later offset",
    };
    Error::Usage(format!(
        "cannot decode the {part} at offset {offset} of {topic}-{partition}: {cause}{remedy}"
    ))
}
