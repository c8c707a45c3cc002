//! Reading a partition for consumers and coordinators.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_cluster::replica::{EpochEnd, Position};
use ottla_protocol::{LeaderEpoch, NodeId, Offset};
use ottla_storage::{FileSlice, Log, ReadPlan};

use super::{Interest, Partition, Replica, Role};

/// The range of offsets that consumers can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Watermarks {
    pub start: Offset,
    /// The last stable offset, where reading ends under `read_committed`.
    pub stable: Offset,
    pub high: Offset,
    /// How far every replica has compacted. Only followers are told: for others it is 0.
    pub cleaned_by_all: Offset,
    /// Where the records begin whose ids suppress duplicates. Only followers are told this too.
    pub window_start: Offset,
}

/// What decides where a consumer reads.
#[derive(Default)]
pub(crate) struct Consumer {
    pub reads_committed: bool,
    pub may_read_followers: bool,
    /// The brokers in its rack, unless this is one of them.
    pub nearby: Vec<NodeId>,
}

/// What a fetch would get from an offset on.
pub(crate) struct Look {
    pub watermarks: Watermarks,
    pub records: Option<ReadPlan>,
    pub redirect: Option<Redirect>,
    pub is_throttled: bool,
    pub wants_in_sync_change: bool,
}

/// Why a fetch should ask otherwise.
#[derive(Clone, Copy)]
pub(crate) enum Redirect {
    /// It has read what the log does not hold. They agree no further than this epoch and its end.
    Diverged(EpochEnd),
    /// This follower is nearer.
    Replica(NodeId),
}

impl Partition {
    /// Looks at the committed records from an offset on. The interest hears of the next change.
    pub(crate) fn look(
        &self,
        consumer: &Consumer,
        position: Position,
        interest: &Arc<Interest>,
    ) -> Result<Look, ResponseError> {
        self.inspect(|replica| {
            replica.role.check_epoch(position.leader_epoch)?;
            let look = match &replica.role {
                Role::Leader { leadership, .. } => replica.show(
                    consumer,
                    position,
                    leadership.read_replica(&consumer.nearby, position.offset),
                )?,
                Role::Follower(following) if following.is_in_sync && consumer.may_read_followers => {
                    // Only the leader can say that a position is wrong.
                    let look =
                        replica.show(consumer, position, None).ok().filter(|look| look.redirect.is_none());
                    look.ok_or(ResponseError::NotLeaderOrFollower)?
                }
                _ => return Err(ResponseError::NotLeaderOrFollower),
            };
            replica.waiters.consumers.add(interest);
            Ok(look)
        })
    }

    /// Plans a read that goes on to the log's end, committed or not, for a coordinator that is loading.
    pub(crate) fn plan_load(
        &self,
        from: Offset,
        expected: LeaderEpoch,
    ) -> Result<Option<ReadPlan>, ResponseError> {
        self.inspect(|replica| {
            replica.role.lead(expected)?;
            replica.plan_read(from.max(replica.log.start_offset()), replica.log.end_offset())
        })
    }

    /// Fails unless this node leads.
    pub(crate) fn leaders_watermarks(&self) -> Result<Watermarks, ResponseError> {
        self.inspect(|replica| {
            replica.role.lead(LeaderEpoch::NONE)?;
            Ok(replica.watermarks())
        })
    }

    /// Reads a slice of this partition into memory.
    pub(crate) fn copy(&self, slice: &FileSlice) -> Result<Vec<u8>, ResponseError> {
        slice.read().map_err(|error| {
            self.directory().warnings.warn(format_args!("Cannot read partition {}: {error}", self.name));
            ResponseError::KafkaStorageError
        })
    }
}

impl Replica {
    fn show(
        &self,
        consumer: &Consumer,
        position: Position,
        nearer: Option<NodeId>,
    ) -> Result<Look, ResponseError> {
        let names_epoch = position.last_epoch != LeaderEpoch::NONE;
        let diverged = if names_epoch { self.divergence(position, Log::end_of_epoch)? } else { None };
        match diverged.map(Redirect::Diverged).or(nearer.map(Redirect::Replica)) {
            None => Ok(self.look_at(self.plan_for(consumer, position.offset)?)),
            redirect => Ok(Look { redirect, ..self.look_at(None) }),
        }
    }

    fn plan_for(&self, consumer: &Consumer, from: Offset) -> Result<Option<ReadPlan>, ResponseError> {
        if !consumer.reads_committed {
            return self.plan_read(from, self.high_watermark);
        }
        self.log.plan_committed_read(from, self.high_watermark).map_err(|_| ResponseError::OffsetOutOfRange)
    }

    pub(super) fn look_at(&self, records: Option<ReadPlan>) -> Look {
        let watermarks = self.watermarks();
        Look { watermarks, records, redirect: None, is_throttled: false, wants_in_sync_change: false }
    }

    /// Fails if the position is in an epoch that this log has not reached.
    pub(super) fn divergence(
        &self,
        position: Position,
        end_of: fn(&Log, LeaderEpoch) -> Option<(LeaderEpoch, Offset)>,
    ) -> Result<Option<EpochEnd>, ResponseError> {
        if position.offset < self.log.start_offset() {
            return Ok(None);
        }
        let closest = end_of(&self.log, position.last_epoch).map(|(epoch, end)| EpochEnd { epoch, end });
        if closest.is_none() && position.last_epoch != LeaderEpoch::NONE {
            return Err(ResponseError::OffsetOutOfRange);
        }
        Ok(position.divergence(closest, self.log.end_offset()))
    }

    pub(super) fn plan_read(&self, from: Offset, up_to: Offset) -> Result<Option<ReadPlan>, ResponseError> {
        self.log.plan_read(from, up_to).map_err(|_| ResponseError::OffsetOutOfRange)
    }
}
