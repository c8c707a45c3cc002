//! Leadership as brokers stop, die and are replaced, and partitions that move between them.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::create_topics_request::CreatableReplicaAssignment;
use kafka_protocol::messages::describe_topic_partitions_request::TopicRequest;
use kafka_protocol::messages::describe_topic_partitions_response::DescribeTopicPartitionsResponsePartition;
use kafka_protocol::messages::*;

use crate::client::*;
use crate::fixture::{CLUSTER_ID, Cluster, Node, skip_on_kafka, wait_for, wait_until};

/// Node 1 is the only controller, so that any number of the brokers may be down.
fn controller_and_brokers(brokers: usize) -> Cluster {
    Cluster::with_roles(&[vec!["controller"], vec!["broker"; brokers]].concat(), &[])
}

fn partition_on(node: &Node, replicas: &[i32], min_in_sync: &str) -> Partition {
    let assignment = CreatableReplicaAssignment::default()
        .with_broker_ids(replicas.iter().copied().map(BrokerId).collect());
    let topic = creatable("t", -1, &[("min.insync.replicas", min_in_sync)]).with_replication_factor(-1);
    node.client().create_topic(topic.with_assignments(vec![assignment])).unwrap().partition(0)
}

fn state(node: &Node) -> DescribeTopicPartitionsResponsePartition {
    let request = DescribeTopicPartitionsRequest::default()
        .with_topics(vec![TopicRequest::default().with_name(text("t"))]);
    let topic = wait_for("the topic", || {
        Some(only(node.client().call(&request).topics)).filter(|it| it.error_code == 0)
    });
    only(topic.partitions)
}

fn wait_until_in_sync(node: &Node, count: usize) {
    wait_until("the replicas to be in sync", || state(node).isr_nodes.len() == count);
}

fn wait_for_values(leader: &Node, partition: &Partition, values: &[&str]) {
    wait_until("the leader to serve", || leader.client().list_offset(partition, LATEST).is_ok());
    assert_eq!(leader.client().read_values(partition), values);
}

#[test]
fn a_stopping_leader_has_a_successor_that_every_broker_knows_before_it_goes() {
    let mut cluster = Cluster::running(3, &[]);
    let partition = partition_on(&cluster[1], &[1, 2, 3], "2");

    for id in 1..=3 {
        wait_until_in_sync(&cluster[id], 3);
        let leader = state(&cluster[id]).leader_id.0;
        cluster[leader].client().write(&partition, &["a record"]);

        cluster[leader].stop();

        for other in cluster.nodes().filter(|node| node.id() != leader) {
            assert!(![leader, -1].contains(&state(other).leader_id.0));
        }
        cluster[leader].start();
        cluster.nodes().for_each(|node| wait_until_in_sync(node, 3));
    }
    let leader = state(&cluster[1]).leader_id.0;
    wait_for_values(&cluster[leader], &partition, &["a record"; 3]);
}

#[test]
fn a_killed_leader_is_replaced_and_leads_again_on_request() {
    let mut cluster = Cluster::running(3, &[]);
    let partition = partition_on(&cluster[1], &[1, 2, 3], "2");
    cluster[1].client().write(&partition, &["a"]);

    cluster[1].kill();
    wait_until("broker 2 to lead", || state(&cluster[2]).leader_id == 2);
    assert_eq!(state(&cluster[2]).offline_replicas, [1]);
    cluster[2].client().write(&partition, &["b"]);
    cluster[1].start();
    wait_until_in_sync(&cluster[1], 3);
    cluster[1].client().call(&ElectLeadersRequest::default().with_topic_partitions(None));

    wait_for_values(&cluster[1], &partition, &["a", "b"]);
}

#[test]
fn after_all_replicas_crash_the_partition_waits_for_the_one_that_kept_its_disk() {
    skip_on_kafka!("Kafka elects the last known leader");
    let mut cluster = controller_and_brokers(2);
    let partition = partition_on(&cluster[2], &[2, 3], "2");
    cluster[2].client().write(&partition, &["a"]);

    cluster[3].kill();
    wait_until("broker 3 to be eligible", || {
        state(&cluster[2]).eligible_leader_replicas == Some(vec![3.into()])
    });
    cluster[2].kill();
    cluster.replace_disk(2);
    cluster[2].start();

    cluster[1].wait_for_log("No leader for t-0 until one of the brokers [3] is back");
    assert_eq!(state(&cluster[2]).last_known_elr, Some(vec![2.into()]));
    cluster[3].start();
    wait_until_in_sync(&cluster[3], 2);
    wait_for_values(&cluster[3], &partition, &["a"]);
}

#[test]
fn a_second_process_with_a_brokers_id_waits_until_the_first_is_gone() {
    skip_on_kafka!("Kafka gives up");
    let mut cluster = controller_and_brokers(1);
    let mut twin = Node::unformatted();
    let voters = format!("1@{}", cluster[1].controller_address());
    twin.set(&[
        ("node.id", "2"),
        ("controller.quorum.voters", &voters),
        ("controller.quorum.bootstrap.servers", ""),
    ]);
    twin.set_roles("broker");
    twin.format_with(&["-t", CLUSTER_ID]);

    twin.launch();
    twin.wait_for_log("another running process has this node.id");
    cluster[2].stop();

    twin.wait_until_serving();
}

#[test]
fn a_broker_is_emptied_by_a_reassignment_and_then_unregistered() {
    skip_on_kafka!("Kafka unregisters a running broker");
    let mut cluster = controller_and_brokers(3);
    let partition = partition_on(&cluster[2], &[2], "1");
    cluster[2].client().write(&partition, &["a"]);
    let mut admin = cluster[3].client();
    let mut reassign = |target: Option<&[i32]>| {
        let response = admin.call(&reassignment_request(&partition.topic.name, 0, target));
        assert_eq!(outcome(only(only(response.responses).partitions).error_code), Ok(()));
        admin.call(&ListPartitionReassignmentsRequest::default()).topics
    };

    cluster[4].stop();
    let stuck = only(only(reassign(Some(&[4]))).partitions);
    assert_eq!((stuck.adding_replicas, stuck.removing_replicas), (vec![4.into()], vec![2.into()]));
    assert_eq!(reassign(None), []);
    reassign(Some(&[3]));
    wait_until("the move to end", || state(&cluster[3]).replica_nodes == [3]);

    let mut unregister =
        || outcome(admin.call(&UnregisterBrokerRequest::default().with_broker_id(2.into())).error_code);
    assert_eq!(unregister(), Err(InvalidRequest));
    cluster[2].stop();
    wait_until("the broker to be unregistered", || unregister().is_ok());
    wait_for_values(&cluster[3], &partition, &["a"]);
}
