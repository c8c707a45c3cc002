//! Reads: planned under the partition's lock, and resolved to bytes of a file outside it.

use std::io::{self, ErrorKind, IoSlice};
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use ottla_protocol::{Offset, Timestamp};

use super::{AbortedPlan, Log};
use crate::disk::DiskFile;
use crate::segment::{Segment, Wanted};
use crate::{AbortedTransaction, StorageError};

/// Data younger than twice this, and this close to the log's end, is taken to be in the page cache.
const HOT_PERIOD: Duration = Duration::from_secs(30);
const HOT_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("offset {offset} is outside the log, which starts at {start} and ends at {end}")]
pub struct OutOfRange {
    pub offset: Offset,
    pub start: Offset,
    pub end: Offset,
}

/// A read within one segment.
pub struct ReadPlan {
    segment: Segment,
    from: Offset,
    up_to: Offset,
    available_bytes: u64,
    is_hot: bool,
    /// Empty unless the read is of committed transactions only.
    aborted: AbortedPlan,
}

/// Whole batches in a file. These bytes never change.
#[derive(Clone, Debug)]
pub struct FileSlice {
    pub file: Arc<dyn DiskFile>,
    pub position: u64,
    pub len: usize,
}

impl FileSlice {
    fn empty() -> Self {
        Self { file: Arc::new(NoFile), position: 0, len: 0 }
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.len];
        self.file.read_exact_at(&mut bytes, self.position).map(|()| bytes)
    }
}

impl Log {
    /// Plans a read of `from..up_to`, where `up_to` lies between two batches. `None` if nothing is there.
    pub fn plan_read(&self, from: Offset, up_to: Offset) -> Result<Option<ReadPlan>, OutOfRange> {
        let (start, end) = (self.start, self.end_offset());
        if from < start || from > end {
            return Err(OutOfRange { offset: from, start, end });
        }
        let segment = self.segments_from(from).iter().find(|segment| segment.extent.size > 0);
        let Some(segment) = segment.filter(|segment| from.max(segment.base) < up_to) else { return Ok(None) };
        let from = from.max(segment.base);
        let position = segment.bytes_before + segment.estimate_position(from);
        let limit = match self.segments_from(up_to).first() {
            Some(last) => last.bytes_before + last.estimate_position(up_to),
            None => self.active().bytes_to_end(),
        };
        let is_recent = from >= self.warmth.hot_from && self.active().bytes_to_end() - position <= HOT_BYTES;
        Ok(Some(ReadPlan {
            segment: segment.clone(),
            from,
            up_to,
            available_bytes: limit.saturating_sub(position).max(1),
            is_hot: is_recent && segment.is_index_in_memory(),
            aborted: AbortedPlan::default(),
        }))
    }

    /// Plans a read up to the last stable offset, for [`ReadPlan::resolve_committed`].
    pub fn plan_committed_read(
        &self,
        from: Offset,
        high_watermark: Offset,
    ) -> Result<Option<ReadPlan>, OutOfRange> {
        let plan = self.plan_read(from, self.last_stable_offset(high_watermark))?;
        Ok(plan.map(|plan| {
            let aborted = self.plan_aborted(plan.from..plan.up_to.min(plan.segment.extent.end));
            let is_hot = plan.is_hot && aborted.segments.iter().all(Segment::is_index_in_memory);
            ReadPlan { is_hot, aborted, ..plan }
        }))
    }
}

impl ReadPlan {
    /// Whether the data was written so recently that resolving and sending it will not wait for the disk.
    pub fn is_hot(&self) -> bool {
        self.is_hot
    }

    /// The bytes in the planned range, later segments included. Exact at the tail, an estimate elsewhere.
    pub fn available_bytes(&self) -> u64 {
        self.available_bytes
    }

    /// Finds the batches, from the one that holds the first offset, that fit in `max_bytes`. With
    /// `whole_first` the first comes whatever its size. At the tail this makes no system call.
    ///
    /// The slice is also empty if the records have been removed since the plan was made.
    pub fn resolve(self, max_bytes: usize, whole_first: bool) -> Result<FileSlice, StorageError> {
        self.locate(max_bytes, whole_first)
    }

    /// Also lists the aborted transactions that overlap the slice, and perhaps some that begin just after it.
    pub fn resolve_committed(
        mut self,
        max_bytes: usize,
        whole_first: bool,
    ) -> Result<(FileSlice, Vec<AbortedTransaction>), StorageError> {
        let slice = self.locate(max_bytes, whole_first)?;
        if slice.len == 0 || self.aborted.segments.is_empty() {
            return Ok((slice, Vec::new()));
        }
        let aborted = self.segment.offset_bound(slice.position + slice.len as u64).and_then(|bound| {
            self.aborted.offsets.end = self.aborted.offsets.end.min(bound);
            self.aborted.run()
        });
        if self.aborted.segments.iter().chain([&self.segment]).any(|segment| segment.file.is_gone()) {
            return Ok((FileSlice::empty(), Vec::new()));
        }
        Ok((slice, aborted?))
    }

    fn locate(&self, max_bytes: usize, whole_first: bool) -> Result<FileSlice, StorageError> {
        let wanted = Wanted { from: self.from, up_to: self.up_to, max_bytes: max_bytes as u64, whole_first };
        let slice = self.segment.locate(wanted).and_then(|bytes| {
            let len = (bytes.end - bytes.start) as usize;
            Ok(FileSlice { file: self.segment.file.handle()?, position: bytes.start, len })
        });
        if self.segment.file.is_gone() { Ok(FileSlice::empty()) } else { slice }
    }
}

/// Tells what was written lately without a time for each batch: it notes the log's end once a period.
pub(super) struct Warmth {
    hot_from: Offset,
    noted_end: Offset,
    noted_at: Timestamp,
}

impl Warmth {
    pub(super) fn cold(end: Offset, now: Timestamp) -> Self {
        Self { hot_from: end, noted_end: end, noted_at: now }
    }

    /// Called before every write, so all that follows the noted end was written within a period of the note.
    pub(super) fn advance(&mut self, end: Offset, now: Timestamp) {
        let elapsed = now.since(self.noted_at);
        if elapsed > HOT_PERIOD {
            let hot_from = if elapsed > 2 * HOT_PERIOD { end } else { self.noted_end };
            *self = Self { hot_from, noted_end: end, noted_at: now };
        }
    }

    pub(super) fn is_cold(&self, end: Offset) -> bool {
        self.hot_from >= end
    }
}

/// Stands for a file that is gone: it is empty, and stays so.
#[derive(Debug)]
struct NoFile;

impl DiskFile for NoFile {
    fn read_exact_at(&self, buffer: &mut [u8], _: u64) -> io::Result<()> {
        if buffer.is_empty() { Ok(()) } else { Err(ErrorKind::UnexpectedEof.into()) }
    }

    fn write_all_at(&self, _: &[IoSlice<'_>], _: u64) -> io::Result<()> {
        Err(ErrorKind::NotFound.into())
    }

    fn size(&self) -> io::Result<u64> {
        Ok(0)
    }

    fn truncate(&self, _: u64) -> io::Result<()> {
        Err(ErrorKind::NotFound.into())
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }

    fn map(&self) -> io::Result<Bytes> {
        Ok(Bytes::new())
    }

    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        None
    }
}
