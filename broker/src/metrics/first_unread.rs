//! Finds the time of the first record that a group has yet to read, mostly from a batch's header alone.

use std::ops::ControlFlow;
use std::time::Duration;

use ottla_protocol::batch::{Batch, BatchHeader, HEADER_LEN};
use ottla_protocol::{LeaderEpoch, Offset, Timestamp};
use ottla_storage::FileSlice;

use crate::partition::Partition;

/// A batch whose records are closer in time than this is not opened.
const PRECISION: Duration = Duration::from_secs(1);
/// The most batches without a record that are passed over.
const MAX_SKIPPED: usize = 64;

pub(super) enum Unread {
    /// Only transactions' markers are left, if anything, and a consumer commits no offset beyond the last of those.
    Nothing,
    Since(Timestamp),
}

/// `None` if it cannot be told. It may block.
pub(super) fn find(partition: &Partition, mut from: Offset, max_inflated_bytes: usize) -> Option<Unread> {
    for _ in 0..MAX_SKIPPED {
        let Some(plan) = partition.look_ahead(from, false, LeaderEpoch::NONE, None).ok()?.records else {
            return Some(Unread::Nothing);
        };
        let batch = plan.resolve(0, true).ok().filter(|batch| batch.len >= HEADER_LEN)?;
        let header = BatchHeader::parse(&FileSlice { len: HEADER_LEN, ..batch.clone() }.read().ok()?).ok()?;
        if !header.is_control() && header.record_count > 0 {
            let time = match time_by_header(&header, from) {
                None => time_within(&batch.read().ok()?, from, max_inflated_bytes)?,
                known => known,
            };
            if let Some(time) = time {
                return (time >= Timestamp(0)).then_some(Unread::Since(time));
            }
        }
        from = header.next_offset();
    }
    None
}

fn time_by_header(header: &BatchHeader, from: Offset) -> Option<Timestamp> {
    let has_first_time = header.delete_horizon().is_none();
    if header.has_log_append_time() {
        Some(header.max_timestamp)
    } else if has_first_time && from <= header.base_offset {
        Some(header.base_timestamp)
    } else {
        let is_brief = has_first_time && header.max_timestamp.since(header.base_timestamp) < PRECISION;
        is_brief.then_some(header.max_timestamp)
    }
}

/// The inner `None` means that compaction has taken all records from there on.
fn time_within(batch: &[u8], from: Offset, max_inflated_bytes: usize) -> Option<Option<Timestamp>> {
    let visit =
        |offset, time| if offset >= from { ControlFlow::Break(time) } else { ControlFlow::Continue(()) };
    Batch::parse(batch).and_then(|batch| batch.for_each_timestamp(max_inflated_bytes, visit)).ok()
}
