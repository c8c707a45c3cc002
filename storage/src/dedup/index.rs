//! From a digest to the offsets at which it may be.
//!
//! An entry is only a hint, which its user checks. So nothing is removed when ids expire or are truncated: stale
//! entries go when their table is next rebuilt. There are many tables, so that rebuilding one is no long pause.

use std::ops::Range;

use hashbrown::HashTable;
use ottla_protocol::Offset;

use super::identifier::Digest;

const TABLES: usize = 128;
/// An entry holds 32 bits of its offset, so only offsets this close to the end can be told apart.
pub(super) const MAX_SPAN: i64 = i32::MAX as i64;

#[derive(Default)]
pub(super) struct Index {
    /// Empty until the first entry.
    tables: Vec<HashTable<Entry>>,
    next_to_sweep: usize,
}

#[derive(Clone, Copy)]
struct Entry {
    tag: u32,
    offset: u32,
}

impl Entry {
    fn hash(&self) -> u64 {
        hash_of(self.tag)
    }

    /// The latest offset before `end` that has these low bits.
    fn offset_before(self, end: Offset) -> Offset {
        end + (-1 - i64::from((end.0 as u32).wrapping_sub(1).wrapping_sub(self.offset)))
    }
}

impl Index {
    /// The offset before `end` that `has_digest` confirms.
    pub(super) fn find(
        &self,
        digest: Digest,
        end: Offset,
        has_digest: impl Fn(Offset) -> bool,
    ) -> Option<Offset> {
        let (tag, table) = (digest as u32, self.tables.get(table_of(digest))?);
        let found = table.find(hash_of(tag), |it| it.tag == tag && has_digest(it.offset_before(end)));
        found.map(|entry| entry.offset_before(end))
    }

    /// Points a digest to the last of the `live` offsets, in place of any earlier one.
    pub(super) fn insert(
        &mut self,
        digest: Digest,
        live: Range<Offset>,
        has_digest: impl Fn(Offset) -> bool,
    ) {
        if self.tables.is_empty() {
            self.tables.resize_with(TABLES, HashTable::new);
        }
        let new = Entry { tag: digest as u32, offset: (live.end + -1).0 as u32 };
        let table = &mut self.tables[table_of(digest)];
        if table.len() == table.capacity() {
            rebuild(table, &live);
        }
        let is_same = |it: &Entry| it.tag == new.tag && has_digest(it.offset_before(live.end));
        table.entry(new.hash(), is_same, Entry::hash).insert(new);
    }

    /// Rebuilds one table if most entries are stale, as after a burst. False once a round is complete, or needless.
    pub(super) fn sweep(&mut self, live: Range<Offset>, live_count: usize) -> bool {
        let entries: usize = self.tables.iter().map(HashTable::len).sum();
        if self.next_to_sweep == 0 && entries <= 2 * live_count {
            return false;
        }
        rebuild(&mut self.tables[self.next_to_sweep], &live);
        self.next_to_sweep = (self.next_to_sweep + 1) % TABLES;
        self.next_to_sweep > 0
    }

    #[cfg(test)]
    pub(super) fn allocated_bytes(&self) -> usize {
        self.tables.iter().map(HashTable::allocation_size).sum()
    }
}

/// Leaves room for at least a quarter more, which keeps the cost of rebuilding constant for each entry.
fn rebuild(table: &mut HashTable<Entry>, live: &Range<Offset>) {
    let kept = || table.iter().filter(|entry| entry.offset_before(live.end) >= live.start);
    let count = kept().count();
    let mut fresh = HashTable::with_capacity(count + count.div_ceil(4));
    for entry in kept() {
        fresh.insert_unique(entry.hash(), *entry, Entry::hash);
    }
    *table = fresh;
}

/// The table takes its highest bits and its lowest.
fn hash_of(tag: u32) -> u64 {
    u64::from(tag) << 32 | u64::from(tag)
}

/// The last table gets twice the share of the first. With equal shares, all would fill and double at one moment.
fn table_of(digest: Digest) -> usize {
    const ONE: u64 = 1 << 24;
    let even = (digest >> 64) as u64 % ONE;
    (even * (4 * ONE - even) * TABLES as u64 / (3 * ONE * ONE)) as usize
}
