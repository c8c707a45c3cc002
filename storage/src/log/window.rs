//! Keeps a log's window of ids true to its records, to its settings and to the time.
//!
//! The ids may end before the log does: after a start, a change of settings, or an append that brought none. Scans then
//! read the rest, and until they have, the log takes no offer.

use std::sync::Arc;
use std::time::Duration;

use ottla_protocol::{Offset, Timestamp};

use super::Log;
use super::flush::unless_deleted;
use crate::StorageError;
use crate::dedup::{ARRIVALS_FILE, Arrivals, DedupConfig, FoundIds, IdMemory, Identifier, Ids, Mark, Window};
use crate::files::{Folder, Syncing};
use crate::segment::Segment;

const STAGED_ARRIVALS_FILE: &str = "ottla.arrivals.new";
/// A scan ends after either, so that taking its ids holds the lock for about a millisecond.
const SCAN_IDS: usize = 16 << 10;
const SCAN_BYTES: usize = 16 << 20;

/// A stretch of one segment whose ids are to be read.
pub struct IdScan {
    segment: Segment,
    truncations: i64,
    found: FoundIds,
}

/// What a scan read, for [`Log::finish_id_scan`].
pub struct ScannedIds(IdScan);

/// What is to be done for a window, outside the lock.
#[derive(Default)]
pub struct WindowChores {
    pub save: Option<SaveArrivals>,
    /// Ids were forgotten for lack of memory, and those that are left reach back about this far.
    pub shrunk_to: Option<Duration>,
}

pub struct SaveArrivals {
    folder: Arc<Folder>,
    bytes: Vec<u8>,
}

impl Log {
    /// Turns de-duplication on or off, or changes it. The records that are there already count, by the new settings.
    /// It may read or remove one small file.
    pub fn set_dedup(&mut self, config: Option<&DedupConfig>, memory: &Arc<IdMemory>, now: Timestamp) {
        let Some(config) = config else { return self.end_dedup() };
        let identifier = memory.identifier(config.id.clone());
        match &mut self.window {
            Some(window) if window.identifier == identifier && window.span >= config.window => {
                window.span = config.window;
            }
            _ => self.open_window(identifier, config.window, memory),
        }
        self.window.iter_mut().for_each(|window| window.expire(now));
    }

    fn open_window(&mut self, identifier: Identifier, span: Duration, memory: &Arc<IdMemory>) {
        let (mut marks, sequences) = match self.window.take() {
            Some(earlier) => (earlier.arrivals.marks().collect(), earlier.sequences),
            None => (self.saved_arrivals().unwrap_or_default(), Default::default()),
        };
        self.forget_sequences();
        let written = self.segments.iter().map(|segment| segment.extent).filter(|extent| extent.size > 0);
        marks.extend(written.map(|extent| Mark { end: extent.end, by: extent.last_written }));
        let (ids, arrivals) = (Ids::new(Arc::clone(memory)), Arrivals::from_marks(marks));
        self.window = Some(Box::new(Window { identifier, span, ids, arrivals, sequences }));
    }

    fn saved_arrivals(&self) -> Option<Vec<Mark>> {
        Arrivals::decode(&self.folder.read(ARRIVALS_FILE).ok()??, &self.epochs, self.end_offset())
    }

    fn end_dedup(&mut self) {
        if self.window.take().is_some() {
            _ = self.folder.remove(ARRIVALS_FILE);
            self.forget_sequences();
        }
    }

    /// While duplicates are dropped, producers' sequences go on unrecorded, and would afterwards seem to leap. This is
    /// done at both ends of that time, since a replica may be down at either.
    fn forget_sequences(&mut self) {
        if self.producers.iter().len() > 0 {
            self.producers.expire(Timestamp(i64::MAX));
            self.durable.saved = None;
        }
    }

    /// `None` unless the log drops duplicates.
    pub fn identifier(&self) -> Option<Identifier> {
        self.window.as_ref().map(|window| window.identifier.clone())
    }

    /// The records before this offset have left the window. `None` unless the log drops duplicates.
    pub fn window_start(&self) -> Option<Offset> {
        self.window.as_ref().map(|window| window.arrivals.expired_end())
    }

    /// For a follower, to which old records are new while it catches up: takes its leader's [`Self::window_start`].
    pub fn learn_window_start(&mut self, start: Offset, now: Timestamp) {
        let end = start.min(self.end_offset());
        if let Some(window) = &mut self.window {
            window.arrivals.expire_up_to(Mark { end, by: now - window.span - Duration::from_millis(1) });
            window.expire(now);
        }
    }

    /// Takes the ids of batches that have just been appended. Any that do not fit are left to a scan.
    pub fn remember(&mut self, FoundIds { identifier, offsets, ids }: FoundIds) {
        let end = offsets.end.min(self.end_offset());
        let fits =
            |window: &&mut Window| window.identifier == identifier && offsets.start <= window.ids.end();
        if let Some(window) = self.window.as_deref_mut().filter(fits) {
            window.ids.extend(ids.into_iter(), end);
        }
    }

    /// `None` if no ids are missing.
    pub fn plan_id_scan(&self) -> Result<Option<IdScan>, StorageError> {
        let Some(window) = &self.window else { return Ok(None) };
        let Some(segment) = self.segments_from(window.ids.end()).first() else { return Ok(None) };
        self.folder.check()?;
        let found = window.identifier.none_from(window.ids.end());
        Ok(Some(IdScan { segment: segment.clone(), truncations: self.truncations, found }))
    }

    /// A scan from before a truncation is ignored.
    pub fn finish_id_scan(&mut self, ScannedIds(scan): ScannedIds) {
        if scan.truncations == self.truncations {
            self.remember(scan.found);
        }
    }

    /// Lets old ids go even if nothing is appended. To be called every second or so.
    pub fn tend_window(&mut self, now: Timestamp) -> WindowChores {
        let Some(window) = &mut self.window else { return WindowChores::default() };
        window.expire(now);
        window.ids.fit_memory();
        let age_of = |first| window.arrivals.time_of(first).map_or(Duration::ZERO, |time| now.since(time));
        let shrunk_to = window.ids.take_eviction().map(age_of);
        let unsaved = window.arrivals.take_unsaved(&self.epochs, now, window.span);
        WindowChores {
            save: unsaved.map(|bytes| SaveArrivals { folder: Arc::clone(&self.folder), bytes }),
            shrunk_to,
        }
    }

    /// Gives back a little of the memory that forgotten ids took, and tells whether to call again.
    pub fn sweep_window(&mut self) -> bool {
        self.window.as_mut().is_some_and(|window| window.ids.sweep())
    }

    /// Goes on as `reopened`, which is this log after a truncation or a move, without reading the ids again.
    pub(super) fn replace_keeping_window(&mut self, reopened: Log) {
        let end = reopened.end_offset();
        *self = Log { window: self.window.take(), ..reopened };
        self.window.iter_mut().for_each(|window| window.truncate(end));
    }
}

impl IdScan {
    /// This blocks. Damaged records are passed over: no consumer gets them, so they should suppress nothing.
    pub fn run(mut self) -> Result<ScannedIds, StorageError> {
        let start = self.found.offsets.start;
        match self.read() {
            // The next plan shows what has become of the segment.
            _ if self.segment.file.is_gone() => self.found = self.found.identifier.none_from(start),
            Err(error) if error.is_damage() => self.found.offsets.end = self.segment.extent.end,
            outcome => outcome?,
        }
        Ok(ScannedIds(self))
    }

    fn read(&mut self) -> Result<(), StorageError> {
        let (found, mut bytes) = (&mut self.found, 0);
        let mut batches = self.segment.whole_batches(found.offsets.start)?;
        while found.ids.len() < SCAN_IDS && bytes < SCAN_BYTES {
            let Some(next) = unless_damaged(batches.next())? else { continue };
            let Some(next) = next else {
                found.offsets.end = self.segment.extent.end;
                break;
            };
            if next.header.next_offset() > found.offsets.start {
                // The batch passed its limits when it was produced.
                unless_damaged(batches.with(&next, |batch| found.add(batch, usize::MAX)))?;
                (found.offsets.end, bytes) = (next.header.next_offset(), bytes + next.header.size());
            }
        }
        Ok(())
    }
}

fn unless_damaged<T>(read: Result<T, StorageError>) -> Result<Option<T>, StorageError> {
    match read {
        Err(error) if error.resume_offset().is_some() => Ok(None),
        read => read.map(Some),
    }
}

impl SaveArrivals {
    /// This blocks, but syncs nothing: without the file, a restart only makes the window longer.
    pub fn run(self) -> Result<(), StorageError> {
        let staged = self.folder.write(STAGED_ARRIVALS_FILE, &self.bytes, Syncing::Later);
        unless_deleted(staged.and_then(|()| self.folder.rename(STAGED_ARRIVALS_FILE, ARRIVALS_FILE)))
    }
}
