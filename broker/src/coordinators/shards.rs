//! The shards of one coordinator, as leadership comes and goes.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_coordinator::shard_of;

use super::{Coordinator, Shard, StepOf};
use crate::metadata::View;
use crate::node::Node;

/// By partition.
pub(crate) struct Shards<C: Coordinator>(Arc<[Option<Arc<Shard<C>>>]>);

impl<C: Coordinator> Default for Shards<C> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<C: Coordinator> Clone for Shards<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<C: Coordinator> Shards<C> {
    pub(crate) fn of(&self, key: &str) -> Result<Arc<Shard<C>>, ResponseError> {
        self.at(shard_of(key, self.0.len()))
    }

    pub(crate) fn at(&self, partition: i32) -> Result<Arc<Shard<C>>, ResponseError> {
        let shard = usize::try_from(partition).ok().and_then(|index| self.get(index));
        shard.cloned().ok_or(ResponseError::NotCoordinator)
    }

    /// Asks every shard on this node for its part of a list.
    pub(crate) async fn gather<T>(
        &self,
        node: &Arc<Node>,
        list: impl Fn(&mut C, &mut StepOf<C>) -> Vec<T>,
    ) -> Result<Vec<T>, ResponseError> {
        let mut all = Vec::new();
        for shard in self.iter() {
            match shard.ask(node, &list).await {
                // The shard has just moved, and its new node lists it.
                Err(ResponseError::NotCoordinator) => {}
                listed => all.extend(listed?),
            }
        }
        Ok(all)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Arc<Shard<C>>> {
        self.0.iter().flatten()
    }

    /// The shards for the topic as it is now. One lasts as long as the leader's epoch.
    pub(super) fn following(&self, view: &View) -> Self {
        let topic = view.topic(C::TOPIC).ok().filter(|topic| topic.is_internal);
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
    pub(super) fn take_over(&self, earlier: &Self, node: &Arc<Node>, topics_deleted: bool) {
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

    fn get(&self, index: usize) -> Option<&Arc<Shard<C>>> {
        self.0.get(index)?.as_ref()
    }
}
