mod compatibility;
mod forms;
mod payloads;
mod refusals;

use crate::schema::{Format, Limits, Referenced, Schema, SchemaError};

fn try_parse(text: &str, references: &[(&str, &str)]) -> Result<Schema, SchemaError> {
    let references: Vec<_> = references.iter().map(|&(name, text)| Referenced { name, text }).collect();
    Schema::parse(Format::Protobuf, text, &references, &Limits::default())
}

fn parse(text: &str) -> Schema {
    try_parse(text, &[]).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}

fn proto3(declarations: &str) -> String {
    format!("syntax = 'proto3'; {declarations}")
}

/// Most of what proto3 has, in no good order.
const ORDER: &str = r#"
    // An order.
    syntax = "proto3";
    package shop;
    import "google/protobuf/timestamp.proto";
    import "confluent/meta.proto";
    option java_package = "com.example";
    enum State { NEW = 0; SENT = 2; PAID = 1; }
    message Order {
      map<string, Line> lines = 4;
      message Line { sint32 count = 1; repeated double prices = 2; }
      oneof payer { string card = 6; int64 account = 5; }
      optional string note = 3 [(confluent.field_meta).tags = "PII", json_name = "remark"];
      google.protobuf.Timestamp at = 2; /* when */
      State state = 1;
      reserved 9 to 11, 8;
      reserved "old";
    }
    message Receipt {}
    service Shop { rpc Pay (stream Order) returns (Receipt) { option deprecated = true; } }
"#;

/// What only proto2 has.
const LEGACY: &str = r#"
    syntax = "proto2";
    import "google/protobuf/descriptor.proto";
    extend google.protobuf.FieldOptions { repeated Unit unit = 50000; }
    message Unit { optional string name = 1; optional float scale = 2; }
    message Reading {
      required int32 id = 1 [(unit) = { name: "a\"b" scale: 0.1 }, (unit) = { scale: 1e30 }];
      optional string label = 2 [default = "é\n"];
      optional bytes mark = 3 [default = "\377\0"];
      optional Level level = 4 [default = HIGH];
      repeated group Part = 5 { required bool ok = 6; }
      oneof source { group Probe = 7 { optional double depth = 8 [default = -inf]; } }
      extensions 100 to max;
      enum Level { option allow_alias = true; HIGH = 5; TOP = 5; LOW = -1; reserved 7 to max; }
    }
    extend Reading { optional string origin = 100; }
"#;
