//! The rules that keep a client from breaking the topics that coordinators depend on.
//!
//! Brokers create these topics with an ordinary CreateTopics, so the rules hold whoever asks.

use kafka_protocol::ResponseError;
use tracing::warn;

use super::Controller;
use super::refusal::Refusal;
use crate::image::{INTERNAL_TOPICS, METADATA_TOPIC, SCHEMAS_TOPIC, Topic, is_internal, name_in_metrics};
use crate::settings::{InternalTopic, Overrides, SchemaSettings};

/// Kafka's default for each internal topic.
const REPLICATION_FACTOR: i16 = 3;

/// Kafka's default for `max.message.bytes`. A group's state is one record, so less would fail large groups.
const LEAST_MAX_MESSAGE_BYTES: u64 = 1_048_588;

/// A look-alike of a reserved name would block the real topic for good.
pub(super) fn check_creatable(name: &str, is_in_use: bool) -> Result<(), Refusal> {
    let in_metrics = name_in_metrics(name);
    match INTERNAL_TOPICS.into_iter().chain([METADATA_TOPIC]).find(|&reserved| reserved == in_metrics) {
        Some(reserved) if reserved != name => Err(Refusal::new(
            ResponseError::InvalidTopicException,
            format!("Topic '{name}' collides with the internal topic '{reserved}'."),
        )),
        Some(_) if !is_in_use => {
            Err(Refusal::invalid_request(format!("The name '{name}' is reserved for internal use.")))
        }
        _ => Ok(()),
    }
}

pub(super) fn check_deletable(topic: &Topic) -> Result<(), Refusal> {
    refuse_if_internal(topic, "cannot be deleted: a coordinator keeps its state there")
}

pub(super) fn check_growable(topic: &Topic) -> Result<(), Refusal> {
    refuse_if_internal(topic, "cannot grow: its partition count decides where each key's state is found")
}

fn refuse_if_internal(topic: &Topic, reason: &str) -> Result<(), Refusal> {
    if topic.is_internal() {
        return Err(Refusal::invalid_request(format!("The internal topic '{}' {reason}.", topic.name)));
    }
    Ok(())
}

/// Completes the settings of an internal topic, and refuses those that would lose or block commits.
pub(super) fn guard_settings(topic: &str, mut settings: Overrides) -> Result<Overrides, Refusal> {
    if topic != SCHEMAS_TOPIC && SchemaSettings::is_store(&settings) {
        let message = format!("{} is only for the topic '{SCHEMAS_TOPIC}'.", SchemaSettings::STORE);
        return Err(Refusal::new(ResponseError::InvalidConfig, message));
    }
    if !is_internal(topic, &settings) {
        return Ok(settings);
    }
    let needs = |what: String| Refusal::new(ResponseError::InvalidConfig, format!("'{topic}' needs {what}."));
    if settings.entry("cleanup.policy".into()).or_insert_with(|| "compact".into()) != "compact" {
        return Err(needs("cleanup.policy=compact".into()));
    }
    let max_message_bytes = settings.get("max.message.bytes").and_then(|bytes| bytes.parse::<u64>().ok());
    if max_message_bytes.is_some_and(|bytes| bytes < LEAST_MAX_MESSAGE_BYTES) {
        return Err(needs(format!("max.message.bytes of at least {LEAST_MAX_MESSAGE_BYTES}")));
    }
    Ok(settings)
}

/// The registry reads one partition, since its records count in their order.
pub(super) fn check_store(settings: &Overrides, partitions: usize) -> Result<(), Refusal> {
    if SchemaSettings::is_store(settings) && partitions != 1 {
        let message =
            format!("The Schema Registry needs a '{SCHEMAS_TOPIC}' of one partition, not {partitions}.");
        return Err(Refusal::new(ResponseError::InvalidConfig, message));
    }
    Ok(())
}

pub(super) fn check_partitions(topic: &InternalTopic, count: usize) -> Result<(), Refusal> {
    let InternalTopic { name, partitions, partitions_setting, .. } = topic;
    if usize::try_from(*partitions) == Ok(count) {
        return Ok(());
    }
    let message = format!("'{name}' needs {partitions_setting}={partitions} partitions.");
    Err(Refusal::new(ResponseError::InvalidPartitions, message))
}

impl Controller {
    /// What a topic with this name and these settings is created with, if it is internal.
    pub(super) fn internal_topic(&self, name: &str, settings: &Overrides) -> Option<&InternalTopic> {
        let store = is_internal(name, settings).then_some(&self.settings.schemas.topic);
        self.settings.internal_topic(name).or(store.filter(|store| store.name == name))
    }

    pub(super) fn warn_of_thin_internal_topics(&self) {
        for (topic, has, wanted) in self.thin_internal_topics() {
            warn!(
                "The internal topic {topic} has partitions with {has} replica(s), though the cluster has grown \
                 enough for {wanted}. Add replicas with kafka-reassign-partitions, as docs/leadership.md shows"
            );
        }
    }

    /// Those made while the cluster was smaller, each with the replicas that it has and that it should have.
    pub(super) fn thin_internal_topics(&self) -> impl Iterator<Item = (&str, usize, usize)> {
        INTERNAL_TOPICS.into_iter().chain([SCHEMAS_TOPIC]).filter_map(move |name| {
            let topic = self.image.topic(name)?;
            let factor = self.internal_replication_factor(self.internal_topic(name, &topic.settings)?);
            let wanted = usize::from(factor.unsigned_abs()).min(self.image.brokers().count());
            let has = topic.partitions.iter().map(|it| it.replicas.len()).min()?;
            (has < wanted).then_some((name, has, wanted))
        })
    }

    pub(super) fn internal_replication_factor(&self, topic: &InternalTopic) -> i16 {
        // The first broker of a cluster that is still forming is not alone.
        let is_alone =
            self.image.brokers().all(|it| it.id == self.node.node_id) && self.node.static_voters.len() <= 1;
        let unless_set = if is_alone { 1 } else { REPLICATION_FACTOR };
        topic.replication_factor.unwrap_or(unless_set)
    }
}
