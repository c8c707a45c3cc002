//! Finds records in a segment by their timestamps. Damage is reported and passed over.

use std::ops::{ControlFlow, Range};

use ottla_protocol::batch::Batch;
use ottla_protocol::{LeaderEpoch, Offset, Timestamp};

use super::walk::{Located, Walk};
use super::{Check, Segment};
use crate::StorageError;

/// A record's offset and timestamp, and the epoch in which it was written.
pub(crate) type Found = (Offset, Timestamp, LeaderEpoch);

impl Segment {
    /// The first record within `offsets` whose timestamp is at least `target`.
    pub(crate) fn find_time(
        &self,
        target: Timestamp,
        offsets: &Range<Offset>,
        max_inflated_bytes: usize,
    ) -> Result<Option<Found>, StorageError> {
        let entry = self.look_up(|entries| {
            let by_offset = entries.floor(|entry| entry.last_offset <= offsets.start);
            let both = by_offset.into_iter().chain(entries.floor_of_time(target));
            both.max_by_key(|entry| entry.position)
        })?;
        let mut walk = self.walk(entry, Check::Headers)?;
        while let Some(batch) = next_within(&mut walk, offsets)? {
            if batch.header.max_timestamp < target {
                continue;
            }
            let found =
                self.read_timestamps(&mut walk, &batch, max_inflated_bytes, |offset, timestamp| {
                    if timestamp >= target && offsets.contains(&offset) {
                        return ControlFlow::Break((offset, timestamp, batch.header.leader_epoch));
                    }
                    ControlFlow::Continue(())
                })?;
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// The largest timestamp within `offsets`, which end between two batches.
    pub(crate) fn max_timestamp(
        &self,
        offsets: &Range<Offset>,
        max_inflated_bytes: usize,
    ) -> Result<Timestamp, StorageError> {
        let is_whole = offsets.start <= self.base;
        if is_whole && self.extent.offset_of_max < offsets.end {
            return Ok(self.extent.max_timestamp);
        }
        let (entry, mut max) = self.look_up(|entries| {
            let entries = entries.before(offsets.end.min(self.extent.end));
            let indexed = entries.last_time_entry();
            // A time entry speaks for all batches up to the last offset entry, but only of their maximum.
            // That serves unless the batch which brought it may begin before the range.
            let first_entry = entries.floor(|entry| entry.last_offset <= offsets.start);
            let after_start = |offset| entries.floor(|it| it.last_offset < offset) > first_entry;
            match indexed {
                Some(it) if !is_whole && !after_start(it.offset) => (first_entry, Timestamp::NONE),
                _ => (entries.last_offset_entry(), indexed.map_or(Timestamp::NONE, |it| it.timestamp)),
            }
        })?;
        let mut walk = self.walk(entry, Check::Headers)?;
        while let Some(batch) = next_within(&mut walk, offsets)? {
            if batch.header.base_offset >= offsets.start {
                max = max.max(batch.header.max_timestamp);
                continue;
            }
            self.read_timestamps::<()>(&mut walk, &batch, max_inflated_bytes, |offset, timestamp| {
                if offset >= offsets.start {
                    max = max.max(timestamp);
                }
                ControlFlow::Continue(())
            })?;
        }
        Ok(max)
    }

    fn read_timestamps<B>(
        &self,
        walk: &mut Walk,
        batch: &Located,
        max_inflated_bytes: usize,
        visit: impl FnMut(Offset, Timestamp) -> ControlFlow<B>,
    ) -> Result<Option<B>, StorageError> {
        let Some(bytes) = walk.load(batch)? else { return Ok(None) };
        Batch::parse(bytes)
            .and_then(|it| it.for_each_timestamp(max_inflated_bytes, visit))
            .map_err(|error| self.file.error_for(&batch.as_damage(&error)))
    }
}

/// The next valid batch that has records within `offsets`.
fn next_within(walk: &mut Walk, offsets: &Range<Offset>) -> Result<Option<Located>, StorageError> {
    while let Some(found) = walk.next_or_skip()? {
        match found {
            Ok(batch) if batch.header.base_offset >= offsets.end => break,
            Ok(batch) if batch.header.last_offset() >= offsets.start => return Ok(Some(batch)),
            _ => {}
        }
    }
    Ok(None)
}
