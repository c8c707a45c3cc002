//! The cluster's metadata as of one entry of the log.
//!
//! A published image never changes, so it is read without a lock. The next one shares with it whatever
//! stayed the same, and comes with a [`Delta`] that names the rest.

mod broker;
mod partition;
mod replay;
mod sample;
mod topic;
mod users;

use std::collections::BTreeSet;
use std::sync::Arc;

use imbl::OrdMap;
use ottla_protocol::{NodeId, PartitionId, TopicId};

pub use self::broker::{Broker, Endpoint};
pub use self::partition::Partition;
pub use self::replay::ReplayError;
pub(crate) use self::topic::{INTERNAL_TOPICS, METADATA_TOPIC, is_internal};
pub use self::topic::{
    OFFSETS_TOPIC, SCHEMAS_TOPIC, SHARE_STATE_TOPIC, TRANSACTIONS_TOPIC, Topic, TopicNameError,
    check_topic_name,
};
pub use self::users::{ScramCredential, ScramUser};
use crate::acl::Acls;
use crate::quota::Quotas;
use crate::settings::{Layers, NodeSettings, Overrides};

pub(crate) const MIN_IN_SYNC: &str = "min.insync.replicas";

static NO_OVERRIDES: Overrides = Overrides::new();

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Image {
    index: u64,
    cluster_id: Arc<str>,
    features: OrdMap<String, i16>,
    brokers: OrdMap<NodeId, Arc<Broker>>,
    /// The cluster's defaults are under `None`.
    broker_settings: OrdMap<Option<NodeId>, Arc<Overrides>>,
    group_settings: OrdMap<Arc<str>, Arc<Overrides>>,
    topics: OrdMap<TopicId, Arc<Topic>>,
    topic_names: OrdMap<Arc<str>, TopicId>,
    /// The topics with a period in their names, by their names in metrics.
    dotted_names: OrdMap<Arc<str>, TopicId>,
    scram_credentials: OrdMap<ScramUser, Arc<ScramCredential>>,
    partition_count: usize,
    /// The sum of all topics' ids.
    topics_fingerprint: u128,
    next_producer_id: i64,
    /// As in the file of the controller that recorded it.
    default_min_in_sync: Option<u32>,
    acls: Acls,
    quotas: Quotas,
}

impl Image {
    pub fn cluster_id(&self) -> &str {
        &self.cluster_id
    }

    /// The index of the last entry applied.
    pub fn index(&self) -> u64 {
        self.index
    }

    pub fn topic(&self, name: &str) -> Option<&Arc<Topic>> {
        self.topics.get(self.topic_names.get(name)?)
    }

    pub fn topic_by_id(&self, id: TopicId) -> Option<&Arc<Topic>> {
        self.topics.get(&id)
    }

    /// Every topic, by name.
    pub fn topics(&self) -> impl Iterator<Item = &Arc<Topic>> {
        self.topic_names.values().filter_map(|id| self.topics.get(id))
    }

    /// Changes when a topic is created or deleted, and only then.
    pub fn topics_fingerprint(&self) -> u128 {
        self.topics_fingerprint
    }

    /// The topic that metrics could not tell from one called `name`.
    pub fn topic_colliding_with(&self, name: &str) -> Option<&Arc<Topic>> {
        let name = name_in_metrics(name);
        self.topic(&name).or_else(|| self.topics.get(self.dotted_names.get(name.as_str())?))
    }

    pub fn partition(&self, id: PartitionId) -> Option<&Partition> {
        self.topic_by_id(id.topic)?.partition(id.index)
    }

    /// How many replicas must be in sync for a partition's high watermark to move.
    ///
    /// Only replicated settings count, since eligible replicas are safe only if leader and controller agree.
    pub fn min_in_sync(&self, topic: &Topic, partition: &Partition) -> usize {
        self.wanted_in_sync(&topic.settings).min(partition.replication_factor())
    }

    /// `min.insync.replicas` for a topic with these settings of its own.
    pub fn wanted_in_sync(&self, own: &Overrides) -> usize {
        let set = [own, self.cluster_settings()].into_iter().find_map(|it| it.get(MIN_IN_SYNC)?.parse().ok());
        set.unwrap_or(self.default_min_in_sync()) as usize
    }

    pub(crate) fn default_min_in_sync(&self) -> u32 {
        self.default_min_in_sync.unwrap_or(1)
    }

    /// How many partitions all topics have together.
    pub fn partition_count(&self) -> usize {
        self.partition_count
    }

    pub fn broker(&self, id: NodeId) -> Option<&Broker> {
        self.brokers.get(&id).map(Arc::as_ref)
    }

    /// Every registered broker, fenced or not, by id.
    pub fn brokers(&self) -> impl Iterator<Item = &Broker> {
        self.brokers.values().map(Arc::as_ref)
    }

    /// The dynamic defaults of all brokers.
    pub fn cluster_settings(&self) -> &Overrides {
        self.broker_settings.get(&None).map_or(&NO_OVERRIDES, Arc::as_ref)
    }

    /// One broker's own dynamic settings.
    pub fn broker_settings(&self, id: NodeId) -> &Overrides {
        self.broker_settings.get(&Some(id)).map_or(&NO_OVERRIDES, Arc::as_ref)
    }

    /// One group's own settings. They do not depend on whether the group exists.
    pub fn group_settings(&self, group: &str) -> &Overrides {
        self.group_settings.get(group).map_or(&NO_OVERRIDES, Arc::as_ref)
    }

    /// The groups that have settings of their own, by name.
    pub fn groups_with_settings(&self) -> impl ExactSizeIterator<Item = &str> {
        self.group_settings.keys().map(Arc::as_ref)
    }

    /// A node's own settings under the dynamic ones that apply to it.
    pub fn layers<'a>(&'a self, node: &'a NodeSettings) -> Layers<'a> {
        Layers { node, cluster: self.cluster_settings(), broker: self.broker_settings(node.node_id) }
    }

    pub fn quotas(&self) -> &Quotas {
        &self.quotas
    }

    pub fn acls(&self) -> &Acls {
        &self.acls
    }

    /// The lowest producer id that no broker has been given.
    pub(crate) fn next_producer_id(&self) -> i64 {
        self.next_producer_id
    }

    /// The finalized features, with their levels.
    pub fn features(&self) -> impl Iterator<Item = (&str, i16)> {
        self.features.iter().map(|(name, &level)| (name.as_str(), level))
    }

    /// 0 for a feature that is not finalized.
    pub fn feature_level(&self, name: &str) -> i16 {
        self.features.get(name).copied().unwrap_or(0)
    }

    /// Lets a client tell the newer of two answers about features. As in Kafka, it is the image's index.
    pub fn features_epoch(&self) -> i64 {
        self.index.cast_signed()
    }
}

/// Kafka's metrics spell a period as an underscore.
pub(crate) fn name_in_metrics(topic: &str) -> String {
    topic.replace('.', "_")
}

/// What differs between an image and the one published before it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Delta {
    /// Created, or with a partition or a setting changed. All of them are in the new image.
    pub changed_topics: BTreeSet<TopicId>,
    /// None of them is in the new image. One that lived only briefly is not in the old one either.
    pub deleted_topics: BTreeSet<TopicId>,
    /// The cluster's defaults or some broker's own dynamic settings changed.
    pub broker_settings_changed: bool,
}

impl Delta {
    /// Extends this delta over the one that followed it.
    pub fn merge(&mut self, later: Delta) {
        self.changed_topics.extend(later.changed_topics);
        for id in later.deleted_topics {
            self.delete_topic(id);
        }
        self.broker_settings_changed |= later.broker_settings_changed;
    }

    fn delete_topic(&mut self, id: TopicId) {
        self.changed_topics.remove(&id);
        self.deleted_topics.insert(id);
    }
}
