//! Heartbeats, and what happens when a deadline passes without one.

use std::iter;
use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::HeartbeatRequest;

use super::member::MemberId;
use super::rebalance::Cause;
use super::{ClassicGroup, State};
use crate::Step;

impl ClassicGroup {
    pub(crate) fn heartbeat(&mut self, step: &Step, request: &HeartbeatRequest) -> Result<(), ResponseError> {
        let id = self.current_member(
            &request.member_id,
            request.group_instance_id.as_ref(),
            request.generation_id,
        )?;
        self.renew_session(step, &id);
        match self.state {
            State::PreparingRebalance(_) => Err(ResponseError::RebalanceInProgress),
            _ => Ok(()),
        }
    }

    pub(super) fn renew_session(&mut self, step: &Step, id: &str) {
        if let Some(member) = self.members.get(id)
            && !self.is_waiting(id)
        {
            self.sessions.set(&member.id, step.now.instant + member.session_timeout);
        }
    }

    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        let join_deadline = match &self.state {
            State::PreparingRebalance(phase) => Some(phase.deadline),
            _ => None,
        };
        let deadlines =
            [join_deadline, self.sessions.earliest(), self.pending.earliest(), self.unsynced.earliest()];
        deadlines.into_iter().flatten().min()
    }

    pub(crate) fn on_deadline(&mut self, step: &mut Step) {
        let now = step.now.instant;
        while self.pending.pop_due(now).is_some() {}
        // Taken first, because the rebalance that the first of them causes would excuse the others.
        let unsynced: Vec<_> = iter::from_fn(|| self.unsynced.pop_due(now)).collect();
        for id in unsynced {
            self.expel(step, &id, Cause::MissedSync);
        }
        while let Some(id) = self.sessions.pop_due(now) {
            self.expel(step, &id, Cause::MissedHeartbeats);
        }
        self.complete_join_if_all_are_in(step);
        self.complete_join_if_due(step);
    }

    fn expel(&mut self, step: &mut Step, id: &MemberId, cause: Cause) {
        if matches!(self.state, State::PreparingRebalance(_)) {
            tracing::info!("Group {:?} drops {id:?}, which {cause}", self.id);
        }
        self.remove(step, id);
        self.prepare_rebalance(step, cause, id, None);
    }
}
