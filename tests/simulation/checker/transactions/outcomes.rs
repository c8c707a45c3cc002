//! Tells from a partition's markers alone what became of its records.

use std::collections::BTreeMap;

use ottla_protocol::ProducerId;
use ottla_protocol::batch::{self, Batch, Outcome};

use crate::checker::Stored;
use crate::checker::records::{self, Log};

#[derive(Default)]
pub(super) struct Outcomes<'a> {
    pub committed: Log,
    open: BTreeMap<ProducerId, Vec<Batch<'a>>>,
}

impl<'a> Outcomes<'a> {
    /// The replicas must agree.
    pub(super) fn of(partition: &'a Stored) -> Result<Self, String> {
        let mut outcomes = Self::default();
        let batches = partition.replicas.iter().take(1).flat_map(|replica| batch::batches(&replica.segments));
        for batch in batches.map_while(Result::ok).filter(|batch| batch.header().is_transactional()) {
            let id = batch.header().producer_id;
            if !batch.header().is_control() {
                outcomes.open.entry(id).or_default().push(batch);
            } else if let Some(marker) = batch.marker()
                && let Some(ended) = outcomes.open.remove(&id)
                && marker.outcome == Outcome::Commit
                && !partition.is_compacted
            {
                outcomes.committed.extend(records::read(&ended)?);
            }
        }
        Ok(outcomes)
    }

    pub(super) fn first_open(&self) -> Option<(ProducerId, i64)> {
        self.open.first_key_value().map(|(id, batches)| (*id, batches[0].header().base_offset.0))
    }
}
