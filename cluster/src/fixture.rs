//! The settings, requests and clock that this crate's tests share.

use std::sync::Arc;
use std::time::Instant;

use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::{CreateTopicsRequest, DeleteTopicsRequest, TopicName};
use kafka_protocol::protocol::StrBytes;
use ottla_protocol::{Now, Timestamp};
use uuid::Uuid;

use crate::commands::{Heartbeat, Register};
use crate::features;
use crate::folders::{FormatOptions, InitialQuorum};
use crate::settings::NodeSettings;

pub(crate) const CLUSTER_ID: &str = "the-cluster";

/// Node 1 with its data in `/data`, unless `overrides` say otherwise.
pub(crate) fn node_settings(overrides: &[(&str, &str)]) -> Arc<NodeSettings> {
    // With voters, no listener for them is made up.
    let is_voter = overrides.iter().any(|(key, _)| *key == "controller.quorum.voters")
        && !overrides.contains(&("process.roles", "broker"));
    let listeners =
        is_voter.then_some(&("listeners", "PLAINTEXT://localhost:9092,CONTROLLER://localhost:9093"));
    let pairs = [("log.dirs", "/data")].iter().chain(listeners).chain(overrides);
    let pairs: Vec<_> = pairs.map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
    Arc::new(NodeSettings::load(None, &pairs).unwrap())
}

pub(crate) fn standalone() -> FormatOptions {
    let quorum = Some(InitialQuorum::Standalone);
    FormatOptions { cluster_id: CLUSTER_ID.into(), quorum, ..Default::default() }
}

#[expect(clippy::disallowed_methods, reason = "an instant has no other origin, and tests only add to it")]
pub(crate) fn some_time() -> Now {
    Now { instant: Instant::now(), wall: Timestamp(0) }
}

pub(crate) fn text(text: &str) -> StrBytes {
    StrBytes::from_string(text.to_owned())
}

pub(crate) fn topic_name(name: &str) -> TopicName {
    text(name).into()
}

pub(crate) fn topic(name: &str, partitions: i32, replication_factor: i16) -> CreatableTopic {
    CreatableTopic::default()
        .with_name(topic_name(name))
        .with_num_partitions(partitions)
        .with_replication_factor(replication_factor)
}

pub(crate) fn topic_with(name: &str, settings: &[(&str, Option<&str>)]) -> CreatableTopic {
    let configs = settings.iter().map(|&(key, value)| {
        CreatableTopicConfig::default().with_name(text(key)).with_value(value.map(text))
    });
    topic(name, -1, -1).with_configs(configs.collect())
}

pub(crate) fn create(topics: impl IntoIterator<Item = CreatableTopic>) -> CreateTopicsRequest {
    CreateTopicsRequest::default().with_topics(topics.into_iter().collect())
}

pub(crate) fn delete(names: &[&str]) -> DeleteTopicsRequest {
    let topics = names.iter().map(|name| DeleteTopicState::default().with_name(Some(topic_name(name))));
    DeleteTopicsRequest::default().with_topics(topics.collect())
}

/// From a broker that did not stop cleanly, with one log directory that is the same each time.
pub(crate) fn registration(broker: i32, incarnation: u128) -> Register {
    Register {
        cluster_id: CLUSTER_ID.into(),
        broker,
        incarnation: Uuid::from_u128(incarnation).into(),
        log_dirs: vec![Uuid::from_u128(broker.unsigned_abs().into()).into()],
        features: features::supported_ranges(),
        ..Default::default()
    }
}

/// From a broker that has just caught up with its registration.
pub(crate) fn heartbeat(broker: i32, broker_epoch: i64) -> Heartbeat {
    Heartbeat { broker, broker_epoch, image_index: broker_epoch.cast_unsigned(), ..Default::default() }
}
