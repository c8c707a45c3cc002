//! The heartbeats and descriptions of consumer groups and share groups, up to the group that they name.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{
    ConsumerGroupHeartbeatRequest, ConsumerGroupHeartbeatResponse, GroupId, ShareGroupHeartbeatRequest,
    ShareGroupHeartbeatResponse, consumer_group_describe_response, share_group_describe_response,
};

use super::limits::check_named;
use super::membership::Membership;
use super::{GroupShard, schedule};
use crate::assigned::{self, AssignedGroup, JOINING, MayDescribe, Refusal, Search, SearchDue};
use crate::records::{AssignedRecord, Entry, Kind};
use crate::{Caller, Step, batching};

impl GroupShard {
    /// If a search is due, nothing has changed. The caller runs it outside any step, and calls again with it.
    pub fn consumer_heartbeat(
        &mut self,
        step: &mut Step,
        caller: Caller,
        request: &ConsumerGroupHeartbeatRequest,
        may_describe: MayDescribe,
        search: Option<Search>,
    ) -> Result<ConsumerGroupHeartbeatResponse, SearchDue> {
        let found = match (self.pattern_to_search(step, request), search) {
            (None, _) => Ok(None),
            (Some(pattern), Some(search)) if search.pattern == pattern => search.found.map(Some),
            (Some(pattern), _) => return Err(SearchDue(pattern.to_owned())),
        };
        let id = request.group_id.as_str();
        let checked = assigned::check_heartbeat(&step.settings.consumer_protocol, caller, request);
        let answer = checked.and(found).and_then(|found| {
            if request.member_epoch == JOINING {
                self.create(step, Kind::Consumer, id)?;
                self.upgrade(step, id)?;
            }
            self.with_assigned(Kind::Consumer, id, |group, random| {
                group.consumer_heartbeat(step, caller, request, may_describe, found, random)
            })
        });
        Ok(answer.unwrap_or_else(|Refusal { error, message }| {
            ConsumerGroupHeartbeatResponse::default()
                .with_error_code(error.code())
                .with_error_message(Some(message.into()))
        }))
    }

    /// The pattern that a member has after this heartbeat, unless its group knows what that matches.
    fn pattern_to_search<'a>(
        &'a self,
        step: &Step,
        request: &'a ConsumerGroupHeartbeatRequest,
    ) -> Option<&'a str> {
        let group = self.assigned(Kind::Consumer, &request.group_id).ok();
        let pattern = match (request.member_epoch, request.subscribed_topic_regex.as_deref()) {
            (..JOINING, _) | (JOINING, None) | (_, Some("")) => return None,
            (_, Some(pattern)) => pattern,
            (_, None) => group?.pattern_of_member(&request.member_id)?,
        };
        group.is_none_or(|group| !group.has_searched(pattern, step.image)).then_some(pattern)
    }

    pub fn share_heartbeat(
        &mut self,
        step: &mut Step,
        caller: Caller,
        request: &ShareGroupHeartbeatRequest,
    ) -> ShareGroupHeartbeatResponse {
        let id = request.group_id.as_str();
        let answer = assigned::check_share_heartbeat(request).and_then(|()| {
            if request.member_epoch == JOINING {
                self.create(step, Kind::Share, id)?;
            }
            self.with_assigned(Kind::Share, id, |group, _| group.share_heartbeat(step, caller, request))
        });
        answer.unwrap_or_else(|Refusal { error, message }| {
            ShareGroupHeartbeatResponse::default()
                .with_error_code(error.code())
                .with_error_message(Some(message.into()))
        })
    }

    pub fn describe_consumer_group(
        &self,
        step: &Step,
        id: &GroupId,
    ) -> consumer_group_describe_response::DescribedGroup {
        match self.assigned(Kind::Consumer, id) {
            Ok(group) => group.described_consumers(step),
            Err(Refusal { error, message }) => consumer_group_describe_response::DescribedGroup::default()
                .with_group_id(id.clone())
                .with_error_code(error.code())
                .with_error_message(Some(message.into())),
        }
    }

    pub fn describe_share_group(
        &self,
        step: &Step,
        id: &GroupId,
    ) -> share_group_describe_response::DescribedGroup {
        match self.assigned(Kind::Share, id) {
            Ok(group) => group.described_share_consumers(step.image),
            Err(Refusal { error, message }) => share_group_describe_response::DescribedGroup::default()
                .with_group_id(id.clone())
                .with_error_code(error.code())
                .with_error_message(Some(message.into())),
        }
    }

    /// An error unless it is a share group.
    pub fn share_group_is_empty(&self, id: &str) -> Result<bool, ResponseError> {
        self.assigned(Kind::Share, id).map(AssignedGroup::is_empty).map_err(|refusal| refusal.error)
    }

    /// Makes an empty share group, unless a group of any type has the id.
    pub fn create_share_group(&mut self, step: &mut Step, id: &str) -> Result<(), ResponseError> {
        check_named(id)?;
        self.create(step, Kind::Share, id).map_err(|refusal| refusal.error)
    }

    fn create(&mut self, step: &mut Step, kind: Kind, id: &str) -> Result<(), Refusal> {
        if self.groups.contains_key(id) {
            return Ok(());
        }
        self.admit_new_group(step, id).map_err(|error| {
            Refusal::new(
                error,
                "There are too many groups. Delete some, or raise ottla.max.groups.per.partition.",
            )
        })?;
        let record = AssignedRecord { kind, group: id, entry: Entry::Group(Some(AssignedGroup::FIRST)) };
        let batch = batching::together([record.encode()], step.max_batch_bytes)?;
        self.write(step, batch);
        Ok(())
    }

    fn assigned(&self, kind: Kind, id: &str) -> Result<&AssignedGroup, Refusal> {
        match self.groups.get(id).map(|group| &group.membership) {
            Some(Membership::Assigned(group)) if group.kind() == kind => Ok(group),
            other => Err(not_found(kind, id, other.is_some())),
        }
    }

    /// Lets a group of this kind act, and follows its deadline afterwards.
    fn with_assigned<T>(
        &mut self,
        kind: Kind,
        id: &str,
        act: impl FnOnce(&mut AssignedGroup, &mut fastrand::Rng) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let membership = &mut self.groups.get_mut(id).ok_or_else(|| not_found(kind, id, false))?.membership;
        let result = match membership {
            Membership::Assigned(group) if group.kind() == kind => act(group, &mut self.random),
            _ => Err(not_found(kind, id, true)),
        };
        schedule(&mut self.timers, membership);
        result
    }
}

fn not_found(kind: Kind, id: &str, has_other_type: bool) -> Refusal {
    let message = match has_other_type {
        true => format!("Group {id} is not a {} group.", kind.name()),
        false => format!("Group {id} not found."),
    };
    Refusal::new(ResponseError::GroupIdNotFound, message)
}
