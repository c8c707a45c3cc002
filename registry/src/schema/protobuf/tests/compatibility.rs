//! Confluent's verdicts on whether a new schema can read what an old one wrote.

use super::{parse, proto3, try_parse};

const FINE: &str = "";

/// The old fields of `M`, the new ones, and the reasons against the change.
#[rustfmt::skip]
const PROTO3_FIELDS: &[(&str, &str, &str)] = &[
    ("int32 a = 1;", "int32 a = 1; string b = 2;", FINE),
    ("int32 a = 1; string b = 2;", "int32 a = 1;", FINE),
    ("int32 a = 1;", "int32 renamed = 1;", FINE),
    ("int32 a = 1;", "string a = 2;", FINE),
    ("int32 a = 1;", "reserved 1;", FINE),
    ("int32 a = 1;", "optional int32 a = 1;", FINE),
    ("int32 a = 1;", "int64 a = 1;", FINE),
    ("uint64 a = 1;", "bool a = 1;", FINE),
    ("uint32 a = 1;", "E a = 1;", FINE),
    ("E a = 1;", "int64 a = 1;", FINE),
    ("E a = 1;", "F a = 1; enum F { OTHER = 0; }", FINE),
    ("sint32 a = 1;", "sint64 a = 1;", FINE),
    ("string a = 1;", "bytes a = 1;", FINE),
    ("fixed32 a = 1;", "sfixed32 a = 1;", FINE),
    ("sfixed64 a = 1;", "fixed64 a = 1;", FINE),
    ("int32 a = 1;", "string a = 1;", "FIELD_SCALAR_KIND_CHANGED at M.a"),
    ("int32 a = 1;", "sint32 a = 1;", "FIELD_SCALAR_KIND_CHANGED at M.a"),
    ("float a = 1;", "double a = 1;", "FIELD_SCALAR_KIND_CHANGED at M.a"),
    ("fixed32 a = 1;", "float a = 1;", "FIELD_SCALAR_KIND_CHANGED at M.a"),
    ("fixed32 a = 1;", "fixed64 a = 1;", "FIELD_SCALAR_KIND_CHANGED at M.a"),
    ("E a = 1;", "string a = 1;", "FIELD_SCALAR_KIND_CHANGED at M.a"),
    ("bytes a = 1;", "A a = 1;", "FIELD_KIND_CHANGED at M.a"),
    ("A a = 1;", "E a = 1;", "FIELD_KIND_CHANGED at M.a"),
    ("A a = 1;", "B a = 1;", "FIELD_NAMED_TYPE_CHANGED at M.a"),
    ("A a = 1;", ".A a = 1;", FINE),
    ("M next = 1;", "M next = 1; M other = 2;", FINE),
    ("string a = 1;", "repeated string a = 1;", FINE),
    ("repeated A a = 1;", "A a = 1;", FINE),
    ("int32 a = 1;", "repeated int32 a = 1;", "FIELD_NUMERIC_LABEL_CHANGED at M.a"),
    ("repeated double a = 1;", "optional double a = 1;", "FIELD_NUMERIC_LABEL_CHANGED at M.a"),
    ("map<string, int32> a = 1;", "map<string, int64> renamed = 1;", FINE),
    ("map<string, A> a = 1;", "", FINE),
    ("map<string, int32> a = 1;", "map<int32, int32> a = 1;", "FIELD_SCALAR_KIND_CHANGED at M.a"),
    ("map<string, A> a = 1;", "map<string, B> a = 1;", "FIELD_NAMED_TYPE_CHANGED at M.a"),
    ("map<string, A> a = 1;", "repeated A a = 1;", "FIELD_KIND_CHANGED at M.a"),
    ("int32 a = 1;", "oneof o { int32 a = 1; string b = 2; }", FINE),
    ("oneof o { int32 a = 1; }", "oneof o { int32 a = 1; string b = 2; }", FINE),
    ("oneof o { int32 a = 1; string b = 2; }", "oneof renamed { int32 a = 1; string b = 2; }", FINE),
    ("oneof o { int32 a = 1; string b = 2; }", "oneof o { int32 a = 1; } string b = 2;", FINE),
    ("oneof o { int32 a = 1; string b = 2; }", "", FINE),
    ("oneof o { int32 a = 1; string b = 2; }", "oneof o { int32 a = 1; }", "ONEOF_FIELD_REMOVED at M.b"),
    ("oneof o { int32 a = 1; }", "oneof p { string a = 1; }", "FIELD_SCALAR_KIND_CHANGED at M.a"),
    ("int32 a = 1; optional bool b = 2;", "oneof o { int32 a = 1; bool b = 2; }", "MULTIPLE_FIELDS_MOVED_TO_ONEOF at M.o"),
    ("oneof o { int32 a = 1; } bool b = 2;", "oneof o { int32 a = 1; bool b = 2; }", "FIELD_MOVED_TO_EXISTING_ONEOF at M.o"),
    ("oneof o { int32 a = 1; } oneof p { bool b = 2; }", "oneof o { int32 a = 1; bool b = 2; }", "FIELD_MOVED_TO_EXISTING_ONEOF at M.o"),
    ("message N { int32 a = 1; }", "message N { string a = 1; }", "FIELD_SCALAR_KIND_CHANGED at M.N.a"),
    ("message N {}", "", "MESSAGE_REMOVED at M.N"),
    ("int32 a = 1; A b = 2;", "bytes a = 1; B b = 2;", "FIELD_SCALAR_KIND_CHANGED at M.a, FIELD_NAMED_TYPE_CHANGED at M.b"),
];

#[rustfmt::skip]
const PROTO2_FIELDS: &[(&str, &str, &str)] = &[
    ("required int32 a = 1;", "required int64 a = 1; optional string b = 2;", FINE),
    ("optional int32 a = 1 [default = 1];", "optional int32 a = 1 [default = 2];", FINE),
    ("", "required int32 a = 1;", "REQUIRED_FIELD_ADDED at M.a"),
    ("optional string a = 1;", "required string a = 1;", "REQUIRED_FIELD_ADDED at M.a"),
    ("required int32 a = 1;", "", "REQUIRED_FIELD_REMOVED at M.a"),
    ("required string a = 1;", "optional string a = 1;", FINE),
    ("required int32 a = 1;", "optional int32 a = 1;", "FIELD_NUMERIC_LABEL_CHANGED at M.a"),
    ("optional group G = 1 {}", "message G {} optional G g = 1;", "FIELD_KIND_CHANGED at M.g"),
];

#[rustfmt::skip]
const FILES: &[(&str, &str, &str)] = &[
    ("message A {}", "message A {} message B {}", FINE),
    ("message A {} message B {}", "message B {} message A {}", FINE),
    ("message A {} message B {}", "message A {}", "MESSAGE_REMOVED at B"),
    ("message A {}", "message Renamed {}", "MESSAGE_REMOVED at A"),
    ("package p; message A { A a = 1; }", "package q; message A { A a = 1; }", "PACKAGE_CHANGED at package"),
    ("enum E { X = 0; Y = 1; }", "enum E { RENAMED = 0; Z = 2; }", FINE),
    ("message A {} enum E { X = 0; }", "message A {}", FINE),
    ("message A {} service S { rpc Call (A) returns (A); }", "option java_package = 'x'; message A {}", FINE),
];

fn assert_verdicts(cases: &[(&str, &str, &str)], file: impl Fn(&str) -> String) {
    for &(old, new, expected) in cases {
        let reasons = parse(&file(new)).can_read(&parse(&file(old)));
        let reasons: Vec<_> = reasons.iter().map(|it| format!("{} at {}", it.kind, it.path)).collect();
        assert_eq!(reasons.join(", "), expected, "from `{old}` to `{new}`");
    }
}

#[test]
fn changes_to_proto3_fields_get_confluents_verdicts() {
    let others = "message A {} message B {} enum E { ZERO = 0; }";
    assert_verdicts(PROTO3_FIELDS, |fields| proto3(&format!("message M {{ {fields} }} {others}")));
}

#[test]
fn changes_to_proto2_fields_get_confluents_verdicts() {
    assert_verdicts(PROTO2_FIELDS, |fields| format!("message M {{ {fields} }}"));
}

#[test]
fn changes_to_files_get_confluents_verdicts() {
    assert_verdicts(FILES, proto3);
}

#[test]
fn a_change_inside_an_imported_message_is_named() {
    let with = |fields| {
        let imported = proto3(&format!("package base; message Id {{ {fields} }}"));
        try_parse(&proto3("import 'id.proto'; message M { base.Id id = 1; }"), &[("id.proto", &imported)])
            .unwrap()
    };
    assert_eq!(with("int64 value = 1; bool more = 2;").can_read(&with("int32 value = 1;")), []);
    assert_eq!(
        with("string value = 1;").can_read(&with("int32 value = 1;"))[0].to_string(),
        "FIELD_SCALAR_KIND_CHANGED at base.Id.value: field 1 holds string for the reader and int32 for the writer"
    );
}
