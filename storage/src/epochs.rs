//! Where each leader epoch begins in a log. Replicas and consumers find truncation with it.

use std::fmt::Write;
use std::ops::Range;

use ottla_protocol::batch::BatchHeader;
use ottla_protocol::{LeaderEpoch, Offset};

pub(crate) const FILE: &str = "leader-epoch-checkpoint";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EpochStart {
    pub epoch: LeaderEpoch,
    pub start: Offset,
}

/// Epochs and their starts both rise strictly.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Epochs {
    entries: Vec<EpochStart>,
    /// In order, the offsets that were missing just before an epoch's first batch. It may have begun among them.
    leaps: Vec<Range<Offset>>,
}

impl Epochs {
    pub(crate) fn entries(&self) -> &[EpochStart] {
        &self.entries
    }

    pub(crate) fn latest(&self) -> Option<EpochStart> {
        self.entries.last().copied()
    }

    /// Notes that `offset` belongs to `epoch`, and forgets whatever contradicts that.
    pub(crate) fn assign(&mut self, epoch: LeaderEpoch, offset: Offset) {
        if epoch.0 < 0 || self.latest().is_some_and(|latest| latest.epoch == epoch && latest.start <= offset)
        {
            return;
        }
        self.entries
            .truncate(self.entries.partition_point(|entry| entry.epoch <= epoch && entry.start < offset));
        if self.latest().is_none_or(|latest| latest.epoch < epoch) {
            self.entries.push(EpochStart { epoch, start: offset });
        }
    }

    /// Notes a batch that follows `end`.
    pub(crate) fn assign_after(&mut self, end: Offset, header: &BatchHeader) {
        self.assign(header.leader_epoch, header.base_offset);
        if end < header.base_offset && self.latest().is_some_and(|it| it.start == header.base_offset) {
            self.note_leap(end..header.base_offset);
        }
    }

    pub(crate) fn leaps(&self) -> &[Range<Offset>] {
        &self.leaps
    }

    pub(crate) fn note_leap(&mut self, leap: Range<Offset>) {
        self.leaps.retain(|earlier| earlier.end <= leap.start);
        self.leaps.push(leap);
    }

    /// Where the epoch that is first seen at `start` may really have begun.
    pub(crate) fn earliest_start_of(&self, start: Offset) -> Offset {
        self.leaps
            .binary_search_by_key(&start, |leap| leap.end)
            .map_or(start, |place| self.leaps[place].start)
    }

    pub(crate) fn epoch_at(&self, offset: Offset) -> Option<LeaderEpoch> {
        let begun = self.entries.partition_point(|entry| entry.start <= offset);
        self.entries[..begun].last().map(|entry| entry.epoch)
    }

    /// The latest epoch up to `epoch`, and its end. An epoch older than all ends where the first begins.
    pub(crate) fn end_of(&self, epoch: LeaderEpoch, log_end: Offset) -> Option<(LeaderEpoch, Offset)> {
        if epoch.0 < 0 {
            return None;
        }
        let (earlier, later) =
            self.entries.split_at(self.entries.partition_point(|entry| entry.epoch <= epoch));
        let closest = earlier.last().map(|entry| entry.epoch);
        match later.first() {
            Some(next) => Some((closest.unwrap_or(epoch), next.start)),
            None => (closest == Some(epoch)).then_some((epoch, log_end)),
        }
    }

    /// Forgets the epochs that begin at or after `end`.
    pub(crate) fn truncate(&mut self, end: Offset) {
        self.entries.truncate(self.entries.partition_point(|entry| entry.start < end));
        self.leaps.retain(|leap| leap.end < end);
    }

    pub(crate) fn advance_start(&mut self, start: Offset) {
        self.leaps.retain(|leap| leap.end > start);
        if let Some(current) = self.entries.partition_point(|entry| entry.start <= start).checked_sub(1) {
            self.entries.drain(..current);
            self.entries[0].start = start;
        }
    }

    /// The content of Kafka's `leader-epoch-checkpoint`.
    pub(crate) fn to_checkpoint(&self) -> String {
        let mut text = format!("0\n{}\n", self.entries.len());
        for entry in &self.entries {
            writeln!(text, "{} {}", entry.epoch, entry.start).expect("a string takes any text");
        }
        text
    }
}
