//! Opening a log: from its snapshot and what was written since, whatever way the last process ended.

mod listing;
mod replay;
mod restored;
mod tidy;

use std::sync::Arc;

use ottla_protocol::{Offset, Timestamp};
use parking_lot::Mutex;

use self::replay::Replay;
use super::clean::{Resumption, SwapNote, remove_stale_gaps};
use super::read::Warmth;
use super::save::{OnDisk, replace_snapshot};
use super::{Durable, Log};
use crate::epochs::{self, EpochStart};
use crate::files::Folder;
use crate::snapshot::{self, Snapshot, Summary};
use crate::{LogConfig, StorageError};

pub(crate) use listing::Listing;

/// What the log directory knows of a log. It may be older than the log's snapshot, or newer.
#[derive(Clone, Copy, Default)]
pub(crate) struct Evidence {
    pub was_clean: bool,
    /// The offsets and the epoch hold only if the log has not been truncated more often than this.
    pub truncations: i64,
    pub recovery_point: Offset,
    pub start: Offset,
    pub latest_epoch: Option<EpochStart>,
}

/// The snapshot that recovery starts from.
struct Origin {
    snapshot: Option<Snapshot>,
    is_current: bool,
}

impl Origin {
    fn read(folder: &Folder, listing: &Listing) -> Result<Self, StorageError> {
        let read = |file| if listing.has(file) { Snapshot::read(folder, file) } else { Ok(None) };
        Ok(match read(snapshot::CURRENT)? {
            Some(current) => Self { snapshot: Some(current), is_current: true },
            None => Self { snapshot: read(snapshot::PREVIOUS)?, is_current: false },
        })
    }

    fn current(&self) -> Option<&Snapshot> {
        self.snapshot.as_ref().filter(|_| self.is_current)
    }

    fn summaries(&self) -> &[Summary] {
        self.snapshot.as_ref().map_or(&[], |snapshot| &snapshot.segments)
    }

    /// A truncation removes the previous snapshot, and the next flush of new records makes one again.
    fn may_follow_a_cut(&self, listing: &Listing) -> bool {
        self.current().is_some_and(|snapshot| snapshot.truncations > 0) && !listing.has(snapshot::PREVIOUS)
    }

    /// Whether a flush would have nothing to add.
    fn describes(&self, log: &Log, listing: &Listing) -> bool {
        let Some(snapshot) = self.current() else { return log.end_offset() == Offset(0) };
        let found = log.segments.iter().map(|segment| (segment.base, segment.extent));
        found.eq(snapshot.segments.iter().map(|summary| (summary.base, summary.extent)))
            && (snapshot.start, snapshot.cut) == (log.start, None)
            && listing.has(epochs::FILE)
    }

    fn settle_swap(&self, folder: &Folder, listing: &Listing) -> Result<Option<Listing>, StorageError> {
        let Some(snapshot) = &self.snapshot else {
            SwapNote::report_undecided(folder, listing);
            return Ok(None);
        };
        snapshot.compacted.swap.settle(folder, listing, self.is_current)
    }

    /// Adds what the snapshot knows to what the directory does.
    fn weigh(&self, mut evidence: Evidence) -> Evidence {
        evidence.was_clean &= !self.is_current;
        let Some(snapshot) = &self.snapshot else { return evidence };
        if evidence.truncations < snapshot.truncations {
            evidence = Evidence { truncations: snapshot.truncations, ..Evidence::default() };
        }
        evidence.start = evidence.start.max(snapshot.start);
        evidence.recovery_point = evidence.recovery_point.max(snapshot.cut.unwrap_or(snapshot.end()));
        evidence
    }
}

impl Log {
    pub(crate) fn recover(
        folder: Arc<Folder>,
        listing: &Listing,
        evidence: Evidence,
        config: LogConfig,
        now: Timestamp,
    ) -> Result<Self, StorageError> {
        let origin = Origin::read(&folder, listing)?;
        if origin.snapshot.is_none() {
            folder.note_new_identity();
        } else if origin.may_follow_a_cut(listing) {
            // If a kill left its name unsynced, a power cut could bring back the note to cut.
            folder.sync()?;
        }
        let settled = origin.settle_swap(&folder, listing)?;
        let listing = settled.as_ref().unwrap_or(listing);
        let evidence = origin.weigh(evidence);
        let mut replay = Replay::new(&folder, listing, origin.snapshot.as_ref(), &evidence, config, now);
        replay.read_folder(origin.snapshot.as_ref())?;
        replay.tidy_folder()?;
        replay.note_gaps();
        remove_stale_gaps(&folder, listing, &replay.segments)?;
        let mut log = Self::assemble(replay, &origin, &evidence);
        log.durable.saved = origin.describes(&log, listing).then(|| log.mark());
        if let Some(snapshot) = origin.snapshot.filter(|snapshot| snapshot.cut.is_some()) {
            log.finish_cut(snapshot)?;
        } else {
            log.catch_up_with(&evidence)?;
        }
        Ok(log)
    }

    fn assemble(replay: Replay<'_>, origin: &Origin, evidence: &Evidence) -> Self {
        let Replay { folder, config, now, mut segments, mut epochs, producers, .. } = replay;
        let (mut bytes, mut end) = (0, Offset(0));
        for segment in &mut segments {
            segment.bytes_before = bytes;
            (bytes, end) = (segment.bytes_to_end(), segment.extent.end);
        }
        // A snapshot knows the start. Moving it past a missing segment would shut out a restored copy.
        let start = if origin.is_current { evidence.start } else { evidence.start.max(segments[0].base) };
        let lost_start = (evidence.start < segments[0].base).then_some(evidence.start);
        folder.damage.keep_within(start..end);
        epochs.advance_start(start.min(end));
        let recovery_point = evidence.recovery_point.min(end);
        let recovered_bytes = origin.summaries().iter().map(|it| it.extent.size).sum::<u64>().min(bytes);
        let truncations = evidence.truncations;
        let on_disk = OnDisk { truncations, end: origin.current().map(Snapshot::end), ..OnDisk::default() };
        Self {
            folder: Arc::clone(folder),
            config,
            segments,
            leaving: Vec::new(),
            start,
            lost_start,
            epochs,
            producers,
            window: None,
            compacted: origin.snapshot.as_ref().map(|it| it.compacted.cut_at(end)).unwrap_or_default(),
            resumption: Resumption::default(),
            warmth: Warmth::cold(end, now),
            truncations,
            durable: Durable { synced: recovery_point, recovered_bytes, ..Durable::default() },
            saver: Arc::new(Mutex::new(on_disk)),
        }
    }

    /// The note to cut must be gone before anything is appended.
    fn finish_cut(&mut self, snapshot: Snapshot) -> Result<(), StorageError> {
        self.folder.sync()?;
        self.start = self.start.min(self.end_offset());
        let (start, compacted) = (self.start, self.compacted);
        let has_lost_records = self.end_offset() < snapshot.end();
        replace_snapshot(&self.folder, &Snapshot { cut: None, start, compacted, ..snapshot })?;
        self.durable.synced = self.end_offset();
        if has_lost_records {
            // Others are about to take their places, so that snapshot may not stay, even as the previous one.
            self.saver.lock().end = None;
            self.flush_now()?;
        }
        Ok(())
    }

    fn catch_up_with(&mut self, evidence: &Evidence) -> Result<(), StorageError> {
        let (start, end) = (self.start, self.end_offset());
        // An epoch that began before the last record would be in the log, had a truncation not dropped it.
        let checkpointed = evidence.latest_epoch.filter(|latest| latest.start >= end || start >= end);
        let latest_epoch = self.latest_epoch().max(checkpointed.map(|latest| latest.epoch));
        if end < start {
            tracing::warn!(
                "{:?} ends at offset {end}, before its start: it goes on, empty, at {start}",
                self.folder.path()
            );
            return self.restart_in_epoch(start, latest_epoch);
        }
        latest_epoch.into_iter().for_each(|epoch| self.begin_epoch(epoch));
        Ok(())
    }
}
