use super::*;

const KEY: &str = r#"{"keytype":"SCHEMA","subject":"s","version":1,"magic":1}"#;

fn stored(id: i32, schema: &str) -> Option<Value> {
    Some(json!({"subject": "s", "version": 1, "id": id, "schema": schema, "deleted": false}))
}

#[test]
fn records_are_in_confluents_formats() {
    let mut story = Story::new();
    story.register("s", json!({"schema": "\"int\""})).unwrap();
    story.configure(None, json!({"compatibilityLevel": "FULL"})).unwrap();
    story.set_mode(Some("s"), Mode::ReadWrite, false).unwrap();
    story.delete("s", false).unwrap();

    let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap();
    let lines: Vec<_> =
        story.log.iter().flat_map(|it| [text(&it.key), text(it.value.as_ref().unwrap())]).collect();
    assert_eq!(
        lines,
        [
            KEY,
            r#"{"subject":"s","version":1,"id":1,"schemaType":"AVRO","schema":"\"int\"","deleted":false}"#,
            r#"{"keytype":"CONFIG","magic":0}"#,
            r#"{"compatibilityLevel":"FULL"}"#,
            r#"{"keytype":"MODE","subject":"s","magic":0}"#,
            r#"{"subject":"s","mode":"READWRITE"}"#,
            r#"{"keytype":"DELETE_SUBJECT","subject":"s","magic":0}"#,
            r#"{"subject":"s","version":1}"#,
        ]
    );
}

#[test]
fn another_registrys_schemas_are_found_in_our_own_layout_and_nothing_is_changed() {
    let mut story = Story { is_foreign: true, ..Story::new() };
    story.write(r#"{"keytype":"NOOP","magic":0}"#, None).unwrap();
    story.write(KEY, stored(7, "{\"type\": \"int\"}")).unwrap();
    let config = Some(json!({"compatibilityLevel": "FULL", "validateFields": false}));
    story.write(r#"{"subject":null,"magic":0,"keytype":"CONFIG"}"#, config).unwrap();

    assert_eq!(story.register("s", json!({"schema": "\"int\""})), Ok((7, 1)));
    assert_eq!(
        story.ask(Request::Config { scope: None, or_global: false }),
        Ok(json!({"compatibilityLevel": "FULL"}))
    );
    assert_eq!(story.ask(Request::Mode { scope: None, or_global: false }), Ok(json!({"mode": "READONLY"})));
    assert_eq!(story.register("t", record(&[])), Err(Error::Foreign));
    assert_eq!(story.delete("s", false), Err(Error::Foreign));
    assert_eq!(story.set_mode(None, Mode::ReadWrite, true), Err(Error::Foreign));
}

#[test]
fn a_deletion_survives_compaction_though_another_registry_spelled_the_key() {
    let mut story = Story::new();
    story.write(r#"{"subject":"s","version":1,"magic":1,"keytype":"SCHEMA"}"#, stored(7, "\"int\"")).unwrap();

    story.delete_version("s", 1, false).and(story.delete_version("s", 1, true)).unwrap();

    assert_eq!(loaded(story.compacted()).version_count(), 0);
}

#[test]
fn an_id_that_another_registry_has_deleted_is_recorded_once() {
    let mut story = Story::new();
    story.write(KEY, stored(7, "\"int\"")).and(story.write(KEY, None)).unwrap();

    story.log.extend(story.registry.keep_highest_id());

    assert_eq!(story.registry.keep_highest_id(), None);
    assert_eq!(loaded(story.compacted()).next_id(), Some(8));
}

#[test]
fn an_unreadable_record_changes_nothing() {
    let mut story = Story::new();
    story.write(KEY, stored(1, "\"int\"")).unwrap();
    let before = summary(&story.registry);

    for (key, value) in [
        ("", None),
        ("[]", None),
        (r#"{"keytype":"SCHEMA","subject":"s"}"#, None),
        (KEY, Some(json!({"id": "one"}))),
        (r#"{"keytype":"MODE"}"#, Some(json!([]))),
        (&KEY.replace("\"s\"", "\"t\""), stored(1, "\"long\"")),
        (&KEY.replace("\"s\"", "\":.other:s\""), stored(2, "\"long\"")),
    ] {
        assert!(story.write(key, value).is_err(), "{key}");
    }

    assert_eq!(summary(&story.registry), before);
}

#[test]
fn a_cycle_of_references_ends() {
    let mut story = Story::new();
    story.write(KEY, Some(with(holder("s", 1), json!({"id": 1})))).unwrap();

    let resolved = story.ask(Request::Resolve(SchemaId::Id(1))).unwrap();

    assert_eq!(resolved["references"].as_array().unwrap().len(), 1);
    assert!(story.delete_version("s", 1, false).is_ok());
}

#[test]
fn the_id_of_a_schema_that_cannot_be_read_is_not_given_again() {
    let mut story = Story::new();
    assert!(story.write(KEY, Some(json!({"id": 7, "schemaType": "XML", "schema": "<a/>"}))).is_err());

    assert_eq!(story.register("s", record(&[])), Ok((8, 1)));
}

#[test]
fn a_huge_list_of_schemas_takes_several_pages() {
    let mut story = Story::new();
    // Spaces in a record count as its bytes, and are quick to read.
    let value = stored(1, "\"int\"").unwrap().to_string() + &" ".repeat(8 << 20);
    for subject in 0..8 {
        let key = KEY.replace("\"s\"", &format!("\"{subject}\""));
        story.registry.replay(key.as_bytes(), Some(value.as_bytes())).unwrap();
    }
    let list =
        |limit| Request::Schemas { listing: Listing { limit, ..Listing::default() }, latest_only: false };

    assert!(story.ask(list(None)).unwrap_err().to_string().contains("limit and offset"));
    assert_eq!(story.ask(list(Some(7))).unwrap().as_array().unwrap().len(), 7);
}
