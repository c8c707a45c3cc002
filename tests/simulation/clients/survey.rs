//! An operator's watch on the cluster: who leads, and whether every replica is in sync.

use kafka_protocol::messages::{BrokerId, MetadataResponse};

use super::client::Client;
use crate::cluster::shape::{
    DEAD_LETTER_TOPIC, INPUT_TOPIC, MERGED_TOPIC, OFFSETS_TOPIC, OUTPUT_TOPIC, SHARE_STATE_TOPIC, Shape,
    TABLE_TOPIC, TOPIC, TRANSACTIONS_TOPIC,
};
use crate::world::{self, Time};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PartitionState {
    pub topic: &'static str,
    pub index: i32,
    pub leader: i32,
    pub replicas: Vec<i32>,
    pub in_sync: Vec<i32>,
}

/// What one broker said, when it was asked.
pub(crate) struct Survey {
    pub at: Time,
    pub partitions: Vec<PartitionState>,
}

pub(super) async fn survey(mut client: Client, node: i32) {
    loop {
        let at = world::now();
        if let Ok(metadata) = client.metadata(node).await {
            client.board.notes().surveys.insert(node, Survey { at, partitions: partitions(&metadata) });
        }
        client.pause(500..=1000).await;
    }
}

fn partitions(metadata: &MetadataResponse) -> Vec<PartitionState> {
    let ids = |nodes: &[BrokerId]| nodes.iter().map(|node| node.0).collect();
    let mut states = Vec::new();
    for topic in [
        TOPIC,
        OFFSETS_TOPIC,
        INPUT_TOPIC,
        OUTPUT_TOPIC,
        TABLE_TOPIC,
        TRANSACTIONS_TOPIC,
        SHARE_STATE_TOPIC,
        DEAD_LETTER_TOPIC,
        MERGED_TOPIC,
    ] {
        let described =
            metadata.topics.iter().filter(|it| it.name.as_ref().is_some_and(|name| name.as_str() == topic));
        states.extend(described.flat_map(|it| &it.partitions).map(|partition| PartitionState {
            topic,
            index: partition.partition_index,
            leader: partition.leader_id.0,
            replicas: ids(&partition.replica_nodes),
            in_sync: ids(&partition.isr_nodes),
        }));
    }
    states
}

impl PartitionState {
    pub(crate) fn is_whole(&self, shape: &Shape) -> bool {
        self.leader >= 0 && self.replicas.len() == shape.replicas && self.in_sync.len() == shape.replicas
    }
}
