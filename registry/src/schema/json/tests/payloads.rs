//! Checking values, and the bounds on that.

use super::*;

/// A schema, a value that fits it, and one that does not, with the reason.
#[rustfmt::skip]
fn cases() -> Vec<(Value, Value, Value, &'static str)> {
    vec![
        (json!({"type": "integer"}), json!(1.0), json!(1.5), "expected integer, not 1.5"),
        (json!({"type": ["null", "number"]}), json!(null), json!("1"), r#"expected null or number, not "1""#),
        (json!({"enum": [{"a": 1, "b": 2}]}), json!({"b": 2.0, "a": 1}), json!(1), "1 is not among the allowed values"),
        (json!({"maximum": 9007199254740992_u64}), json!("a"), json!(9007199254740993_u64),
            "9007199254740993 is not at most 9007199254740992"),
        (json!({"minimum": 0, "exclusiveMinimum": 1}), json!(1.5), json!(1), "1 is not above 1"),
        (json!({"$schema": DRAFT_4, "maximum": 1, "exclusiveMaximum": true, "const": 7}), json!(0), json!(1),
            "1 is not below 1"),
        (json!({"multipleOf": 0.01}), json!(19.99), json!(0.001), "0.001 is no multiple of 0.01"),
        (json!({"maxLength": 2, "format": "email"}), json!("üß"), json!("abc"), "expected at most 2 characters, not 3"),
        (json!({"items": [{"type": "null"}], "additionalItems": false}), json!([null]), json!([null, 1]),
            "at [1]: the schema allows nothing here"),
        (json!({"prefixItems": [{}], "items": {"type": "null"}}), json!([1, null]), json!([1, 2]),
            "at [1]: expected null, not 2"),
        (json!({"contains": {"const": 1}, "maxContains": 1}), json!([1, 2]), json!([1, 1]),
            "expected at most 1 items that fit contains, not 2"),
        (json!({"uniqueItems": true}), json!([1, "1", [1]]), json!([1, 1.0]),
            "item 1 repeats an earlier one, and items must be unique"),
        (json!({"patternProperties": {"^x-": {}}, "additionalProperties": false}), json!({"x-a": 1}), json!({"a": 1}),
            "at a: the schema allows nothing here"),
        (json!({"propertyNames": {"maxLength": 1}}), json!({"a": 1}), json!({"ab": 1}),
            "at ab: expected at most 1 characters, not 2"),
        (json!({"dependencies": {"a": ["b"], "c": false}}), json!({"b": 1}), json!({"a": 1}),
            r#"the required property "b" is missing"#),
        (json!({"oneOf": [{"minimum": 0}, {"maximum": 0}]}), json!(1), json!(0),
            "the value fits 2 alternatives of oneOf, and may fit only one"),
        (json!({"anyOf": [{"type": "null"}, {"type": "array", "items": {"type": "null"}}]}), json!([]), json!([1]),
            "at [0]: expected null, not 1"),
        (json!({"not": {"type": "null"}}), json!(1), json!(null), "the value fits the schema under not"),
        (json!({"if": {"minimum": 0}, "then": {"maximum": 9}, "else": {"const": -1}}), json!(-1), json!(10),
            "10 is not at most 9"),
        (json!({"properties": {"next": {"$ref": "#", "type": "null"}}, "type": "object"}), json!({"next": {}}),
            json!({"next": {"next": 1}}), "at next.next: expected object, not 1"),
        (json!({"$schema": DRAFT_2020, "$ref": "#n", "maximum": 1, "$defs": {"n": {"$anchor": "n", "minimum": 1}}}),
            json!(1), json!(2), "2 is not at most 1"),
        (json!({"anyOf": [{"properties": {"a": {"const": 1}}}, {"properties": {"b": {}}}], "unevaluatedProperties": false}),
            json!({"a": 1, "b": 2}), json!({"a": 2, "b": 2}), "at a: the schema allows nothing here"),
        (json!({"$schema": DRAFT_2020, "$id": "names", "$ref": "list", "$defs": {
                "item": {"$dynamicAnchor": "item", "type": "string"},
                "list": {"$id": "list", "items": {"$dynamicRef": "#item"}, "$defs": {"any": {"$dynamicAnchor": "item"}}}}}),
            json!(["a"]), json!([1]), "at [0]: expected string, not 1"),
    ]
}

#[test]
fn each_keyword_admits_and_refuses() {
    for (json, fitting, wrong, fault) in cases() {
        let schema = schema(&json);
        assert_eq!(schema.to_json(&schema.from_json(&fitting, None).unwrap()).unwrap(), fitting);
        assert_eq!(
            check(&schema, &wrong).map_err(|error| error.to_string()),
            Err(fault.to_owned()),
            "{json}"
        );
        assert_eq!(schema.from_json(&wrong, None).unwrap_err().to_string(), fault);
        assert_eq!(schema.can_read(&schema), [], "{json} reading itself");
    }
}

#[test]
fn a_payload_is_json_to_its_last_byte() {
    for payload in [&b""[..], b"{} x", b"\"\xff\"", &[b'['; 100_000]] {
        assert!(schema(&json!({})).check(payload).unwrap_err().to_string().starts_with("it is not JSON"));
    }
}

#[test]
fn of_a_name_that_comes_twice_the_last_counts_in_small_and_large_objects() {
    let schema = schema(&json!({"properties": {"a": {"type": "null"}}, "required": ["a", "z\n"]}));
    for others in [0, 40] {
        let others: String = (0..others).map(|number| format!(r#""{number}": [{{}}], "#)).collect();
        let check = |members: &str| schema.check(format!(r#"{{{others}{members}}}"#).as_bytes()).is_ok();

        assert!(check(r#""z\n": 1, "a": null"#) && !check(r#""z": 1, "a": null"#));
        assert!(check(r#""a": 1, "z\n": 1, "\u0061": null"#) && !check(r#""a": null, "z\n": 1, "a": 1"#));
    }
}

#[test]
fn patterns_mean_what_they_do_in_ecmascript() {
    for (pattern, matching, other) in [
        (r"^\d+$", "42", "৪২"),
        (r"\bcat\b", "écat", "cats"),
        (r"^[\w-.]+\/\u00e9\uD83D\uDE00$", "a-b.c/é😀", "a,b/é😀"),
        (r"^[[&&\S]{2}$", "[&", "a "),
        (r"^[^]{}.$", "\n{}é", "\n{}\n"),
        (r"^(?<year>\p{Lu})\cJ$", "É\n", "é\n"),
        (r"^(?!\.)(?!.*\.\.)(?=.*@)([a-z.@]+|x)$", "a.b@c", "a..b@c"),
        (r"^(a+)+$", "aaa", &format!("{}!", "a".repeat(10_000))),
    ] {
        let schema = schema(&json!({"pattern": pattern}));
        assert_eq!(check(&schema, &json!(matching)), Ok(()), "{pattern}");
        assert!(
            check(&schema, &json!(other)).unwrap_err().to_string().contains("does not match"),
            "{pattern}"
        );
    }
}

#[test]
fn a_pattern_that_needs_backtracking_registers_but_lets_no_text_through() {
    for pattern in [r"(a)\1", "a(?=b)", "(?<!a)b", "^(?=a)b|c", "(?i)a", "((a{999}){999}){999}"] {
        let schema = schema(&json!({"not": {"type": "string", "pattern": pattern}}));
        assert_eq!(check(&schema, &json!(1)), Ok(()));
        assert!(check(&schema, &json!("x")).unwrap_err().to_string().contains("linear time"), "{pattern}");
    }
}

#[test]
fn work_that_doubles_with_each_level_is_cut_short() {
    let in_schema = tower(json!({"type": "null"}), 60, |below| json!({"anyOf": [below, below]}));
    let in_value = json!({"type": "array", "anyOf": [{"items": {"$ref": "#"}}, {"items": {"$ref": "#"}}]});
    let deep = (0..60).fold(json!(1), |inner, _| json!([inner]));
    for json in [in_schema, in_value] {
        assert!(check(&schema(&json), &deep).unwrap_err().to_string().contains("too many steps"));
    }
}

#[test]
fn a_long_chain_of_references_stops_before_the_stack_does() {
    let chain = schema(&tower(json!({}), 10_000, |below| json!({"oneOf": [below], "unevaluatedItems": {}})));
    assert!(check(&chain, &json!([1])).unwrap_err().to_string().contains("nested more than 500 deep"));
    let nested = (0..120).fold(json!([]), |inner, _| json!([inner]));
    assert_eq!(check(&schema(&json!({"items": {"anyOf": [{"$ref": "#"}]}})), &nested), Ok(()));
}

#[test]
fn a_payload_of_too_many_values_is_refused_before_it_is_parsed() {
    let (anything, many) = (schema(&json!({})), "0,".repeat(1_000_000));
    assert_eq!(anything.check(format!(r#"["\"{many}"]"#).as_bytes()), Ok(()));

    let payload = format!(r#"["\\",{many}0]"#);
    let used = allocation_counter::measure(|| {
        assert_eq!(
            anything.check(payload.as_bytes()).unwrap_err().to_string(),
            "it has more than 1000000 values"
        );
    });
    assert!(used.bytes_max < 1000, "{used:?}");
}
