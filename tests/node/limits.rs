//! Descriptors, connections and memory at their limits.

use std::thread;

use kafka_protocol::messages::ApiVersionsRequest;

use crate::client::*;
use crate::fixture::{Node, skip_on_kafka, wait_until};

fn is_served(client: &mut Client) -> bool {
    client
        .try_send_at(0, &ApiVersionsRequest::default())
        .and_then(|pending| client.try_receive(pending))
        .is_ok()
}

#[test]
fn there_can_be_more_partitions_than_descriptors() {
    skip_on_kafka!("Kafka keeps every segment open");
    let mut node = Node::unformatted();
    node.limit_descriptors(256);
    node.format();
    node.start();
    let topic = node.client().new_topic(400, &[]);
    let partitions: Vec<_> = (0..400).map(|index| topic.partition(index)).collect();
    // Large enough that a fetch sends it from the file, and so needs a descriptor while it answers.
    let value_of = |partition: &Partition| format!("{:<40000}", partition.index);

    for (offset, come_back) in (0..).zip([Node::kill_and_restart, Node::restart]) {
        let mut client = node.client();
        for partition in &partitions {
            assert_eq!(client.write(partition, &[&value_of(partition)]), offset);
        }

        come_back(&mut node);

        // A node that is short of descriptors may leave some partitions for the next fetch.
        let (mut client, mut unread) =
            (node.client(), partitions.iter().map(|partition| (partition, offset)).collect::<Vec<_>>());
        while !unread.is_empty() {
            let response = client.call(&fetch_request(&unread));
            assert!(!response.batches().unwrap().is_empty());
            let mut answers = response.partitions().into_iter().map(Fetched::values);
            unread.retain(|(partition, _)| {
                let values = answers.next().unwrap();
                assert!(values.is_empty() || values == [value_of(partition)]);
                values.is_empty()
            });
        }
    }
}

#[test]
fn more_connections_than_descriptors_do_not_take_the_logs_down() {
    skip_on_kafka!("Kafka needs more descriptors than this to start");
    let mut node = Node::unformatted();
    node.limit_descriptors(256);
    node.format();
    node.start();
    let mut client = node.client();
    let partition = client.new_partition(&[("segment.bytes", "1048576")]);

    let mut crowd: Vec<_> = (0..300).map(|_| node.client()).collect();
    crowd[299].is_kept_waiting();

    for offset in 0..3 {
        assert_eq!(client.produce(&partition, &Batch::of(&[vec![0; 600_000]])), Ok(offset));
    }
    drop(crowd);
    wait_until("room for a connection", || is_served(&mut node.client()));
}

#[test]
fn an_address_gets_no_more_connections_than_its_limit() {
    let node = Node::running(&[("max.connections.per.ip", "2")]);
    let mut admitted = Vec::new();
    wait_until("two connections", || {
        admitted.push(node.client());
        admitted.retain_mut(is_served);
        admitted.len() == 2
    });

    assert!(node.client().gets_closed());

    admitted.pop();
    wait_until("room for a connection", || is_served(&mut node.client()));
}

#[test]
fn an_idle_connection_is_closed() {
    let node = Node::running(&[("connections.max.idle.ms", "1000")]);

    assert!(node.client().gets_closed());
}

#[test]
fn producers_whose_requests_together_exceed_request_memory_all_finish() {
    let node =
        Node::running(&[("queued.max.request.bytes", "1048576"), ("socket.request.max.bytes", "1048576")]);
    let partition = node.client().new_partition(&[]);
    let request = produce_request(&partition, &Batch::of(&[vec![0; 900_000]]));

    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let mut client = node.client();
                for pending in [(); 4].map(|()| client.send(&request)) {
                    client.receive(pending).base_offset().unwrap();
                }
            });
        }
    });

    assert_eq!(node.client().offsets(&partition), 0..32);
}
