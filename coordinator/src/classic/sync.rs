//! SyncGroup: the leader's assignment is stored, then handed out.

use std::collections::BTreeMap;
use std::mem;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::SyncGroupRequest;

use super::member::MemberId;
use super::rebalance::Cause;
use super::{ClassicGroup, State, SyncWaiter};
use crate::Step;

impl ClassicGroup {
    pub(crate) fn sync(&mut self, step: &mut Step, waiter: SyncWaiter, request: &SyncGroupRequest) {
        let id = match self.check_sync(request) {
            Ok(id) => id,
            Err(error) => return waiter.refuse(step, error),
        };
        self.unsynced.cancel(&id);
        match &mut self.state {
            State::Empty { .. } | State::PreparingRebalance(_) => {
                waiter.refuse(step, ResponseError::RebalanceInProgress);
            }
            State::CompletingRebalance { waiting } => {
                if let Some(earlier) = waiting.insert(id.clone(), waiter) {
                    earlier.refuse(step, ResponseError::RebalanceInProgress);
                }
                self.sessions.cancel(&id);
                if self.members.is_leader(&id) {
                    self.assign(step, request);
                }
            }
            State::Stable => {
                self.renew_session(step, &id);
                waiter.answer(step, self.sync_response(&id));
            }
        }
    }

    fn check_sync(&self, request: &SyncGroupRequest) -> Result<MemberId, ResponseError> {
        let id = self.current_member(
            &request.member_id,
            request.group_instance_id.as_ref(),
            request.generation_id,
        )?;
        let differs =
            |theirs: Option<&str>, ours: Option<&str>| theirs.zip(ours).is_some_and(|(a, b)| a != b);
        if differs(request.protocol_type.as_deref(), Some(&self.protocol_type))
            || differs(request.protocol_name.as_deref(), self.protocol.as_deref())
        {
            return Err(ResponseError::InconsistentGroupProtocol);
        }
        Ok(id)
    }

    /// A member that the leader leaves out gets an empty assignment.
    fn assign(&mut self, step: &mut Step, request: &SyncGroupRequest) {
        let shares: BTreeMap<&str, &[u8]> =
            request.assignments.iter().map(|share| (share.member_id.as_str(), &*share.assignment)).collect();
        self.members.assign(|id| Bytes::copy_from_slice(shares.get(id).copied().unwrap_or_default()));
        if self.store(step).is_err() {
            self.members.assign(|_| Bytes::new());
            self.refuse_syncs(step, ResponseError::UnknownServerError);
            return self.rebalance(step, Cause::AssignedTooMuch, &request.member_id, None);
        }
        for (id, waiter) in self.unpark_syncs(step) {
            waiter.answer(step, self.sync_response(&id));
        }
        self.state = State::Stable;
        let (id, generation, members) = (&self.id, self.generation, self.members.len());
        tracing::info!(members, "Group {id:?} is stable at generation {generation}");
    }

    pub(super) fn refuse_syncs(&mut self, step: &mut Step, error: ResponseError) {
        for waiter in self.unpark_syncs(step).into_values() {
            waiter.refuse(step, error);
        }
    }

    fn unpark_syncs(&mut self, step: &Step) -> BTreeMap<MemberId, SyncWaiter> {
        let State::CompletingRebalance { waiting } = &mut self.state else { return BTreeMap::new() };
        let waiting = mem::take(waiting);
        for id in waiting.keys() {
            self.renew_session(step, id);
        }
        waiting
    }
}
