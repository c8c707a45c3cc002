//! Where a log starts and ends, and where its times and epochs lie.

use std::ops::Range;

use kafka_protocol::messages::delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic};
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::list_offsets_response::ListOffsetsPartitionResponse;
use kafka_protocol::messages::offset_for_leader_epoch_request::{
    OffsetForLeaderPartition, OffsetForLeaderTopic,
};
use kafka_protocol::messages::{DeleteRecordsRequest, ListOffsetsRequest, OffsetForLeaderEpochRequest};

use super::{Batch, Client, Outcome, Partition, TIMEOUT_MS, only, outcome};
use crate::fixture::wait_until;

pub(crate) const LATEST: i64 = -1;
pub(crate) const EARLIEST: i64 = -2;
pub(crate) const MAX_TIMESTAMP: i64 = -3;
pub(crate) const EARLIEST_LOCAL: i64 = -4;
pub(crate) const LATEST_TIERED: i64 = -5;

/// The replica id of a client.
const CONSUMER: i32 = -1;

pub(crate) fn list_offsets_request(partition: &Partition, timestamp: i64) -> ListOffsetsRequest {
    let wanted =
        ListOffsetsPartition::default().with_partition_index(partition.index).with_timestamp(timestamp);
    let topic =
        ListOffsetsTopic::default().with_name(partition.topic.name.clone()).with_partitions(vec![wanted]);
    ListOffsetsRequest::default()
        .with_replica_id(CONSUMER.into())
        .with_topics(vec![topic])
        .with_timeout_ms(TIMEOUT_MS)
}

impl Partition {
    pub(crate) fn delete_records_request(&self, before: i64) -> DeleteRecordsRequest {
        let wanted = DeleteRecordsPartition::default().with_partition_index(self.index).with_offset(before);
        let topic =
            DeleteRecordsTopic::default().with_name(self.topic.name.clone()).with_partitions(vec![wanted]);
        DeleteRecordsRequest::default().with_topics(vec![topic]).with_timeout_ms(TIMEOUT_MS)
    }

    pub(crate) fn end_of_epoch_request(&self, epoch: i32) -> OffsetForLeaderEpochRequest {
        let wanted = OffsetForLeaderPartition::default().with_partition(self.index).with_leader_epoch(epoch);
        let topic =
            OffsetForLeaderTopic::default().with_topic(self.topic.name.clone()).with_partitions(vec![wanted]);
        OffsetForLeaderEpochRequest::default().with_replica_id(CONSUMER.into()).with_topics(vec![topic])
    }
}

impl Client {
    pub(crate) fn list_offset(
        &mut self,
        partition: &Partition,
        timestamp: i64,
    ) -> Outcome<ListOffsetsPartitionResponse> {
        let found = only(only(self.call(&list_offsets_request(partition, timestamp)).topics).partitions);
        outcome(found.error_code).map(|()| found)
    }

    /// The offset and the timestamp that a look-up finds.
    #[track_caller]
    pub(crate) fn look_up(&mut self, partition: &Partition, timestamp: i64) -> (i64, i64) {
        let found = self.list_offset(partition, timestamp).unwrap();
        (found.offset, found.timestamp)
    }

    /// From the log's start to its high watermark.
    #[track_caller]
    pub(crate) fn offsets(&mut self, partition: &Partition) -> Range<i64> {
        self.look_up(partition, EARLIEST).0..self.look_up(partition, LATEST).0
    }

    /// Returns the log's new start.
    pub(crate) fn delete_records(&mut self, partition: &Partition, before: i64) -> Outcome<i64> {
        let result = only(only(self.call(&partition.delete_records_request(before)).topics).partitions);
        outcome(result.error_code).map(|()| result.low_watermark)
    }

    /// Returns once retention has checked every log since the call.
    pub(crate) fn wait_for_retention_to_pass(&mut self) {
        // The check that empties the first may have begun before the call, and the second's may not have ended.
        for _ in 0..3 {
            let canary = self.new_partition(&[("retention.ms", "1")]);
            self.produce(&canary, &Batch::at_times(&[1])).unwrap();
            wait_until("retention to empty a log", || self.offsets(&canary) == (1..1));
        }
    }

    /// The closest epoch that is not above `epoch`, and the offset where it ends.
    pub(crate) fn end_of_epoch(&mut self, partition: &Partition, epoch: i32) -> Outcome<(i32, i64)> {
        let end = only(only(self.call(&partition.end_of_epoch_request(epoch)).topics).partitions);
        outcome(end.error_code).map(|()| (end.leader_epoch, end.end_offset))
    }
}
