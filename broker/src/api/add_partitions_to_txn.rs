//! AddPartitionsToTxn: under the original protocol, a producer names a partition before it writes there.
//!
//! Versions 4 and later are Kafka's brokers' own. Ottla's nodes call `transactions::admit` instead.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::add_partitions_to_txn_request::AddPartitionsToTxnTopic;
use kafka_protocol::messages::add_partitions_to_txn_response::{
    AddPartitionsToTxnPartitionResult, AddPartitionsToTxnTopicResult,
};
use kafka_protocol::messages::{AddPartitionsToTxnRequest, AddPartitionsToTxnResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_coordinator::Partitions;

use super::transactional::producer;
use super::{Answer, Call, error_code};
use crate::network::Hangup;

type Verdict = Result<(), ResponseError>;

impl Answer for AddPartitionsToTxnRequest {
    async fn answer(self, call: &Call<'_>) -> Result<AddPartitionsToTxnResponse, Hangup> {
        let (id, topics) = (&self.v3_and_below_transactional_id, &self.v3_and_below_topics);
        let allowed = call.authorize(Operation::Write, Resource::TransactionalId(id));
        let verdicts: Vec<_> = topics.iter().map(|topic| check(call, allowed, topic)).collect();
        // All are added, or none.
        let outcome = match allowed {
            Ok(()) if verdicts.iter().flatten().all(Result::is_ok) => {
                let producer = producer(self.v3_and_below_producer_id, self.v3_and_below_producer_epoch);
                call.add_to_transaction(id, producer, &partitions_of(topics)).await
            }
            _ => Err(ResponseError::OperationNotAttempted),
        };
        let results = topics.iter().zip(verdicts).map(|(topic, verdicts)| {
            let partitions = topic.partitions.iter().zip(verdicts).map(|(&index, verdict)| {
                AddPartitionsToTxnPartitionResult::default()
                    .with_partition_index(index)
                    .with_partition_error_code(error_code(&verdict.and(outcome)))
            });
            AddPartitionsToTxnTopicResult::default()
                .with_name(topic.name.clone())
                .with_results_by_partition(partitions.collect())
        });
        Ok(AddPartitionsToTxnResponse::default().with_results_by_topic_v3_and_below(results.collect()))
    }
}

fn check(call: &Call<'_>, allowed: Verdict, topic: &AddPartitionsToTxnTopic) -> Vec<Verdict> {
    let allowed = allowed.and_then(|()| call.authorize(Operation::Write, Resource::Topic(&topic.name)));
    let view = call.node.view();
    let known = view.image.topic(&topic.name);
    let check = |&index| match known {
        Some(known) if known.is_internal() => Err(ResponseError::TopicAuthorizationFailed),
        Some(known) if known.partition(index).is_some() => Ok(()),
        _ => Err(ResponseError::UnknownTopicOrPartition),
    };
    topic.partitions.iter().map(|index| allowed.and(check(index))).collect()
}

fn partitions_of(topics: &[AddPartitionsToTxnTopic]) -> Partitions {
    let partitions = topics.iter().flat_map(|topic| {
        let name = Arc::<str>::from(topic.name.as_str());
        topic.partitions.iter().map(move |&index| (name.clone(), index))
    });
    partitions.collect()
}
