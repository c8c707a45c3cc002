//! The JSON text in which Avro and JSON Schema are both written.

use serde_json::Value;

use super::SchemaError;
use super::error::shorten;

/// Where `serde_json` stops, which is also what keeps every walk over a value off the stack's end.
const MAX_JSON_DEPTH: usize = 128;

pub(super) fn parse(text: &str) -> Result<Value, SchemaError> {
    serde_json::from_str(text).map_err(|error| {
        if error.to_string().starts_with("recursion limit") {
            SchemaError::TooDeep { limit: MAX_JSON_DEPTH }
        } else {
            SchemaError::invalid(format_args!("the schema is not JSON: {error}"))
        }
    })
}

/// The value with the members of all its objects in the order of their names.
pub(super) fn sorted(value: &Value) -> Value {
    let mut value = value.clone();
    value.sort_all_objects();
    value
}

/// A value as a message shows it.
pub(super) fn quote(value: &Value) -> String {
    match value {
        Value::Array(items) if !items.is_empty() => "an array".to_owned(),
        Value::Object(members) if !members.is_empty() => "an object".to_owned(),
        Value::String(text) => quote_text(text),
        _ => value.to_string(),
    }
}

pub(super) fn quote_text(text: &str) -> String {
    format!("{:?}", shorten(text, 100))
}
