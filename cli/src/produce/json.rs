//! Reads a record as `consume --json` prints it.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use ottla_client::{Header, NewRecord};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct Given {
    key: Option<String>,
    key_base64: Option<String>,
    /// Null must be written out, so that no line is a tombstone by mistake.
    #[serde(default, deserialize_with = "present")]
    value: Option<Option<String>>,
    value_base64: Option<String>,
    #[serde(default)]
    headers: Vec<GivenHeader>,
    partition: Option<i32>,
    timestamp: Option<i64>,
    #[serde(rename = "topic")]
    _topic: Option<IgnoredAny>,
    #[serde(rename = "offset")]
    _offset: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a header with a key and a value")]
struct GivenHeader {
    key: String,
    value: Option<String>,
    value_base64: Option<String>,
}

pub(super) fn parse(line: &[u8]) -> Result<NewRecord, String> {
    const EXAMPLE: &str = r#"Write a record as in {"key":"k","value":"v"}, with strings or null"#;
    let given: Given = serde_json::from_slice(line).map_err(|cause| {
        format!("{}. {EXAMPLE}", cause.to_string().replace(" at line 1 column ", " at column "))
    })?;
    if given.value.is_none() && given.value_base64.is_none() {
        return Err(format!("it has no value. {EXAMPLE}"));
    }
    let header = |it: GivenHeader| Ok(Header { key: it.key, value: either(it.value, it.value_base64)? });
    Ok(NewRecord {
        partition: given.partition,
        timestamp: given.timestamp,
        key: either(given.key, given.key_base64)?,
        value: either(given.value.flatten(), given.value_base64)?,
        headers: given.headers.into_iter().map(header).collect::<Result<_, String>>()?,
    })
}

fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(field: D) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

fn either(text: Option<String>, base64: Option<String>) -> Result<Option<Bytes>, String> {
    match (text, base64) {
        (text, None) => Ok(text.map(Bytes::from)),
        (None, Some(encoded)) => match BASE64_STANDARD.decode(encoded) {
            Ok(bytes) => Ok(Some(bytes.into())),
            Err(cause) => Err(format!("a field that ends in _base64 is not standard base64: {cause}")),
        },
        (Some(_), Some(_)) => Err("it has a field both as text and as base64. Keep one".to_owned()),
    }
}
