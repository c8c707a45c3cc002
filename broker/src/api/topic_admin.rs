//! CreateTopics, DeleteTopics and CreatePartitions: the controller decides on the topics that the caller may change,
//! as far as its quota goes.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::create_partitions_response::CreatePartitionsTopicResult;
use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::create_topics_response::CreatableTopicResult;
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::delete_topics_response::DeletableTopicResult;
use kafka_protocol::messages::*;
use ottla_cluster::acl::{Operation, Resource};
use ottla_cluster::image::{Image, Topic};
use ottla_protocol::TopicId;

use super::undecided::{Cause, failed};
use super::{Answer, Call, controller, take_refused};
use crate::metadata::View;
use crate::network::Hangup;
use crate::quota::Mutations;

impl Answer for CreateTopicsRequest {
    async fn answer(mut self, call: &Call<'_>) -> Result<CreateTopicsResponse, Hangup> {
        const FIRST_WITH_QUOTA_ERROR: i16 = 6;
        let view = call.node.view_owned();
        let mut quota = Mutations::of(call, call.version() >= FIRST_WITH_QUOTA_ERROR);
        let refused = take_refused(&mut self.topics, |topic| {
            call.authorize_on_topic_or_cluster(Operation::Create, &topic.name)?;
            quota.admit(new_partitions(topic, &view))
        });
        let is_real = !self.validate_only;
        let mut response =
            if self.topics.is_empty() { Default::default() } else { controller::decide(self, call).await };
        let created = response.topics.iter().filter(|topic| is_real && topic.error_code == 0);
        quota.charge(created.map(|topic| topic.num_partitions.try_into().unwrap_or(0)).sum());
        response.topics.iter_mut().for_each(|topic| hide_from_creator(topic, call));
        response.topics.extend(
            refused.into_iter().map(|(topic, error)| {
                failed!(CreatableTopicResult, Cause::denied(error)).with_name(topic.name)
            }),
        );
        Ok(response)
    }
}

fn new_partitions(topic: &CreatableTopic, view: &View) -> usize {
    match usize::try_from(topic.num_partitions) {
        _ if view.image.topic(&topic.name).is_some() => 0,
        Ok(count) => count,
        Err(_) if topic.assignments.is_empty() => view.settings.default_partitions.try_into().unwrap_or(1),
        Err(_) => topic.assignments.len(),
    }
}

/// Who may create a topic need not be one who may see its settings, or the topic that it collides with.
fn hide_from_creator(result: &mut CreatableTopicResult, call: &Call<'_>) {
    if result.error_code == 0 && !call.may(Operation::DescribeConfigs, Resource::Topic(&result.name)) {
        result.topic_config_error_code = ResponseError::TopicAuthorizationFailed.code();
        (result.num_partitions, result.replication_factor, result.configs) = (-1, -1, Some(Vec::new()));
    }
    if result.error_code == ResponseError::InvalidTopicException.code()
        && let Some(other) = call.node.view().image.topic_colliding_with(&result.name)
        && !call.may(Operation::Describe, Resource::Topic(&other.name))
    {
        result.error_message = Some("This name cannot be used. Choose another.".into());
    }
}

impl Answer for DeleteTopicsRequest {
    async fn answer(mut self, call: &Call<'_>) -> Result<DeleteTopicsResponse, Hangup> {
        const FIRST_WITH_QUOTA_ERROR: i16 = 5;
        let image = call.node.view().image.clone();
        let mut quota = Mutations::of(call, call.version() >= FIRST_WITH_QUOTA_ERROR);
        // Before version 6, names are in another field.
        let by_name =
            self.topic_names.drain(..).map(|name| DeleteTopicState::default().with_name(Some(name)));
        self.topics.extend(by_name);
        let refused = take_refused(&mut self.topics, |target| {
            let topic = find(target, &image);
            authorize_deletion(target, topic, call)?;
            quota.admit(topic.map_or(0, |topic| topic.partitions.len()))
        });
        let mut response =
            if self.topics.is_empty() { Default::default() } else { controller::decide(self, call).await };
        let deleted = response.responses.iter().filter(|result| result.error_code == 0);
        let deleted = deleted.filter_map(|result| image.topic_by_id(TopicId(result.topic_id)));
        quota.charge(deleted.map(|topic| topic.partitions.len()).sum());
        response.responses.extend(refused.into_iter().map(|(target, error)| {
            let visible =
                find(&target, &image).filter(|it| call.may(Operation::Describe, Resource::Topic(&it.name)));
            let name = target.name.or_else(|| Some(TopicName(visible?.name.clone().into())));
            failed!(DeletableTopicResult, Cause::denied(error)).with_name(name).with_topic_id(target.topic_id)
        }));
        Ok(response)
    }
}

fn find<'a>(target: &DeleteTopicState, image: &'a Image) -> Option<&'a Topic> {
    let found = match &target.name {
        Some(name) => image.topic(name),
        None => image.topic_by_id(TopicId(target.topic_id)),
    };
    found.map(AsRef::as_ref)
}

/// A topic that this node does not know yet may be known to the controller, so nothing unchecked goes on to there.
fn authorize_deletion(
    target: &DeleteTopicState,
    topic: Option<&Topic>,
    call: &Call<'_>,
) -> Result<(), ResponseError> {
    if call.may(Operation::Delete, Resource::Cluster) {
        return Ok(());
    }
    let Some(name) = &target.name else {
        let topic = topic.ok_or(ResponseError::UnknownTopicId)?;
        return call.authorize(Operation::Delete, Resource::Topic(&topic.name));
    };
    let named = Resource::Topic(name);
    if !call.may(Operation::Describe, named) {
        return call
            .authorize(Operation::Delete, named)
            .and_then(|()| call.authorize(Operation::Describe, named));
    }
    if topic.is_none() && !call.may(Operation::Delete, named) {
        return Err(ResponseError::UnknownTopicOrPartition);
    }
    call.authorize(Operation::Delete, named)
}

impl Answer for CreatePartitionsRequest {
    async fn answer(mut self, call: &Call<'_>) -> Result<CreatePartitionsResponse, Hangup> {
        const FIRST_WITH_QUOTA_ERROR: i16 = 3;
        let before = call.node.view().image.clone();
        let mut quota = Mutations::of(call, call.version() >= FIRST_WITH_QUOTA_ERROR);
        let added = |name: &str, count: usize| {
            before.topic(name).map_or(0, |topic| count.saturating_sub(topic.partitions.len()))
        };
        let refused = take_refused(&mut self.topics, |topic| {
            call.authorize(Operation::Alter, Resource::Topic(&topic.name))?;
            quota.admit(added(&topic.name, topic.count.try_into().unwrap_or(0)))
        });
        let mut response =
            if self.topics.is_empty() { Default::default() } else { controller::decide(self, call).await };
        let after = &call.node.view().image;
        let grown =
            response.results.iter().filter(|it| it.error_code == 0).filter_map(|it| after.topic(&it.name));
        quota.charge(grown.map(|topic| added(&topic.name, topic.partitions.len())).sum());
        response.results.extend(refused.into_iter().map(|(topic, error)| {
            failed!(CreatePartitionsTopicResult, Cause::denied(error)).with_name(topic.name)
        }));
        Ok(response)
    }
}
