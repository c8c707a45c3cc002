//! A classic group's way into the log and back.
//!
//! Its record is a picture of the live group, not a change to it. So it is replayed only at a load: the
//! live group knows more, such as the protocols that lost the vote.

use std::sync::Arc;

use bytes::Bytes;
use ottla_cluster::image::OFFSETS_TOPIC;

use super::member::{Member, Protocol};
use super::rebalance::Cause;
use super::{ClassicGroup, State};
use crate::Step;
use crate::batching::{self, TooLarge};
use crate::records::{Record, StoredGroup, StoredMember};

impl ClassicGroup {
    pub(super) fn store(&self, step: &mut Step) -> Result<(), TooLarge> {
        let stored = StoredGroup {
            protocol_type: &self.protocol_type,
            generation: self.generation,
            protocol: self.protocol.as_deref(),
            leader: self.members.leader(),
            stored_at: step.now.wall,
            members: self.members.iter().map(|member| self.stored_member(member)).collect(),
        };
        let record = Record::Group(&self.id, Some(stored)).encode();
        let batch = batching::together([record], step.max_batch_bytes).inspect_err(|_| {
            tracing::warn!(
                "Group {:?} cannot be stored: its {} members with their subscriptions and assignments \
                 take more than {} bytes; raise max.message.bytes on {OFFSETS_TOPIC}",
                self.id,
                self.members.len(),
                step.max_batch_bytes,
            );
        })?;
        step.batches.push(batch);
        Ok(())
    }

    fn stored_member<'a>(&self, member: &'a Member) -> StoredMember<'a> {
        StoredMember {
            id: &member.id,
            instance_id: member.instance_id.as_deref(),
            client_id: &member.client_id,
            client_host: &member.client_host,
            rebalance_timeout: member.rebalance_timeout,
            session_timeout: member.session_timeout,
            subscription: member.metadata(self.protocol.as_deref()).map_or(&[], |metadata| metadata),
            assignment: &member.assignment,
        }
    }

    /// Becomes the group of the record. No timer runs until [`Self::resume`].
    pub(crate) fn restore(&mut self, stored: &StoredGroup) {
        *self = Self {
            state: if stored.members.is_empty() {
                State::Empty { since: stored.stored_at }
            } else {
                State::Stable
            },
            protocol_type: stored.protocol_type.into(),
            generation: stored.generation,
            protocol: stored.protocol.map(Arc::from),
            ..Self::new(self.id.clone())
        };
        for member in &stored.members {
            self.members.insert(restored_member(member, stored.protocol.unwrap_or_default()));
        }
        if let Some(leader) = stored.leader {
            self.members.elect(leader);
        }
    }

    /// Gives each member a whole session to find its new coordinator.
    pub(crate) fn resume(&mut self, step: &mut Step) {
        for member in self.members.iter() {
            self.sessions.set(&member.id, step.now.instant + member.session_timeout);
        }
        if self.members.len() > step.settings.max_size {
            let leader = self.members.leader().unwrap_or_default().to_owned();
            self.rebalance(step, Cause::LeadsTooMany, &leader, None);
        }
    }
}

fn restored_member(stored: &StoredMember, protocol: &str) -> Member {
    Member {
        id: stored.id.into(),
        instance_id: stored.instance_id.map(Arc::from),
        client_id: stored.client_id.into(),
        client_host: stored.client_host.into(),
        rebalance_timeout: stored.rebalance_timeout,
        session_timeout: stored.session_timeout,
        protocols: vec![Protocol::new(protocol, stored.subscription)],
        assignment: Bytes::copy_from_slice(stored.assignment),
    }
}
