//! Reads and writes the committed offsets of classic and consumer groups.

use std::collections::BTreeMap;

use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use kafka_protocol::messages::{OffsetCommitRequest, OffsetFetchRequest, OffsetFetchResponse};

use super::check;
use crate::offsets::known;
use crate::partition::{by_topic, wire};
use crate::{Client, Result, TopicPartition};

/// From this version on, OffsetFetch takes many groups.
const BATCHED_FETCH: i16 = 8;

pub(crate) type Offsets = BTreeMap<TopicPartition, i64>;

impl Client {
    pub(super) async fn fetch_commits(
        &self,
        node: i32,
        groups: &[String],
    ) -> Result<BTreeMap<String, Result<Offsets>>> {
        let mut found = self.fetch_some_commits(node, groups).await?;
        for group in groups {
            if !found.contains_key(group) {
                found.extend(self.fetch_some_commits(node, std::slice::from_ref(group)).await?);
            }
        }
        Ok(found)
    }

    /// An old broker answers for the first group alone.
    async fn fetch_some_commits(
        &self,
        node: i32,
        groups: &[String],
    ) -> Result<BTreeMap<String, Result<Offsets>>> {
        let Some(first) = groups.first() else { return Ok(BTreeMap::new()) };
        let group =
            |name: &String| OffsetFetchRequestGroup::default().with_group_id(wire(name)).with_topics(None);
        let request = |version| match version {
            BATCHED_FETCH.. => OffsetFetchRequest::default().with_groups(groups.iter().map(group).collect()),
            _ => OffsetFetchRequest::default().with_group_id(wire(first)).with_topics(None),
        };
        let response = self.send_with(Some(node), request).await?;
        Ok(if response.groups.is_empty() { of_one(first, &response) } else { of_many(&response) })
    }

    /// `committer` names the group, and the member if it is one.
    pub(super) async fn commit(
        &self,
        node: i32,
        committer: OffsetCommitRequest,
        offsets: Offsets,
    ) -> Result<()> {
        let partition = |(index, offset)| {
            OffsetCommitRequestPartition::default().with_partition_index(index).with_committed_offset(offset)
        };
        let topics = by_topic(offsets).into_iter().map(|(name, partitions)| {
            let partitions = partitions.into_iter().map(partition).collect();
            OffsetCommitRequestTopic::default().with_name(name).with_partitions(partitions)
        });
        let request = committer.with_topics(topics.collect());
        for topic in self.send(node, &request).await?.topics {
            for partition in &topic.partitions {
                let id = TopicPartition::new(topic.name.as_str(), partition.partition_index);
                check_change(partition.error_code, &request.group_id, &id)?;
            }
        }
        Ok(())
    }
}

/// The code that comes with a partition may be about its group.
pub(super) fn check_change(code: i16, group: &str, partition: &TopicPartition) -> Result<()> {
    use kafka_protocol::ResponseError::{self, *};
    match ResponseError::try_from_code(code) {
        Some(TopicAuthorizationFailed | UnknownTopicOrPartition) => partition.check(code, None),
        _ => check(code, group),
    }
}

fn of_one(group: &str, response: &OffsetFetchResponse) -> BTreeMap<String, Result<Offsets>> {
    let offsets = response.topics.iter().flat_map(|topic| {
        topic.partitions.iter().filter_map(|it| entry(&topic.name, it.partition_index, it.committed_offset))
    });
    BTreeMap::from([(group.to_owned(), check(response.error_code, group).map(|()| offsets.collect()))])
}

fn of_many(response: &OffsetFetchResponse) -> BTreeMap<String, Result<Offsets>> {
    let groups = response.groups.iter().map(|group| {
        let offsets = group.topics.iter().flat_map(|topic| {
            topic
                .partitions
                .iter()
                .filter_map(|it| entry(&topic.name, it.partition_index, it.committed_offset))
        });
        (group.group_id.to_string(), check(group.error_code, &group.group_id).map(|()| offsets.collect()))
    });
    groups.collect()
}

fn entry(topic: &str, index: i32, offset: i64) -> Option<(TopicPartition, i64)> {
    Some((TopicPartition::new(topic, index), known(offset)?))
}
