//! Keeps a producer's batches in order at a leader that does not know its sequence yet.
//!
//! Such a leader takes any sequence for the first. If it refused a batch and took the one in flight behind it, the
//! records would change places, and a client may even take the second answer as a sign that the first was stored.

use std::collections::BTreeMap;

use ottla_protocol::ProducerId;
use ottla_protocol::batch::BatchHeader;
use ottla_storage::is_after;

/// A note matters only until the producer's next retry.
const MAX_PRODUCERS: usize = 10_000;

/// The epoch and first sequence of each producer's last batch, where that was refused.
#[derive(Default)]
pub(super) struct Refused(BTreeMap<ProducerId, (i16, i32)>);

impl Refused {
    pub(super) fn note(&mut self, header: &BatchHeader) {
        if self.0.len() >= MAX_PRODUCERS {
            self.0.pop_first();
        }
        self.0.insert(header.producer_id, (header.producer_epoch, header.base_sequence));
    }

    pub(super) fn forget(&mut self, header: &BatchHeader) {
        self.0.remove(&header.producer_id);
    }

    /// Such a batch is refused too. A producer retries from its oldest batch, which is then ahead of none.
    pub(super) fn is_overtaken_by(&self, header: &BatchHeader) -> bool {
        let refused = self.0.get(&header.producer_id).filter(|(epoch, _)| *epoch == header.producer_epoch);
        refused.is_some_and(|(_, sequence)| is_after(header.base_sequence, *sequence))
    }
}
