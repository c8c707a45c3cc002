//! The part of recovery that changes files: it makes the folder match the log that was found in it.

use ottla_protocol::Offset;

use super::replay::Replay;
use crate::StorageError;
use crate::files::{LogFile, segment_name};
use crate::segment::{self, MAX_RELATIVE};

impl Replay<'_> {
    /// Removes what is not part of the log, and makes sure of an active segment.
    pub(super) fn tidy_folder(&mut self) -> Result<(), StorageError> {
        let new_base = self.new_active_base();
        self.segments.pop_if(|last| Some(last.base) == new_base);
        if let (Some(_), Some(last), []) = (self.cut, self.segments.last(), &self.overlong[..]) {
            // A process that was killed may have cut the file without syncing it.
            last.file.note_change();
            last.file.sync()?;
        }
        self.remove_leftovers()?;
        self.remove_emptied_indexes()?;
        if let Some(base) = new_base {
            self.seal_last()?;
            self.segments.push(self.next_segment(LogFile::create(self.folder, base)?));
        }
        Ok(())
    }

    /// Only compaction, and a leap that no index could span, leave a gap between two segments on purpose.
    pub(super) fn note_gaps(&self) {
        let gaps = self.segments.windows(2).map(|pair| pair[0].extent.end..pair[1].base);
        let lost = gaps.filter(|gap| (1..i64::from(MAX_RELATIVE)).contains(&(gap.end - gap.start)));
        lost.filter(|gap| !self.listing.has_gap(gap.clone())).for_each(|gap| self.folder.damage.note(gap));
    }

    fn remove_leftovers(&mut self) -> Result<(), StorageError> {
        // A file in the middle that the snapshot does not know is not ours to remove.
        let kept = self.segments.first().zip(self.segments.last());
        let is_kept = |base| kept.is_some_and(|(first, last)| (first.base..=last.base).contains(&base));
        let unwanted: Vec<_> = self.listing.bases().into_iter().filter(|base| !is_kept(*base)).collect();
        self.report_strangers(is_kept);
        self.overlong.retain(|(file, _)| is_kept(file.base()));
        if unwanted.is_empty() && self.overlong.is_empty() {
            return Ok(());
        }
        // The snapshot that justifies this may have been renamed by a process that was then killed.
        self.folder.sync()?;
        for base in unwanted {
            segment::remove_files(self.folder, base)?;
        }
        for (file, size) in &self.overlong {
            file.cut(*size)?;
            file.close_if_synced();
        }
        self.folder.sync()
    }

    /// A cut may have taken all of a segment's abort markers, and no flush writes an index of none.
    fn remove_emptied_indexes(&self) -> Result<(), StorageError> {
        for (base, name) in self.listing.aborted_indexes() {
            let place = self.segments.binary_search_by_key(&base, |segment| segment.base);
            if place.is_ok_and(|place| !self.segments[place].has_aborted()) {
                self.folder.remove(name)?;
            }
        }
        Ok(())
    }

    /// Names each `.log` that is no part of the log, except those that a truncation was asked to remove.
    fn report_strangers(&self, is_kept: impl Fn(Offset) -> bool) {
        for base in self.listing.bases() {
            let is_known = self.segments.binary_search_by_key(&base, |segment| segment.base).is_ok();
            if is_known || !self.listing.has_segment(base) {
                continue;
            }
            let path = self.folder.path_of(&segment_name(base, LogFile::EXTENSION));
            if is_kept(base) {
                tracing::warn!("Ignoring {path:?}: it fills no gap in the log; move it out of the folder");
            } else if self.cut.is_none() {
                tracing::warn!("Removing {path:?}: it lies before the log's start or after its end");
            }
        }
    }

    /// `None` if appends can go on in the last segment. After a cut they cannot: sockets may still hold
    /// pages of the bytes that were there. Offsets that were durable and are lost are not used again.
    fn new_active_base(&self) -> Option<Offset> {
        let end = self.segments.last().map(|last| last.extent.end);
        if let Some(cut) = self.cut {
            return Some(end.unwrap_or(cut));
        }
        let found = end.unwrap_or_default();
        if found < self.recovery_point {
            let (path, point) = (self.folder.path(), self.recovery_point);
            tracing::error!(
                "{path:?} ends at offset {found}, but had been synced up to {point}; it goes on there"
            );
            return Some(point);
        }
        (!self.is_open_ended).then_some(found)
    }
}
