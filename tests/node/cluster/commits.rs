//! What has to wait while a follower lacks some of the log.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::{FindCoordinatorRequest, GroupId};

use super::replicated::*;
use crate::client::*;
use crate::fixture::{Cluster, Relay, Signal, skip_on_kafka, wait_for, wait_until};
use crate::isolation::only_producer;

const ROLES: [&str; 3] = ["broker", "broker", "controller"];
const OPEN_FEED: i16 = 10_100;
/// A follower that is paused stays in sync, and nobody gives up on it.
const PATIENT: &[(&str, &str)] = &[
    ("broker.session.timeout.ms", "600000"),
    ("replica.lag.time.max.ms", "600000"),
    ("offsets.commit.timeout.ms", "600000"),
];
const OFFSETS_ON_BOTH: &[(&str, &str)] =
    &[("offsets.topic.num.partitions", "1"), ("offsets.topic.replication.factor", "2")];

fn other_than(broker: i32) -> i32 {
    3 - broker
}

fn offsets_partition() -> Partition {
    Topic { name: text("__consumer_offsets"), ..Topic::missing() }.partition(0)
}

/// A group that has committed offset 7, and its coordinator.
fn group_at_7(cluster: &Cluster, partition: &Partition) -> (GroupId, i32) {
    let group: GroupId = text(&unique_name("group"));
    cluster[1].client().call(&FindCoordinatorRequest::default().with_coordinator_keys(vec![group.0.clone()]));
    let commits = |id: &i32| cluster[*id].client().commit(&group, partition, 7).is_ok();
    let coordinator = wait_for("a coordinator", || (1..=2).find(commits));
    (group, coordinator)
}

/// Also returns the coordinator. The state of transactions has so many replicas.
fn with_transactor(replicas: &str) -> (Cluster, Transactor, i32) {
    let state =
        [("transaction.state.log.replication.factor", replicas), ("transaction.state.log.min.isr", "1")];
    let (cluster, id) = (Cluster::with_roles(&ROLES, &[PATIENT, &state].concat()), text("transactor"));
    let coordinator = cluster[1].client().transaction_coordinator(&id);
    let transactor =
        Transactor::start_as(&mut cluster[coordinator].client(), &id, Protocol::Bumping, 600_000);
    (cluster, transactor.unwrap(), coordinator)
}

#[test]
fn a_fetch_that_diverges_commits_nothing() {
    skip_on_kafka!("the requests between nodes are Ottla's");
    let mut cluster = Cluster::unformatted(&ROLES, PATIENT);
    let relay = Relay::before(&mut cluster[1]);
    relay.jam(OPEN_FEED);
    let cluster = cluster.formed(&ROLES);
    let partition = partition_on(&cluster, &[1, 2], &[]);
    let (mut client, mut follower) = (cluster[1].client(), cluster[1].client());
    write_to_leader_only(&mut client, &partition, "a");
    // The test takes the place of the follower, whose own greeting never arrives.
    follower.send_bytes(&relay.stuck());
    follower.read_frame().unwrap();
    let mut fetch_at = |offset| {
        let mut request = fetch_request(&[(&partition, offset)]);
        request.replica_state.replica_id = 2.into();
        request.topics[0].partitions[0].last_fetched_epoch = 0;
        follower.call_at(15, &request).partition().diverging_epoch.end_offset
    };

    assert_eq!((fetch_at(5), client.offsets(&partition)), (1, 0..0));
    assert_eq!((fetch_at(1), client.offsets(&partition)), (-1, 0..1));
}

#[test]
fn a_waiting_produce_fails_when_its_epoch_ends_though_the_leader_stays() {
    skip_on_kafka!("Kafka goes on waiting under the same leader");
    let mut cluster = Cluster::with_roles(&ROLES, PATIENT);
    let (partition, mut client) = (partition_on(&cluster, &[1, 2], &[]), cluster[1].client());
    cluster[2].signal(Signal::STOP);
    let waiting = client.send(&produce_request(&partition, &Batch::of(&["a"])));
    wait_until("the append", || !stored(&cluster[1], &partition).is_empty());

    begin_reassigning(&cluster, &partition, &[1]);

    assert_eq!(client.receive(waiting).base_offset(), Err(NotLeaderOrFollower));
}

#[test]
fn a_duplicate_is_acknowledged_only_once_its_original_is_committed() {
    let mut cluster = Cluster::with_roles(&ROLES, PATIENT);
    let (partition, mut client) = (partition_on(&cluster, &[1, 2], &[]), cluster[1].client());
    let request = produce_request(&partition, &Batch::of(&["a"]).sent_by(client.new_producer(), 0));
    cluster[2].signal(Signal::STOP);

    for _original_and_retry in 0..2 {
        assert_eq!(client.call(&request.clone().with_timeout_ms(1)).base_offset(), Err(RequestTimedOut));
    }

    cluster[2].signal(Signal::CONT);
    assert_eq!(client.call(&request).base_offset(), Ok(0));
    assert_eq!(client.offsets(&partition), 0..1);
}

#[test]
fn records_that_are_not_committed_cannot_be_deleted() {
    let mut cluster = Cluster::with_roles(&ROLES, PATIENT);
    let (partition, mut client) = (partition_on(&cluster, &[1, 2], &[]), cluster[1].client());
    client.write(&partition, &["a"]);
    cluster[2].signal(Signal::STOP);
    write_to_leader_only(&mut client, &partition, "b");

    assert_eq!(client.delete_records(&partition, 2), Err(OffsetOutOfRange));
    assert_eq!(client.offsets(&partition), 0..1);
}

#[test]
fn an_offset_waits_for_its_commit_and_a_later_epochs_watermark_does_not_confirm_it() {
    skip_on_kafka!("Kafka's coordinator stays under the same leader");
    let mut cluster = Cluster::with_roles(&ROLES, &[PATIENT, OFFSETS_ON_BOTH].concat());
    let (partition, offsets) = (partition_on(&cluster, &[1], &[]), offsets_partition());
    let (group, coordinator) = group_at_7(&cluster, &partition);
    let (mut client, earlier) = (cluster[coordinator].client(), stored(&cluster[coordinator], &offsets));
    cluster[other_than(coordinator)].signal(Signal::STOP);
    let waiting = client.send(&commit_request(&group, &partition, 8));
    wait_until("the append", || stored(&cluster[coordinator], &offsets) != earlier);
    assert!(client.is_kept_waiting());

    begin_reassigning(&cluster, &offsets, &[coordinator]);

    assert_eq!(
        outcome(only(only(client.receive(waiting).topics).partitions).error_code),
        Err(NotCoordinator)
    );
}

#[test]
fn a_new_coordinator_loads_what_lies_beyond_its_high_watermark() {
    skip_on_kafka!("Kafka's minimum for the offsets is set otherwise");
    // The follower does not hear of the last commit, and as leader cannot move its watermark alone.
    let forever = FOREVER_MS.to_string();
    let settings = [("min.insync.replicas", "2"), ("replica.fetch.wait.max.ms", &forever)];
    let mut cluster = Cluster::with_roles(&ROLES, &[OFFSETS_ON_BOTH, &settings].concat());
    let partition = partition_on(&cluster, &[1], &[]);
    let (group, old) = group_at_7(&cluster, &partition);
    let new = other_than(old);

    cluster[old].kill();
    wait_for_in_sync(&cluster[new], &offsets_partition(), &[new]);
    cluster[old].start();

    let found = wait_for("the new coordinator", || cluster[new].client().all_committed(&group).ok());
    assert_eq!(found, [(partition.to_string(), 7)]);
}

#[test]
fn no_marker_is_written_before_the_decision_is_committed() {
    let (mut cluster, mut transactor, coordinator) = with_transactor("2");
    let partition = partition_on(&cluster, &[coordinator], &[]);
    let (mut producer, mut consumer) = (cluster[coordinator].client(), cluster[coordinator].client());
    transactor.write(&mut producer, &partition, &["a"]);
    cluster[other_than(coordinator)].signal(Signal::STOP);

    let ending = producer.send_at(5, &transactor.end_request(COMMIT));
    assert!(producer.is_kept_waiting());
    assert_eq!(consumer.offsets(&partition), 0..1);

    cluster[other_than(coordinator)].signal(Signal::CONT);
    assert_eq!(outcome(producer.receive(ending).error_code), Ok(()));
    assert_eq!(consumer.read_committed(&partition), ["a"]);
}

#[test]
fn a_transaction_is_complete_only_once_its_marker_is_committed() {
    let (mut cluster, mut transactor, coordinator) = with_transactor("1");
    let follower = other_than(coordinator);
    let partition = partition_on(&cluster, &[coordinator, follower], &[]);
    let mut client = cluster[coordinator].client();
    transactor.write(&mut client, &partition, &["a"]);
    cluster[follower].signal(Signal::STOP);

    transactor.end(&mut client, COMMIT).unwrap();
    wait_until("the marker", || only_producer(&mut client, &partition).unwrap().current_txn_start_offset < 0);
    client.pause();
    assert_eq!(
        client.describe_transaction(&transactor.id).unwrap().transaction_state.as_str(),
        "PrepareCommit"
    );

    cluster[follower].signal(Signal::CONT);
    transactor.wait_for_state(&mut client, "CompleteCommit");
}
