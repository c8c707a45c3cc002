//! Decides what a cleaning keeps of each batch.

use std::ops::ControlFlow;

use ottla_protocol::batch::{Batch, BatchError, BatchHeader, CheckedBatch, Record};
use ottla_protocol::{Offset, Timestamp};

use super::Expiry;
use super::keys::Keys;
use crate::producers::Producers;

pub(super) enum Verdict {
    Keep,
    Replace(CheckedBatch),
    Drop,
}

pub(super) struct Sieve {
    pub keys: Keys,
    /// The keys are those of the records before this offset.
    pub end: Offset,
    pub log_start: Offset,
    /// The end of the last batch that every consumer may read, if it is among those cleaned. Readers and followers
    /// reach the log's end by it.
    pub last_end: Option<Offset>,
    pub high_watermark: Offset,
    pub producers: Producers,
    pub now: Timestamp,
    /// For the tombstones and markers that are cleaned for the first time.
    pub horizon: Timestamp,
    pub removable_end: Offset,
    pub max_inflated_bytes: usize,
    /// The first that was kept.
    pub expiry: Option<Expiry>,
}

impl Sieve {
    /// Notes the keys of a committed batch from an offset on. Tells at which record there was no more room, if any.
    pub(super) fn map(&mut self, batch: &Batch<'_>, from: Offset) -> Result<Option<Offset>, BatchError> {
        batch.for_each_record(self.max_inflated_bytes, |Record { offset, key, .. }| {
            let key = key.filter(|_| offset >= from);
            let has_room = key.is_none_or(|key| self.keys.insert(key, offset));
            if has_room { ControlFlow::Continue(()) } else { ControlFlow::Break(offset) }
        })
    }

    pub(super) fn sift(&mut self, batch: &Batch<'_>, is_aborted: bool) -> Result<Verdict, BatchError> {
        let header = batch.header();
        if header.next_offset() <= self.log_start {
            return Ok(Verdict::Drop);
        }
        // An empty batch stalls some clients, so where it costs nothing, one that must stay keeps its record.
        let is_last = self.last_end == Some(header.next_offset());
        let must_stay = is_last || self.producers.is_told_by(header, self.high_watermark);
        let stays_whole = is_last || must_stay && header.is_control();
        let has_expired = !stays_whole && self.has_expired(header);
        let thinned = if is_aborted {
            batch.emptied()
        } else {
            let horizon = Some(self.horizon).filter(|_| header.next_offset() <= self.end);
            batch.thinned(horizon, self.max_inflated_bytes, |record| {
                if header.is_control() { !has_expired } else { self.keeps(record, has_expired) }
            })?
        };
        let kept = thinned.as_ref().map_or(header, CheckedBatch::header);
        if kept.record_count == 0 && !must_stay {
            return Ok(Verdict::Drop);
        }
        let horizon = kept.delete_horizon().filter(|_| !stays_whole);
        self.expiry = self.expiry.or(horizon.map(|horizon| Expiry { end: header.next_offset(), horizon }));
        Ok(thinned.map_or(Verdict::Keep, Verdict::Replace))
    }

    /// Time alone is not enough: a replica that has not cleaned this far still needs the tombstone or the marker.
    fn has_expired(&self, header: &BatchHeader) -> bool {
        header.next_offset() <= self.removable_end && header.delete_horizon().is_some_and(|it| it <= self.now)
    }

    /// A record without a key is from before the topic was compacted. As in Kafka, it goes.
    fn keeps(&self, record: &Record<'_>, has_expired: bool) -> bool {
        let is_latest = |key| !self.keys.is_superseded(key, record.offset);
        record.offset >= self.end
            || record.key.is_some_and(is_latest) && (record.value.is_some() || !has_expired)
    }
}
