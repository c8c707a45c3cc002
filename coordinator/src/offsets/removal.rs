//! The ways in which offsets go: by request, by age, with their topic or with their group.

use std::collections::BTreeSet;
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::offset_delete_response::{
    OffsetDeleteResponsePartition, OffsetDeleteResponseTopic,
};
use kafka_protocol::messages::{OffsetDeleteRequest, OffsetDeleteResponse};
use ottla_cluster::image::Image;
use ottla_protocol::Timestamp;

use super::{Committed, Offsets};
use crate::StateRecord;
use crate::batching::Tombstones;
use crate::records::{OffsetKey, Record};

/// The topics that a group's members read. Their offsets neither expire nor can be deleted.
pub(crate) enum Subscription {
    Topics(BTreeSet<String>),
    /// A member's metadata does not parse, so it might read any topic.
    Unknown,
}

impl Subscription {
    fn includes(&self, topic: &str) -> bool {
        match self {
            Self::Topics(topics) => topics.contains(topic),
            Self::Unknown => true,
        }
    }
}

/// Which of a group's offsets grow old, and from when.
pub(crate) struct Retention {
    pub subscription: Subscription,
    /// When the last member left. Without it, each offset ages from its commit.
    pub unused_since: Option<Timestamp>,
}

impl Offsets {
    /// The answer to an OffsetDelete request, and the tombstones that make it true.
    pub(crate) fn delete(
        &self,
        image: &Image,
        subscription: &Subscription,
        request: &OffsetDeleteRequest,
    ) -> (OffsetDeleteResponse, Tombstones) {
        let mut response = OffsetDeleteResponse::default();
        let mut deleted = BTreeSet::new();
        for topic in &request.topics {
            let known = image.topic(&topic.name);
            let mut answer = OffsetDeleteResponseTopic::default().with_name(topic.name.clone());
            for index in topic.partitions.iter().map(|partition| partition.partition_index) {
                let mut partition = OffsetDeleteResponsePartition::default().with_partition_index(index);
                if known.and_then(|known| known.partition(index)).is_none() {
                    partition.error_code = ResponseError::UnknownTopicOrPartition.code();
                } else if subscription.includes(&topic.name) {
                    partition.error_code = ResponseError::GroupSubscribedToTopic.code();
                } else if self.candidates(&topic.name, index).next().is_some() {
                    deleted.insert((topic.name.as_str(), index));
                }
                answer.partitions.push(partition);
            }
            response.topics.push(answer);
        }
        (
            response,
            deleted.into_iter().map(|(topic, index)| tombstone(&request.group_id, topic, index)).collect(),
        )
    }

    pub(crate) fn delete_all(&self, group: &str) -> impl Iterator<Item = StateRecord> {
        self.delete_where(group, |_, _, _| true)
    }

    pub(crate) fn delete_orphans(&self, group: &str, image: &Image) -> impl Iterator<Item = StateRecord> {
        self.delete_where(group, |_, _, committed| image.topic_by_id(committed.topic_id).is_none())
    }

    pub(crate) fn delete_expired(
        &self,
        group: &str,
        retention: Retention,
        max_age: Duration,
        now: Timestamp,
    ) -> impl ExactSizeIterator<Item = StateRecord> {
        self.delete_where(group, move |topic, index, committed| {
            let ages_from = retention.unused_since.unwrap_or(committed.committed_at);
            now >= committed.expires_at.unwrap_or(ages_from + max_age)
                && !retention.subscription.includes(topic)
                && !self.is_pending(topic, index)
        })
    }

    /// A key goes only if every offset that it has does, pending ones too. A tombstone is made only when it is drawn.
    fn delete_where(
        &self,
        group: &str,
        goes: impl Fn(&str, i32, &Committed) -> bool,
    ) -> impl ExactSizeIterator<Item = StateRecord> {
        let mut keys = BTreeSet::new();
        for (topic, partitions) in self.all().flatten() {
            let all_go = |&index: &i32| self.candidates(topic, index).all(|it| goes(topic, index, it));
            keys.extend(partitions.keys().copied().filter(all_go).map(|index| (topic, index)));
        }
        keys.into_iter().map(move |(topic, index)| tombstone(group, topic, index))
    }
}

fn tombstone(group: &str, topic: &str, partition: i32) -> StateRecord {
    Record::Offset(OffsetKey { group, topic, partition }, None).encode()
}
