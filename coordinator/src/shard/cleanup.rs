//! What goes without being asked for: old offsets, abandoned groups, and the offsets of deleted topics.

use super::GroupShard;
use crate::Step;
use crate::records::Record;

impl GroupShard {
    /// Drops the offsets of every topic that the step's image no longer has.
    pub fn on_topics_deleted(&mut self, step: &mut Step) {
        let orphans = self.groups.iter().flat_map(|(id, group)| group.offsets.delete_orphans(id, step.image));
        let tombstones = orphans.collect();
        self.write_tombstones(step, tombstones);
    }

    pub(super) fn expire(&mut self, step: &mut Step) {
        let mut tombstones = Vec::new();
        let (mut offsets, mut groups) = (0, 0);
        for (id, group) in &self.groups {
            let Some(retention) = group.membership.retention() else { continue };
            let expired =
                group.offsets.delete_expired(id, &retention, step.settings.offsets_retention, step.now.wall);
            let nothing_is_left = expired.len() == group.offsets.len() && group.membership.is_abandoned();
            offsets += expired.len();
            tombstones.extend(expired);
            if nothing_is_left {
                groups += 1;
                tombstones.push(Record::Group(id, None).encode());
            }
        }
        if !tombstones.is_empty() {
            tracing::info!(
                offsets,
                groups,
                "Removed expired offsets and empty groups (offsets.retention.minutes)"
            );
        }
        self.write_tombstones(step, tombstones);
    }
}
