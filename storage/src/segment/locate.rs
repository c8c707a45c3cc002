//! Turns a range of offsets into a range of bytes in a segment's file.

use std::ops::Range;

use ottla_protocol::Offset;

use super::recent::Recent;
use super::walk::{Located, Walk};
use super::{Check, Segment};
use crate::StorageError;

/// The whole batches from the one that holds `from`, before `up_to` and within `max_bytes`.
#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    pub from: Offset,
    pub up_to: Offset,
    pub max_bytes: u64,
    /// Whether the first batch comes even if it is larger than `max_bytes`.
    pub whole_first: bool,
}

impl Segment {
    pub(crate) fn is_index_in_memory(&self) -> bool {
        self.index.with_table(|_| ()).is_some()
    }

    /// Where the batch that holds an offset begins: exact at the tail, else a guess. Touches no file.
    pub(crate) fn estimate_position(&self, offset: Offset) -> u64 {
        if offset >= self.extent.end {
            return self.extent.size;
        }
        let relative = (offset - self.base).max(0);
        let exact = self.index.with_table(|table| table.recent.position_of(relative)).flatten();
        exact.unwrap_or(self.extent.size * relative as u64 / (self.extent.end - self.base).max(1) as u64)
    }

    /// An offset that no batch before a position reaches, and that is within an index interval of it.
    pub(crate) fn offset_bound(&self, position: u64) -> Result<Offset, StorageError> {
        let next = self.look_up(|entries| entries.ceiling(position))?;
        Ok(next.map_or(self.extent.end, |entry| entry.last_offset))
    }

    pub(crate) fn locate(&self, wanted: Wanted) -> Result<Range<u64>, StorageError> {
        let at_tail = self.index.with_table(|table| self.locate_recent(&table.recent, wanted));
        at_tail.flatten().map_or_else(|| self.locate_in_file(wanted), Ok)
    }

    fn locate_recent(&self, recent: &Recent, wanted: Wanted) -> Option<Range<u64>> {
        let start = recent.position_of(wanted.from - self.base)?;
        let limit = if wanted.up_to < self.extent.end {
            recent.position_of(wanted.up_to - self.base)?
        } else {
            self.extent.size
        };
        if limit.checked_sub(start)? <= wanted.max_bytes {
            return Some(start..limit);
        }
        let end = recent.boundary_at_or_before(start + wanted.max_bytes)?;
        if end == start && wanted.whole_first {
            return Some(start..recent.boundary_after(start).unwrap_or(limit));
        }
        Some(start..end)
    }

    fn locate_in_file(&self, wanted: Wanted) -> Result<Range<u64>, StorageError> {
        let entry = self.look_up(|entries| entries.floor(|entry| entry.last_offset <= wanted.from))?;
        let mut walk = self.walk(entry, Check::Headers)?;
        let first = self.seek(&mut walk, wanted.from)?;
        let Some(first) = first.filter(|first| first.header.last_offset() < wanted.up_to) else {
            return Ok(0..0);
        };
        let limit = match self.file.damage_from(first.position) {
            // The walk refuses a batch that reaches into damage it knows, so another thread has just noted this.
            Some(damage) if damage.bytes.start < first.end() => return Err(self.file.error_for(&damage)),
            Some(damage) => damage.bytes.start.min(walk.limit()),
            None => walk.limit(),
        };
        let budget = first.position.saturating_add(wanted.max_bytes);
        let end = if first.end() > budget && !wanted.whole_first {
            first.position
        } else if limit <= budget && wanted.up_to >= self.extent.end {
            limit
        } else {
            self.last_boundary(walk, &first, limit.min(budget), wanted.up_to)?
        };
        Ok(first.position..end)
    }

    /// The first batch that reaches an offset. Damage in its place is an error.
    fn seek(&self, walk: &mut Walk, offset: Offset) -> Result<Option<Located>, StorageError> {
        while let Some(found) = walk.next_or_skip()? {
            match found {
                Ok(batch) if batch.header.last_offset() >= offset => return Ok(Some(batch)),
                Err(damage) if damage.resume > offset => return Err(self.file.error_for(&damage)),
                _ => {}
            }
        }
        Ok(None)
    }

    /// The end of the last batch within `limit` and before `up_to`, but at least of `first`, after which
    /// `walk` stands. It looks at one header more than it takes, which confirms the last length.
    fn last_boundary(
        &self,
        mut walk: Walk,
        first: &Located,
        limit: u64,
        up_to: Offset,
    ) -> Result<u64, StorageError> {
        let entry =
            self.look_up(|entries| entries.floor(|it| it.position <= limit && it.last_offset <= up_to))?;
        let mut end = first.end();
        if let Some(entry) = entry.filter(|entry| entry.position > end) {
            (walk, end) = (self.walk(Some(entry), Check::Headers)?, entry.position);
        }
        while let Some(found) = walk.next_or_skip()? {
            match found {
                Ok(batch) if batch.end() <= limit && batch.header.last_offset() < up_to => end = batch.end(),
                Ok(_) => break,
                Err(damage) if damage.bytes.start <= first.position => {
                    return Err(self.file.error_for(&damage));
                }
                Err(damage) => return Ok(end.min(damage.bytes.start)),
            }
        }
        Ok(end)
    }
}
