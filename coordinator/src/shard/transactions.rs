//! TxnOffsetCommit, and the markers that settle it.

use kafka_protocol::messages::offset_fetch_response::OffsetFetchResponseGroup;
use kafka_protocol::messages::{OffsetCommitRequest, OffsetCommitResponse};
use ottla_protocol::ProducerId;
use ottla_protocol::batch::Outcome;

use super::GroupShard;
use crate::records::{Record, RecordError};
use crate::{Caller, Producer, Step};

impl GroupShard {
    /// As `commit_offsets`, but the offsets stay pending until the producer's marker.
    pub fn commit_in_transaction(
        &mut self,
        step: &mut Step,
        caller: Caller,
        producer: Producer,
        request: &OffsetCommitRequest,
    ) -> OffsetCommitResponse {
        step.transaction = Some(producer);
        self.commit_offsets(step, caller, request)
    }

    /// Replays a record of a transactional batch.
    pub fn replay_pending(
        &mut self,
        by: ProducerId,
        key: &[u8],
        value: Option<&[u8]>,
    ) -> Result<(), RecordError> {
        let Record::Offset(key, Some(offset)) = Record::decode(key, value)? else {
            return Err(RecordError::Damaged("a transaction holds something other than an offset"));
        };
        self.create_or_change(key.group, |group| {
            group.offsets.insert_pending(by, key.topic, key.partition, offset)
        });
        self.groups_in_transaction.entry(by).or_default().insert(key.group.into());
        Ok(())
    }

    /// A marker that ends nothing is harmless.
    pub fn replay_marker(&mut self, by: ProducerId, outcome: Outcome) {
        for id in self.groups_in_transaction.remove(&by).unwrap_or_default() {
            if let Some(group) = self.groups.get_mut(&*id) {
                group.offsets.end_transaction(by, outcome);
            }
        }
    }

    /// For a consumer that must not start from an offset which an open transaction is about to replace.
    pub fn withhold_unstable(&self, fetched: &mut OffsetFetchResponseGroup) {
        if let Some(group) = self.groups.get(fetched.group_id.as_str()) {
            fetched.topics.iter_mut().for_each(|topic| group.offsets.withhold_unstable(topic));
        }
    }
}
