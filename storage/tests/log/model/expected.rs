//! The model: a list of batches, and how much of it a crash must spare.

use std::ops::ControlFlow;

use ottla_protocol::batch::{Batch, BatchHeader};
use ottla_protocol::{LeaderEpoch, Offset, ProducerId, Timestamp};
use ottla_storage::Search;

use crate::fixture::NO_LIMIT;

#[derive(Clone)]
pub(super) struct Entry {
    pub header: BatchHeader,
    pub bytes: Vec<u8>,
}

impl Entry {
    pub(super) fn new(bytes: Vec<u8>) -> Self {
        Self { header: BatchHeader::parse(&bytes).unwrap(), bytes }
    }

    pub(super) fn records(&self) -> Vec<(Offset, Timestamp, LeaderEpoch)> {
        let mut records = Vec::new();
        let collect = |offset, timestamp| {
            records.push((offset, timestamp, self.header.leader_epoch));
            ControlFlow::<()>::Continue(())
        };
        Batch::parse(&self.bytes).unwrap().for_each_timestamp(NO_LIMIT, collect).unwrap();
        records
    }
}

#[derive(Clone, Default)]
pub(super) struct Expected {
    /// Those before the start too: producers remember them, and a crash may bring them back.
    pub entries: Vec<Entry>,
    /// Where the log would end with no entry.
    pub origin: Offset,
    pub start: Offset,
    /// The least start, end and latest epoch that a power cut may leave.
    pub durable_start: Offset,
    pub durable_end: Offset,
    pub durable_epoch: Option<LeaderEpoch>,
    /// Producers need not remember the batches before this.
    pub remembered_from: Offset,
}

impl Expected {
    pub(super) fn empty_at(offset: Offset) -> Self {
        Self { origin: offset, start: offset, durable_start: offset, durable_end: offset, ..Self::default() }
    }

    pub(super) fn end(&self) -> Offset {
        self.entries.last().map_or(self.origin, |entry| entry.header.next_offset())
    }

    pub(super) fn between(&self, from: Offset, up_to: Offset) -> impl Iterator<Item = &Entry> {
        let is_between =
            move |it: &&Entry| it.header.last_offset() >= from && it.header.last_offset() < up_to;
        self.entries.iter().filter(is_between)
    }

    /// An offset from the start to the end, both included.
    pub(super) fn offset(&self, percent: u8) -> Offset {
        self.start + (self.end() - self.start) * i64::from(percent.min(100)) / 100
    }

    /// The first place between two batches at or after [`offset`](Self::offset).
    pub(super) fn boundary(&self, percent: u8) -> Offset {
        let mut ends = self.entries.iter().map(|entry| entry.header.next_offset());
        ends.find(|end| *end >= self.offset(percent)).unwrap_or(self.origin)
    }

    pub(super) fn search(&self, target: Search, up_to: Offset) -> Option<(Offset, Timestamp, LeaderEpoch)> {
        let mut records: Vec<_> = self.between(self.start, up_to).flat_map(Entry::records).collect();
        records.retain(|(offset, ..)| *offset >= self.start);
        let target = match target {
            Search::Time(timestamp) => timestamp,
            Search::MaxTimestamp => records.iter().map(|(_, timestamp, _)| *timestamp).max()?,
        };
        records.into_iter().find(|(_, timestamp, _)| *timestamp >= target)
    }

    /// A producer's batches in its latest epoch, newest first.
    pub(super) fn batches_of(&self, id: ProducerId) -> Vec<&Entry> {
        let all: Vec<_> = self.entries.iter().rev().filter(|entry| entry.header.producer_id == id).collect();
        all.iter()
            .copied()
            .take_while(|it| it.header.producer_epoch == all[0].header.producer_epoch)
            .filter(|it| !it.header.is_control())
            .collect()
    }

    pub(super) fn truncated(&self, offset: Offset) -> Self {
        if offset < self.start {
            return Self::empty_at(offset);
        }
        let mut cut = self.clone();
        cut.durable_epoch = None;
        if offset < self.end() {
            cut.entries.retain(|entry| entry.header.last_offset() < offset);
            cut.start = cut.start.min(cut.end());
            (cut.durable_start, cut.durable_end) = (cut.start, cut.end());
            cut.remembered_from = cut.remembered_from.max(cut.start);
        }
        cut
    }
}
