//! Reads a record as `consume --json` prints it.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use ottla_client::{Header, NewRecord};
use ottla_registry::framing::Part;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};

use super::schemas::Encoders;

const EXAMPLE: &str = r#"Write a record as in {"key":"k","value":"v"}"#;

/// The key and the value are taken from the line as text, since parsing would round their long numbers.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct Given {
    key: Option<IgnoredAny>,
    key_base64: Option<String>,
    key_schema: Option<IgnoredAny>,
    /// Null must be written out, so that no line is a tombstone by mistake.
    #[serde(default, deserialize_with = "present")]
    value: Option<Option<IgnoredAny>>,
    value_base64: Option<String>,
    value_schema: Option<IgnoredAny>,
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

/// A part that has an encoder is left as the JSON that it is.
pub(super) fn parse(line: &[u8], encoders: &Encoders) -> Result<NewRecord, String> {
    let given: Given = serde_json::from_slice(line).map_err(|cause| {
        format!("{}. {EXAMPLE}", cause.to_string().replace(" at line 1 column ", " at column "))
    })?;
    if given.value.is_none() && given.value_base64.is_none() {
        return Err(format!("it has no value. {EXAMPLE}"));
    }
    let json = |name| member(line, name).ok_or_else(|| format!("it is not an object in UTF-8. {EXAMPLE}"));
    let key = given.key.map(|_| json("key")).transpose()?;
    let value = given.value.flatten().map(|_| json("value")).transpose()?;
    let key = text(Part::Key, key, given.key_schema.is_some(), encoders)?;
    let value = text(Part::Value, value, given.value_schema.is_some(), encoders)?;
    let header = |it: GivenHeader| Ok(Header { key: it.key, value: either(it.value, it.value_base64)? });
    Ok(NewRecord {
        partition: given.partition,
        timestamp: given.timestamp,
        key: either(key, given.key_base64)?,
        value: either(value, given.value_base64)?,
        headers: given.headers.into_iter().map(header).collect::<Result<_, String>>()?,
    })
}

/// The value of one of an object's members, as it is written.
fn member<'a>(object: &'a [u8], name: &str) -> Option<&'a str> {
    let mut rest = object.trim_ascii_start().strip_prefix(b"{")?;
    loop {
        let (found, after) = split_value::<String>(rest)?;
        let value = after.trim_ascii_start().strip_prefix(b":")?.trim_ascii_start();
        let (IgnoredAny, after) = split_value(value)?;
        if found == name {
            return str::from_utf8(&value[..value.len() - after.len()]).ok();
        }
        rest = after.trim_ascii_start().strip_prefix(b",")?;
    }
}

/// The first value, and what follows it.
fn split_value<T: DeserializeOwned>(json: &[u8]) -> Option<(T, &[u8])> {
    let mut values = serde_json::Deserializer::from_slice(json).into_iter();
    Some((values.next()?.ok()?, &json[values.byte_offset()..]))
}

fn text(
    part: Part,
    json: Option<&str>,
    was_decoded: bool,
    encoders: &Encoders,
) -> Result<Option<String>, String> {
    let flag = if part == Part::Key { "--key-schema" } else { "--schema" };
    match (json, encoders.covers(part)) {
        // A schema's null is no tombstone.
        (json, true) => Ok(json.or(was_decoded.then_some("null")).map(str::to_owned)),
        (_, false) if was_decoded => {
            Err(format!("its {part} was decoded by a schema. Add {flag} to encode it again"))
        }
        (json, false) => json.map(serde_json::from_str).transpose().map_err(|_| {
            format!("its {part} is neither a string nor null. Quote it, or add {flag} to encode it")
        }),
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_is_found_as_it_is_written() {
        let line = br#" { "a" : {"key": "},"} , "k\u0065y":1e999,"value": [ 0.10000000000000000001 ] }"#;

        assert_eq!(member(line, "key"), Some("1e999"));
        assert_eq!(member(line, "value"), Some("[ 0.10000000000000000001 ]"));
        assert_eq!(member(line, "b"), None);
        assert_eq!(member(b"{\"key\":\"\xff\"}", "key"), None);
    }
}
