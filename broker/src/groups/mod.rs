//! Drives the group coordinator: one shard for each partition of `__consumer_offsets` that this node leads.

mod load;
mod shard;

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_coordinator::shard_of;

pub(crate) use self::shard::Shard;
use crate::metadata::HostedTopic;
use crate::node::Node;

/// By partition.
#[derive(Clone, Default)]
pub(crate) struct Shards(Arc<[Option<Arc<Shard>>]>);

impl Shards {
    pub(crate) fn of(&self, group_id: &str) -> Result<Arc<Shard>, ResponseError> {
        if self.0.is_empty() {
            return Err(ResponseError::NotCoordinator);
        }
        self.get(shard_of(group_id, self.0.len()) as usize).cloned().ok_or(ResponseError::NotCoordinator)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Arc<Shard>> {
        self.0.iter().flatten()
    }

    /// The shards for the topic as it is now. One lasts as long as the leader's epoch.
    pub(crate) fn following(&self, topic: Option<&HostedTopic>) -> Self {
        let partitions = topic.map_or(&[][..], |topic| &topic.partitions);
        let shards = partitions.iter().enumerate().map(|(index, partition)| {
            let partition = partition.as_ref().ok()?;
            let epoch = partition.leader_epoch()?;
            let running = self.get(index).filter(|shard| shard.runs_on(partition, epoch));
            Some(running.cloned().unwrap_or_else(|| Shard::new(partition.clone(), epoch)))
        });
        Self(shards.collect())
    }

    /// Ends the earlier shards that did not stay, and starts those that are new.
    pub(crate) fn take_over(&self, earlier: &Self, node: &Arc<Node>, topics_deleted: bool) {
        for index in 0..self.0.len().max(earlier.0.len()) {
            match (earlier.get(index), self.get(index)) {
                (Some(old), Some(new)) if Arc::ptr_eq(old, new) => {
                    if topics_deleted {
                        new.note_deleted_topics();
                    }
                }
                (old, new) => {
                    old.inspect(|shard| shard.end());
                    new.map(|shard| tokio::spawn(shard.clone().run(node.clone())));
                }
            }
        }
    }

    fn get(&self, index: usize) -> Option<&Arc<Shard>> {
        self.0.get(index)?.as_ref()
    }
}
