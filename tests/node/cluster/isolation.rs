//! Every replica knows its partition's transactions.

use kafka_protocol::messages::WriteTxnMarkersRequest;

use super::replicated::*;
use crate::client::*;
use crate::fixture::{Cluster, Signal, wait_for, wait_until};
use crate::isolation::{aborts, only_producer};

/// A producer that has written offset 0 through broker 1, and a connection to its coordinator.
fn open_transaction(cluster: &Cluster, partition: &Partition) -> (Transactor, Client) {
    let id = text(&unique_name("transactor"));
    let mut coordinator = cluster[cluster[1].client().transaction_coordinator(&id)].client();
    let mut transactor = Transactor::start_as(&mut coordinator, &id, Protocol::Bumping, TIMEOUT_MS).unwrap();
    wait_for("the first batch", || transactor.produce(&mut cluster[1].client(), partition, &["a"]).ok());
    (transactor, coordinator)
}

#[test]
fn a_marker_that_only_the_leader_has_does_not_move_the_stable_offset() {
    let mut cluster = three_brokers(&[("broker.session.timeout.ms", "60000")]);
    let partition = partition_on(&cluster, &[1, 2], &[]);
    let (transactor, _) = open_transaction(&cluster, &partition);
    let (mut operator, mut consumer) = (cluster[1].client(), cluster[1].client());
    cluster[2].signal(Signal::STOP);

    let markers = vec![transactor.marker(&partition)];
    let aborting = operator.send(&WriteTxnMarkersRequest::default().with_markers(markers));
    wait_until("the marker", || {
        only_producer(&mut consumer, &partition).unwrap().current_txn_start_offset < 0
    });
    let fetched = consumer.fetch_committed(&partition, 0);
    assert_eq!((fetched.partition().last_stable_offset, fetched.partition().high_watermark), (0, 1));

    cluster[2].signal(Signal::CONT);
    operator.receive(aborting);
    assert_eq!(aborts(&consumer.fetch_committed(&partition, 0)), [(transactor.producer.id, 0)]);
}

#[test]
fn a_follower_serves_only_what_is_stable_and_keeps_to_that_as_leader() {
    let mut cluster = three_brokers(&[(
        "replica.selector.class",
        "org.apache.kafka.common.replica.RackAwareReplicaSelector",
    )]);
    let partition = partition_on(&cluster, &[1, 2], &[]);
    let (mut transactor, mut coordinator) = open_transaction(&cluster, &partition);
    let mut follower = cluster[2].client();
    let fetch_up_to = |follower: &mut Client, high_watermark| {
        wait_for("the follower to hear of the commit", || {
            Some(follower.fetch_committed(&partition, 0))
                .filter(|it| it.partition().high_watermark == high_watermark)
        })
    };
    assert_eq!(fetch_up_to(&mut follower, 1).batches(), Ok(vec![]));

    transactor.end(&mut coordinator, ABORT).unwrap();
    wait_for("the next transaction", || {
        transactor.produce(&mut cluster[1].client(), &partition, &["b"]).ok()
    });
    let as_follower = fetch_up_to(&mut follower, 3);
    cluster[1].kill();
    let as_leader = once_leader(&cluster[2], &partition).fetch_committed(&partition, 0);

    for fetched in [as_follower, as_leader] {
        assert_eq!((fetched.batches().unwrap().len(), fetched.partition().last_stable_offset), (2, 2));
        assert_eq!(aborts(&fetched), [(transactor.producer.id, 0)]);
    }
}
