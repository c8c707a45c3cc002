//! A classic group's say over its offsets: who may commit them, and when they may go.

use std::collections::BTreeSet;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::OffsetCommitRequest;
use ottla_protocol::wire::subscribed_topics;

use super::{CONSUMER, ClassicGroup, State};
use crate::Step;
use crate::offsets::{Retention, Subscription};

impl ClassicGroup {
    /// A member's commit also counts as a heartbeat.
    pub(crate) fn admit_commit(
        &mut self,
        step: &Step,
        request: &OffsetCommitRequest,
    ) -> Result<(), ResponseError> {
        let generation = request.generation_id_or_member_epoch;
        // A tool, or a consumer that picks its own partitions.
        if generation < 0 && self.is_empty() {
            return Ok(());
        }
        let is_transactional = step.transaction.is_some();
        // Older producers cannot say whose offsets they commit.
        if is_transactional
            && generation < 0
            && request.member_id.is_empty()
            && request.group_instance_id.is_none()
        {
            return Ok(());
        }
        let id = self.current_member(&request.member_id, request.group_instance_id.as_ref(), generation)?;
        // A producer that commits says nothing of its consumer's health, and can do nothing about a rebalance.
        if is_transactional {
            return Ok(());
        }
        // The member knows its generation, but not yet which partitions are its own.
        if matches!(self.state, State::CompletingRebalance { .. }) {
            return Err(ResponseError::RebalanceInProgress);
        }
        self.renew_session(step, &id);
        Ok(())
    }

    /// None if the members are not consumers.
    pub(crate) fn subscription(&self) -> Option<Subscription> {
        (self.is_empty() || &*self.protocol_type == CONSUMER)
            .then(|| self.subscribed_topics().map_or(Subscription::Unknown, Subscription::Topics))
    }

    fn subscribed_topics(&self) -> Option<BTreeSet<String>> {
        let mut topics = BTreeSet::new();
        for member in self.members.iter() {
            // In a rebalance there may be no protocol yet, or a member that does not offer the last one.
            let favourite = member.protocols.first().map(|protocol| &protocol.metadata);
            topics.extend(subscribed_topics(member.metadata(self.protocol.as_deref()).or(favourite)?)?);
        }
        Some(topics)
    }

    /// None while no offset may expire.
    pub(crate) fn retention(&self) -> Option<Retention> {
        let has_had_members = !self.protocol_type.is_empty();
        let unused_since = match self.state {
            State::Empty { since } => has_had_members.then_some(since),
            State::Stable => None,
            State::PreparingRebalance(_) | State::CompletingRebalance { .. } => return None,
        };
        Some(Retention { subscription: self.subscription()?, unused_since })
    }
}
