//! Members that speak the classic protocol, in a consumer group that is being upgraded or downgraded.
//!
//! None of them leads, and none waits for another. JoinGroup says what the member holds and moves it towards
//! its target, SyncGroup fetches its assignment, and Heartbeat tells it when to join again. Its generation is
//! its epoch.

use std::collections::BTreeSet;

use bytes::Bytes;
use fastrand::Rng;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{
    HeartbeatRequest, JoinGroupRequest, JoinGroupResponse, SyncGroupRequest, SyncGroupResponse,
};
use kafka_protocol::protocol::StrBytes;
use ottla_cluster::image::Image;
use ottla_protocol::PartitionId;
use ottla_protocol::wire::{self, ConsumerSubscription, NamedPartitions};

use super::{AssignedGroup, Member, MemberId, Refusal};
use crate::Step;
use crate::classic::{CONSUMER, Join, Leaver};
use crate::records::{ClassicDetails, MemberState, Partitions, by_topic};
use crate::text::{is_storable, to_wire};

impl AssignedGroup {
    pub(crate) fn classic_join(
        &mut self,
        step: &mut Step,
        join: &Join,
        request: &JoinGroupRequest,
        random: &mut Rng,
    ) -> Result<JoinGroupResponse, Refusal> {
        let inconsistent = || Refusal::new(ResponseError::InconsistentGroupProtocol, "");
        let (details, subscription) =
            join.as_consumer().filter(|_| self.shares_a_protocol_with(request)).ok_or_else(inconsistent)?;
        let id = match request.member_id.as_str() {
            "" => join.new_id(random),
            id => id.into(),
        };
        let response = JoinGroupResponse::default().with_member_id(to_wire(&id));
        self.admit_classic(step, &id, request)?;
        if join.must_come_back_with_an_id() {
            let error_code = ResponseError::MemberIdRequired.code();
            return Ok(response.with_error_code(error_code).with_protocol_name(Some(StrBytes::new())));
        }
        let has_resubscribed = self.update(step, &id, details)?;
        self.renew_session(step, &id);
        self.assign_if_due(step)?;
        self.reconcile(step, &id, Some(&by_id(step.image, &subscription.owned)), has_resubscribed)?;
        self.ultimatums.cancel(&id);
        self.set_ultimatum(step, &id);
        let (_, member) = self.identify(&id, None)?;
        Ok(response
            .with_generation_id(member.standing.epoch)
            .with_protocol_type(Some(CONSUMER.into()))
            .with_protocol_name(request.protocols.first().map(|favourite| to_wire(&favourite.name))))
    }

    /// The classic members must keep one in common, for the day that the group is theirs again.
    fn shares_a_protocol_with(&self, request: &JoinGroupRequest) -> bool {
        self.common_protocol(request.protocols.iter().map(|offer| offer.name.as_str())).is_some()
    }

    /// The first of these that every classic member offers.
    pub(super) fn common_protocol<'a>(
        &self,
        mut names: impl Iterator<Item = &'a str> + Clone,
    ) -> Option<&'a str> {
        let mut common: BTreeSet<_> = names.clone().collect();
        for classic in self.members.values().filter_map(|member| member.details.classic.as_ref()) {
            common =
                classic.protocols.iter().filter_map(|(name, _)| common.get(name.as_str()).copied()).collect();
        }
        names.find(|name| common.contains(name))
    }

    fn admit_classic(
        &mut self,
        step: &mut Step,
        id: &MemberId,
        request: &JoinGroupRequest,
    ) -> Result<(), Refusal> {
        let instance_id = request.group_instance_id.as_deref();
        if request.member_id.is_empty() {
            return match instance_id.and_then(|it| self.by_instance.get(it)).cloned() {
                Some(holder) => self.take_over(step, &holder, id),
                None => self.check_room(step, id),
            };
        }
        // The ids that were given out are not remembered, so any new one is taken for such.
        if instance_id.is_none() && !self.members.contains_key(id) && is_storable(id) {
            return self.check_room(step, id);
        }
        self.classic_member(id, instance_id).map(drop).map_err(|error| Refusal::new(error, ""))
    }

    fn classic_member(
        &self,
        id: &str,
        instance_id: Option<&str>,
    ) -> Result<(&Member, &ClassicDetails), ResponseError> {
        let (_, member) = self.identify(id, instance_id).map_err(|refusal| refusal.error)?;
        Ok((member, member.details.classic.as_ref().ok_or(ResponseError::UnknownMemberId)?))
    }

    pub(crate) fn classic_sync(
        &mut self,
        step: &Step,
        request: &SyncGroupRequest,
    ) -> Result<SyncGroupResponse, ResponseError> {
        let id = request.member_id.as_str();
        let (member, classic) = self.classic_member(id, request.group_instance_id.as_deref())?;
        member.check_generation(request.generation_id)?;
        let protocol =
            request.protocol_name.as_deref().or(classic.protocols.first().map(|(name, _)| &**name));
        let protocol = protocol
            .filter(|&name| classic.metadata(name).is_some())
            .filter(|_| request.protocol_type.as_deref().is_none_or(|it| it == CONSUMER))
            .ok_or(ResponseError::InconsistentGroupProtocol)?;
        // One that revokes has to learn what it keeps first.
        if member.standing.epoch != self.target.epoch && member.standing.state != MemberState::Revoking {
            return Err(ResponseError::RebalanceInProgress);
        }
        let response = SyncGroupResponse::default()
            .with_protocol_type(Some(CONSUMER.into()))
            .with_protocol_name(Some(to_wire(protocol)))
            .with_assignment(member.classic_assignment(step.image, protocol));
        self.ultimatums.cancel(id);
        self.renew_session(step, id);
        Ok(response)
    }

    pub(crate) fn classic_heartbeat(
        &mut self,
        step: &mut Step,
        request: &HeartbeatRequest,
    ) -> Result<(), ResponseError> {
        let (id, instance_id) = (request.member_id.as_str(), request.group_instance_id.as_deref());
        self.classic_member(id, instance_id)?.0.check_generation(request.generation_id)?;
        self.renew_session(step, id);
        // What is too large to assign is reported to those who join.
        _ = self.assign_if_due(step);
        let (member, _) = self.classic_member(id, instance_id)?;
        let must_join = match member.standing.state {
            _ if member.standing.epoch != self.target.epoch => true,
            MemberState::Stable => false,
            MemberState::Revoking => true,
            MemberState::Waiting => self.can_advance(step.image, member),
        };
        if !must_join {
            return Ok(());
        }
        self.set_ultimatum(step, id);
        Err(ResponseError::RebalanceInProgress)
    }

    /// An operator may remove a member of either protocol, and a static one by its instance id alone.
    pub(crate) fn leave(&mut self, step: &mut Step, leavers: &[Leaver]) -> Vec<Result<(), ResponseError>> {
        let let_go = |leaver: &Leaver| {
            let holder = leaver
                .instance_id
                .filter(|_| leaver.member_id.is_empty())
                .and_then(|it| self.by_instance.get(it));
            let id = holder.map_or(leaver.member_id, |holder| holder);
            let id = self.identify(id, leaver.instance_id).map_err(|refusal| refusal.error)?.0.clone();
            self.remove(step, &id);
            Ok(())
        };
        leavers.iter().map(let_go).collect()
    }
}

impl Member {
    fn check_generation(&self, generation: i32) -> Result<(), ResponseError> {
        if generation == self.standing.epoch { Ok(()) } else { Err(ResponseError::IllegalGeneration) }
    }

    /// In the version of its own subscription.
    pub(super) fn classic_assignment(&self, image: &Image, protocol: &str) -> Bytes {
        let metadata = self.details.classic.as_ref().and_then(|classic| classic.metadata(protocol));
        let version = metadata.and_then(ConsumerSubscription::read).map_or(0, |it| it.version);
        let topics = by_topic(self.standing.assigned.keys()).into_iter();
        let named = topics.filter_map(|(id, indexes)| Some((image.topic_by_id(id)?.name.clone(), indexes)));
        wire::write_assignment(version, &named.collect())
    }
}

impl ClassicDetails {
    pub(super) fn metadata(&self, protocol: &str) -> Option<&[u8]> {
        self.protocols.iter().find(|(name, _)| name == protocol).map(|(_, metadata)| &**metadata)
    }
}

/// Leaves out what does not exist.
pub(super) fn by_id(image: &Image, named: &NamedPartitions) -> Partitions {
    let topics = named.iter().filter_map(|(name, indexes)| Some((image.topic(name)?, indexes)));
    let partitions = topics.flat_map(|(topic, indexes)| {
        let indexes = indexes.iter().filter(|&&index| topic.partition(index).is_some());
        indexes.map(|&index| PartitionId { topic: topic.id, index })
    });
    partitions.collect()
}
