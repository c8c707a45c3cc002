//! Checking payloads, and JSON in both directions.

use super::*;
use crate::schema::avro::wire::put_long;

fn everything() -> Value {
    record(
        "shop.All",
        json!([
            {"name": "none", "type": "null"},
            {"name": "flag", "type": "boolean"},
            {"name": "int", "type": "int"},
            {"name": "long", "type": "long"},
            {"name": "float", "type": "float"},
            {"name": "double", "type": "double"},
            {"name": "bytes", "type": "bytes"},
            {"name": "text", "type": "string"},
            {"name": "hash", "type": {"type": "fixed", "name": "Hash", "size": 2}},
            {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]}},
            {"name": "tags", "type": array("string")},
            {"name": "counts", "type": {"type": "map", "values": "long"}},
            {"name": "either", "type": ["null", "int", "State"]},
            {"name": "next", "type": ["null", record("Next", json!([{"name": "n", "type": "int"}]))]},
        ]),
    )
}

fn sample() -> Value {
    json!({
        "none": null, "flag": true, "int": i32::MIN, "long": i64::MAX, "float": 0.1, "double": -2.5,
        "bytes": "\u{0}\u{ff}", "text": "Grüße", "hash": "ab", "state": "PAID", "tags": ["a", ""],
        "counts": {"x": -1}, "either": {"shop.State": "NEW"}, "next": {"n": 64},
    })
}

/// [`sample`] as Apache's library writes it.
fn sample_payload() -> Vec<u8> {
    use apache_avro::types::Value as V;
    let values = [
        V::Null,
        V::Boolean(true),
        V::Int(i32::MIN),
        V::Long(i64::MAX),
        V::Float(0.1),
        V::Double(-2.5),
        V::Bytes(vec![0, 0xff]),
        V::String("Grüße".into()),
        V::Fixed(2, b"ab".into()),
        V::Enum(1, "PAID".into()),
        V::Array(vec![V::String("a".into()), V::String(String::new())]),
        V::Map([("x".into(), V::Long(-1))].into()),
        V::Union(2, V::Enum(0, "NEW".into()).into()),
        V::Union(1, V::Record(vec![("n".into(), V::Int(64))]).into()),
    ];
    let fields = sample().as_object().unwrap().keys().cloned().zip(values).collect();
    let theirs = apache_avro::Schema::parse_str(&everything().to_string()).unwrap();
    let writer = apache_avro::writer::datum::GenericDatumWriter::builder(&theirs).build().unwrap();
    writer.write_value_to_vec(V::Record(fields)).unwrap()
}

fn longs(values: &[i64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    values.iter().for_each(|&value| put_long(&mut bytes, value));
    bytes
}

#[test]
fn every_type_goes_both_ways_as_apaches_library_has_it() {
    let (schema, payload) = (schema(&everything()), sample_payload());
    assert_eq!(schema.from_json(&sample(), None).unwrap(), payload);
    assert_eq!(schema.to_json(&payload).unwrap(), sample());
    assert_eq!(schema.record_name(&payload), Some("shop.All"));
}

#[test]
fn a_check_allocates_nothing() {
    let (schema, payload) = (schema(&everything()), sample_payload());
    assert_eq!(allocation_counter::measure(|| schema.check(&payload).unwrap()).count_total, 0);
}

#[test]
fn checking_and_decoding_agree_on_damaged_payloads() {
    let (schema, whole) = (schema(&everything()), sample_payload());
    for end in 0..whole.len() {
        assert!(schema.check(&whole[..end]).is_err(), "cut at {end}");
    }
    for (position, byte) in (0..whole.len()).flat_map(|position| (0..=255).map(move |byte| (position, byte)))
    {
        let mut payload = whole.clone();
        payload[position] = byte;
        assert_eq!(schema.check(&payload), schema.to_json(&payload).map(drop), "{payload:?}");
    }
}

#[test]
fn a_wrong_payload_is_refused_with_its_place_and_fault() {
    let symbols = json!({"type": "enum", "name": "E", "symbols": ["A"]});
    for (field_type, payload, fault) in [
        (json!("int"), vec![2, 0, 0], "2 bytes are left after the value"),
        (json!("int"), longs(&[1 << 31]), "at a: a number has more than 32 bits"),
        (json!("long"), vec![0xff; 11], "at a: a number has more than 64 bits"),
        (json!("boolean"), vec![2], "at a: the byte 0x02 is no boolean"),
        (json!("bytes"), longs(&[-1]), "at a: the length -1 is negative"),
        (json!("bytes"), longs(&[i64::MAX]), "at a: the payload ends inside the value"),
        (array("string"), vec![4, 0, 2, 0xff, 0], "at a[1]: a string is not UTF-8"),
        (symbols, vec![2], "at a: there is no symbol 1: the schema has 1"),
        (json!(["null", "int"]), vec![1], "at a: there is no branch -1: the schema has 2"),
        (array("int"), longs(&[i64::MAX, 0]), "at a[1]: the payload ends inside the value"),
        (array("int"), longs(&[-1, 2, 7, 0]), "at a: a block's items do not have the size that it states"),
        (array("null"), longs(&[i64::MIN, 0, 0]), "at a: more than 100000 items take no bytes"),
        (array("null"), longs(&[60_000, 60_000, 0]), "at a: more than 100000 items take no bytes"),
    ] {
        assert_eq!(schema(&holding(field_type)).check(&payload).unwrap_err().to_string(), fault);
    }
    assert_eq!(schema(&array("int")).to_json(&longs(&[-2, 2, 7, 8, 1, 9, 0])).unwrap(), json!([7, 8, 9]));
}

#[test]
fn recursion_stops_at_the_depth_limit() {
    let list = schema(&holding(json!(["null", "R"])));
    let of_length = |length: usize| [vec![2; length - 1], vec![0]].concat();
    assert_eq!(list.from_json(&list.to_json(&of_length(100)).unwrap(), None).unwrap(), of_length(100));
    assert_eq!(list.check(&of_length(100)), Ok(()));
    for error in [list.check(&of_length(1_000_000)), schema(&holding(json!("R"))).check(b"")] {
        assert!(error.unwrap_err().to_string().ends_with("values are nested more than 100 deep"));
    }
}

#[test]
fn a_huge_value_of_no_bytes_is_checked_at_once_and_not_built() {
    let (schema, payload) = (schema(&tower("null", 60, 2).into()), longs(&[60]));
    assert_eq!(schema.check(&payload), Ok(()));
    assert!(schema.to_json(&payload).unwrap_err().to_string().ends_with("takes more than 128 MiB"));
}

#[test]
fn unions_take_plain_and_named_values() {
    let text_map = json!({"type": "map", "values": "string"});
    for (branches, given, shown) in [
        (json!(["null", "string"]), json!("a"), json!("a")),
        (json!(["null", "string"]), json!({"string": "a"}), json!("a")),
        (json!(["string", "null"]), json!(null), json!(null)),
        (json!(["int", "long"]), json!(1), json!({"int": 1})),
        (json!(["int", "long"]), json!({"long": 1}), json!({"long": 1})),
        (json!(["int", "long"]), json!(1_i64 << 40), json!({"long": 1_i64 << 40})),
        (json!(["null", text_map]), json!({"map": "a"}), json!({"map": "a"})),
        (json!(["null", text_map]), json!({"map": {"k": "a"}}), json!({"k": "a"})),
        (json!(["null", "double"]), json!("-Infinity"), json!("-Infinity")),
    ] {
        let schema = schema(&branches);
        assert_eq!(schema.to_json(&schema.from_json(&given, None).unwrap()).unwrap(), shown);
    }
}

#[test]
fn trying_branches_within_branches_ends() {
    let either = |other: Value| json!([{"name": "a", "type": ["A", other]}]);
    let schema = schema(&record("A", either(record("B", either(json!("B"))))));
    let misfit = (0..60).fold(json!(1), |inner, _| json!({"a": inner}));
    assert!(schema.from_json(&misfit, None).unwrap_err().to_string().ends_with("takes more than 128 MiB"));
}

#[test]
fn decimals_are_digits() {
    let price = schema(&holding(decimal(5, 2)));
    for (given, payload, shown) in [
        (json!("1.28"), &[4, 0x00, 0x80][..], "1.28"),
        (json!(-1.28), &[2, 0x80], "-1.28"),
        (json!(0), &[2, 0], "0.00"),
        (json!("-5e-2"), &[2, 0xfb], "-0.05"),
    ] {
        assert_eq!(price.from_json(&json!({"a": given}), None).unwrap(), payload);
        assert_eq!(price.to_json(payload).unwrap(), json!({"a": shown}));
    }
    for wrong in ["1.234", "1000", "", ".-5", "1e99999"] {
        assert!(price.from_json(&json!({"a": wrong}), None).is_err(), "{wrong}");
    }
    let fixed = json!({"type": "fixed", "name": "F", "size": 3, "logicalType": "decimal", "precision": 4});
    assert_eq!(schema(&fixed).from_json(&json!(-2), None).unwrap(), [0xff, 0xff, 0xfe]);
}

#[test]
fn a_schema_of_only_bytes_has_no_length_as_in_confluents_serializers() {
    let schema = schema(&json!("bytes"));
    assert_eq!(schema.from_json(&json!("abc"), None).unwrap(), b"abc");
    assert_eq!((schema.check(b"abc"), schema.to_json(b"abc")), (Ok(()), Ok(json!("abc"))));
}

#[test]
fn defaults_fill_in_and_wrong_json_is_refused_with_its_place() {
    let schema = schema(&record(
        "R",
        json!([
            {"name": "id", "type": "int"},
            {"name": "tags", "type": array(json!(["null", "string"])), "default": ["new"]},
        ]),
    ));
    let payload = schema.from_json(&json!({"id": 1}), None).unwrap();
    assert_eq!(schema.to_json(&payload).unwrap(), json!({"id": 1, "tags": ["new"]}));
    for (wrong, fault) in [
        (json!({}), "at id: the field is missing, and has no default"),
        (json!({"id": 1, "tag": []}), "at tag: the schema has no such field"),
        (json!({"id": 1_i64 << 31}), "at id: expected int, not 2147483648"),
        (json!({"id": 1, "tags": [null, 2]}), "at tags[1]: expected string, not 2"),
        (json!([1]), "expected R, not an array"),
    ] {
        assert_eq!(schema.from_json(&wrong, None).unwrap_err().to_string(), fault);
    }
}
