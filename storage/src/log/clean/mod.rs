//! Compaction: when a log is due for it, and how far it has come. `docs/compaction.md` gives the whole.
//!
//! A [`Cleaning`] is planned under the partition's lock and runs outside it, a step at a time. Each segment that it
//! writes is swapped in on its own, oldest first, so the log is a true one wherever the cleaning stops.

mod aborts;
mod gaps;
mod keys;
mod output;
mod round;
mod sieve;
mod swap;

use std::ops::Range;
use std::sync::Arc;

use ottla_protocol::{Offset, Timestamp};

use super::Log;
use crate::segment::Segment;
use crate::{CompactionConfig, StorageError};

pub(super) use gaps::{Gap, remove_stale_gaps};
pub use output::CleanedSegment;
pub use round::{Cleaned, CleanerLimits, Cleaning, CleaningStep};
pub use swap::Swap;
pub(crate) use swap::SwapNote;

/// What a log's snapshot keeps of its compaction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Compacted {
    /// No record before this is aborted, or superseded by another before it.
    pub cleaned: Offset,
    /// Records before this may have superseded others. It rises with each swap, so also by a cleaning that never ends.
    pub mapped: Offset,
    /// Every replica had cleaned this far, so tombstones and markers before it may be gone from any log.
    pub cleaned_by_all: Offset,
    /// The first batch that waits to lose its tombstones or its marker.
    pub expiry: Option<Expiry>,
    pub swap: SwapNote,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Expiry {
    /// The offset after the batch.
    pub end: Offset,
    pub horizon: Timestamp,
}

/// Where the next cleaning goes on, if that is beyond the cleaned offset. A restart may forget it.
#[derive(Clone, Copy, Default)]
pub(super) struct Resumption {
    from: Offset,
    /// A damaged segment was passed over. It may hold any key, so the cleaned offset waits for it.
    is_held: bool,
}

impl Compacted {
    pub(super) fn cut_at(self, offset: Offset) -> Self {
        let expiry = self.expiry.filter(|expiry| expiry.end <= offset);
        Self { cleaned: self.cleaned.min(offset), mapped: self.mapped.min(offset), expiry, ..self }
    }

    /// Tombstones and markers before this offset go once their time has come.
    fn removable_end(&self) -> Offset {
        self.cleaned.min(self.cleaned_by_all)
    }
}

impl Log {
    /// No record before this offset is aborted, or superseded by another before it. All of them are committed.
    pub fn cleaned_offset(&self) -> Offset {
        self.compacted.cleaned
    }

    /// A truncation before this offset may remove records for whose sake a cleaning has removed earlier ones.
    pub fn superseding_end(&self) -> Offset {
        self.compacted.mapped.max(self.compacted.cleaned)
    }

    /// How far every replica is known to have cleaned. Only tombstones and markers before this are ever removed.
    pub fn cleaned_by_all(&self) -> Offset {
        self.compacted.cleaned_by_all
    }

    pub fn set_cleaned_by_all(&mut self, offset: Offset) {
        self.compacted.cleaned_by_all = offset;
    }

    /// Changes whenever a cleaning has taken away the files of plans in flight.
    pub fn swap_count(&self) -> u64 {
        self.compacted.swap.number
    }

    /// Seals the active segment if it is older than `max.compaction.lag.ms`, and tells whether it did.
    pub fn roll_if_overdue(&mut self, now: Timestamp) -> Result<bool, StorageError> {
        let is_overdue = self.config.compaction.is_some_and(|config| config.is_overdue(self.active(), now));
        if is_overdue {
            self.folder.check()?;
            self.roll(self.end_offset(), now)?;
        }
        Ok(is_overdue)
    }

    /// The share of the cleanable bytes that is dirty, if a cleaning is due.
    pub fn cleaning_due(&self, high_watermark: Offset, now: Timestamp) -> Option<f64> {
        let config = self.config.compaction?;
        let (cleanable, from) = (self.cleanable(&config, high_watermark, now)?, self.dirty_from());
        let dirty = || self.segments[cleanable.clone()].iter().filter(|segment| segment.extent.end > from);
        let dirty_bytes: u64 = dirty().map(|it| it.extent.size - it.estimate_position(from)).sum();
        let all_bytes: u64 = self.segments[cleanable.clone()].iter().map(|it| it.extent.size).sum();
        let ratio = dirty_bytes as f64 / all_bytes.max(1) as f64;
        let has_expired = |it: Expiry| it.horizon <= now && it.end <= self.compacted.removable_end();
        let is_due = ratio > config.min_dirty_ratio
            || dirty().any(|segment| config.is_overdue(segment, now))
            || self.compacted.expiry.is_some_and(has_expired);
        is_due.then_some(ratio)
    }

    /// Plans a cleaning of all that may be cleaned, due or not. Only one cleaning of a log may exist at a time.
    pub fn plan_cleaning(
        &self,
        high_watermark: Offset,
        now: Timestamp,
        limits: CleanerLimits,
    ) -> Option<Cleaning> {
        let config = self.config.compaction.filter(|_| !self.is_swapping())?;
        let cleanable = self.cleanable(&config, high_watermark, now)?;
        Some(Cleaning::new(self, cleanable, high_watermark, now, config, limits))
    }

    /// A cleaning of another log, or one from before a truncation, is ignored.
    pub fn finish_cleaning(&mut self, done: &Cleaned) {
        if !Arc::ptr_eq(&done.folder, &self.folder) || done.truncations != self.truncations {
            return;
        }
        let (compacted, was_held) = (&mut self.compacted, self.resumption.is_held);
        if !was_held {
            compacted.cleaned = compacted.cleaned.max(done.whole_end);
        }
        compacted.expiry = done.expiry;
        // Once the damage is gone, the keys that were passed meanwhile are gone through again.
        let from = if was_held && done.damage.is_none() { compacted.cleaned } else { done.end };
        self.resumption = Resumption { from, is_held: done.damage.is_some() };
        if let Some(damage) = done.damage.as_ref().filter(|_| !was_held) {
            tracing::warn!(
                "Compaction passes over a segment, and keeps later tombstones and markers: {damage}"
            );
        }
    }

    fn dirty_from(&self) -> Offset {
        self.resumption.from.max(self.compacted.cleaned).max(self.start)
    }

    /// The places of the sealed segments that are stable, synced and old enough. They cover all that is clean.
    fn cleanable(
        &self,
        config: &CompactionConfig,
        high_watermark: Offset,
        now: Timestamp,
    ) -> Option<Range<usize>> {
        let limit = self.last_stable_offset(high_watermark).min(self.durable.synced);
        let first = self.segments.partition_point(|segment| segment.base <= self.start).saturating_sub(1);
        let is_cleanable = |segment: &&Segment| {
            let is_touched = segment.base < self.dirty_from() && segment.base >= self.start;
            segment.extent.end <= limit && (is_touched || config.is_old_enough(segment, now))
        };
        let end =
            first + self.segments[first..self.segments.len() - 1].iter().take_while(is_cleanable).count();
        (end > first && self.segments[end].base >= self.dirty_from()).then_some(first..end)
    }
}

impl CompactionConfig {
    fn is_old_enough(&self, segment: &Segment, now: Timestamp) -> bool {
        self.min_lag.is_zero() || now.since(segment.extent.newest()) >= self.min_lag
    }

    fn is_overdue(&self, segment: &Segment, now: Timestamp) -> bool {
        segment.extent.size > 0 && self.max_lag.is_some_and(|lag| now.since(segment.extent.oldest()) > lag)
    }
}
