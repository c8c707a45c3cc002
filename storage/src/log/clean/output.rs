//! A segment that a cleaning writes, under a name that recovery ignores until a snapshot vouches for it.

use std::io::{ErrorKind, IoSlice};
use std::sync::Arc;

use ottla_protocol::batch::{BatchHeader, Marker};
use ottla_protocol::{Offset, Timestamp};

use super::{Gap, SwapNote};
use crate::error::cannot;
use crate::files::{LogFile, Syncing};
use crate::log::append::GAPS_FILE;
use crate::producers::{Carried, OpenTransactions};
use crate::segment::{MAX_RELATIVE, Segment};
use crate::{LogConfig, StorageError};

const BUFFER_BYTES: usize = 1 << 20;
/// One sync of a whole segment would keep the disk from everyone else's syncs.
const MAX_UNSYNCED_BYTES: u64 = 16 << 20;

/// What is left of some adjacent segments. Dropping it removes its file, unless a log has taken that; this may block.
pub struct CleanedSegment {
    pub(super) segment: Segment,
    pub(super) sources: Vec<Arc<LogFile>>,
    pub(super) note: SwapNote,
    /// The records that it lacks were superseded before this offset.
    pub(super) mapped: Offset,
    pub(super) is_taken: bool,
    /// The offsets up to here were the sources'.
    reach: Offset,
    open: OpenTransactions,
    buffer: Vec<u8>,
    unsynced_bytes: u64,
    keep_free_bytes: u64,
}

impl CleanedSegment {
    /// `carried` are the transactions that may still have records in earlier segments.
    pub(super) fn create(
        first: &Segment,
        carried: Carried,
        number: u64,
        config: &LogConfig,
        keep_free_bytes: u64,
    ) -> Result<Self, StorageError> {
        let note = SwapNote { number, base: first.base, end: first.base };
        let file = LogFile::create_staged(first.file.folder(), first.base, note.staged_name())?;
        let (mut segment, open) = (Segment::empty(file, config, Timestamp::NONE), (&carried).into());
        segment.carried = carried;
        let (sources, buffer, reach) = (Vec::new(), Vec::new(), first.base);
        Ok(Self {
            segment,
            sources,
            note,
            mapped: first.base,
            is_taken: false,
            reach,
            open,
            buffer,
            unsynced_bytes: 0,
            keep_free_bytes,
        })
    }

    /// The batches that follow are from this segment.
    pub(super) fn begin_source(&mut self, source: &Segment, reach: Offset) {
        self.sources.push(Arc::clone(&source.file));
        (self.reach, self.note.end) = (reach, reach.max(source.base + 1));
        self.segment.extent.last_written = source.extent.last_written;
    }

    pub(super) fn push(&mut self, header: &BatchHeader, body: &[u8]) {
        let extent = self.segment.extent;
        self.segment.add(extent.size, header, extent.last_written);
        if let Some(aborted) = self.open.apply(header, Marker::read(header, body)) {
            self.segment.add_aborted(&aborted);
        }
        self.buffer.extend_from_slice(&header.to_bytes());
        self.buffer.extend_from_slice(body);
    }

    /// Tells how many bytes it wrote.
    pub(super) fn write_if_full(&mut self) -> Result<u64, StorageError> {
        let len = self.buffer.len();
        if len >= BUFFER_BYTES { self.write().map(|()| len as u64) } else { Ok(0) }
    }

    fn write(&mut self) -> Result<(), StorageError> {
        let (file, size, len) = (&self.segment.file, self.segment.extent.size, self.buffer.len() as u64);
        if size > MAX_RELATIVE.into() {
            return Err(cannot("compact", &file.path())(ErrorKind::FileTooLarge.into()));
        }
        if file.folder().usable_bytes() < self.keep_free_bytes.saturating_add(len) {
            return Err(cannot("compact", &file.path())(ErrorKind::StorageFull.into()));
        }
        file.append(&[IoSlice::new(&self.buffer)], size - len)?;
        self.buffer.clear();
        self.unsynced_bytes += len;
        if self.unsynced_bytes >= MAX_UNSYNCED_BYTES {
            self.unsynced_bytes = 0;
            file.sync()?;
        }
        Ok(())
    }

    /// Makes the batches durable. The names become so with the swap's snapshot.
    pub(super) fn finish(mut self, mapped: Offset) -> Result<Box<Self>, StorageError> {
        self.mapped = mapped;
        if !self.buffer.is_empty() {
            self.write()?;
        }
        let (segment, folder) = (&self.segment, self.segment.file.folder());
        segment.file.sync()?;
        segment.seal();
        segment.rest();
        folder.write(GAPS_FILE, &[], Syncing::Later)?;
        if segment.extent.end < self.reach {
            Gap(segment.extent.end..self.reach).write(folder)?;
        }
        folder.note_new_name();
        Ok(Box::new(self))
    }
}

impl Drop for CleanedSegment {
    fn drop(&mut self) {
        if !self.is_taken {
            self.segment.file.retire();
            // What stays behind is removed by the next swap or start.
            _ = self.segment.file.folder().remove(&self.note.staged_name());
        }
    }
}
