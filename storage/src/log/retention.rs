//! Moving the log's start, and removing the segments that fall before it.

use std::sync::Arc;

use ottla_protocol::{Offset, Timestamp};

use super::flush::unless_deleted;
use super::{Flush, FlushDepth, Log, Swap};
use crate::StorageError;
use crate::files::LogFile;
use crate::segment::{self, Segment};

/// The part of retention that is done on the disk.
pub struct Removal(Work);

enum Work {
    Remove(Box<Leaving>),
    /// Until it is finished, the files are not those of the segments. The next removal goes on from there.
    Finish(Box<Swap>),
}

/// Segments that have left the log, and are still to be taken off the disk.
struct Leaving {
    /// Saves the new start, and the producers whose batches are going.
    flush: Flush,
    /// Oldest first.
    files: Vec<Arc<LogFile>>,
}

impl Log {
    /// Hides the records before `to`, which must not pass the high watermark. The next checkpoint makes
    /// that durable, and retention frees the space.
    pub fn advance_start(&mut self, to: Offset) {
        self.lost_start = self.lost_start.map(|lost| lost.max(to)).filter(|_| to < self.segments[0].base);
        self.start = self.start.max(to.min(self.end_offset()));
        self.epochs.advance_start(self.start);
    }

    /// Drops the oldest segments that are past the time limit, over the size limit or before the start,
    /// and wholly below the high watermark. An idle log also gives back its descriptors here.
    pub fn apply_retention(
        &mut self,
        high_watermark: Offset,
        now: Timestamp,
    ) -> Result<Option<Removal>, StorageError> {
        self.folder.check()?;
        self.rest_if_idle(now);
        if let Some(swap) = self.unfinished_swap() {
            return Ok(Some(Removal(Work::Finish(swap.into()))));
        }
        let mut count = self.count_expired(high_watermark, now);
        if count == self.segments.len() {
            match self.roll(self.end_offset(), now) {
                Err(error) if error.is_disk_full() => count -= 1,
                rolled => rolled?,
            }
        }
        self.leaving.retain(|file| !file.is_gone());
        self.leaving.extend(self.segments.drain(..count).map(|segment| segment.file));
        if self.leaving.is_empty() {
            return Ok(None);
        }
        self.advance_start(self.segments[0].base);
        let leaving = Leaving { flush: self.plan_flush(FlushDepth::Everything), files: self.leaving.clone() };
        Ok(Some(Removal(Work::Remove(leaving.into()))))
    }

    fn rest_if_idle(&mut self, now: Timestamp) {
        self.warmth.advance(self.end_offset(), now);
        if self.warmth.is_cold(self.end_offset()) {
            self.segments.iter().for_each(Segment::rest);
        }
    }

    fn count_expired(&self, high_watermark: Offset, now: Timestamp) -> usize {
        let active = self.active();
        // A segment stands for the offsets up to the next. Were it dropped sooner, the start would pass
        // offsets that are missing, and a replica would no longer know to copy them.
        let holds_start =
            self.segments.iter().map(|it| it.base).take_while(|&base| base <= self.start).last();
        let is_expired = |segment: &&Segment| {
            let extent = &segment.extent;
            let is_sealed = segment.base < active.base;
            let bytes_after = active.bytes_to_end() - segment.bytes_to_end();
            let is_over_limit = self.config.retention_bytes.is_some_and(|limit| bytes_after >= limit)
                || self.config.retention_age.is_some_and(|limit| now.since(extent.newest()) > limit);
            // A restart reads the ids of the window from its records.
            let is_in_window = self.window_start().is_some_and(|start| extent.size > 0 && extent.end > start);
            (is_sealed || extent.size > 0)
                && extent.end <= high_watermark
                && (Some(segment.base) < holds_start || is_over_limit && !is_in_window)
        };
        let count = self.segments.iter().take_while(is_expired).count();
        // Where offsets are missing, the next segment may begin beyond the high watermark.
        let passes = |count: &usize| self.segments.get(*count).is_some_and(|next| next.base > high_watermark);
        (1..=count).rfind(|count| !passes(count)).unwrap_or(0)
    }
}

impl Removal {
    /// This blocks. If it fails or is dropped, the next removal takes its files too.
    pub fn run(self) -> Result<(), StorageError> {
        match self.0 {
            Work::Remove(leaving) => leaving.run(),
            Work::Finish(swap) => swap.run().map(drop),
        }
    }
}

impl Leaving {
    fn run(&self) -> Result<(), StorageError> {
        unless_deleted(match self.flush.execute() {
            Ok(()) => self.remove_files(|| Ok(())),
            Err(error) if error.is_disk_full() => self.run_on_full_disk(),
            Err(error) => Err(error),
        })
    }

    /// With no room for the snapshot, the files go first: durably and in order, so a crash leaves no hole.
    fn run_on_full_disk(&self) -> Result<(), StorageError> {
        self.files.iter().try_for_each(|file| file.sync())?;
        self.flush.sync_records()?;
        self.remove_files(|| self.flush.outcome.folder.sync())?;
        self.flush.execute()
    }

    fn remove_files(&self, after_each: impl Fn() -> Result<(), StorageError>) -> Result<(), StorageError> {
        let remove = |file: &Arc<LogFile>| {
            file.retire();
            segment::remove_files(file.folder(), file.base())?;
            after_each()
        };
        let capture = self.flush.capture.as_ref().expect("a removal flushes everything");
        capture.unless_truncated(|| self.files.iter().try_for_each(remove))
    }
}
