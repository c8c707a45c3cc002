//! Producing.

use kafka_protocol::ResponseError::CoordinatorLoadInProgress;
use kafka_protocol::messages::describe_producers_request::TopicRequest;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::produce_response::PartitionProduceResponse;
use kafka_protocol::messages::{
    DescribeProducersRequest, InitProducerIdRequest, ProduceRequest, ProduceResponse,
};

use super::{Batch, Client, Outcome, Partition, Producer, TIMEOUT_MS, only, outcome};
use crate::fixture::wait_for;

/// With `acks=all`.
pub(crate) fn produce_request(partition: &Partition, batch: &Batch) -> ProduceRequest {
    produce_bytes_request(partition, batch.encode())
}

fn produce_bytes_request(partition: &Partition, records: Vec<u8>) -> ProduceRequest {
    let data = PartitionProduceData::default().with_index(partition.index).with_records(Some(records.into()));
    let topic = TopicProduceData::default()
        .with_name(partition.topic.name.clone())
        .with_topic_id(partition.topic.id)
        .with_partition_data(vec![data]);
    ProduceRequest::default().with_acks(-1).with_timeout_ms(TIMEOUT_MS).with_topic_data(vec![topic])
}

pub(crate) fn describe_producers_request(partition: &Partition) -> DescribeProducersRequest {
    let topic = TopicRequest::default().with_name(partition.topic.name.clone());
    DescribeProducersRequest::default().with_topics(vec![topic.with_partition_indexes(vec![partition.index])])
}

/// Reads the answer for one partition.
pub(crate) trait Produced: Sized {
    fn partition(self) -> PartitionProduceResponse;

    fn base_offset(self) -> Outcome<i64> {
        let partition = self.partition();
        outcome(partition.error_code).map(|()| partition.base_offset)
    }
}

impl Produced for ProduceResponse {
    fn partition(self) -> PartitionProduceResponse {
        only(only(self.responses).partition_responses)
    }
}

impl Client {
    /// Returns the batch's first offset.
    pub(crate) fn produce(&mut self, partition: &Partition, batch: &Batch) -> Outcome<i64> {
        self.produce_bytes(partition, batch.encode())
    }

    pub(crate) fn produce_bytes(&mut self, partition: &Partition, records: Vec<u8>) -> Outcome<i64> {
        self.call(&produce_bytes_request(partition, records)).base_offset()
    }

    /// Produces one batch, which must be accepted.
    #[track_caller]
    pub(crate) fn write(&mut self, partition: &Partition, values: &[&str]) -> i64 {
        self.produce(partition, &Batch::of(values)).unwrap()
    }

    /// An idempotent producer.
    pub(crate) fn new_producer(&mut self) -> Producer {
        let request = InitProducerIdRequest::default().with_transactional_id(None);
        let response = wait_for("a producer id", || {
            Some(self.call(&request))
                .filter(|response| response.error_code != CoordinatorLoadInProgress.code())
        });
        outcome(response.error_code).unwrap();
        Producer { id: response.producer_id.0, epoch: response.producer_epoch }
    }
}
