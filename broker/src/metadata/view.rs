//! What request handlers see: a metadata image together with the node's own partitions as of that image.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::TopicName;
use ottla_cluster::image::{Broker, Endpoint, Image};
use ottla_cluster::settings::{BrokerSettings, NodeSettings, TopicSettings};
use ottla_coordinator::queue::QueueShard;
use ottla_coordinator::{GroupShard, TransactionShard};
use ottla_protocol::{PartitionId, TopicId};
use uuid::Uuid;

use crate::coordinators::{SchemaShard, Shards};
use crate::logs::Directory;
use crate::partition::Partition;

/// Never changes once it is published, so it is read without a lock.
#[derive(Clone)]
pub(crate) struct View {
    pub image: Arc<Image>,
    pub settings: Arc<BrokerSettings>,
    pub groups: Shards<GroupShard>,
    pub transactions: Shards<TransactionShard>,
    pub queues: Shards<QueueShard>,
    pub schemas: Shards<SchemaShard>,
    /// The partitions without a leader, for which the controller wants to hear where this node's log ends.
    pub awaited: OrdSet<PartitionId>,
    /// The replicas that were not found at the start, and so may be in a log directory that has failed.
    pub missing: OrdSet<PartitionId>,
    by_id: OrdMap<TopicId, Arc<HostedTopic>>,
    by_name: OrdMap<Arc<str>, Arc<HostedTopic>>,
}

/// A topic, with whatever this node holds of it.
pub(crate) struct HostedTopic {
    pub id: TopicId,
    pub name: TopicName,
    pub is_internal: bool,
    pub settings: TopicSettings,
    /// By index. Where there is no replica here, what a client is told.
    pub partitions: Vec<Result<Arc<Partition>, ResponseError>>,
}

/// How a request names a topic, which depends on its version.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TopicKey {
    Name(TopicName),
    Id(TopicId),
}

impl TopicKey {
    pub(crate) fn new(by_id: bool, name: TopicName, id: Uuid) -> Self {
        if by_id { Self::Id(TopicId(id)) } else { Self::Name(name) }
    }

    /// The same key, holding on to no part of a request's frame.
    pub(crate) fn detached(&self, view: &View) -> Self {
        match (self, view.find(self)) {
            (Self::Id(id), _) => Self::Id(*id),
            (Self::Name(_), Ok(topic)) => Self::Name(topic.name.clone()),
            (Self::Name(name), Err(_)) => Self::Name(TopicName(name.to_string().into())),
        }
    }

    /// The two fields of a response, of which its version encodes one.
    pub(crate) fn into_fields(self) -> (TopicName, Uuid) {
        match self {
            Self::Name(name) => (name, Uuid::nil()),
            Self::Id(id) => (TopicName::default(), id.0),
        }
    }
}

impl View {
    /// The view before any metadata is applied.
    pub(crate) fn empty(node: &NodeSettings) -> Self {
        let image = Arc::<Image>::default();
        Self {
            settings: Arc::new(image.layers(node).broker_settings()),
            image,
            groups: Shards::default(),
            transactions: Shards::default(),
            queues: Shards::default(),
            schemas: Shards::default(),
            awaited: OrdSet::new(),
            missing: OrdSet::new(),
            by_id: OrdMap::new(),
            by_name: OrdMap::new(),
        }
    }

    pub(crate) fn topic(&self, name: &str) -> Result<&Arc<HostedTopic>, ResponseError> {
        self.by_name.get(name).ok_or(ResponseError::UnknownTopicOrPartition)
    }

    pub(crate) fn find(&self, key: &TopicKey) -> Result<&Arc<HostedTopic>, ResponseError> {
        match key {
            TopicKey::Name(name) => self.topic(name),
            TopicKey::Id(id) => self.by_id.get(id).ok_or(ResponseError::UnknownTopicId),
        }
    }

    pub(crate) fn partition(&self, topic: &str, index: i32) -> Result<&Arc<Partition>, ResponseError> {
        self.topic(topic)?.partition(index)
    }

    pub(crate) fn hosted(&self, id: PartitionId) -> Result<&Arc<Partition>, ResponseError> {
        self.find(&TopicKey::Id(id.topic))?.partition(id.index)
    }

    /// By topic name and index.
    pub(crate) fn partitions(&self) -> impl Iterator<Item = &Arc<Partition>> {
        self.by_name.values().flat_map(|topic| topic.partitions.iter().flatten())
    }

    pub(crate) fn compacted_partitions(&self) -> impl Iterator<Item = &Arc<Partition>> {
        let topics = self.by_name.values().filter(|topic| topic.settings.log.compaction.is_some());
        topics.flat_map(|topic| topic.partitions.iter().flatten())
    }

    pub(crate) fn partitions_in<'a>(
        &'a self,
        directory: &'a Directory,
    ) -> impl Iterator<Item = &'a Arc<Partition>> {
        self.partitions().filter(|partition| partition.directory().id == directory.id)
    }

    /// The brokers that clients of a listener are told of.
    pub(crate) fn live_brokers<'a>(
        &'a self,
        listener: &'a str,
    ) -> impl Iterator<Item = (&'a Broker, &'a Endpoint)> {
        self.brokers(listener).filter(|(broker, _)| !broker.fenced)
    }

    /// The brokers that have a listener of this name, fenced ones too.
    pub(crate) fn brokers<'a>(
        &'a self,
        listener: &'a str,
    ) -> impl Iterator<Item = (&'a Broker, &'a Endpoint)> {
        self.image.brokers().filter_map(move |broker| {
            Some((broker, broker.endpoints.iter().find(|endpoint| endpoint.listener == listener)?))
        })
    }

    pub(super) fn insert(&mut self, topic: HostedTopic) {
        let topic = Arc::new(topic);
        self.by_name.insert(topic.name.as_str().into(), topic.clone());
        self.by_id.insert(topic.id, topic);
    }

    pub(super) fn remove(&mut self, id: TopicId) -> Option<Arc<HostedTopic>> {
        let topic = self.by_id.remove(&id)?;
        self.by_name.remove(topic.name.as_str());
        Some(topic)
    }
}

impl HostedTopic {
    pub(crate) fn partition(&self, index: i32) -> Result<&Arc<Partition>, ResponseError> {
        let hosted = usize::try_from(index).ok().and_then(|index| self.partitions.get(index));
        hosted.ok_or(ResponseError::UnknownTopicOrPartition)?.as_ref().map_err(|error| *error)
    }
}
