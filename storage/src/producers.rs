//! What a log remembers of each idempotent producer, to refuse gaps and recognise retries.

use std::collections::BTreeMap;
use std::sync::Arc;

use ottla_protocol::batch::BatchHeader;
use ottla_protocol::{Offset, ProducerId, Timestamp};

use crate::AppendError;

/// As many as a producer may have in flight.
pub(crate) const REMEMBERED_BATCHES: usize = 5;

/// A flush clones this under the partition's lock, so the entries are shared and copied on write.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Producers(BTreeMap<ProducerId, Arc<Producer>>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Producer {
    pub epoch: i16,
    /// By the broker's clock: a producer's own timestamps may be anything.
    pub last_seen: Timestamp,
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

impl Producer {
    pub(crate) fn new(epoch: i16, last_seen: Timestamp) -> Self {
        Self { epoch, last_seen, count: 0, batches: Default::default() }
    }

    /// Newest first.
    pub(crate) fn batches(&self) -> &[Written] {
        &self.batches[..self.count.into()]
    }

    pub(crate) fn push(&mut self, batch: Written) {
        self.batches.copy_within(..REMEMBERED_BATCHES - 1, 1);
        self.batches[0] = batch;
        self.count = (self.count + 1).min(REMEMBERED_BATCHES as u8);
    }

    fn check(&self, header: &BatchHeader) -> Result<Option<Written>, AppendError> {
        let (id, epoch, sequence) = (header.producer_id, header.producer_epoch, header.base_sequence);
        if epoch < self.epoch {
            return Err(AppendError::StaleProducerEpoch { id, epoch, current: self.epoch });
        }
        let batches = if epoch == self.epoch { self.batches() } else { &[] };
        let is_same =
            |it: &&Written| it.base_sequence == sequence && it.last_sequence == header.last_sequence();
        if let Some(original) = batches.iter().find(is_same) {
            return Ok(Some(*original));
        }
        let expected = batches.first().map_or(0, |last| last.last_sequence.wrapping_add(1) & i32::MAX);
        if sequence == expected { Ok(None) } else { Err(AppendError::OutOfOrder { id, sequence, expected }) }
    }
}

impl Producers {
    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = (ProducerId, &Producer)> {
        self.0.iter().map(|(id, producer)| (*id, &**producer))
    }

    pub(crate) fn insert(&mut self, id: ProducerId, producer: Producer) {
        self.0.insert(id, Arc::new(producer));
    }

    /// Decides on a batch that a client sent: a retry gets its original, and a new batch `None`.
    /// An unknown producer may start at any sequence, since it may merely have been forgotten.
    pub(crate) fn check(&self, header: &BatchHeader, limit: usize) -> Result<Option<Written>, AppendError> {
        match self.0.get(&header.producer_id) {
            Some(producer) => producer.check(header),
            None if header.has_producer_id() && self.0.len() >= limit => {
                Err(AppendError::TooManyProducers(limit))
            }
            None => Ok(None),
        }
    }

    /// Takes note of a batch that is in the log, whatever it says.
    pub(crate) fn apply(&mut self, header: &BatchHeader, limit: usize, now: Timestamp) {
        if !header.has_producer_id() {
            return;
        }
        let fresh = || Producer::new(header.producer_epoch, now);
        let producer = Arc::make_mut(self.0.entry(header.producer_id).or_insert_with(|| Arc::new(fresh())));
        if producer.epoch != header.producer_epoch {
            *producer = fresh();
        }
        producer.last_seen = now;
        if header.base_sequence >= 0 {
            let BatchHeader { base_sequence, base_offset, max_timestamp, .. } = *header;
            producer.push(Written {
                base_sequence,
                last_sequence: header.last_sequence(),
                base_offset,
                max_timestamp,
            });
        }
        // A replay or a follower cannot refuse, and meets producers that the leader has long expired.
        if self.0.len() > limit.max(1).saturating_mul(2) {
            self.keep_latest(limit.max(1));
        }
    }

    fn keep_latest(&mut self, count: usize) {
        let recency = |(id, producer): (ProducerId, &Producer)| (producer.batches[0].base_offset, id);
        let mut order: Vec<_> = self.iter().map(recency).collect();
        let oldest_kept = *order.select_nth_unstable(self.0.len() - count).1;
        self.0.retain(|id, producer| recency((*id, producer)) >= oldest_kept);
    }

    pub(crate) fn expire(&mut self, idle_since: Timestamp) {
        self.0.retain(|_, producer| producer.last_seen > idle_since);
    }

    /// What is still known of the state before `offset`.
    pub(crate) fn before(&self, offset: Offset) -> Self {
        let mut earlier = Self::default();
        for (id, producer) in self.iter() {
            let mut kept = Producer::new(producer.epoch, producer.last_seen);
            producer
                .batches()
                .iter()
                .rev()
                .filter(|it| it.base_offset < offset)
                .for_each(|it| kept.push(*it));
            if kept.count > 0 {
                earlier.insert(id, kept);
            }
        }
        earlier
    }
}
