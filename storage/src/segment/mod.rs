//! A segment: a file of batches with its indexes of offsets, times and aborted transactions.

mod aborted;
mod entries;
mod index;
mod locate;
mod recent;
mod search;
mod walk;
mod whole;
mod witness;

use std::sync::Arc;

use ottla_protocol::batch::BatchHeader;
use ottla_protocol::{Offset, Timestamp};

use self::entries::Entries;
use self::index::{Index, Table};
use self::walk::Check;
use crate::files::{Folder, LogFile, Syncing, segment_name};
use crate::producers::{Carried, OpenTransactions};
use crate::{LogConfig, StorageError};

pub use aborted::AbortedTransaction;
pub(crate) use entries::{ABORTED as ABORTED_INDEX, EXTENSIONS as INDEX_EXTENSIONS};
pub(crate) use index::{Digest, Digests, Saved};
pub(crate) use locate::Wanted;
pub(crate) use search::Found;
pub(crate) use walk::Step;
pub(crate) use whole::WholeBatches;
pub use witness::MAX_EPOCH_LEAP;
pub(crate) use witness::Witness;

/// Indexes hold positions and relative offsets as signed 32-bit numbers.
pub(crate) const MAX_RELATIVE: u32 = i32::MAX as u32;

/// The indexes of a smaller segment take too little memory to be worth two syncs.
const WORTH_UNLOADING_BYTES: u64 = 64 << 20;

/// A clone is the segment as it was at that moment: later appends do not show in it.
#[derive(Clone)]
pub(crate) struct Segment {
    pub base: Offset,
    pub extent: Extent,
    /// The sizes of the segments before this one, counted from the first that this process saw.
    pub bytes_before: u64,
    pub index_interval: u32,
    pub carried: Carried,
    pub file: Arc<LogFile>,
    index: Arc<Index>,
}

/// All that the log needs to know of a segment without opening its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    /// The offset after the last batch.
    pub end: Offset,
    pub size: u64,
    /// The largest timestamp of the first batch, from which the segment's age counts.
    pub first_timestamp: Timestamp,
    pub max_timestamp: Timestamp,
    /// The last offset of the first batch that has `max_timestamp`.
    pub offset_of_max: Offset,
    /// The broker's clock at the first and the last write. They stand in where records have no timestamps.
    pub first_written: Timestamp,
    pub last_written: Timestamp,
}

impl Extent {
    pub(crate) fn empty(base: Offset, now: Timestamp) -> Self {
        Self {
            end: base,
            size: 0,
            first_timestamp: Timestamp::NONE,
            max_timestamp: Timestamp::NONE,
            offset_of_max: base,
            first_written: now,
            last_written: now,
        }
    }

    /// The time of the first batch. The broker's clock stands in where that has no timestamp.
    pub(crate) fn oldest(&self) -> Timestamp {
        if self.first_timestamp.0 >= 0 { self.first_timestamp } else { self.first_written }
    }

    pub(crate) fn newest(&self) -> Timestamp {
        if self.max_timestamp.0 >= 0 { self.max_timestamp } else { self.last_written }
    }

    fn add(&mut self, position: u64, header: &BatchHeader, now: Timestamp) {
        if self.size == 0 {
            (self.first_timestamp, self.first_written) = (header.max_timestamp, now);
        }
        if header.max_timestamp > self.max_timestamp {
            (self.max_timestamp, self.offset_of_max) = (header.max_timestamp, header.last_offset());
        }
        self.end = header.next_offset();
        self.size = position + header.size() as u64;
        self.last_written = now;
    }
}

impl Segment {
    /// A segment with no batches yet, in a new file or in one that is about to be replayed.
    pub(crate) fn empty(file: Arc<LogFile>, config: &LogConfig, now: Timestamp) -> Self {
        let extent = Extent::empty(file.base(), now);
        Self::new(file, extent, Index::in_memory(), config)
    }

    /// A segment as a snapshot describes it. No file is touched.
    pub(crate) fn stored(file: Arc<LogFile>, extent: Extent, digests: Digests, config: &LogConfig) -> Self {
        Self::new(file, extent, Index::on_disk(digests), config)
    }

    fn new(file: Arc<LogFile>, extent: Extent, index: Arc<Index>, config: &LogConfig) -> Self {
        let index_interval = config.index_interval_bytes;
        Self {
            base: file.base(),
            extent,
            bytes_before: 0,
            index_interval,
            carried: Carried::default(),
            file,
            index,
        }
    }

    pub(crate) fn bytes_to_end(&self) -> u64 {
        self.bytes_before + self.extent.size
    }

    pub(crate) fn can_index(&self, offset: Offset) -> bool {
        offset - self.base <= i64::from(MAX_RELATIVE)
    }

    pub(crate) fn is_index_full(&self, max_bytes: u32) -> bool {
        self.index.with_table(|table| table.entries(self.base).is_full(max_bytes)).unwrap_or(true)
    }

    /// Takes note of a batch that is in the file at `position`.
    pub(crate) fn add(&mut self, position: u64, header: &BatchHeader, now: Timestamp) {
        let previous_end = self.extent.end;
        self.extent.add(position, header, now);
        self.index.with_table(|table| {
            table.add(self.base, position, &self.extent, self.index_interval);
            table.recent.push(previous_end - self.base, position);
        });
    }

    /// Ends the time index with the largest timestamp, as Kafka does.
    pub(crate) fn seal(&self) {
        self.index.with_table(|table| table.add_time(self.base, &self.extent));
    }

    /// For recovery, which may index a whole log: a large index goes to its files at once, if there is room.
    pub(crate) fn seal_and_unload(&self) -> Result<(), StorageError> {
        self.seal();
        if self.extent.size < WORTH_UNLOADING_BYTES {
            return Ok(());
        }
        match self.save_index(Syncing::Now) {
            Err(error) if error.is_disk_full() => Ok(()),
            saved => saved.map(|saved| self.note_saved(saved, true)),
        }
    }

    /// Gives back the descriptor and the memory that only a busy segment needs.
    pub(crate) fn rest(&self) {
        self.file.close_if_synced();
        self.index.with_table(|table| table.recent.clear());
    }

    /// Brings a stored segment's index into memory, so that it can grow.
    pub(crate) fn reopen(&self) -> Result<(), StorageError> {
        if !self.index.read(&self.file)? {
            self.rebuild_index()?;
        }
        Ok(())
    }

    /// Indexes the file anew, and returns the extent of the valid batches in it.
    pub(crate) fn rebuild_index(&self) -> Result<Extent, StorageError> {
        let (table, extent) = self.index_anew()?;
        self.index.replace(table);
        Ok(extent)
    }

    /// Reads the whole file, to find the transactions that are open at its end.
    pub(crate) fn carried_on(&self) -> Result<Carried, StorageError> {
        self.scan().map(|(_, _, open)| open.carried())
    }

    fn index_anew(&self) -> Result<(Table, Extent), StorageError> {
        if !self.file.is_gone() {
            tracing::warn!(
                "Rebuilding the indexes of {:?}: they are lost or do not match it",
                self.file.path()
            );
        }
        self.scan().map(|(table, extent, _)| (table, extent))
    }

    fn scan(&self) -> Result<(Table, Extent, OpenTransactions), StorageError> {
        let (mut table, mut open) = (Table::default(), OpenTransactions::from(&self.carried));
        let mut extent = Extent::empty(self.base, self.extent.first_written);
        let mut walk = self.walk(None, Check::Checksums)?;
        while let Some(found) = walk.next_or_skip()? {
            if let Ok(batch) = found {
                extent.add(batch.position, &batch.header, self.extent.last_written);
                table.add(self.base, batch.position, &extent, self.index_interval);
                if let Some(aborted) = open.apply(&batch.header, walk.marker(&batch)?) {
                    table.add_aborted(&aborted);
                }
            }
        }
        Ok((table, extent, open))
    }

    /// Asks the index, which for a sealed segment may first have to be mapped or rebuilt.
    fn look_up<T>(&self, question: impl Fn(Entries<'_>) -> T) -> Result<T, StorageError> {
        let rebuild = || {
            let (mut table, extent) = self.index_anew()?;
            table.add_time(self.base, &extent);
            Ok(table)
        };
        self.index.look_up(&self.file, question, rebuild)
    }

    /// Those of the index files that it has once it is saved.
    pub(crate) fn index_extensions(&self) -> &'static [&'static str] {
        if self.has_aborted() { &INDEX_EXTENSIONS } else { &INDEX_EXTENSIONS[..ABORTED_INDEX] }
    }

    /// Whether the index was rebuilt, and has not been saved since.
    pub(crate) fn needs_saving(&self) -> bool {
        self.extent.size > 0 && self.index.is_new()
    }

    /// Writes the index entries of this extent. They count as saved only once that is noted.
    pub(crate) fn save_index(&self, syncing: Syncing) -> Result<Saved, StorageError> {
        self.index.save(&self.file, &self.extent, syncing)
    }

    pub(crate) fn note_saved(&self, saved: Saved, is_sealed: bool) {
        self.index.note_saved(saved, is_sealed);
    }

    pub(crate) fn forget_saved_index(&self) {
        self.index.with_table(Table::forget_saved);
    }
}

/// Removes a segment's files. The `.log` goes last: a crash then leaves no index that nothing refers to.
pub(crate) fn remove_files(folder: &Folder, base: Offset) -> Result<(), StorageError> {
    let mut extensions = INDEX_EXTENSIONS.into_iter().chain([LogFile::EXTENSION]);
    extensions.try_for_each(|extension| folder.remove(&segment_name(base, extension)))
}
