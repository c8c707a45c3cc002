//! Writes one record from what was typed: text, hex, or JSON to encode by a subject's latest schema.

use axum::Extension;
use axum::body::Bytes;
use ottla_client::{Header, NewRecord, Written};
use ottla_registry::lookup::{Encoder, Wanted};
use ottla_registry::subjects::Which;
use serde::Deserialize;

use super::{Answer, Exact, Failure, Json};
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
            let encoder =
                Encoder::fetch(&*visitor.schemas, Wanted::Version(&subject, Which::Latest), None).await?;
            let misfit = |error| Failure::invalid(format!("the JSON does not fit `{subject}`: {error}"));
            encoder.encode(text.as_bytes()).map_err(misfit)?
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
