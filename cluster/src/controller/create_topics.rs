//! CreateTopics.

use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::create_topics_response::{CreatableTopicConfigs, CreatableTopicResult};
use kafka_protocol::messages::{CreateTopicsRequest, CreateTopicsResponse};
use kafka_protocol::protocol::StrBytes;
use ottla_protocol::TopicId;

use super::command::{Decide, distinct};
use super::refusal::{Refusal, code_and_message};
use super::{Controller, internal_topics};
use crate::image::check_topic_name;
use crate::records::{NewTopic, PartitionState, Record};
use crate::settings::{self, Described, Operation, Overrides, Scope};

/// Each topic created is answered with all of its settings, so this bounds the response.
const MAX_TOPICS_PER_REQUEST: usize = 10_000;

/// Stands for the default in a request's partition count and replication factor.
const UNSET: i16 = -1;

impl Decide for CreateTopicsRequest {
    fn decide(&self, controller: &mut Controller, _: Instant) -> CreateTopicsResponse {
        let too_many = (self.topics.len() > MAX_TOPICS_PER_REQUEST).then(|| {
            let message = format!("One request may create at most {MAX_TOPICS_PER_REQUEST} topics.");
            Refusal::new(ResponseError::PolicyViolation, message)
        });
        let results =
            distinct(&self.topics, |&topic| topic.name.as_str()).into_iter().map(|(topic, repeated)| {
                let refusal = too_many.clone().or_else(|| repeated.then(Refusal::repeated_topic));
                let outcome = refusal.map_or_else(|| controller.create_topic(topic), Err);
                outcome.unwrap_or_else(refused).with_name(topic.name.clone())
            });
        CreateTopicsResponse::default().with_topics(results.collect())
    }

    fn is_dry_run(&self) -> bool {
        self.validate_only
    }
}

impl Controller {
    fn create_topic(&mut self, topic: &CreatableTopic) -> Result<CreatableTopicResult, Refusal> {
        let name = topic.name.as_str();
        self.check_name_is_free(name)?;
        let settings = own_settings(topic)?;
        self.image.layers(&self.node).check_dedup(name, &settings)?;
        let partitions = if topic.assignments.is_empty() {
            self.place_topic(topic, &settings)?
        } else {
            self.assign_topic(topic)?
        };
        internal_topics::check_store(&settings, partitions.len())?;
        let id = self.unused_topic_id();
        let result = self.created(id, &partitions, &settings);
        self.try_record(Record::NewTopic(NewTopic {
            id: id.0.into(),
            name: name.into(),
            settings,
            partitions,
        }))?;
        Ok(result)
    }

    fn check_name_is_free(&self, name: &str) -> Result<(), Refusal> {
        check_topic_name(name)?;
        internal_topics::check_creatable(name, self.settings.internal_topic(name).is_some())?;
        match self.image.topic_colliding_with(name) {
            None => Ok(()),
            Some(other) if other.name == name => Err(Refusal::new(
                ResponseError::TopicAlreadyExists,
                format!("Topic '{name}' already exists."),
            )),
            Some(other) => Err(Refusal::new(
                ResponseError::InvalidTopicException,
                format!("Topic '{name}' collides with '{}': metrics do not tell '.' from '_'.", other.name),
            )),
        }
    }

    fn place_topic(&self, topic: &CreatableTopic, own: &Overrides) -> Result<Vec<PartitionState>, Refusal> {
        let (default_count, default_factor) = match self.internal_topic(&topic.name, own) {
            Some(internal) => (internal.partitions, self.internal_replication_factor(internal)),
            None => (self.settings.default_partitions, self.settings.default_replication_factor),
        };
        let factor =
            positive_or(topic.replication_factor.into(), default_factor.into()).ok_or_else(|| {
                let message = "The replication factor must be positive, or -1 for the default.";
                Refusal::new(ResponseError::InvalidReplicationFactor, message)
            })?;
        let count = positive_or(topic.num_partitions, default_count).ok_or_else(|| {
            let message = "The number of partitions must be positive, or -1 for the default.";
            Refusal::new(ResponseError::InvalidPartitions, message)
        })?;
        self.check_new_topic_size(&topic.name, count)?;
        self.place(count, factor)
    }

    fn assign_topic(&self, topic: &CreatableTopic) -> Result<Vec<PartitionState>, Refusal> {
        if topic.num_partitions != i32::from(UNSET) || topic.replication_factor != UNSET {
            let message = "With a manual assignment, the partition count and replication factor must be -1.";
            return Err(Refusal::invalid_request(message));
        }
        self.check_new_topic_size(&topic.name, topic.assignments.len())?;
        let mut assignments: Vec<_> = topic.assignments.iter().collect();
        assignments.sort_by_key(|assignment| assignment.partition_index);
        if !assignments.iter().zip(0..).all(|(assignment, index)| assignment.partition_index == index) {
            let message =
                "A manual assignment must list the partitions from 0 on, each once and with no gap.";
            return Err(Refusal::new(ResponseError::InvalidReplicaAssignment, message));
        }
        let factor = assignments.first().map_or(0, |first| first.broker_ids.len());
        assignments.iter().map(|assignment| self.assign(&assignment.broker_ids, factor)).collect()
    }

    fn check_new_topic_size(&self, name: &str, partitions: usize) -> Result<(), Refusal> {
        match self.settings.internal_topic(name) {
            // Exempt from the cluster's limit, so that other topics cannot crowd the coordinators out.
            Some(internal) => internal_topics::check_partitions(internal, partitions),
            None => self.check_partition_limit(partitions),
        }
    }

    fn unused_topic_id(&mut self) -> TopicId {
        loop {
            let id = TopicId::random(|| self.rng.u128(..));
            if self.image.topic_by_id(id).is_none() {
                return id;
            }
        }
    }

    fn created(&self, id: TopicId, partitions: &[PartitionState], own: &Overrides) -> CreatableTopicResult {
        let factor = partitions.first().map_or(0, |partition| partition.replicas.len());
        let settings = self.image.layers(&self.node).describe_topic(own);
        CreatableTopicResult::default()
            .with_topic_id(id.0)
            .with_error_message(None)
            .with_num_partitions(partitions.len().try_into().unwrap_or(i32::MAX))
            .with_replication_factor(factor.try_into().unwrap_or(i16::MAX))
            .with_configs(Some(settings.into_iter().map(to_config).collect()))
    }
}

fn own_settings(topic: &CreatableTopic) -> Result<Overrides, Refusal> {
    if let Some(null) = topic.configs.iter().find(|config| config.value.is_none()) {
        let message = format!("Topic setting {:?} is null. Give it a value, or leave it out.", &*null.name);
        return Err(Refusal::new(ResponseError::InvalidConfig, message));
    }
    // As in Kafka, the last of several values for one name counts.
    let changes = distinct(topic.configs.iter().rev(), |&config| config.name.as_str())
        .into_iter()
        .map(|(config, _)| (config.name.as_str(), Operation::Set, config.value.as_deref()));
    let settings = settings::alter(Scope::Topic, &Overrides::new(), changes)?;
    internal_topics::guard_settings(&topic.name, settings)
}

fn positive_or(asked: i32, default: i32) -> Option<usize> {
    let number = if asked == i32::from(UNSET) { default } else { asked };
    usize::try_from(number).ok().filter(|&number| number > 0)
}

fn to_config(setting: Described) -> CreatableTopicConfigs {
    CreatableTopicConfigs::default()
        .with_name(setting.name.into_owned().into())
        .with_value(setting.value.filter(|_| !setting.sensitive).map(StrBytes::from_string))
        .with_read_only(setting.read_only)
        .with_config_source(setting.source as i8)
        .with_is_sensitive(setting.sensitive)
}

fn refused(refusal: Refusal) -> CreatableTopicResult {
    let (code, message) = code_and_message(Err(refusal));
    CreatableTopicResult::default().with_error_code(code).with_error_message(message)
}
