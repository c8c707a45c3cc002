//! Which transactions are open in a partition, and whose they are.

use std::time::Duration;

use kafka_protocol::messages::describe_producers_request::TopicRequest;
use kafka_protocol::messages::describe_producers_response::PartitionResponse;
use kafka_protocol::messages::{
    DescribeProducersRequest, DescribeTransactionsRequest, ListTransactionsRequest, ProducerId,
};
use serde::Serialize;

use crate::partition::indexes_by_topic;
use crate::{ByPartition, Client, Error, Result, TopicPartition};

/// A transaction as a partition knows it.
#[derive(Clone, Debug, Serialize)]
pub struct OpenWrite {
    pub producer_id: i64,
    pub first_offset: i64,
    pub last_timestamp: i64,
}

/// A transaction as its coordinator knows it.
#[derive(Clone, Debug, Serialize)]
pub struct Transaction {
    pub id: String,
    pub producer_id: i64,
    pub began: i64,
    pub timeout: Duration,
    pub partitions: Vec<TopicPartition>,
}

impl Client {
    pub async fn open_writes(&self, partitions: &[TopicPartition]) -> Result<ByPartition<Vec<OpenWrite>>> {
        let ask = |leader, partitions: Vec<TopicPartition>| async move {
            let topics = indexes_by_topic(partitions).map(|(name, indexes)| {
                TopicRequest::default().with_name(name).with_partition_indexes(indexes)
            });
            let response =
                self.send(leader, &DescribeProducersRequest::default().with_topics(topics.collect())).await?;
            let answers = response.topics.iter().flat_map(|topic| {
                topic.partitions.iter().map(|answer| {
                    let partition = TopicPartition::new(topic.name.as_str(), answer.partition_index);
                    let writes = open_writes_in(&partition, answer);
                    (partition, writes)
                })
            });
            Ok(answers.collect())
        };
        self.ask_leaders(partitions, ask).await
    }

    /// The unfinished transactions of these producers that a broker coordinates, and the caller may see.
    pub async fn transactions_of(&self, broker: i32, producer_ids: &[i64]) -> Result<Vec<Transaction>> {
        let unfinished = ["Ongoing", "PrepareCommit", "PrepareAbort"];
        let request = ListTransactionsRequest::default()
            .with_producer_id_filters(producer_ids.iter().copied().map(ProducerId).collect())
            .with_state_filters(unfinished.map(Into::into).into());
        let listed = self.send(broker, &request).await?;
        Error::check(listed.error_code, None, format!("a transaction on broker {broker}"))?;
        let ids = listed.transaction_states.into_iter().map(|it| it.transactional_id);
        let request = DescribeTransactionsRequest::default().with_transactional_ids(ids.collect());
        let described = self.send(broker, &request).await?.transaction_states.into_iter().map(|it| {
            let id = it.transactional_id.to_string();
            Error::check(it.error_code, None, format!("transactional id {id:?}"))?;
            let partitions = it.topics.iter().flat_map(|topic| {
                topic.partitions.iter().map(|&index| TopicPartition::new(topic.topic.as_str(), index))
            });
            Ok(Transaction {
                id,
                producer_id: it.producer_id.0,
                began: it.transaction_start_time_ms,
                timeout: Duration::from_millis(it.transaction_timeout_ms.try_into().unwrap_or(0)),
                partitions: partitions.collect(),
            })
        });
        described.collect()
    }
}

fn open_writes_in(partition: &TopicPartition, answer: &PartitionResponse) -> Result<Vec<OpenWrite>> {
    Error::check(answer.error_code, answer.error_message.as_ref(), format!("topic {:?}", partition.topic))?;
    let open = answer.active_producers.iter().filter(|it| it.current_txn_start_offset >= 0);
    let writes = open.map(|it| OpenWrite {
        producer_id: it.producer_id.0,
        first_offset: it.current_txn_start_offset,
        last_timestamp: it.last_timestamp,
    });
    Ok(writes.collect())
}
