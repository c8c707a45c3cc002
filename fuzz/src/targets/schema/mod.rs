//! Schemas and their payloads, with a target for each format. The input has a part for the schema, and one for each
//! payload. An empty schema stands for the format's sample, so that half of the work goes to payloads.
//!
//! A schema's forms parse, stay as they are, and read what it wrote. A payload that passes the check is written back
//! from its JSON as one that passes too.

mod samples;

use ottla_registry::framing::{self, SchemaId};
use ottla_registry::schema::{Format, Limits, Schema, SchemaError};

use self::samples::Sample;
use crate::{Target, input};

pub(crate) const AVRO: Target =
    Target { name: "avro", seeds: || seeds(&samples::AVRO), check: |input| check(&samples::AVRO, input) };
pub(crate) const PROTOBUF: Target = Target {
    name: "protobuf",
    seeds: || seeds(&samples::PROTOBUF),
    check: |input| check(&samples::PROTOBUF, input),
};
pub(crate) const JSON: Target =
    Target { name: "json", seeds: || seeds(&samples::JSON), check: |input| check(&samples::JSON, input) };

fn parse(format: Format, text: &str) -> Result<Schema, SchemaError> {
    Schema::parse(format, text, &[], &Limits::default())
}

fn check(sample: &Sample, input: &[u8]) {
    let mut parts = input::parts(input);
    let Some(Ok(text)) = parts.next().map(str::from_utf8) else { return };
    if text.is_empty() {
        return parts.for_each(|payload| check_payload(&sample.schema, payload));
    }
    let Ok(schema) = parse(sample.schema.format(), text) else { return };
    check_forms(&schema);
    // Any verdict will do, if it comes within the limits.
    let _ = (schema.check_defaults(), schema.can_read(&sample.schema), sample.schema.can_read(&schema));
    parts.for_each(|payload| check_payload(&schema, payload));
}

fn check_forms(schema: &Schema) {
    let again = |text: &str| parse(schema.format(), text).unwrap_or_else(|error| panic!("{error} in {text}"));
    let (stored, normalized) = (again(schema.canonical()), schema.normalized());
    assert_eq!(stored.canonical(), schema.canonical());
    assert_eq!(again(&normalized).normalized(), normalized);
    if let Some(serialized) = schema.serialized() {
        // A descriptor has no place for an option that no file declares, so its text may differ.
        let reasons = again(&serialized).can_read(schema);
        assert!(reasons.iter().all(|reason| reason.kind == "TOO_COMPLEX"), "{reasons:?}");
    }
    let reasons = stored.can_read(schema);
    assert!(reasons.iter().all(|reason| reason.kind == "TOO_COMPLEX"), "{reasons:?}");
}

fn check_payload(schema: &Schema, payload: &[u8]) {
    if let Ok(framed) = framing::split(payload, None) {
        assert_eq!(framing::frame(framed.id, &framed.payload), payload);
    }
    let (verdict, shown) = (schema.check(payload), schema.to_json(payload));
    let message = schema.record_name(payload).filter(|_| schema.format() == Format::Protobuf);
    // JSON has limits and rules of its own, so not all that is valid can be shown or written back.
    let (Ok(()), Ok(json)) = (verdict, shown) else { return };
    if let Ok(written) = schema.from_json(&json, message) {
        schema.check(&written).unwrap();
    }
}

fn seeds(sample: &Sample) -> Vec<Vec<u8>> {
    let payload = sample.schema.from_json(&sample.value, None).unwrap();
    let framed = framing::frame(SchemaId::Id(1), &payload);
    let texts = ["", sample.schema.canonical()].into_iter().chain(sample.others.iter().copied());
    texts
        .map(|text| input::join(&[text.as_bytes(), &payload]))
        .chain([input::join(&[&[][..], &framed])])
        .collect()
}
