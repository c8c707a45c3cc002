//! The JSON parser, with the features that the binary's dependencies together give it.

use serde_json::{Value, json};

/// With serde_json's `raw_value`, the string would be parsed too, with a fresh limit on nesting, and so a user's
/// JSON could overflow the stack. `cargo tree -e features -i serde_json` shows what has turned it on.
#[test]
fn no_key_makes_the_parser_read_a_string_as_json() {
    let object = json!({ "$serde_json::private::RawValue": "[[]]" });

    assert_eq!(serde_json::from_str::<Value>(&object.to_string()).unwrap(), object);
}
