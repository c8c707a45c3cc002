//! Schemas that between them use most of each format.

use std::sync::LazyLock;

use ottla_registry::schema::{Format, Schema};
use serde_json::Value;

pub(super) struct Sample {
    pub schema: Schema,
    /// It fits the schema.
    pub value: Value,
    pub others: &'static [&'static str],
}

fn sample(format: Format, schema: &str, value: &str, others: &'static [&'static str]) -> Sample {
    others.iter().for_each(|text| drop(super::parse(format, text).unwrap()));
    Sample {
        schema: super::parse(format, schema).unwrap(),
        value: serde_json::from_str(value).unwrap(),
        others,
    }
}

pub(super) static AVRO: LazyLock<Sample> = LazyLock::new(|| {
    let schema = r#"{"type": "record", "name": "Order", "namespace": "shop", "aliases": ["Old"], "fields": [
        {"name": "id", "type": {"type": "long", "logicalType": "timestamp-millis"}, "default": 0},
        {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW", "PAID"], "default": "NEW"}},
        {"name": "lines", "type": {"type": "map", "values": {"type": "array", "items": ["int", "double", "bytes"]}}},
        {"name": "mark", "type": {"type": "fixed", "name": "Mark", "size": 2}, "aliases": ["sign"]},
        {"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2}},
        {"name": "gaps", "type": {"type": "array", "items": "null"}, "order": "ignore"},
        {"name": "next", "type": ["null", "Order", "string", "boolean", "float"], "default": null}]}"#;
    let value = r#"{"id": 7, "state": "PAID", "lines": {"tea": [{"int": 2}, {"double": 0.5}]}, "mark": "ab",
        "price": 1.25, "gaps": [null], "next": {"string": "é"}}"#;
    let others = &[r#""string""#, r#"["null", {"type": "record", "name": "a.B", "doc": "", "fields": []}]"#];
    sample(Format::Avro, schema, value, others)
});

pub(super) static PROTOBUF: LazyLock<Sample> = LazyLock::new(|| {
    let schema = r#"syntax = "proto3"; package shop;
        import "google/protobuf/any.proto"; import "google/protobuf/timestamp.proto";
        message Order {
          message Line { sint32 count = 1; repeated double prices = 2; fixed32 shelf = 3; }
          State state = 1; google.protobuf.Timestamp at = 2; optional string note = 3 [json_name = "remark"];
          map<string, Line> lines = 4; oneof payer { bytes card = 5; int64 account = 6; }
          Order next = 7; google.protobuf.Any extra = 8; reserved 9 to 11; reserved "old";
        }
        enum State { NEW = 0; PAID = 1; }"#;
    let value = r#"{"state": "PAID", "at": "2026-01-01T00:00:00Z", "remark": "é", "account": "7", "next": {},
        "lines": {"tea": {"count": -2, "prices": [0.5], "shelf": 1}}}"#;
    let others = &[
        r#"syntax = "proto2"; message A { required int32 id = 1 [default = -1]; extensions 100 to max;
           repeated group Part = 2 { optional bytes mark = 3 [default = "\377"]; } }
           extend A { optional string origin = 100; }"#,
        r#"syntax = "proto3"; option java_package = "a.b"; message A { repeated bool b = 1 [packed = false]; }
           enum E { option allow_alias = true; X = 0; Y = 0; } service S { rpc Pay (stream A) returns (A); }"#,
    ];
    sample(Format::Protobuf, schema, value, others)
});

pub(super) static JSON: LazyLock<Sample> = LazyLock::new(|| {
    let schema = r##"{"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Order", "type": "object",
        "required": ["id"], "$defs": {"price": {"type": "number", "exclusiveMinimum": 0, "multipleOf": 0.25}},
        "properties": {"id": {"type": "integer", "maximum": 1000}, "next": {"$ref": "#"},
          "note": {"type": ["string", "null"], "pattern": "^[a-zé]+\\d*$", "maxLength": 9},
          "lines": {"prefixItems": [{"const": 1}], "items": {"$ref": "#/$defs/price"}, "uniqueItems": true},
          "payer": {"oneOf": [{"enum": ["cash", 7]}, {"type": "object", "minProperties": 1}]}},
        "patternProperties": {"^x-": true}, "unevaluatedProperties": false}"##;
    let value =
        r#"{"id": 7, "note": "é1", "lines": [1, 0.5], "payer": "cash", "next": {"id": 8}, "x-a": []}"#;
    let others = &[
        r##"{"$schema": "http://json-schema.org/draft-07/schema#", "$id": "urn:a", "if": {"required": ["id"]},
            "then": {"not": {"maxProperties": 1}}, "else": false, "dependencies": {"id": ["note"]},
            "propertyNames": {"minLength": 1}, "additionalProperties": {"items": [{}], "additionalItems": true}}"##,
        r##"{"$schema": "https://json-schema.org/draft/2020-12/schema", "$dynamicAnchor": "a",
            "allOf": [{"anyOf": [{"contains": {"$dynamicRef": "#a"}, "minContains": 2}, {"format": "date"}]}]}"##,
    ];
    sample(Format::Json, schema, value, others)
});
