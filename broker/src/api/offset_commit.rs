//! OffsetCommit: stores how far a group has read.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::offset_commit_response::{
    OffsetCommitResponsePartition, OffsetCommitResponseTopic,
};
use kafka_protocol::messages::{OffsetCommitRequest, OffsetCommitResponse};

use super::{Answer, Call};
use crate::network::Hangup;

impl Answer for OffsetCommitRequest {
    async fn answer(self, call: &Call<'_>) -> Result<OffsetCommitResponse, Hangup> {
        let shard = call.node.view().groups.of(&self.group_id);
        let committed = async {
            let shard = shard?;
            shard.check_room(call.node)?;
            shard.write(call.node, |groups, step| groups.commit_offsets(step, call.caller(), &self)).await
        };
        Ok(committed.await.unwrap_or_else(|error| refuse(&self, error)))
    }
}

fn refuse(request: &OffsetCommitRequest, error: ResponseError) -> OffsetCommitResponse {
    let topics = request.topics.iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|partition| {
            OffsetCommitResponsePartition::default()
                .with_partition_index(partition.partition_index)
                .with_error_code(error.code())
        });
        OffsetCommitResponseTopic::default()
            .with_name(topic.name.clone())
            .with_partitions(partitions.collect())
    });
    OffsetCommitResponse::default().with_topics(topics.collect())
}
