//! Folders that releases have written, which every later release must open whole.
//!
//! A kept folder is never changed. A release with a new format adds its own, from the test in `writing`.

mod reading;
mod writing;

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::client::*;
use crate::fixture::{AUTHORIZER, Node, REGISTRY};

const USER: &str = "ann";
const PASSWORD: &str = "ann-secret";
const CODECS: [Codec; 5] = [Codec::None, Codec::Gzip, Codec::Snappy, Codec::Lz4, Codec::Zstd];
const LARGEST_INT: &str = "2147483647";

/// However old its folder is, nothing in it expires while a test runs.
fn timeless_node() -> Node {
    let mut node = Node::unformatted();
    node.set(&[
        REGISTRY,
        AUTHORIZER,
        ("super.users", "User:ANONYMOUS;User:ann"),
        ("log.retention.ms", "-1"),
        ("offsets.retention.minutes", LARGEST_INT),
        ("producer.id.expiration.check.interval.ms", LARGEST_INT),
        ("offsets.topic.num.partitions", "1"),
        ("share.coordinator.state.topic.num.partitions", "1"),
        ("transaction.state.log.num.partitions", "1"),
    ]);
    node
}

fn copy_folder(from: &Path, to: &Path) {
    assert!(!to.exists(), "{to:?} exists already");
    assert!(Command::new("cp").arg("-R").args([from, to]).status().unwrap().success());
}

/// Each with its subject, in the order of their ids.
fn schemas() -> [(&'static str, Value); 3] {
    [
        ("avro", json!({"schema": r#"{"type":"record","name":"R","fields":[{"name":"a","type":"int"}]}"#})),
        ("json", json!({"schemaType": "JSON", "schema": r#"{"type":"object"}"#})),
        (
            "protobuf",
            json!({"schemaType": "PROTOBUF", "schema": "syntax = \"proto3\"; message M { int32 a = 1; }"}),
        ),
    ]
}
