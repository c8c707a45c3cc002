//! One group's committed offsets. They change only by replay: the requests here just make records.
//!
//! A record's key names the topic, and its value has the topic's id. An offset counts only while the image
//! has that name under that id, so a recreated topic inherits nothing even before the tombstones are written.

mod commit;
mod fetch;
mod removal;

use std::collections::BTreeMap;

use kafka_protocol::protocol::StrBytes;
use ottla_protocol::{LeaderEpoch, Offset, Timestamp, TopicId};

pub(crate) use self::commit::Commit;
pub(crate) use self::removal::{Retention, Subscription};
use crate::records::StoredOffset;
use crate::text::to_wire;

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Offsets {
    /// By name and index. No topic is without a partition.
    topics: BTreeMap<Box<str>, BTreeMap<i32, Committed>>,
}

#[derive(Debug, PartialEq, Eq)]
struct Committed {
    topic_id: TopicId,
    offset: Offset,
    leader_epoch: LeaderEpoch,
    /// Shared with responses, so that a request which repeats a partition does not multiply it.
    metadata: StrBytes,
    committed_at: Timestamp,
    expires_at: Option<Timestamp>,
}

impl Offsets {
    pub(crate) const NONE: &Self = &Self { topics: BTreeMap::new() };

    pub(crate) fn len(&self) -> usize {
        self.topics.values().map(BTreeMap::len).sum()
    }

    fn get(&self, topic: &str, partition: i32) -> Option<&Committed> {
        self.topics.get(topic)?.get(&partition)
    }

    pub(crate) fn insert(&mut self, topic: &str, partition: i32, stored: StoredOffset) {
        let StoredOffset { topic_id, offset, leader_epoch, metadata, committed_at, expires_at } = stored;
        let committed = Committed {
            topic_id,
            offset,
            leader_epoch,
            metadata: to_wire(metadata),
            committed_at,
            expires_at,
        };
        if let Some(partitions) = self.topics.get_mut(topic) {
            partitions.insert(partition, committed);
        } else {
            self.topics.insert(topic.into(), BTreeMap::from([(partition, committed)]));
        }
    }

    pub(crate) fn remove(&mut self, topic: &str, partition: i32) {
        let Some(partitions) = self.topics.get_mut(topic) else { return };
        partitions.remove(&partition);
        if partitions.is_empty() {
            self.topics.remove(topic);
        }
    }
}
