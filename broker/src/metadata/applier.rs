//! Brings the node's partitions into line with each metadata update, in order, and then publishes the view.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::TopicName;
use ottla_cluster::image::{self, Image, Topic};
use ottla_cluster::quorum::Update;
use ottla_cluster::settings::TopicSettings;
use ottla_coordinator::OFFSETS_TOPIC;
use ottla_protocol::{DirectoryId, NodeId, PartitionId, TopicId};
use ottla_storage::{FlushDepth, LogName, StoredLog};

use super::{HostedTopic, Updates, View};
use crate::logs::Directory;
use crate::node::{Node, NodeError};
use crate::partition::{Partition, Role, flush_together};
use crate::world::{clock, tasks};

/// A log that could not be created, as on a full disk, is tried again after this.
const RETRY_PAUSE: Duration = Duration::from_secs(5);

pub(crate) struct Applier {
    node: Arc<Node>,
    view: View,
    /// The logs found at the start, until their topics are applied.
    recovered: BTreeMap<PartitionId, Arc<Partition>>,
    /// Topics with a log that could not be created.
    incomplete: BTreeSet<TopicId>,
    partition_counts: BTreeMap<DirectoryId, usize>,
}

impl Applier {
    /// Opens the stored logs by the first update, and applies it.
    pub(crate) async fn start(node: Arc<Node>, updates: &Updates) -> Result<Self, NodeError> {
        let update = updates.take().await;
        let mut applier = Self {
            view: View::clone(&node.view()),
            node,
            recovered: BTreeMap::new(),
            incomplete: BTreeSet::new(),
            partition_counts: BTreeMap::new(),
        };
        applier.view.image = update.image.clone();
        let applier = tasks::blocking(move || applier.recover_logs().map(|()| applier)).await?;
        // Until these are synced, their high watermarks are behind what an earlier process acknowledged.
        let behind: Vec<_> =
            applier.recovered.values().filter(|partition| partition.must_sync()).cloned().collect();
        _ = flush_together(&behind, FlushDepth::Records).await;
        Ok(applier.apply(update).await)
    }

    /// Applies updates until the node stops.
    pub(crate) async fn run(mut self, updates: Arc<Updates>) {
        loop {
            let update = tokio::select! {
                biased;
                () = self.node.stopping() => return,
                next = updates.take() => next,
                () = clock::sleep(RETRY_PAUSE), if !self.incomplete.is_empty() => {
                    Update { image: self.view.image.clone(), delta: Default::default() }
                }
            };
            self = self.apply(update).await;
        }
    }

    async fn apply(mut self, update: Update) -> Self {
        let topics_deleted = !update.delta.deleted_topics.is_empty();
        self = tasks::blocking(move || {
            self.apply_to_partitions(update);
            self
        })
        .await;
        let earlier = self.view.groups.clone();
        self.view.groups = earlier.following(self.view.topic(OFFSETS_TOPIC).ok().map(Arc::as_ref));
        self.node.publish(self.view.clone());
        // A shard judges offsets by the published image, so it must not start or look before this point.
        self.view.groups.take_over(&earlier, &self.node, topics_deleted);
        self
    }

    fn apply_to_partitions(&mut self, Update { image, mut delta }: Update) {
        self.view.image = image.clone();
        self.view.settings = Arc::new(self.view.image.layers(&self.node.settings).broker_settings());
        // Deletions come first, since a new topic may need the folder names of an old one.
        for id in delta.deleted_topics {
            self.delete_topic(id);
        }
        if delta.broker_settings_changed {
            delta.changed_topics.extend(image.topics().map(|topic| topic.id));
        }
        delta.changed_topics.append(&mut self.incomplete);
        for topic in delta.changed_topics.into_iter().filter_map(|id| image.topic_by_id(id)) {
            self.host_topic(topic);
        }
    }

    fn delete_topic(&mut self, id: TopicId) {
        let Some(topic) = self.view.remove(id) else { return };
        for partition in topic.partitions.iter().flatten() {
            *self.partition_counts.entry(partition.directory.id).or_default() -= 1;
            match partition.delete() {
                Ok(()) => partition.directory.request_purge(),
                Err(error) => _ = partition.directory.report(&error),
            }
        }
    }

    fn host_topic(&mut self, topic: &Topic) {
        let settings = self.settings_of(topic);
        let earlier = self.view.remove(topic.id);
        let name: Arc<str> = topic.name.as_str().into();
        let mut partitions = Vec::with_capacity(topic.partitions.len());
        for (index, state) in (0..).zip(&topic.partitions) {
            let id = PartitionId { topic: topic.id, index };
            let known = earlier.as_ref().and_then(|earlier| earlier.partition(index).ok().cloned());
            let hosted = match known.or_else(|| self.recovered.remove(&id)) {
                Some(partition) => Ok(partition),
                None if state.replicas.contains(&self.node.id()) => {
                    let created = self.create_log(LogName { topic: name.clone(), id }, &settings);
                    created.inspect_err(|_| _ = self.incomplete.insert(topic.id))
                }
                None => Err(ResponseError::NotLeaderOrFollower),
            };
            if let Ok(partition) = &hosted {
                partition.configure(&settings);
                partition.assume(self.role_in(state));
            }
            partitions.push(hosted);
        }
        let name = TopicName(topic.name.clone().into());
        self.view.insert(HostedTopic {
            id: topic.id,
            name,
            is_internal: topic.is_internal(),
            settings,
            partitions,
        });
    }

    fn role_in(&self, partition: &image::Partition) -> Role {
        // Until this process has registered, what the image says of this node was said of an earlier one.
        let leads =
            partition.leader == Some(self.node.id()) && self.node.registration(&self.view.image).is_some();
        if leads { Role::Leader(partition.leader_epoch) } else { Role::Idle }
    }

    fn settings_of(&self, topic: &Topic) -> TopicSettings {
        self.view.image.layers(&self.node.settings).topic_settings(&topic.name, &topic.settings)
    }

    fn create_log(
        &mut self,
        name: LogName,
        settings: &TopicSettings,
    ) -> Result<Arc<Partition>, ResponseError> {
        let online = self.node.directories.iter().filter(|directory| !directory.is_offline());
        let emptiest =
            online.min_by_key(|directory| self.partition_counts.get(&directory.id).copied().unwrap_or(0));
        let directory = emptiest.ok_or(ResponseError::KafkaStorageError)?.clone();
        directory.check_reserve(self.view.settings.min_free_bytes)?;
        let log = directory.logs.create_log(&name, settings.log, clock::wall());
        let log = log.map_err(|error| directory.report(&error))?;
        Ok(self.count(Partition::new(name, directory, log, settings)))
    }

    fn count(&mut self, partition: Partition) -> Arc<Partition> {
        *self.partition_counts.entry(partition.directory.id).or_default() += 1;
        Arc::new(partition)
    }

    fn recover_logs(&mut self) -> Result<(), NodeError> {
        for directory in self.node.directories.clone() {
            for stored in directory.logs.stored_logs()? {
                self.recover_log(&directory, &stored)?;
            }
        }
        Ok(())
    }

    fn recover_log(&mut self, directory: &Arc<Directory>, stored: &StoredLog) -> Result<(), NodeError> {
        let image = self.view.image.clone();
        let Some(topic) = owner(&image, stored, self.node.id()) else {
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
            let (first, second) = (twin.directory.logs.path().to_owned(), directory.logs.path().to_owned());
            return Err(NodeError::TwoCopies { partition: name.to_string(), first, second });
        }
        let settings = self.settings_of(topic);
        let log = directory.logs.open_log(&name, settings.log, clock::wall())?;
        let partition = self.count(Partition::new(name, directory.clone(), log, &settings));
        self.recovered.insert(id, partition);
        Ok(())
    }
}

/// The topic that a folder belongs to. A topic of the same name but another id inherits nothing.
fn owner<'a>(image: &'a Image, stored: &StoredLog, node: NodeId) -> Option<&'a Arc<Topic>> {
    let topic = image.topic(&stored.topic).filter(|topic| stored.topic_id == Some(topic.id))?;
    topic.partition(stored.index)?.replicas.contains(&node).then_some(topic)
}
