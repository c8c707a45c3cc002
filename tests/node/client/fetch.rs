//! Fetching.

use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::PartitionData;
use kafka_protocol::messages::{FetchRequest, FetchResponse};

use super::{Batch, Client, Outcome, Partition, Record, only, outcome};
use crate::fixture::PATIENCE;

/// A wait that outlasts the tests' patience, so that only a wake-up can end it in time.
pub(crate) const FOREVER_MS: i32 = 2 * PATIENCE.as_millis() as i32;

/// Reads each partition from its offset, without waiting, without a session and without byte limits.
pub(crate) fn fetch_request(positions: &[(&Partition, i64)]) -> FetchRequest {
    let topics = positions.chunk_by(|(a, _), (b, _)| a.topic.id == b.topic.id).map(|positions| {
        let topic = &positions[0].0.topic;
        let partitions = positions.iter().map(|(partition, offset)| {
            FetchPartition::default()
                .with_partition(partition.index)
                .with_fetch_offset(*offset)
                .with_partition_max_bytes(i32::MAX)
        });
        FetchTopic::default()
            .with_topic(topic.name.clone())
            .with_topic_id(topic.id)
            .with_partitions(partitions.collect())
    });
    FetchRequest::default().with_min_bytes(1).with_topics(topics.collect())
}

/// Waits for records for as long as it takes.
pub(crate) fn long_poll(positions: &[(&Partition, i64)]) -> FetchRequest {
    fetch_request(positions).with_max_wait_ms(FOREVER_MS)
}

pub(crate) trait Fetched {
    fn partitions(&self) -> Vec<&PartitionData>;

    /// The answer for the only partition.
    #[track_caller]
    fn partition(&self) -> &PartitionData {
        only(self.partitions())
    }

    /// The batches of all partitions, or the first error.
    fn batches(&self) -> Outcome<Vec<Batch>> {
        let mut batches = Vec::new();
        for partition in self.partitions() {
            let records = partition.records.clone().expect("records are never null");
            outcome(partition.error_code)?;
            batches.extend(Batch::decode_all(records));
        }
        Ok(batches)
    }

    #[track_caller]
    fn values(&self) -> Vec<String> {
        self.batches().unwrap().iter().flat_map(|batch| &batch.records).map(Record::text).collect()
    }
}

impl Fetched for FetchResponse {
    fn partitions(&self) -> Vec<&PartitionData> {
        assert_eq!(outcome(self.error_code), Ok(()));
        self.responses.iter().flat_map(|topic| &topic.partitions).collect()
    }
}

impl Fetched for PartitionData {
    fn partitions(&self) -> Vec<&PartitionData> {
        vec![self]
    }
}

impl Client {
    pub(crate) fn fetch(&mut self, partition: &Partition, offset: i64) -> FetchResponse {
        self.call(&fetch_request(&[(partition, offset)]))
    }

    /// Every record from the log's start to its end, whose offsets must have no gap.
    pub(crate) fn read_records(&mut self, partition: &Partition) -> Vec<Record> {
        let offsets = self.offsets(partition);
        let mut records = Vec::new();
        let mut next = offsets.start;
        while next < offsets.end {
            let (from, batches) = (next, self.fetch(partition, next).batches().unwrap());
            assert!(!batches.is_empty(), "no records at offset {from}, in a log of {offsets:?}");
            for record in
                batches.into_iter().flat_map(|batch| batch.records).filter(|record| record.offset >= from)
            {
                assert_eq!(record.offset, next);
                records.push(record);
                next += 1;
            }
        }
        records
    }

    pub(crate) fn read_values(&mut self, partition: &Partition) -> Vec<String> {
        self.read_records(partition).iter().map(Record::text).collect()
    }
}
