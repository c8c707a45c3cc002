//! Creating, describing and deleting topics.

use std::fmt;
use std::path::Path;

use kafka_protocol::messages::alter_partition_reassignments_request::{
    ReassignablePartition, ReassignableTopic,
};
use kafka_protocol::messages::alter_replica_log_dirs_request::{AlterReplicaLogDir, AlterReplicaLogDirTopic};
use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::create_topics_response::CreatableTopicResult;
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::MetadataResponseTopic;
use kafka_protocol::messages::{
    AlterPartitionReassignmentsRequest, AlterReplicaLogDirsRequest, CreatePartitionsRequest,
    CreateTopicsRequest, DeleteTopicsRequest, MetadataRequest, TopicName,
};
use uuid::Uuid;

use super::{Client, LATEST, Outcome, TIMEOUT_MS, only, outcome, text, unique_name};
use crate::fixture::{is_kafka, wait_until};

#[derive(Clone, Debug)]
pub(crate) struct Topic {
    pub(crate) name: TopicName,
    pub(crate) id: Uuid,
}

#[derive(Clone, Debug)]
pub(crate) struct Partition {
    pub(crate) topic: Topic,
    pub(crate) index: i32,
}

impl Partition {
    pub(crate) fn move_request(&self, log_dir: &Path) -> AlterReplicaLogDirsRequest {
        let topic = AlterReplicaLogDirTopic::default()
            .with_name(self.topic.name.clone())
            .with_partitions(vec![self.index]);
        let dir = AlterReplicaLogDir::default()
            .with_path(text(&log_dir.to_string_lossy()))
            .with_topics(vec![topic]);
        AlterReplicaLogDirsRequest::default().with_dirs(vec![dir])
    }
}

impl Topic {
    /// A name and an id that no topic has.
    pub(crate) fn missing() -> Self {
        Self { name: text(&unique_name("missing")), id: Uuid::from_u128(0x404) }
    }

    pub(crate) fn partition(&self, index: i32) -> Partition {
        Partition { topic: self.clone(), index }
    }

    pub(crate) fn growth_request(&self, partitions: i32) -> CreatePartitionsRequest {
        let topic = CreatePartitionsTopic::default()
            .with_name(self.name.clone())
            .with_count(partitions)
            .with_assignments(None);
        CreatePartitionsRequest::default().with_topics(vec![topic]).with_timeout_ms(TIMEOUT_MS)
    }
}

/// The name of its folder.
impl fmt::Display for Partition {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}-{}", self.topic.name.as_str(), self.index)
    }
}

/// A topic with one replica of each partition.
pub(crate) fn creatable(name: &str, partitions: i32, settings: &[(&str, &str)]) -> CreatableTopic {
    let configs = settings.iter().map(|(name, value)| {
        CreatableTopicConfig::default().with_name(text(name)).with_value(Some(text(value)))
    });
    CreatableTopic::default()
        .with_name(text(name))
        .with_num_partitions(partitions)
        .with_replication_factor(1)
        .with_configs(configs.collect())
}

/// Allows auto-creation, as the versions without that field do.
pub(crate) fn metadata_request(name: &str) -> MetadataRequest {
    MetadataRequest::default()
        .with_topics(Some(vec![MetadataRequestTopic::default().with_name(Some(text(name)))]))
}

impl Client {
    pub(crate) fn new_topic(&mut self, partitions: i32, settings: &[(&str, &str)]) -> Topic {
        self.create_topic(creatable(&unique_name("topic"), partitions, settings)).unwrap()
    }

    /// The only partition of a new topic.
    pub(crate) fn new_partition(&mut self, settings: &[(&str, &str)]) -> Partition {
        self.new_topic(1, settings).partition(0)
    }

    pub(crate) fn create_topic(&mut self, topic: CreatableTopic) -> Outcome<Topic> {
        let created = self.ask_to_create(topic);
        outcome(created.error_code)?;
        let topic = Topic { name: created.name, id: created.topic_id };
        if is_kafka() {
            for partition in (0..created.num_partitions).map(|index| topic.partition(index)) {
                wait_until("Kafka to serve a new partition", || self.list_offset(&partition, LATEST).is_ok());
            }
        }
        Ok(topic)
    }

    pub(crate) fn ask_to_create(&mut self, topic: CreatableTopic) -> CreatableTopicResult {
        let request = CreateTopicsRequest::default().with_topics(vec![topic]).with_timeout_ms(TIMEOUT_MS);
        only(self.call(&request).topics)
    }

    pub(crate) fn delete_topic(&mut self, topic: &Topic) -> Outcome {
        let by_name = DeleteTopicState::default().with_name(Some(topic.name.clone()));
        let request = DeleteTopicsRequest::default().with_topics(vec![by_name]).with_timeout_ms(TIMEOUT_MS);
        outcome(only(self.call(&request).responses).error_code)?;
        self.let_kafka_catch_up();
        Ok(())
    }

    pub(crate) fn grow_topic(&mut self, topic: &Topic, partitions: i32) -> Outcome {
        outcome(only(self.call(&topic.growth_request(partitions)).results).error_code)?;
        self.let_kafka_catch_up();
        Ok(())
    }

    /// Never creates it.
    pub(crate) fn describe_topic(&mut self, name: &str) -> Outcome<MetadataResponseTopic> {
        let topic = only(self.call(&metadata_request(name).with_allow_auto_topic_creation(false)).topics);
        outcome(topic.error_code).map(|()| topic)
    }

    pub(crate) fn leader_epoch(&mut self, partition: &Partition) -> i32 {
        let topic = self.describe_topic(&partition.topic.name).unwrap();
        only(topic.partitions.iter().filter(|found| found.partition_index == partition.index)).leader_epoch
    }

    /// Kafka answers a change of metadata before its broker has applied it. Ottla must not, so it gets no grace.
    pub(crate) fn let_kafka_catch_up(&mut self) {
        if is_kafka() {
            // Changes apply in order, though the first of these may be applied together with the awaited one.
            self.new_topic(1, &[]);
            self.new_topic(1, &[]);
        }
    }
}

/// With no brokers, it cancels the reassignment under way.
pub(crate) fn reassignment_request(
    topic: &TopicName,
    index: i32,
    brokers: Option<&[i32]>,
) -> AlterPartitionReassignmentsRequest {
    let replicas = brokers.map(|brokers| brokers.iter().map(|&id| id.into()).collect());
    let partition = ReassignablePartition::default().with_partition_index(index).with_replicas(replicas);
    let topic = ReassignableTopic::default().with_name(topic.clone()).with_partitions(vec![partition]);
    AlterPartitionReassignmentsRequest::default().with_topics(vec![topic])
}
