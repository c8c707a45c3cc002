//! JoinGroup: who is let in, and whether that takes a rebalance.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{JoinGroupRequest, JoinGroupResponse};
use ottla_cluster::settings::GroupSettings;
use ottla_protocol::wire::ConsumerSubscription;

use super::leave::Leaver;
use super::member::{Member, MemberId, new_member_id};
use super::rebalance::Cause;
use super::replies::JoinWaiter;
use super::{CONSUMER, ClassicGroup, JoinPhase, State};
use crate::records::MemberDetails;
use crate::text::{is_storable, to_wire};
use crate::{Caller, Step, Token};

/// From this version a client is given its id before it joins, so that its retries add no members.
const ID_REQUIRED_VERSION: i16 = 4;
/// From this version a leader can be told to keep the assignment.
const SKIP_ASSIGNMENT_VERSION: i16 = 9;

/// A newcomer may have given up and joined again under another id, and nothing would tell. So it waits
/// no longer than this, as in Kafka. One that is still there tries again.
const NEWCOMER_TIMEOUT: Duration = Duration::from_secs(5 * 60);

/// `group.max.size` also limits the ids given out, but not below this: a few that nobody came back for
/// must not lock a small group.
const MIN_PENDING_LIMIT: usize = 1000;

/// A batch's header, and all of a group's record but its members and its strings, rounded up.
const RECORD_OVERHEAD_BYTES: usize = 128;

/// A JoinGroup request that is yet to be answered or parked.
pub(crate) struct Join<'a> {
    waiter: JoinWaiter,
    caller: Caller<'a>,
    request: &'a JoinGroupRequest,
}

impl<'a> Join<'a> {
    pub(crate) fn new(token: Token, caller: Caller<'a>, request: &'a JoinGroupRequest) -> Self {
        Self { waiter: JoinWaiter { token, version: caller.version }, caller, request }
    }

    /// Finds what no group would accept.
    pub(crate) fn check(&self, settings: &GroupSettings) -> Result<(), ResponseError> {
        let JoinGroupRequest { session_timeout_ms, protocol_type, protocols, group_instance_id, .. } =
            self.request;
        let allowed = settings.min_session_timeout..=settings.max_session_timeout;
        if !u64::try_from(*session_timeout_ms).is_ok_and(|ms| allowed.contains(&Duration::from_millis(ms))) {
            return Err(ResponseError::InvalidSessionTimeout);
        }
        if protocol_type.is_empty() || protocols.is_empty() {
            return Err(ResponseError::InconsistentGroupProtocol);
        }
        let mut names =
            protocols.iter().map(|offer| &offer.name).chain([protocol_type]).chain(group_instance_id);
        if !names.all(|name| is_storable(name)) {
            return Err(ResponseError::InvalidRequest);
        }
        Ok(())
    }

    /// Whether one batch can store the client's group, if the other members take `others_bytes`.
    pub(crate) fn fits(&self, step: &Step, others_bytes: usize) -> bool {
        let JoinGroupRequest { group_id, protocol_type, protocols, .. } = self.request;
        let member = self.member(self.likely_id());
        let protocol_len = protocols.iter().map(|offer| offer.name.len()).max().unwrap_or(0);
        // The record names the leader once more, and this member may become it.
        let strings = group_id.len() + protocol_type.len() + protocol_len + member.id.len();
        RECORD_OVERHEAD_BYTES + strings + member.footprint_bytes() + others_bytes <= step.max_batch_bytes
    }

    /// As long as the id that the client has or will get.
    fn likely_id(&self) -> MemberId {
        match self.request.member_id.as_str() {
            "" => self.new_id(&mut Rng::with_seed(0)),
            id => id.into(),
        }
    }

    pub(crate) fn refuse(self, step: &mut Step, error: ResponseError) {
        let keeps_its_id = error != ResponseError::GroupMaxSizeReached;
        self.waiter.refuse(step, if keeps_its_id { &self.request.member_id } else { "" }, error);
    }

    pub(crate) fn answer(self, step: &mut Step, response: JoinGroupResponse) {
        self.waiter.answer(step, response);
    }

    pub(crate) fn must_come_back_with_an_id(&self) -> bool {
        let JoinGroupRequest { member_id, group_instance_id, .. } = self.request;
        member_id.is_empty() && group_instance_id.is_none() && self.caller.version >= ID_REQUIRED_VERSION
    }

    /// None unless the client is a consumer.
    pub(crate) fn as_consumer(&self) -> Option<(MemberDetails, ConsumerSubscription)> {
        self.member(MemberId::default()).as_consumer().filter(|_| *self.request.protocol_type == *CONSUMER)
    }

    fn member(&self, id: MemberId) -> Member {
        Member::new(id, self.caller, self.request)
    }

    pub(crate) fn new_id(&self, random: &mut Rng) -> Arc<str> {
        new_member_id(self.request.group_instance_id.as_deref().unwrap_or(self.caller.client_id), random)
    }
}

/// Who a JoinGroup comes from.
pub(crate) enum Joiner {
    /// A client that must come back with an id.
    Stranger,
    /// A static member or an older client, which gets its id as it joins.
    Newcomer,
    Pending(MemberId),
    Member(MemberId),
    /// A static member's new client, and the id of the old one.
    Restarted(MemberId),
}

impl ClassicGroup {
    /// Decides whether a client may join. A member for which there is no room any more is removed.
    pub(crate) fn admit(&mut self, step: &mut Step, join: &Join) -> Result<Joiner, ResponseError> {
        if !self.shares_a_protocol_with(join.request) {
            return Err(ResponseError::InconsistentGroupProtocol);
        }
        let joiner = self.recognize(join)?;
        if self.has_room_for(&joiner, step.settings.max_size) {
            return Ok(joiner);
        }
        if let Joiner::Pending(id) | Joiner::Member(id) = &joiner {
            self.remove(step, id);
            self.complete_join_if_all_are_in(step);
        }
        Err(ResponseError::GroupMaxSizeReached)
    }

    /// Refuses a client with which the group could never be stored. If it has an id, it loses that.
    pub(crate) fn admit_size(
        &mut self,
        step: &mut Step,
        joiner: &Joiner,
        join: &Join,
    ) -> Result<(), ResponseError> {
        let own_bytes = match joiner {
            Joiner::Member(id) | Joiner::Restarted(id) => {
                self.members.get(id).map_or(0, Member::footprint_bytes)
            }
            Joiner::Stranger | Joiner::Newcomer | Joiner::Pending(_) => 0,
        };
        // Ids have a batch of their own: those that nobody came back for must not crowd members out.
        let has_too_many_ids = matches!(joiner, Joiner::Stranger)
            && self.pending.len().saturating_mul(join.likely_id().len()) > step.max_batch_bytes;
        if !has_too_many_ids && join.fits(step, self.members.footprint_bytes() - own_bytes) {
            return Ok(());
        }
        if let Joiner::Pending(id) | Joiner::Member(id) = joiner {
            let reason = Some("the group is too large to store");
            self.leave(step, &[Leaver { member_id: id, instance_id: None, reason }]);
        }
        Err(ResponseError::GroupMaxSizeReached)
    }

    fn shares_a_protocol_with(&self, request: &JoinGroupRequest) -> bool {
        self.members.is_empty()
            || (*self.protocol_type == *request.protocol_type
                && request.protocols.iter().any(|offer| self.members.all_support(&offer.name)))
    }

    fn recognize(&self, join: &Join) -> Result<Joiner, ResponseError> {
        Ok(match (join.request.member_id.as_str(), join.request.group_instance_id.as_deref()) {
            _ if join.must_come_back_with_an_id() => Joiner::Stranger,
            ("", None) => Joiner::Newcomer,
            ("", Some(instance_id)) => match self.members.with_instance_id(instance_id) {
                Some(member) => Joiner::Restarted(member.id.clone()),
                None => Joiner::Newcomer,
            },
            (id, None) if self.pending.contains(id) => Joiner::Pending(id.into()),
            (id, instance_id) => Joiner::Member(self.members.identify(id, instance_id)?.id.clone()),
        })
    }

    fn has_room_for(&self, joiner: &Joiner, max_size: usize) -> bool {
        let seat = match joiner {
            Joiner::Stranger if self.pending.len() >= max_size.max(MIN_PENDING_LIMIT) => return false,
            Joiner::Stranger | Joiner::Newcomer | Joiner::Pending(_) => None,
            Joiner::Member(id) | Joiner::Restarted(id) => Some(id),
        };
        match &self.state {
            // Seats go to the first to rejoin, which is how a group shrinks to a lowered limit.
            State::PreparingRebalance(JoinPhase { waiting, .. }) => {
                waiting.len() < max_size || seat.is_some_and(|id| waiting.contains_key(id))
            }
            _ => self.members.len() < max_size || seat.is_some(),
        }
    }

    /// Answers or parks a request that was admitted.
    pub(crate) fn join(&mut self, step: &mut Step, joiner: Joiner, join: Join, random: &mut Rng) {
        match joiner {
            Joiner::Stranger => self.give_id(step, join.member(join.new_id(random)), join),
            Joiner::Newcomer => self.add(step, join.member(join.new_id(random)), join),
            Joiner::Pending(id) => self.add(step, join.member(id), join),
            Joiner::Member(id) => self.rejoin(step, join.member(id), join),
            Joiner::Restarted(old_id) => {
                self.take_over(step, &old_id, join.member(join.new_id(random)), join)
            }
        }
    }

    fn give_id(&mut self, step: &mut Step, member: Member, join: Join) {
        self.pending.set(&member.id, step.now.instant + member.session_timeout);
        join.waiter.refuse(step, &member.id, ResponseError::MemberIdRequired);
    }

    fn add(&mut self, step: &mut Step, member: Member, join: Join) {
        let id = member.id.clone();
        if self.members.is_empty() {
            self.protocol_type = join.request.protocol_type.as_str().into();
        }
        if let State::PreparingRebalance(JoinPhase { initial_delay: Some(delay), .. }) = &mut self.state {
            delay.saw_newcomer = true;
        }
        self.pending.cancel(&id);
        self.members.insert(member);
        self.park(step, &id, join, Cause::Joined);
        self.sessions.set(&id, step.now.instant + NEWCOMER_TIMEOUT);
        self.complete_join_if_all_are_in(step);
    }

    fn rejoin(&mut self, step: &mut Step, member: Member, join: Join) {
        let id = member.id.clone();
        let is_unchanged = self.members.get(&id).is_some_and(|known| known.protocols == member.protocols);
        let only_missed_the_answer = match self.state {
            State::CompletingRebalance { .. } => is_unchanged,
            // A leader joins again to assign anew, as when a topic has gained partitions.
            State::Stable => is_unchanged && !self.members.is_leader(&id),
            State::Empty { .. } | State::PreparingRebalance(_) => false,
        };
        if only_missed_the_answer {
            self.renew_session(step, &id);
            return join.waiter.answer(step, self.join_response(&id));
        }
        self.members.replace(&id, member);
        self.park(step, &id, join, Cause::Rejoined);
        self.complete_join_if_all_are_in(step);
    }

    /// Puts a static member's new client in the place of the old one.
    fn take_over(&mut self, step: &mut Step, old_id: &str, member: Member, join: Join) {
        let id = member.id.clone();
        let replaced = self.members.replace(old_id, member);
        if matches!(self.state, State::Stable) && self.members.vote_on_protocol() == self.protocol {
            return self.take_over_in_place(step, replaced, &id, join);
        }
        // Even a completing rebalance starts over, since its leader is assigning to the old id.
        self.release(step, old_id, ResponseError::FencedInstanceId);
        self.park(step, &id, join, Cause::Restarted);
        self.complete_join_if_all_are_in(step);
    }

    /// The other members notice nothing.
    fn take_over_in_place(&mut self, step: &mut Step, replaced: Member, id: &MemberId, join: Join) {
        if self.store(step).is_err() {
            self.members.replace(id, replaced);
            return join.refuse(step, ResponseError::UnknownServerError);
        }
        tracing::info!("Group {:?}: the static member {:?} is now {id:?}", self.id, replaced.id);
        if let Some(deadline) = self.unsynced.cancel(&replaced.id) {
            self.unsynced.set(id, deadline);
        }
        self.sessions.cancel(&replaced.id);
        self.renew_session(step, id);

        // A stable group would ignore a new assignment, so a leader is told to make none. One that is too
        // old to be told so is left to believe that it follows.
        let mut response = self.join_response(id);
        if self.members.is_leader(id) {
            if join.caller.version >= SKIP_ASSIGNMENT_VERSION {
                response.skip_assignment = true;
            } else {
                response.leader = to_wire(&replaced.id);
                response.members.clear();
            }
        }
        join.waiter.answer(step, response);
    }

    /// Holds the request until the next generation.
    fn park(&mut self, step: &mut Step, id: &MemberId, join: Join, cause: Cause) {
        let phase = self.prepare_rebalance(step, cause, id, join.request.reason.as_deref());
        match phase.waiting.insert(id.clone(), join.waiter) {
            // The client has given up on that one, and most likely on its connection.
            Some(earlier) => earlier.refuse(step, id, ResponseError::RebalanceInProgress),
            None => drop(self.sessions.cancel(id)),
        }
    }
}
