//! What a log remembers of its producers: to refuse gaps, to recognise retries, and to know their transactions.

mod producer;
mod transactions;

use std::collections::BTreeMap;
use std::sync::Arc;

use ottla_protocol::batch::{BatchHeader, Marker};
use ottla_protocol::{Offset, ProducerId, Timestamp};

use self::producer::after;
pub(crate) use self::producer::{Producer, REMEMBERED_BATCHES, Written};
use self::transactions::Uncommitted;
pub(crate) use self::transactions::{Carried, Ended, OpenTransactions};
use crate::{AbortedTransaction, AppendError};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Producers {
    /// A flush clones this under the partition's lock, so the entries are shared and copied on write.
    by_id: BTreeMap<ProducerId, Arc<Producer>>,
    /// The producers of these are never forgotten.
    pub open: OpenTransactions,
    pub uncommitted: Uncommitted,
}

/// Where one producer stands in a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProducerState {
    pub id: ProducerId,
    pub epoch: i16,
    /// Of its last marker, or -1.
    pub coordinator_epoch: i32,
    /// -1 if it has written nothing in this epoch.
    pub last_sequence: i32,
    pub last_timestamp: Timestamp,
    /// Of the record with the last sequence.
    pub last_data_offset: Option<Offset>,
    /// The first offset of its open transaction.
    pub transaction_start: Option<Offset>,
}

impl Producers {
    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = (ProducerId, &Producer)> {
        self.by_id.iter().map(|(id, producer)| (*id, &**producer))
    }

    pub(crate) fn insert(&mut self, id: ProducerId, producer: Producer) {
        self.by_id.insert(id, Arc::new(producer));
    }

    pub(crate) fn state_of(&self, id: ProducerId) -> Option<ProducerState> {
        let producer = self.by_id.get(&id)?;
        let last = producer.batches().first();
        Some(ProducerState {
            id,
            epoch: producer.epoch,
            coordinator_epoch: producer.coordinator_epoch,
            last_sequence: last.map_or(-1, |last| last.last_sequence),
            last_timestamp: producer.last_timestamp,
            last_data_offset: last.map(|last| last.next_offset() + -1),
            transaction_start: self.open.start_of(id),
        })
    }

    /// Whether this batch is what tells a replay of a live producer's sequence, or else of its epoch.
    /// It may also come to be that, if a truncation takes the batches from the high watermark on.
    pub(crate) fn is_told_by(&self, header: &BatchHeader, high_watermark: Offset) -> bool {
        let Some(producer) = self.by_id.get(&header.producer_id) else { return false };
        let Some(last) = producer.batches().first() else {
            return header.is_control() && producer.last_offset == header.last_offset();
        };
        let first_uncommitted = producer.batches().iter().rfind(|batch| batch.next_offset() > high_watermark);
        last.base_offset == header.base_offset
            || header.producer_epoch == producer.epoch
                && header.base_sequence >= 0
                && first_uncommitted.is_some_and(|next| next.base_sequence == after(header.last_sequence()))
    }

    /// Decides on a batch for a leader: a retry gets its original, and a new batch `None`.
    /// An unknown producer may start at any sequence, since it may merely have been forgotten.
    pub(crate) fn check(
        &self,
        header: &BatchHeader,
        marker: Option<Marker>,
        limit: usize,
    ) -> Result<Option<Written>, AppendError> {
        let id = header.producer_id;
        let Some(producer) = self.by_id.get(&id) else {
            // A coordinator's batches have no sequence. Refusing one would leave its transaction hanging.
            let is_refused =
                header.has_producer_id() && header.base_sequence >= 0 && self.by_id.len() >= limit;
            return if is_refused { Err(AppendError::TooManyProducers(limit)) } else { Ok(None) };
        };
        let original = producer.check(header, marker)?;
        if original.is_none() && !header.is_transactional() && self.open.start_of(id).is_some() {
            return Err(AppendError::InsideTransaction(id));
        }
        Ok(original)
    }

    /// Takes note of a batch that is in the log, whatever it says. Returns the transaction that it aborts.
    pub(crate) fn apply(
        &mut self,
        header: &BatchHeader,
        marker: Option<Marker>,
        limit: usize,
        now: Timestamp,
    ) -> Option<AbortedTransaction> {
        if !header.has_producer_id() {
            return None;
        }
        let fresh = || Arc::new(Producer::new(header.producer_epoch, now));
        Arc::make_mut(self.by_id.entry(header.producer_id).or_insert_with(fresh)).apply(header, marker, now);
        if let Some(first_offset) = marker.and_then(|marker| self.open.start_of(marker.producer_id)) {
            self.uncommitted.push(Ended { first_offset, marker: header.last_offset() });
        }
        let aborted = self.open.apply(header, marker);
        // A replay or a follower cannot refuse, and meets producers that the leader has long expired.
        if self.by_id.len().saturating_sub(self.open.len()) > limit.max(1).saturating_mul(2) {
            self.keep_latest(limit.max(1));
        }
        aborted
    }

    fn keep_latest(&mut self, count: usize) {
        let mut order: Vec<_> = self.iter().map(|(_, producer)| producer.last_offset).collect();
        let oldest_kept = *order.select_nth_unstable(self.by_id.len() - count).1;
        self.forget_unless(|producer| producer.last_offset >= oldest_kept);
    }

    pub(crate) fn expire(&mut self, idle_since: Timestamp) {
        self.forget_unless(|producer| producer.last_seen > idle_since);
    }

    fn forget_unless(&mut self, is_kept: impl Fn(&Producer) -> bool) {
        self.by_id.retain(|id, producer| is_kept(producer) || self.open.start_of(*id).is_some());
    }

    /// The first offset of the transactions whose outcome is not committed.
    pub(crate) fn first_unstable_offset(&self, high_watermark: Offset) -> Option<Offset> {
        self.open.first_offset().into_iter().chain(self.uncommitted.first_offset(high_watermark)).min()
    }

    pub(crate) fn note_committed(&mut self, high_watermark: Offset) {
        self.uncommitted.forget_committed(high_watermark);
    }

    /// What is still known of the state before `offset`, where the log begins. No transaction is open in it: one that
    /// has records left opens again at the first of them, and compaction may have removed the marker of any other.
    pub(crate) fn before(&self, offset: Offset) -> Self {
        let earlier = self.iter().filter_map(|(id, producer)| Some((id, Arc::new(producer.before(offset)?))));
        Self { by_id: earlier.collect(), ..Self::default() }
    }
}
