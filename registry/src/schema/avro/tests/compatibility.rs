//! Verdicts by the specification's rules of resolution.

use super::*;

fn enumeration(symbols: &[&str]) -> Value {
    json!({"type": "enum", "name": "E", "symbols": symbols})
}

fn fixed(name: &str, size: u32) -> Value {
    json!({"type": "fixed", "name": name, "size": size})
}

fn map(values: &str) -> Value {
    json!({"type": "map", "values": values})
}

fn with(mut object: Value, key: &str, value: Value) -> Value {
    object[key] = value;
    object
}

fn list(item: &str) -> Value {
    record("L", json!([{"name": "item", "type": item}, {"name": "next", "type": ["null", "L"]}]))
}

/// The writer, the reader, and each reason's kind and path.
#[rustfmt::skip]
fn cases() -> Vec<(Value, Value, &'static str)> {
    let a = || holding(json!("int"));
    let a_and = |b: Value| record("R", json!([{"name": "a", "type": "int"}, b]));
    let named = |name: &str| with(a(), "name", json!(name));
    vec![
        (json!("int"), json!("int"), ""),
        (json!("int"), json!("long"), ""),
        (json!("int"), json!("float"), ""),
        (json!("int"), json!("double"), ""),
        (json!("long"), json!("float"), ""),
        (json!("long"), json!("double"), ""),
        (json!("float"), json!("double"), ""),
        (json!("string"), json!("bytes"), ""),
        (json!("bytes"), json!("string"), ""),
        (json!("long"), json!("int"), "TYPE_MISMATCH int"),
        (json!("double"), json!("float"), "TYPE_MISMATCH float"),
        (json!("float"), json!("long"), "TYPE_MISMATCH long"),
        (json!("boolean"), json!("int"), "TYPE_MISMATCH int"),
        (json!("null"), json!("string"), "TYPE_MISMATCH string"),
        // Records
        (a(), a_and(json!({"name": "b", "type": "int", "default": 1})), ""),
        (a(), a_and(json!({"name": "b", "type": ["null", "int"], "default": null})), ""),
        (a(), a_and(json!({"name": "b", "type": "int"})), "READER_FIELD_MISSING_DEFAULT_VALUE R.b"),
        (a(), a_and(json!({"name": "b", "type": ["null", "int"]})), "READER_FIELD_MISSING_DEFAULT_VALUE R.b"),
        (a_and(json!({"name": "b", "type": "int"})), a(), ""),
        (a_and(json!({"name": "b", "type": "string"})),
            record("R", json!([{"name": "b", "type": "string"}, {"name": "a", "type": "int"}])), ""),
        (a(), record("R", json!([{"name": "b", "type": "long", "aliases": ["a"]}])), ""),
        (record("R", json!([{"name": "b", "type": "int", "aliases": ["a"]}])), a(),
            "READER_FIELD_MISSING_DEFAULT_VALUE R.a"),
        (a(), record("R", json!([{"name": "a", "type": "string", "default": ""}])), "TYPE_MISMATCH R.a"),
        (a(), record("R", json!([{"name": "a", "type": "string"}, {"name": "b", "type": "int"}])),
            "READER_FIELD_MISSING_DEFAULT_VALUE R.b, TYPE_MISMATCH R.a"),
        (a(), with(a(), "doc", json!("changed")), ""),
        (a(), named("S"), "NAME_MISMATCH S"),
        (a(), with(named("S"), "aliases", json!(["R"])), ""),
        (named("x.R"), with(named("y.S"), "aliases", json!(["x.R"])), ""),
        (named("x.R"), with(named("y.S"), "aliases", json!(["R"])), "NAME_MISMATCH S"),
        (named("x.R"), named("y.R"), ""),
        (holding(array(named("In"))), holding(array(with(holding(json!("string")), "name", json!("In")))),
            "TYPE_MISMATCH R.a[].a"),
        (list("int"), list("long"), ""),
        (list("long"), list("int"), "TYPE_MISMATCH L.item"),
        // Enums and fixed types
        (enumeration(&["A"]), enumeration(&["B", "A"]), ""),
        (enumeration(&["A", "B"]), enumeration(&["A"]), "MISSING_ENUM_SYMBOLS E"),
        (enumeration(&["A", "B"]), with(enumeration(&["A"]), "default", json!("A")), ""),
        (enumeration(&["A"]), with(enumeration(&["A"]), "name", json!("F")), "NAME_MISMATCH F"),
        (enumeration(&["A"]), json!("string"), "TYPE_MISMATCH string"),
        (fixed("F", 4), fixed("F", 4), ""),
        (fixed("F", 4), fixed("F", 8), "FIXED_SIZE_MISMATCH F"),
        (fixed("F", 4), fixed("G", 4), "NAME_MISMATCH G"),
        (fixed("F", 4), json!("bytes"), "TYPE_MISMATCH bytes"),
        // Arrays and maps
        (array("int"), array("long"), ""),
        (array("long"), array("int"), "TYPE_MISMATCH array[]"),
        (map("float"), map("double"), ""),
        (map("string"), map("int"), "TYPE_MISMATCH map{}"),
        (array("int"), map("int"), "TYPE_MISMATCH map"),
        // Unions
        (json!("int"), json!(["null", "int"]), ""),
        (json!("int"), json!(["string", "double"]), ""),
        (json!(["null", "int"]), json!(["int", "string", "null"]), ""),
        (json!(["int", "long"]), json!("long"), ""),
        (holding(json!(["null", "int"])), a(), "TYPE_MISMATCH R.a"),
        (holding(json!(["null", "int", "string"])), holding(json!(["null", "int"])), "MISSING_UNION_BRANCH R.a"),
        (a(), json!([named("S"), a()]), ""),
        (a(), json!(["null", named("S")]), "MISSING_UNION_BRANCH union"),
        (a(), json!(["null", holding(json!("string"))]), "TYPE_MISMATCH union.a"),
        // Logical types
        (json!("long"), json!({"type": "long", "logicalType": "timestamp-millis"}), ""),
        (decimal(9, 2), json!("bytes"), ""),
        (decimal(9, 2), decimal(12, 2), ""),
        (decimal(9, 2), decimal(9, 3), "TYPE_MISMATCH bytes"),
        (decimal(9, 2), decimal(8, 2), "TYPE_MISMATCH bytes"),
    ]
}

fn verdict(writer: &Value, reader: &Value) -> String {
    let reasons = schema(reader).can_read(&schema(writer));
    reasons.iter().map(|reason| format!("{} {}", reason.kind, reason.path)).collect::<Vec<_>>().join(", ")
}

#[test]
fn verdicts_follow_the_specification() {
    for (writer, reader, expected) in cases() {
        assert_eq!(verdict(&writer, &reader), expected, "{reader} reading {writer}");
        assert_eq!(verdict(&reader, &reader), "", "{reader} reading itself");
    }
}

#[test]
fn a_reason_names_the_field() {
    let reader = schema(&record("User", json!([{"name": "age", "type": "int"}])));
    assert_eq!(
        reader.can_read(&schema(&record("User", json!([]))))[0].to_string(),
        "READER_FIELD_MISSING_DEFAULT_VALUE at User.age: \
         the writer lacks the field \"age\", and the reader has no default"
    );
}

#[test]
fn long_chains_of_names_and_types_that_double_are_compared_pair_by_pair() {
    let top = |leaf, levels| {
        record(
            "Top",
            json!([
                {"name": format!("only_{leaf}"), "type": tower(leaf, levels, 2), "default": null},
                {"name": "a", "type": format!("T{levels}")},
            ]),
        )
    };
    assert_eq!(verdict(&top("int", 3000), &top("long", 3000)), "");
    assert!(verdict(&top("long", 3000), &top("int", 3000)).starts_with("TYPE_MISMATCH Top.a.f0.f0"));
}

#[test]
fn a_comparison_that_would_take_too_long_is_refused() {
    let namesakes = |space: &str| (0..2500).map(|n| fixed(&format!("{space}{n}.F"), n)).collect();
    assert_eq!(verdict(&namesakes("a"), &namesakes("b")), "TOO_COMPLEX union");
}
