//! Brings the node's partitions into line with each metadata update, in order, and then publishes the view.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use imbl::OrdSet;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::TopicName;
use ottla_cluster::image::{self, Image, Topic};
use ottla_cluster::quorum::Update;
use ottla_cluster::settings::TopicSettings;
use ottla_protocol::{PartitionId, TopicId};
use ottla_storage::LogName;

use super::assignments::Assignments;
use super::placement::Placement;
use super::{HostedTopic, View};
use crate::coordinators;
use crate::node::{Node, NodeError};
use crate::partition::{Assignment, Partition, Source};
use crate::quorum::Updates;
use crate::replication::send_damaged_replicas;
use crate::world::{clock, tasks};

/// A log that could not be created, as on a full disk, is tried again after this.
const RETRY_PAUSE: Duration = Duration::from_secs(5);

pub(crate) struct Applier {
    node: Arc<Node>,
    view: View,
    placement: Placement,
    assignments: Assignments,
    /// Topics with a log that could not be created.
    incomplete: BTreeSet<TopicId>,
    /// This and `led` hold the partitions that an update has touched, until the view that shows them is published.
    news_for_fetchers: Vec<(Source, PartitionId)>,
    led: Vec<PartitionId>,
}

impl Applier {
    /// Opens the stored logs by the first update, and applies it.
    pub(crate) async fn start(node: Arc<Node>, updates: &Updates) -> Result<Self, NodeError> {
        let update = updates.take().await;
        let (shared, image) = (node.clone(), update.image.clone());
        let placement = tasks::blocking(move || Placement::recover(shared, &image)).await?;
        placement.sync_recovered().await;
        // The broker is unfenced, and so may be elected, as soon as it has published a view.
        send_damaged_replicas(&node, &wrongly_eligible(&node, &update.image, &placement)).await;
        let mut view = View::clone(&node.view());
        view.missing = missing(&node, &update.image, &placement);
        let (assignments, incomplete, news_for_fetchers, led) = Default::default();
        let applier = Self { node, view, placement, assignments, incomplete, news_for_fetchers, led };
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
        coordinators::publish(&self.node, &mut self.view, topics_deleted);
        let replication = &self.node.replication;
        self.news_for_fetchers.drain(..).for_each(|(source, id)| replication.tell_fetcher(source, id));
        self.led.drain(..).for_each(|id| replication.review_in_sync(id));
        self
    }

    fn apply_to_partitions(&mut self, Update { image, mut delta }: Update) {
        self.view.image = image.clone();
        self.view.settings = Arc::new(self.view.image.layers(&self.node.settings).broker_settings());
        self.node.dedup.memory.set_max_bytes(self.view.settings.dedup_memory_bytes);
        // Deletions come first, since a new topic may need the folder names of an old one.
        for id in delta.deleted_topics {
            self.delete_topic(id);
        }
        let assignments = Assignments::new(&self.node, &image, self.view.settings.replication.fetchers);
        if delta.broker_settings_changed || assignments != self.assignments {
            delta.changed_topics.extend(image.topics().map(|topic| topic.id));
        }
        self.assignments = assignments;
        delta.changed_topics.append(&mut self.incomplete);
        for topic in delta.changed_topics.into_iter().filter_map(|id| image.topic_by_id(id)) {
            self.host_topic(topic);
        }
    }

    fn delete_topic(&mut self, topic: TopicId) {
        let Some(hosted) = self.view.remove(topic) else { return };
        for (index, partition) in (0..).zip(&hosted.partitions) {
            self.release(
                PartitionId { topic, index },
                partition.as_ref().ok(),
                ResponseError::UnknownTopicOrPartition,
            );
        }
    }

    /// Ends whatever this node had to do with a partition.
    fn release(&mut self, id: PartitionId, partition: Option<&Arc<Partition>>, answer: ResponseError) {
        self.view.awaited.remove(&id);
        self.view.missing.remove(&id);
        if let Some(partition) = partition {
            self.news_for_fetchers.extend(partition.following().map(|following| (following.source, id)));
            self.placement.delete(partition, answer);
        }
    }

    fn host_topic(&mut self, topic: &Topic) {
        let settings =
            self.view.image.layers(&self.node.settings).topic_settings(&topic.name, &topic.settings);
        let earlier = self.view.remove(topic.id);
        let name: Arc<str> = topic.name.as_str().into();
        let mut partitions = Vec::with_capacity(topic.partitions.len());
        for (index, state) in (0..).zip(&topic.partitions) {
            let name = LogName { topic: name.clone(), id: PartitionId { topic: topic.id, index } };
            let known = earlier.as_ref().and_then(|earlier| earlier.partition(index).ok());
            let hosted = self.host(name, known, state, &settings);
            if let Ok(partition) = &hosted {
                partition.configure(&settings);
                partition.configure_dedup(settings.dedup.as_ref(), &self.node.dedup);
                self.assign(partition, state, self.view.image.min_in_sync(topic, state), &settings);
            }
            partitions.push(hosted);
        }
        let (id, name) = (topic.id, TopicName(topic.name.clone().into()));
        self.view.insert(HostedTopic { id, name, is_internal: topic.is_internal(), settings, partitions });
    }

    fn host(
        &mut self,
        name: LogName,
        known: Option<&Arc<Partition>>,
        state: &image::Partition,
        settings: &TopicSettings,
    ) -> Result<Arc<Partition>, ResponseError> {
        let id = name.id;
        if !state.replicas.contains(&self.node.id()) {
            self.release(id, known, ResponseError::NotLeaderOrFollower);
            return Err(ResponseError::NotLeaderOrFollower);
        }
        match known {
            Some(partition) => Ok(partition.clone()),
            None if self.view.missing.contains(&id) => Err(ResponseError::KafkaStorageError),
            None => self
                .placement
                .open(name, state, settings)
                .inspect_err(|_| _ = self.incomplete.insert(id.topic)),
        }
    }

    fn assign(
        &mut self,
        partition: &Partition,
        state: &image::Partition,
        min_in_sync: usize,
        settings: &TopicSettings,
    ) {
        let id = partition.name.id;
        let assignment = self.assignments.of(id, state, min_in_sync, settings);
        let (earlier, following) = (partition.assume(assignment), partition.following());
        if earlier != following {
            self.news_for_fetchers.extend(earlier.into_iter().chain(following).map(|it| (it.source, id)));
        }
        if matches!(assignment, Assignment::Lead(_)) && state.replicas.len() > 1 {
            self.led.push(id);
        }
        if state.awaits_log_end(self.node.id()) {
            self.view.awaited.insert(id);
        } else {
            self.view.awaited.remove(&id);
        }
    }
}

/// A replica that may be in a failed directory is not begun anew in another, where it would pass for an empty log.
fn missing(node: &Node, image: &Image, placement: &Placement) -> OrdSet<PartitionId> {
    if !node.has_failed_directory() {
        return OrdSet::new();
    }
    let assigned = partitions_where(image, |state| state.replicas.contains(&node.id()));
    assigned.filter(|&id| !placement.has_recovered(id)).collect()
}

/// The replicas that the controller would prefer to others for their clean stop, though they have lost records since.
fn wrongly_eligible(node: &Node, image: &Image, placement: &Placement) -> Vec<PartitionId> {
    let eligible = partitions_where(image, |it| it.replicas.len() > 1 && it.eligible.contains(&node.id()));
    eligible.filter(|&id| !placement.has_recovered_whole(id)).collect()
}

fn partitions_where(
    image: &Image,
    is_wanted: impl Fn(&image::Partition) -> bool + Copy,
) -> impl Iterator<Item = PartitionId> {
    image.topics().flat_map(move |topic| {
        let wanted = (0..).zip(&topic.partitions).filter(move |(_, state)| is_wanted(state));
        wanted.map(|(index, _)| PartitionId { topic: topic.id, index })
    })
}
