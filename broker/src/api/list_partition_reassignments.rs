//! ListPartitionReassignments: the partitions that are moving.
//!
//! `kafka-topics --describe` asks it too, so it is answered from this node's view, which needs no controller.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::messages::list_partition_reassignments_response::{
    OngoingPartitionReassignment, OngoingTopicReassignment,
};
use kafka_protocol::messages::{
    ListPartitionReassignmentsRequest, ListPartitionReassignmentsResponse, TopicName,
};
use ottla_cluster::acl::{Operation, Resource};
use ottla_cluster::image::Topic;

use super::metadata::broker_ids;
use super::{Answer, Call};
use crate::network::Hangup;

impl Answer for ListPartitionReassignmentsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<ListPartitionReassignmentsResponse, Hangup> {
        if let Err(denial) = call.authorize(Operation::Describe, Resource::Cluster) {
            return Ok(ListPartitionReassignmentsResponse::default().with_error_code(denial.code()));
        }
        let image = &call.node.view().image;
        let mut named = BTreeMap::<&str, BTreeSet<i32>>::new();
        for topic in self.topics.iter().flatten() {
            named.entry(topic.name.as_str()).or_default().extend(&topic.partition_indexes);
        }
        let topics = match self.topics {
            None => image
                .topics()
                .filter_map(|topic| ongoing(topic, (0..).take(topic.partitions.len())))
                .collect(),
            Some(_) => {
                named.into_iter().filter_map(|(name, indexes)| ongoing(image.topic(name)?, indexes)).collect()
            }
        };
        Ok(ListPartitionReassignmentsResponse::default().with_error_message(None).with_topics(topics))
    }
}

fn ongoing(topic: &Topic, indexes: impl IntoIterator<Item = i32>) -> Option<OngoingTopicReassignment> {
    let moving = indexes.into_iter().filter_map(|index| {
        let partition = topic.partition(index).filter(|partition| partition.is_reassigning())?;
        let reassignment = OngoingPartitionReassignment::default()
            .with_partition_index(index)
            .with_replicas(broker_ids(&partition.replicas))
            .with_adding_replicas(broker_ids(&partition.adding))
            .with_removing_replicas(broker_ids(&partition.removing));
        Some(reassignment)
    });
    let moving: Vec<_> = moving.collect();
    (!moving.is_empty()).then(|| {
        OngoingTopicReassignment::default()
            .with_name(TopicName(topic.name.clone().into()))
            .with_partitions(moving)
    })
}
