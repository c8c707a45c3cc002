//! One producer's epoch and last batches, and the rules for what may follow them.

use ottla_protocol::batch::{BatchHeader, Marker};
use ottla_protocol::{Offset, Timestamp};

use crate::AppendError;

/// As many as a producer may have in flight.
pub(crate) const REMEMBERED_BATCHES: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Producer {
    pub epoch: i16,
    /// Of its last marker, or -1.
    pub coordinator_epoch: i32,
    /// By the broker's clock: a producer's own timestamps may be anything.
    pub last_seen: Timestamp,
    /// Of its last batch or marker.
    pub last_offset: Offset,
    pub last_timestamp: Timestamp,
    count: u8,
    /// The first `count`, newest first.
    batches: [Written; REMEMBERED_BATCHES],
}

/// One batch, and where it went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Written {
    pub base_sequence: i32,
    pub last_sequence: i32,
    pub base_offset: Offset,
    pub max_timestamp: Timestamp,
}

impl Written {
    pub(crate) fn next_offset(&self) -> Offset {
        self.base_offset + i64::from(self.last_sequence.wrapping_sub(self.base_sequence) & i32::MAX) + 1
    }
}

pub(super) fn after(sequence: i32) -> i32 {
    sequence.wrapping_add(1) & i32::MAX
}

impl Producer {
    pub(crate) fn new(epoch: i16, last_seen: Timestamp) -> Self {
        Self {
            epoch,
            coordinator_epoch: -1,
            last_seen,
            last_offset: Offset::NONE,
            last_timestamp: Timestamp::NONE,
            count: 0,
            batches: Default::default(),
        }
    }

    /// Those of its epoch, newest first.
    pub(crate) fn batches(&self) -> &[Written] {
        &self.batches[..self.count.into()]
    }

    pub(crate) fn push(&mut self, batch: Written) {
        self.batches.copy_within(..REMEMBERED_BATCHES - 1, 1);
        self.batches[0] = batch;
        self.count = (self.count + 1).min(REMEMBERED_BATCHES as u8);
    }

    pub(super) fn check(
        &self,
        header: &BatchHeader,
        marker: Option<Marker>,
    ) -> Result<Option<Written>, AppendError> {
        let (id, epoch) = (header.producer_id, header.producer_epoch);
        if epoch < self.epoch {
            return Err(AppendError::StaleProducerEpoch { id, epoch, current: self.epoch });
        }
        if let Some(epoch) = marker.map(|it| it.coordinator_epoch).filter(|&it| it < self.coordinator_epoch) {
            return Err(AppendError::StaleCoordinatorEpoch { id, epoch, current: self.coordinator_epoch });
        }
        // What a coordinator writes in a producer's name has no sequence.
        if header.base_sequence < 0 { Ok(None) } else { self.check_sequence(header) }
    }

    fn check_sequence(&self, header: &BatchHeader) -> Result<Option<Written>, AppendError> {
        let (id, sequence) = (header.producer_id, header.base_sequence);
        let batches = if header.producer_epoch == self.epoch { self.batches() } else { &[] };
        let is_same =
            |it: &&Written| it.base_sequence == sequence && it.last_sequence == header.last_sequence();
        if let Some(original) = batches.iter().find(is_same) {
            return Ok(Some(*original));
        }
        let expected = batches.first().map_or(0, |last| after(last.last_sequence));
        if sequence == expected { Ok(None) } else { Err(AppendError::OutOfOrder { id, sequence, expected }) }
    }

    pub(super) fn apply(&mut self, header: &BatchHeader, marker: Option<Marker>, now: Timestamp) {
        let BatchHeader { producer_epoch, base_sequence, base_offset, max_timestamp, .. } = *header;
        if self.epoch != producer_epoch {
            (self.epoch, self.count) = (producer_epoch, 0);
        }
        (self.last_seen, self.last_offset, self.last_timestamp) = (now, header.last_offset(), max_timestamp);
        if let Some(marker) = marker {
            self.coordinator_epoch = marker.coordinator_epoch;
        } else if base_sequence >= 0 {
            self.push(Written {
                base_sequence,
                last_sequence: header.last_sequence(),
                base_offset,
                max_timestamp,
            });
        }
    }

    /// What is still known of its state before `offset`.
    pub(super) fn before(&self, offset: Offset) -> Option<Self> {
        if self.last_offset < offset {
            return Some(self.clone());
        }
        let mut earlier = Self::new(self.epoch, self.last_seen);
        for batch in self.batches().iter().rev().filter(|batch| batch.base_offset < offset) {
            (earlier.last_offset, earlier.last_timestamp) = (batch.next_offset() + -1, batch.max_timestamp);
            earlier.push(*batch);
        }
        (earlier.count > 0).then_some(earlier)
    }
}
