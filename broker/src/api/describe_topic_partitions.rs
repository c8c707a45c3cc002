//! DescribeTopicPartitions: topics and their partitions, a page at a time.

use std::collections::BTreeSet;
use std::ops::Range;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_topic_partitions_response::{
    Cursor, DescribeTopicPartitionsResponsePartition as PartitionResult,
    DescribeTopicPartitionsResponseTopic as TopicResult,
};
use kafka_protocol::messages::{DescribeTopicPartitionsRequest, DescribeTopicPartitionsResponse, TopicName};
use ottla_cluster::acl::{Operation, Resource};
use ottla_cluster::image::{Image, Topic, check_topic_name};
use ottla_protocol::NodeId;

use super::metadata::{broker_ids, offline_replicas};
use super::{Answer, Call};
use crate::network::Hangup;

impl Answer for DescribeTopicPartitionsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DescribeTopicPartitionsResponse, Hangup> {
        let view = call.node.view();
        let named: BTreeSet<&str> = self.topics.iter().map(|topic| topic.name.as_str()).collect();
        let (first_name, first_index) = match &self.cursor {
            None => ("", 0),
            Some(cursor) => match usize::try_from(cursor.partition_index) {
                Ok(index) if named.is_empty() || named.contains(cursor.topic_name.as_str()) => {
                    (cursor.topic_name.as_str(), index)
                }
                _ => {
                    let topics = named.iter().map(|name| refused(name, ResponseError::InvalidRequest));
                    return Ok(DescribeTopicPartitionsResponse::default().with_topics(topics.collect()));
                }
            },
        };
        let all = view.image.topics().map(|topic| topic.name.as_str()).take_while(|_| named.is_empty());
        let all =
            all.filter(|name| *name >= first_name && call.may(Operation::Describe, Resource::Topic(name)));
        let (allowed, denied): (Vec<&str>, Vec<&str>) = named
            .range(first_name..)
            .partition(|name| call.authorize(Operation::Describe, Resource::Topic(name)).is_ok());
        let names = all.chain(allowed);
        let starts = names.map(|name| (name, if name == first_name { first_index } else { 0 }));
        let limit = usize::try_from(self.response_partition_limit).unwrap_or(0);
        let mut response =
            page(starts, limit.min(view.settings.max_described_partitions).max(1), &view.image);
        for topic in &mut response.topics {
            let name = topic.name.as_ref().map_or("", |name| name.as_str());
            topic.topic_authorized_operations = call.authorized_operations(true, Resource::Topic(name));
        }
        response
            .topics
            .extend(denied.iter().map(|name| refused(name, ResponseError::TopicAuthorizationFailed)));
        Ok(response)
    }
}

/// Describes each topic from its first partition on, until `room` partitions are described.
fn page<'a>(
    starts: impl Iterator<Item = (&'a str, usize)>,
    mut room: usize,
    image: &Image,
) -> DescribeTopicPartitionsResponse {
    let mut response = DescribeTopicPartitionsResponse::default();
    for (name, first) in starts {
        if room == 0 {
            return response.with_next_cursor(Some(cursor(name, 0)));
        }
        let Some(topic) = image.topic(name) else {
            let is_valid = check_topic_name(name).is_ok();
            let error = if is_valid {
                ResponseError::UnknownTopicOrPartition
            } else {
                ResponseError::InvalidTopicException
            };
            response.topics.push(refused(name, error));
            continue;
        };
        let count = topic.partitions.len();
        let indexes = first.min(count)..first.saturating_add(room).min(count);
        room -= indexes.len();
        response.topics.push(describe(topic, indexes.clone(), image));
        if indexes.end < count {
            return response.with_next_cursor(Some(cursor(name, indexes.end)));
        }
    }
    response
}

fn describe(topic: &Topic, indexes: Range<usize>, image: &Image) -> TopicResult {
    let partitions = indexes.clone().zip(&topic.partitions[indexes]).map(|(index, partition)| {
        PartitionResult::default()
            .with_partition_index(index as i32)
            .with_leader_id(partition.leader.unwrap_or(NodeId::NONE).0.into())
            .with_leader_epoch(partition.leader_epoch.0)
            .with_replica_nodes(broker_ids(&partition.replicas))
            .with_isr_nodes(broker_ids(&partition.in_sync))
            .with_eligible_leader_replicas(Some(broker_ids(&partition.eligible)))
            .with_last_known_elr(Some(broker_ids(&partition.last_known)))
            .with_offline_replicas(offline_replicas(partition, image))
    });
    named(&topic.name)
        .with_topic_id(topic.id.0)
        .with_is_internal(topic.is_internal())
        .with_partitions(partitions.collect())
}

fn refused(name: &str, error: ResponseError) -> TopicResult {
    named(name).with_error_code(error.code())
}

fn named(name: &str) -> TopicResult {
    TopicResult::default().with_name(Some(TopicName(name.to_owned().into())))
}

fn cursor(name: &str, index: usize) -> Cursor {
    Cursor::default().with_topic_name(TopicName(name.to_owned().into())).with_partition_index(index as i32)
}
