//! The APIs of transactions.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::ListTransactionsRequest;

use crate::client::Protocol::Original;
use crate::client::*;
use crate::fixture::wait_until;

/// A transaction that has written one record.
fn begin(client: &mut Client) -> (Transactor, Partition) {
    let (mut transactor, partition) = (Transactor::start(client, Original), client.new_partition(&[]));
    transactor.write(client, &partition, &["a"]);
    (transactor, partition)
}

fn fenced(version: i16) -> Outcome {
    Err(if version < 2 { InvalidProducerEpoch } else { ProducerFenced })
}

pub(super) fn add_partitions_to_txn_lets_the_producer_write(client: &mut Client, version: i16) {
    let (mut transactor, partition) = (Transactor::start(client, Original), client.new_partition(&[]));

    assert_eq!(transactor.add_at(version, client, &partition), Ok(()));

    assert_eq!(transactor.produce(client, &partition, &["a"]), Ok(0));
    transactor.successor(client);
    assert_eq!(transactor.add_at(version, client, &partition), fenced(version));
}

pub(super) fn add_offsets_to_txn_adds_the_groups_partition(client: &mut Client, version: i16) {
    let (transactor, group) = (Transactor::start(client, Original), client.new_group());

    assert_eq!(transactor.add_offsets_at(version, client, &group), Ok(()));

    let added = only(client.describe_transaction(&transactor.id).unwrap().topics);
    assert_eq!(added.topic.as_str(), "__consumer_offsets");
    transactor.successor(client);
    assert_eq!(transactor.add_offsets_at(version, client, &group), fenced(version));
}

pub(super) fn end_txn_commits(client: &mut Client, version: i16) {
    let (transactor, partition) = begin(client);
    let commit =
        |client: &mut Client| outcome(client.call_at(version, &transactor.end_request(COMMIT)).error_code);

    assert_eq!(commit(client), Ok(()));

    assert_eq!(client.read_committed(&partition), ["a"]);
    transactor.successor(client);
    assert_eq!(commit(client), fenced(version));
}

pub(super) fn txn_offset_commit_commits_with_the_transaction(client: &mut Client, version: i16) {
    let ((mut transactor, partition), group) = (begin(client), client.new_group());
    transactor.add_offsets_at(3, client, &group).unwrap();

    assert_eq!(
        client.commit_in_transaction(version, &transactor.offset_request(&group, &partition, 7)),
        Ok(())
    );

    let unknown = transactor.offset_request(&group, &partition.topic.partition(1), 7);
    assert_eq!(client.commit_in_transaction(version, &unknown), Err(UnknownTopicOrPartition));
    transactor.end(client, COMMIT).unwrap();
    wait_until("the offset to count", || client.stable_offset(&group, &partition) == Ok(7));
}

pub(super) fn write_txn_markers_aborts(client: &mut Client, _: i16) {
    let (transactor, partition) = begin(client);

    assert_eq!(client.write_marker(transactor.marker(&partition)), Ok(()));

    assert_eq!(client.fetch_committed(&partition, 0).partition().last_stable_offset, 2);
    assert!(client.read_committed(&partition).is_empty());
    assert_eq!(
        client.write_marker(transactor.marker(&partition.topic.partition(1))),
        Err(UnknownTopicOrPartition)
    );
}

pub(super) fn describe_transactions_shows_the_partitions(client: &mut Client, _: i16) {
    let before = now_ms();
    let (transactor, partition) = begin(client);

    let described = client.describe_transaction(&transactor.id).unwrap();

    assert_eq!(
        (described.transaction_state.as_str(), described.transaction_timeout_ms),
        ("Ongoing", TIMEOUT_MS)
    );
    assert_eq!((described.producer_id.0, described.producer_epoch), (transactor.producer.id, 0));
    assert!((before..=now_ms()).contains(&described.transaction_start_time_ms));
    let topic = only(described.topics);
    assert_eq!((topic.topic, topic.partitions), (partition.topic.name, vec![0]));
    assert_eq!(
        patiently(|| client.describe_transaction(&text("unheard of"))).err(),
        Some(TransactionalIdNotFound)
    );
}

pub(super) fn list_transactions_filters(client: &mut Client, version: i16) {
    let (transactor, _) = begin(client);
    let request = ListTransactionsRequest::default()
        .with_producer_id_filters(vec![transactor.producer.id.into()])
        .with_state_filters(vec![text("Ongoing"), text("Asleep")]);

    let listed = patiently(|| {
        let listed = client.call_at(version, &request);
        outcome(listed.error_code).map(|()| listed)
    });

    let listed = listed.unwrap();
    assert_eq!(only(listed.unknown_state_filters).as_str(), "Asleep");
    assert_eq!(only(listed.transaction_states).transactional_id, transactor.id);
}
