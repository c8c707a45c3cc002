//! ShareAcknowledge: takes a member's acknowledgements, and answers once they are saved.

use kafka_protocol::messages::share_acknowledge_response::{
    LeaderIdAndEpoch, PartitionData, ShareAcknowledgeTopicResponse,
};
use kafka_protocol::messages::{ShareAcknowledgeRequest, ShareAcknowledgeResponse};
use ottla_coordinator::queue::Acknowledgement;
use ottla_protocol::wire::{ShareRequest, WithLockTimeout};
use ottla_protocol::{PartitionId, TopicId};

use super::share_session::{CLOSE_SESSION, Failure, Pending, identify, lock_millis, resume};
use super::{Answer, Call, leader_hints};
use crate::network::Hangup;

impl Answer for ShareAcknowledgeRequest {
    async fn answer(self, call: &Call<'_>) -> Result<ShareAcknowledgeResponse, Hangup> {
        let session = identify(call, self.group_id.as_ref(), self.member_id.as_ref())
            .and_then(|(group, member)| resume(call, group, member, self.share_session_epoch));
        let session = match session {
            Ok(session) => session,
            Err(Failure { code, message }) => {
                return Ok(ShareAcknowledgeResponse::default()
                    .with_error_code(code.code())
                    .with_error_message(message));
            }
        };
        let mut pending = Pending::default();
        for topic in &self.topics {
            for partition in &topic.partitions {
                let id = PartitionId { topic: TopicId(topic.topic_id), index: partition.partition_index };
                let batches = partition.acknowledgement_batches.iter();
                let batches =
                    batches.map(|it| (it.first_offset, it.last_offset, it.acknowledge_types.as_slice()));
                pending.take(call, &session, id, Acknowledgement::read_all(batches, self.is_renew_ack()));
            }
        }
        if self.share_session_epoch == CLOSE_SESSION {
            session.end(call.node);
        }
        let outcomes = pending.commit(call).await;
        Ok(respond(&outcomes, call).with_acquisition_lock_timeout_ms(lock_millis(call, &session)))
    }
}

fn respond(outcomes: &[(PartitionId, Option<Failure>)], call: &Call<'_>) -> ShareAcknowledgeResponse {
    let topics = outcomes.chunk_by(|(a, _), (b, _)| a.topic == b.topic).map(|outcomes| {
        let partitions = outcomes.iter().map(|(id, failure)| {
            PartitionData::default()
                .with_partition_index(id.index)
                .with_current_leader(LeaderIdAndEpoch::default().with_leader_id(-1).with_leader_epoch(-1))
                .with_error_code(failure.as_ref().map_or(0, |failure| failure.code.code()))
                .with_error_message(failure.as_ref().and_then(|failure| failure.message.clone()))
        });
        ShareAcknowledgeTopicResponse::default()
            .with_topic_id(outcomes[0].0.topic.0)
            .with_partitions(partitions.collect())
    });
    let mut response = ShareAcknowledgeResponse::default().with_responses(topics.collect());
    leader_hints::add_to_share_acknowledge(&mut response, &call.node.view(), &call.peer.listener);
    response
}
