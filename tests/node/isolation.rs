//! A partition's side of transactions: what `read_committed` sees, and which batches may open a transaction.

use std::fs;

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::describe_producers_response::ProducerState;
use kafka_protocol::messages::{FetchResponse, ProduceRequest};

use crate::client::*;
use crate::fixture::{Node, skip_on_kafka, wait_for, wait_until};

fn scene(node: &Node, protocol: Protocol, settings: &[(&str, &str)]) -> (Client, Transactor, Partition) {
    let mut client = node.client();
    let (partition, transactor) = (client.new_partition(settings), Transactor::start(&mut client, protocol));
    (client, transactor, partition)
}

fn batch_of(transactor: &Transactor, sequence: i32) -> Batch {
    let batch = Batch::of(&[sequence.to_string()]).sent_by(transactor.producer, sequence);
    Batch { flags: Batch::TRANSACTIONAL, ..batch }
}

fn request(transactor: &Transactor, partition: &Partition, sequence: i32) -> ProduceRequest {
    produce_request(partition, &batch_of(transactor, sequence))
        .with_transactional_id(Some(transactor.id.clone()))
}

/// The producer and first offset of each.
pub(crate) fn aborts(fetched: &FetchResponse) -> Vec<(i64, i64)> {
    let listed = fetched.partition().aborted_transactions.iter().flatten();
    listed.map(|it| (it.producer_id.0, it.first_offset)).collect()
}

fn look_up_committed(client: &mut Client, partition: &Partition, timestamp: i64) -> i64 {
    let request = list_offsets_request(partition, timestamp).with_isolation_level(READ_COMMITTED);
    let found = only(only(client.call(&request).topics).partitions);
    outcome(found.error_code).map(|()| found.offset).unwrap()
}

#[track_caller]
fn wait_for_stable(client: &mut Client, partition: &Partition, offset: i64) {
    wait_until("the stable offset", || look_up_committed(client, partition, LATEST) == offset);
}

pub(crate) fn only_producer(client: &mut Client, partition: &Partition) -> Option<ProducerState> {
    only(only(client.call(&describe_producers_request(partition)).topics).partitions).active_producers.pop()
}

#[test]
fn the_oldest_open_transaction_holds_back_all_that_follows_it() {
    let (mut client, mut slow, partition) = scene(Node::shared(), Protocol::Original, &[]);
    let (mut quick, later) = (Transactor::start(&mut client, Protocol::Bumping), now_ms() + 600_000);
    client.write(&partition, &["before"]);
    slow.write(&mut client, &partition, &["slow"]);
    quick.write(&mut client, &partition, &["quick"]);
    client.produce(&partition, &Batch::of(&["after"]).dated(later)).unwrap();
    quick.end(&mut client, COMMIT).unwrap();
    wait_until("the marker", || client.offsets(&partition).end == 5);

    let fetched = client.fetch_committed(&partition, 0);
    assert_eq!((fetched.values(), fetched.partition().high_watermark), (vec!["before".to_owned()], 5));
    assert_eq!(client.fetch_committed(&partition, 3).batches(), Ok(vec![]));
    assert_eq!(client.fetch(&partition, 0).partition().last_stable_offset, 1);
    assert_eq!([LATEST, later].map(|time| look_up_committed(&mut client, &partition, time)), [1, -1]);

    slow.end(&mut client, ABORT).unwrap();
    assert_eq!(client.read_committed(&partition), ["before", "quick", "after"]);
    assert_eq!([LATEST, later].map(|time| look_up_committed(&mut client, &partition, time)), [6, 3]);
    assert_eq!(aborts(&client.fetch(&partition, 0)), []);
}

#[test]
fn a_session_waits_through_a_transactions_records_and_its_marker_wakes_it() {
    let (mut client, mut transactor, partition) = scene(Node::shared(), Protocol::Bumping, &[]);
    let mut consumer = Node::shared().client();
    let opening =
        fetch_request(&[(&partition, 0)]).with_isolation_level(READ_COMMITTED).with_session_epoch(0);
    let session = consumer.call(&opening).session_id;
    let next =
        long_poll(&[]).with_isolation_level(READ_COMMITTED).with_session_id(session).with_session_epoch(1);
    let waiting = consumer.send(&next);

    transactor.write(&mut client, &partition, &["a"]);
    assert!(consumer.is_kept_waiting());
    transactor.end(&mut client, ABORT).unwrap();

    let fetched = consumer.receive(waiting);
    assert_eq!(
        (aborts(&fetched), fetched.partition().last_stable_offset),
        (vec![(transactor.producer.id, 0)], 2)
    );
}

#[test]
fn an_abort_is_listed_from_a_later_segment_after_a_kill_and_after_its_index_is_lost() {
    let mut node = Node::running(&[]);
    let (mut client, mut transactor, partition) =
        scene(&node, Protocol::Original, &[("segment.bytes", "1048576")]);
    let fill_segment = |client: &mut Client| {
        (0..2).for_each(|seed| _ = client.produce(&partition, &Batch::of_noise(600_000, seed)).unwrap());
    };
    transactor.write(&mut client, &partition, &["aborted"]);
    fill_segment(&mut client);
    transactor.end(&mut client, ABORT).unwrap();
    transactor.wait_for_state(&mut client, "CompleteAbort");
    fill_segment(&mut client);
    let open = transactor.write(&mut client, &partition, &["open"]);
    let check = |node: &Node| {
        let mut client = node.client();
        let fetched = wait_for("a leader", || {
            Some(client.fetch_committed(&partition, 0)).filter(|it| it.batches().is_ok())
        });
        assert_eq!(
            (aborts(&fetched), fetched.partition().last_stable_offset),
            (vec![(transactor.producer.id, 0)], open)
        );
        assert_eq!(aborts(&client.fetch_committed(&partition, 4)), []);
    };

    check(&node);
    node.kill_and_restart();
    check(&node);
    skip_on_kafka!("Kafka serves aborted records when their index is lost");
    node.stop();
    fs::remove_file(only(node.files(&partition, "txnindex"))).unwrap();
    node.start();
    check(&node);
}

#[test]
fn deleting_the_start_of_an_open_transaction_leaves_it_open() {
    let (mut client, mut transactor, partition) = scene(Node::shared(), Protocol::Bumping, &[]);
    (0..3).for_each(|_| _ = transactor.write(&mut client, &partition, &["a"]));

    assert_eq!(client.delete_records(&partition, 2), Ok(2));
    assert_eq!(look_up_committed(&mut client, &partition, LATEST), 2);

    transactor.end(&mut client, ABORT).unwrap();
    wait_for_stable(&mut client, &partition, 4);
    assert_eq!(aborts(&client.fetch_committed(&partition, 2)), [(transactor.producer.id, 0)]);
}

#[test]
fn a_producer_is_described_with_its_open_transaction_and_expires_only_after_it() {
    let expiry = [("producer.id.expiration.ms", "1000"), ("producer.id.expiration.check.interval.ms", "10")];
    let node = Node::running(&expiry);
    let (mut client, mut transactor, partition) = scene(&node, Protocol::Bumping, &[]);
    client.write(&partition, &["plain"]);
    transactor.write(&mut client, &partition, &["a", "b"]);
    let (canary, idle) = (client.new_partition(&[]), client.new_producer());
    client.produce(&canary, &Batch::of(&["a"]).sent_by(idle, 0)).unwrap();
    wait_until("an idle producer to expire", || only_producer(&mut client, &canary).is_none());

    let found = only_producer(&mut client, &partition).unwrap();
    assert_eq!(
        (found.producer_id.0, found.last_sequence, found.current_txn_start_offset),
        (transactor.producer.id, 1, 1)
    );

    transactor.end(&mut client, COMMIT).unwrap();
    wait_until("the producer to expire", || only_producer(&mut client, &partition).is_none());
    assert_eq!(client.read_committed(&partition), ["plain", "a", "b"]);
}

#[test]
fn a_batch_for_a_partition_that_was_not_added_is_refused_as_its_version_understands() {
    // Kafka answers all the producers that it verifies together as the first one's version understands.
    let node = Node::running(&[]);
    let (mut client, mut transactor, added) = scene(&node, Protocol::Original, &[]);
    let other = client.new_partition(&[]);
    transactor.write(&mut client, &added, &["a"]);

    for (version, error) in [(3, InvalidTxnState), (10, InvalidTxnState), (11, TransactionAbortable)] {
        assert_eq!(client.call_at(version, &request(&transactor, &other, 0)).base_offset(), Err(error));
    }
    assert_eq!(client.offsets(&other), 0..0);
    assert_eq!(client.call_at(12, &request(&transactor, &other, 0)).base_offset(), Ok(0));
}

#[test]
fn a_batch_does_not_overtake_the_first_one_while_that_is_to_be_retried() {
    let (mut client, transactor, partition) = scene(Node::shared(), Protocol::Original, &[]);
    let send = |client: &mut Client, sequence| {
        client.call_at(11, &request(&transactor, &partition, sequence)).base_offset()
    };
    assert_eq!(send(&mut client, 7), Err(TransactionAbortable));
    patiently(|| transactor.add(&mut client, &partition)).unwrap();

    assert_eq!(send(&mut client, 8), Err(OutOfOrderSequenceNumber));
    assert_eq!([7, 8, 7].map(|sequence| send(&mut client, sequence)), [Ok(0), Ok(1), Ok(0)]);
}

#[test]
fn where_each_end_bumps_the_epoch_an_unknown_producer_starts_at_zero() {
    let (mut client, transactor, partition) = scene(Node::shared(), Protocol::Bumping, &[]);
    let mut send = |sequence| client.call_at(12, &request(&transactor, &partition, sequence)).base_offset();

    assert_eq!([send(1), send(0)], [Err(OutOfOrderSequenceNumber), Ok(0)]);
}

#[test]
fn pipelined_batches_stay_in_order_while_the_first_waits_for_the_last_transaction_to_end() {
    skip_on_kafka!("Kafka may tell the first to back off");
    let (mut client, mut transactor, partition) = scene(Node::shared(), Protocol::Bumping, &[]);
    for round in 0..20 {
        let sent =
            [0, 1, 2, 3, 4].map(|sequence| client.send_at(12, &request(&transactor, &partition, sequence)));
        let offsets = sent.map(|pending| client.receive(pending).base_offset());
        assert_eq!(offsets, [0, 1, 2, 3, 4].map(|place| Ok(round * 6 + place)));
        transactor.end(&mut client, COMMIT).unwrap();
    }
}

#[test]
fn a_transaction_takes_no_batch_without_its_id_or_without_the_flag() {
    let (mut client, mut transactor, partition) = scene(Node::shared(), Protocol::Original, &[]);
    transactor.write(&mut client, &partition, &["a"]);

    assert_eq!(
        client.produce(&partition, &batch_of(&transactor, 1)),
        Err(TransactionalIdAuthorizationFailed)
    );
    assert_eq!(
        client.produce(&partition, &Batch { flags: 0, ..batch_of(&transactor, 1) }),
        Err(InvalidTxnState)
    );
    assert_eq!(client.offsets(&partition), 0..1);
}
