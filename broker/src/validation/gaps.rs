//! Refuses the batches that an idempotent producer had already sent when the one before them was refused.
//!
//! A log does that itself for the producers that it knows, but it lets a new one start at any sequence. The
//! second batch would be appended without the first, which could then never be retried.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ottla_protocol::batch::BatchHeader;
use ottla_protocol::{LeaderEpoch, PartitionId, ProducerId};
use parking_lot::Mutex;

/// A batch that was in flight comes well within this time of the refusal before it.
const LIFE: Duration = Duration::from_secs(30);

/// One connection's latest refusal for each partition. After reconnecting, a producer starts at its oldest batch.
#[derive(Default)]
pub(crate) struct Gaps(Mutex<BTreeMap<PartitionId, (Successor, Instant)>>);

#[derive(Clone, Copy)]
pub(super) struct Stream {
    pub partition: PartitionId,
    /// Another leader may have taken the batch that this one refused.
    pub leader_epoch: Option<LeaderEpoch>,
}

/// The batch that follows a refused one.
#[derive(PartialEq, Eq)]
struct Successor {
    leader_epoch: Option<LeaderEpoch>,
    producer: (ProducerId, i16),
    sequence: i32,
}

impl Successor {
    fn new(stream: Stream, batch: &BatchHeader, sequence: i32) -> Self {
        Self {
            leader_epoch: stream.leader_epoch,
            producer: (batch.producer_id, batch.producer_epoch),
            sequence,
        }
    }
}

impl Gaps {
    pub(super) fn precede(&self, stream: Stream, batch: &BatchHeader, now: Instant) -> bool {
        let this = Successor::new(stream, batch, batch.base_sequence);
        self.0
            .lock()
            .get(&stream.partition)
            .is_some_and(|(successor, until)| *successor == this && now < *until)
    }

    pub(super) fn note(&self, stream: Stream, batch: &BatchHeader, has_passed: bool, now: Instant) {
        let mut gaps = self.0.lock();
        if has_passed || !batch.has_producer_id() {
            gaps.remove(&stream.partition);
            return;
        }
        // So that those of deleted topics do not pile up.
        if gaps.len().is_power_of_two() {
            gaps.retain(|_, (_, until)| now < *until);
        }
        let successor = Successor::new(stream, batch, batch.last_sequence().wrapping_add(1) & i32::MAX);
        gaps.insert(stream.partition, (successor, now + LIFE));
    }
}
