//! DeleteShareGroupOffsets: makes a share group without members forget topics.

use std::collections::BTreeSet;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::delete_share_group_offsets_response::DeleteShareGroupOffsetsResponseTopic as DeletedTopic;
use kafka_protocol::messages::{DeleteShareGroupOffsetsRequest, DeleteShareGroupOffsetsResponse, TopicName};
use ottla_cluster::acl::{Operation, Resource};
use ottla_coordinator::queue::{Action, Entry};
use ottla_protocol::{PartitionId, TopicId};

use super::{Answer, Call, error_code};
use crate::network::Hangup;
use crate::queues;

impl Answer for DeleteShareGroupOffsetsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DeleteShareGroupOffsetsResponse, Hangup> {
        let topics = delete(&self, call).await;
        let response = DeleteShareGroupOffsetsResponse::default().with_error_code(error_code(&topics));
        Ok(response.with_responses(topics.unwrap_or_default()))
    }
}

async fn delete(
    request: &DeleteShareGroupOffsetsRequest,
    call: &Call<'_>,
) -> Result<Vec<DeletedTopic>, ResponseError> {
    let group = request.group_id.as_str();
    call.authorize(Operation::Delete, Resource::Group(group))?;
    if !call.ask_coordinator(group, |groups, _| groups.share_group_is_empty(group)).await?? {
        return Err(ResponseError::NonEmptyGroup);
    }
    let found: Vec<_> = request.topics.iter().map(|topic| find(&topic.topic_name, call)).collect();
    let entries = found.iter().flatten().map(|&topic| Entry::of(PartitionId { topic, index: 0 })).collect();
    let deleted = queues::act(call.node, group, Action::DeleteTopics, entries).await?;
    let deleted: BTreeSet<_> = deleted.iter().map(|entry| entry.id().topic).collect();
    if !deleted.is_empty() {
        call.audit_change(
            Resource::Group(group),
            format_args!("deleted the offsets of {} topics", deleted.len()),
        );
    }
    let topics = request.topics.iter().zip(found).map(|(asked, found)| {
        let topic = DeletedTopic::default().with_topic_name(asked.topic_name.clone());
        match found {
            Ok(id) if deleted.contains(&id) => topic.with_topic_id(id.0),
            Ok(_) => topic
                .with_error_code(ResponseError::UnknownTopicOrPartition.code())
                .with_error_message(Some("The group has no offsets for this topic.".into())),
            Err(error) => topic.with_error_code(error.code()),
        }
    });
    Ok(topics.collect())
}

fn find(name: &TopicName, call: &Call<'_>) -> Result<TopicId, ResponseError> {
    call.authorize(Operation::Read, Resource::Topic(name))?;
    Ok(call.node.view().topic(name)?.id)
}
