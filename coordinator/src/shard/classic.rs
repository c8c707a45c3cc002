//! JoinGroup, SyncGroup, Heartbeat and LeaveGroup, up to the group that they name.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::leave_group_request::MemberIdentity;
use kafka_protocol::messages::leave_group_response::MemberResponse;
use kafka_protocol::messages::{
    HeartbeatRequest, HeartbeatResponse, JoinGroupRequest, LeaveGroupRequest, LeaveGroupResponse,
    SyncGroupRequest,
};

use super::limits::{Limit, check_named};
use super::membership::Membership;
use super::{GroupShard, schedule};
use crate::classic::{CONSUMER, ClassicGroup, Join, Joiner, Leaver, SyncWaiter};
use crate::records::{Kind, Record, StoredGroup};
use crate::{Caller, Step, Token, batching};

/// From this version LeaveGroup has a list of members, each with its own error.
const BATCH_LEAVE_VERSION: i16 = 3;

impl GroupShard {
    /// `token` gets exactly one reply, from this step or a later one.
    pub fn join(&mut self, step: &mut Step, token: Token, caller: Caller, request: &JoinGroupRequest) {
        let join = Join::new(token, caller, request);
        if let Err(error) = self.prepare_for(step, &join, request) {
            return join.refuse(step, error);
        }
        let Some(group) = self.groups.get_mut(request.group_id.as_str()) else {
            return join.refuse(step, ResponseError::UnknownMemberId);
        };
        match &mut group.membership {
            Membership::Classic(group) => match admit(group, step, &join) {
                Ok(joiner) => group.join(step, joiner, join, &mut self.random),
                Err((error, limit)) => {
                    if error == ResponseError::GroupMaxSizeReached {
                        self.refusals.warn(step, &request.group_id, limit);
                    }
                    join.refuse(step, error);
                }
            },
            Membership::Assigned(group) => match group.classic_join(step, &join, request, &mut self.random) {
                Ok(response) => join.answer(step, response),
                Err(refusal) => join.refuse(step, refusal.error),
            },
        }
        schedule(&mut self.timers, &group.membership);
    }

    /// Checks the request, and makes a classic group for its first member.
    fn prepare_for(
        &mut self,
        step: &mut Step,
        join: &Join,
        request: &JoinGroupRequest,
    ) -> Result<(), ResponseError> {
        let id = request.group_id.as_str();
        check_named(id)?;
        join.check(step.settings)?;
        let replaced = match self.groups.get(id).map(|group| &group.membership) {
            Some(group) if group.kind() == Some(Kind::Share) => {
                return Err(ResponseError::InconsistentGroupProtocol);
            }
            Some(Membership::Assigned(group)) if group.is_empty() => group.tombstones().collect(),
            Some(_) => return Ok(()),
            None if request.member_id.is_empty() => self.admit_new_group(step, id).map(|()| Vec::new())?,
            None => return Ok(()),
        };
        // Without a type it would seem never to have had members, and its offsets would age from their commits.
        let protocol_type = if replaced.is_empty() { "" } else { CONSUMER };
        let stored = StoredGroup { protocol_type, stored_at: step.now.wall, ..Default::default() };
        let record = Record::Group(id, Some(stored));
        let Ok(batch) =
            batching::together(replaced.into_iter().chain([record.encode()]), step.max_batch_bytes)
        else {
            self.refusals.warn(step, id, Limit::BatchBytes);
            return Err(ResponseError::InvalidGroupId);
        };
        if !join.fits(step, 0) {
            self.refusals.warn(step, id, Limit::MemberBytes);
            return Err(ResponseError::GroupMaxSizeReached);
        }
        self.write(step, batch);
        Ok(())
    }

    /// `token` gets exactly one reply, from this step or a later one. All versions are answered alike.
    pub fn sync(&mut self, step: &mut Step, token: Token, _caller: Caller, request: &SyncGroupRequest) {
        let waiter = SyncWaiter(token);
        if let Err(error) = check_named(&request.group_id) {
            return waiter.refuse(step, error);
        }
        let Some(group) = self.groups.get_mut(request.group_id.as_str()) else {
            return waiter.refuse(step, ResponseError::UnknownMemberId);
        };
        match &mut group.membership {
            Membership::Classic(group) => group.sync(step, waiter, request),
            Membership::Assigned(group) => match group.classic_sync(step, request) {
                Ok(response) => waiter.answer(step, response),
                Err(error) => waiter.refuse(step, error),
            },
        }
        schedule(&mut self.timers, &group.membership);
    }

    pub fn heartbeat(&mut self, step: &mut Step, request: &HeartbeatRequest) -> HeartbeatResponse {
        let result = check_named(&request.group_id).and_then(|()| {
            self.downgrade_if_due(step, &request.group_id);
            self.with_membership(&request.group_id, |group| group.heartbeat(step, request))
                .unwrap_or(Err(ResponseError::UnknownMemberId))
        });
        HeartbeatResponse::default().with_error_code(code_of(result))
    }

    pub fn leave(
        &mut self,
        step: &mut Step,
        caller: Caller,
        request: &LeaveGroupRequest,
    ) -> LeaveGroupResponse {
        let response = LeaveGroupResponse::default();
        if let Err(error) = check_named(&request.group_id) {
            return response.with_error_code(error.code());
        }
        if caller.version < BATCH_LEAVE_VERSION {
            let leaver = Leaver { member_id: &request.member_id, instance_id: None, reason: None };
            let results = self.remove_members(step, &request.group_id, &[leaver]);
            return response.with_error_code(code_of(results.into_iter().collect()));
        }
        let leavers: Vec<_> = request.members.iter().map(leaver).collect();
        let results = self.remove_members(step, &request.group_id, &leavers);
        let members = request.members.iter().zip(results).map(|(member, result)| {
            MemberResponse::default()
                .with_member_id(member.member_id.clone())
                .with_group_instance_id(member.group_instance_id.clone())
                .with_error_code(code_of(result))
        });
        response.with_members(members.collect())
    }

    fn remove_members(
        &mut self,
        step: &mut Step,
        group_id: &str,
        leavers: &[Leaver],
    ) -> Vec<Result<(), ResponseError>> {
        self.with_membership(group_id, |group| group.leave(step, leavers))
            .unwrap_or_else(|| vec![Err(ResponseError::UnknownMemberId); leavers.len()])
    }
}

/// A refusal comes with the limit that it would be about.
fn admit(group: &mut ClassicGroup, step: &mut Step, join: &Join) -> Result<Joiner, (ResponseError, Limit)> {
    let joiner = group.admit(step, join).map_err(|error| (error, Limit::Members))?;
    group.admit_size(step, &joiner, join).map_err(|error| (error, Limit::MemberBytes))?;
    Ok(joiner)
}

fn leaver(member: &MemberIdentity) -> Leaver<'_> {
    Leaver {
        member_id: &member.member_id,
        instance_id: member.group_instance_id.as_deref(),
        reason: member.reason.as_deref(),
    }
}

fn code_of(result: Result<(), ResponseError>) -> i16 {
    result.err().map_or(0, |error| error.code())
}
