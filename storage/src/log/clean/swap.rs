//! Puts a cleaned segment in the place of those that it was made from.
//!
//! The log in memory changes first, and reads the new file under its staged name. The next snapshot, whichever flush
//! writes it, decides the swap: before it a restart removes the staged file, and after it a restart does what is left
//! here, which is to remove the old files and then rename the new one.

use std::sync::Arc;

use ottla_protocol::Offset;

use super::{CleanedSegment, remove_stale_gaps};
use crate::files::{Folder, LogFile, segment_name};
use crate::log::flush::unless_deleted;
use crate::log::{Flush, FlushDepth, Flushed, Listing, Log};
use crate::segment::{self, ABORTED_INDEX, INDEX_EXTENSIONS, Segment};
use crate::{StorageError, snapshot};

const STAGED_EXTENSION: &str = "cleaned";

/// A log's latest swap. It is unfinished for as long as its staged file exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct SwapNote {
    /// Counts from 1, so that no later cleaning's file is taken for this one's.
    pub number: u64,
    /// The new segment replaces those whose bases lie from here to `end`.
    pub base: Offset,
    pub end: Offset,
}

/// The part of a swap that is done on the disk. If it fails or is dropped, [`Log::unfinished_swap`] has it again.
pub struct Swap {
    flush: Flush,
    note: SwapNote,
    segment: Segment,
}

impl Log {
    /// `None` if the log has lost one of the old segments meanwhile, or is no longer to be compacted.
    pub fn swap_in(&mut self, cleaned: &mut CleanedSegment) -> Option<Swap> {
        let first = self.segments.binary_search_by_key(&cleaned.segment.base, |segment| segment.base).ok()?;
        let places = first..first + cleaned.sources.len();
        let old = self.segments.get(places.clone())?;
        let is_same = old.iter().zip(&cleaned.sources).all(|(old, source)| Arc::ptr_eq(&old.file, source));
        if !is_same || self.config.compaction.is_none() || self.folder.check().is_err() {
            return None;
        }
        cleaned.is_taken = true;
        let (mut bytes, old_total) = (old[0].bytes_before, self.active().bytes_to_end());
        // Their indexes' names are about to be the new segment's.
        self.segments.splice(places, [cleaned.segment.clone()]).for_each(|old| old.file.retire());
        for segment in &mut self.segments[first..] {
            segment.bytes_before = bytes;
            bytes = segment.bytes_to_end();
        }
        self.durable.recovered_bytes = (self.durable.recovered_bytes + bytes).saturating_sub(old_total);
        self.compacted.swap = cleaned.note;
        self.compacted.mapped = self.compacted.mapped.max(cleaned.mapped);
        self.unfinished_swap()
    }

    pub fn unfinished_swap(&mut self) -> Option<Swap> {
        let segment = self.staged_segment()?.clone();
        Some(Swap { flush: self.plan_flush(FlushDepth::Everything), note: self.compacted.swap, segment })
    }

    pub(in crate::log) fn is_swapping(&self) -> bool {
        self.staged_segment().is_some()
    }

    fn staged_segment(&self) -> Option<&Segment> {
        let place = self.segments.binary_search_by_key(&self.compacted.swap.base, |it| it.base).ok()?;
        Some(&self.segments[place]).filter(|segment| segment.file.is_staged())
    }
}

impl Swap {
    /// This blocks. The result is for [`Log::finish_flush`].
    pub fn run(self) -> Result<Flushed, StorageError> {
        let capture = self.flush.capture.as_ref().expect("a swap flushes everything");
        let finish = || capture.unless_truncated(|| self.replace_files(capture.segments()));
        unless_deleted(self.flush.execute().and_then(|()| finish())).map(|()| self.flush.outcome)
    }

    fn replace_files(&self, segments: &[Segment]) -> Result<(), StorageError> {
        let (file, folder) = (&self.segment.file, self.segment.file.folder());
        if !file.is_staged() {
            return Ok(());
        }
        let listing = Listing::read(folder)?;
        folder.remove(snapshot::PREVIOUS)?;
        if !self.segment.has_aborted() {
            folder.remove(&segment_name(file.base(), INDEX_EXTENSIONS[ABORTED_INDEX]))?;
        }
        remove_stale_gaps(folder, &listing, segments)?;
        // Were this left half done, a truncation that reads the whole folder would miss records.
        let replaced = self.note.remove_replaced(folder, &listing).and_then(|()| file.take_own_name());
        replaced.inspect_err(|error| folder.fail(error))?;
        remove_staged(folder, &listing)
    }
}

impl SwapNote {
    pub(super) fn staged_name(&self) -> String {
        segment_name(self.base, &format!("{}.{STAGED_EXTENSION}", self.number))
    }

    /// For recovery: finishes this swap, and removes what other cleanings left. Returns the listing, if it has changed.
    pub(in crate::log) fn settle(
        &self,
        folder: &Folder,
        listing: &Listing,
        is_of_current_snapshot: bool,
    ) -> Result<Option<Listing>, StorageError> {
        if !listing.names().any(is_staged) {
            return Ok(None);
        }
        // The snapshot may have been renamed by a process that was then killed.
        folder.note_new_name();
        folder.sync()?;
        if listing.has(&self.staged_name()) {
            if is_of_current_snapshot {
                folder.remove(snapshot::PREVIOUS)?;
            }
            self.remove_replaced(folder, listing)?;
            folder.rename(&self.staged_name(), &segment_name(self.base, LogFile::EXTENSION))?;
        }
        remove_staged(folder, listing)?;
        folder.sync()?;
        Listing::read(folder).map(Some)
    }

    /// For a recovery without a snapshot, which cannot tell whether the old segments are all there.
    pub(in crate::log) fn report_undecided(folder: &Folder, listing: &Listing) {
        for path in listing.names().filter(|name| is_staged(name)).map(|name| folder.path_of(name)) {
            tracing::warn!(
                "Ignoring {path:?}, from a cleaning; if offsets are missing, copy it before it is removed"
            );
        }
    }

    /// All but the first, which the rename replaces. Until they are durably gone, the staged file has to stay.
    fn remove_replaced(&self, folder: &Folder, listing: &Listing) -> Result<(), StorageError> {
        for base in listing.bases().into_iter().filter(|&base| self.base < base && base < self.end) {
            segment::remove_files(folder, base)?;
        }
        folder.sync()
    }
}

fn is_staged(file: &str) -> bool {
    file.rsplit_once('.').is_some_and(|(_, extension)| extension == STAGED_EXTENSION)
}

fn remove_staged(folder: &Folder, listing: &Listing) -> Result<(), StorageError> {
    listing.names().filter(|name| is_staged(name)).try_for_each(|name| folder.remove(name))
}
