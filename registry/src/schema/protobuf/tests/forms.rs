//! The canonical and normalized texts, and descriptors in both directions.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use prost::Message;
use prost_reflect::prost_types::FileDescriptorProto;

use super::{LEGACY, ORDER, parse, proto3, try_parse};
use crate::schema::Schema;

fn descriptor(schema: &Schema) -> FileDescriptorProto {
    FileDescriptorProto::decode(&BASE64_STANDARD.decode(schema.serialized().unwrap()).unwrap()[..]).unwrap()
}

#[test]
fn the_canonical_text_keeps_the_authors_order_and_names() {
    let expected = r#"syntax = "proto3";
package shop;

import "google/protobuf/timestamp.proto";
import "confluent/meta.proto";

option java_package = "com.example";

message Order {
  reserved 9 to 11;
  reserved 8;
  reserved "old";

  map<string, Line> lines = 4;
  optional string note = 3 [
    (confluent.field_meta) = {
      tags: "PII"
    },
    json_name = "remark"
  ];
  google.protobuf.Timestamp at = 2;
  State state = 1;

  oneof payer {
    string card = 6;
    int64 account = 5;
  }

  message Line {
    sint32 count = 1;
    repeated double prices = 2;
  }
}
message Receipt {}
enum State {
  NEW = 0;
  SENT = 2;
  PAID = 1;
}

service Shop {
  rpc Pay (stream Order) returns (Receipt) {
    option deprecated = true;
  };
}
"#;
    assert_eq!(parse(ORDER).canonical(), expected);
}

#[test]
fn the_normalized_text_is_in_order_and_has_full_names() {
    let schema = parse(
        "syntax = 'proto2'; package p; import 'google/type/date.proto'; import 'confluent/type/decimal.proto';
         message B { optional A a = 2; map<int32, google.type.Date> days = 1; }
         message A { reserved 5, 3; enum E { Z = 0; Y = 2; X = 1; } }",
    );
    let expected = r#"package p;

import "confluent/type/decimal.proto";
import "google/type/date.proto";

message B {
  map<int32, .google.type.Date> days = 1;
  optional .p.A a = 2;
}
message A {
  reserved 3;
  reserved 5;

  enum E {
    Z = 0;
    X = 1;
    Y = 2;
  }
}
"#;
    assert_eq!(schema.normalized(), expected);
}

#[test]
fn each_form_reads_back_as_the_same_schema() {
    for text in [ORDER, LEGACY] {
        let schema = parse(text);
        assert_eq!(parse(schema.canonical()).canonical(), schema.canonical());
        assert_eq!(parse(&schema.normalized()).canonical(), schema.normalized());
        assert_eq!(parse(&schema.serialized().unwrap()).normalized(), schema.normalized());
    }
}

#[test]
fn proto2_keeps_its_defaults_groups_and_custom_options() {
    let text = parse(&parse(LEGACY).serialized().unwrap()).canonical().to_owned();
    for part in [
        r#"optional string label = 2 [default = "é\n"];"#,
        r#"optional bytes mark = 3 [default = "\377\000"];"#,
        "repeated group Part = 5 {\n    required bool ok = 6;\n  }",
        "    (unit) = {\n      name: \"a\\\"b\",\n      scale: 0.1\n    },",
        "extensions 100 to max;",
        "extend .Reading {\n  optional string origin = 100;\n}",
    ] {
        assert!(text.contains(part), "no {part} in:\n{text}");
    }
}

#[test]
fn a_descriptor_keeps_the_places_of_its_messages_around_map_entries() {
    let declared = parse(&proto3("message M { map<string, int32> counts = 1; message Inner {} }"));
    assert_eq!(declared.record_name(b"\x04\x00\x00"), Some("M.Inner"));

    let mut compiled = descriptor(&declared);
    compiled.message_type[0].nested_type.reverse();
    let sent = parse(&BASE64_STANDARD.encode(compiled.encode_to_vec()));
    let stored = parse(sent.canonical());
    assert!(stored.canonical().contains("message CountsEntry {\n    option map_entry = true;"));
    assert_eq!(stored.record_name(b"\x04\x00\x02"), Some("M.Inner"));
    assert_eq!(descriptor(&stored), compiled);
    assert_eq!(stored.normalized(), declared.normalized());
}

#[test]
fn an_option_that_nothing_declares_is_kept_as_written() {
    let schema = parse(&proto3("message M { int32 a = 1 [(my.rule).range = { min: -1, name: 'x' }]; }"));
    assert!(schema.canonical().contains(r#"int32 a = 1 [(my.rule).range = { min : - 1 , name : "x" }];"#));
    assert_eq!(parse(schema.canonical()).canonical(), schema.canonical());
}

#[test]
fn references_are_text_or_descriptors_and_pass_on_their_public_imports() {
    let id = parse(&proto3("package base; message Id { string value = 1; }")).serialized().unwrap();
    let (inner, outer) = (proto3("import public 'id.proto';"), proto3("import public 'inner.proto';"));
    let references = [("id.proto", &*id), ("inner.proto", &inner), ("outer.proto", &outer)];
    let schema =
        try_parse(&proto3("import 'outer.proto'; message M { base.Id id = 1; }"), &references).unwrap();
    assert_eq!(descriptor(&schema).dependency, ["outer.proto"]);
    assert_eq!(try_parse(&inner, &references[..1]).unwrap().record_name(b"\0"), Some("base.Id"));
}

#[test]
fn the_files_that_serializers_never_register_are_built_in() {
    let google = "protobuf/any:Any protobuf/api:Api protobuf/descriptor:FileOptions protobuf/duration:Duration
        protobuf/empty:Empty protobuf/field_mask:FieldMask protobuf/source_context:SourceContext
        protobuf/struct:Struct protobuf/timestamp:Timestamp protobuf/type:Type protobuf/wrappers:BoolValue
        type/calendar_period:CalendarPeriod type/color:Color type/date:Date type/datetime:DateTime
        type/dayofweek:DayOfWeek type/decimal:Decimal type/expr:Expr type/fraction:Fraction type/interval:Interval
        type/latlng:LatLng type/localized_text:LocalizedText type/money:Money type/month:Month
        type/phone_number:PhoneNumber type/postal_address:PostalAddress type/quaternion:Quaternion
        type/timeofday:TimeOfDay";
    let confluent = "meta:Meta type/decimal:Decimal type/variant:Variant types/decimal:Decimal";
    for (owner, files) in [("google", google), ("confluent", confluent)] {
        for (file, name) in files.split_whitespace().map(|entry| entry.split_once(':').unwrap()) {
            let path = format!("{owner}/{file}");
            let package = path.rsplit_once('/').unwrap().0.replace('/', ".").replace("types", "type");
            let schema =
                parse(&proto3(&format!("import '{path}.proto'; message M {{ {package}.{name} it = 1; }}")));
            assert!(schema.normalized().contains(&format!(" .{package}.{name} it")));
        }
    }
}

#[test]
fn a_well_known_file_may_be_registered_and_referenced_like_any_other() {
    for name in ["google/protobuf/descriptor.proto", "google/protobuf/struct.proto"] {
        let file = prost_reflect::DescriptorPool::global().get_file_by_name(name).unwrap();
        let registered = parse(&BASE64_STANDARD.encode(file.encode_to_vec()));
        let user = proto3(&format!("import '{name}'; message M {{ map<string, string> tags = 1; }}"));
        assert!(try_parse(&user, &[(name, registered.canonical())]).is_ok());
    }
}

#[test]
fn every_file_that_serializers_take_for_granted_imports_with_no_reference() {
    let folders = [
        (
            "google/protobuf",
            "any api descriptor duration empty field_mask source_context struct timestamp type wrappers",
        ),
        (
            "google/type",
            "calendar_period color date datetime dayofweek decimal expr fraction interval latlng localized_text money \
             month phone_number postal_address quaternion timeofday",
        ),
        ("confluent", "meta type/decimal types/decimal type/variant"),
    ];
    for (folder, names) in folders {
        for import in names.split(' ').map(|name| format!("import \"{folder}/{name}.proto\";")) {
            assert!(parse(&proto3(&import)).canonical().contains(&import));
        }
    }
}
