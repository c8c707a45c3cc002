//! Opening a log: from its snapshot and what was written since, whatever way the last process ended.

use std::sync::Arc;

use ottla_protocol::{Offset, Timestamp};
use parking_lot::Mutex;

use super::read::Warmth;
use super::replay::Replay;
use super::save::{OnDisk, replace_snapshot};
use super::{Durable, Listing, Log};
use crate::epochs::{self, EpochStart};
use crate::files::{Folder, LogFile};
use crate::segment::{self, Segment};
use crate::snapshot::{self, Snapshot};
use crate::{LogConfig, StorageError};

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
        match &origin.snapshot {
            None => folder.note_new_identity(),
            // A truncation wrote this one. If a kill left it unsynced, a power cut could bring back the note to cut.
            Some(snapshot) if snapshot.truncations > 0 && !listing.has(snapshot::PREVIOUS) => {
                folder.sync()?
            }
            Some(_) => {}
        }
        let evidence = origin.weigh(evidence);
        let mut replay = Replay::new(&folder, listing, origin.snapshot.as_ref(), &evidence, config, now);
        replay.read_folder(origin.snapshot.as_ref())?;
        replay.tidy_folder()?;
        let mut log = replay.into_log(&origin, &evidence);
        if let Some(snapshot) = origin.snapshot.filter(|snapshot| snapshot.cut.is_some()) {
            log.finish_cut(snapshot)?;
        } else {
            log.catch_up_with(&evidence)?;
        }
        Ok(log)
    }

    /// The note to cut must be gone before anything is appended.
    fn finish_cut(&mut self, snapshot: Snapshot) -> Result<(), StorageError> {
        self.folder.sync()?;
        self.start = self.start.min(self.end_offset());
        replace_snapshot(&self.folder, &Snapshot { cut: None, start: self.start, ..snapshot })?;
        self.durable.synced = self.end_offset();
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

impl<'a> Replay<'a> {
    fn new(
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
            recovery_point: evidence.recovery_point,
            is_all_synced: evidence.was_clean,
            cut: snapshot.and_then(|snapshot| snapshot.cut),
            segments: Vec::with_capacity(snapshot.map_or(1, |snapshot| snapshot.segments.len())),
            epochs: snapshot.map(|snapshot| snapshot.epochs.clone()).unwrap_or_default(),
            producers: snapshot.map(|snapshot| snapshot.producers.clone()).unwrap_or_default(),
            overlong: Vec::new(),
            is_open_ended: false,
        }
    }

    fn read_folder(&mut self, snapshot: Option<&Snapshot>) -> Result<(), StorageError> {
        let summaries = snapshot.and_then(|snapshot| snapshot.segments.split_last());
        let (resumed, sealed) = summaries.map_or((None, &[][..]), |(last, sealed)| (Some(last), sealed));
        sealed.iter().try_for_each(|summary| self.adopt(summary))?;
        let mut later = self.listing.bases();
        later.retain(|&base| {
            self.listing.has_segment(base)
                && resumed.is_none_or(|resumed| base > resumed.base && base >= resumed.extent.end)
                && self.cut.is_none_or(|cut| base < cut)
        });
        self.run(resumed, &later)
    }

    /// Removes what is not part of the log, and makes sure of an active segment.
    fn tidy_folder(&mut self) -> Result<(), StorageError> {
        let new_base = self.new_active_base();
        self.segments.pop_if(|last| Some(last.base) == new_base);
        // A file in the middle that the snapshot does not know is not ours to remove.
        let kept =
            self.segments.first().zip(self.segments.last()).map(|(first, last)| first.base..=last.base);
        let is_kept = |base: Offset| kept.as_ref().is_some_and(|kept| kept.contains(&base));
        let unwanted: Vec<_> = self.listing.bases().into_iter().filter(|base| !is_kept(*base)).collect();
        self.overlong.retain(|(file, _)| is_kept(file.base()));
        if !unwanted.is_empty() || !self.overlong.is_empty() {
            // The snapshot that justifies this may have been renamed by a process that was then killed.
            self.folder.sync()?;
            unwanted.into_iter().try_for_each(|base| segment::remove_files(self.folder, base))?;
            self.overlong
                .iter()
                .try_for_each(|(file, size)| file.cut(*size).map(|()| file.close_if_synced()))?;
            self.folder.sync()?;
        }
        if let Some(base) = new_base {
            self.seal_last()?;
            self.segments.push(Segment::empty(LogFile::create(self.folder, base)?, &self.config, self.now));
        }
        Ok(())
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

    fn into_log(mut self, origin: &Origin, evidence: &Evidence) -> Log {
        let mut bytes = 0;
        for segment in &mut self.segments {
            segment.bytes_before = bytes;
            bytes = segment.bytes_to_end();
        }
        let summaries = origin.snapshot.as_ref().map_or(&[][..], |snapshot| &snapshot.segments);
        let is_described = self
            .segments
            .iter()
            .map(|it| (it.base, it.extent))
            .eq(summaries.iter().map(|it| (it.base, it.extent)));
        let recovered_bytes = summaries.iter().map(|summary| summary.extent.size).sum::<u64>().min(bytes);
        let end = self.segments.last().map_or(Offset(0), |active| active.extent.end);
        let recovery_point = evidence.recovery_point.min(end);
        let snapshot = origin.snapshot.as_ref().filter(|_| origin.is_current);
        let on_disk = OnDisk {
            truncations: evidence.truncations,
            end: snapshot.map(Snapshot::end),
            ..OnDisk::default()
        };
        let start = evidence.start.max(self.segments[0].base);
        self.epochs.advance_start(start.min(end));
        let mut log = Log {
            folder: Arc::clone(self.folder),
            config: self.config,
            segments: self.segments,
            leaving: Vec::new(),
            start,
            epochs: self.epochs,
            producers: self.producers,
            warmth: Warmth::cold(end, self.now),
            truncations: evidence.truncations,
            durable: Durable {
                synced: recovery_point,
                recovery_point,
                recovered_bytes,
                saved: None,
                flushes_begun: 0,
            },
            saver: Arc::new(Mutex::new(on_disk)),
        };
        let is_saved = match snapshot {
            Some(snapshot) => is_described && snapshot.start == start && self.listing.has(epochs::FILE),
            None => end == Offset(0),
        };
        log.durable.saved = is_saved.then(|| log.mark());
        log
    }
}
