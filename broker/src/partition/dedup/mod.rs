//! A partition's part in de-duplication. Hashing and compressing happen outside its lock.
//!
//! `attempt.rs` is a produce's way in, and `keeper.rs` the task that looks after the window.

mod attempt;
mod keeper;

use std::sync::Arc;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use ottla_protocol::Offset;
use ottla_protocol::batch::BatchError;
use ottla_storage::{DedupConfig, FoundIds, IdMemory, OfferError};
use tokio::sync::Semaphore;

use super::Partition;
use crate::node::INLINE_INFLATED_BYTES;
use crate::throttle::LogThrottle;
use crate::world::clock;
use crate::world::tasks::Turns;

/// More than a produce or a fetch holds by default.
const INLINE_RECORDS_BYTES: usize = 2 << 20;

/// What all of a node's partitions that drop duplicates share.
pub(crate) struct Deduplication {
    pub memory: Arc<IdMemory>,
    /// These two bound the work off the network threads. A start's scans must not hold up produces.
    computing: Turns,
    scanning: Semaphore,
}

/// What a partition has while it drops duplicates.
pub(super) struct Sifting {
    shared: Arc<Deduplication>,
    /// Held from sifting a batch to appending it, so that no other append spoils the batch that is made in between.
    turn: tokio::sync::Mutex<()>,
    shrinkage_warnings: LogThrottle<1, 60_000>,
}

impl Deduplication {
    pub(crate) fn new(secret: u128, max_bytes: usize, cores: usize) -> Arc<Self> {
        let (computing, scanning) = (Turns::new(cores), Semaphore::new(cores));
        Arc::new(Self { memory: IdMemory::new(secret, max_bytes), computing, scanning })
    }

    /// Runs work on some bytes of records here, or on another thread if it would inflate more than `inline_bytes`.
    /// The work is told how much it may inflate. Limits were applied when the records were first checked.
    async fn where_cheapest<T: Send + 'static>(
        &self,
        records_bytes: usize,
        inline_bytes: usize,
        work: impl Fn(usize) -> Result<T, OfferError> + Send + 'static,
    ) -> Result<T, OfferError> {
        match (records_bytes <= INLINE_RECORDS_BYTES).then(|| work(inline_bytes)) {
            None | Some(Err(OfferError::Batch(BatchError::TooLargeInflated { .. }))) => {}
            Some(outcome) => return outcome,
        }
        self.computing.run(move || work(usize::MAX)).await
    }
}

impl Partition {
    /// It may block.
    pub(crate) fn configure_dedup(
        self: &Arc<Self>,
        config: Option<&DedupConfig>,
        shared: &Arc<Deduplication>,
    ) {
        let was_on = self.sifting.load().is_some();
        match config {
            None if !was_on => {}
            None => {
                self.set_dedup(None, shared);
                self.sifting.store(None);
            }
            Some(_) if was_on => self.set_dedup(config, shared),
            Some(_) => {
                let (turn, shrinkage_warnings) = Default::default();
                let sifting = Arc::new(Sifting { shared: shared.clone(), turn, shrinkage_warnings });
                self.sifting.store(Some(sifting.clone()));
                self.set_dedup(config, shared);
                tokio::spawn(keeper::keep(Arc::downgrade(self), Arc::downgrade(&sifting)));
            }
        }
    }

    fn set_dedup(self: &Arc<Self>, config: Option<&DedupConfig>, shared: &Deduplication) {
        let _presence = self.presence.lock();
        _ = self.inspect(|replica| {
            let producers = replica.log.producers().count();
            replica.log.set_dedup(config, &shared.memory, clock::wall());
            if replica.log.producers().count() < producers {
                // A restart must not bring back the producers that the log has just forgotten.
                replica.flushing.want_snapshot();
                self.schedule_flushes(replica);
            }
            Ok::<_, ResponseError>(())
        });
    }

    /// For a follower: the ids in what it is about to append, if it drops duplicates.
    pub(super) async fn ids_in(&self, records: &Bytes, window_start: Offset) -> Option<FoundIds> {
        let sifting = self.sifting.load_full().filter(|_| !records.is_empty())?;
        let (identifier, records) = (self.replica.lock().as_ref().ok()?.log.identifier()?, records.clone());
        let len = records.len();
        let find = move |limit| Ok(identifier.find_in(&records, window_start, limit)?);
        sifting.shared.where_cheapest(len, INLINE_INFLATED_BYTES, find).await.ok()
    }
}
