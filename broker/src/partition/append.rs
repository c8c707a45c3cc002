//! Writing to a partition as its leader.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_protocol::batch::CheckedBatch;
use ottla_protocol::{LeaderEpoch, Offset, Timestamp};
use ottla_storage::{AppendError, Appended, OfferError};

use super::{Commit, Partition, Replica};

/// What an append's answer waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Acks {
    None,
    /// The leader's own log, as safe as the settings ask.
    Leader,
    /// The high watermark.
    All,
}

pub(crate) struct Written {
    pub appended: Appended,
    pub log_start: Offset,
    /// `None` if there is nothing to wait for.
    pub commit: Option<Commit>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum AppendFailure {
    #[error(transparent)]
    Unavailable(#[from] ResponseError),
    #[error(transparent)]
    Refused(#[from] AppendError),
    #[error(transparent)]
    Unfit(#[from] OfferError),
    #[error("The partition is still reading its ids from its log; retry")]
    Scanning,
}

impl AppendFailure {
    pub(crate) fn code(&self) -> ResponseError {
        match self {
            Self::Unavailable(code) => *code,
            Self::Refused(error) => error.code(),
            Self::Unfit(error) => error.code(),
            // Every producer retries after this, and knows that nothing was stored.
            Self::Scanning => ResponseError::NotEnoughReplicas,
        }
    }

    /// Whether the code is all that a client should hear. The broker's paths are no business of its.
    pub(crate) fn is_told_by_code(&self) -> bool {
        matches!(self, Self::Unavailable(_) | Self::Refused(AppendError::Storage(_)))
    }
}

impl Partition {
    /// Appends a batch, or finds where the same batch went before. `expected` may be `LeaderEpoch::NONE`.
    pub(crate) fn append(
        self: &Arc<Self>,
        batch: CheckedBatch,
        expected: LeaderEpoch,
        acks: Acks,
        now: Timestamp,
    ) -> Result<Written, AppendFailure> {
        self.write_as_leader(expected, acks, |replica, epoch| replica.append(batch, epoch, now))
    }

    pub(super) fn write_as_leader(
        self: &Arc<Self>,
        expected: LeaderEpoch,
        acks: Acks,
        write: impl FnOnce(&mut Replica, LeaderEpoch) -> Result<Appended, AppendFailure>,
    ) -> Result<Written, AppendFailure> {
        let written = self.change(|replica| {
            let epoch = replica.epoch_to_write_in(expected, acks)?;
            let appended = write(replica, epoch)?;
            self.note_append(replica, appended.rolled);
            let commit = replica.wait_for(acks, appended.next_offset);
            Ok(Written { appended, log_start: replica.log.start_offset(), commit })
        });
        if let Err(AppendFailure::Refused(AppendError::Storage(error))) = &written {
            self.directory().report(error);
        }
        written
    }

    /// Whether what the leader appends now can be committed.
    pub(crate) fn has_enough_in_sync(&self, expected: LeaderEpoch) -> Result<bool, ResponseError> {
        self.inspect(|replica| Ok(replica.role.lead(expected)?.has_enough_in_sync()))
    }

    /// The wait for all that has been appended so far, unless it is committed already.
    pub(crate) fn commit_so_far(&self, expected: LeaderEpoch) -> Result<Option<Commit>, ResponseError> {
        self.change(|replica| {
            let has_enough_in_sync = replica.role.lead(expected)?.has_enough_in_sync();
            if !has_enough_in_sync && replica.high_watermark < replica.log.end_offset() {
                return Err(ResponseError::NotEnoughReplicasAfterAppend);
            }
            Ok(replica.commit_of(replica.log.end_offset()))
        })
    }
}

impl Replica {
    pub(super) fn epoch_to_write_in(
        &mut self,
        expected: LeaderEpoch,
        acks: Acks,
    ) -> Result<LeaderEpoch, ResponseError> {
        let leadership = self.role.lead(expected)?;
        if acks == Acks::All && !leadership.has_enough_in_sync() {
            return Err(ResponseError::NotEnoughReplicas);
        }
        Ok(leadership.epoch())
    }

    pub(super) fn append(
        &mut self,
        mut batch: CheckedBatch,
        epoch: LeaderEpoch,
        now: Timestamp,
    ) -> Result<Appended, AppendFailure> {
        let appended = self.log.append(&mut batch, epoch, now)?;
        let header = batch.header();
        if header.is_transactional() && !appended.duplicate {
            self.guards.release(header.producer_id, ..=header.producer_epoch);
        }
        Ok(appended)
    }

    pub(super) fn wait_for(&mut self, acks: Acks, next_offset: Offset) -> Option<Commit> {
        match acks {
            Acks::None => None,
            Acks::Leader => self.sync_of(next_offset),
            Acks::All => self.commit_of(next_offset),
        }
    }

    fn sync_of(&mut self, next_offset: Offset) -> Option<Commit> {
        (next_offset > self.durable_end()).then(|| self.waiters.syncs.add(next_offset))
    }

    fn commit_of(&mut self, next_offset: Offset) -> Option<Commit> {
        self.advance_high_watermark();
        (next_offset > self.high_watermark).then(|| self.waiters.commits.add(next_offset))
    }
}
