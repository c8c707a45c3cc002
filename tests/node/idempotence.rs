//! Idempotent producers: sequences, epochs and retries, across restarts too.

use std::collections::BTreeSet;

use kafka_protocol::ResponseError::*;

use crate::client::*;
use crate::fixture::{Node, skip_on_kafka, wait_until};

/// The producer's nth batch, of two records.
fn nth_batch(producer: Producer, n: i32) -> Batch {
    Batch::of(&["a", "b"]).sent_by(producer, 2 * n)
}

/// A partition with a new producer's batches 0 to 6, at offsets 0 to 13.
fn seven_batches(client: &mut Client) -> (Partition, Producer) {
    let (partition, producer) = (client.new_partition(&[]), client.new_producer());
    for n in 0..7 {
        client.produce(&partition, &nth_batch(producer, n)).unwrap();
    }
    (partition, producer)
}

#[track_caller]
fn assert_remembers_the_last_five_of_seven(client: &mut Client, partition: &Partition, producer: Producer) {
    for n in 2..7 {
        assert_eq!(client.produce(partition, &nth_batch(producer, n)), Ok(2 * i64::from(n)), "batch {n}");
    }
    assert_eq!(client.produce(partition, &nth_batch(producer, 1)), Err(OutOfOrderSequenceNumber));
    assert_eq!(client.offsets(partition).end, 14);
    assert_eq!(client.produce(partition, &nth_batch(producer, 7)), Ok(14));
}

#[test]
fn each_of_the_last_five_batches_sent_again_gets_its_first_offset() {
    let mut client = Node::shared().client();
    let (partition, producer) = seven_batches(&mut client);

    assert_remembers_the_last_five_of_seven(&mut client, &partition, producer);
}

#[test]
fn the_last_five_batches_are_remembered_after_a_kill_and_after_a_stop() {
    skip_on_kafka!("after a restart Kafka remembers only the last batch");
    let mut node = Node::running(&[]);

    for come_back in [Node::kill_and_restart, Node::restart] {
        let (partition, producer) = seven_batches(&mut node.client());
        come_back(&mut node);
        assert_remembers_the_last_five_of_seven(&mut node.client(), &partition, producer);
    }
}

#[test]
fn a_producer_retries_and_carries_on_across_restarts_and_its_id_is_never_given_out_again() {
    let mut node = Node::running(&[]);
    let (partition, producer) = seven_batches(&mut node.client());
    let mut ids = BTreeSet::from([producer.id]);

    for (last, come_back) in (6..).zip([Node::restart, Node::kill_and_restart]) {
        come_back(&mut node);
        let mut client = node.client();

        assert_eq!(client.produce(&partition, &nth_batch(producer, last)), Ok(2 * i64::from(last)));
        assert_eq!(client.produce(&partition, &nth_batch(producer, last + 2)), Err(OutOfOrderSequenceNumber));
        assert_eq!(client.produce(&partition, &nth_batch(producer, last + 1)), Ok(2 * i64::from(last + 1)));
        assert!(ids.insert(client.new_producer().id));
    }
}

#[test]
fn a_gap_or_an_overlap_in_the_sequence_is_refused() {
    let mut client = Node::shared().client();
    let (partition, producer) = seven_batches(&mut client);

    for sequence in [15, 13] {
        let batch = Batch::of(&["a", "b"]).sent_by(producer, sequence);
        assert_eq!(client.produce(&partition, &batch), Err(OutOfOrderSequenceNumber));
    }
    assert_eq!(client.offsets(&partition), 0..14);
}

#[test]
fn producers_and_partitions_count_their_sequences_apart() {
    let mut client = Node::shared().client();
    let topic = client.new_topic(2, &[]);
    let (one, another) = (client.new_producer(), client.new_producer());

    assert_eq!(client.produce(&topic.partition(0), &nth_batch(one, 0)), Ok(0));
    assert_eq!(client.produce(&topic.partition(0), &nth_batch(another, 0)), Ok(2));
    assert_eq!(client.produce(&topic.partition(1), &nth_batch(another, 0)), Ok(0));
}

#[test]
fn a_new_epoch_starts_at_sequence_0_and_fences_the_old_one() {
    let mut client = Node::shared().client();
    let (partition, old) = seven_batches(&mut client);
    let new = Producer { epoch: old.epoch + 1, ..old };

    assert_eq!(client.produce(&partition, &nth_batch(new, 7)), Err(OutOfOrderSequenceNumber));
    assert_eq!(client.produce(&partition, &nth_batch(new, 0)), Ok(14));
    assert_eq!(client.produce(&partition, &nth_batch(old, 7)), Err(InvalidProducerEpoch));
}

#[test]
fn an_unknown_producer_may_start_anywhere_and_its_sequence_wraps_to_0() {
    let mut client = Node::shared().client();
    let (partition, producer) = (client.new_partition(&[]), client.new_producer());
    client.write(&partition, &["first"]);
    let across_the_wrap = Batch::of(&["max", "zero"]).sent_by(producer, i32::MAX);

    assert_eq!(client.produce(&partition, &across_the_wrap), Ok(1));
    assert_eq!(client.produce(&partition, &across_the_wrap), Ok(1));
    assert_eq!(client.produce(&partition, &Batch::of(&["one"]).sent_by(producer, 1)), Ok(3));
}

#[test]
fn a_producer_is_remembered_after_its_records_are_deleted() {
    let mut client = Node::shared().client();
    let (partition, producer) = seven_batches(&mut client);

    client.delete_records(&partition, 14).unwrap();

    assert_remembers_the_last_five_of_seven(&mut client, &partition, producer);
}

#[test]
fn a_producer_is_remembered_after_a_kill_though_its_segments_are_gone() {
    skip_on_kafka!("Kafka forgets a producer with its last segment");
    let mut node = Node::running(&[]);
    let mut client = node.client();
    let (partition, producer) = seven_batches(&mut client);
    let segment = only(node.files(&partition, "log"));
    client.alter(&Resource::topic(&partition.topic), &[Change::Set("retention.ms", "1")]).unwrap();
    wait_until("the segment to go", || !segment.exists());

    node.kill_and_restart();

    assert_remembers_the_last_five_of_seven(&mut node.client(), &partition, producer);
}

#[test]
fn an_idle_producer_is_forgotten() {
    let node = Node::running(&[
        ("producer.id.expiration.ms", "500"),
        ("producer.id.expiration.check.interval.ms", "100"),
    ]);
    let mut client = node.client();
    let (partition, producer) = seven_batches(&mut client);

    wait_until("a gap to be accepted", || client.produce(&partition, &nth_batch(producer, 100)).is_ok());
}
