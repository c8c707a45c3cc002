//! Where idempotent producers stand with a leader that stores their batches without a producer id.
//!
//! No other replica knows this, and a new leader begins with nothing. The ids absorb the retries that it cannot see.

use std::collections::{BTreeMap, VecDeque};

use ottla_protocol::batch::BatchHeader;
use ottla_protocol::{LeaderEpoch, ProducerId, Timestamp};

use crate::producers::REMEMBERED_BATCHES;
use crate::{AppendError, Deduplicated};

#[derive(Default)]
pub(crate) struct Sequences {
    leader_epoch: LeaderEpoch,
    producers: BTreeMap<ProducerId, Producer>,
}

struct Producer {
    epoch: i16,
    next_sequence: i32,
    last_seen: Timestamp,
    /// The first and last sequence of its latest batches, and what became of each.
    batches: VecDeque<((i32, i32), Deduplicated)>,
}

impl Sequences {
    /// Producers may have gone on with another leader between two epochs.
    pub(crate) fn enter(&mut self, leader_epoch: LeaderEpoch) {
        if self.leader_epoch != leader_epoch {
            *self = Self { leader_epoch, producers: BTreeMap::new() };
        }
    }

    /// A retry gets its first answer. An unknown producer may start anywhere, and a batch from before the ones that
    /// are remembered is left to its ids. Only a leap ahead could lose records.
    pub(crate) fn check(
        &self,
        header: &BatchHeader,
        limit: usize,
    ) -> Result<Option<Deduplicated>, AppendError> {
        let (id, epoch, sequence) = (header.producer_id, header.producer_epoch, header.base_sequence);
        let Some(producer) = self.producers.get(&id) else {
            let is_refused = header.has_producer_id() && self.producers.len() >= limit;
            return if is_refused { Err(AppendError::TooManyProducers(limit)) } else { Ok(None) };
        };
        if epoch < producer.epoch {
            return Err(AppendError::StaleProducerEpoch { id, epoch, current: producer.epoch });
        }
        if epoch > producer.epoch {
            return if sequence == 0 {
                Ok(None)
            } else {
                Err(AppendError::OutOfOrder { id, sequence, expected: 0 })
            };
        }
        if is_after(sequence, producer.next_sequence) {
            return Err(AppendError::OutOfOrder { id, sequence, expected: producer.next_sequence });
        }
        let same = producer.batches.iter().find(|(span, _)| *span == (sequence, header.last_sequence()));
        Ok(same.map(|(_, outcome)| *outcome))
    }

    pub(crate) fn note(&mut self, header: &BatchHeader, outcome: Deduplicated, now: Timestamp) {
        if !header.has_producer_id() {
            return;
        }
        let (epoch, next_sequence) =
            (header.producer_epoch, header.last_sequence().wrapping_add(1) & i32::MAX);
        let fresh = || Producer { epoch, next_sequence, last_seen: now, batches: VecDeque::new() };
        let producer = self.producers.entry(header.producer_id).or_insert_with(fresh);
        if producer.epoch != epoch {
            *producer = fresh();
        }
        if is_after(next_sequence, producer.next_sequence) {
            producer.next_sequence = next_sequence;
        }
        producer.last_seen = now;
        producer.batches.truncate(REMEMBERED_BATCHES - 1);
        producer.batches.push_front(((header.base_sequence, header.last_sequence()), outcome));
    }

    pub(crate) fn expire(&mut self, idle_since: Timestamp) {
        self.producers.retain(|_, producer| producer.last_seen > idle_since);
    }
}

/// Sequence numbers wrap, so the shorter way round counts.
pub fn is_after(sequence: i32, other: i32) -> bool {
    (1..1 << 30).contains(&(sequence.wrapping_sub(other) & i32::MAX))
}
