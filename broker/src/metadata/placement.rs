//! Which log directory each replica is in: finding the stored logs at the start, and creating and deleting logs.
//!
//! Its functions block, unless they are async.

use std::collections::BTreeMap;
use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_cluster::image::{self, Image, Topic};
use ottla_cluster::settings::TopicSettings;
use ottla_protocol::{NodeId, PartitionId};
use ottla_storage::{FlushDepth, LogName, StoredLog};

use crate::logs::Directory;
use crate::node::{Node, NodeError};
use crate::partition::{Partition, flush_together};
use crate::world::clock;

pub(super) struct Placement {
    node: Arc<Node>,
    /// The logs found at the start, until their topics are applied.
    recovered: BTreeMap<PartitionId, Arc<Partition>>,
}

impl Placement {
    /// Opens the stored logs. A directory whose disk fails meanwhile goes offline alone.
    pub(super) fn recover(node: Arc<Node>, image: &Image) -> Result<Self, NodeError> {
        let mut placement = Self { node, recovered: BTreeMap::new() };
        for directory in placement.node.directories.clone() {
            match placement.recover_directory(&directory, image) {
                Err(NodeError::Storage(error)) if error.is_failed_disk() => directory.note_failure(&error),
                outcome => outcome?,
            }
        }
        if !placement.node.directories.is_empty() && placement.online().next().is_none() {
            return Err(NodeError::NoLogDirectory);
        }
        Ok(placement)
    }

    /// Until then, high watermarks that wait for a sync are behind what an earlier process acknowledged.
    pub(super) async fn sync_recovered(&self) {
        let behind: Vec<_> =
            self.recovered.values().filter(|partition| partition.must_sync()).cloned().collect();
        _ = flush_together(&behind, FlushDepth::Records).await;
    }

    pub(super) fn has_recovered(&self, id: PartitionId) -> bool {
        self.recovered.contains_key(&id)
    }

    /// Whether a log was found at the start, and without damage.
    pub(super) fn has_recovered_whole(&self, id: PartitionId) -> bool {
        self.recovered.get(&id).is_some_and(|partition| partition.holding().is_ok_and(|it| !it.is_damaged))
    }

    /// The log that was found at the start, or else a new one.
    pub(super) fn open(
        &mut self,
        name: LogName,
        state: &image::Partition,
        settings: &TopicSettings,
    ) -> Result<Arc<Partition>, ResponseError> {
        if let Some(partition) = self.recovered.remove(&name.id) {
            return Ok(partition);
        }
        let preferred = self.node.moves.take_preferred(&name).filter(|it| !it.is_offline());
        let emptiest = || self.online().min_by_key(|it| it.replicas()).cloned();
        let directory = preferred.or_else(emptiest).ok_or(ResponseError::KafkaStorageError)?;
        directory.check_reserve(self.node.view().settings.min_free_bytes)?;
        // A replica that could be elected goes on at the offsets of its lost folder. Any other copies from the start.
        let is_trusted = [&state.in_sync, &state.eligible].iter().any(|it| it.contains(&self.node.id()));
        if state.replicas.len() > 1 && !is_trusted {
            directory.logs.forget(name.id).map_err(|error| directory.report(&error))?;
        }
        let log = directory.logs.create_log(&name, settings.log, clock::wall());
        let log = log.map_err(|error| directory.report(&error))?;
        Ok(Self::count(Partition::new(name, directory, log, settings)))
    }

    /// Requests that still find the partition get `answer`.
    pub(super) fn delete(&self, partition: &Partition, answer: ResponseError) {
        match partition.delete(answer) {
            Ok(()) => partition.directory().request_purge(),
            Err(error) => _ = partition.directory().report(&error),
        }
        partition.directory().count_replicas(-1);
    }

    fn online(&self) -> impl Iterator<Item = &Arc<Directory>> {
        self.node.directories.iter().filter(|directory| !directory.is_offline())
    }

    fn count(partition: Partition) -> Arc<Partition> {
        partition.directory().count_replicas(1);
        Arc::new(partition)
    }

    fn recover_directory(&mut self, directory: &Arc<Directory>, image: &Image) -> Result<(), NodeError> {
        directory.logs.stored_logs()?.iter().try_for_each(|stored| self.recover_log(directory, stored, image))
    }

    fn recover_log(
        &mut self,
        directory: &Arc<Directory>,
        stored: &StoredLog,
        image: &Image,
    ) -> Result<(), NodeError> {
        let Some(topic) = owner(image, stored, self.node.id()) else {
            let moved = directory.logs.set_aside(stored)?;
            tracing::warn!(
                "Set aside {}: the cluster's metadata has no such partition here. Remove it if it is not needed",
                moved.display()
            );
            return Ok(());
        };
        let id = PartitionId { topic: topic.id, index: stored.index };
        let name = LogName { topic: topic.name.as_str().into(), id };
        if let Some(twin) = self.recovered.get(&id) {
            let (first, second) = (twin.directory().logs.path().to_owned(), directory.logs.path().to_owned());
            return Err(NodeError::TwoCopies { partition: name.to_string(), first, second });
        }
        let settings = image.layers(&self.node.settings).topic_settings(&topic.name, &topic.settings);
        let log = directory.logs.open_log(&name, settings.log, clock::wall())?;
        let partition = Self::count(Partition::new(name, directory.clone(), log, &settings));
        self.recovered.insert(id, partition);
        Ok(())
    }
}

/// The topic that a folder belongs to. A topic of the same name but another id inherits nothing.
fn owner<'a>(image: &'a Image, stored: &StoredLog, node: NodeId) -> Option<&'a Arc<Topic>> {
    let topic = image.topic(&stored.topic).filter(|topic| stored.topic_id == Some(topic.id))?;
    topic.partition(stored.index)?.replicas.contains(&node).then_some(topic)
}
