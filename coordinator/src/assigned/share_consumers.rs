//! ShareGroupHeartbeat. Members may share a partition, so each gets its target at once and confirms nothing.

use kafka_protocol::messages::share_group_heartbeat_response::{Assignment, TopicPartitions};
use kafka_protocol::messages::{ShareGroupHeartbeatRequest, ShareGroupHeartbeatResponse};

use super::members::check_names;
use super::{AssignedGroup, JOINING, LEAVING, Refusal};
use crate::records::by_topic;
use crate::text::to_wire;
use crate::{Caller, Step};

/// Finds what no group would accept.
pub(crate) fn check_share_heartbeat(request: &ShareGroupHeartbeatRequest) -> Result<(), Refusal> {
    check_names(&[
        ("GroupId", Some(&request.group_id)),
        ("MemberId", Some(&request.member_id)),
        ("RackId", request.rack_id.as_ref()),
    ])?;
    match request.member_epoch {
        epoch if epoch < LEAVING => Err(Refusal::invalid("MemberEpoch is invalid.")),
        JOINING if request.subscribed_topic_names.as_ref().is_none_or(Vec::is_empty) => {
            Err(Refusal::invalid("A member must join with SubscribedTopicNames."))
        }
        _ => Ok(()),
    }
}

impl AssignedGroup {
    pub(crate) fn share_heartbeat(
        &mut self,
        step: &mut Step,
        caller: Caller,
        request: &ShareGroupHeartbeatRequest,
    ) -> Result<ShareGroupHeartbeatResponse, Refusal> {
        let (id, topics) = (request.member_id.as_str(), request.subscribed_topic_names.as_deref());
        let response = ShareGroupHeartbeatResponse::default().with_member_id(Some(to_wire(id)));
        let missed_its_epoch = match request.member_epoch {
            LEAVING => {
                self.identify(id, None)?;
                self.remove(step, id);
                return Ok(response.with_member_epoch(LEAVING));
            }
            JOINING => self.check_room(step, id).map(|()| false)?,
            epoch => self.identify(id, None)?.1.missed_its_epoch(epoch, None)?,
        };
        let has_resubscribed =
            self.update(step, id, self.details_of(id, caller, request.rack_id.as_ref(), topics))?;
        self.renew_session(step, id);
        self.assign_if_due(step)?;
        let has_news = missed_its_epoch || self.reconcile(step, id, None, has_resubscribed)?;

        let standing = &self.identify(id, None)?.1.standing;
        // A client names its topics when it joins, and after any error.
        let assignment = (has_news || topics.is_some()).then(|| {
            let topics = by_topic(standing.assigned.keys()).into_iter().map(|(topic, indexes)| {
                TopicPartitions::default().with_topic_id(topic.0).with_partitions(indexes)
            });
            Assignment::default().with_topic_partitions(topics.collect())
        });
        Ok(response
            .with_member_epoch(standing.epoch)
            .with_heartbeat_interval_ms(self.heartbeat_interval_ms(step))
            .with_assignment(assignment))
    }
}
