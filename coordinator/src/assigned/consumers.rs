//! ConsumerGroupHeartbeat: a consumer joins, says what it holds, learns what it is to hold, and leaves.
//!
//! A field that a request leaves out is as in the one before.

use std::time::Duration;

use fastrand::Rng;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::consumer_group_heartbeat_response::{Assignment, TopicPartitions};
use kafka_protocol::messages::{ConsumerGroupHeartbeatRequest, ConsumerGroupHeartbeatResponse};
use ottla_cluster::settings::ConsumerProtocolSettings;
use ottla_protocol::{PartitionId, TopicId};

use super::members::{check_names, unknown};
use super::search::Found;
use super::{AWAY, AssignedGroup, JOINING, LEAVING, MayDescribe, Refusal};
use crate::classic::new_member_id;
use crate::records::{MemberDetails, Partitions, by_topic};
use crate::text::to_wire;
use crate::{Caller, Step};

/// From this version a client brings its own member id.
const OWN_ID_VERSION: i16 = 1;

/// Finds what no group would accept.
pub(crate) fn check_heartbeat(
    settings: &ConsumerProtocolSettings,
    caller: Caller,
    request: &ConsumerGroupHeartbeatRequest,
) -> Result<(), Refusal> {
    let may_lack_id = caller.version < OWN_ID_VERSION && request.member_epoch == JOINING;
    check_names(&[
        ("GroupId", Some(&request.group_id)),
        ("MemberId", Some(&request.member_id).filter(|id| !(may_lack_id && id.is_empty()))),
        ("InstanceId", request.instance_id.as_ref()),
        ("RackId", request.rack_id.as_ref()),
    ])?;
    let fault = match request.member_epoch {
        epoch if epoch < AWAY => Some("MemberEpoch is invalid."),
        JOINING if request.rebalance_timeout_ms < 0 => Some("A member must join with a RebalanceTimeoutMs."),
        JOINING if request.topic_partitions.as_ref().is_none_or(|owned| !owned.is_empty()) => {
            Some("A member must join with an empty list of TopicPartitions.")
        }
        JOINING if request.subscribed_topic_names.is_none() && request.subscribed_topic_regex.is_none() => {
            Some("A member must join with SubscribedTopicNames or a SubscribedTopicRegex.")
        }
        _ => None,
    };
    fault.map_or(Ok(()), |fault| Err(Refusal::invalid(fault)))?;
    request.server_assignor.as_deref().map_or(Ok(()), |wish| check_assignor(settings, wish))
}

fn check_assignor(settings: &ConsumerProtocolSettings, wish: &str) -> Result<(), Refusal> {
    let offered: Vec<_> = settings.assignors.iter().map(|assignor| assignor.name()).collect();
    if offered.contains(&wish) {
        return Ok(());
    }
    let message = format!("Set group.remote.assignor to one of {}, not {wish:?}.", offered.join(", "));
    Err(Refusal::new(ResponseError::UnsupportedAssignor, message))
}

impl AssignedGroup {
    pub(crate) fn consumer_heartbeat(
        &mut self,
        step: &mut Step,
        caller: Caller,
        request: &ConsumerGroupHeartbeatRequest,
        may_describe: MayDescribe,
        found: Option<Found>,
        random: &mut Rng,
    ) -> Result<ConsumerGroupHeartbeatResponse, Refusal> {
        let id = match request.member_id.as_str() {
            "" => new_member_id(caller.client_id, random),
            id => id.into(),
        };
        let response = ConsumerGroupHeartbeatResponse::default().with_member_id(Some(to_wire(&id)));
        if matches!(request.member_epoch, LEAVING | AWAY) {
            self.part_with(step, request)?;
            return Ok(response.with_member_epoch(request.member_epoch));
        }
        let owned = owned(request);
        let missed_its_epoch = self.admit_consumer(step, &id, request, owned.as_ref())?;
        let mut has_resubscribed = self.update(step, &id, self.details_after(&id, caller, request))?;
        self.renew_session(step, &id);
        has_resubscribed |= self.follow_pattern(step, &id, may_describe, found)?;
        self.assign_if_due(step)?;
        // The heartbeat may be a delayed one, whose list of partitions is out of date.
        let has_news = missed_its_epoch || self.reconcile(step, &id, owned.as_ref(), has_resubscribed)?;

        let standing = &self.identify(&id, None)?.1.standing;
        let topics = || {
            let topics = by_topic(standing.assigned.keys()).into_iter();
            topics
                .map(|(id, indexes)| TopicPartitions::default().with_topic_id(id.0).with_partitions(indexes))
        };
        let assignment = (has_news || is_full(request))
            .then(|| Assignment::default().with_topic_partitions(topics().collect()));
        Ok(response
            .with_member_epoch(standing.epoch)
            .with_heartbeat_interval_ms(self.heartbeat_interval_ms(step))
            .with_assignment(assignment))
    }

    fn part_with(&mut self, step: &mut Step, request: &ConsumerGroupHeartbeatRequest) -> Result<(), Refusal> {
        let (_, member) = self.identify(&request.member_id, request.instance_id.as_deref())?;
        // franz-go does not repeat its instance id here.
        let is_static = member.details.instance_id.is_some() && member.details.classic.is_none();
        if request.member_epoch == AWAY && is_static {
            return self.go_away(step, &request.member_id);
        }
        self.remove(step, &request.member_id);
        Ok(())
    }

    /// Returns whether the member missed the answer that raised its epoch.
    fn admit_consumer(
        &mut self,
        step: &mut Step,
        id: &str,
        request: &ConsumerGroupHeartbeatRequest,
        owned: Option<&Partitions>,
    ) -> Result<bool, Refusal> {
        let instance_id = request.instance_id.as_deref();
        if request.member_epoch != JOINING {
            let (_, member) = self.identify(id, instance_id)?;
            return match member.details.classic {
                Some(_) => Err(unknown(id)),
                None => member.missed_its_epoch(request.member_epoch, owned),
            };
        }
        // A static member that repeats its first heartbeat holds the instance id itself.
        let holder = instance_id.and_then(|it| self.by_instance.get(it)).filter(|&holder| &**holder != id);
        let Some(holder) = holder.cloned() else { return self.check_room(step, id).map(|()| false) };
        // A classic member does not say when it goes.
        let (_, member) = self.identify(&holder, None)?;
        if member.standing.epoch != AWAY && member.details.classic.is_none() {
            let message =
                format!("The member {holder:?} has this group.instance.id. Stop it, or choose another.");
            return Err(Refusal::new(ResponseError::UnreleasedInstanceId, message));
        }
        self.take_over(step, &holder, id).map(|()| false)
    }

    fn details_after(
        &self,
        id: &str,
        caller: Caller,
        request: &ConsumerGroupHeartbeatRequest,
    ) -> MemberDetails {
        let mut details =
            self.details_of(id, caller, request.rack_id.as_ref(), request.subscribed_topic_names.as_deref());
        if request.member_epoch == JOINING {
            // A new client inherits no subscription from the one before it.
            (details.pattern, details.assignor, details.classic) = (None, None, None);
            details.instance_id = request.instance_id.as_deref().map(str::to_owned);
            if request.subscribed_topic_names.is_none() {
                details.topics = Default::default();
            }
        }
        if let Some(pattern) = &request.subscribed_topic_regex {
            details.pattern = (!pattern.is_empty()).then(|| pattern.to_string());
        }
        if let Some(assignor) = &request.server_assignor {
            details.assignor = Some(assignor.to_string());
        }
        if let Ok(millis) = request.rebalance_timeout_ms.try_into() {
            details.rebalance_timeout = Duration::from_millis(millis);
        }
        details
    }
}

fn owned(request: &ConsumerGroupHeartbeatRequest) -> Option<Partitions> {
    let partitions = request.topic_partitions.as_ref()?.iter().flat_map(|owned| {
        owned.partitions.iter().map(|&index| PartitionId { topic: TopicId(owned.topic_id), index })
    });
    Some(partitions.collect())
}

/// A client sends every field when it joins, and after any error. It may have missed an assignment then.
fn is_full(request: &ConsumerGroupHeartbeatRequest) -> bool {
    request.rebalance_timeout_ms >= 0
        && request.topic_partitions.is_some()
        && (request.subscribed_topic_names.is_some() || request.subscribed_topic_regex.is_some())
}
