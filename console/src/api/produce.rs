//! Writes one record from what was typed: text, hex, or JSON to encode by a subject's latest schema.

use axum::body::Bytes;
use axum::{Extension, Json};
use ottla_client::{Header, NewRecord, Written};
use ottla_registry::framing::{self, SchemaId};
use ottla_registry::lookup::{self, LookupError};
use ottla_registry::schema::{Format, Schema};
use serde::Deserialize;

use super::schemas::registry;
use super::{Answer, Exact, Failure};
use crate::Visitor;

#[derive(Deserialize)]
pub(super) struct Draft {
    topic: String,
    partition: Option<i32>,
    key: Option<Typed>,
    value: Option<Typed>,
    #[serde(default)]
    headers: Vec<(String, String)>,
}

#[derive(Deserialize)]
#[serde(tag = "encoding", rename_all = "snake_case")]
enum Typed {
    Text { text: String },
    Hex { text: String },
    Schema { text: String, subject: String },
}

pub(super) async fn produce(
    Extension(visitor): Extension<Visitor>,
    Json(draft): Json<Draft>,
) -> Answer<Written> {
    let header = |(key, value): (String, String)| Header { key, value: Some(value.into()) };
    let record = NewRecord {
        partition: draft.partition,
        timestamp: None,
        key: encode(&visitor, draft.key).await?,
        value: encode(&visitor, draft.value).await?,
        headers: draft.headers.into_iter().map(header).collect(),
    };
    Ok(Exact(visitor.client.produce(&draft.topic, record).await?))
}

async fn encode(visitor: &Visitor, typed: Option<Typed>) -> Result<Option<Bytes>, Failure> {
    let bytes = match typed {
        None => return Ok(None),
        Some(Typed::Text { text }) => text.into_bytes(),
        Some(Typed::Hex { text }) => from_hex(&text)
            .ok_or_else(|| Failure::invalid("hex takes two digits for each byte, as in `00 ff 2a`"))?,
        Some(Typed::Schema { text, subject }) => {
            let (id, schema) = latest(visitor, &subject).await?;
            framing::frame(id, &by_schema(&schema, &subject, text)?)
        }
    };
    Ok(Some(bytes.into()))
}

fn from_hex(text: &str) -> Option<Vec<u8>> {
    let digits = text.chars().filter(|each| !each.is_whitespace()).map(|each| each.to_digit(16));
    let digits: Vec<_> = digits.collect::<Option<_>>()?;
    let (pairs, []) = digits.as_chunks() else { return None };
    Some(pairs.iter().map(|[high, low]| (high << 4 | low) as u8).collect())
}

async fn latest(visitor: &Visitor, subject: &str) -> Result<(SchemaId, Schema), Failure> {
    let source = registry(visitor)?;
    let answer = source.get(&format!("/subjects/{}/versions/latest", lookup::escape(subject))).await?;
    let id = i32::deserialize(&answer["id"]).map_err(|error| LookupError::Malformed(error.to_string()))?;
    Ok((SchemaId::Id(id), lookup::compile(source, &answer).await?))
}

fn by_schema(schema: &Schema, subject: &str, text: String) -> Result<Vec<u8>, Failure> {
    let json = serde_json::from_str(&text)
        .map_err(|error| Failure::invalid(format!("that is not JSON: {error}")))?;
    let misfit = |error| Failure::invalid(format!("the JSON does not fit `{subject}`: {error}"));
    let payload = schema.from_json(&json, None).map_err(misfit)?;
    // Parsing rounds long numbers, so JSON is written as it was typed.
    Ok(if schema.format() == Format::Json { text.into_bytes() } else { payload })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hex_takes_whole_bytes_and_any_spacing() {
        assert_eq!(from_hex("00 fF\n2a"), Some(vec![0, 255, 42]));
        assert_eq!(from_hex(""), Some(vec![]));
        for bad in ["abc", "0x00", "+1", "éé"] {
            assert_eq!(from_hex(bad), None, "{bad}");
        }
    }
}
