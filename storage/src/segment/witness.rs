//! What recovery knows beside a batch's own bytes, to judge the fields that its checksum does not cover.

use ottla_protocol::batch::BatchHeader;
use ottla_protocol::{LeaderEpoch, Offset};

/// A follower's log may be ahead of all else that its node knows, but not by this many elections.
pub const MAX_EPOCH_LEAP: i32 = 1000;

#[derive(Clone, Copy)]
pub(crate) struct Witness {
    /// The offsets before this are known to have been used, so a leap that stays below it needs no proof.
    pub reached: Offset,
    pub recovery_point: Offset,
    /// Damage at the file's end stands for the offsets before this.
    pub damaged_end: Offset,
    /// The latest epoch at the checkpoint. No batch before the recovery point has a later one.
    pub checkpointed_epoch: Option<LeaderEpoch>,
    /// That of the batch before.
    pub previous_epoch: Option<LeaderEpoch>,
}

impl Witness {
    /// For a batch whose epoch differs from the previous one's. `next` is that of the batch after it.
    pub(super) fn believes_new_epoch(&self, header: &BatchHeader, next: Option<LeaderEpoch>) -> bool {
        let epoch = header.leader_epoch;
        if next == Some(epoch) {
            return true;
        }
        let is_checkpointed = header.base_offset < self.recovery_point;
        if Some(epoch) < self.previous_epoch
            || is_checkpointed && self.checkpointed_epoch.is_some_and(|latest| epoch > latest)
        {
            return false;
        }
        // A next epoch that falls even below the previous one is itself the damaged one.
        if let Some(next) = next.filter(|_| next >= self.previous_epoch) {
            return next > epoch;
        }
        let known = self.previous_epoch.max(self.checkpointed_epoch);
        known.is_none_or(|known| epoch.0 <= known.0.saturating_add(MAX_EPOCH_LEAP))
    }
}
