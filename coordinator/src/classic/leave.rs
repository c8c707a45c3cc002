//! LeaveGroup, and what every departure has in common.

use kafka_protocol::ResponseError;

use super::rebalance::Cause;
use super::{ClassicGroup, State};
use crate::Step;

/// One entry of a LeaveGroup request. An operator may name a static member by its instance id alone.
pub(crate) struct Leaver<'a> {
    pub member_id: &'a str,
    pub instance_id: Option<&'a str>,
    pub reason: Option<&'a str>,
}

impl ClassicGroup {
    /// However many leave, there is one rebalance.
    pub(crate) fn leave(&mut self, step: &mut Step, leavers: &[Leaver]) -> Vec<Result<(), ResponseError>> {
        let results = leavers.iter().map(|leaver| self.let_go(step, leaver)).collect();
        self.complete_join_if_all_are_in(step);
        results
    }

    fn let_go(&mut self, step: &mut Step, leaver: &Leaver) -> Result<(), ResponseError> {
        if self.pending.cancel(leaver.member_id).is_some() {
            return Ok(());
        }
        let member = match (leaver.member_id, leaver.instance_id) {
            ("", Some(instance_id)) => {
                self.members.with_instance_id(instance_id).ok_or(ResponseError::UnknownMemberId)?
            }
            (id, instance_id) => self.members.identify(id, instance_id)?,
        };
        let id = member.id.clone();
        self.remove(step, &id);
        self.prepare_rebalance(step, Cause::Left, &id, leaver.reason);
        Ok(())
    }

    /// Forgets a member or a pending id. The caller sees to the rebalance.
    pub(super) fn remove(&mut self, step: &mut Step, id: &str) {
        self.release(step, id, ResponseError::UnknownMemberId);
        self.members.remove(id);
    }

    /// Stops an id's timers, and answers the request that is parked under it.
    pub(super) fn release(&mut self, step: &mut Step, id: &str, error: ResponseError) {
        self.sessions.cancel(id);
        self.pending.cancel(id);
        self.unsynced.cancel(id);
        match &mut self.state {
            State::PreparingRebalance(phase) => {
                if let Some(waiter) = phase.waiting.remove(id) {
                    waiter.refuse(step, if error == ResponseError::UnknownMemberId { "" } else { id }, error);
                }
            }
            State::CompletingRebalance { waiting } => {
                if let Some(waiter) = waiting.remove(id) {
                    waiter.refuse(step, error);
                }
            }
            State::Empty { .. } | State::Stable => {}
        }
    }
}
