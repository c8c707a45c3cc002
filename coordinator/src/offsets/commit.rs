//! OffsetCommit: each partition is checked by itself, and those that pass share one fate.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::offset_commit_response::{
    OffsetCommitResponsePartition, OffsetCommitResponseTopic,
};
use kafka_protocol::messages::{OffsetCommitRequest, OffsetCommitResponse};
use ottla_protocol::{LeaderEpoch, Offset, Timestamp, TopicId};

use crate::records::{OffsetKey, Record, StoredOffset};
use crate::text::is_storable;
use crate::{StateRecord, Step};

/// Leaves the offsets' retention to the broker.
const DEFAULT_RETENTION: i64 = -1;

pub(crate) struct Commit<'a> {
    request: &'a OffsetCommitRequest,
    now: Timestamp,
    /// For each partition of the request, in order.
    verdicts: Vec<Result<TopicId, ResponseError>>,
}

impl<'a> Commit<'a> {
    pub(crate) fn check(step: &Step, request: &'a OffsetCommitRequest) -> Self {
        let verdicts = request.topics.iter().flat_map(|topic| {
            let known = step.image.topic(&topic.name);
            topic.partitions.iter().map(move |partition| {
                let known = known.filter(|known| known.partition(partition.partition_index).is_some());
                let id = known.ok_or(ResponseError::UnknownTopicOrPartition)?.id;
                check_metadata(metadata_of(partition), step.settings.max_offset_metadata_bytes)?;
                Ok(id)
            })
        });
        Self { request, now: step.now.wall, verdicts: verdicts.collect() }
    }

    pub(crate) fn records(&self) -> impl Iterator<Item = StateRecord> {
        let partitions =
            self.request.topics.iter().flat_map(|topic| topic.partitions.iter().map(move |p| (topic, p)));
        partitions
            .zip(&self.verdicts)
            .filter_map(|((topic, partition), verdict)| Some(self.record(topic, partition, verdict.ok()?)))
    }

    fn record(
        &self,
        topic: &OffsetCommitRequestTopic,
        partition: &OffsetCommitRequestPartition,
        topic_id: TopicId,
    ) -> StateRecord {
        let retention_ms = Some(self.request.retention_time_ms).filter(|&ms| ms != DEFAULT_RETENTION);
        let key = OffsetKey {
            group: &self.request.group_id,
            topic: &topic.name,
            partition: partition.partition_index,
        };
        let offset = StoredOffset {
            topic_id,
            offset: Offset(partition.committed_offset),
            leader_epoch: LeaderEpoch(partition.committed_leader_epoch),
            metadata: metadata_of(partition),
            committed_at: self.now,
            expires_at: retention_ms.map(|ms| Timestamp(self.now.0.saturating_add(ms))),
        };
        Record::Offset(key, Some(offset)).encode()
    }

    /// As in Kafka, an unknown partition outranks the group's refusal, which outranks long metadata.
    pub(crate) fn response(self, outcome: Result<(), ResponseError>) -> OffsetCommitResponse {
        let mut errors = self.verdicts.into_iter().map(|verdict| match verdict {
            Err(unknown @ ResponseError::UnknownTopicOrPartition) => Some(unknown),
            verdict => outcome.and(verdict).err(),
        });
        let topics = self.request.topics.iter().map(|topic| {
            let partitions = topic.partitions.iter().zip(&mut errors).map(|(partition, error)| {
                OffsetCommitResponsePartition::default()
                    .with_partition_index(partition.partition_index)
                    .with_error_code(error.map_or(0, |error| error.code()))
            });
            OffsetCommitResponseTopic::default()
                .with_name(topic.name.clone())
                .with_partitions(partitions.collect())
        });
        OffsetCommitResponse::default().with_topics(topics.collect())
    }
}

fn metadata_of(partition: &OffsetCommitRequestPartition) -> &str {
    partition.committed_metadata.as_deref().unwrap_or_default()
}

/// Despite its name, Kafka holds `offset.metadata.max.bytes` against the count of UTF-16 units.
fn check_metadata(metadata: &str, limit: usize) -> Result<(), ResponseError> {
    if is_storable(metadata) && (metadata.len() <= limit || metadata.encode_utf16().count() <= limit) {
        Ok(())
    } else {
        Err(ResponseError::OffsetMetadataTooLarge)
    }
}
