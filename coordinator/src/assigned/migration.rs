//! A classic group becomes a consumer group, and the reverse, while its members go on reading.
//!
//! Either is one batch of records, which deletes the one form and writes the other.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_protocol::Timestamp;
use ottla_protocol::wire::read_assignment;

use super::classic_members::by_id;
use super::{AssignedGroup, FIRST_EPOCH, Member, MemberId, Refusal};
use crate::classic::{CONSUMER, ClassicGroup, Consumer};
use crate::records::{
    Entry, GroupEpoch, Held, Kind, MemberState, Partitions, Record, Standing, StoredGroup, StoredMember,
    TargetEpoch,
};
use crate::{StateRecord, Step};

/// What some clients put into these assignors' assignments only helps the next leader. Any other assignor's
/// data may mean something to the application, and partitions cannot stand for it.
const STOCK_ASSIGNORS: [&str; 4] = ["range", "roundrobin", "sticky", "cooperative-sticky"];

impl AssignedGroup {
    /// The records of the consumer group in which these members hold what they do now.
    pub(crate) fn upgrade(step: &Step, classic: &ClassicGroup) -> Result<Vec<StateRecord>, Refusal> {
        let refuse = |reason: &str| {
            let message = format!(
                "The classic group cannot change to the consumer protocol while it has members: {reason}."
            );
            Refusal::new(ResponseError::GroupIdNotFound, message)
        };
        if !step.settings.consumer_protocol.may_upgrade {
            return Err(refuse("group.consumer.migration.policy forbids it"));
        }
        let members = classic.consumers().ok_or_else(|| refuse("they are not consumers"))?;
        if members.len() >= step.settings.consumers.max_size {
            return Err(refuse("group.consumer.max.size leaves no room for another"));
        }
        let assignments =
            members.iter().map(|member| assigned(step, classic, member)).collect::<Option<Vec<_>>>();
        let assignments =
            assignments.ok_or_else(|| refuse("their assignor keeps data of its own in assignments"))?;
        let all_assigned: Partitions = assignments.iter().flatten().copied().collect();

        let epoch = classic.generation().max(FIRST_EPOCH);
        let mut entries = vec![
            Entry::Group(Some(GroupEpoch { epoch, topics_hash: 0 })),
            Entry::TargetEpoch(Some(TargetEpoch { epoch, assigned_at: Timestamp(0) })),
        ];
        for (member, assigned) in members.iter().zip(assignments) {
            // Between the two rounds of a cooperative rebalance, it may still read what is assigned to nobody.
            let revoking = &by_id(step.image, &member.owned) - &all_assigned;
            entries.extend([
                Entry::Member(member.id, Some(member.details.clone())),
                Entry::Standing(member.id, Some(standing(epoch, &assigned, &revoking))),
                Entry::Target(member.id, Some(assigned)),
            ]);
        }
        let group = Self::new(Arc::clone(classic.id()), Kind::Consumer);
        let records = entries.into_iter().map(|entry| group.record(entry));
        Ok([Record::Group(classic.id(), None).encode()].into_iter().chain(records).collect())
    }

    /// The records of the classic group, once only classic members are left and they have come to rest. They
    /// are all of one generation then, so none loses its partitions or has a commit refused.
    pub(crate) fn downgrade(&self, step: &Step) -> Option<impl Iterator<Item = StateRecord>> {
        let is_due = step.settings.consumer_protocol.may_downgrade
            && self.members.len() <= step.settings.max_size
            && self.ultimatums.is_empty()
            && self.members.values().all(|member| member.details.classic.is_some())
            && self.is_stable();
        let (leader, first) = self.members.first_key_value().filter(|_| is_due)?;
        let offers = &first.details.classic.as_ref()?.protocols;
        let protocol = self.common_protocol(offers.iter().map(|(name, _)| name.as_str()))?;
        let assignments: Vec<_> =
            self.members.values().map(|it| it.classic_assignment(step.image, protocol)).collect();
        let members = self
            .members
            .iter()
            .zip(&assignments)
            .map(|(member, assignment)| stored(member, protocol, assignment));
        let classic = StoredGroup {
            protocol_type: CONSUMER,
            generation: self.target.epoch,
            protocol: Some(protocol),
            leader: Some(leader),
            stored_at: step.now.wall,
            members: members.collect::<Option<_>>()?,
        };
        Some(self.tombstones().chain([Record::Group(&self.id, Some(classic)).encode()]))
    }
}

fn assigned(step: &Step, classic: &ClassicGroup, member: &Consumer) -> Option<Partitions> {
    if member.assignment.is_empty() {
        return Some(Partitions::new());
    }
    let (named, user_data) = read_assignment(member.assignment)?;
    let is_stock = classic.protocol().is_some_and(|protocol| STOCK_ASSIGNORS.contains(&protocol));
    (user_data.is_empty() || is_stock).then(|| by_id(step.image, &named))
}

fn standing(epoch: i32, assigned: &Partitions, revoking: &Partitions) -> Standing {
    let held = |partitions: &Partitions| partitions.iter().map(|&it| (it, epoch)).collect::<Held>();
    let state = if revoking.is_empty() { MemberState::Stable } else { MemberState::Revoking };
    Standing { epoch, previous_epoch: epoch, state, assigned: held(assigned), revoking: held(revoking) }
}

fn stored<'a>(
    (id, Member { details, .. }): (&'a MemberId, &'a Member),
    protocol: &str,
    assignment: &'a [u8],
) -> Option<StoredMember<'a>> {
    let classic = details.classic.as_ref()?;
    Some(StoredMember {
        id,
        instance_id: details.instance_id.as_deref(),
        client_id: &details.client_id,
        client_host: &details.client_host,
        rebalance_timeout: details.rebalance_timeout,
        session_timeout: classic.session_timeout,
        subscription: classic.metadata(protocol)?,
        assignment,
    })
}
