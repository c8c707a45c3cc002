//! Topics that the node creates by itself: those that a client asks after, and the coordinators' own.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::{CreateTopicsRequest, CreateTopicsResponse, TopicName};
use kafka_protocol::protocol::StrBytes;
use ottla_cluster::image::SCHEMAS_TOPIC;
use ottla_cluster::settings::{InternalTopic, SchemaSettings};

use crate::node::Node;
use crate::quorum::MAX_ENTRIES;
use crate::world::clock;

/// Leaves a count to the controller, which knows the defaults of internal topics too.
const DEFAULT: i16 = -1;

/// The largest schema that may be allowed fits, with its quotes escaped.
const MAX_SCHEMA_RECORD_BYTES: usize = 8 << 20;

/// Creates topics with default settings, and returns once the node's view has them. Tells of those that failed.
pub(crate) async fn create(node: &Node, names: Vec<TopicName>) -> Vec<(TopicName, ResponseError)> {
    if names.len() > MAX_ENTRIES {
        return names.into_iter().map(|name| (name, ResponseError::PolicyViolation)).collect();
    }
    let view = node.view_owned();
    let topics =
        names.iter().map(|name| with_defaults(name.clone(), view.settings.internal_topic(name))).collect();
    let Some(created) = request(node, topics).await else {
        return names.into_iter().map(|name| (name, ResponseError::LeaderNotAvailable)).collect();
    };
    let mut failures = Vec::new();
    for topic in created.topics {
        match ResponseError::try_from_code(topic.error_code) {
            None | Some(ResponseError::TopicAlreadyExists) => {}
            Some(error) => {
                let cause = topic.error_message.unwrap_or_default();
                node.client_warnings
                    .warn(format_args!("Cannot create topic {:?}: {:?}", &**topic.name, &*cause));
                failures.push((topic.name, error));
            }
        }
    }
    failures
}

/// Creates `_schemas` as the registry's own, unless it exists. An error is the cause, in words.
pub(crate) async fn create_schema_store(node: &Node) -> Result<(), String> {
    let mut topic = with_defaults(TopicName(SCHEMAS_TOPIC.into()), Some(&node.view().settings.schemas.topic));
    topic.configs.push(setting(SchemaSettings::STORE, "true".into()));
    topic.configs.push(setting("max.message.bytes", MAX_SCHEMA_RECORD_BYTES.to_string().into()));
    // An id that a power cut took back would be given to another schema, while producers still write it.
    topic.configs.push(setting("flush.messages", "1".into()));
    let created = request(node, vec![topic]).await.and_then(|mut created| created.topics.pop());
    let created = created.ok_or("no controller answers")?;
    match ResponseError::try_from_code(created.error_code) {
        None | Some(ResponseError::TopicAlreadyExists) => Ok(()),
        Some(_) => Err(created.error_message.unwrap_or_default().to_string()),
    }
}

/// Waits until the node's view has every topic that exists now. `None` if no controller answers.
pub(crate) async fn catch_up(node: &Node) -> Option<()> {
    let deadline = clock::instant() + node.settings.election_timeout;
    clock::before(deadline, request(node, Vec::new())).await?.map(drop)
}

async fn request(node: &Node, topics: Vec<CreatableTopic>) -> Option<CreateTopicsResponse> {
    // The client's other requests wait behind this one, and most of them need no controller.
    clock::before(clock::instant() + node.settings.election_timeout, node.controller.led()).await?;
    node.decide(CreateTopicsRequest::default().with_topics(topics)).await
}

fn with_defaults(name: TopicName, internal: Option<&InternalTopic>) -> CreatableTopic {
    let mut topic =
        CreatableTopic::default().with_num_partitions(DEFAULT.into()).with_replication_factor(DEFAULT);
    if let Some(internal) = internal {
        topic.configs = vec![
            setting("compression.type", "producer".into()),
            setting("segment.bytes", internal.segment_bytes.to_string().into()),
        ];
        if let Some(count) = internal.min_in_sync {
            topic.configs.push(setting("min.insync.replicas", count.to_string().into()));
            topic.configs.push(setting("unclean.leader.election.enable", "false".into()));
        }
    }
    topic.with_name(name)
}

fn setting(name: &'static str, value: StrBytes) -> CreatableTopicConfig {
    CreatableTopicConfig::default().with_name(name.into()).with_value(Some(value))
}
