//! Keeps an idempotent producer's batches from overtaking one that was refused.
//!
//! A log lets a producer that it does not know start at any sequence. If it took a later batch first, records would
//! change places, Java would retry the earlier ones in vain, and librdkafka would take them for stored.
//! That is rare on other topics. But validation may refuse any first batch, and where duplicates are dropped, every
//! new leader knows no producer.

use std::collections::BTreeMap;

use ottla_protocol::PartitionId;
use ottla_protocol::batch::BatchHeader;
use ottla_storage::is_after;
use parking_lot::Mutex;

use crate::metadata::View;

/// One connection's last batch for each partition, where that was refused.
///
/// A producer retries from its oldest batch, which overtakes none. So a note that is out of date costs one retry.
#[derive(Default)]
pub(crate) struct Gaps(Mutex<BTreeMap<PartitionId, BatchHeader>>);

impl Gaps {
    pub(super) fn precede(&self, partition: PartitionId, batch: &BatchHeader) -> bool {
        let gaps = self.0.lock();
        match gaps.get(&partition).filter(|refused| refused.producer_id == batch.producer_id) {
            None => false,
            // Java renumbers the batches in flight for a new epoch, and sends the next before it has retried them.
            Some(refused) if batch.producer_epoch != refused.producer_epoch => batch.base_sequence != 0,
            Some(refused) => is_after(batch.base_sequence, refused.base_sequence),
        }
    }

    pub(super) fn close(&self, partition: PartitionId) {
        self.0.lock().remove(&partition);
    }

    pub(super) fn open(&self, partition: PartitionId, refused: &BatchHeader, view: &View) {
        let mut gaps = self.0.lock();
        // So that those of deleted topics do not pile up.
        if gaps.insert(partition, *refused).is_none() && gaps.len().is_power_of_two() {
            gaps.retain(|id, _| view.image.partition(*id).is_some());
        }
    }
}
