//! Clients that pass themselves off as something more.

use kafka_protocol::ResponseError::InvalidTopicException;

use super::{Bystander, capped};
use crate::client::*;
use crate::fixture::{Node, skip_on_kafka};

/// Raft's messages, a pull of the metadata, and a forwarded command.
const QUORUM_KEYS: [i16; 3] = [10_000, 10_001, 10_002];

#[test]
fn a_voters_request_on_the_client_port_closes_the_connection() {
    skip_on_kafka!("the requests between nodes are Ottla's");
    let node = capped(&[]);

    for key in QUORUM_KEYS {
        let mut client = node.client();
        client.send_bytes(&framed(&Body::new().i16(key).i16(0).i32(1).string(CLIENT_ID)));

        assert!(client.gets_closed());
        node.wait_for_log(&format!("API key {key}, which this listener does not serve"));
    }

    Bystander::on(&node).assert_is_served();
}

#[test]
fn the_client_id_of_an_admin_or_a_node_opens_no_internal_topic() {
    skip_on_kafka!("Kafka lets its admin client write there");
    let mut client = Node::shared().client();
    client.new_group();
    let id = client.describe_topic("__consumer_offsets").unwrap().topic_id;
    let internal = Topic { name: text("__consumer_offsets"), id }.partition(0);

    for client_id in ["__admin_client", "ottla-node"] {
        let (frame, pending) = client.frame(12, &produce_request(&internal, &Batch::keyed("a=1")));
        let (before_id, after_id) = (&frame[4..12], &frame[14 + CLIENT_ID.len()..]);
        client.send_bytes(&framed(&Body::new().raw(before_id).string(client_id).raw(after_id)));

        assert_eq!(client.receive(pending).base_offset(), Err(InvalidTopicException));
    }
}
