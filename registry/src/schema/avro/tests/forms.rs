//! What parses, and the text that it is given back as.

use super::*;
use crate::schema::Referenced;

#[test]
fn the_canonical_form_is_the_java_librarys() {
    let text = r#"/* A licence. */ {
      "z": 1, "aliases": ["shop.Old", "other.Older"], "name": "shop.Order", "type": "record", "doc": "a // b \" \\",
      "fields": [ // The fields.
        {"type": {"type": "string"}, "name": "id", "order": "ascending"},
        {"tag": true, "aliases": ["s"], "order": "IGNORE", "default": "NEW", "doc": "", "name": "state",
         "type": {"default": "NEW", "symbols": ["NEW"], "name": "State", "namespace": "shop", "type": "enum"}},
        {"name": "was", "type": ["null", "shop.State"], "default": null},
        {"name": "hash", "type": {"size": 2, "type": "fixed", "name": "Hash", "namespace": ""}},
        {"name": "hashes", "type": {"values": {"type": "Hash"}, "type": "map"}},
        {"name": "at", "type": {"logicalType": "date", "type": "int"}}]}"#;
    let expected = concat!(
        r#"{"type":"record","name":"Order","namespace":"shop","doc":"a // b \" \\","fields":["#,
        r#"{"name":"id","type":"string"},"#,
        r#"{"name":"state","type":{"type":"enum","name":"State","symbols":["NEW"],"default":"NEW"},"#,
        r#""doc":"","default":"NEW","order":"ignore","aliases":["s"],"tag":true},"#,
        r#"{"name":"was","type":["null","State"],"default":null},"#,
        r#"{"name":"hash","type":{"type":"fixed","name":"Hash","namespace":"","size":2}},"#,
        r#"{"name":"hashes","type":{"type":"map","values":"Hash"}},"#,
        r#"{"name":"at","type":{"type":"int","logicalType":"date"}}],"z":1,"aliases":["Old","other.Older"]}"#,
    );
    assert_eq!(parse(text).unwrap().canonical(), expected);
    assert_eq!(parse(expected).unwrap().canonical(), expected);
    assert_eq!(parse(r#"{"type":"string"}"#).unwrap().canonical(), r#""string""#);
}

#[test]
fn normalizing_sorts_properties_and_aliases_behind_the_logical_type() {
    let text = r#"{"type":"fixed","name":"F","size":4,"doc":"","aliases":["Z","A"],
        "scale":2,"b":{"y":1,"x":2},"a":1,"precision":5,"logicalType":"decimal"}"#;
    let expected = concat!(
        r#"{"type":"fixed","name":"F","size":4,"logicalType":"decimal","precision":5,"scale":2,"#,
        r#""a":1,"b":{"x":2,"y":1},"aliases":["A","Z"]}"#
    );
    assert_eq!(parse(text).unwrap().normalized(), expected);
    assert_eq!(parse(expected).unwrap().canonical(), expected);
}

#[test]
fn referenced_types_are_used_by_name_and_stay_names() {
    let references = [
        Referenced { name: "geo.Zip", text: r#"{"type":"fixed","name":"geo.Zip","size":1}"# },
        Referenced {
            name: "geo.Address",
            text: r#"{"type":"record","name":"geo.Address","fields":[{"name":"zip","type":"Zip"}]}"#,
        },
    ];
    let text = r#"["null","geo.Address"]"#;
    let with = |references| Schema::parse(Format::Avro, text, references, &Limits::default());
    let schema = with(&references).unwrap();
    assert_eq!((schema.canonical(), schema.normalized().as_str()), (text, text));
    assert_eq!(schema.to_json(b"\x027").unwrap(), json!({"zip": "7"}));
    assert_eq!(schema.record_name(b"\x027"), Some("geo.Address"));
    let error = with(&references[1..]).unwrap_err().to_string();
    assert!(
        error.starts_with(r#"in the reference "geo.Address": in the field "zip": the type "Zip""#),
        "{error}"
    );
}

#[test]
fn a_wrong_schema_is_refused_with_its_fault() {
    let field = json!({"name": "a", "type": "int"});
    for (wrong, fault) in [
        (json!(7), "7 is no type"),
        (json!({}), r#""type" is missing"#),
        (json!({"type": ["int"]}), r#""type" must be a string"#),
        (holding(json!("Nope")), r#"in the field "a": the type "Nope" is unknown"#),
        (json!({"type": "record", "name": "R"}), r#""fields" is missing"#),
        (record("1R", json!([])), r#""1R" is no name"#),
        (record("a.", json!([])), r#""" is no name"#),
        (record("int", json!([])), "the name of a primitive type"),
        (record(&format!("{}.R", "n".repeat(1001)), json!([])), "longer than 1000 bytes"),
        (record("R", json!([field, field])), r#"the field "a" appears twice"#),
        (record("R", json!([{"name": "a-b", "type": "int"}])), r#""a-b" is no name"#),
        (record("R", json!([{"name": "a", "type": "int", "order": "up"}])), "the order must be"),
        (holding(record("R", json!([]))), "R is defined twice"),
        (json!(["int", {"type": "int", "logicalType": "date"}]), r#"branch "int" appears twice"#),
        (json!(["int", ["long"]]), "holds another union"),
        (json!({"type": "enum", "name": "E", "symbols": ["A", "A"]}), r#"symbol "A" appears twice"#),
        (json!({"type": "enum", "name": "E", "symbols": ["A"], "default": "B"}), r#"the default "B""#),
        (json!({"type": "fixed", "name": "F", "size": -1}), "the size -1"),
        (json!({"type": "array"}), r#""items" is missing"#),
    ] {
        let error = parse(&wrong.to_string()).unwrap_err().to_string();
        assert!(error.contains(fault), "{wrong}: {error}");
    }
    assert!(parse("{ /*/").unwrap_err().to_string().contains("not JSON"));
}

#[test]
fn a_wrong_default_parses_but_is_refused_in_a_new_schema() {
    let with = |field_type, default| {
        schema(&record("R", json!([{"name": "a", "type": field_type, "default": default}]))).check_defaults()
    };
    assert_eq!(with(json!(["string", "null"]), json!(null)), Ok(()));
    assert_eq!(with(decimal(4, 2), json!("\u{0}")), Ok(()));
    assert_eq!(with(json!("double"), json!("NaN")), Ok(()));
    let error = with(json!("int"), json!("1")).unwrap_err();
    assert_eq!(error.to_string(), r#"the default of R.a: expected int, not "1""#);
    assert!(with(json!("R"), json!({})).unwrap_err().to_string().contains("nested more than 100 deep"));
}

#[test]
fn size_depth_and_references_are_limited() {
    let nested = |levels| (0..levels).fold(json!("int"), |inner, _| array(inner)).to_string();
    assert!(parse(&nested(64)).is_ok());
    assert_eq!(parse(&nested(65)).unwrap_err(), SchemaError::TooDeep { limit: 64 });
    assert_eq!(parse(&"[".repeat(100_000)).unwrap_err(), SchemaError::TooDeep { limit: 128 });

    let limits = Limits { max_bytes: 12, max_references: 2, ..Limits::default() };
    let with = |count| {
        let references = vec![Referenced { name: "n", text: r#""int""# }; count];
        Schema::parse(Format::Avro, r#""int""#, &references, &limits).err()
    };
    assert_eq!(with(1), None);
    assert_eq!(with(2), Some(SchemaError::TooLarge { bytes: 15, limit: 12 }));
    assert_eq!(with(3), Some(SchemaError::TooManyReferences { count: 3, limit: 2 }));
}
