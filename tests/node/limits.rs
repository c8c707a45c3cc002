//! Descriptors, connections, memory and disk space at their limits.

use std::thread;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::elect_leaders_request::TopicPartitions;
use kafka_protocol::messages::{ApiVersionsRequest, CreateTopicsRequest, ElectLeadersRequest};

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
    node.wait_for_log("limit on open files leaves room for");
    crowd[299].pause();

    for offset in 0..3 {
        assert_eq!(client.produce(&partition, &Batch::of(&[vec![0; 600_000]])), Ok(offset));
    }
    drop(crowd);
    wait_until("room for a connection", || is_served(&mut node.client()));
}

#[test]
fn an_address_gets_no_more_connections_than_its_limit() {
    skip_on_kafka!("Kafka counts its own connections to the controller");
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

#[test]
fn a_waiting_fetch_is_not_idleness() {
    skip_on_kafka!("Kafka closes the connection");
    let mut node = Node::running(&[]);
    let partition = node.client().new_partition(&[]);
    node.set(&[("connections.max.idle.ms", "1000")]);
    node.restart();
    let mut consumer = node.client();
    let polling = consumer.send(&long_poll(&[(&partition, 0)]));

    assert!(node.client().gets_closed());
    node.client().write(&partition, &["a"]);

    assert_eq!(consumer.receive(polling).values(), ["a"]);
}

#[test]
fn a_consumer_that_hangs_up_while_waiting_gives_its_connection_back() {
    skip_on_kafka!("Kafka counts its own connections to the controller");
    let node = Node::running(&[("max.connections.per.ip", "1")]);
    let mut consumer = node.client();
    let partition = consumer.new_partition(&[]);
    let _never_read = consumer.send(&long_poll(&[(&partition, 0)]));
    assert!(consumer.is_kept_waiting());

    drop(consumer);

    wait_until("room for a connection", || is_served(&mut node.client()));
}

#[test]
fn the_nodes_own_byte_limit_caps_a_fetch() {
    let node = Node::running(&[("fetch.max.bytes", "2500")]);
    let mut client = node.client();
    let partition = client.new_partition(&[]);
    for _ in 0..5 {
        client.produce(&partition, &Batch::of(&[[0; 1000]])).unwrap();
    }

    assert_eq!(client.fetch(&partition, 0).batches().unwrap().len(), 2);
}

#[test]
fn partitions_past_the_limit_are_refused_with_its_name() {
    skip_on_kafka!("the limit is Ottla's");
    let node = Node::running(&[("ottla.max.partitions", "10")]);
    let mut client = node.client();
    let topic = client.new_topic(8, &[]);

    let refused = client.ask_to_create(creatable("one-too-many", 3, &[]));

    assert!(refused.error_message.unwrap().contains("ottla.max.partitions"));
    assert!(client.grow_topic(&topic, 11).is_err());
    assert_eq!(client.grow_topic(&topic, 10), Ok(()));
}

#[test]
fn on_a_nearly_full_disk_producers_must_retry_and_all_else_goes_on() {
    skip_on_kafka!("Kafka writes until the disk is full");
    let mut node = Node::running(&[]);
    let partition = node.client().new_partition(&[]);
    node.client().write(&partition, &["a", "b"]);

    node.set(&[("ottla.log.min.free.bytes", &i64::MAX.to_string())]);
    node.restart();

    let mut client = node.client();
    assert!(client.produce(&partition, &Batch::of(&["c"])).unwrap_err().is_retriable());
    node.wait_for_log("ottla.log.min.free.bytes");
    assert_eq!(client.read_values(&partition), ["a", "b"]);
    let group = client.new_group();
    assert_eq!(client.commit(&group, &partition, 2), Ok(()));
    assert_eq!(client.delete_records(&partition, 2), Ok(2));
    assert_eq!(client.delete_topic(&partition.topic), Ok(()));
}

#[test]
fn producing_resumes_by_itself_once_the_disk_has_room() {
    skip_on_kafka!("Kafka writes until the disk is full");
    let node = Node::running(&[]);
    let mut client = node.client();
    let (partition, reserve) = (client.new_partition(&[]), "ottla.log.min.free.bytes");
    client.alter(&Resource::broker(), &[Change::Set(reserve, &i64::MAX.to_string())]).unwrap();
    assert_eq!(client.produce(&partition, &Batch::of(&["refused"])), Err(ResponseError::KafkaStorageError));

    client.alter(&Resource::broker(), &[Change::Delete(reserve)]).unwrap();

    assert_eq!(client.write(&partition, &["a"]), 0);
}

#[test]
fn an_admin_request_with_too_many_entries_is_refused_whole() {
    skip_on_kafka!("the limit is Ottla's");
    let mut node = Node::unformatted();
    node.format();
    node.start();
    let mut client = node.client();
    let election = |count| {
        let topic = TopicPartitions::default().with_partitions((0..count).collect());
        ElectLeadersRequest::default().with_topic_partitions(Some(vec![topic])).with_timeout_ms(25_000)
    };
    assert_eq!(outcome(client.call(&election(49_999)).error_code), Ok(()));
    assert_eq!(outcome(client.call(&election(50_000)).error_code), Err(ResponseError::PolicyViolation));

    let topic = creatable("t", 1, &[]).with_configs(vec![Default::default(); 50_000]);
    let created = client.call(&CreateTopicsRequest::default().with_topics(vec![topic]));
    assert_eq!(outcome(created.topics[0].error_code), Err(ResponseError::PolicyViolation));
}
