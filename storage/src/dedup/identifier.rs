//! Finds a record's id, and the digest by which it is remembered.

use std::ops::{ControlFlow, Range};

use ottla_protocol::Offset;
use ottla_protocol::batch::{Batch, BatchError, Record, batches};
use siphasher::sip128::SipHasher13;

use super::IdSource;

/// SipHash of an id under the node's secret, so that no producer can choose two ids that collide.
pub(crate) type Digest = u128;

/// It does its work without the partition's lock.
#[derive(Clone, PartialEq, Eq)]
pub struct Identifier {
    pub(crate) source: IdSource,
    pub(super) secret: u128,
}

/// The ids in a stretch of stored batches.
pub struct FoundIds {
    pub(crate) identifier: Identifier,
    pub(crate) offsets: Range<Offset>,
    pub(crate) ids: Vec<(Offset, Digest)>,
}

impl Identifier {
    /// An empty id counts as none. It is a producer's mistake, which would drop every record but the first.
    pub(super) fn digest_of(&self, record: Record<'_>) -> Option<Digest> {
        let id = match &self.source {
            IdSource::Key => record.key,
            IdSource::Header(name) => record.headers.filter(|it| it.key == name.as_bytes()).last()?.value,
        };
        let hasher = SipHasher13::new_with_key(&self.secret.to_le_bytes());
        id.filter(|id| !id.is_empty()).map(|id| hasher.hash(id).as_u128())
    }

    /// For a follower: the ids in what its leader sent, without those of batches that end by `expired_end`.
    /// Fails if the batches together are over `max_inflated_bytes`, or are not readable.
    pub fn find_in(
        &self,
        records: &[u8],
        expired_end: Offset,
        max_inflated_bytes: usize,
    ) -> Result<FoundIds, BatchError> {
        let whole = || batches(records).map_while(Result::ok);
        let share = max_inflated_bytes / whole().count().max(1);
        let mut found = self.none_from(whole().next().map_or(Offset(0), |first| first.header().base_offset));
        for batch in whole() {
            found.offsets.end = batch.header().next_offset();
            if found.offsets.end > expired_end {
                found.add(batch, share)?;
            }
        }
        Ok(found)
    }

    pub(crate) fn none_from(&self, start: Offset) -> FoundIds {
        FoundIds { identifier: self.clone(), offsets: start..start, ids: Vec::new() }
    }
}

impl FoundIds {
    /// Transactions from before de-duplication was turned on may have been aborted, and so suppress nothing.
    pub(crate) fn add(&mut self, batch: Batch<'_>, max_inflated_bytes: usize) -> Result<(), BatchError> {
        if batch.header().is_transactional() || batch.header().is_control() {
            return Ok(());
        }
        let visited = batch.for_each_record::<()>(max_inflated_bytes, |record| {
            let offset = record.offset;
            self.ids.extend(self.identifier.digest_of(record).map(|digest| (offset, digest)));
            ControlFlow::Continue(())
        });
        visited.map(drop)
    }
}
