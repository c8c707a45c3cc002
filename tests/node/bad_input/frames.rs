//! Frames that are malformed, or of another protocol.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::ApiKey;

use super::{Bystander, CLOSING, MIB, capped};
use crate::client::*;
use crate::fixture::{Node, is_kafka, skip_on_kafka};

const REMEDY: &str = "upgrade the client";

/// A node whose log is the test's alone. Kafka's log is not read, so it is spared the start.
fn node_with_its_own_log() -> Option<Node> {
    (!is_kafka()).then(|| capped(&[]))
}

/// The connection that sends `bytes` is closed, with one line in Ottla's log that has all of `words`.
#[track_caller]
fn assert_closes(bytes: &[u8], words: &[&str]) {
    let own = node_with_its_own_log();
    let node = own.as_ref().unwrap_or_else(|| Node::shared());
    let (mut bystander, mut client) = (Bystander::on(node), node.client());

    client.send_bytes(bytes);

    assert!(client.gets_closed());
    bystander.assert_is_served();
    if let Some(node) = &own {
        let line = only(node.wait_for_log(CLOSING));
        assert!(line.contains("127.0.0.1") && words.iter().all(|word| line.contains(word)), "{line}");
    }
}

/// A request with the header of the versions that are not flexible.
fn request(key: i16, version: i16, body: &[u8]) -> Vec<u8> {
    framed(&Body::new().i16(key).i16(version).i32(1).string(CLIENT_ID).raw(body))
}

/// Two records in message format 1, with no valid checksum.
fn old_message_set() -> Body {
    let message = Body::new().i32(0).i8(1).i8(0).i64(now_ms()).bytes(b"key").bytes(b"value");
    Body::new().i64(0).bytes(&message).i64(1).bytes(&message)
}

#[test]
fn an_empty_frame_closes_the_connection() {
    assert_closes(&framed(&[]), &[]);
}

#[test]
fn a_frame_too_short_for_a_header_closes_the_connection() {
    assert_closes(&framed(&[0, 3]), &[]);
}

#[test]
fn a_negative_length_closes_the_connection() {
    assert_closes(&Body::new().i32(-1), &[]);
}

#[test]
fn a_huge_frame_is_refused_by_its_length_alone() {
    assert_closes(&Body::new().i32(100 * MIB as i32 + 1), &["socket.request.max.bytes"]);
}

#[test]
fn http_is_recognised() {
    assert_closes(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", &["HTTP"]);
}

#[test]
fn tls_is_recognised() {
    let start_of_a_client_hello = b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03";
    assert_closes(start_of_a_client_hello, &["TLS"]);
}

#[test]
fn an_unknown_api_closes_the_connection() {
    assert_closes(&request(9999, 0, &[]), &["9999"]);
}

#[test]
fn an_unknown_version_closes_the_connection() {
    assert_closes(&request(ApiKey::Metadata as i16, 99, &[0]), &["Metadata", "99"]);
}

#[test]
fn a_controllers_api_on_the_client_port_closes_the_connection() {
    let no_tags_broker_epoch_and_no_tags = Body::new().i8(0).i32(1).i64(0).i8(0);
    assert_closes(&request(ApiKey::AllocateProducerIds as i16, 0, &no_tags_broker_epoch_and_no_tags), &[]);
}

#[test]
fn an_absurd_array_count_closes_the_connection() {
    assert_closes(&request(ApiKey::Metadata as i16, 1, &Body::new().count(i32::MAX)), &["Metadata"]);
}

#[test]
fn an_absurd_count_in_a_flexible_version_closes_the_connection() {
    let no_tags_and_a_varint = b"\x00\xff\xff\xff\xff\x07";
    assert_closes(&request(ApiKey::Metadata as i16, 12, no_tags_and_a_varint), &["Metadata"]);
}

#[test]
fn an_absurd_count_in_a_nested_array_closes_the_connection() {
    let body = Body::new().null_string().i16(1).i32(TIMEOUT_MS).count(1).string("topic").count(i32::MAX);
    assert_closes(&request(ApiKey::Produce as i16, 3, &body), &["Produce"]);
}

#[test]
fn a_string_that_runs_past_its_frame_closes_the_connection() {
    assert_closes(
        &request(ApiKey::Metadata as i16, 1, &Body::new().count(1).i16(500).raw(b"short")),
        &["Metadata"],
    );
}

#[test]
fn an_old_produce_version_closes_the_connection_and_the_log_names_the_client_and_the_remedy() {
    let body =
        Body::new().i16(1).i32(TIMEOUT_MS).count(1).string("topic").count(1).i32(0).bytes(&old_message_set());
    assert_closes(&request(ApiKey::Produce as i16, 2, &body), &[CLIENT_ID, "message format", REMEDY]);
}

#[test]
fn an_old_message_format_in_a_new_request_is_invalid_and_the_log_names_the_client_and_the_remedy() {
    let own = node_with_its_own_log();
    let mut client = own.as_ref().unwrap_or_else(|| Node::shared()).client();
    let partition = client.new_partition(&[]);

    assert_eq!(client.produce_bytes(&partition, old_message_set().to_vec()), Err(InvalidRecord));

    if let Some(node) = own {
        let line = only(node.wait_for_log("message format"));
        assert!(line.contains(CLIENT_ID) && line.contains(REMEDY), "{line}");
    }
}

#[test]
fn requests_before_a_bad_one_are_still_answered() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    let (good, pending) = client.frame(12, &produce_request(&partition, &Batch::of(&["a"])));

    client.send_bytes(&[good, framed(&[0, 3])].concat());

    assert_eq!(client.receive(pending).base_offset(), Ok(0));
    assert!(client.gets_closed());
}

#[test]
fn a_flood_of_bad_connections_does_not_flood_the_log() {
    skip_on_kafka!("Kafka logs a stack trace for each");
    let node = capped(&[]);

    for _ in 0..500 {
        let mut client = node.client();
        client.send_bytes(b"GET / HTTP/1.1\r\n\r\n");
        assert!(client.gets_closed());
    }

    assert!(node.wait_for_log(CLOSING).len() < 250);
    Bystander::on(&node).assert_is_served();
}

#[test]
fn a_clients_text_cannot_forge_a_line_of_the_log() {
    skip_on_kafka!("this reads Ottla's log");
    let node = capped(&[]);
    let mut client = node.client();

    client.send_bytes(&framed(&Body::new().i16(ApiKey::Produce as i16).i16(0).i32(1).string("id\nforged")));

    assert!(only(node.wait_for_log("forged")).contains(CLOSING));
}

#[test]
fn randomly_damaged_requests_never_bring_the_node_down() {
    skip_on_kafka!("this is about Ottla's own guards");
    let mut node = capped(&[("auto.create.topics.enable", "false")]);
    let (mut bystander, mut client) = (Bystander::on(&node), node.client());
    let (group, partition) = (client.new_group(), client.new_partition(&[]));
    let produce = produce_request(&partition, &Batch::of(&["a", "b"]));
    let frames = [
        client.frame(3, &produce).0,
        client.frame(13, &produce).0,
        client.frame(11, &fetch_request(&[(&partition, 0)]).with_session_epoch(0)).0,
        client.frame(18, &fetch_request(&[(&partition, 0)])).0,
        client.frame(10, &list_offsets_request(&partition, 0)).0,
        client.frame(12, &metadata_request(&partition.topic.name)).0,
        client.frame(8, &commit_request(&group, &partition, 1)).0,
        client.frame(3, &Member::new(&node, &group).join).0,
        client.frame(2, &partition.delete_records_request(0)).0,
        client.frame(4, &Resource::topic(&partition.topic).describe_request()).0,
    ];
    let mut random = fastrand::Rng::with_seed(1);

    for mut frame in frames.into_iter().cycle().take(1000) {
        // The length and the API stay, so that every frame is whole and none deletes the bystander's topic.
        for _ in 0..random.usize(1..4) {
            let position = random.usize(6..frame.len());
            frame[position] = [0, 1, 0x7f, 0x80, 0xff, random.u8(..)][random.usize(..6)];
        }
        node.client().send_bytes(&frame);
        bystander.client.offsets(&bystander.partition);
    }

    bystander.assert_is_served();
    node.stop();
    assert!(!node.log().contains("panicked"));
}
