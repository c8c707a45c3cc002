//! Stopping and starting again.

use kafka_protocol::messages::DescribeClusterRequest;

use crate::client::*;
use crate::fixture::{CLUSTER_ID, Node, skip_on_kafka};

#[test]
fn a_node_comes_back_with_its_cluster_and_its_records_after_a_stop_and_after_a_kill() {
    let mut node = Node::running(&[]);
    let partition = node.client().new_partition(&[]);

    node.client().write(&partition, &["before the stop"]);
    node.restart();
    node.client().write(&partition, &["before the kill"]);
    node.kill_and_restart();

    let mut client = node.client();
    assert_eq!(client.call(&DescribeClusterRequest::default()).cluster_id.as_str(), CLUSTER_ID);
    assert_eq!(client.read_values(&partition), ["before the stop", "before the kill"]);
}

#[test]
fn a_node_stops_though_clients_are_waiting_stalled_or_not_reading() {
    let mut node = Node::running(&[]);
    let [mut client, mut polling, mut stalled, mut deaf] = [(); 4].map(|()| node.client());
    let (group, partition) = (client.new_group(), client.new_partition(&[]));
    for _ in 0..10 {
        client.produce(&partition, &Batch::of(&[vec![0; 900_000]])).unwrap();
    }
    let (_leader, mut joining) = (Member::new(&node, &group).alone(), Member::new(&node, &group));

    let _never_read = (
        joining.begin_join(),
        polling.send(&long_poll(&[(&partition, 10)])),
        deaf.send(&fetch_request(&[(&partition, 0)])),
    );
    stalled.send_bytes(&Body::new().i32(1000).raw(b"half a frame"));
    assert!(polling.is_kept_waiting());

    node.stop();
}

#[test]
fn a_connection_that_had_no_answer_yet_is_reset_so_that_its_client_tries_again() {
    skip_on_kafka!("this is our own rule");
    for end in [Node::stop, Node::kill] {
        let mut node = Node::running(&[]);
        let [mut silent, mut greeted, mut answered] = [(); 3].map(|()| node.client());
        greeted.call(&api_versions_request());
        // The second answer shows that the node is done with the first.
        (0..2).for_each(|_| _ = answered.call(&DescribeClusterRequest::default()));
        silent.pause();

        end(&mut node);

        assert_eq!([silent.gets_reset(), greeted.gets_reset(), answered.gets_reset()], [true, true, false]);
    }
}
