//! Rebuilds a shard's state from its partition.

use std::ops::ControlFlow;

use kafka_protocol::ResponseError;
use ottla_coordinator::{GroupShard, RecordError};
use ottla_protocol::batch::{self, BatchError};
use ottla_protocol::{LeaderEpoch, Offset};
use ottla_storage::StorageError;

use crate::partition::Partition;

const CHUNK_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub(super) enum LoadError {
    #[error(transparent)]
    Unavailable(#[from] ResponseError),
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error("the batch at offset {0} is damaged: {1}")]
    Batch(Offset, BatchError),
    #[error("the record at offset {0} cannot be read: {1}")]
    Record(Offset, RecordError),
}

/// Replays the partition to its end. It blocks.
pub(super) fn load(
    mut groups: GroupShard,
    partition: &Partition,
    epoch: LeaderEpoch,
    max_inflated_bytes: usize,
) -> Result<GroupShard, LoadError> {
    let mut next = Offset(0);
    while let Some(plan) = partition.plan_load(next, epoch)? {
        let chunk = partition.copy(&plan.resolve(CHUNK_BYTES, true)?)?;
        if chunk.is_empty() {
            break;
        }
        for batch in batch::batches(&chunk) {
            let damaged = |error| LoadError::Batch(next, error);
            let batch = batch.map_err(damaged)?;
            batch.verify_crc().map_err(damaged)?;
            let replayed = batch.for_each_record(max_inflated_bytes, |record| {
                match groups.replay(record.key.unwrap_or_default(), record.value) {
                    Ok(()) => ControlFlow::Continue(()),
                    Err(error) => ControlFlow::Break(LoadError::Record(record.offset, error)),
                }
            });
            if let Some(error) = replayed.map_err(damaged)? {
                return Err(error);
            }
            next = batch.header().next_offset();
        }
    }
    Ok(groups)
}
