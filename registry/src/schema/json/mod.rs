//! JSON Schema, drafts 4 to 2020-12.
//!
//! One compiled form serves checking and comparing. The checker is our own because a schema is a
//! client's input: its steps and its stack must be bounded, and a library's cannot be.

mod check;
mod compare;
mod compile;
mod ecma;
mod fuel;
mod graph;
mod keywords;
mod pattern;
mod resources;
mod tape;
#[cfg(test)]
mod tests;
mod value;

use serde_json::Value;

use self::fuel::Fuel;
use self::graph::Graph;
use self::resources::{Draft, Resources};
use self::tape::Tape;
use super::{Incompatibility, Limits, PayloadError, Referenced, SchemaError, document};

/// Parsed, a value of two bytes takes some 70, and a compressed batch can bring a hundred million of them.
const MAX_PAYLOAD_VALUES: usize = 1_000_000;

#[derive(Debug)]
pub(super) struct JsonSchema {
    graph: Graph,
    canonical: String,
    title: Option<String>,
}

impl JsonSchema {
    pub(super) fn parse(
        text: &str,
        references: &[Referenced<'_>],
        limits: &Limits,
    ) -> Result<Self, SchemaError> {
        let root = document::parse(text)?;
        let parse =
            |&Referenced { name, text }| document::parse(text).map_err(|error| error.in_reference(name));
        let referenced: Vec<_> = references.iter().map(parse).collect::<Result<_, _>>()?;
        let mut resources = Resources::default();
        let own = resources.add("", &root, Draft::Unstated, limits.max_depth)?;
        for (Referenced { name, .. }, json) in references.iter().zip(&referenced) {
            resources
                .add(name, json, resources.draft(own), limits.max_depth)
                .map_err(|error| error.in_reference(name))?;
        }
        let text_bytes = text.len() + references.iter().map(|it| it.text.len()).sum::<usize>();
        let graph = compile::compile(&resources, (&root, own), text_bytes)?;
        Ok(Self { graph, canonical: root.to_string(), title: root["title"].as_str().map(str::to_owned) })
    }

    pub(super) fn canonical(&self) -> &str {
        &self.canonical
    }

    pub(super) fn normalized(&self) -> String {
        document::parse(&self.canonical)
            .map_or_else(|_| self.canonical.clone(), |root| document::sorted(&root).to_string())
    }

    pub(super) fn can_read(&self, writer: &Self) -> Vec<Incompatibility> {
        compare::can_read(&self.graph, &writer.graph)
    }

    pub(super) fn check(&self, payload: &[u8]) -> Result<(), PayloadError> {
        limit_values(payload)?;
        match Tape::parse(payload) {
            Some(tape) => self.validate(&tape, payload.len()),
            None => self.validate(&Tape::of(&self.to_json(payload)?), payload.len()),
        }
    }

    /// A payload that does not fit is still shown: whoever looks for it needs to see it.
    pub(super) fn to_json(&self, payload: &[u8]) -> Result<Value, PayloadError> {
        limit_values(payload)?;
        serde_json::from_slice(payload)
            .map_err(|error| PayloadError::new(format_args!("it is not JSON: {error}")))
    }

    pub(super) fn encode(&self, json: &Value) -> Result<Vec<u8>, PayloadError> {
        let payload = json.to_string().into_bytes();
        self.validate(&Tape::of(json), payload.len()).map(|()| payload)
    }

    pub(super) fn record_name(&self) -> Option<&str> {
        self.title.as_deref()
    }

    fn validate(&self, tape: &Tape<'_>, bytes: usize) -> Result<(), PayloadError> {
        check::check(&self.graph, self.graph.root, tape.root(), &mut Fuel::for_payload(bytes))
    }
}

fn limit_values(payload: &[u8]) -> Result<(), PayloadError> {
    if payload.len() > MAX_PAYLOAD_VALUES && count_values(payload) > MAX_PAYLOAD_VALUES {
        return Err(PayloadError::new(format_args!("it has more than {MAX_PAYLOAD_VALUES} values")));
    }
    Ok(())
}

/// Each value but the outermost follows a comma or an opening bracket.
fn count_values(json: &[u8]) -> usize {
    let (mut count, mut in_string, mut bytes) = (1, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b',' | b'[' | b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}
