//! OffsetForLeaderEpoch: where an epoch ended, by which a consumer finds out that the log was truncated.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::offset_for_leader_epoch_request::OffsetForLeaderPartition;
use kafka_protocol::messages::offset_for_leader_epoch_response::{
    EpochEndOffset, OffsetForLeaderTopicResult,
};
use kafka_protocol::messages::{OffsetForLeaderEpochRequest, OffsetForLeaderEpochResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_protocol::{LeaderEpoch, Offset};

use super::{Answer, Call, error_code};
use crate::metadata::HostedTopic;
use crate::network::Hangup;

impl Answer for OffsetForLeaderEpochRequest {
    async fn answer(self, call: &Call<'_>) -> Result<OffsetForLeaderEpochResponse, Hangup> {
        let view = call.node.view();
        let topics = self.topics.into_iter().map(|topic| {
            let allowed = if call.may(Operation::ClusterAction, Resource::Cluster) {
                Ok(())
            } else {
                call.authorize(Operation::Describe, Resource::Topic(&topic.topic))
            };
            let hosted = allowed.and_then(|()| view.topic(&topic.topic)).map(AsRef::as_ref);
            let ends = topic.partitions.iter().map(|wanted| end_of_epoch(hosted, wanted)).collect();
            OffsetForLeaderTopicResult::default().with_topic(topic.topic).with_partitions(ends)
        });
        Ok(OffsetForLeaderEpochResponse::default().with_topics(topics.collect()))
    }
}

fn end_of_epoch(
    topic: Result<&HostedTopic, ResponseError>,
    wanted: &OffsetForLeaderPartition,
) -> EpochEndOffset {
    let found = topic.and_then(|topic| topic.partition(wanted.partition)).and_then(|partition| {
        partition.end_of_epoch(LeaderEpoch(wanted.leader_epoch), LeaderEpoch(wanted.current_leader_epoch))
    });
    let (epoch, end) = found.unwrap_or_default().unwrap_or((LeaderEpoch::NONE, Offset::NONE));
    EpochEndOffset::default()
        .with_partition(wanted.partition)
        .with_error_code(error_code(&found))
        .with_leader_epoch(epoch.0)
        .with_end_offset(end.0)
}
