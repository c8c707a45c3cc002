//! One cleaning: it maps the keys of the dirty records, then copies what survives of each segment that changes.

use std::ops::Range;
use std::sync::Arc;

use ottla_protocol::batch::HEADER_LEN;
use ottla_protocol::{Offset, Timestamp};

use super::aborts::Aborts;
use super::keys::Keys;
use super::sieve::{Sieve, Verdict};
use super::{CleanedSegment, Expiry};
use crate::files::Folder;
use crate::log::Log;
use crate::producers::Carried;
use crate::segment::{MAX_RELATIVE, Segment, WholeBatches};
use crate::{CompactionConfig, LogConfig, StorageError};

/// What a cleaning may use.
#[derive(Clone, Copy, Debug)]
pub struct CleanerLimits {
    /// For the keys of the dirty records. Those that do not fit are left to the next cleaning.
    pub key_bytes: usize,
    pub max_inflated_bytes: usize,
    /// It fails sooner than leave less than this on the disk.
    pub keep_free_bytes: u64,
    /// Random, and unknown to producers.
    pub secret: u64,
}

pub enum CleaningStep {
    Working,
    /// To be swapped in before the cleaning goes on. If the log refuses it, the cleaning is over.
    Wrote(Box<CleanedSegment>),
    Done(Cleaned),
    /// Retention, a truncation, a move or a deletion has taken its files.
    Cancelled,
}

/// What a cleaning achieved, for [`Log::finish_cleaning`].
pub struct Cleaned {
    /// The keys of the dirty records did not all fit, so another cleaning can go further.
    pub is_partial: bool,
    pub end: Offset,
    pub(super) folder: Arc<Folder>,
    pub(super) truncations: i64,
    /// Lies between two batches, and before any damage.
    pub(super) whole_end: Offset,
    pub(super) expiry: Option<Expiry>,
    pub(super) damage: Option<StorageError>,
}

/// Dropping it may block.
pub struct Cleaning {
    config: LogConfig,
    keep_free_bytes: u64,
    swaps: u64,
    sources: Vec<Source>,
    aborts: Aborts,
    sieve: Sieve,
    /// Where the dirty records begin, until their keys are mapped.
    unmapped_from: Option<Offset>,
    place: usize,
    reading: Option<WholeBatches>,
    /// Without one, the segment at `place` is read only to see whether it changes.
    output: Option<CleanedSegment>,
    unchanged_bytes: u64,
    moved_bytes: u64,
    outcome: Cleaned,
}

struct Source {
    segment: Segment,
    /// The next segment's base, unless offsets before that are lost.
    reach: Offset,
    is_damaged: bool,
}

impl Cleaning {
    pub(super) fn new(
        log: &Log,
        places: Range<usize>,
        high_watermark: Offset,
        now: Timestamp,
        compaction: CompactionConfig,
        limits: CleanerLimits,
    ) -> Self {
        let source = |pair: &[Segment]| {
            let (end, next) = (pair[0].extent.end, pair[1].base);
            let is_lost = log.folder.damage.first_from(end).is_some_and(|lost| lost < next);
            Source { segment: pair[0].clone(), reach: if is_lost { end } else { next }, is_damaged: false }
        };
        let sources: Vec<_> = log.segments[places.start..=places.end].windows(2).map(source).collect();
        let (next_base, stable) = (log.segments[places.end].base, log.last_stable_offset(high_watermark));
        let (from, end) = (log.dirty_from(), next_base.min(stable));
        let last = sources.iter().rfind(|source| source.segment.extent.size > 0 && next_base >= stable);
        Self {
            config: log.config,
            keep_free_bytes: limits.keep_free_bytes,
            swaps: log.swap_count(),
            aborts: Aborts::new(log.plan_aborted(sources[0].segment.base..end)),
            sieve: Sieve {
                keys: Keys::new(limits.key_bytes, limits.secret),
                end,
                log_start: log.start,
                last_end: last.map(|source| source.segment.extent.end),
                high_watermark,
                producers: log.producers.clone(),
                now,
                horizon: now + compaction.delete_retention,
                removable_end: log.compacted.removable_end(),
                max_inflated_bytes: limits.max_inflated_bytes,
                expiry: None,
            },
            unmapped_from: Some(from),
            place: sources.partition_point(|source| source.segment.extent.end <= from),
            sources,
            reading: None,
            output: None,
            unchanged_bytes: 0,
            moved_bytes: 0,
            outcome: Cleaned {
                is_partial: false,
                end,
                folder: Arc::clone(&log.folder),
                truncations: log.truncations,
                whole_end: end,
                expiry: None,
                damage: None,
            },
        }
    }

    /// How much it has read and written so far.
    pub fn moved_bytes(&self) -> u64 {
        self.moved_bytes
    }

    /// Goes on until it has moved about `max_bytes` more. This blocks. After an error the cleaning is over.
    pub fn advance(&mut self, max_bytes: u64) -> Result<CleaningStep, StorageError> {
        let limit = self.moved_bytes.saturating_add(max_bytes.max(1));
        while self.moved_bytes < limit {
            let stepped = match self.unmapped_from {
                Some(from) => self.map_next(from).map(|()| CleaningStep::Working),
                None => self.copy_next(),
            };
            let source = self.sources.get(self.place).or(self.sources.last().filter(|_| stepped.is_err()));
            match stepped {
                _ if source.is_some_and(|it| it.segment.file.is_gone()) => {
                    return Ok(CleaningStep::Cancelled);
                }
                Ok(CleaningStep::Working) => {}
                Err(error) if error.is_gone() => return Ok(CleaningStep::Cancelled),
                Err(error) if error.is_damage() && self.place < self.sources.len() => self.pass_over(error),
                stepped => return stepped,
            }
        }
        Ok(CleaningStep::Working)
    }

    fn map_next(&mut self, from: Offset) -> Result<(), StorageError> {
        let Some(source) = self.sources.get(self.place) else {
            self.begin_copying();
            return Ok(());
        };
        let reading = match &mut self.reading {
            Some(reading) => reading,
            closed => closed.insert(source.segment.whole_batches(from)?),
        };
        let Some(found) = reading.next()? else {
            self.leave_source();
            return Ok(());
        };
        self.moved_bytes += found.header.size() as u64;
        let header = &found.header;
        if header.next_offset() <= from || header.is_control() || self.aborts.is_aborted(header)? {
            return Ok(());
        }
        if let Some(full_at) = reading.with(&found, |batch| self.sieve.map(&batch, from))? {
            (self.sieve.end, self.outcome.end, self.outcome.is_partial) = (full_at, full_at, true);
            self.outcome.whole_end = self.outcome.whole_end.min(header.base_offset);
            self.sources.truncate(self.place + 1);
            self.begin_copying();
        }
        Ok(())
    }

    fn begin_copying(&mut self) {
        (self.unmapped_from, self.reading, self.place) = (None, None, 0);
    }

    fn leave_source(&mut self) {
        (self.reading, self.unchanged_bytes, self.place) = (None, 0, self.place + 1);
    }

    fn copy_next(&mut self) -> Result<CleaningStep, StorageError> {
        let Some(reading) = &mut self.reading else { return self.enter_source() };
        let Some(found) = reading.next()? else {
            self.leave_source();
            return Ok(CleaningStep::Working);
        };
        self.moved_bytes += found.header.size() as u64;
        let is_aborted = self.aborts.is_aborted(&found.header)?;
        let is_sifted = found.position < self.unchanged_bytes;
        let has_changed = reading.with(&found, |batch| {
            let verdict = if is_sifted { Verdict::Keep } else { self.sieve.sift(&batch, is_aborted)? };
            match (&verdict, &mut self.output) {
                (Verdict::Keep, Some(output)) => output.push(batch.header(), &batch.bytes()[HEADER_LEN..]),
                (Verdict::Replace(new), Some(output)) => output.push(new.header(), new.body()),
                _ => {}
            }
            Ok(!matches!(verdict, Verdict::Keep))
        })?;
        match &mut self.output {
            Some(output) => self.moved_bytes += output.write_if_full()?,
            None if has_changed => {
                self.unchanged_bytes = found.position;
                self.begin_output()?;
                self.read_source()?;
            }
            None => {}
        }
        Ok(CleaningStep::Working)
    }

    /// Between two segments: ends the output unless the next can join it, or else begins to read the next.
    fn enter_source(&mut self) -> Result<CleaningStep, StorageError> {
        let is_complete = self.output.as_ref().is_some_and(|it| !self.can_join(&it.segment, self.place));
        if let Some(output) = self.output.take_if(|_| is_complete) {
            self.swaps += 1;
            return output.finish(self.sieve.end).map(CleaningStep::Wrote);
        }
        match self.sources.get(self.place) {
            None => return Ok(CleaningStep::Done(self.conclude())),
            Some(source) if source.is_damaged => self.leave_source(),
            Some(source) => {
                if self.output.is_none() && self.can_join(&source.segment, self.place + 1) {
                    self.begin_output()?;
                }
                self.read_source()?;
            }
        }
        Ok(CleaningStep::Working)
    }

    fn read_source(&mut self) -> Result<(), StorageError> {
        let Source { segment, reach, .. } = &self.sources[self.place];
        self.reading = Some(segment.whole_batches(segment.base)?);
        if let Some(output) = &mut self.output {
            output.begin_source(segment, *reach);
        }
        Ok(())
    }

    fn begin_output(&mut self) -> Result<(), StorageError> {
        let first = &self.sources[self.place].segment;
        // Only a segment that was passed over can still hold a transaction's records.
        let carried = if self.outcome.damage.is_some() { first.carried.clone() } else { Carried::default() };
        let output =
            CleanedSegment::create(first, carried, self.swaps + 1, &self.config, self.keep_free_bytes);
        self.output = Some(output?);
        Ok(())
    }

    /// Whether the source at a place, which is not the first, can be merged into what precedes it.
    fn can_join(&self, earlier: &Segment, place: usize) -> bool {
        let Some(Source { segment: next, is_damaged: false, .. }) = self.sources.get(place) else {
            return false;
        };
        // The next will shrink, so a remnant may join a full segment. Retention goes by a segment's newest record,
        // and would never remove one that kept taking in newer ones.
        let (LogConfig { segment_bytes, segment_age, retention_age, .. }, size) =
            (self.config, earlier.extent.size + next.extent.size);
        let is_worth_it = || {
            size <= (segment_bytes + segment_bytes / 8).min(u64::from(MAX_RELATIVE) / 4 * 3)
                && (retention_age.is_none()
                    || next.extent.newest().since(earlier.extent.oldest()) <= segment_age)
                && self.outcome.folder.usable_bytes() >= self.keep_free_bytes.saturating_add(size)
        };
        self.sources[place - 1].reach == next.base
            && earlier.can_index(next.extent.end + -1)
            && (earlier.extent.size == 0 || is_worth_it())
    }

    /// Leaves the segment at `place` as it is. What was to be merged with it is copied again without it.
    fn pass_over(&mut self, damage: StorageError) {
        let source = &mut self.sources[self.place];
        let base = source.segment.base;
        source.is_damaged = true;
        self.sieve.expiry.take_if(|expiry| expiry.end > base);
        self.outcome.whole_end = self.outcome.whole_end.min(base);
        self.outcome.damage.get_or_insert(damage);
        self.leave_source();
        if let Some(output) = self.output.take() {
            self.place = self.sources.partition_point(|source| source.segment.base < output.segment.base);
        }
    }

    fn conclude(&mut self) -> Cleaned {
        let (folder, damage) = (Arc::clone(&self.outcome.folder), self.outcome.damage.take());
        Cleaned { folder, damage, expiry: self.sieve.expiry, ..self.outcome }
    }
}
