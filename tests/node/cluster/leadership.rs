//! Leadership as brokers stop, die and are replaced, and partitions that move between them.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::describe_topic_partitions_request::TopicRequest;
use kafka_protocol::messages::describe_topic_partitions_response::DescribeTopicPartitionsResponsePartition;
use kafka_protocol::messages::*;

use super::replicated::{once_leader, partition_on, three_brokers, wait_for_in_sync};
use crate::client::*;
use crate::fixture::{CLUSTER_ID, Cluster, Node, skip_on_kafka, wait_until};

const TWO_IN_SYNC: &[(&str, &str)] = &[("min.insync.replicas", "2")];
/// The controller of [`three_brokers`].
const CONTROLLER: i32 = 4;

fn describe(node: &Node, partition: &Partition) -> DescribeTopicPartitionsResponsePartition {
    let wanted = TopicRequest::default().with_name(partition.topic.name.clone());
    let response = node.client().call(&DescribeTopicPartitionsRequest::default().with_topics(vec![wanted]));
    only(only(response.topics).partitions)
}

#[test]
fn a_stopping_leader_has_a_successor_that_every_broker_knows_before_it_goes() {
    let mut cluster = Cluster::running(3, &[]);
    let partition = partition_on(&cluster, &[1, 2, 3], TWO_IN_SYNC);

    for (leader, successor) in [(1, 2), (2, 1)] {
        cluster.nodes().for_each(|node| wait_for_in_sync(node, &partition, &[1, 2, 3]));
        cluster[leader].client().write(&partition, &["a record"]);

        cluster[leader].stop();

        for other in cluster.nodes().filter(|node| node.id() != leader) {
            assert_eq!(describe(other, &partition).leader_id, successor);
        }
        cluster[leader].start();
    }
    assert_eq!(once_leader(&cluster[1], &partition).read_values(&partition), ["a record"; 2]);
}

#[test]
fn a_killed_leader_is_replaced_and_leads_again_on_request() {
    let mut cluster = Cluster::running(3, &[]);
    let partition = partition_on(&cluster, &[1, 2, 3], TWO_IN_SYNC);
    cluster[1].client().write(&partition, &["a"]);

    cluster[1].kill();
    once_leader(&cluster[2], &partition).write(&partition, &["b"]);
    assert_eq!(describe(&cluster[2], &partition).offline_replicas, [1]);
    cluster[1].start();
    wait_for_in_sync(&cluster[1], &partition, &[1, 2, 3]);
    cluster[1].client().call(&ElectLeadersRequest::default().with_topic_partitions(None));

    assert_eq!(once_leader(&cluster[1], &partition).read_values(&partition), ["a", "b"]);
}

#[test]
fn after_all_replicas_crash_the_partition_waits_for_the_one_that_kept_its_disk() {
    skip_on_kafka!("Kafka elects the last known leader");
    let mut cluster = three_brokers(&[]);
    let partition = partition_on(&cluster, &[1, 2], TWO_IN_SYNC);
    cluster[1].client().write(&partition, &["a"]);

    cluster[2].kill();
    wait_for_in_sync(&cluster[1], &partition, &[1]);
    cluster[1].kill();
    cluster.replace_disk(1);
    cluster[1].start();

    cluster[CONTROLLER]
        .wait_for_log(&format!("No leader for {partition} until one of the brokers [2] is back"));
    let waiting = describe(&cluster[1], &partition);
    assert_eq!(waiting.eligible_leader_replicas.unwrap(), [2]);
    assert_eq!(waiting.last_known_elr.unwrap(), [1]);
    cluster[2].start();
    wait_for_in_sync(&cluster[2], &partition, &[1, 2]);
    assert_eq!(once_leader(&cluster[2], &partition).read_values(&partition), ["a"]);
}

#[test]
fn a_second_process_with_a_brokers_id_waits_until_the_first_is_gone() {
    skip_on_kafka!("Kafka gives up");
    let mut cluster = Cluster::with_roles(&["controller", "broker"], &[]);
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
    let mut cluster = three_brokers(&[]);
    let partition = partition_on(&cluster, &[1], &[]);
    cluster[1].client().write(&partition, &["a"]);
    let mut admin = cluster[2].client();
    let mut reassign = |target: Option<&[i32]>| {
        let response = admin.call(&reassignment_request(&partition.topic.name, 0, target));
        assert_eq!(outcome(only(only(response.responses).partitions).error_code), Ok(()));
        admin.call(&ListPartitionReassignmentsRequest::default()).topics
    };

    cluster[3].stop();
    let stuck = only(only(reassign(Some(&[3]))).partitions);
    assert_eq!((stuck.adding_replicas, stuck.removing_replicas), (vec![3.into()], vec![1.into()]));
    assert_eq!(reassign(None), []);
    reassign(Some(&[2]));
    wait_for_in_sync(&cluster[2], &partition, &[2]);

    let mut unregister =
        || outcome(admin.call(&UnregisterBrokerRequest::default().with_broker_id(1.into())).error_code);
    assert_eq!(unregister(), Err(InvalidRequest));
    cluster[1].stop();
    wait_until("the broker to be unregistered", || unregister().is_ok());
    assert_eq!(once_leader(&cluster[2], &partition).read_values(&partition), ["a"]);
}
