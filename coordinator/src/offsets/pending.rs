//! Offsets that were committed in a transaction, and count only once its marker says so.
//!
//! Of two records with one key the later in the log wins, whichever marker comes first. Compaction does the same.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::offset_fetch_response::{
    OffsetFetchResponsePartitions, OffsetFetchResponseTopics,
};
use ottla_protocol::batch::Outcome;
use ottla_protocol::{Offset, ProducerId};

use super::{Offsets, put};
use crate::records::StoredOffset;

impl Offsets {
    pub(crate) fn insert_pending(
        &mut self,
        by: ProducerId,
        topic: &str,
        partition: i32,
        stored: StoredOffset,
    ) {
        let committed = self.latest(topic, partition, stored);
        put(self.pending.entry(by).or_default(), topic, partition, committed);
    }

    pub(crate) fn end_transaction(&mut self, by: ProducerId, outcome: Outcome) {
        let Some(topics) = self.pending.remove(&by).filter(|_| outcome == Outcome::Commit) else { return };
        for (topic, partitions) in topics {
            for (index, new) in partitions {
                if self.get(&topic, index).is_none_or(|old| old.position < new.position) {
                    put(&mut self.topics, &topic, index, new);
                }
            }
        }
    }

    pub(super) fn is_pending(&self, topic: &str, partition: i32) -> bool {
        self.pending.values().any(|topics| topics.get(topic).is_some_and(|it| it.contains_key(&partition)))
    }

    /// Replaces the fetched offsets that a transaction may yet change.
    pub(crate) fn withhold_unstable(&self, fetched: &mut OffsetFetchResponseTopics) {
        for partition in &mut fetched.partitions {
            if self.is_pending(&fetched.name, partition.partition_index) {
                *partition = OffsetFetchResponsePartitions::default()
                    .with_partition_index(partition.partition_index)
                    .with_committed_offset(Offset::NONE.0)
                    .with_error_code(ResponseError::UnstableOffsetCommit.code());
            }
        }
    }
}
