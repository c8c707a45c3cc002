//! Groups and their offsets, as an administrator or a consumer outside any group sees them.

use kafka_protocol::messages::describe_groups_response::DescribedGroup;
use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::offset_delete_request::{
    OffsetDeleteRequestPartition, OffsetDeleteRequestTopic,
};
use kafka_protocol::messages::offset_fetch_request::{OffsetFetchRequestGroup, OffsetFetchRequestTopics};
use kafka_protocol::messages::offset_fetch_response::OffsetFetchResponsePartitions;
use kafka_protocol::messages::{
    DeleteGroupsRequest, DescribeGroupsRequest, FindCoordinatorRequest, GroupId, OffsetCommitRequest,
    OffsetDeleteRequest, OffsetFetchRequest,
};

use super::{Client, Outcome, Partition, only, outcome, text, unique_name};
use crate::fixture::wait_until;

/// From outside the group: no member, and generation -1.
pub(crate) fn commit_request(group: &GroupId, partition: &Partition, offset: i64) -> OffsetCommitRequest {
    let committed = OffsetCommitRequestPartition::default()
        .with_partition_index(partition.index)
        .with_committed_offset(offset);
    let topic = OffsetCommitRequestTopic::default()
        .with_name(partition.topic.name.clone())
        .with_partitions(vec![committed]);
    OffsetCommitRequest::default().with_group_id(group.clone()).with_topics(vec![topic])
}

impl Client {
    /// An unused group id whose coordinator is ready.
    pub(crate) fn new_group(&mut self) -> GroupId {
        let group = text(&unique_name("group"));
        self.wait_for_coordinator(&group);
        group
    }

    pub(crate) fn wait_for_coordinator(&mut self, group: &GroupId) {
        let find = FindCoordinatorRequest::default().with_coordinator_keys(vec![group.0.clone()]);
        wait_until("the group's coordinator", || {
            let ready =
                outcome(only(self.call(&find).coordinators).error_code).and(self.all_committed(group));
            ready.inspect_err(|error| assert!(error.is_retriable(), "{error}")).is_ok()
        });
    }

    pub(crate) fn describe_group(&mut self, group: &GroupId) -> Outcome<DescribedGroup> {
        let described =
            only(self.call(&DescribeGroupsRequest::default().with_groups(vec![group.clone()])).groups);
        outcome(described.error_code).map(|()| described)
    }

    #[track_caller]
    pub(crate) fn group_state(&mut self, group: &GroupId) -> String {
        self.describe_group(group).unwrap().group_state.to_string()
    }

    pub(crate) fn delete_group(&mut self, group: &GroupId) -> Outcome {
        let request = DeleteGroupsRequest::default().with_groups_names(vec![group.clone()]);
        outcome(only(self.call(&request).results).error_code)
    }

    pub(crate) fn commit(&mut self, group: &GroupId, partition: &Partition, offset: i64) -> Outcome {
        self.send_commit(&commit_request(group, partition, offset))
    }

    pub(crate) fn send_commit(&mut self, request: &OffsetCommitRequest) -> Outcome {
        outcome(only(only(self.call(request).topics).partitions).error_code)
    }

    pub(crate) fn committed(
        &mut self,
        group: &GroupId,
        partition: &Partition,
    ) -> OffsetFetchResponsePartitions {
        let topic = OffsetFetchRequestTopics::default()
            .with_name(partition.topic.name.clone())
            .with_partition_indexes(vec![partition.index]);
        let wanted =
            OffsetFetchRequestGroup::default().with_group_id(group.clone()).with_topics(Some(vec![topic]));
        let group = only(self.call(&OffsetFetchRequest::default().with_groups(vec![wanted])).groups);
        outcome(group.error_code).unwrap();
        let committed = only(only(group.topics).partitions);
        outcome(committed.error_code).unwrap();
        committed
    }

    pub(crate) fn committed_offset(&mut self, group: &GroupId, partition: &Partition) -> i64 {
        self.committed(group, partition).committed_offset
    }

    /// Each partition's name and offset, sorted.
    pub(crate) fn all_committed(&mut self, group: &GroupId) -> Outcome<Vec<(String, i64)>> {
        let wanted = OffsetFetchRequestGroup::default().with_group_id(group.clone()).with_topics(None);
        let group = only(self.call(&OffsetFetchRequest::default().with_groups(vec![wanted])).groups);
        outcome(group.error_code)?;
        let mut offsets = Vec::new();
        for topic in &group.topics {
            for found in &topic.partitions {
                offsets.push((
                    format!("{}-{}", topic.name.as_str(), found.partition_index),
                    found.committed_offset,
                ));
            }
        }
        offsets.sort();
        Ok(offsets)
    }

    pub(crate) fn delete_offset(&mut self, group: &GroupId, partition: &Partition) -> Outcome {
        let topic =
            OffsetDeleteRequestTopic::default().with_name(partition.topic.name.clone()).with_partitions(
                vec![OffsetDeleteRequestPartition::default().with_partition_index(partition.index)],
            );
        let response =
            self.call(&OffsetDeleteRequest::default().with_group_id(group.clone()).with_topics(vec![topic]));
        outcome(response.error_code)?;
        outcome(only(only(response.topics).partitions).error_code)
    }
}
