//! What parses, and the text that it is given back as.

use super::*;
use crate::schema::Referenced;

#[test]
fn the_canonical_form_is_compact_and_the_normalized_one_sorted() {
    let text =
        "{ \"type\": \"object\", \"title\": \"Caf\\u00e9\",\n \"properties\": {\"b\": {}, \"a\": true} }";
    let schema = Schema::parse(Format::Json, text, &[], &Limits::default()).unwrap();
    assert_eq!(schema.canonical(), r#"{"type":"object","title":"Café","properties":{"b":{},"a":true}}"#);
    assert_eq!(schema.normalized(), r#"{"properties":{"a":true,"b":{}},"title":"Café","type":"object"}"#);
    assert_eq!(schema.record_name(b"{}"), Some("Café"));
}

#[test]
fn a_reference_is_found_by_its_name_or_its_id() {
    let references = [
        Referenced { name: "geo/zip.json", text: r#"{"definitions": {"a b": {"type": "integer"}}}"# },
        Referenced {
            name: "geo/address.json",
            text: r#"{"properties": {"zip": {"$ref": "../geo/zip.json#/definitions/a%20b"}}}"#,
        },
        Referenced {
            name: "person",
            text: r#"{"$id": "https://shop.example/person", "required": ["name"]}"#,
        },
    ];
    let text = r#"{"$id": "https://shop.example/order",
        "properties": {"to": {"$ref": "geo/address.json"}, "by": {"$ref": "/person"}}}"#;
    let schema = Schema::parse(Format::Json, text, &references, &Limits::default()).unwrap();
    assert_eq!(check(&schema, &json!({"to": {"zip": 1}, "by": {"name": "a"}})), Ok(()));
    let fault = |value| check(&schema, &value).unwrap_err().to_string();
    assert_eq!(fault(json!({"to": {"zip": "1"}})), r#"at to.zip: expected integer, not "1""#);
    assert_eq!(fault(json!({"by": {}})), r#"at by: the required property "name" is missing"#);
}

#[test]
fn a_wrong_schema_is_refused_with_its_fault() {
    for (wrong, fault) in [
        (json!("string"), "is no schema"),
        (json!({"properties": {"a": {"type": "int"}}}), r#"in the property "a": type must be"#),
        (json!({"properties": {"a": 1}}), r#"in the property "a": 1 is no schema"#),
        (json!({"properties": []}), "properties must be an object"),
        (json!({"required": true}), "required must be a list of names"),
        (json!({"minLength": -1}), "minLength must be a count"),
        (json!({"multipleOf": 0}), "multipleOf must be a number above zero"),
        (json!({"oneOf": {}}), "oneOf must be an array"),
        (json!({"pattern": "(a"}), r#"the pattern "(a" is wrong: unclosed group"#),
        (json!({"pattern": "a)"}), "unopened group"),
        (json!({"pattern": "[a"}), "unclosed character class"),
        (json!({"$ref": "#/definitions/a"}), "points to nothing"),
        (json!({"$ref": "https://shop.example/a.json"}), "nothing is fetched"),
        (json!({"$ref": "file:///a.json"}), "nothing is fetched"),
        (json!({"$ref": "#"}), "leads back to itself"),
        (json!({"anyOf": [{"type": "null"}, {"not": {"$ref": "#"}}]}), "leads back to itself"),
        (json!({"$id": "a".repeat(1001)}), "at most 1000 bytes"),
        ((0..65).fold(json!(true), |inner, _| json!({"items": inner})), "more than 64 levels"),
    ] {
        let error = parse(&wrong).unwrap_err().to_string();
        assert!(error.contains(fault), "{wrong}: {error}");
    }
}

#[test]
fn patterns_are_limited_together() {
    let patterns: Vec<_> = (0..1100).map(|n| json!({"pattern": format!("a{n}")})).collect();
    assert!(parse(&json!({"anyOf": patterns})).unwrap_err().to_string().contains("more than 64 MiB"));
}

#[test]
fn a_listed_value_is_not_copied_for_each_reference_into_it() {
    let nested = (0..100).fold(json!(vec![0; 20_000]), |inner, _| json!({"const": inner}));
    let into = |levels| json!({"$ref": format!("#/x{}", "/const".repeat(levels))});
    assert!(parse(&json!({"x": nested, "anyOf": [into(0), into(1)]})).is_ok());

    let error = parse(&json!({"x": nested, "anyOf": (0..100).map(into).collect::<Value>()})).unwrap_err();
    assert!(error.to_string().contains("too many $refs lead into an enum or a const"), "{error}");
}
