//! DescribeProducers: whom a replica remembers, and where their open transactions begin.

use std::collections::BTreeSet;

use kafka_protocol::messages::describe_producers_response::{self, PartitionResponse, TopicResponse};
use kafka_protocol::messages::{DescribeProducersRequest, DescribeProducersResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_protocol::Offset;
use ottla_storage::ProducerState;

use super::{Answer, Call, error_code};
use crate::network::Hangup;

impl Answer for DescribeProducersRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DescribeProducersResponse, Hangup> {
        let view = call.node.view();
        let mut seen = BTreeSet::new();
        let topics = self.topics.iter().map(|topic| {
            let allowed = call.authorize(Operation::Read, Resource::Topic(&topic.name));
            let indexes = topic.partition_indexes.iter().filter(|index| seen.insert((&topic.name, **index)));
            let partitions = indexes.map(|&index| {
                let producers = allowed.and_then(|()| view.partition(&topic.name, index)?.producers());
                PartitionResponse::default()
                    .with_partition_index(index)
                    .with_error_code(error_code(&producers))
                    .with_active_producers(producers.iter().flatten().map(describe).collect())
            });
            TopicResponse::default().with_name(topic.name.clone()).with_partitions(partitions.collect())
        });
        Ok(DescribeProducersResponse::default().with_topics(topics.collect()))
    }
}

fn describe(producer: &ProducerState) -> describe_producers_response::ProducerState {
    describe_producers_response::ProducerState::default()
        .with_producer_id(producer.id.0.into())
        .with_producer_epoch(producer.epoch.into())
        .with_last_sequence(producer.last_sequence)
        .with_last_timestamp(producer.last_timestamp.0)
        .with_coordinator_epoch(producer.coordinator_epoch)
        .with_current_txn_start_offset(producer.transaction_start.unwrap_or(Offset::NONE).0)
}
