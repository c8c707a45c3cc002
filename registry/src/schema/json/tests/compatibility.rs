//! Verdicts by Confluent's rules.

use super::*;

fn of(name: &str) -> Value {
    json!({"type": name})
}

fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

fn object(properties: Value, rest: Value) -> Value {
    json!({"type": "object", "properties": properties, "additionalProperties": rest})
}

fn tuple(items: &[&str], rest: Value) -> Value {
    json!({"type": "array", "items": items.iter().map(|name| of(name)).collect::<Value>(), "additionalItems": rest})
}

fn tree(leaf: &str) -> Value {
    object(json!({"children": {"type": "array", "items": {"$ref": "#"}}, "leaf": of(leaf)}), json!(false))
}

/// The writer, the reader, and the first reason's kind and path.
#[rustfmt::skip]
fn cases() -> Vec<(Value, Value, &'static str)> {
    let (open, closed) = (|| json!(true), || json!(false));
    let a = |rest| object(json!({"a": of("string")}), rest);
    let ab = |rest| object(json!({"a": of("string"), "b": of("integer")}), rest);
    let requiring = |schema, name| with(schema, json!({"required": [name]}));
    let text = |rules| with(of("string"), rules);
    let number = |rules| with(of("number"), rules);
    let list = |rules| with(of("array"), rules);
    let extended = |part| json!({"allOf": [a(open()), part], "unevaluatedProperties": false});
    vec![
        (of("integer"), of("number"), ""),
        (of("number"), of("integer"), "TYPE_NARROWED #"),
        (of("string"), of("number"), "TYPE_CHANGED #"),
        (of("string"), json!({}), ""),
        (json!({}), of("string"), "TYPE_CHANGED #"),
        (of("string"), text(json!({"title": "T", "description": "d", "default": "x"})), ""),
        (of("string"), json!({"type": ["null", "string"]}), ""),
        (json!({"type": ["null", "string"]}), of("string"), "TYPE_CHANGED #"),
        // Strings and numbers
        (text(json!({"maxLength": 5, "minLength": 2})), text(json!({"maxLength": 9, "minLength": 1})), ""),
        (of("string"), text(json!({"maxLength": 5})), "MAX_LENGTH_ADDED #/maxLength"),
        (text(json!({"minLength": 1})), text(json!({"minLength": 2})), "MIN_LENGTH_INCREASED #/minLength"),
        (text(json!({"pattern": "a"})), of("string"), ""),
        (of("string"), text(json!({"pattern": "a"})), "PATTERN_ADDED #/pattern"),
        (text(json!({"pattern": "a"})), text(json!({"pattern": "b"})), "PATTERN_CHANGED #/pattern"),
        (number(json!({"minimum": 1, "maximum": 2})), number(json!({"minimum": 0.5})), ""),
        (number(json!({"maximum": 2})), number(json!({"maximum": 1})), "MAXIMUM_DECREASED #/maximum"),
        (number(json!({"minimum": 1})), number(json!({"exclusiveMinimum": 1})), "EXCLUSIVE_MINIMUM_ADDED #/exclusiveMinimum"),
        (number(json!({"multipleOf": 0.3})), number(json!({"multipleOf": 0.1})), ""),
        (number(json!({"multipleOf": 2})), number(json!({"multipleOf": 4})), "MULTIPLE_OF_EXPANDED #/multipleOf"),
        // Enums
        (json!({"enum": ["a"]}), json!({"enum": ["b", "a"]}), ""),
        (json!({"enum": ["a", "b"]}), json!({"enum": ["a"]}), "ENUM_ARRAY_NARROWED #/enum"),
        (text(json!({"enum": ["a"]})), text(json!({"enum": ["a", "b"]})), ""),
        (text(json!({"enum": ["a"]})), of("string"), ""),
        (of("string"), text(json!({"enum": ["a"]})), "TYPE_CHANGED #"),
        // Open, closed and partly open objects
        (a(open()), ab(open()), "PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL #/properties/b"),
        (a(open()), object(json!({"a": of("string"), "b": {}}), open()), ""),
        (ab(open()), a(open()), ""),
        (a(closed()), ab(closed()), ""),
        (a(closed()), ab(open()), ""),
        (ab(closed()), a(closed()), "PROPERTY_REMOVED_FROM_CLOSED_CONTENT_MODEL #/properties/b"),
        (object(json!({"a": of("string"), "b": false}), closed()), a(closed()), ""),
        (a(open()), a(closed()), "ADDITIONAL_PROPERTIES_REMOVED #/additionalProperties"),
        (a(open()), a(of("string")), "ADDITIONAL_PROPERTIES_NARROWED #/additionalProperties"),
        (a(of("integer")), ab(of("number")), ""),
        (a(of("string")), ab(of("string")), "PROPERTY_ADDED_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL #/properties/b"),
        (ab(closed()), with(a(closed()), json!({"patternProperties": {"^b": of("number")}})), ""),
        (ab(closed()), a(of("string")), "PROPERTY_REMOVED_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL #/properties/b"),
        (a(open()), object(json!({"a": of("integer")}), open()), "TYPE_CHANGED #/properties/a"),
        (requiring(a(open()), "a"), a(open()), ""),
        (a(open()), requiring(a(open()), "a"), "REQUIRED_ATTRIBUTE_ADDED #/required/a"),
        (a(closed()), requiring(ab(closed()), "b"), "REQUIRED_PROPERTY_ADDED_TO_UNOPEN_CONTENT_MODEL #/required/b"),
        (a(open()), requiring(object(json!({"a": text(json!({"default": ""}))}), open()), "a"), ""),
        (a(open()), with(a(open()), json!({"dependencies": {"a": ["b"]}})), "DEPENDENCY_ARRAY_ADDED #/dependencies/a"),
        (a(open()), with(a(open()), json!({"maxProperties": 3})), "MAX_PROPERTIES_ADDED #/maxProperties"),
        (extended(ab(open())), extended(a(open())), "PROPERTY_REMOVED_FROM_CLOSED_CONTENT_MODEL #/properties/b"),
        (tree("integer"), tree("number"), ""),
        (tree("number"), tree("integer"), "TYPE_NARROWED #/properties/leaf"),
        // Arrays
        (list(json!({"items": of("integer")})), list(json!({"items": of("number")})), ""),
        (list(json!({"items": of("string")})), list(json!({"items": of("number")})), "TYPE_CHANGED #/items"),
        (of("array"), list(json!({"uniqueItems": true})), "UNIQUE_ITEMS_ADDED #/uniqueItems"),
        (list(json!({"maxItems": 2})), list(json!({"maxItems": 1})), "MAX_ITEMS_DECREASED #/maxItems"),
        (tuple(&["null"], closed()), tuple(&["null", "string"], closed()), ""),
        (tuple(&["null"], open()), tuple(&["null", "string"], open()), "ITEM_ADDED_TO_OPEN_CONTENT_MODEL #/items/1"),
        (tuple(&["null", "string"], closed()), tuple(&["null"], closed()), "ITEM_REMOVED_FROM_CLOSED_CONTENT_MODEL #/items/1"),
        (tuple(&["null"], closed()), list(json!({"$schema": DRAFT_2020, "prefixItems": [of("null")], "items": false})), ""),
        // Combined schemas
        (of("string"), json!({"oneOf": [of("null"), of("string")]}), ""),
        (json!({"type": ["null", "string"]}), json!({"anyOf": [of("string"), of("null")]}), ""),
        (json!({"oneOf": [of("null"), of("integer")]}), json!({"anyOf": [of("number"), of("string"), of("null")]}), ""),
        (json!({"oneOf": [of("null"), of("string")]}), json!({"oneOf": [of("null")]}), "SUM_TYPE_NARROWED #"),
        (json!({"oneOf": [of("null"), ab(closed())]}), json!({"oneOf": [of("null"), a(closed())]}), "COMBINED_TYPE_SUBSCHEMAS_CHANGED #"),
        (json!({"anyOf": [a(open()), ab(open())]}), json!({"oneOf": [a(open()), ab(open())]}), "COMBINED_TYPE_CHANGED #"),
        (json!({"allOf": [of("string"), {"maxLength": 1}]}), json!({"allOf": [of("string")]}), ""),
        (json!({"allOf": [of("string")]}), json!({"allOf": [of("string"), {"maxLength": 1}]}), "COMBINED_TYPE_SUBSCHEMAS_CHANGED #"),
        (json!({"not": of("number")}), json!({"not": of("integer")}), ""),
        (json!({"not": of("integer")}), json!({"not": of("number")}), "NOT_TYPE_EXTENDED #/not"),
        (json!({"if": of("string"), "then": {"maxLength": 1}}), json!({"if": of("string"), "then": {"maxLength": 2}}), ""),
        (of("string"), text(json!({"if": {"minLength": 1}, "then": {"pattern": "a"}})), "PATTERN_ADDED #/then/pattern"),
    ]
}

fn verdict(writer: &Value, reader: &Value) -> String {
    let reasons = schema(reader).can_read(&schema(writer));
    reasons.first().map(|reason| format!("{} {}", reason.kind, reason.path)).unwrap_or_default()
}

#[test]
fn verdicts_follow_confluents_rules() {
    for (writer, reader, expected) in cases() {
        assert_eq!(verdict(&writer, &reader), expected, "{reader} reading {writer}");
        assert_eq!(verdict(&reader, &reader), "", "{reader} reading itself");
    }
}

#[test]
fn a_reason_within_an_alternative_names_the_field() {
    let optional =
        |age| schema(&json!({"oneOf": [of("null"), object(json!({"age": of(age)}), json!(true))]}));
    assert_eq!(
        optional("string").can_read(&optional("integer"))[1].to_string(),
        "TYPE_CHANGED at #/properties/age: the reader has string, and the writer integer"
    );
}

#[test]
fn a_belief_about_a_cycle_is_taken_back_everywhere() {
    // `b` holds only while the first alternative is believed, and that fails at its leaf.
    let ring = |leaf| {
        json!({
            "$defs": {"a": {"properties": {"b": {"$ref": "#/$defs/b"}, "leaf": of(leaf)}},
                      "b": {"properties": {"a": {"$ref": "#/$defs/a"}}}},
            "properties": {"x": {"$ref": "#/$defs/b"}, "y": {"anyOf": [{"$ref": "#/$defs/a"}, {}]}},
        })
    };
    let expected = "TYPE_CHANGED #/properties/x/properties/a/properties/leaf";
    assert_eq!(verdict(&ring("string"), &ring("null")), expected);
}

#[test]
fn long_chains_and_definitions_that_double_are_compared_pair_by_pair() {
    let top = |leaf| tower(of(leaf), 2000, |below| json!({"properties": {"a": below, "b": below}}));
    assert_eq!(verdict(&top("integer"), &top("number")), "");
    assert_ne!(verdict(&top("number"), &top("integer")), "");
}

#[test]
fn a_comparison_that_would_take_too_long_is_refused() {
    let choices = |from| json!({"anyOf": (from..from + 2000).map(|n| json!({"required": [format!("p{n}")]})).collect::<Value>()});
    assert_eq!(verdict(&choices(0), &choices(0)), "");
    assert_eq!(verdict(&choices(0), &choices(2000)), "TOO_COMPLEX #");
}
