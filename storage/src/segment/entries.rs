//! Kafka's two index formats, and look-ups in them. Numbers are big-endian, and offsets relative to the base.
//!
//! An offset entry is a batch's last offset and its position. A time entry is the largest timestamp so
//! far, and the last offset of the batch that brought it.

use bytes::{Buf, BufMut};
use ottla_protocol::{Offset, Timestamp};

/// Wherever the two indexes come as a pair, this is their order.
pub(crate) const EXTENSIONS: [&str; 2] = ["index", "timeindex"];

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

/// A segment's two indexes, in memory or mapped.
#[derive(Clone, Copy)]
pub(super) struct Entries<'a> {
    base: Offset,
    offsets: &'a [[u8; OFFSET_ENTRY_LEN]],
    times: &'a [[u8; TIME_ENTRY_LEN]],
}

impl<'a> Entries<'a> {
    pub(super) fn new(base: Offset, [offsets, times]: &'a [impl AsRef<[u8]>; 2]) -> Self {
        Self { base, offsets: offsets.as_ref().as_chunks().0, times: times.as_ref().as_chunks().0 }
    }

    /// The entries of the batches before `end`.
    pub(super) fn before(self, end: Offset) -> Self {
        let offsets = self.offsets.partition_point(|it| OffsetEntry::read(self.base, it).last_offset < end);
        let times = self.times.partition_point(|it| TimeEntry::read(self.base, it).offset < end);
        Self { offsets: &self.offsets[..offsets], times: &self.times[..times], ..self }
    }

    pub(super) fn bytes(self) -> [&'a [u8]; 2] {
        [self.offsets.as_flattened(), self.times.as_flattened()]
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
