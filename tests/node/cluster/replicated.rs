//! A partition with replicas on several brokers, and what tests ask of it.

use std::fs;

use kafka_protocol::messages::create_topics_request::CreatableReplicaAssignment;
use kafka_protocol::messages::metadata_response::MetadataResponsePartition;

use crate::client::*;
use crate::fixture::{Cluster, Node, wait_for, wait_until};

/// Brokers 1 to 3 under a controller of their own, so that any of them may be away.
pub(crate) fn three_brokers(settings: &[(&str, &str)]) -> Cluster {
    Cluster::with_roles(&["broker", "broker", "broker", "controller"], settings)
}

/// The only partition of a new topic. The first of its replicas leads.
pub(crate) fn partition_on(cluster: &Cluster, replicas: &[i32], settings: &[(&str, &str)]) -> Partition {
    let brokers = replicas.iter().map(|&id| id.into()).collect();
    let topic = creatable(&unique_name("topic"), -1, settings)
        .with_replication_factor(-1)
        .with_assignments(vec![CreatableReplicaAssignment::default().with_broker_ids(brokers)]);
    cluster[replicas[0]].client().create_topic(topic).unwrap().partition(0)
}

pub(crate) fn state(node: &Node, partition: &Partition) -> Option<MetadataResponsePartition> {
    node.client().describe_topic(&partition.topic.name).ok().map(|topic| only(topic.partitions))
}

#[track_caller]
pub(crate) fn wait_for_in_sync(node: &Node, partition: &Partition, wanted: &[i32]) {
    wait_until(&format!("{wanted:?} to be in sync"), || {
        let mut in_sync: Vec<_> =
            state(node, partition).iter().flat_map(|it| &it.isr_nodes).map(|id| id.0).collect();
        in_sync.sort_unstable();
        in_sync == wanted
    });
}

pub(super) fn begin_reassigning(cluster: &Cluster, partition: &Partition, replicas: &[i32]) {
    let request = reassignment_request(&partition.topic.name, 0, Some(replicas));
    let response = cluster[replicas[0]].client().call(&request);
    outcome(only(only(response.responses).partitions).error_code).unwrap();
}

#[track_caller]
pub(crate) fn reassign(cluster: &Cluster, partition: &Partition, replicas: &[i32]) {
    begin_reassigning(cluster, partition, replicas);
    wait_for_in_sync(&cluster[1], partition, replicas);
}

/// A connection to the node, once that leads the partition and knows its high watermark.
#[track_caller]
pub(crate) fn once_leader(node: &Node, partition: &Partition) -> Client {
    let mut client = node.client();
    wait_for("the node to lead", || client.list_offset(partition, LATEST).ok());
    client
}

pub(crate) fn write_to_leader_only(client: &mut Client, partition: &Partition, value: &str) -> i64 {
    client.call(&produce_request(partition, &Batch::of(&[value])).with_acks(1)).base_offset().unwrap()
}

/// The bytes of a replica's segments.
pub(crate) fn stored(node: &Node, partition: &Partition) -> Vec<u8> {
    node.files(partition, "log").iter().flat_map(|file| fs::read(file).unwrap_or_default()).collect()
}

#[track_caller]
pub(crate) fn wait_for_copy(follower: &Node, leader: &Node, partition: &Partition) {
    wait_until("the replicas to be the same", || stored(follower, partition) == stored(leader, partition));
}
