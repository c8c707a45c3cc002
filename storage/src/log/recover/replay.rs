//! Reads the segments after a snapshot, to learn what they hold and where the log ends.
//!
//! A bad batch after the recovery point is a write that a crash tore, and ends the log. One before it is
//! damage: it is reported and stays where it is, and so does all that follows.

use std::sync::Arc;

use ottla_protocol::{LeaderEpoch, Offset, Timestamp};

use super::{Evidence, Listing};
use crate::epochs::Epochs;
use crate::files::{Folder, LogFile};
use crate::log::append::GAPS_FILE;
use crate::producers::{OpenTransactions, Producers};
use crate::segment::{Segment, Step, Witness};
use crate::snapshot::{Snapshot, Summary};
use crate::{LogConfig, StorageError};

pub(super) struct Replay<'a> {
    pub folder: &'a Arc<Folder>,
    pub listing: &'a Listing,
    pub config: LogConfig,
    pub now: Timestamp,
    pub start: Offset,
    pub recovery_point: Offset,
    checkpointed_epoch: Option<LeaderEpoch>,
    /// The recovery point is unknown, but nothing was torn: the stop was clean.
    is_all_synced: bool,
    /// Where a truncation ends the log.
    pub cut: Option<Offset>,
    pub segments: Vec<Segment>,
    pub epochs: Epochs,
    pub producers: Producers,
    /// Files with bytes after their last batch, and the size to cut them to.
    pub overlong: Vec<(Arc<LogFile>, u64)>,
    /// Whether the last of `segments` can take appends.
    pub is_open_ended: bool,
}

impl<'a> Replay<'a> {
    pub(super) fn new(
        folder: &'a Arc<Folder>,
        listing: &'a Listing,
        snapshot: Option<&Snapshot>,
        evidence: &Evidence,
        config: LogConfig,
        now: Timestamp,
    ) -> Self {
        Self {
            folder,
            listing,
            config,
            now,
            start: evidence.start,
            recovery_point: evidence.recovery_point,
            checkpointed_epoch: evidence.latest_epoch.map(|latest| latest.epoch),
            is_all_synced: evidence.was_clean,
            cut: snapshot.and_then(|snapshot| snapshot.cut),
            segments: Vec::with_capacity(snapshot.map_or(1, |snapshot| snapshot.segments.len())),
            epochs: snapshot.map(|snapshot| snapshot.epochs.clone()).unwrap_or_default(),
            producers: snapshot.map(|snapshot| snapshot.producers.clone()).unwrap_or_default(),
            overlong: Vec::new(),
            is_open_ended: false,
        }
    }

    pub(super) fn read_folder(&mut self, snapshot: Option<&Snapshot>) -> Result<(), StorageError> {
        let summaries = snapshot.and_then(|snapshot| snapshot.segments.split_last());
        let (resumed, sealed) = summaries.map_or((None, &[][..]), |(last, sealed)| (Some(last), sealed));
        sealed.iter().try_for_each(|summary| self.adopt(summary))?;
        if let Some(resumed) = resumed {
            self.take_back_restored(resumed.base)?;
        }
        let mut later = self.listing.bases();
        later.retain(|&base| {
            self.listing.has_segment(base)
                && resumed.is_none_or(|resumed| base > resumed.base && base >= resumed.extent.end)
                && self.cut.is_none_or(|cut| base < cut)
        });
        self.run(resumed, &later)
    }

    /// Takes the snapshot's word for a sealed segment.
    fn adopt(&mut self, summary: &Summary) -> Result<(), StorageError> {
        let Some(segment) = self.stored(summary) else { return Ok(()) };
        if !self.listing.has_indexes(&segment) {
            segment.rebuild_index()?;
            segment.seal_and_unload()?;
        }
        self.segments.push(segment);
        Ok(())
    }

    fn stored(&self, Summary { base, extent, indexes, carried }: &Summary) -> Option<Segment> {
        let file = LogFile::existing(self.folder, *base);
        if self.listing.has_segment(*base) {
            let mut segment = Segment::stored(file, *extent, *indexes, &self.config);
            segment.carried = carried.clone();
            return Some(segment);
        }
        if extent.size > 0 {
            tracing::error!("{:?} is missing: offsets {base} to {} are lost", file.path(), extent.end + -1);
        }
        None
    }

    /// Goes on in the snapshot's active segment, then through those that came later.
    fn run(&mut self, resumed: Option<&Summary>, later: &[Offset]) -> Result<(), StorageError> {
        let mut end = None;
        if let Some(segment) = resumed.and_then(|summary| self.stored(summary)) {
            end = Some(self.resume(segment, later.first().copied())?);
        } else if self.segments.is_empty() {
            // Retention has passed the snapshot, and so may have taken the markers of what was open in it.
            self.producers.open = OpenTransactions::default();
        }
        for (place, &base) in later.iter().enumerate() {
            if end.is_some_and(|end| !self.follows(base, end)) {
                break;
            }
            if resumed.is_none() && base <= self.start {
                // Cleanings skip the segments before the start, and may have removed their transactions' markers.
                self.producers.open = OpenTransactions::default();
            }
            let segment = self.next_segment(LogFile::existing(self.folder, base));
            let info = self.folder.call("read", &segment.file.name(), |disk, path| disk.stat(path))?;
            self.seal_last()?;
            end = Some(self.read(segment, info.size, info.modified, later.get(place + 1).copied())?);
        }
        Ok(())
    }

    pub(super) fn next_segment(&self, file: Arc<LogFile>) -> Segment {
        let mut segment = Segment::empty(file, &self.config, self.now);
        segment.carried = self.producers.open.carried();
        segment
    }

    fn follows(&self, base: Offset, end: Offset) -> bool {
        if base > end && !self.listing.has_gap(end..base) {
            let (path, last) = (self.folder.path(), base + -1);
            if base > self.recovery_point && !self.is_all_synced {
                tracing::warn!(
                    "Removing the segments of {path:?} from offset {base} on: a crash lost {end} to {last}"
                );
                return false;
            }
            tracing::error!(
                "No segment of {path:?} has the offsets {end} to {last}; the rest is still served"
            );
        }
        true
    }

    fn resume(&mut self, mut segment: Segment, next_base: Option<Offset>) -> Result<Offset, StorageError> {
        let info = self.folder.call("read", &segment.file.name(), |disk, path| disk.stat(path))?;
        let (size, end) = (segment.extent.size, segment.extent.end);
        if info.size < size {
            segment.extent = segment.rebuild_index()?;
            let (path, lost) = (segment.file.path(), segment.extent.end..end);
            tracing::error!("{path:?} ends at position {}, not {size}: offsets {lost:?} are lost", info.size);
            self.segments.push(segment);
            return Ok(end);
        }
        segment.reopen()?;
        if info.size > size || !self.listing.has_indexes(&segment) {
            segment.forget_saved_index();
        }
        self.read(segment, info.size, info.modified, next_base)
    }

    /// Returns the offset at which the next segment should begin.
    fn read(
        &mut self,
        mut segment: Segment,
        file_size: u64,
        modified: Timestamp,
        next_base: Option<Offset>,
    ) -> Result<Offset, StorageError> {
        self.is_open_ended = true;
        if file_size > segment.extent.size {
            self.read_batches(&mut segment, file_size, modified, next_base)?;
            segment.rest();
            if segment.extent.end > self.recovery_point {
                // After `kill -9` the bytes may be in the page cache only.
                segment.file.note_change();
            }
        }
        if file_size > segment.extent.size {
            self.overlong.push((Arc::clone(&segment.file), segment.extent.size));
        }
        let end = segment.extent.end;
        self.segments.push(segment);
        Ok(end)
    }

    fn read_batches(
        &mut self,
        segment: &mut Segment,
        file_size: u64,
        modified: Timestamp,
        next_base: Option<Offset>,
    ) -> Result<(), StorageError> {
        let mut walk = segment.walk_on(file_size, next_base, self.witness(segment, next_base))?;
        loop {
            match walk.step()? {
                Step::End => return Ok(()),
                Step::Batch(batch) if self.cut.is_some_and(|cut| batch.header.last_offset() >= cut) => {
                    return Ok(());
                }
                Step::Batch(batch) => {
                    let (header, marker) = (&batch.header, walk.marker(&batch)?);
                    self.epochs.assign_after(self.last_batch_end(segment), header);
                    segment.add(batch.position, header, modified);
                    let aborted = self.producers.apply(header, marker, self.config.max_producers, self.now);
                    aborted.inspect(|aborted| segment.add_aborted(aborted));
                }
                Step::Bad(reason) if segment.extent.end < self.recovery_point || self.is_all_synced => {
                    let damage = walk.skip_damage(reason)?;
                    if damage.bytes.end >= file_size {
                        self.keep_damaged_end(segment, file_size, damage.resume);
                    }
                }
                Step::Bad(reason) => {
                    let (path, position, end) =
                        (segment.file.path(), segment.extent.size, segment.extent.end);
                    let len = file_size - position;
                    tracing::warn!(
                        "Cutting {len} torn bytes off {path:?} at position {position}, offset {end}: {reason}"
                    );
                    return Ok(());
                }
            }
        }
    }

    fn last_batch_end(&self, reading: &Segment) -> Offset {
        let last = self.segments.iter().chain([reading]).rfind(|segment| segment.extent.size > 0);
        last.unwrap_or(self.segments.first().unwrap_or(reading)).extent.end
    }

    fn witness(&self, segment: &Segment, next_base: Option<Offset>) -> Witness {
        let may_leap = self.listing.has(GAPS_FILE);
        Witness {
            reached: if may_leap { Offset(i64::MAX) } else { next_base.unwrap_or(self.recovery_point) },
            recovery_point: self.recovery_point,
            damaged_end: match next_base {
                Some(base) if self.is_all_synced || base <= self.recovery_point => base,
                // Perhaps half of the batch that the truncation was removing. The leader has the rest anyway.
                None if self.cut.is_some() => segment.base,
                _ => self.recovery_point,
            },
            checkpointed_epoch: self.checkpointed_epoch,
            previous_epoch: self.epochs.epoch_at(segment.extent.end + -1),
        }
    }

    /// Damage at a file's end stays if it stands for offsets that are known to have been there.
    fn keep_damaged_end(&mut self, segment: &mut Segment, file_size: u64, end: Offset) {
        if end > segment.extent.end {
            (segment.extent.end, segment.extent.size) = (end, file_size);
            self.is_open_ended = false;
        } else {
            tracing::error!("Cutting {:?} at position {}", segment.file.path(), segment.extent.size);
        }
    }

    pub(super) fn seal_last(&mut self) -> Result<(), StorageError> {
        self.segments.last().map_or(Ok(()), Segment::seal_and_unload)
    }
}
