//! Moving a log to another directory: its files are copied while it serves, and the last of them while it rests.
//!
//! A segment only grows, so what is copied of it stays true. After a truncation or a swap, the copy begins again.

use std::collections::BTreeMap;
use std::io::IoSlice;
use std::sync::Arc;

use ottla_protocol::{Offset, Timestamp};

use super::append::GAPS_FILE;
use super::clean::Gap;
use super::{Listing, Log, Swap};
use crate::dedup::ARRIVALS_FILE;
use crate::dir::{Arrival, partition_metadata};
use crate::disk::create_afresh;
use crate::error::{cannot, if_present};
use crate::files::{Folder, LogFile, Syncing, segment_name};
use crate::segment::{INDEX_EXTENSIONS, Segment};
use crate::{LogDir, LogName, StorageError, epochs, snapshot};

/// All that a folder holds beside its segments and their gaps.
const STATE_FILES: [&str; 6] =
    [partition_metadata::FILE, epochs::FILE, GAPS_FILE, ARRIVALS_FILE, snapshot::PREVIOUS, snapshot::CURRENT];

/// How often a log has been truncated, and how often cleaned segments were swapped in.
type Layout = (i64, u64);

/// Which directory failed a move, and where that leaves the log.
#[derive(Debug, thiserror::Error)]
pub enum MoveError {
    /// The log stays where it was, and the copy is to be discarded.
    #[error(transparent)]
    Source(StorageError),
    /// The same, by the fault of the directory that the log was to go to.
    #[error(transparent)]
    Target(StorageError),
    /// The original may be gone. The log must not be used and the copy must stay, until a start settles it.
    #[error(transparent)]
    Undecided(StorageError),
    /// The original is gone, and the copy cannot be used until a start takes it up.
    #[error(transparent)]
    Stranded(StorageError),
}

/// A log's copy in the directory that it moves to. Its methods that can fail block.
pub struct FutureLog {
    arrival: Arrival,
    /// That of the log that is being copied. `None` until the folder is made.
    layout: Option<Layout>,
    /// By base offset. All of it is synced.
    segments: BTreeMap<Offset, Copied>,
}

#[derive(Clone, Copy, Default)]
struct Copied {
    bytes: u64,
    has_indexes: bool,
}

/// A log's segments at one moment.
pub struct CopyPlan {
    layout: Layout,
    segments: Vec<Segment>,
}

impl Log {
    pub fn plan_copy(&self) -> CopyPlan {
        CopyPlan { layout: (self.truncations, self.swap_count()), segments: self.segments.clone() }
    }

    /// Completes the copy, deletes the original, and goes on in `target` with everything synced. This blocks, for
    /// as long as the copy is behind. Plans and flushes in flight find their files gone.
    pub fn move_to(
        &mut self,
        target: &LogDir,
        future: &mut FutureLog,
        high_watermark: Offset,
        now: Timestamp,
    ) -> Result<(), MoveError> {
        self.unfinished_swap().map(Swap::run).transpose().map_err(MoveError::Source)?;
        self.flush_now().map_err(MoveError::Source)?;
        future.complete(&self.plan_copy(), &self.folder)?;
        let name = self.folder.name.clone();
        target.expect_log(&self.checkpoint(high_watermark)).map_err(MoveError::Target)?;
        future.arrival.declare_whole().map_err(MoveError::Target)?;
        self.folder.delete().and_then(|()| self.folder.directory().sync()).map_err(MoveError::Undecided)?;
        let moved = future.arrival.promote().and_then(|()| target.open_log(&name, self.config, now));
        self.replace_keeping_window(moved.map_err(MoveError::Stranded)?);
        Ok(())
    }
}

impl FutureLog {
    pub fn new(target: &LogDir, name: &LogName) -> Self {
        Self { arrival: Arrival::new(target, name.to_string()), layout: None, segments: BTreeMap::new() }
    }

    pub fn size_bytes(&self) -> u64 {
        self.segments.values().map(|copied| copied.bytes).sum()
    }

    pub fn missing_bytes(&self, plan: &CopyPlan) -> u64 {
        plan.segments.iter().map(|segment| segment.extent.size - self.copied_of(segment, plan)).sum()
    }

    /// How many offsets the copy lacks. Within a segment that is estimated from the bytes.
    pub fn offset_lag(&self, plan: &CopyPlan) -> u64 {
        let lag = |segment: &Segment| {
            let (size, offsets) = (segment.extent.size, (segment.extent.end - segment.base).unsigned_abs());
            (size - self.copied_of(segment, plan)).saturating_mul(offsets).div_ceil(size.max(1))
        };
        plan.segments.iter().map(lag).sum()
    }

    fn copied_of(&self, segment: &Segment, plan: &CopyPlan) -> u64 {
        let copied = self.segments.get(&segment.base).filter(|_| self.layout == Some(plan.layout));
        copied.map_or(0, |copied| copied.bytes.min(segment.extent.size))
    }

    /// Copies and syncs up to `max_bytes` of records, which it holds in memory, and tells how many that were.
    pub fn advance(&mut self, plan: &CopyPlan, max_bytes: u64) -> Result<u64, MoveError> {
        self.drop_outdated(plan).map_err(MoveError::Target)?;
        let mut total = 0;
        for segment in &plan.segments {
            match self.advance_in(segment, max_bytes - total) {
                // Retention, a truncation or a deletion came after the plan, and the next plan shows it.
                Err(MoveError::Source(_)) if segment.file.is_gone() => break,
                copied => total += copied?,
            }
            if total == max_bytes {
                break;
            }
        }
        Ok(total)
    }

    pub fn discard(&self) -> Result<(), StorageError> {
        self.arrival.discard()
    }

    fn complete(&mut self, plan: &CopyPlan, folder: &Folder) -> Result<(), MoveError> {
        self.drop_outdated(plan).map_err(MoveError::Target)?;
        for segment in &plan.segments {
            self.advance_in(segment, u64::MAX)?;
            self.copy_indexes(segment)?;
        }
        let listing = Listing::read(folder).map_err(MoveError::Source)?;
        let gaps = listing.names().filter(|file| Gap::parse(file).is_some());
        gaps.chain(STATE_FILES).try_for_each(|file| self.copy_file(folder, file))
    }

    fn drop_outdated(&mut self, plan: &CopyPlan) -> Result<(), StorageError> {
        if self.layout != Some(plan.layout) {
            self.segments.clear();
            self.arrival.create()?;
            self.layout = Some(plan.layout);
        }
        let first = plan.segments.first().map(|segment| segment.base);
        while let Some(expired) = self.segments.first_entry().filter(|it| Some(*it.key()) < first) {
            let (base, _) = expired.remove_entry();
            for extension in INDEX_EXTENSIONS.into_iter().chain([LogFile::EXTENSION]) {
                let path = self.arrival.path_of(&segment_name(base, extension));
                if_present(
                    self.arrival.directory.disk().remove_file(&path).map_err(cannot("remove", &path)),
                )?;
            }
        }
        Ok(())
    }

    fn advance_in(&mut self, segment: &Segment, max_bytes: u64) -> Result<u64, MoveError> {
        let known = self.segments.get(&segment.base).map(|copied| copied.bytes);
        let position = known.unwrap_or(0);
        let len = segment.extent.size.saturating_sub(position).min(max_bytes);
        if len > 0 || known.is_none() {
            let bytes = read(&segment.file, position, len).map_err(MoveError::Source)?;
            self.write(&segment.file.name(), position, &bytes).map_err(MoveError::Target)?;
            self.segments.entry(segment.base).or_default().bytes += len;
        }
        // An index leaves memory once its segment is sealed and its files are final.
        if position + len == segment.extent.size && !segment.is_index_in_memory() {
            self.copy_indexes(segment)?;
        }
        Ok(len)
    }

    fn write(&self, file: &str, position: u64, bytes: &[u8]) -> Result<(), StorageError> {
        let (directory, path) = (&self.arrival.directory, self.arrival.path_of(file));
        let opened =
            if position == 0 { create_afresh(directory.disk(), &path) } else { directory.disk().open(&path) };
        let handle = opened.map_err(cannot("open", &path))?;
        handle.write_all_at(&[IoSlice::new(bytes)], position).map_err(cannot("write", &path))?;
        directory.sync_with(&path, || handle.sync())
    }

    /// If the original is rebuilt after this, the snapshot's checksum has the copy rebuilt too.
    fn copy_indexes(&mut self, segment: &Segment) -> Result<(), MoveError> {
        if self.segments.get(&segment.base).is_some_and(|copied| !copied.has_indexes) {
            for extension in segment.index_extensions() {
                self.copy_file(segment.file.folder(), &segment_name(segment.base, extension))?;
            }
            self.segments.entry(segment.base).or_default().has_indexes = true;
        }
        Ok(())
    }

    fn copy_file(&self, folder: &Folder, file: &str) -> Result<(), MoveError> {
        let Some(bytes) = folder.read(file).map_err(MoveError::Source)? else { return Ok(()) };
        let path = self.arrival.path_of(file);
        self.arrival.directory.write(&path, &bytes, Syncing::Now).map_err(MoveError::Target)
    }
}

fn read(file: &Arc<LogFile>, position: u64, len: u64) -> Result<Vec<u8>, StorageError> {
    let mut bytes = vec![0; len as usize];
    file.handle()?.read_exact_at(&mut bytes, position).map_err(cannot("read", &file.path()))?;
    Ok(bytes)
}
