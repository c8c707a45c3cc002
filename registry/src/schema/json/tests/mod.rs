//! JSON Schema through the facade.

mod compatibility;
mod forms;
mod payloads;

use serde_json::{Value, json};

use crate::schema::{Format, Limits, PayloadError, Schema, SchemaError};

const DRAFT_4: &str = "http://json-schema.org/draft-04/schema#";
const DRAFT_2020: &str = "https://json-schema.org/draft/2020-12/schema";

fn parse(json: &Value) -> Result<Schema, SchemaError> {
    Schema::parse(Format::Json, &json.to_string(), &[], &Limits::default())
}

fn schema(json: &Value) -> Schema {
    parse(json).unwrap()
}

fn check(schema: &Schema, value: &Value) -> Result<(), PayloadError> {
    schema.check(value.to_string().as_bytes())
}

/// A schema whose definitions each `wrap` a `$ref` to the one before, down to `leaf`.
fn tower(leaf: Value, levels: usize, wrap: impl Fn(Value) -> Value) -> Value {
    let to = |level: usize| json!({"$ref": format!("#/$defs/{level}")});
    let definitions: Vec<_> = std::iter::once(leaf).chain((0..levels).map(|level| wrap(to(level)))).collect();
    json!({"$defs": definitions, "allOf": [to(levels)]})
}
