//! Refusals at a limit. Their responses have no room for a message, so the log names the setting.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use ottla_cluster::image::OFFSETS_TOPIC;

use super::GroupShard;
use crate::Step;
use crate::text::is_storable;
use crate::warnings::Warnings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Limit {
    Groups,
    Members,
    MemberBytes,
    BatchBytes,
}

#[derive(Debug, Default)]
pub(super) struct Refusals {
    warnings: BTreeMap<Limit, Warnings>,
}

impl Refusals {
    pub(super) fn warn(&mut self, step: &Step, group_id: &str, limit: Limit) {
        if !self.warnings.entry(limit).or_default().take_turn(step.now.instant) {
            return;
        }
        match limit {
            Limit::Groups => tracing::warn!(
                "Refused to create the group {group_id:?}: its partition of {OFFSETS_TOPIC} has reached {} \
                 groups; delete unused groups or raise ottla.max.groups.per.partition",
                step.settings.max_groups_per_partition,
            ),
            Limit::Members => tracing::warn!(
                "Refused a member of the group {group_id:?}: too many have joined or are joining; \
                 run fewer or raise group.max.size, which is {}",
                step.settings.max_size,
            ),
            Limit::MemberBytes => tracing::warn!(
                "Refused a member of the group {group_id:?}: with it, the members and their subscriptions \
                 would take more than {} bytes; raise max.message.bytes on {OFFSETS_TOPIC}",
                step.max_batch_bytes,
            ),
            Limit::BatchBytes => tracing::warn!(
                "Refused a request of the group {group_id:?}: its records take more than {} bytes; raise \
                 max.message.bytes on {OFFSETS_TOPIC}",
                step.max_batch_bytes,
            ),
        }
    }
}

impl GroupShard {
    pub(super) fn admit_new_group(&mut self, step: &Step, group_id: &str) -> Result<(), ResponseError> {
        if !is_storable(group_id) {
            return Err(ResponseError::InvalidGroupId);
        }
        if self.groups.len() >= step.settings.max_groups_per_partition {
            self.refusals.warn(step, group_id, Limit::Groups);
            return Err(ResponseError::PolicyViolation);
        }
        Ok(())
    }
}

/// The empty id may hold offsets, for the sake of old clients that have it as their default, but no members.
pub(super) fn check_named(group_id: &str) -> Result<(), ResponseError> {
    if group_id.is_empty() { Err(ResponseError::InvalidGroupId) } else { Ok(()) }
}
