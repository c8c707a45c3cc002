//! The life of a segment's indexes: built in memory, saved by flushes, then mapped when they are asked.
//!
//! No index file is believed on its own. The log's snapshot has the length and checksum of each.

use std::io::ErrorKind;
use std::sync::Arc;

use bytes::Bytes;
use ottla_protocol::{Offset, Timestamp, checksum};
use parking_lot::Mutex;

use super::entries::{ABORTED, EXTENSIONS, Entries, OffsetEntry, TimeEntry};
use super::recent::Recent;
use super::{AbortedTransaction, Extent};
use crate::StorageError;
use crate::error::if_present;
use crate::files::{Evict, Lease, LogFile, Syncing, segment_name};

/// Stands for the first `len` bytes of an index file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Digest {
    pub len: u32,
    pub crc: u32,
}

pub(crate) type Digests = [Digest; 3];

/// What a flush found or left in a segment's index files.
#[derive(Clone, Copy)]
pub(crate) struct Saved {
    pub digests: Digests,
    /// A reader may rebuild an index that the flush found on disk. That one is still to be saved.
    from_memory: bool,
}

impl Digest {
    fn extended(self, bytes: &[u8]) -> Self {
        Self { len: self.len + bytes.len() as u32, crc: checksum::crc32c_append(self.crc, bytes) }
    }

    fn matches(self, bytes: &[u8]) -> bool {
        bytes.get(..self.len as usize).is_some_and(|prefix| checksum::crc32c(prefix) == self.crc)
    }
}

pub(super) struct Index {
    /// Appends and plans take this lock, so it is never held across a call to the disk or a page fault.
    state: Mutex<State>,
    /// Lets one reader map or rebuild while the others wait.
    loading: Mutex<()>,
}

enum State {
    InMemory(Box<Table>),
    OnDisk { digests: Digests, mapped: Option<Box<Mapped>> },
}

struct Mapped {
    bytes: [Bytes; 3],
    _lease: Lease<dyn Evict>,
}

/// The indexes in memory, in the files' own formats: at most 20 bytes for each interval, and 34 for each abort.
#[derive(Default)]
pub(super) struct Table {
    bytes: [Vec<u8>; 3],
    /// How much of each is in its file, or `None` if the file has to be made anew.
    saved: [Option<Digest>; 3],
    pub recent: Recent,
}

impl Table {
    pub(super) fn entries(&self, base: Offset) -> Entries<'_> {
        Entries::new(base, &self.bytes)
    }

    /// Indexes the last batch of `extent`, if it lies far enough from the last entry.
    pub(super) fn add(&mut self, base: Offset, position: u64, extent: &Extent, interval: u32) {
        let indexed = self.entries(base).last_offset_entry().map_or(0, |entry| entry.position);
        if position.saturating_sub(indexed) > interval.into() {
            OffsetEntry { last_offset: extent.end + -1, position }.write(base, &mut self.bytes[0]);
            self.add_time(base, extent);
        }
    }

    pub(super) fn add_time(&mut self, base: Offset, extent: &Extent) {
        let indexed = self.entries(base).last_time_entry().map_or(Timestamp::NONE, |entry| entry.timestamp);
        if extent.max_timestamp > indexed {
            let entry = TimeEntry { timestamp: extent.max_timestamp, offset: extent.offset_of_max };
            entry.write(base, &mut self.bytes[1]);
        }
    }

    pub(super) fn add_aborted(&mut self, aborted: &AbortedTransaction) {
        aborted.write(&mut self.bytes[ABORTED]);
    }

    pub(super) fn forget_saved(&mut self) {
        self.saved = [None; 3];
    }
}

impl Index {
    pub(super) fn in_memory() -> Arc<Self> {
        Self::new(State::InMemory(Box::default()))
    }

    pub(super) fn on_disk(digests: Digests) -> Arc<Self> {
        Self::new(State::OnDisk { digests, mapped: None })
    }

    fn new(state: State) -> Arc<Self> {
        Arc::new(Self { state: Mutex::new(state), loading: Mutex::new(()) })
    }

    /// `None` if the index is not in memory.
    pub(super) fn with_table<T>(&self, work: impl FnOnce(&mut Table) -> T) -> Option<T> {
        match &mut *self.state.lock() {
            State::InMemory(table) => Some(work(table)),
            State::OnDisk { .. } => None,
        }
    }

    pub(super) fn is_new(&self) -> bool {
        self.with_table(|table| table.saved.contains(&None)).unwrap_or(false)
    }

    pub(super) fn has_aborted(&self) -> bool {
        match &*self.state.lock() {
            State::InMemory(table) => !table.bytes[ABORTED].is_empty(),
            State::OnDisk { digests, .. } => digests[ABORTED].len > 0,
        }
    }

    pub(super) fn replace(&self, table: Table) {
        *self.state.lock() = State::InMemory(Box::new(table));
    }

    fn digests(&self) -> Option<Digests> {
        match *self.state.lock() {
            State::InMemory(_) => None,
            State::OnDisk { digests, .. } => Some(digests),
        }
    }

    /// Reads the files into memory. False if they are not what they should be.
    pub(super) fn read(&self, log: &LogFile) -> Result<bool, StorageError> {
        let Some(digests) = self.digests() else { return Ok(true) };
        let mut table = Table { saved: digests.map(Some), ..Table::default() };
        for (which, digest) in digests.into_iter().enumerate().filter(|(_, digest)| digest.len > 0) {
            let bytes = log.folder().read(&file_name(log, which))?;
            let Some(mut bytes) = bytes.filter(|bytes| digest.matches(bytes)) else { return Ok(false) };
            if bytes.len() > digest.len as usize {
                bytes.truncate(digest.len as usize);
                table.saved[which] = None;
            }
            table.bytes[which] = bytes;
        }
        self.replace(table);
        Ok(true)
    }

    pub(super) fn look_up<T>(
        self: &Arc<Self>,
        log: &LogFile,
        question: impl Fn(Entries<'_>) -> T,
        rebuild: impl FnOnce() -> Result<Table, StorageError>,
    ) -> Result<T, StorageError> {
        if let Ok(answer) = self.ask_if_loaded(log.base(), &question) {
            return Ok(answer);
        }
        let _loading = self.loading.lock();
        let digests = match self.ask_if_loaded(log.base(), &question) {
            Ok(answer) => return Ok(answer),
            Err(digests) => digests,
        };
        let map = |which: usize| map(log, which, digests[which]);
        if let (Some(offsets), Some(times), Some(aborted)) = (map(0)?, map(1)?, map(ABORTED)?) {
            let bytes = [offsets, times, aborted];
            let answer = question(Entries::new(log.base(), &bytes));
            self.keep_mapped(log, digests, bytes);
            return Ok(answer);
        }
        let table = rebuild()?;
        let answer = question(table.entries(log.base()));
        self.replace(table);
        Ok(answer)
    }

    fn ask_if_loaded<T>(&self, base: Offset, question: impl Fn(Entries<'_>) -> T) -> Result<T, Digests> {
        let bytes = match &*self.state.lock() {
            State::InMemory(table) => return Ok(question(table.entries(base))),
            State::OnDisk { digests, mapped: None } => return Err(*digests),
            State::OnDisk { mapped: Some(mapped), .. } => mapped.bytes.clone(),
        };
        Ok(question(Entries::new(base, &bytes)))
    }

    fn keep_mapped(self: &Arc<Self>, log: &LogFile, digests: Digests, bytes: [Bytes; 3]) {
        let pool = &log.folder().directory().files.mappings;
        {
            let mut state = self.state.lock();
            let mapped = Mapped { bytes, _lease: pool.admit(Arc::<Self>::downgrade(self)) };
            *state = State::OnDisk { digests, mapped: Some(Box::new(mapped)) };
        }
        pool.shrink();
    }

    pub(super) fn save(
        &self,
        log: &LogFile,
        extent: &Extent,
        syncing: Syncing,
    ) -> Result<Saved, StorageError> {
        let unsaved = match &*self.state.lock() {
            State::OnDisk { digests, .. } => return Ok(Saved { digests: *digests, from_memory: false }),
            State::InMemory(table) => {
                let entries = table.entries(log.base()).before(extent.end).bytes();
                std::array::from_fn::<_, 3, _>(|which| Unsaved::new(entries[which], table.saved[which]))
            }
        };
        let save = |which: usize| unsaved[which].save(log, which, syncing);
        match save(0).and_then(|offsets| Ok([offsets, save(1)?, save(ABORTED)?])) {
            Err(error) if error.is_kind(ErrorKind::NotFound) && !self.is_new() => {
                self.with_table(Table::forget_saved);
                self.save(log, extent, syncing)
            }
            saved => saved.map(|digests| Saved { digests, from_memory: true }),
        }
    }

    /// A sealed index that is wholly saved leaves memory.
    pub(super) fn note_saved(&self, Saved { digests, from_memory }: Saved, is_sealed: bool) {
        let mut state = self.state.lock();
        let (State::InMemory(table), true) = (&mut *state, from_memory) else { return };
        let lens = table.bytes.each_ref().map(Vec::len);
        table.saved = digests.map(Some);
        if is_sealed && lens == digests.map(|digest| digest.len as usize) {
            *state = State::OnDisk { digests, mapped: None };
        }
    }
}

impl Evict for Index {
    fn evict(&self) {
        if let State::OnDisk { mapped, .. } = &mut *self.state.lock() {
            *mapped = None;
        }
    }
}

/// The entries that one index file lacks.
struct Unsaved {
    after: Option<Digest>,
    bytes: Vec<u8>,
}

impl Unsaved {
    fn new(entries: &[u8], saved: Option<Digest>) -> Self {
        let rest = entries.get(saved.unwrap_or_default().len as usize..).unwrap_or_default();
        Self { after: saved, bytes: rest.to_vec() }
    }

    fn save(&self, log: &LogFile, which: usize, syncing: Syncing) -> Result<Digest, StorageError> {
        let is_optional = which == ABORTED;
        match self.after.filter(|saved| saved.len > 0 || !is_optional) {
            None if self.bytes.is_empty() && is_optional => {}
            None => log.folder().write(&file_name(log, which), &self.bytes, syncing)?,
            Some(_) if self.bytes.is_empty() => {}
            Some(saved) => {
                log.folder().extend(&file_name(log, which), saved.len.into(), &self.bytes, syncing)?
            }
        }
        Ok(self.after.unwrap_or_default().extended(&self.bytes))
    }
}

fn file_name(log: &LogFile, which: usize) -> String {
    segment_name(log.base(), EXTENSIONS[which])
}

fn map(log: &LogFile, which: usize, digest: Digest) -> Result<Option<Bytes>, StorageError> {
    if digest.len == 0 {
        return Ok(Some(Bytes::new()));
    }
    let bytes =
        if_present(log.folder().call("map", &file_name(log, which), |disk, path| disk.open(path)?.map()))?;
    Ok(bytes.filter(|bytes| digest.matches(bytes)).map(|bytes| bytes.slice(..digest.len as usize)))
}
