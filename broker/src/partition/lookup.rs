//! Finding an offset in a partition: one of its ends, a record by its time, or the end of an epoch.

use kafka_protocol::ResponseError;
use ottla_protocol::{LeaderEpoch, Offset, Timestamp};
use ottla_storage::Search;

use super::{Partition, Replica};
use crate::node::Node;

/// A question for an offset.
#[derive(Clone, Copy)]
pub(crate) enum Lookup {
    Earliest,
    Latest,
    /// The last offset in remote storage, of which there is none.
    LatestTiered,
    Record(Search),
}

#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub offset: Offset,
    pub timestamp: Timestamp,
    pub epoch: LeaderEpoch,
}

impl Partition {
    pub(crate) async fn find(
        &self,
        node: &Node,
        lookup: Lookup,
        reads_committed: bool,
        expected: LeaderEpoch,
    ) -> Result<Option<Found>, ResponseError> {
        let Lookup::Record(search) = lookup else {
            return self.inspect(|replica| replica.find_end(lookup, reads_committed, expected));
        };
        loop {
            // A search passes over files that are gone, though their records may be in others.
            let layout = self.layout()?;
            let found = self.search(node, search, reads_committed, expected).await;
            if self.layout()? == layout {
                return found;
            }
        }
    }

    async fn search(
        &self,
        node: &Node,
        search: Search,
        reads_committed: bool,
        expected: LeaderEpoch,
    ) -> Result<Option<Found>, ResponseError> {
        let turn = node.looking_up.take().await;
        let max_inflated_bytes = node.view().settings.max_inflated_bytes;
        let (plan, has_settled) = self.inspect(|replica| {
            let has_settled = replica.role.lead(expected)?.has_settled(replica.high_watermark);
            Ok::<_, ResponseError>((
                replica.log.plan_search(search, replica.visible_end(reads_committed)),
                has_settled,
            ))
        })?;
        match turn.run(move || plan.run(max_inflated_bytes)).await {
            // The answer may lie among records that are committed, though this leader does not know it yet.
            Ok(found) if !has_settled && (found.is_none() || matches!(search, Search::MaxTimestamp)) => {
                Err(ResponseError::OffsetNotAvailable)
            }
            Ok(found) => Ok(found.map(|(offset, timestamp, epoch)| Found { offset, timestamp, epoch })),
            Err(error) => Err(self.directory().report(&error)),
        }
    }

    /// The latest epoch up to `epoch`, and the offset after its last record.
    pub(crate) fn end_of_epoch(
        &self,
        epoch: LeaderEpoch,
        expected: LeaderEpoch,
    ) -> Result<Option<(LeaderEpoch, Offset)>, ResponseError> {
        self.inspect(|replica| {
            replica.role.lead(expected)?;
            Ok(replica.log.end_of_epoch(epoch))
        })
    }
}

impl Replica {
    fn visible_end(&self, reads_committed: bool) -> Offset {
        if reads_committed { self.log.last_stable_offset(self.high_watermark) } else { self.high_watermark }
    }

    fn find_end(
        &mut self,
        lookup: Lookup,
        reads_committed: bool,
        expected: LeaderEpoch,
    ) -> Result<Option<Found>, ResponseError> {
        let end = self.visible_end(reads_committed);
        let leadership = self.role.lead(expected)?;
        let (offset, epoch) = match lookup {
            Lookup::Earliest => (self.log.start_offset(), self.log.epoch_at(self.log.start_offset())),
            Lookup::Latest if !leadership.has_settled(self.high_watermark) => {
                return Err(ResponseError::OffsetNotAvailable);
            }
            Lookup::Latest => (end, Some(leadership.epoch())),
            Lookup::LatestTiered | Lookup::Record(_) => return Ok(None),
        };
        Ok(Some(Found { offset, timestamp: Timestamp::NONE, epoch: epoch.unwrap_or(LeaderEpoch::NONE) }))
    }
}
