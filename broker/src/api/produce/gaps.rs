//! Keeps an idempotent producer's batches from overtaking one that was refused, or that may have been truncated.
//!
//! A log lets a producer that it does not know start at any sequence. If it took a later batch first, records would
//! change places, Java would retry the earlier ones in vain, and librdkafka would take them for stored.
//! That is rare on other topics. But validation may refuse any first batch, and where duplicates are dropped, every
//! new leader knows no producer.

use std::collections::BTreeMap;

use ottla_protocol::batch::BatchHeader;
use ottla_protocol::{LeaderEpoch, PartitionId};
use ottla_storage::is_after;
use parking_lot::Mutex;

use crate::metadata::View;

/// One connection's last batch for each partition.
///
/// A producer retries from its oldest batch, which overtakes none. So a note that is out of date costs one retry.
#[derive(Default)]
pub(crate) struct Gaps(Mutex<BTreeMap<PartitionId, Last>>);

struct Last {
    header: BatchHeader,
    /// `None` if it was refused. Once this epoch has ended, another leader may have had it cut.
    taken_in: Option<LeaderEpoch>,
}

impl Gaps {
    pub(super) fn precede(&self, partition: PartitionId, batch: &BatchHeader, view: &View) -> bool {
        let gaps = self.0.lock();
        let is_in_doubt =
            |last: &&Last| last.taken_in.is_none() || last.taken_in != epoch_of(partition, view);
        let doubted = gaps.get(&partition).filter(is_in_doubt).map(|last| last.header);
        match doubted.filter(|doubted| doubted.producer_id == batch.producer_id) {
            None => false,
            // Java renumbers the batches in flight for a new epoch, and sends the next before it has retried them.
            Some(doubted) if batch.producer_epoch != doubted.producer_epoch => batch.base_sequence != 0,
            Some(doubted) => is_after(batch.base_sequence, doubted.base_sequence),
        }
    }

    pub(super) fn note(&self, partition: PartitionId, header: BatchHeader, is_taken: bool, view: &View) {
        let last = Last { header, taken_in: epoch_of(partition, view).filter(|_| is_taken) };
        let mut gaps = self.0.lock();
        // So that those of deleted topics do not pile up.
        if gaps.insert(partition, last).is_none() && gaps.len().is_power_of_two() {
            gaps.retain(|id, _| view.image.partition(*id).is_some());
        }
    }
}

fn epoch_of(partition: PartitionId, view: &View) -> Option<LeaderEpoch> {
    view.image.partition(partition).map(|partition| partition.leader_epoch)
}
