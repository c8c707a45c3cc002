//! Transactions whose coordinator and partitions are on different brokers, and outlive them.

use kafka_protocol::ResponseError::{InvalidProducerEpoch, NotLeaderOrFollower};
use kafka_protocol::messages::TransactionalId;

use super::replicated::*;
use crate::client::Protocol::{Bumping, Original};
use crate::client::*;
use crate::fixture::{Cluster, Relay, skip_on_kafka, wait_for, wait_until};

const REPLICATED: &[(&str, &str)] = &[
    ("offsets.topic.replication.factor", "3"),
    ("transaction.state.log.replication.factor", "3"),
    ("transaction.state.log.min.isr", "1"),
];

/// A transactor, its coordinator, and the two other brokers.
fn start(cluster: &Cluster, protocol: Protocol) -> (Transactor, [i32; 3]) {
    let id: TransactionalId = text(&unique_name("transactor"));
    let coordinator = cluster[1].client().transaction_coordinator(&id);
    let transactor =
        Transactor::start_as(&mut cluster[coordinator].client(), &id, protocol, 600_000).unwrap();
    (transactor, [0, 1, 2].map(|step| (coordinator + step - 1) % 3 + 1))
}

#[track_caller]
fn write(
    cluster: &Cluster,
    transactor: &mut Transactor,
    [coordinator, leader]: [i32; 2],
    to: &Partition,
    value: &str,
) {
    wait_for("the coordinator to know the topic", || state(&cluster[coordinator], to));
    patiently(|| transactor.add(&mut cluster[coordinator].client(), to)).unwrap();
    let mut leader = once_leader(&cluster[leader], to);
    wait_for("the write", || transactor.produce(&mut leader, to, &[value]).ok());
}

/// The coordinator that follows one that is gone.
fn next_coordinator(cluster: &Cluster, transactor: &Transactor, asked: i32, gone: i32) -> i32 {
    let find =
        || Some(cluster[asked].client().transaction_coordinator(&transactor.id)).filter(|&id| id != gone);
    wait_for("a new coordinator", find)
}

#[test]
fn markers_reach_every_broker_and_late_batches_none() {
    let cluster = three_brokers(REPLICATED);
    for protocol in [Original, Bumping] {
        let (mut transactor, [coordinator, second, third]) = start(&cluster, protocol);
        let partitions =
            [[second, third], [third, coordinator]].map(|on| (on[0], partition_on(&cluster, &on, &[])));
        for (value, outcome) in [("a", ABORT), ("b", COMMIT)] {
            for (leader, partition) in &partitions {
                write(&cluster, &mut transactor, [coordinator, *leader], partition, value);
            }
            transactor.end(&mut cluster[coordinator].client(), outcome).unwrap();
        }

        for (leader, partition) in &partitions {
            assert_eq!(cluster[*leader].client().read_committed(partition), ["b"]);
        }
        transactor.successor(&mut cluster[coordinator].client());
        let late = transactor.produce(&mut cluster[second].client(), &partitions[0].1, &["late"]);
        assert_eq!(late, Err(InvalidProducerEpoch));
    }
}

#[test]
fn a_new_coordinator_delivers_the_markers_that_the_old_one_could_not() {
    let mut cluster = three_brokers(REPLICATED);
    let (mut transactor, [coordinator, away, other]) = start(&cluster, Bumping);
    let (stranded, reached) = (partition_on(&cluster, &[away], &[]), partition_on(&cluster, &[other], &[]));
    write(&cluster, &mut transactor, [coordinator, away], &stranded, "a");
    write(&cluster, &mut transactor, [coordinator, other], &reached, "a");
    cluster[away].stop();
    let mut unanswered = transactor.clone();
    transactor.end(&mut cluster[coordinator].client(), COMMIT).unwrap();
    assert_eq!(cluster[other].client().read_committed(&reached), ["a"]);
    transactor.wait_for_state(&mut cluster[coordinator].client(), "PrepareCommit");

    cluster[coordinator].kill();
    assert_eq!(next_coordinator(&cluster, &transactor, other, coordinator), other);
    cluster[away].start();

    assert_eq!(once_leader(&cluster[away], &stranded).read_committed(&stranded), ["a"]);
    let next = &mut cluster[next_coordinator(&cluster, &transactor, other, coordinator)].client();
    assert_eq!(unanswered.end(next, COMMIT), Ok(()));
    assert_eq!(unanswered.producer, transactor.producer);
    assert_eq!(cluster[other].client().read_committed(&reached), ["a"]);
}

#[test]
fn an_open_transaction_goes_on_when_its_coordinator_and_leader_are_killed() {
    let mut cluster = three_brokers(REPLICATED);
    let (mut transactor, [first, second, third]) = start(&cluster, Original);
    let partition = partition_on(&cluster, &[first, second, third], &[]);
    write(&cluster, &mut transactor, [first, first], &partition, "a");

    cluster[first].kill();

    let coordinator = next_coordinator(&cluster, &transactor, second, first);
    assert_eq!(once_leader(&cluster[second], &partition).fetch_committed(&partition, 0).values(), [""; 0]);
    write(&cluster, &mut transactor, [coordinator, second], &partition, "b");
    assert_eq!(transactor.end(&mut cluster[coordinator].client(), COMMIT), Ok(()));
    assert_eq!(cluster[second].client().read_committed(&partition), ["a", "b"]);
}

#[test]
fn a_marker_that_was_stuck_in_the_network_does_not_end_the_next_transaction() {
    skip_on_kafka!("Kafka lets it, under the original protocol");
    let roles = ["broker", "broker", "broker", "controller"];
    let mut cluster = Cluster::unformatted(&roles, REPLICATED);
    let relays = [1, 2, 3].map(|id| Relay::before(&mut cluster[id]));
    let cluster = cluster.formed(&roles);
    for is_led_elsewhere_meanwhile in [false, true] {
        let (mut transactor, [coordinator, leader, other]) = start(&cluster, Original);
        let (partition, relay) = (partition_on(&cluster, &[leader], &[]), &relays[leader as usize - 1]);
        let at_coordinator = &mut cluster[coordinator].client();
        write(&cluster, &mut transactor, [coordinator, leader], &partition, "committed");
        relay.jam(BROKER_CALL);
        transactor.end(at_coordinator, COMMIT).unwrap();
        let marker = relay.stuck();
        if is_led_elsewhere_meanwhile {
            reassign(&cluster, &partition, &[other]);
            transactor.wait_for_state(at_coordinator, "CompleteCommit");
            reassign(&cluster, &partition, &[leader]);
        }
        relay.clear();
        write(&cluster, &mut transactor, [coordinator, leader], &partition, "aborted");

        let mut late = cluster[leader].client();
        late.send_bytes(&marker);
        wait_until("the marker's answer", || !late.is_kept_waiting());

        transactor.end(at_coordinator, ABORT).unwrap();
        assert_eq!(cluster[leader].client().read_committed(&partition), ["committed"]);
    }
}

#[test]
fn a_first_batch_that_waits_through_a_new_leader_epoch_may_be_sent_again() {
    skip_on_kafka!("Kafka does not let it wait");
    let mut cluster = three_brokers(&[REPLICATED, &[("offsets.commit.timeout.ms", "600000")]].concat());
    let (mut transactor, [coordinator, away, other]) = start(&cluster, Bumping);
    let stranded = partition_on(&cluster, &[away], &[]);
    let partition = partition_on(&cluster, &[coordinator, other], &[]);
    write(&cluster, &mut transactor, [coordinator, away], &stranded, "a");
    cluster[away].stop();
    let (mut producer, mut admin) = (cluster[coordinator].client(), cluster[coordinator].client());
    transactor.end(&mut producer, COMMIT).unwrap();
    let batch = Batch { flags: Batch::TRANSACTIONAL, ..Batch::of(&["b"]).sent_by(transactor.producer, 0) };
    let request = produce_request(&partition, &batch).with_transactional_id(Some(transactor.id.clone()));
    let waiting = producer.send_at(12, &request);
    assert!(producer.is_kept_waiting());

    let epoch = admin.leader_epoch(&partition);
    begin_reassigning(&cluster, &partition, &[coordinator]);
    wait_until("a new epoch", || admin.leader_epoch(&partition) > epoch);
    cluster[away].start();

    // On a busy machine, the batch may have been read only in the new epoch.
    let answer = producer.receive(waiting).base_offset();
    assert!(matches!(answer, Err(NotLeaderOrFollower) | Ok(0)), "{answer:?}");
    assert_eq!(producer.call_at(12, &request).base_offset(), Ok(0));
}
