//! What goes without being asked for: old offsets, abandoned groups, and the offsets of deleted topics.

use kafka_protocol::ResponseError;

use super::{Group, GroupShard};
use crate::batching::{REMOVAL_PAUSE, Tombstones};
use crate::{StateRecord, Step};

impl GroupShard {
    /// Drops the offsets of every topic that the step's image no longer has, in later steps if they are many.
    pub fn on_topics_deleted(&mut self, step: &mut Step) {
        let orphans = self.groups.iter().flat_map(|(id, group)| group.offsets.delete_orphans(id, step.image));
        let tombstones: Tombstones = orphans.collect();
        self.next_orphan_removal = (!tombstones.are_all).then(|| step.now.instant + REMOVAL_PAUSE);
        self.write_tombstones(step, tombstones.records);
    }

    pub(super) fn expire(&mut self, step: &mut Step) {
        let expired = self.groups.iter().filter_map(|(id, group)| group.delete_expired(id, step));
        let Tombstones { records, are_all } = expired.flatten().collect();
        if !records.is_empty() {
            let count = records.len();
            tracing::info!("Removed {count} expired offsets and empty groups (offsets.retention.minutes)");
        }
        self.next_expiry = (!are_all).then(|| step.now.instant + REMOVAL_PAUSE);
        self.write_tombstones(step, records);
    }

    /// For a request, which is answered only once all is gone. Its client is told to ask again for the rest.
    pub(super) fn remove_on_request(
        &mut self,
        step: &mut Step,
        tombstones: Tombstones,
    ) -> Result<(), ResponseError> {
        self.write_tombstones(step, tombstones.records);
        if tombstones.are_all { Ok(()) } else { Err(ResponseError::CoordinatorLoadInProgress) }
    }
}

impl Group {
    /// The group itself goes last, if nothing is left of it.
    fn delete_expired(&self, id: &str, step: &Step) -> Option<impl Iterator<Item = StateRecord>> {
        let retention = self.membership.retention(step)?;
        let expired =
            self.offsets.delete_expired(id, retention, step.settings.offsets_retention, step.now.wall);
        let nothing_is_left = expired.len() == self.offsets.len() && self.membership.is_abandoned();
        Some(expired.chain(if nothing_is_left { self.membership.tombstones() } else { Vec::new() }))
    }
}
