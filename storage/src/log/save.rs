//! Saves a log's state: writes the indexes and the epochs, then the snapshot that vouches for them.
//!
//! The order is: sync the records, stage and sync these files, rename the snapshot, sync the folder. So a
//! snapshot that a restart finds describes only what is on the disk.

use std::sync::Arc;

use ottla_protocol::{Offset, checksum};
use parking_lot::{Mutex, MutexGuard};

use super::{Compacted, Log};
use crate::StorageError;
use crate::epochs::{self, Epochs};
use crate::error::if_present;
use crate::files::{Folder, Syncing};
use crate::producers::Producers;
use crate::segment::{Saved, Segment};
use crate::snapshot::{self, Snapshot, Summary};

/// Tells two states of a log apart, as far as a snapshot cares, between two truncations.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Mark {
    first_base: Offset,
    start: Offset,
    active_base: Offset,
    end: Offset,
    pub compacted: Compacted,
}

/// Flushes, removals and truncations take turns at the snapshot through this lock.
pub(super) type Saver = Mutex<OnDisk>;

/// What the folder holds.
#[derive(Default)]
pub(super) struct OnDisk {
    pub truncations: i64,
    /// Which flush wrote the snapshot. One that began earlier must not replace it.
    pub flush: u64,
    /// Where the current snapshot ends, if it is worth keeping as the previous one.
    pub end: Option<Offset>,
    /// Of `leader-epoch-checkpoint`, if this process wrote it.
    pub epochs_crc: Option<u32>,
}

/// A log's state at one moment.
pub(super) struct Capture {
    folder: Arc<Folder>,
    saver: Arc<Saver>,
    truncations: i64,
    flush: u64,
    start: Offset,
    segments: Vec<Segment>,
    epochs: Epochs,
    producers: Producers,
    compacted: Compacted,
}

/// A capture on its way to the disk.
pub(super) struct Save<'a> {
    capture: &'a Capture,
    on_disk: MutexGuard<'a, OnDisk>,
    indexes: Vec<Saved>,
    epochs_crc: Option<u32>,
}

impl Log {
    pub(super) fn mark(&self) -> Mark {
        let (first_base, active_base) = (self.segments[0].base, self.active().base);
        Mark { first_base, start: self.start, active_base, end: self.end_offset(), compacted: self.compacted }
    }

    pub(super) fn capture(&mut self) -> Capture {
        self.durable.flushes_begun += 1;
        Capture {
            folder: Arc::clone(&self.folder),
            saver: Arc::clone(&self.saver),
            truncations: self.truncations,
            flush: self.durable.flushes_begun,
            start: self.rightful_start(),
            segments: self.segments.clone(),
            epochs: self.epochs.clone(),
            producers: self.producers.clone(),
            compacted: self.compacted,
        }
    }
}

impl Capture {
    pub(super) fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// Waits for its turn. `None` if this state or a later one is saved already.
    pub(super) fn begin(&self) -> Option<Save<'_>> {
        self.begin_with(self.saver.lock())
    }

    /// For a caller that holds other logs' turns, and so must not wait.
    pub(super) fn try_begin(&self) -> Option<Save<'_>> {
        self.begin_with(self.saver.try_lock()?)
    }

    fn begin_with<'a>(&'a self, on_disk: MutexGuard<'a, OnDisk>) -> Option<Save<'a>> {
        let is_newer = (self.truncations, self.flush) > (on_disk.truncations, on_disk.flush);
        is_newer.then(|| Save { capture: self, on_disk, indexes: Vec::new(), epochs_crc: None })
    }

    /// Runs `work` in its turn, unless the log has been truncated since the capture.
    pub(super) fn unless_truncated(
        &self,
        work: impl FnOnce() -> Result<(), StorageError>,
    ) -> Result<(), StorageError> {
        let on_disk = self.saver.lock();
        if on_disk.truncations == self.truncations { work() } else { Ok(()) }
    }

    fn end(&self) -> Option<Offset> {
        self.segments.last().map(|active| active.extent.end)
    }

    fn snapshot(&self, indexes: &[Saved]) -> Snapshot {
        let summary = |(it, saved): (&Segment, &Saved)| Summary {
            base: it.base,
            extent: it.extent,
            indexes: saved.digests,
            carried: it.carried.clone(),
        };
        Snapshot {
            id: self.folder.name.id,
            truncations: self.truncations,
            start: self.start,
            cut: None,
            segments: self.segments.iter().zip(indexes).map(summary).collect(),
            epochs: self.epochs.clone(),
            producers: self.producers.clone(),
            compacted: self.compacted,
        }
    }
}

impl Save<'_> {
    /// Writes everything, with the snapshot under a name that recovery ignores.
    pub(super) fn stage(&mut self, syncing: Syncing) -> Result<(), StorageError> {
        let Capture { folder, segments, epochs, .. } = self.capture;
        self.indexes =
            segments.iter().map(|segment| segment.save_index(syncing)).collect::<Result<_, _>>()?;
        let text = epochs.to_checkpoint();
        self.epochs_crc = Some(checksum::crc32c(text.as_bytes()));
        if self.on_disk.epochs_crc != self.epochs_crc {
            self.on_disk.epochs_crc = None;
            folder.write(epochs::FILE, text.as_bytes(), syncing)?;
        }
        folder.write(snapshot::STAGED, &self.capture.snapshot(&self.indexes).encode(), syncing)
    }

    /// Only once the records and the staged files are durable.
    pub(super) fn publish(&mut self) -> Result<(), StorageError> {
        let folder = &self.capture.folder;
        if self.on_disk.end.is_some() && self.on_disk.end != self.capture.end() {
            if_present(folder.rename(snapshot::CURRENT, snapshot::PREVIOUS))?;
        }
        folder.rename(snapshot::STAGED, snapshot::CURRENT)?;
        self.on_disk.end = self.capture.end();
        Ok(())
    }

    /// Only once the snapshot's name is durable.
    pub(super) fn finish(mut self) {
        let segments = &self.capture.segments;
        for (place, (segment, saved)) in segments.iter().zip(&self.indexes).enumerate() {
            segment.note_saved(*saved, place + 1 < segments.len());
        }
        self.on_disk.flush = self.capture.flush;
        self.on_disk.epochs_crc = self.epochs_crc;
    }
}

/// Durably puts a snapshot in place of the current one, for a truncation.
pub(super) fn replace_snapshot(folder: &Folder, snapshot: &Snapshot) -> Result<(), StorageError> {
    folder.write(snapshot::STAGED, &snapshot.encode(), Syncing::Now)?;
    let renamed = folder.rename(snapshot::STAGED, snapshot::CURRENT).and_then(|()| folder.sync());
    renamed.inspect_err(|error| folder.fail(error))
}
