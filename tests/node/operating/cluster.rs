//! `ottla cluster`.

use kafka_protocol::messages::ListPartitionReassignmentsRequest;
use serde_json::{Value, json};

use super::{command, run};
use crate::client::Change::{Delete, Set};
use crate::client::*;
use crate::cluster::replicated::{once_leader, partition_on, state, three_brokers, wait_for_in_sync};
use crate::fixture::{AUTHORIZER, Cluster, Node, Process, Signal, skip_on_kafka, wait_until};

const LEADER_RATE: &str = "leader.replication.throttled.rate";
const FOLLOWER_RATE: &str = "follower.replication.throttled.rate";

/// One figure of each broker, in the order of their ids.
fn column(node: &Node, name: &str) -> Value {
    let info = run(node.address(), "cluster info --json").json();
    info["brokers"].as_array().unwrap().iter().map(|broker| broker[name].clone()).collect()
}

fn replicas(node: &Node, partition: &Partition) -> Vec<i32> {
    state(node, partition).unwrap().replica_nodes.iter().map(|id| id.0).collect()
}

fn moves_under_way(node: &Node) -> usize {
    node.client().call(&ListPartitionReassignmentsRequest::default().with_topics(None)).topics.len()
}

/// Broker 1 has a partition that takes several fetches to copy.
fn one_full_broker_of_two(settings: &[(&str, &str)]) -> (Cluster, Partition) {
    let cluster = Cluster::with_roles(&["broker,controller", "broker"], settings);
    run(cluster[1].address(), "cluster health --wait 2m").exits(0, &[]);
    let (partition, mut client) = (partition_on(&cluster, &[1], &[]), cluster[1].client());
    (0..12).for_each(|seed| _ = client.produce(&partition, &Batch::of_noise(500_000, seed)).unwrap());
    (cluster, partition)
}

fn begin_slow_drain(node: &Node) -> Process {
    let drain = Process::spawn(&mut command(node.address(), "cluster drain 1 --yes --throttle 10"));
    wait_until("the move to begin", || moves_under_way(node) == 1);
    drain
}

fn hurry(cluster: &Cluster, partition: &Partition) {
    let lists = ["leader.replication.throttled.replicas", "follower.replication.throttled.replicas"];
    cluster[1].client().alter(&Resource::topic(&partition.topic), &lists.map(Delete)).unwrap();
    wait_until("the move to end", || moves_under_way(&cluster[1]) == 0);
}

#[test]
fn a_rebalance_spreads_replicas_over_racks_and_a_drain_empties_a_broker() {
    skip_on_kafka!("Kafka's brokers learn of a move a moment after each other");
    let roles = ["broker,controller", "broker", "broker", "broker"];
    let mut cluster = Cluster::unformatted(&roles, &[]);
    (1..).zip(["a", "a", "b", "b"]).for_each(|(id, rack)| cluster[id].set(&[("broker.rack", rack)]));
    let cluster = cluster.formed(&roles);
    let (node, address) = (&cluster[1], cluster[1].address());
    run(address, "cluster health --wait 2m").exits(0, &[]);
    let partitions = [0; 4].map(|_| partition_on(&cluster, &[1, 2], &[]));
    partitions.iter().for_each(|it| _ = node.client().write(it, &[&it.to_string()]));

    let plan = run(address, "cluster rebalance --dry-run --json").json();
    assert_eq!((&plan["replicas_to_copy"], &plan["is_done"]), (&json!(4), &json!(false)));
    run(address, "cluster rebalance")
        .exits(1, &["1 4 -> 2 4 -> 1", "3 0 -> 2 0 -> 1", "copies 4 replicas", "--yes"]);
    assert_eq!(column(node, "replicas"), json!([4, 4, 0, 0]));

    run(address, "cluster rebalance --yes --throttle 100MB").exits(0, &["Done: 4 partitions"]);
    assert_eq!(
        [column(node, "replicas"), column(node, "leaders")],
        [json!([2, 2, 2, 2]), json!([1, 1, 1, 1])]
    );
    assert!(partitions.iter().all(|it| replicas(node, it).iter().filter(|&&id| id <= 2).count() == 1));
    run(address, "cluster rebalance --cancel").exits(0, &["no move and no throttle"]);
    run(address, "cluster rebalance").exits(0, &["Nothing to move"]);

    run(address, "cluster drain 9 --yes").exits(1, &["there is no broker 9"]);
    run(address, "cluster drain 2 3 4 --yes").exits(1, &["needs 2 brokers"]);
    assert_eq!(run(address, "cluster drain 4 --yes --json").json()["replicas_to_copy"], 2);
    assert_eq!(column(node, "replicas"), json!([2, 2, 4, 0]));

    run(
        address,
        &format!("cluster rebalance --topic {} --replicas 3 --yes", partitions[0].topic.name.as_str()),
    )
    .exits(0, &[]);
    assert_eq!(replicas(node, &partitions[0]).len(), 3);
    for partition in &partitions {
        let leader = &cluster[replicas(node, partition)[0]];
        assert_eq!(once_leader(leader, partition).read_values(partition), [partition.to_string()]);
    }
}

#[test]
fn a_throttled_move_that_is_interrupted_or_killed_leaves_nothing_behind() {
    skip_on_kafka!("Kafka's brokers learn of a setting a moment after each other");
    let (cluster, partition) = one_full_broker_of_two(&[]);
    let (node, mut client) = (&cluster[1], cluster[1].client());
    client.alter(&Resource::broker(), &[Set(LEADER_RATE, "777000000")]).unwrap();

    let mut drain = begin_slow_drain(node);
    assert_eq!(client.setting(&Resource::broker(), LEADER_RATE).0, "10");
    assert_eq!(client.overrides(&partition.topic).len(), 2);
    run(node.address(), "cluster health").exits(0, &[&format!("MOVING {partition}")]);
    run(node.address(), "cluster rebalance --yes").exits(1, &["being moved already"]);
    drain.signal(Signal::INT);
    assert_eq!(drain.wait_for_exit().code(), Some(1));
    assert_eq!((replicas(node, &partition), client.overrides(&partition.topic)), (vec![1], vec![]));
    assert_eq!(client.setting(&Resource::broker(), LEADER_RATE).0, "777000000");
    assert_eq!(client.setting(&Resource::broker(), FOLLOWER_RATE).1, source::DEFAULT);

    drop(begin_slow_drain(node));
    run(node.address(), "cluster rebalance --cancel --yes").exits(0, &["Ended 1 move and 3 throttles"]);
    assert_eq!((replicas(node, &partition), client.overrides(&partition.topic)), (vec![1], vec![]));
    assert_eq!(client.setting(&Resource::broker(), LEADER_RATE).1, source::DEFAULT);
}

#[test]
fn a_drain_is_not_done_if_the_broker_was_given_a_replica_meanwhile() {
    skip_on_kafka!("Kafka's brokers learn of a setting a moment after each other");
    let (cluster, partition) = one_full_broker_of_two(&[]);
    let mut drain = begin_slow_drain(&cluster[1]);

    let newcomer = partition_on(&cluster, &[1], &[]);
    hurry(&cluster, &partition);

    assert_eq!(drain.wait_for_exit().code(), Some(1));
    assert!(drain.log().contains(&format!("given a replica of {newcomer}")), "{}", drain.log());
    run(cluster[1].address(), "cluster drain 1 --yes").exits(0, &["Done: 1 partition"]);
}

#[test]
fn a_throttle_stays_with_a_move_that_cannot_be_cancelled_and_goes_with_one_that_is_refused() {
    skip_on_kafka!("Kafka's ACLs take effect a moment later");
    let (cluster, partition) =
        one_full_broker_of_two(&[AUTHORIZER, ("allow.everyone.if.no.acl.found", "true")]);
    let (node, mut client) = (&cluster[1], cluster[1].client());
    let mut drain = begin_slow_drain(node);
    client.create_acls(&[allow("ANONYMOUS", May::All, On::Cluster)]);
    run(node.address(), "acl create --deny-principal ANONYMOUS --cluster --operation alter").exits(0, &[]);

    drain.signal(Signal::INT);
    assert_eq!(drain.wait_for_exit().code(), Some(1));
    assert!(drain.log().contains("cannot tidy up"), "{}", drain.log());
    assert_eq!((moves_under_way(node), client.overrides(&partition.topic).len()), (1, 2));

    hurry(&cluster, &partition);
    let refused = run(node.address(), "cluster drain 2 --yes --throttle 10").exits(1, &["is denied"]);
    assert!(!refused.remarks.contains("cannot tidy up"), "{refused:?}");
    assert!(client.overrides(&partition.topic).is_empty());
}

#[test]
fn health_fails_while_a_broker_is_down_and_its_replicas_can_be_drained() {
    let mut cluster = three_brokers(&[]);
    let address = cluster[1].address();
    run(address, "cluster health --wait 2m").exits(0, &["HEALTHY yes", "ACTIVE CONTROLLER 4"]);
    let (copied, alone) = (partition_on(&cluster, &[1, 3], &[]), partition_on(&cluster, &[3], &[]));
    cluster[3].stop();
    wait_for_in_sync(&cluster[1], &copied, &[1]);
    wait_until("a partition to be offline", || state(&cluster[1], &alone).unwrap().leader_id == -1);

    let symptoms =
        ["HEALTHY no", "BROKERS DOWN 3", &format!("OFFLINE {alone}"), &format!("UNDER-REPLICATED {copied}")];
    run(address, "cluster health").exits(2, &symptoms);
    assert_eq!(column(&cluster[1], "is_up"), json!([true, true, false]));
    run(address, "cluster rebalance --yes").exits(1, &["broker 3 has replicas and is down"]);
    run(address, "cluster drain 3 --yes").exits(1, &[&format!("{alone} has no leader")]);

    cluster[1].client().delete_topic(&alone.topic).unwrap();
    run(address, "cluster drain 3 --yes").exits(0, &[]);
    wait_for_in_sync(&cluster[1], &copied, &[1, 2]);
    cluster[3].launch();
    // An empty broker's absence is no symptom, so health would not wait for broker 1 to hear of it.
    wait_until("broker 3 to be up", || column(&cluster[1], "is_up") == json!([true, true, true]));
    run(address, "cluster health --wait 2m").exits(0, &["BROKERS UP 1, 2, 3"]);
}

#[test]
fn a_broker_with_a_replica_that_the_user_cannot_see_is_not_called_empty_running_or_down() {
    skip_on_kafka!("Kafka's ACLs take effect a moment later");
    let settings = [AUTHORIZER, ("allow.everyone.if.no.acl.found", "true")];
    let mut cluster = Cluster::with_roles(&["broker,controller", "broker"], &settings);
    let address = cluster[1].address();
    run(address, "cluster health --wait 2m").exits(0, &[]);
    let hidden = partition_on(&cluster, &[1, 2], &[]);
    let deny = format!(
        "acl create --deny-principal ANONYMOUS --operation all --topic {}",
        hidden.topic.name.as_str()
    );
    run(address, &deny).exits(0, &[]);
    let refusal = format!("{hidden} could stay behind");

    run(address, "cluster drain 1 --yes").exits(1, &[&refusal]);
    cluster[2].stop();
    wait_until("broker 2 to be down", || column(&cluster[1], "is_up") == json!([true, false]));
    run(address, "cluster drain 2 --yes").exits(1, &[&refusal]);
}
