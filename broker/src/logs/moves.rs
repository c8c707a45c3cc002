//! Which log directory operators want replicas in. It is kept in memory only, and `mover` acts on it.

use std::collections::BTreeMap;
use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_protocol::PartitionId;
use ottla_storage::LogName;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Directory;
use crate::partition::Partition;

/// Past this, one is forgotten. Its replica begins elsewhere, and moves when the tool asks again.
const MAX_PREFERENCES: usize = 10_000;
const MAX_TOPIC_NAME_BYTES: usize = 249;

#[derive(Default)]
pub(crate) struct Moves {
    /// At most one for each replica. The one under way stays here until it has ended.
    wanted: Mutex<BTreeMap<PartitionId, Arc<Move>>>,
    /// By topic name and index, for replicas that the node does not have yet.
    preferred: Mutex<BTreeMap<(String, i32), Arc<Directory>>>,
    pub(super) changed: Notify,
}

pub(crate) struct Move {
    pub(super) partition: Arc<Partition>,
    pub target: Arc<Directory>,
    pub(super) progress: Mutex<Option<Progress>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Progress {
    pub size_bytes: u64,
    pub offset_lag: u64,
}

impl Move {
    pub(crate) fn progress(&self) -> Progress {
        let begun = *self.progress.lock();
        begun.unwrap_or_else(|| Progress { size_bytes: 0, offset_lag: self.partition.offset_count() })
    }
}

impl Moves {
    /// Replaces any earlier move of the replica, so naming the directory that it is in cancels one.
    pub(crate) fn request(
        &self,
        partition: &Arc<Partition>,
        target: &Arc<Directory>,
    ) -> Result<(), ResponseError> {
        self.take_preferred(&partition.name);
        let mut wanted = self.wanted.lock();
        let earlier = wanted.get(&partition.name.id).filter(|it| Arc::ptr_eq(&it.partition, partition));
        if earlier.map_or_else(|| partition.directory().id, |earlier| earlier.target.id) == target.id {
            return Ok(());
        }
        if !partition.name.is_short_enough_to_move() {
            return Err(ResponseError::InvalidTopicException);
        }
        // A cancellation is a move too: if it comes too late, the replica moves back.
        let next = Move { partition: partition.clone(), target: target.clone(), progress: Mutex::new(None) };
        wanted.insert(partition.name.id, Arc::new(next));
        self.changed.notify_one();
        Ok(())
    }

    pub(crate) fn of(&self, id: PartitionId) -> Option<Arc<Move>> {
        self.wanted.lock().get(&id).cloned()
    }

    pub(crate) fn prefer(&self, topic: &str, index: i32, directory: &Arc<Directory>) {
        if topic.len() <= MAX_TOPIC_NAME_BYTES {
            let mut preferred = self.preferred.lock();
            preferred.insert((topic.to_owned(), index), directory.clone());
            if preferred.len() > MAX_PREFERENCES {
                preferred.pop_first();
            }
        }
    }

    pub(crate) fn take_preferred(&self, name: &LogName) -> Option<Arc<Directory>> {
        self.preferred.lock().remove(&(name.topic.to_string(), name.id.index))
    }

    pub(super) fn next(&self) -> Option<Arc<Move>> {
        self.wanted.lock().values().next().cloned()
    }

    pub(super) fn is_wanted(&self, asked: &Arc<Move>) -> bool {
        self.of(asked.partition.name.id).is_some_and(|current| Arc::ptr_eq(&current, asked))
    }

    pub(super) fn end(&self, ended: &Arc<Move>) {
        let (mut wanted, id) = (self.wanted.lock(), ended.partition.name.id);
        if wanted.get(&id).is_some_and(|current| Arc::ptr_eq(current, ended)) {
            wanted.remove(&id);
        }
    }
}
