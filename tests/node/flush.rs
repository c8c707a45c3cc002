//! Topics that sync their records. What a power cut leaves is tested on the storage crate's fake disk.

use std::thread;

use crate::client::*;
use crate::fixture::Node;

#[test]
fn a_record_that_waited_for_its_sync_is_readable_once_it_is_acknowledged() {
    let node = Node::shared();
    let partition = node.client().new_partition(&[("flush.messages", "1")]);

    thread::scope(|scope| {
        for producer in 0..8 {
            let partition = &partition;
            scope.spawn(move || {
                let mut client = node.client();
                for value in (0..25).map(|n| format!("{producer}:{n}")) {
                    let offset = client.write(partition, &[&value]);
                    assert_eq!(client.fetch(partition, offset).values()[0], value);
                }
            });
        }
    });

    assert_eq!(node.client().offsets(&partition), 0..200);
}

#[test]
fn a_sync_wakes_a_waiting_fetch_though_no_producer_waits_for_it() {
    let (mut producer, mut consumer) = (Node::shared().client(), Node::shared().client());
    let partition = producer.new_partition(&[("flush.messages", "1")]);
    let polling = consumer.send(&long_poll(&[(&partition, 0)]));
    assert!(consumer.is_kept_waiting());

    let _never_answered = producer.send(&produce_request(&partition, &Batch::of(&["a"])).with_acks(0));

    assert_eq!(consumer.receive(polling).values(), ["a"]);
}

#[test]
fn records_between_two_syncs_are_acknowledged_and_readable_at_once() {
    let mut client = Node::shared().client();

    for setting in [("flush.messages", "3"), ("flush.ms", "1"), ("flush.ms", "3600000")] {
        let partition = client.new_partition(&[setting]);
        for offset in 0..7 {
            assert_eq!(client.write(&partition, &["a"]), offset, "{setting:?}");
            assert_eq!(client.fetch(&partition, offset).values(), ["a"], "{setting:?}");
        }
    }
}

#[test]
fn a_retry_that_overtakes_the_sync_of_its_original_gets_the_same_offset() {
    let mut client = Node::shared().client();
    let (partition, producer) = (client.new_partition(&[("flush.messages", "1")]), client.new_producer());

    for sequence in 0..20 {
        let request = produce_request(&partition, &Batch::of(&["a"]).sent_by(producer, sequence));
        for pending in [client.send(&request), client.send(&request)] {
            assert_eq!(client.receive(pending).base_offset(), Ok(sequence.into()));
        }
    }

    assert_eq!(client.offsets(&partition), 0..20);
}

#[test]
fn the_latest_offset_does_not_go_back_after_a_kill() {
    let mut node = Node::running(&[]);
    let topic = node.client().new_topic(50, &[("flush.messages", "1")]);
    let partitions: Vec<_> = (0..50).rev().map(|index| topic.partition(index)).collect();
    let mut client = node.client();
    partitions.iter().for_each(|partition| _ = client.write(partition, &["a"]));

    node.kill_and_restart();

    let mut client = node.client();
    partitions.iter().for_each(|partition| assert_eq!(client.offsets(partition), 0..1));
}
