//! One group's committed offsets. They change only by replay: the requests here just make records.
//!
//! A record's key names the topic, and its value has the topic's id. An offset counts only while the image
//! has that name under that id, so a recreated topic inherits nothing even before the tombstones are written.

mod commit;
mod fetch;
mod pending;
mod removal;

use std::collections::BTreeMap;

use kafka_protocol::protocol::StrBytes;
use ottla_protocol::{LeaderEpoch, Offset, ProducerId, Timestamp, TopicId};

pub(crate) use self::commit::Commit;
pub(crate) use self::removal::{Retention, Subscription};
use crate::records::StoredOffset;
use crate::text::to_wire;

/// By name and index. No topic is without a partition.
type Topics = BTreeMap<Box<str>, BTreeMap<i32, Committed>>;

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Offsets {
    topics: Topics,
    /// Of the transactions that are open. None is without an offset.
    pending: BTreeMap<ProducerId, Topics>,
}

#[derive(Debug, PartialEq, Eq)]
struct Committed {
    /// Orders the offsets of one partition as the log does.
    position: u64,
    topic_id: TopicId,
    offset: Offset,
    leader_epoch: LeaderEpoch,
    /// Shared with responses, so that a request which repeats a partition does not multiply it.
    metadata: StrBytes,
    committed_at: Timestamp,
    expires_at: Option<Timestamp>,
}

impl Offsets {
    pub(crate) const NONE: &Self = &Self { topics: BTreeMap::new(), pending: BTreeMap::new() };

    /// With the pending ones.
    pub(crate) fn len(&self) -> usize {
        self.all().flat_map(BTreeMap::values).map(BTreeMap::len).sum()
    }

    fn all(&self) -> impl Iterator<Item = &Topics> {
        std::iter::once(&self.topics).chain(self.pending.values())
    }

    fn get(&self, topic: &str, partition: i32) -> Option<&Committed> {
        self.topics.get(topic)?.get(&partition)
    }

    /// A partition's offset, and those that are pending for it.
    fn candidates(&self, topic: &str, partition: i32) -> impl Iterator<Item = &Committed> {
        self.all().filter_map(move |topics| topics.get(topic)?.get(&partition))
    }

    pub(crate) fn insert(&mut self, topic: &str, partition: i32, stored: StoredOffset) {
        let committed = self.latest(topic, partition, stored);
        put(&mut self.topics, topic, partition, committed);
    }

    fn latest(&self, topic: &str, partition: i32, stored: StoredOffset) -> Committed {
        let StoredOffset { topic_id, offset, leader_epoch, metadata, committed_at, expires_at } = stored;
        let position = self.candidates(topic, partition).map(|it| it.position + 1).max().unwrap_or(0);
        Committed {
            position,
            topic_id,
            offset,
            leader_epoch,
            metadata: to_wire(metadata),
            committed_at,
            expires_at,
        }
    }

    /// A tombstone cancels the pending offsets too, as it does in compaction.
    pub(crate) fn remove(&mut self, topic: &str, partition: i32) {
        take(&mut self.topics, topic, partition);
        self.pending.retain(|_, topics| {
            take(topics, topic, partition);
            !topics.is_empty()
        });
    }
}

fn put(topics: &mut Topics, topic: &str, partition: i32, committed: Committed) {
    if let Some(partitions) = topics.get_mut(topic) {
        partitions.insert(partition, committed);
    } else {
        topics.insert(topic.into(), BTreeMap::from([(partition, committed)]));
    }
}

fn take(topics: &mut Topics, topic: &str, partition: i32) {
    let Some(partitions) = topics.get_mut(topic) else { return };
    partitions.remove(&partition);
    if partitions.is_empty() {
        topics.remove(topic);
    }
}
