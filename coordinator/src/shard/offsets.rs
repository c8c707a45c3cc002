//! OffsetCommit, OffsetFetch and OffsetDelete: where a group's membership and its offsets meet.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use kafka_protocol::messages::offset_fetch_response::OffsetFetchResponseGroup;
use kafka_protocol::messages::{
    OffsetCommitRequest, OffsetCommitResponse, OffsetDeleteRequest, OffsetDeleteResponse,
};

use super::GroupShard;
use super::limits::{Limit, check_named};
use super::membership::Membership;
use crate::assigned::Committer;
use crate::offsets::{Commit, Offsets};
use crate::{Caller, Step, batching};

/// The OffsetCommit version from which a missing group has an error of its own.
const GROUP_NOT_FOUND_VERSION: i16 = 9;

impl GroupShard {
    pub fn commit_offsets(
        &mut self,
        step: &mut Step,
        caller: Caller,
        request: &OffsetCommitRequest,
    ) -> OffsetCommitResponse {
        let commit = Commit::check(step, request);
        let outcome = self.admit_commit(step, caller, request).and_then(|()| {
            let Ok(batch) = batching::together(commit.records(), step.max_batch_bytes) else {
                self.refusals.warn(step, &request.group_id, Limit::BatchBytes);
                return Err(ResponseError::InvalidCommitOffsetSize);
            };
            if !batch.is_empty() {
                self.write(step, batch);
            }
            Ok(())
        });
        commit.response(outcome)
    }

    /// A commit without a generation needs no group: replaying its first offset creates one.
    fn admit_commit(
        &mut self,
        step: &Step,
        caller: Caller,
        request: &OffsetCommitRequest,
    ) -> Result<(), ResponseError> {
        let admit = |group: &mut Membership| match group {
            Membership::Classic(group) => group.admit_commit(step, request),
            Membership::Assigned(group) => {
                let (member_id, epoch) = (request.member_id.as_str(), request.generation_id_or_member_epoch);
                let partitions = request.topics.iter().flat_map(|topic| {
                    topic.partitions.iter().map(|partition| (topic.name.as_str(), partition.partition_index))
                });
                group.admit_commit(
                    step,
                    Committer {
                        member_id,
                        epoch,
                        version: step.transaction.is_none().then_some(caller.version),
                    },
                    partitions,
                )
            }
        };
        match self.with_membership(&request.group_id, admit) {
            Some(verdict) => verdict,
            None if request.generation_id_or_member_epoch < 0 => {
                self.admit_new_group(step, &request.group_id)
            }
            None if caller.version >= GROUP_NOT_FOUND_VERSION => Err(ResponseError::GroupIdNotFound),
            None => Err(ResponseError::IllegalGeneration),
        }
    }

    /// Null topics ask for all that have offsets.
    pub fn fetch_offsets(&self, step: &Step, request: &OffsetFetchRequestGroup) -> OffsetFetchResponseGroup {
        let response = OffsetFetchResponseGroup::default().with_group_id(request.group_id.clone());
        let group = self.groups.get(request.group_id.as_str());
        if let Some(Membership::Assigned(group)) = group.map(|group| &group.membership)
            && let Err(error) =
                group.admit_fetch(request.member_id.as_deref().unwrap_or(""), request.member_epoch)
        {
            return response.with_error_code(error.code());
        }
        let offsets = group.map_or(Offsets::NONE, |group| &group.offsets);
        let topics = match &request.topics {
            Some(topics) => topics.iter().map(|topic| offsets.fetch(step.image, topic)).collect(),
            None => offsets.fetch_all(step.image),
        };
        response.with_topics(topics)
    }

    pub fn delete_offsets(&mut self, step: &mut Step, request: &OffsetDeleteRequest) -> OffsetDeleteResponse {
        self.try_delete_offsets(step, request)
            .unwrap_or_else(|error| OffsetDeleteResponse::default().with_error_code(error.code()))
    }

    fn try_delete_offsets(
        &mut self,
        step: &mut Step,
        request: &OffsetDeleteRequest,
    ) -> Result<OffsetDeleteResponse, ResponseError> {
        check_named(&request.group_id)?;
        let group = self.groups.get(request.group_id.as_str()).ok_or(ResponseError::GroupIdNotFound)?;
        let subscription = group.membership.subscription()?;
        let (response, tombstones) = group.offsets.delete(step.image, &subscription, request);
        self.remove_on_request(step, tombstones)?;
        Ok(response)
    }
}
