//! The transactions that a segment's markers abort, in the format of Kafka's `.txnindex`.

use std::ops::Range;

use bytes::{Buf, BufMut};
use ottla_protocol::{Offset, ProducerId};

use super::Segment;
use crate::StorageError;

pub(super) const ABORTED_ENTRY_LEN: usize = 34;
const VERSION: i16 = 0;

/// The records of one producer between two offsets, which a read-committed consumer drops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AbortedTransaction {
    pub producer_id: ProducerId,
    pub first_offset: Offset,
    /// That of its marker.
    pub last_offset: Offset,
    /// No transaction that ends later begins before this.
    pub last_stable_offset: Offset,
}

impl AbortedTransaction {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.put_i16(VERSION);
        out.put_i64(self.producer_id.0);
        out.put_i64(self.first_offset.0);
        out.put_i64(self.last_offset.0);
        out.put_i64(self.last_stable_offset.0);
    }

    pub(super) fn read(entry: &[u8; ABORTED_ENTRY_LEN]) -> Self {
        let mut fields = &entry[size_of_val(&VERSION)..];
        Self {
            producer_id: ProducerId(fields.get_i64()),
            first_offset: Offset(fields.get_i64()),
            last_offset: Offset(fields.get_i64()),
            last_stable_offset: Offset(fields.get_i64()),
        }
    }
}

impl Segment {
    /// Takes note of the transaction that the last batch has aborted.
    pub(crate) fn add_aborted(&self, aborted: &AbortedTransaction) {
        self.index.with_table(|table| table.add_aborted(aborted));
    }

    /// Touches no file.
    pub(crate) fn has_aborted(&self) -> bool {
        self.index.has_aborted()
    }

    /// Whether a transaction that began before an offset can end in this segment or a later one.
    pub(crate) fn may_end_one_from_before(&self, offset: Offset) -> bool {
        self.base < offset || self.carried.entries().iter().any(|(_, first)| *first < offset)
    }

    /// Those that overlap the offsets, in the order of their markers.
    pub(crate) fn aborted_in(
        &self,
        offsets: &Range<Offset>,
    ) -> Result<Vec<AbortedTransaction>, StorageError> {
        self.look_up(|entries| {
            let mut found = Vec::new();
            for aborted in entries.aborted_from(offsets.start) {
                found.extend((aborted.first_offset < offsets.end).then_some(aborted));
                if aborted.last_stable_offset >= offsets.end {
                    break;
                }
            }
            found
        })
    }
}
