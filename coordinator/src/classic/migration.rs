//! Classic members as a consumer group sees them, and a classic group's part in changing to one and back.

use std::mem;
use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_protocol::wire::{ConsumerSubscription, NamedPartitions};

use super::member::Member;
use super::rebalance::Cause;
use super::{CONSUMER, ClassicGroup, State};
use crate::Step;
use crate::records::{ClassicDetails, MemberDetails};

/// A member whose metadata is a consumer's subscription.
pub(crate) struct Consumer<'a> {
    pub id: &'a str,
    pub details: MemberDetails,
    /// What it held when it last joined, if it rebalances cooperatively.
    pub owned: NamedPartitions,
    /// From the last generation that had one.
    pub assignment: &'a [u8],
}

impl Member {
    pub(super) fn as_consumer(&self) -> Option<(MemberDetails, ConsumerSubscription)> {
        let mut subscription = ConsumerSubscription::read(&self.protocols.first()?.metadata)?;
        let protocols = self.protocols.iter().map(|offer| (offer.name.to_string(), offer.metadata.clone()));
        let details = MemberDetails {
            instance_id: self.instance_id.as_deref().map(str::to_owned),
            rack: subscription.rack.take(),
            client_id: self.client_id.to_string(),
            client_host: self.client_host.to_string(),
            topics: Arc::new(subscription.topics.drain(..).collect()),
            pattern: None,
            rebalance_timeout: self.rebalance_timeout,
            assignor: None,
            classic: Some(ClassicDetails {
                session_timeout: self.session_timeout,
                protocols: protocols.collect(),
            }),
        };
        Some((details, subscription))
    }
}

impl ClassicGroup {
    pub(crate) fn generation(&self) -> i32 {
        self.generation
    }

    pub(crate) fn protocol(&self) -> Option<&str> {
        self.protocol.as_deref()
    }

    /// None unless every member is a consumer.
    pub(crate) fn consumers(&self) -> Option<Vec<Consumer<'_>>> {
        let consumers = self.members.iter().map(|member| {
            let (details, subscription) =
                member.as_consumer().filter(|_| &*self.protocol_type == CONSUMER)?;
            Some(Consumer {
                id: &member.id,
                details,
                owned: subscription.owned,
                assignment: &member.assignment,
            })
        });
        consumers.collect()
    }

    /// Sends away the parked requests of a group that is about to be replaced. Their clients join again.
    pub(crate) fn dissolve(&mut self, step: &mut Step) {
        self.refuse_syncs(step, ResponseError::RebalanceInProgress);
        if let State::PreparingRebalance(phase) = &mut self.state {
            for (id, waiter) in mem::take(&mut phase.waiting) {
                waiter.refuse(step, &id, ResponseError::RebalanceInProgress);
            }
        }
    }

    /// After a downgrade. The leader does not know yet that it is, and must watch the topics from now on.
    pub(crate) fn tell_leader(&mut self, step: &mut Step) {
        let leader = self.members.leader().unwrap_or_default().to_owned();
        self.rebalance(step, Cause::Downgraded, &leader, None);
    }
}
