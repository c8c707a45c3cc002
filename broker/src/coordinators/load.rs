//! Rebuilds a shard's state from its partition.

use std::ops::ControlFlow;

use kafka_protocol::ResponseError;
use ottla_coordinator::RecordError;
use ottla_protocol::batch::{self, Batch, BatchError};
use ottla_protocol::{LeaderEpoch, Offset};
use ottla_storage::StorageError;

use super::Coordinator;
use crate::partition::Partition;

const CHUNK_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum LoadError {
    #[error(transparent)]
    Unavailable(#[from] ResponseError),
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error("the record at offset {0} cannot be read: {1}. If a newer Ottla wrote it, upgrade this node")]
    Record(Offset, RecordError),
}

/// Replays the partition to its end. It blocks.
///
/// Damage is logged and passed over: most records are long superseded, and all of the shard's clients depend on the load.
pub(super) fn load<C: Coordinator>(
    mut machine: C,
    partition: &Partition,
    epoch: LeaderEpoch,
    max_inflated_bytes: usize,
) -> Result<C, LoadError> {
    load_from(Offset(0), &mut machine, partition, epoch, max_inflated_bytes).map(|_| machine)
}

/// The same from a batch's first offset on. Returns the offset to go on from.
pub(crate) fn load_from(
    mut next: Offset,
    machine: &mut impl Coordinator,
    partition: &Partition,
    epoch: LeaderEpoch,
    max_inflated_bytes: usize,
) -> Result<Offset, LoadError> {
    let mut layout = partition.layout()?;
    while let Some(plan) = partition.plan_load(next, epoch)? {
        let chunk = match plan.resolve(CHUNK_BYTES, true) {
            // A move or a cleaning took the planned file away, and its records are in another.
            Ok(slice) if slice.len == 0 && partition.layout()? != layout => {
                layout = partition.layout()?;
                continue;
            }
            Ok(slice) => partition.copy(&slice)?,
            Err(error) => {
                next = error.resume_offset().ok_or(error)?.max(next + 1);
                continue;
            }
        };
        let mut end = next + 1;
        for batch in batch::batches(&chunk).map_while(Result::ok) {
            match replay(machine, &batch, max_inflated_bytes) {
                Ok(None) => end = batch.header().next_offset(),
                Ok(Some(unreadable)) => return Err(unreadable),
                Err(damage) => {
                    let offset = batch.header().base_offset;
                    end = end.max(offset + 1);
                    tracing::error!(
                        "Skipping the batch at offset {offset} of {}: {damage}. What it recorded is back at an earlier state",
                        partition.name
                    );
                }
            }
        }
        next = end;
    }
    Ok(next)
}

fn replay(
    machine: &mut impl Coordinator,
    batch: &Batch<'_>,
    max_inflated_bytes: usize,
) -> Result<Option<LoadError>, BatchError> {
    batch.verify_crc()?;
    let header = batch.header();
    if header.is_control() {
        batch.marker().into_iter().for_each(|marker| machine.replay_marker(marker));
        return Ok(None);
    }
    batch.for_each_record(max_inflated_bytes, |record| {
        let key = record.key.unwrap_or_default();
        let replayed = match header.is_transactional() {
            true => machine.replay_pending(header.producer_id, key, record.value),
            false => machine.replay(key, record.value),
        };
        match replayed {
            Ok(()) => ControlFlow::Continue(()),
            Err(error) => ControlFlow::Break(LoadError::Record(record.offset, error)),
        }
    })
}
