//! The transactions that hold back a log's last stable offset: those that are open, and those whose marker is
//! not yet committed.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use ottla_protocol::batch::{BatchHeader, Marker, Outcome};
use ottla_protocol::{Offset, ProducerId};

use crate::AbortedTransaction;

/// A replay meets every marker of a log before it hears of the high watermark.
const MAX_UNCOMMITTED: usize = 1 << 16;

/// The transactions that were open where a segment begins, with their first offsets. With these, the segment's
/// aborted transactions can be found again from its own batches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Carried(Option<Arc<[(ProducerId, Offset)]>>);

impl Carried {
    pub(crate) fn new(open: Vec<(ProducerId, Offset)>) -> Self {
        Self((!open.is_empty()).then(|| open.into()))
    }

    pub(crate) fn entries(&self) -> &[(ProducerId, Offset)] {
        self.0.as_deref().unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct OpenTransactions {
    by_producer: BTreeMap<ProducerId, Offset>,
    first_offsets: BTreeSet<Offset>,
}

impl From<&Carried> for OpenTransactions {
    fn from(carried: &Carried) -> Self {
        let open = carried.entries().iter().copied();
        Self { by_producer: open.clone().collect(), first_offsets: open.map(|(_, first)| first).collect() }
    }
}

impl OpenTransactions {
    pub(crate) fn carried(&self) -> Carried {
        Carried::new(self.by_producer.iter().map(|(id, first)| (*id, *first)).collect())
    }

    pub(super) fn len(&self) -> usize {
        self.by_producer.len()
    }

    pub(super) fn start_of(&self, id: ProducerId) -> Option<Offset> {
        self.by_producer.get(&id).copied()
    }

    pub(super) fn first_offset(&self) -> Option<Offset> {
        self.first_offsets.first().copied()
    }

    /// Takes note of a batch, and returns the transaction that it aborts.
    pub(crate) fn apply(
        &mut self,
        header: &BatchHeader,
        marker: Option<Marker>,
    ) -> Option<AbortedTransaction> {
        let Some(Marker { producer_id, outcome, .. }) = marker else {
            self.begin(header);
            return None;
        };
        let first_offset = self.by_producer.remove(&producer_id)?;
        self.first_offsets.remove(&first_offset);
        (outcome == Outcome::Abort).then(|| AbortedTransaction {
            producer_id,
            first_offset,
            last_offset: header.last_offset(),
            last_stable_offset: self.first_offset().unwrap_or(header.next_offset()),
        })
    }

    fn begin(&mut self, header: &BatchHeader) {
        if header.is_transactional() && !header.is_control() && header.has_producer_id() {
            self.by_producer.entry(header.producer_id).or_insert_with(|| {
                self.first_offsets.insert(header.base_offset);
                header.base_offset
            });
        }
    }
}

/// A transaction with a marker, which another leader may yet replace by one with the other outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ended {
    pub first_offset: Offset,
    pub marker: Offset,
}

/// Both offsets rise: a transaction that lies within another holds back nothing more, and is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Uncommitted(VecDeque<Ended>);

impl Uncommitted {
    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &Ended> {
        self.0.iter()
    }

    pub(crate) fn push(&mut self, ended: Ended) {
        self.0.truncate(self.0.partition_point(|it| it.first_offset < ended.first_offset));
        // Two that are joined hold the stable offset back for longer, never for less.
        if self.0.len() >= MAX_UNCOMMITTED {
            self.0[1].first_offset = self.0[0].first_offset;
            self.0.pop_front();
        }
        self.0.push_back(ended);
    }

    pub(super) fn first_offset(&self, high_watermark: Offset) -> Option<Offset> {
        self.0.get(self.count_committed(high_watermark)).map(|ended| ended.first_offset)
    }

    pub(super) fn forget_committed(&mut self, high_watermark: Offset) {
        let count = self.count_committed(high_watermark);
        if count > 0 {
            self.0.drain(..count);
            self.0.shrink_to(self.0.len().max(16) * 4);
        }
    }

    fn count_committed(&self, high_watermark: Offset) -> usize {
        self.0.partition_point(|ended| ended.marker < high_watermark)
    }
}
