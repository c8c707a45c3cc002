//! Avro through the facade.

mod compatibility;
mod forms;
mod payloads;

use serde_json::{Value, json};

use crate::schema::{Format, Limits, Schema, SchemaError};

fn parse(text: &str) -> Result<Schema, SchemaError> {
    Schema::parse(Format::Avro, text, &[], &Limits::default())
}

fn schema(json: &Value) -> Schema {
    parse(&json.to_string()).unwrap()
}

fn record(name: &str, fields: Value) -> Value {
    json!({"type": "record", "name": name, "fields": fields})
}

/// A record with the one field `a`.
fn holding(field_type: Value) -> Value {
    record("R", json!([{"name": "a", "type": field_type}]))
}

fn array(items: impl Into<Value>) -> Value {
    json!({"type": "array", "items": items.into()})
}

fn decimal(precision: u32, scale: u32) -> Value {
    json!({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale})
}

/// A union of the records `T0` to `T{levels}`. Each has `width` fields of the one before it, and `T0`
/// has `leaf`: a flat text for a value that is as deep or as wide as one likes.
fn tower(leaf: &str, levels: usize, width: usize) -> Vec<Value> {
    let level = |n: usize| {
        let below = n.checked_sub(1).map_or(leaf.to_owned(), |below| format!("T{below}"));
        let fields = (0..width).map(|field| json!({"name": format!("f{field}"), "type": below}));
        record(&format!("T{n}"), fields.collect())
    };
    (0..=levels).map(level).collect()
}
