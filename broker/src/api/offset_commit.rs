//! OffsetCommit: stores how far a group has read.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::offset_commit_request::OffsetCommitRequestTopic;
use kafka_protocol::messages::offset_commit_response::{
    OffsetCommitResponsePartition, OffsetCommitResponseTopic,
};
use kafka_protocol::messages::{OffsetCommitRequest, OffsetCommitResponse};
use ottla_cluster::acl::{Operation, Resource};

use super::{Answer, Call, take_refused};
use crate::network::Hangup;

impl Answer for OffsetCommitRequest {
    async fn answer(mut self, call: &Call<'_>) -> Result<OffsetCommitResponse, Hangup> {
        let allowed = call.authorize(Operation::Read, Resource::Group(&self.group_id));
        let denied = take_refused(&mut self.topics, |topic| {
            allowed.and_then(|()| call.authorize(Operation::Read, Resource::Topic(&topic.name)))
        });
        let denied = denied.iter().map(|(topic, denial)| refuse(topic, *denial));
        if self.topics.is_empty() {
            return Ok(OffsetCommitResponse::default().with_topics(denied.collect()));
        }
        let shard = call.node.view().groups.of(&self.group_id);
        let committed = async {
            let shard = shard?;
            shard.check_room(call.node)?;
            shard.write(call.node, |groups, step| groups.commit_offsets(step, call.caller(), &self)).await
        };
        let mut response = committed.await.unwrap_or_else(|error| {
            OffsetCommitResponse::default()
                .with_topics(self.topics.iter().map(|it| refuse(it, error)).collect())
        });
        response.topics.extend(denied);
        Ok(response)
    }
}

fn refuse(topic: &OffsetCommitRequestTopic, error: ResponseError) -> OffsetCommitResponseTopic {
    let result = OffsetCommitResponsePartition::default().with_error_code(error.code());
    let partitions =
        topic.partitions.iter().map(|it| result.clone().with_partition_index(it.partition_index));
    OffsetCommitResponseTopic::default().with_name(topic.name.clone()).with_partitions(partitions.collect())
}
