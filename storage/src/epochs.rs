//! Where each leader epoch begins in a log. Replicas and consumers find truncation with it.

use std::fmt::Write;

use ottla_protocol::{LeaderEpoch, Offset};

pub(crate) const FILE: &str = "leader-epoch-checkpoint";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EpochStart {
    pub epoch: LeaderEpoch,
    pub start: Offset,
}

/// Epochs and their starts both rise strictly.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Epochs(Vec<EpochStart>);

impl Epochs {
    pub(crate) fn entries(&self) -> &[EpochStart] {
        &self.0
    }

    pub(crate) fn latest(&self) -> Option<EpochStart> {
        self.0.last().copied()
    }

    /// Notes that `offset` belongs to `epoch`, and forgets whatever contradicts that.
    pub(crate) fn assign(&mut self, epoch: LeaderEpoch, offset: Offset) {
        if epoch.0 < 0 || self.latest().is_some_and(|latest| latest.epoch == epoch && latest.start <= offset)
        {
            return;
        }
        self.0.truncate(self.0.partition_point(|entry| entry.epoch <= epoch && entry.start < offset));
        if self.latest().is_none_or(|latest| latest.epoch < epoch) {
            self.0.push(EpochStart { epoch, start: offset });
        }
    }

    pub(crate) fn epoch_at(&self, offset: Offset) -> Option<LeaderEpoch> {
        let begun = self.0.partition_point(|entry| entry.start <= offset);
        self.0[..begun].last().map(|entry| entry.epoch)
    }

    /// The latest epoch up to `epoch`, and its end. An epoch older than all ends where the first begins.
    pub(crate) fn end_of(&self, epoch: LeaderEpoch, log_end: Offset) -> Option<(LeaderEpoch, Offset)> {
        if epoch.0 < 0 {
            return None;
        }
        let (earlier, later) = self.0.split_at(self.0.partition_point(|entry| entry.epoch <= epoch));
        let closest = earlier.last().map(|entry| entry.epoch);
        match later.first() {
            Some(next) => Some((closest.unwrap_or(epoch), next.start)),
            None => (closest == Some(epoch)).then_some((epoch, log_end)),
        }
    }

    /// Forgets the epochs that begin at or after `end`.
    pub(crate) fn truncate(&mut self, end: Offset) {
        self.0.truncate(self.0.partition_point(|entry| entry.start < end));
    }

    pub(crate) fn advance_start(&mut self, start: Offset) {
        if let Some(current) = self.0.partition_point(|entry| entry.start <= start).checked_sub(1) {
            self.0.drain(..current);
            self.0[0].start = start;
        }
    }

    /// The content of Kafka's `leader-epoch-checkpoint`.
    pub(crate) fn to_checkpoint(&self) -> String {
        let mut text = format!("0\n{}\n", self.0.len());
        for entry in &self.0 {
            writeln!(text, "{} {}", entry.epoch, entry.start).expect("a string takes any text");
        }
        text
    }
}
