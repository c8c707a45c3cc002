//! OffsetFetch. Having no offset is no error, even if the group or the topic is unknown.

use kafka_protocol::messages::TopicName;
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestTopics;
use kafka_protocol::messages::offset_fetch_response::{
    OffsetFetchResponsePartitions, OffsetFetchResponseTopics,
};
use ottla_cluster::image::Image;
use ottla_protocol::{Offset, PartitionId};

use super::{Committed, Offsets};
use crate::text::to_wire;

impl Offsets {
    pub(crate) fn fetch(&self, image: &Image, topic: &OffsetFetchRequestTopics) -> OffsetFetchResponseTopics {
        let topic_id = image.topic(&topic.name).map(|topic| topic.id);
        let partitions = topic.partition_indexes.iter().map(|&index| {
            fetched(
                index,
                self.get(&topic.name, index).filter(|committed| Some(committed.topic_id) == topic_id),
            )
        });
        OffsetFetchResponseTopics::default()
            .with_name(topic.name.clone())
            .with_partitions(partitions.collect())
    }

    pub(crate) fn fetch_all(&self, image: &Image) -> Vec<OffsetFetchResponseTopics> {
        let topics = self.topics.iter().filter_map(|(name, partitions)| {
            let topic_id = image.topic(name)?.id;
            let current = partitions.iter().filter(|(_, committed)| committed.topic_id == topic_id);
            let topic =
                OffsetFetchResponseTopics::default().with_name(TopicName(to_wire(name))).with_partitions(
                    current.map(|(&index, committed)| fetched(index, Some(committed))).collect(),
                );
            (!topic.partitions.is_empty()).then_some(topic)
        });
        topics.collect()
    }

    /// Those that point into a partition which exists.
    pub(crate) fn current(&self, image: &Image) -> impl Iterator<Item = (PartitionId, Offset)> {
        let topics =
            self.topics.iter().filter_map(|(name, partitions)| Some((image.topic(name)?.id, partitions)));
        topics.flat_map(|(topic, partitions)| {
            let current =
                partitions.iter().filter(move |(_, it)| it.topic_id == topic && it.offset >= Offset(0));
            current.map(move |(&index, committed)| (PartitionId { topic, index }, committed.offset))
        })
    }
}

fn fetched(index: i32, committed: Option<&Committed>) -> OffsetFetchResponsePartitions {
    let partition = OffsetFetchResponsePartitions::default().with_partition_index(index);
    match committed {
        Some(committed) => partition
            .with_committed_offset(committed.offset.0)
            .with_committed_leader_epoch(committed.leader_epoch.0)
            .with_metadata(Some(committed.metadata.clone())),
        None => partition.with_committed_offset(Offset::NONE.0),
    }
}
