//! Records reach every replica, and what was acknowledged outlives its leader.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::{FindCoordinatorRequest, JoinGroupRequest};

use super::replicated::*;
use crate::client::*;
use crate::fixture::{Cluster, Signal, skip_on_kafka, wait_for, wait_until};

/// A follower that is paused lags long before its broker is fenced.
const SLOW_TO_FENCE: (&str, &str) = ("broker.session.timeout.ms", "60000");

#[test]
fn a_new_leader_has_every_acknowledged_batch_and_knows_its_producer() {
    let mut cluster = three_brokers(&[]);
    let partition =
        partition_on(&cluster, &[1, 2, 3], &[("min.insync.replicas", "2"), ("flush.messages", "1")]);
    let mut client = cluster[1].client();
    let producer = client.new_producer();
    let (small, large) = (Batch::of(&["a"]).sent_by(producer, 0), Batch::of_noise(100_000, 1));
    assert_eq!(client.produce(&partition, &large), Ok(0));
    let offset = client.produce(&partition, &small).unwrap();
    assert_eq!(stored(&cluster[3], &partition), stored(&cluster[1], &partition));

    cluster[1].kill();
    let mut client = once_leader(&cluster[2], &partition);

    assert_eq!(client.produce(&partition, &small), Ok(offset));
    assert_eq!(client.write(&partition, &["b"]), offset + 1);
    cluster[1].start();
    wait_for_in_sync(&cluster[2], &partition, &[1, 2, 3]);
    assert_eq!(stored(&cluster[1], &partition), stored(&cluster[2], &partition));
}

#[test]
fn a_deposed_leader_cuts_what_only_it_had() {
    let mut cluster = three_brokers(&[SLOW_TO_FENCE]);
    let partition = partition_on(&cluster, &[1, 2], &[]);
    let mut client = cluster[1].client();
    client.write(&partition, &["committed"]);
    cluster[2].signal(Signal::STOP);
    // The first may be the answer to a fetch that is waiting.
    write_to_leader_only(&mut client, &partition, "perhaps copied");
    client.pause();
    write_to_leader_only(&mut client, &partition, "lost");
    assert_eq!(client.read_values(&partition), ["committed"]);

    cluster[1].kill();
    cluster[2].signal(Signal::CONT);
    let mut client = once_leader(&cluster[2], &partition);
    client.write(&partition, &["later", "and later"]);
    cluster[1].start();

    wait_for_copy(&cluster[1], &cluster[2], &partition);
    assert!(!client.read_values(&partition).contains(&"lost".to_owned()));
}

#[test]
fn below_the_minimum_nothing_is_committed_until_the_follower_is_back() {
    skip_on_kafka!("Kafka lets a waiting produce time out");
    let mut cluster = three_brokers(&[SLOW_TO_FENCE, ("replica.lag.time.max.ms", "2000")]);
    let partition = partition_on(&cluster, &[1, 2], &[("min.insync.replicas", "2")]);
    let mut client = cluster[1].client();
    client.write(&partition, &["a"]);
    cluster[2].signal(Signal::STOP);

    assert_eq!(client.produce(&partition, &Batch::of(&["b"])), Err(NotEnoughReplicasAfterAppend));
    assert_eq!(client.produce(&partition, &Batch::of(&["refused"])), Err(NotEnoughReplicas));
    write_to_leader_only(&mut client, &partition, "c");
    assert_eq!(client.read_values(&partition), ["a"]);

    cluster[2].signal(Signal::CONT);
    wait_for_in_sync(&cluster[1], &partition, &[1, 2]);
    assert_eq!(client.read_values(&partition), ["a", "b", "c"]);
}

#[test]
fn a_new_leader_names_no_latest_offset_below_what_was_acknowledged() {
    skip_on_kafka!("Kafka's follower may hear of the commit in time");
    let mut cluster = three_brokers(&[("replica.fetch.wait.max.ms", &FOREVER_MS.to_string())]);
    let partition = partition_on(&cluster, &[1, 2], &[("min.insync.replicas", "2")]);
    cluster[1].client().write(&partition, &["a"]);

    cluster[1].kill();
    wait_for_in_sync(&cluster[2], &partition, &[2]);
    assert_eq!(cluster[2].client().list_offset(&partition, LATEST).unwrap_err(), OffsetNotAvailable);

    cluster[1].start();
    assert_eq!(once_leader(&cluster[2], &partition).offsets(&partition), 0..1);
}

#[test]
fn a_follower_takes_up_a_new_partition_while_its_fetch_waits_and_names_the_leader_to_clients() {
    skip_on_kafka!("Kafka's follower sits its wait out");
    let cluster = three_brokers(&[("replica.fetch.wait.max.ms", &FOREVER_MS.to_string())]);
    let mut client = cluster[1].client();
    client.write(&partition_on(&cluster, &[1, 2], &[]), &["a"]);

    let partition = partition_on(&cluster, &[1, 2], &[]);
    client.write(&partition, &["b"]);

    let mut astray = cluster[2].client();
    wait_for("the follower to know the topic", || state(&cluster[2], &partition));
    let produced = astray.call(&produce_request(&partition, &Batch::of(&["c"])));
    let fetched = astray.fetch(&partition, 0);
    let port = i32::from(cluster[1].address().port());
    assert_eq!((only(&produced.node_endpoints).port, only(&fetched.node_endpoints).port), (port, port));
    assert_eq!(fetched.batches().unwrap_err(), NotLeaderOrFollower);
    assert_eq!(fetched.partition().current_leader.leader_id, 1);
    assert_eq!(produced.partition().current_leader.leader_id, 1);
}

#[test]
fn committed_offsets_move_with_their_coordinator() {
    let mut cluster = three_brokers(&[]);
    let partition = partition_on(&cluster, &[1, 2, 3], &[]);
    let group = text(&unique_name("group"));
    let find = FindCoordinatorRequest::default().with_coordinator_keys(vec![text(&unique_name("any"))]);
    cluster[1].client().call(&find);
    let commits = |id: &i32| cluster[*id].client().commit(&group, &partition, 7).is_ok();
    let coordinator = wait_for("a coordinator", || (1..=3).find(commits));

    cluster[coordinator].kill();

    let others = || (1..=3).filter(|&id| id != coordinator);
    let found =
        wait_for("the next", || others().find_map(|id| cluster[id].client().all_committed(&group).ok()));
    assert_eq!(found, [(partition.to_string(), 7)]);
}

#[test]
fn a_consumer_reads_from_the_follower_in_its_rack() {
    let mut cluster = three_brokers(&[
        ("replica.selector.class", "org.apache.kafka.common.replica.RackAwareReplicaSelector"),
        ("replica.fetch.wait.max.ms", "20000"),
    ]);
    cluster[2].set(&[("broker.rack", "east")]);
    cluster[2].restart();
    let partition = partition_on(&cluster, &[1, 2], &[]);
    let (mut leader, mut follower) = (cluster[1].client(), cluster[2].client());
    leader.write(&partition, &["a"]);
    let in_rack = |rack, offset| long_poll(&[(&partition, offset)]).with_rack_id(text(rack));

    let redirected = leader.call(&in_rack("east", 0));
    assert_eq!((redirected.partition().preferred_read_replica.0, redirected.values().len()), (2, 0));
    assert_eq!(leader.call(&in_rack("west", 0)).values(), ["a"]);

    let waiting = follower.send(&in_rack("east", 1));
    leader.write(&partition, &["b"]);
    assert_eq!(follower.receive(waiting).values(), ["b"]);
}

#[test]
fn a_reassignment_copies_no_faster_than_either_throttle_and_then_removes_the_old_replica() {
    let cluster = three_brokers(&[("replica.fetch.max.bytes", "1")]);
    let mut client = cluster[1].client();
    for (side, replica) in [("leader", "0:1"), ("follower", "0:3")] {
        let (rate, replicas) =
            (format!("{side}.replication.throttled.rate"), format!("{side}.replication.throttled.replicas"));
        client.alter(&Resource::cluster(), &[Change::Set(&rate, "10")]).unwrap();
        let partition = partition_on(&cluster, &[1, 2], &[(&replicas, replica)]);
        let batch = Batch::of_noise(50_000, 1);
        (0..3).for_each(|_| _ = client.produce(&partition, &batch).unwrap());

        begin_reassigning(&cluster, &partition, &[1, 3]);
        let has_folder = |id: i32| cluster[id].log_dir().join(partition.to_string()).exists();
        wait_until("the first batch", || has_folder(3) && !stored(&cluster[3], &partition).is_empty());
        client.produce(&partition, &batch).unwrap();
        client.pause();
        assert_eq!(stored(&cluster[3], &partition).len(), batch.encode().len());

        client.alter(&Resource::cluster(), &[Change::Delete(&rate)]).unwrap();
        wait_for_in_sync(&cluster[1], &partition, &[1, 3]);
        wait_until("the old replica to go", || !has_folder(2));
    }
}

#[test]
fn a_throttle_lets_go_of_a_follower_that_has_caught_up_before_it_is_in_sync() {
    skip_on_kafka!("Kafka's watermark does not wait for it");
    let mut cluster = three_brokers(&[("replica.fetch.max.bytes", "1")]);
    let mut client = cluster[1].client();
    client
        .alter(&Resource::cluster(), &[Change::Set("follower.replication.throttled.rate", "5000")])
        .unwrap();
    let partition = partition_on(&cluster, &[1], &[("follower.replication.throttled.replicas", "0:2")]);
    // The first leaves time to pause the controller, and the second takes minutes to pay for.
    for bytes in [10_000, 900_000] {
        client.produce(&partition, &Batch::of_noise(bytes, 1)).unwrap();
    }
    begin_reassigning(&cluster, &partition, &[1, 2]);
    let folder = cluster[2].log_dir().join(partition.to_string());
    wait_until("the first batch", || folder.exists() && !stored(&cluster[2], &partition).is_empty());
    cluster[4].signal(Signal::STOP);
    wait_for_copy(&cluster[2], &cluster[1], &partition);

    client.write(&partition, &["a"]);

    wait_for_copy(&cluster[2], &cluster[1], &partition);
}

#[test]
fn below_the_minimum_a_commit_or_a_rebalance_is_refused_and_the_coordinator_goes_on() {
    skip_on_kafka!("Kafka's minimum for the offsets is set otherwise");
    let mut cluster =
        three_brokers(&[("offsets.topic.replication.factor", "3"), ("min.insync.replicas", "3")]);
    let (partition, group) = (partition_on(&cluster, &[1], &[]), text(&unique_name("group")));
    let find = FindCoordinatorRequest::default().with_coordinator_keys(vec![text(&unique_name("any"))]);
    cluster[1].client().call(&find);
    let commits = |id: &i32| cluster[*id].client().commit(&group, &partition, 7).is_ok();
    let coordinator = wait_for("a coordinator", || (1..=3).find(commits));
    let mut client = cluster[coordinator].client();

    cluster[coordinator % 3 + 1].stop();

    assert_eq!(client.commit(&group, &partition, 8), Err(CoordinatorNotAvailable));
    let joined = client.call(&JoinGroupRequest::default().with_group_id(group.clone()));
    assert_eq!(outcome(joined.error_code), Err(CoordinatorNotAvailable));
    assert_eq!(client.all_committed(&group), Ok(vec![(partition.to_string(), 7)]));
}

#[test]
fn a_client_without_a_brokers_token_cannot_fetch_as_its_replica() {
    skip_on_kafka!("Kafka leaves this to an authorizer");
    let cluster = Cluster::running(1, &[]);
    let partition = partition_on(&cluster, &[1], &[]);
    let mut client = cluster[1].client();

    for broker_epoch in 0..20 {
        let credentials = [&[0x08, 1, 0x10, broker_epoch, 0x1a, 16][..], &[0; 16]].concat();
        let open_feed = [&[0x0a, credentials.len() as u8][..], &credentials].concat();
        assert!(client.call_as_node(10_100, &open_feed).is_empty(), "an acceptance would be a field");
    }

    let fetched = client.call_at(12, &fetch_request(&[(&partition, 0)]).with_replica_id(1.into()));
    assert_eq!(fetched.batches().unwrap_err(), ClusterAuthorizationFailed);
}
