//! Where a follower stands, how its leader judges that, and what the follower does with the answer.

use ottla_protocol::batch::batches;
use ottla_protocol::{LeaderEpoch, NodeId, Offset};

use crate::image::Partition;

/// An epoch of some log, and the offset after its last record there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EpochEnd {
    pub epoch: LeaderEpoch,
    pub end: Offset,
}

/// What a follower asks with. An answer counts only while all of this still holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub leader_epoch: LeaderEpoch,
    pub offset: Offset,
    /// The epoch of the record before `offset`, or `LeaderEpoch::NONE` if the log has none.
    pub last_epoch: LeaderEpoch,
}

/// A leader's answer for one partition.
#[derive(Clone, Copy, Debug)]
pub enum Reply<'a> {
    Diverged(EpochEnd),
    Agreed { start: Offset, records: &'a [u8] },
}

/// What a follower does to its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reaction<'a> {
    /// Cut at this offset, and ask again.
    Truncate(Offset),
    /// Empty the log, and go on at this offset with these records.
    Restart(Offset, &'a [u8]),
    Append(&'a [u8]),
}

impl Position {
    /// Where the leader's log parts from the follower's, if it does. `closest` is the leader's latest epoch up to
    /// the follower's last.
    pub fn divergence(&self, closest: Option<EpochEnd>, leader_end: Offset) -> Option<EpochEnd> {
        match closest {
            Some(closest) => {
                (closest.epoch < self.last_epoch || closest.end < self.offset).then_some(closest)
            }
            None => {
                (leader_end < self.offset).then_some(EpochEnd { epoch: LeaderEpoch::NONE, end: leader_end })
            }
        }
    }

    /// `end_of` tells where the follower's own latest epoch up to a given one ends.
    pub fn react<'a>(
        &self,
        reply: Reply<'a>,
        end_of: impl FnOnce(LeaderEpoch) -> Option<Offset>,
    ) -> Reaction<'a> {
        let (start, records) = match reply {
            Reply::Agreed { start, records } => (start, self.without_newer_epochs(records)),
            Reply::Diverged(leaders) => {
                let own_end = end_of(leaders.epoch).unwrap_or(self.offset);
                return Reaction::Truncate(leaders.end.min(own_end).min(self.offset));
            }
        };
        match batches(records).flatten().next().map(|first| first.header().base_offset) {
            _ if self.offset < start => Reaction::Restart(start, &[]),
            // DeleteRecords can put a log's start inside a batch, and a batch is copied whole.
            Some(base) if base < self.offset && self.last_epoch == LeaderEpoch::NONE => {
                Reaction::Restart(base, records)
            }
            _ => Reaction::Append(records),
        }
    }

    /// The check for divergence said nothing of what a later leader wrote.
    fn without_newer_epochs<'a>(&self, records: &'a [u8]) -> &'a [u8] {
        let mut len = 0;
        for batch in batches(records).flatten() {
            if batch.header().leader_epoch > self.leader_epoch {
                return &records[..len];
            }
            len += batch.header().size();
        }
        records
    }
}

/// Whether a damaged replica may cut its log to copy it again: only if the partition does not count on it.
pub fn may_copy_again(replica: NodeId, state: &Partition, min_in_sync: usize) -> bool {
    let is_electable =
        [&state.in_sync, &state.eligible, &state.last_known].iter().any(|it| it.contains(&replica));
    !is_electable || state.in_sync.iter().filter(|&&id| id != replica).count() >= min_in_sync
}
