//! Flushes: begun under the partition's lock, run outside it, and finished under it again.

use std::sync::Arc;

use ottla_protocol::Offset;

use super::Log;
use super::save::{Capture, Mark, Save};
use crate::StorageError;
use crate::files::{Changes, Folder, LogFile, MIN_FILES_FOR_VOLUME_SYNC, Syncing};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlushDepth {
    /// The least that makes the records durable: one `fdatasync` in the steady state.
    Records,
    /// Also the indexes, epochs and producers, so that a restart has nothing to read.
    Everything,
}

/// Syncing that is still to be done. Dropping it, or a failure for lack of space, changes nothing.
pub struct Flush {
    pub(super) files: Vec<Arc<LogFile>>,
    /// `None` for [`FlushDepth::Records`].
    pub(super) capture: Option<Box<Capture>>,
    pub(super) outcome: Flushed,
}

/// What a flush achieved, for [`Log::finish_flush`].
pub struct Flushed {
    pub(super) folder: Arc<Folder>,
    truncations: i64,
    end: Offset,
    bytes: u64,
    saved: Option<Mark>,
}

impl Log {
    /// `None` if there is nothing to do.
    pub fn begin_flush(&mut self, depth: FlushDepth) -> Option<Flush> {
        let is_due = match depth {
            FlushDepth::Records => self.durable.synced < self.end_offset(),
            FlushDepth::Everything => self.durable.saved != Some(self.mark()) || self.has_rebuilt_index(),
        };
        is_due.then(|| self.plan_flush(depth))
    }

    pub(super) fn has_rebuilt_index(&self) -> bool {
        self.segments.iter().any(|segment| segment.needs_saving())
    }

    pub(super) fn plan_flush(&mut self, depth: FlushDepth) -> Flush {
        self.leaving.retain(|file| !file.is_gone());
        let unsynced = self.segments_from(self.durable.synced).iter().map(|segment| &segment.file);
        // Until a snapshot leaves them out, a hole in the segments that are leaving would cut off the rest.
        let leaving = self.leaving.iter().filter(|_| depth == FlushDepth::Records);
        let files = leaving.chain(unsynced).cloned().collect();
        let capture = (depth == FlushDepth::Everything).then(|| Box::new(self.capture()));
        let outcome = Flushed {
            folder: Arc::clone(&self.folder),
            truncations: self.truncations,
            end: self.end_offset(),
            bytes: self.active().bytes_to_end(),
            saved: capture.is_some().then(|| self.mark()),
        };
        Flush { files, capture, outcome }
    }

    /// A flush of another log, or one from before a truncation, is ignored.
    pub fn finish_flush(&mut self, done: Flushed) {
        if !Arc::ptr_eq(&done.folder, &self.folder) || done.truncations != self.truncations {
            return;
        }
        let durable = &mut self.durable;
        durable.synced = durable.synced.max(done.end);
        // A swap changes how the bytes are counted.
        let is_current = done.saved.is_some_and(|mark| mark.compacted.swap == self.compacted.swap);
        if is_current && done.bytes >= durable.recovered_bytes {
            (durable.recovered_bytes, durable.saved) = (done.bytes, done.saved);
        }
    }

    pub(super) fn flush_now(&mut self) -> Result<(), StorageError> {
        let done = self.plan_flush(FlushDepth::Everything).run()?;
        self.finish_flush(done);
        Ok(())
    }
}

impl Flush {
    /// This blocks. After a failed sync, every append and flush in the same log directory fails.
    pub fn run(self) -> Result<Flushed, StorageError> {
        unless_deleted(self.execute()).map(|()| self.outcome)
    }

    /// Runs the flushes of many logs, and answers in their order. However many they are, they take two
    /// syncs of each volume, where the system has such a call.
    pub fn run_all(flushes: Vec<Flush>) -> Vec<Result<Flushed, StorageError>> {
        if flushes.len() >= MIN_FILES_FOR_VOLUME_SYNC {
            run_together(&flushes);
        }
        // This finds nothing left to do, except where the volume's sync did not reach or something failed.
        flushes.into_iter().map(Flush::run).collect()
    }

    pub(super) fn execute(&self) -> Result<(), StorageError> {
        let Some(mut save) = self.capture.as_ref().and_then(|capture| capture.begin()) else {
            return self.sync_records();
        };
        self.sync_records()?;
        save.stage(Syncing::Now)?;
        save.publish()?;
        self.folder().sync()?;
        save.finish();
        Ok(())
    }

    pub(super) fn sync_records(&self) -> Result<(), StorageError> {
        self.files.iter().try_for_each(|file| file.sync())?;
        self.folder().sync()?;
        self.folder().check()
    }

    fn folder(&self) -> &Folder {
        &self.outcome.folder
    }
}

pub(super) fn unless_deleted(outcome: Result<(), StorageError>) -> Result<(), StorageError> {
    outcome.or_else(|error| if error.is_gone() { Ok(()) } else { Err(error) })
}

/// The steps of [`Flush::execute`], each for all logs before the next. A log that meets trouble drops out.
fn run_together(flushes: &[Flush]) {
    let eligible =
        flushes.iter().filter(|flush| flush.folder().check().is_ok() && flush.folder().volume().is_some());
    let staged = eligible.map(|flush| {
        let save = flush.capture.as_ref().and_then(|capture| capture.try_begin());
        (flush, save.and_then(|mut save| save.stage(Syncing::Later).is_ok().then_some(save)))
    });
    let synced = sync_volumes(staged.collect());
    let published = synced.into_iter().filter_map(|(flush, save): (_, Option<Save<'_>>)| {
        save.and_then(|mut save| save.publish().is_ok().then_some((flush, save)))
    });
    sync_volumes(published.collect()).into_iter().for_each(|(_, save)| save.finish());
}

/// Keeps the flushes whose files and folder are now durable.
fn sync_volumes<T>(flushes: Vec<(&Flush, T)>) -> Vec<(&Flush, T)> {
    let Some((first, _)) = flushes.first() else { return flushes };
    let changes_of = |flush: &Flush| -> (Vec<Changes>, _) {
        (flush.files.iter().map(|file| file.changes()).collect(), flush.folder().changes())
    };
    let changes: Vec<_> = flushes.iter().map(|(flush, _)| changes_of(flush)).collect();
    let covered =
        first.folder().directory().files.sync_volumes(flushes.iter().map(|(flush, _)| flush.folder()));
    let synced = flushes.into_iter().zip(changes).zip(covered).filter(|(_, is_covered)| *is_covered);
    synced
        .map(|(((flush, rest), (of_files, of_folder)), _)| {
            flush.files.iter().zip(of_files).for_each(|(file, changes)| file.note_synced(changes));
            flush.folder().note_synced(of_folder);
            (flush, rest)
        })
        .collect()
}
