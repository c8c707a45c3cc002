//! Brokers, topics and partitions, as Metadata tells of them.

use std::collections::BTreeMap;

use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::{MetadataResponsePartition, MetadataResponseTopic};
use kafka_protocol::messages::{BrokerId, MetadataRequest, MetadataResponse};
use ottla_protocol::TopicId;
use serde::Serialize;

use crate::connection::Address;
use crate::error::Named;
use crate::partition::wire;
use crate::routing::only;
use crate::{Client, Error, Result, TopicPartition};

#[derive(Clone, Debug, Serialize)]
pub struct Cluster {
    pub id: Option<String>,
    /// The broker that takes requests for the controller. It need not lead the quorum.
    pub controller: Option<i32>,
    /// Those that are running, by id.
    pub brokers: Vec<Broker>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Broker {
    pub id: i32,
    pub host: String,
    pub port: u16,
    pub rack: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Topic {
    pub name: String,
    pub id: Option<String>,
    pub is_internal: bool,
    /// By index.
    pub partitions: Vec<Partition>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Partition {
    pub index: i32,
    pub leader: Option<i32>,
    pub leader_epoch: i32,
    pub replicas: Vec<i32>,
    pub in_sync: Vec<i32>,
    pub offline: Vec<i32>,
}

impl Broker {
    pub fn address(&self) -> String {
        Address { host: self.host.clone(), port: self.port }.to_string()
    }
}

impl Topic {
    /// The fewest replicas that a partition has. One that is moving has more.
    pub fn replication_factor(&self) -> usize {
        self.partitions.iter().map(|partition| partition.replicas.len()).min().unwrap_or(0)
    }

    pub fn topic_partitions(&self) -> impl Iterator<Item = TopicPartition> {
        self.partitions.iter().map(|partition| TopicPartition::new(&self.name, partition.index))
    }

    pub fn partition(&self, index: i32) -> Result<&Partition> {
        let found = self.partitions.binary_search_by_key(&index, |partition| partition.index);
        found.map(|place| &self.partitions[place]).map_err(|_| {
            let last = self.partitions.len().saturating_sub(1);
            Error::Invalid(format!(
                "topic {:?} has no partition {index}. Choose one from 0 to {last}",
                self.name
            ))
        })
    }

    fn read(topic: MetadataResponseTopic) -> (String, Result<Self>) {
        let name = topic.name.map(|name| name.to_string()).unwrap_or_default();
        let mut partitions: Vec<_> = topic.partitions.into_iter().map(Partition::read).collect();
        partitions.sort_by_key(|partition| partition.index);
        let id = (!topic.topic_id.is_nil()).then(|| TopicId(topic.topic_id).to_string());
        let checked = Error::check(topic.error_code, None, Named("topic", &name));
        (name.clone(), checked.map(|()| Self { name, id, is_internal: topic.is_internal, partitions }))
    }
}

impl Partition {
    pub fn is_under_replicated(&self) -> bool {
        self.in_sync.len() < self.replicas.len()
    }

    fn read(partition: MetadataResponsePartition) -> Self {
        let ids = |nodes: Vec<BrokerId>| nodes.into_iter().map(|node| node.0).collect();
        Self {
            index: partition.partition_index,
            leader: known(partition.leader_id),
            leader_epoch: partition.leader_epoch,
            replicas: ids(partition.replica_nodes),
            in_sync: ids(partition.isr_nodes),
            offline: ids(partition.offline_replicas),
        }
    }
}

impl Client {
    pub async fn cluster(&self) -> Result<Cluster> {
        let metadata = self.retrying(|| self.metadata(Some(&[]), false)).await?;
        let brokers = metadata.brokers.into_iter().map(|broker| Broker {
            id: broker.node_id.0,
            host: broker.host.to_string(),
            port: broker.port as u16,
            rack: broker.rack.map(|rack| rack.to_string()),
        });
        let mut brokers: Vec<_> = brokers.collect();
        brokers.sort_by_key(|broker| broker.id);
        let id = metadata.cluster_id.map(|id| id.to_string());
        Ok(Cluster { id, controller: known(metadata.controller_id), brokers })
    }

    /// All that the caller may describe, internal ones too, by name.
    pub async fn topics(&self) -> Result<Vec<Topic>> {
        let metadata = self.retrying(|| self.metadata(None, false)).await?;
        let topics: BTreeMap<_, _> = metadata.topics.into_iter().map(Topic::read).collect();
        Ok(topics.into_values().flatten().collect())
    }

    pub async fn topics_named(&self, names: &[String]) -> Result<BTreeMap<String, Result<Topic>>> {
        self.retrying(|| self.look_up(names, false)).await
    }

    pub async fn topic(&self, name: &str) -> Result<Topic> {
        self.retrying(|| self.look_up_one(name, false)).await
    }

    /// As [`Self::topic`], but a broker that creates topics on first use may do so.
    pub async fn topic_on_first_use(&self, name: &str) -> Result<Topic> {
        let mut backoff = self.backoff();
        loop {
            // Kafka calls a topic unknown while it is creating it.
            let error = match self.look_up_one(name, true).await {
                Err(error) if error.is_retriable() || error.is_missing() => error,
                outcome => return outcome,
            };
            if !backoff.goes_on().await {
                return Err(error);
            }
        }
    }

    pub(crate) async fn look_up_one(&self, name: &str, may_create: bool) -> Result<Topic> {
        only(self.look_up(&[name.to_owned()], may_create).await?, name)
    }

    /// One try. The result has each of the names, and no other.
    pub(crate) async fn look_up(
        &self,
        names: &[String],
        may_create: bool,
    ) -> Result<BTreeMap<String, Result<Topic>>> {
        let metadata = self.metadata(Some(names), may_create).await?;
        let mut found: BTreeMap<_, _> = metadata.topics.into_iter().map(Topic::read).collect();
        let mut topics = BTreeMap::new();
        for name in names {
            let unanswered = || Err(Error::unanswered(Named("topic", name)));
            topics.entry(name.clone()).or_insert_with(|| found.remove(name).unwrap_or_else(unanswered));
        }
        Ok(topics)
    }

    async fn metadata(&self, names: Option<&[String]>, may_create: bool) -> Result<MetadataResponse> {
        let topic = |name: &String| MetadataRequestTopic::default().with_name(Some(wire(name)));
        let request = MetadataRequest::default()
            .with_topics(names.map(|names| names.iter().map(topic).collect()))
            .with_allow_auto_topic_creation(may_create);
        let metadata = self.send_with(None, |_| request).await?;
        self.learn_addresses(&metadata);
        Ok(metadata)
    }
}

fn known(node: BrokerId) -> Option<i32> {
    (node.0 >= 0).then_some(node.0)
}
