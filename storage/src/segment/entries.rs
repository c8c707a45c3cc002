//! Kafka's index formats, and look-ups in them. Numbers are big-endian, and offsets relative to the base.
//!
//! An offset entry is a batch's last offset and its position. A time entry is the largest timestamp so
//! far, and the last offset of the batch that brought it.

use bytes::{Buf, BufMut};
use ottla_protocol::{Offset, Timestamp};

use super::aborted::{ABORTED_ENTRY_LEN, AbortedTransaction};

/// Wherever a segment's indexes come together, this is their order.
pub(crate) const EXTENSIONS: [&str; 3] = ["index", "timeindex", "txnindex"];
/// The index of aborted transactions, which has a file only if it has an entry.
pub(crate) const ABORTED: usize = 2;

const OFFSET_ENTRY_LEN: usize = 8;
const TIME_ENTRY_LEN: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct OffsetEntry {
    pub last_offset: Offset,
    pub position: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct TimeEntry {
    pub timestamp: Timestamp,
    pub offset: Offset,
}

impl OffsetEntry {
    pub(super) fn write(self, base: Offset, out: &mut Vec<u8>) {
        out.put_u32((self.last_offset - base) as u32);
        out.put_u32(self.position as u32);
    }

    fn read(base: Offset, mut bytes: &[u8]) -> Self {
        Self { last_offset: base + i64::from(bytes.get_u32()), position: bytes.get_u32().into() }
    }
}

impl TimeEntry {
    pub(super) fn write(self, base: Offset, out: &mut Vec<u8>) {
        out.put_i64(self.timestamp.0);
        out.put_u32((self.offset - base) as u32);
    }

    fn read(base: Offset, mut bytes: &[u8]) -> Self {
        Self { timestamp: Timestamp(bytes.get_i64()), offset: base + i64::from(bytes.get_u32()) }
    }
}

/// A segment's indexes, in memory or mapped.
#[derive(Clone, Copy)]
pub(super) struct Entries<'a> {
    base: Offset,
    offsets: &'a [[u8; OFFSET_ENTRY_LEN]],
    times: &'a [[u8; TIME_ENTRY_LEN]],
    aborted: &'a [[u8; ABORTED_ENTRY_LEN]],
}

impl<'a> Entries<'a> {
    pub(super) fn new(base: Offset, [offsets, times, aborted]: &'a [impl AsRef<[u8]>; 3]) -> Self {
        Self {
            base,
            offsets: offsets.as_ref().as_chunks().0,
            times: times.as_ref().as_chunks().0,
            aborted: aborted.as_ref().as_chunks().0,
        }
    }

    /// The entries of the batches before `end`.
    pub(super) fn before(self, end: Offset) -> Self {
        let offsets = self.offsets.partition_point(|it| OffsetEntry::read(self.base, it).last_offset < end);
        let times = self.times.partition_point(|it| TimeEntry::read(self.base, it).offset < end);
        Self {
            offsets: &self.offsets[..offsets],
            times: &self.times[..times],
            aborted: &self.aborted[..self.count_aborted_before(end)],
            ..self
        }
    }

    fn count_aborted_before(self, offset: Offset) -> usize {
        self.aborted.partition_point(|entry| AbortedTransaction::read(entry).last_offset < offset)
    }

    /// The transactions whose markers are at or after an offset.
    pub(super) fn aborted_from(self, offset: Offset) -> impl Iterator<Item = AbortedTransaction> {
        self.aborted[self.count_aborted_before(offset)..].iter().map(AbortedTransaction::read)
    }

    pub(super) fn bytes(self) -> [&'a [u8]; 3] {
        [self.offsets.as_flattened(), self.times.as_flattened(), self.aborted.as_flattened()]
    }

    pub(super) fn last_offset_entry(self) -> Option<OffsetEntry> {
        self.offsets.last().map(|entry| OffsetEntry::read(self.base, entry))
    }

    pub(super) fn last_time_entry(self) -> Option<TimeEntry> {
        self.times.last().map(|entry| TimeEntry::read(self.base, entry))
    }

    /// The last offset entry that is early enough.
    pub(super) fn floor(self, is_early: impl Fn(OffsetEntry) -> bool) -> Option<OffsetEntry> {
        let count = self.offsets.partition_point(|entry| is_early(OffsetEntry::read(self.base, entry)));
        Self { offsets: &self.offsets[..count], ..self }.last_offset_entry()
    }

    /// The first offset entry at or after a position.
    pub(super) fn ceiling(self, position: u64) -> Option<OffsetEntry> {
        let before = self.offsets.partition_point(|it| OffsetEntry::read(self.base, it).position < position);
        self.offsets.get(before).map(|entry| OffsetEntry::read(self.base, entry))
    }

    /// An offset entry with no timestamp at or above `target` in any batch before it.
    pub(super) fn floor_of_time(self, target: Timestamp) -> Option<OffsetEntry> {
        let earlier =
            self.times.partition_point(|entry| TimeEntry::read(self.base, entry).timestamp < target);
        // Each offset entry brings the time index up to date. So the target is reached after the last
        // offset entry that precedes the first time entry to reach it.
        let reached = self.times.get(earlier).map(|entry| TimeEntry::read(self.base, entry).offset);
        self.floor(|entry| reached.is_none_or(|reached| entry.last_offset < reached))
    }

    /// The time index keeps room for the entry that seals it.
    pub(super) fn is_full(self, max_bytes: u32) -> bool {
        let max_bytes = max_bytes as usize;
        self.offsets.len() >= max_bytes / OFFSET_ENTRY_LEN
            || self.times.len() + 1 >= max_bytes / TIME_ENTRY_LEN
    }
}
