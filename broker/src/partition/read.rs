//! Reading a partition as its leader.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_protocol::{LeaderEpoch, Offset, Timestamp};
use ottla_storage::{FileSlice, ReadPlan, Search};

use super::{Interest, Partition, Replica};
use crate::world::tasks;

/// The range of offsets that consumers can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Watermarks {
    pub start: Offset,
    pub high: Offset,
}

/// Where a consumer stands in a partition.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub offset: Offset,
    /// The leader's epoch, as the consumer knows it.
    pub epoch: LeaderEpoch,
    /// The epoch of the last record that it read.
    pub last_epoch: LeaderEpoch,
}

/// What a consumer would get from an offset on.
pub(crate) struct Look {
    pub watermarks: Watermarks,
    pub records: Option<ReadPlan>,
    /// The consumer has read what the log does not hold. They agree no further than this epoch and its end.
    pub diverging: Option<(LeaderEpoch, Offset)>,
}

/// A question for an offset.
#[derive(Clone, Copy)]
pub(crate) enum Lookup {
    Earliest,
    Latest,
    /// The last offset in remote storage, of which there is none.
    LatestTiered,
    Record(Search),
}

#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub offset: Offset,
    pub timestamp: Timestamp,
    pub epoch: LeaderEpoch,
}

impl Partition {
    /// Looks at the committed records from an offset on. The interest hears of the next change.
    pub(crate) fn look(&self, position: Position, interest: &Arc<Interest>) -> Result<Look, ResponseError> {
        self.inspect(|replica| {
            replica.lead(position.epoch)?;
            let diverging = replica.divergence(position)?;
            let records = match diverging {
                None => replica.plan_read(position.offset, replica.high_watermark)?,
                Some(_) => None,
            };
            replica.waiters.add_interest(interest);
            Ok(Look { watermarks: replica.watermarks(), records, diverging })
        })
    }

    /// Plans a read that goes on to the log's end, committed or not, for a coordinator that is loading.
    pub(crate) fn plan_load(
        &self,
        from: Offset,
        expected: LeaderEpoch,
    ) -> Result<Option<ReadPlan>, ResponseError> {
        self.inspect(|replica| {
            replica.lead(expected)?;
            replica.plan_read(from.max(replica.log.start_offset()), replica.log.end_offset())
        })
    }

    /// Reads a slice of this partition into memory.
    pub(crate) fn copy(&self, slice: &FileSlice) -> Result<Vec<u8>, ResponseError> {
        slice.read().map_err(|error| {
            self.directory.warnings.warn(format_args!("Cannot read partition {}: {error}", self.name));
            ResponseError::KafkaStorageError
        })
    }

    pub(crate) async fn find(
        &self,
        lookup: Lookup,
        expected: LeaderEpoch,
        max_inflated_bytes: usize,
    ) -> Result<Option<Found>, ResponseError> {
        let Lookup::Record(search) = lookup else {
            return self.inspect(|replica| replica.find_end(lookup, expected));
        };
        let plan = self.inspect(|replica| {
            replica.lead(expected).map(|_| replica.log.plan_search(search, replica.high_watermark))
        })?;
        match tasks::blocking(move || plan.run(max_inflated_bytes)).await {
            Ok(found) => Ok(found.map(|(offset, timestamp, epoch)| Found { offset, timestamp, epoch })),
            Err(error) => Err(self.directory.report(&error)),
        }
    }

    /// The latest epoch up to `epoch`, and the offset after its last record.
    pub(crate) fn end_of_epoch(
        &self,
        epoch: LeaderEpoch,
        expected: LeaderEpoch,
    ) -> Result<Option<(LeaderEpoch, Offset)>, ResponseError> {
        self.inspect(|replica| replica.lead(expected).map(|_| replica.log.end_of_epoch(epoch)))
    }
}

impl Replica {
    fn divergence(&self, position: Position) -> Result<Option<(LeaderEpoch, Offset)>, ResponseError> {
        if position.last_epoch == LeaderEpoch::NONE || position.offset < self.log.start_offset() {
            return Ok(None);
        }
        let (epoch, end) =
            self.log.end_of_epoch(position.last_epoch).ok_or(ResponseError::OffsetOutOfRange)?;
        Ok((epoch < position.last_epoch || end < position.offset).then_some((epoch, end)))
    }

    fn plan_read(&self, from: Offset, up_to: Offset) -> Result<Option<ReadPlan>, ResponseError> {
        self.log.plan_read(from, up_to).map_err(|_| ResponseError::OffsetOutOfRange)
    }

    fn find_end(&self, lookup: Lookup, expected: LeaderEpoch) -> Result<Option<Found>, ResponseError> {
        let current = self.lead(expected)?;
        let (offset, epoch) = match lookup {
            Lookup::Earliest => (self.log.start_offset(), self.log.epoch_at(self.log.start_offset())),
            Lookup::Latest => (self.high_watermark, Some(current)),
            Lookup::LatestTiered | Lookup::Record(_) => return Ok(None),
        };
        Ok(Some(Found { offset, timestamp: Timestamp::NONE, epoch: epoch.unwrap_or(LeaderEpoch::NONE) }))
    }
}
