//! Schemas that are wrong, or that would cost the parser or the linker too much.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};

use super::{LEGACY, ORDER, parse, proto3, try_parse};

#[track_caller]
fn assert_refused(text: &str, reason: &str) {
    let error = try_parse(text, &[]).unwrap_err().to_string();
    assert!(error.contains(reason), "{error}");
}

#[test]
fn mistakes_are_named() {
    assert_refused("syntax = 'proto3';\nmessage M { int32 a 1; }", "line 2:21: expected '='");
    assert_refused("nonsense", "line 1:1: expected");
    assert_refused(&proto3("message M { Missing a = 1; }"), "'Missing' is not defined");
    assert_refused(&proto3("message M { int32 a = 1; bool b = 1; }"), "'1' is already used");
    assert_refused(&proto3("message M { reserved 1 to 5; int32 a = 2; }"), "M.a has the reserved number 2");
    assert_refused(&proto3("message M { option map_entry = true; }"), "M is marked as a map entry");
    assert_refused("edition = '2023'; message M {}", "editions are not supported");
    assert_refused(&BASE64_STANDARD.encode(b"\x62\x08editions"), "editions are not supported");
}

#[test]
fn an_import_is_not_looked_for_on_the_disk() {
    assert_refused("import 'Cargo.toml';", "the import \"Cargo.toml\" is not built in; register it");
}

#[test]
fn a_reference_cannot_import_itself_and_its_errors_carry_its_name() {
    let error = try_parse("import 'a.proto';", &[("a.proto", "import public 'a.proto';")]).unwrap_err();
    assert!(error.to_string().starts_with("in the reference \"a.proto\": the import"), "{error}");
}

#[test]
fn nesting_and_names_are_limited_before_the_parser_runs() {
    let messages = |levels| "message M {".repeat(levels) + &"}".repeat(levels);
    parse(&messages(31));
    assert_refused(&messages(32), "more than 31 levels deep");
    assert_refused(&format!("option (o) = {{ {} }};", "a <".repeat(50_000)), "more than 31 levels deep");
    assert_refused(&format!("option (o){} = 1;", " . /**/ (a)".repeat(100)), "64 parts");
    assert_refused(&format!("extend {} {{}}", "A".repeat(600)), "512 bytes");
    assert_refused(&format!("package {0}; message {0} {{}}", "A".repeat(300)), "512 bytes");
    let ranges = "1, 2, 3, 4, 5, 6, 7, 8, 9";
    assert_refused(&format!("message M {{ extensions {ranges} [(o) = 1]; }}"), "8 ranges with options");
    parse(&format!("// {0}\n/* {0} */ option java_package = '\\'{0}';", "{".repeat(100)));
}

#[test]
fn diamonds_of_public_imports_are_linked_in_no_time() {
    let imports = |count| (0..count).map(|at| format!("import public 'f{at}';")).collect::<String>();
    let files: Vec<_> = (0..60).map(|at| (format!("f{at}"), imports(at))).collect();
    let references: Vec<_> = files.iter().map(|(name, text)| (&**name, &**text)).collect();
    assert!(try_parse(&imports(60), &references).is_ok());
}

#[test]
fn options_are_never_read_by_a_schemas_own_idea_of_them() {
    let own = "package google.protobuf; message MessageOptions { repeated int32 map_entry = 7; }";
    assert_refused(&proto3(&format!("{own} message M {{ map<int32, int32> m = 1; }}")), "declared again");
    let own = "message google { message protobuf { message FileOptions { int32 number = 1; } } }";
    assert!(parse(&proto3(&format!("option number = 5; {own}"))).canonical().contains("option number = 5;"));
}

#[test]
fn a_damaged_schema_is_refused_or_has_forms_that_parse() {
    let texts = [ORDER, LEGACY].map(|text| text.as_bytes().to_vec());
    let descriptors =
        [ORDER, LEGACY].map(|it| BASE64_STANDARD.decode(parse(it).serialized().unwrap()).unwrap());
    // A byte is replaced by another of the same schema, which keeps many of them valid.
    let damage = prop::collection::vec(any::<(prop::sample::Index, prop::sample::Index)>(), 1..3);
    let seeded = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut runner = TestRunner::new_with_rng(ProptestConfig::with_cases(200), seeded);
    let outcome = runner.run(&(0..2_usize, any::<bool>(), damage), |(which, is_text, damage)| {
        let mut bytes = if is_text { &texts } else { &descriptors }[which].clone();
        for (to, from) in damage {
            *to.get_mut(&mut bytes) = *from.get(&bytes);
        }
        let text =
            if is_text { String::from_utf8_lossy(&bytes).into() } else { BASE64_STANDARD.encode(bytes) };
        if let Ok(schema) = try_parse(&text, &[]) {
            let stored = parse(schema.canonical());
            prop_assert_eq!(stored.canonical(), schema.canonical());
            prop_assert_eq!(parse(&schema.normalized()).can_read(&schema), []);
        }
        Ok(())
    });
    outcome.unwrap();
}
