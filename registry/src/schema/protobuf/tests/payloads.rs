//! Checking payloads, and their JSON in both directions.

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};
use prost::Message;
use prost::encoding::encode_varint;
use prost_reflect::prost_types::Any;
use serde_json::{Value, json};

use super::{LEGACY, ORDER, parse, proto3};
use crate::schema::{MAX_PAYLOAD_DEPTH, Schema};

fn order() -> Value {
    json!({
        "state": "PAID",
        "at": "2024-02-29T12:00:00Z",
        "remark": "für dich",
        "lines": {"tea": {"count": -2, "prices": [1.5, 2.0]}},
        "account": "9007199254740993",
    })
}

fn complaint(schema: &Schema, payload: &[u8]) -> String {
    schema.check(payload).err().map(|error| error.to_string()).unwrap_or_default()
}

#[test]
fn json_becomes_a_payload_and_back() {
    let schema = parse(ORDER);
    let payload = schema.from_json(&order(), None).unwrap();
    assert_eq!(payload[..3], *b"\0\x08\x01");
    assert_eq!(schema.to_json(&payload).unwrap(), order());
    assert_eq!(schema.to_json(b"\0").unwrap(), json!({"state": "NEW", "lines": {}}));
}

#[test]
fn the_indexes_choose_the_message() {
    let schema = parse(ORDER);
    for (name, indexes) in [("Order", &b"\0"[..]), ("Receipt", b"\x02\x02"), ("Order.Line", b"\x04\0\0")] {
        let full_name = format!("shop.{name}");
        assert_eq!(schema.from_json(&json!({}), Some(name)).unwrap(), indexes);
        assert_eq!(schema.from_json(&json!({}), Some(&full_name)).unwrap(), indexes);
        assert_eq!(schema.record_name(indexes), Some(&*full_name));
    }
    assert_eq!(schema.record_name(b"\x02\0"), Some("shop.Order"));
    assert_eq!(schema.record_name(b"\x02\x04"), None);
}

#[test]
fn json_that_does_not_fit_is_refused_by_field() {
    let refusal = |text, json, message| parse(text).from_json(&json, message).unwrap_err().to_string();
    assert!(refusal(ORDER, json!({"state": "NEW", "card": 7}), None).starts_with("at card: invalid type"));
    assert!(refusal(ORDER, json!({"colour": 1}), None).starts_with("at colour: unrecognized field"));
    assert!(refusal(ORDER, json!({}), Some("Bill")).ends_with("no message \"Bill\"; it has Order, Receipt"));
    assert_eq!(refusal(LEGACY, json!({}), Some("Reading")), "at id: the required field is missing");
}

#[test]
fn a_payload_is_checked_to_its_last_byte() {
    let schema = parse(ORDER);
    let cases: &[(&[u8], &str)] = &[
        (b"\0\x08\x63", ""),
        (b"\0\x78\x01\x7a\x01x\x7b\x08\x01\x7c", ""),
        (b"\x04\0\0\x11\0\0\0\0\0\0\0\0\x12\x08\0\0\0\0\0\0\0\0", ""),
        (b"", "it lacks the message indexes that follow the id of a Protobuf schema"),
        (b"\x02\x01", "it lacks the message indexes that follow the id of a Protobuf schema"),
        (b"\x02\x04", "the message index 2 names no message of the schema"),
        (b"\0\x08\x01\0", "there are bytes that belong to no field"),
        (b"\0\x08\x01\xff", "the bytes end in the middle of a value"),
        (b"\0\x08", "at state: the bytes end in the middle of a value"),
        (b"\0\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02", "at state: a number has more than 64 bits"),
        (b"\0\x0a\x01x", "at state: the wire type 2 is not that of the field's type"),
        (b"\0\x1a\x01\xff", "at note: the string is not UTF-8"),
        (b"\0\x1a\xff\xff\xff\xff\x0fx", "at note: the bytes end in the middle of a value"),
        (b"\0\x22\x05\x12\x03\x12\x01\0", "at lines.value.prices: the bytes end in the middle of a value"),
        (b"\0\x7f", "at field 15: there is no wire type 7"),
        (b"\0\x7b", "at field 15: the bytes end in the middle of a value"),
        (b"\0\x7c", "the group 15 ends without a start"),
    ];
    for (payload, expected) in cases {
        assert_eq!(complaint(&schema, payload), *expected, "{payload:x?}");
    }
}

#[test]
fn required_fields_groups_and_extensions_are_checked() {
    let schema = parse(LEGACY);
    let reading = |fields: &[u8]| complaint(&schema, &[b"\x02\x02", fields].concat());
    assert_eq!(reading(b"\x08\x01\x2b\x30\x01\x2c\xa2\x06\x01x"), "");
    assert_eq!(reading(b""), "at id: the required field is missing");
    assert_eq!(reading(b"\x08\x01\x2b\x2c"), "at part.ok: the required field is missing");
    assert_eq!(reading(b"\x08\x01\x2b\x30\x01"), "at part: the bytes end in the middle of a value");
    assert_eq!(reading(b"\x08\x01\xa2\x06\x01\xff"), "at field 100: the string is not UTF-8");
}

/// The first message, with `levels` of them in each other's first field.
fn nested(levels: usize, innermost: Vec<u8>) -> Vec<u8> {
    let body = (0..levels).fold(innermost, |inner, _| {
        let mut outer = vec![0x0a];
        encode_varint(inner.len() as u64, &mut outer);
        [outer, inner].concat()
    });
    [vec![0], body].concat()
}

#[test]
fn nesting_is_limited() {
    let schema = parse(&proto3("message Node { Node next = 1; }"));
    assert!(schema.to_json(&nested(MAX_PAYLOAD_DEPTH - 1, vec![])).is_ok());
    assert!(complaint(&schema, &nested(MAX_PAYLOAD_DEPTH, vec![])).ends_with("nested more than 100 deep"));
    assert!(complaint(&schema, &nested(0, vec![0x7b; 100_000])).ends_with("nested more than 100 deep"));
}

#[test]
fn json_is_limited_through_any_and_in_its_number_of_fields() {
    let schema =
        parse(&proto3("import 'google/protobuf/any.proto'; message M { google.protobuf.Any it = 1; }"));
    let pack = |value, _| Any { type_url: "/google.protobuf.Any".to_owned(), value }.encode_to_vec();
    let error = schema.to_json(&nested(1, (0..2000).fold(vec![], pack))).unwrap_err();
    assert_eq!(error.to_string(), "messages are nested more than 100 deep");

    let fields: String = (2..=1000).map(|number| format!("int32 f{number} = {number};")).collect();
    let wide = parse(&proto3(&format!("message M {{ repeated M all = 1; {fields} }}")));
    let error = wide.to_json(&nested(0, b"\x0a\0".repeat(1000))).unwrap_err();
    assert_eq!(error.to_string(), "its JSON would have more than 1000000 fields");
}

#[test]
fn a_huge_message_is_checked_but_not_converted() {
    let (schema, payload) =
        (parse(&proto3("message M { repeated int32 all = 1; }")), nested(1, vec![0; 4 << 20]));
    assert_eq!(schema.check(&payload), Ok(()));
    assert!(schema.to_json(&payload).unwrap_err().to_string().contains("more than 4 MiB"));
}

#[test]
fn the_check_agrees_with_a_full_decoder_on_damaged_payloads() {
    let schema = super::super::Protobuf::parse(ORDER, &[], &Default::default()).unwrap();
    let whole = schema.encode(&order(), None).unwrap();
    let damage = prop::collection::vec((1..whole.len(), any::<u8>()), 1..3);
    let seeded = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut runner = TestRunner::new_with_rng(ProptestConfig::with_cases(3000), seeded);
    let outcome = runner.run(&(damage, 1..whole.len() * 4), |(damage, length)| {
        let mut payload = whole.clone();
        damage.into_iter().for_each(|(at, byte)| payload[at] = byte);
        payload.truncate(length);
        let (layout, body) = schema.layouts.select(&payload).unwrap();
        let decodes = prost_reflect::DynamicMessage::decode(layout.message.clone(), body).is_ok();
        // That decoder does not look at the wire type of a map's entry.
        let is_stricter =
            |error: &crate::schema::PayloadError| error.to_string().starts_with("at lines: the wire");
        let checked = schema.check(&payload);
        prop_assert!(checked.is_ok() == decodes || checked.as_ref().is_err_and(is_stricter), "{checked:?}");
        Ok(())
    });
    outcome.unwrap();
}
