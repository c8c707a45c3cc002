use super::*;

#[test]
fn a_schema_has_one_id_in_every_subject_and_however_it_is_laid_out() {
    let mut story = Story::new();
    assert_eq!(story.register("a", json!({"schema": "{ \"type\" : \"string\" }"})), Ok((1, 1)));
    assert_eq!(story.register("a", json!({"schema": "\"string\"", "metadata": null, "new": 1})), Ok((1, 1)));
    assert_eq!(story.register("b", record(&["x"])), Ok((2, 1)));
    assert_eq!(story.register("c", json!({"schema": "\"string\"", "id": -1, "version": 0})), Ok((1, 1)));

    let document = story.by_id(1).unwrap();
    assert_eq!(document["schema"], "\"string\"");
    // The MD5 of that text.
    assert_eq!(document["guid"], "095d71cf-1255-6b9d-5e33-0ad575b3df5d");
    assert_eq!(story.log.len(), 3);
}

#[test]
fn each_level_looks_in_its_directions_and_as_far_back_as_it_says() {
    let accepts = |level: &str, earlier: &[&[&str]], new: &[&str]| {
        let mut story = Story::new();
        story.configure(None, json!({"compatibilityLevel": "NONE"})).unwrap();
        earlier.iter().for_each(|fields| _ = story.register("s", record(fields)).unwrap());
        story.configure(Some("s"), json!({"compatibilityLevel": level})).unwrap();
        let check =
            Request::Check { subject: "s".into(), against: None, draft: draft(record(new)), verbose: false };
        let foretold = story.ask(check).unwrap()["is_compatible"].clone();
        let accepted = story.register("s", record(new)).is_ok();
        assert_eq!(foretold, accepted);
        accepted
    };
    // A required field is added, one is removed, and then the same by way of a default.
    for (level, expected) in [
        ("NONE", [true, true, true, true]),
        ("BACKWARD", [false, true, true, true]),
        ("BACKWARD_TRANSITIVE", [false, true, false, true]),
        ("FORWARD", [true, false, true, true]),
        ("FORWARD_TRANSITIVE", [true, false, true, false]),
        ("FULL", [false, false, true, true]),
        ("FULL_TRANSITIVE", [false, false, false, false]),
    ] {
        let verdicts = [
            accepts(level, &[&["a"]], &["a", "b"]),
            accepts(level, &[&["a", "b"]], &["a"]),
            accepts(level, &[&["a"], &["a", "b?"]], &["a", "b"]),
            accepts(level, &[&["a", "b"], &["a", "b?"]], &["a"]),
        ];
        assert_eq!(verdicts, expected, "{level}");
    }
}

#[test]
fn a_refusal_names_the_field_the_version_and_the_level() {
    let mut story = Story::new();
    story.register("s", record(&["a"])).unwrap();

    let error = story.register("s", record(&["a", "price"])).unwrap_err();

    assert_eq!(error.code(), 409);
    assert!(
        ["price", "version 1", "BACKWARD"].iter().all(|part| error.to_string().contains(part)),
        "{error}"
    );
}

#[test]
fn only_versions_of_one_compatibility_group_must_agree_and_metadata_carries_over() {
    let mut story = Story::new();
    let major = |number: &str| json!({"metadata": {"properties": {"major": number}}});
    story.configure(None, json!({"compatibilityGroup": "major"})).unwrap();
    story.register("s", with(record(&["a"]), major("1"))).unwrap();

    assert_eq!(code(story.register("s", record(&["b"]))), 409);
    assert_eq!(story.register("s", with(record(&["b"]), major("2"))), Ok((2, 2)));
    assert_eq!(story.register("s", record(&["b", "c?"])), Ok((3, 3)));
    assert_eq!(story.by_id(3).unwrap()["metadata"], major("2")["metadata"]);
    assert_eq!(story.register("s", record(&["a"])), Ok((1, 1)), "a serializer knows no metadata");
    assert_eq!(story.register("s", major("3")), Ok((4, 4)));
}

#[test]
fn normalizing_makes_one_of_schemas_that_differ_in_order() {
    let mut story = Story::new();
    let json = |text: &str| json!({"schemaType": "JSON", "schema": text});
    story.register("s", json(r#"{"type":"string","maxLength":3}"#)).unwrap();
    let reordered = json(r#"{"maxLength":3,"type":"string"}"#);
    let look_up = |normalize| Request::LookUp {
        subject: "s".into(),
        draft: draft(reordered.clone()),
        normalize,
        shown: Shown::Live,
        form: Form::Text,
    };

    assert_eq!(code(story.ask(look_up(false))), 40403);
    assert_eq!(story.ask(look_up(true)).unwrap()["id"], 1);
    story.configure(None, json!({"normalize": true})).unwrap();
    assert_eq!(story.register("s", reordered), Ok((1, 1)));
}

#[test]
fn a_reference_must_exist_and_the_latest_is_pinned() {
    let mut story = Story::new();
    assert_eq!(code(story.register("s", holder("held", 1))), 42201);
    story.register("held", record(&["a"])).unwrap();
    story.register("held", record(&["a", "b?"])).unwrap();

    assert_eq!(story.register("s", holder("held", -1)), Ok((3, 1)));

    assert_eq!(story.by_id(3).unwrap()["references"][0]["version"], 2);
    let resolved: Resolved =
        serde_json::from_value(story.ask(Request::Resolve(SchemaId::Id(3))).unwrap()).unwrap();
    assert_eq!(resolved.subjects, ["s"]);
    assert_eq!(
        resolved.parse(&story.limits).unwrap().to_json(&[2, 4]).unwrap(),
        json!({"held": {"a": 1, "b": 2}})
    );
}

#[test]
fn an_import_keeps_ids_versions_and_text_and_overwrites_nothing() {
    let mut story = Story::new();
    let at = |schema, id: i32, version: i32| with(schema, json!({"id": id, "version": version}));
    story.register("old", record(&["z"])).unwrap();
    assert_eq!(code(story.register("s", at(record(&["a"]), 40, 7))), 42205);
    assert_eq!(code(story.set_mode(None, Mode::Import, false)), 42205);
    story.set_mode(Some("s"), Mode::Import, false).unwrap();

    assert_eq!(story.register("s", at(record(&["a"]), 40, 7)), Ok((40, 7)));
    assert_eq!(story.register("s", at(record(&["a"]), 40, 7)), Ok((40, 7)));
    assert_eq!(story.register("s", at(json!({"schema": " \"int\""}), 30, 2)), Ok((30, 2)));
    assert_eq!(story.by_id(30).unwrap()["schema"], " \"int\"");
    for refused in [record(&["b"]), at(record(&["b"]), 1, 8), at(record(&["b"]), 41, 7)] {
        assert_eq!(code(story.register("s", refused)), 42205);
    }
    story.delete_version("s", 2, false).unwrap();
    assert_eq!(code(story.register("s", at(record(&["b"]), 41, 2))), 42205, "id 30 must stay readable");

    story.set_mode(Some("s"), Mode::ReadWrite, false).unwrap();
    assert_eq!(story.register("s", record(&["a", "b?"])), Ok((41, 8)));
}

#[test]
fn the_highest_id_and_version_end_in_a_refusal() {
    let mut story = Story::new();
    story.set_mode(None, Mode::Import, false).unwrap();
    story.register("s", with(record(&[]), json!({"id": i32::MAX, "version": i32::MAX}))).unwrap();
    story.set_mode(None, Mode::ReadWrite, false).unwrap();

    assert_eq!(code(story.register("s", record(&["a?"]))), 42205);
    assert_eq!(code(story.register("t", record(&["a?"]))), 42205);
    assert!(story.delete("s", false).is_ok());
}

#[test]
fn a_read_only_subject_still_tells_serializers_their_ids() {
    let mut story = Story::new();
    story.register("s", record(&["a"])).unwrap();
    story.set_mode(None, Mode::ReadOnly, false).unwrap();

    assert_eq!(story.register("s", record(&["a"])), Ok((1, 1)));
    assert_eq!(code(story.register("s", record(&[]))), 42205);
    assert_eq!(code(story.delete("s", false)), 42205);
    assert_eq!(code(story.configure(Some("s"), json!({"normalize": true}))), 42205);

    story.set_mode(Some("s"), Mode::ReadWrite, false).unwrap();
    assert_eq!(story.register("s", record(&[])), Ok((2, 2)));
    story.set_mode(None, Mode::ReadOnlyOverride, false).unwrap();
    assert_eq!(code(story.register("s", record(&["c?"]))), 42205);
}

#[test]
fn a_full_registry_refuses_to_grow_but_keeps_what_it_has_usable() {
    let mut story = Story::new();
    story.register("s", record(&["a", "b", "c"])).unwrap();
    story.limits.max_bytes = 100;
    assert_eq!(story.register("s", record(&["a"])), Ok((2, 2)), "the first version is over the limit now");

    story.capacity.max_versions = 1;
    assert_eq!(story.register("t", record(&[])), Err(Error::TooManyVersions(1)));
    story.capacity.max_bytes = 1;
    assert_eq!(story.configure(Some("t"), json!({"normalize": true})), Err(Error::Full(1)));
    assert!(story.delete("s", false).and(story.delete("s", true)).is_ok());
}

#[test]
fn a_byte_order_mark_and_windows_line_ends_make_no_other_schema() {
    let texts =
        [("AVRO", "// Text\n\"string\"\n"), ("JSON", "{\n}\n"), ("PROTOBUF", "// Text\nmessage M {\n}\n")];
    for (format, text) in texts {
        let mut story = Story::new();
        for text in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text.to_owned()] {
            assert_eq!(
                story.register("s", json!({"schemaType": format, "schema": text})),
                Ok((1, 1)),
                "{format}"
            );
        }
    }
}

#[test]
fn a_protobuf_file_that_declares_nothing_is_refused() {
    // The second is Base64 for a field that no descriptor has.
    for text in ["// message M {}", "eAB4AHgA"] {
        assert_eq!(
            code(Story::new().register("s", json!({"schemaType": "PROTOBUF", "schema": text}))),
            42201
        );
    }
}

#[test]
fn a_wrong_default_is_refused_only_in_a_new_version_that_is_normalized() {
    let mut story = Story::new();
    let fields = json!([{"name": "a", "type": "string", "default": null}]);
    let wrong = json!({"schema": json!({"type": "record", "name": "R", "fields": fields}).to_string()});
    assert_eq!(story.register("s", wrong.clone()), Ok((1, 1)));

    story.configure(None, json!({"normalize": true})).unwrap();

    assert_eq!(story.register("s", wrong.clone()), Ok((1, 1)));
    assert!(story.register("t", wrong.clone()).unwrap_err().to_string().contains("the default of R.a"));
    let check = Request::Check { subject: "t".into(), against: None, draft: draft(wrong), verbose: false };
    assert_eq!(code(story.ask(check)), 42201);
}

#[test]
fn a_schema_without_its_type_is_told_what_it_was_taken_for() {
    let error = Story::new().register("s", json!({"schema": "message M {}"})).unwrap_err().to_string();
    assert!(error.starts_with("Invalid schema: with schemaType AVRO, the schema is not JSON"), "{error}");
}
