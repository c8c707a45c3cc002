//! Where partitions start and end, and which offset a time or a count stands for.

use std::collections::BTreeMap;

use futures_util::future::try_join;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::{BrokerId, ListOffsetsRequest};
use serde::Serialize;

use crate::partition::indexes_by_topic;
use crate::{ByPartition, Client, Error, Result, TopicPartition};

const CONSUMER: BrokerId = BrokerId(-1);

/// Whether a reader sees the records of open and aborted transactions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Isolation {
    #[default]
    Uncommitted = 0,
    Committed = 1,
}

/// What a leader can look up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum At {
    Start,
    /// The high watermark.
    End,
    LastStable,
    /// The first record of this time or later.
    Time(i64),
    /// The record with the latest time.
    MaxTimestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Found {
    pub offset: i64,
    pub timestamp: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Watermarks {
    pub start: i64,
    pub end: i64,
}

/// A place in a partition, as a user names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Start,
    End,
    Offset(i64),
    /// So many offsets before the end.
    Last(i64),
    /// The first record of this time or later, or else the end.
    Time(i64),
}

impl Watermarks {
    /// The nearest offset within the log.
    pub fn clamp(self, offset: i64) -> i64 {
        offset.min(self.end).max(self.start)
    }
}

impl At {
    fn timestamp(self) -> i64 {
        match self {
            Self::End | Self::LastStable => -1,
            Self::Start => -2,
            Self::MaxTimestamp => -3,
            Self::Time(millis) => millis.max(0),
        }
    }
}

impl Client {
    /// `None` where no record fits.
    pub async fn offsets(&self, partitions: &[TopicPartition], at: At) -> Result<ByPartition<Option<Found>>> {
        self.ask_leaders(partitions, |node, partitions| self.list_offsets(node, partitions, at)).await
    }

    /// For display: it soon gives up on a partition that cannot be asked, and leaves it out.
    pub async fn watermarks(
        &self,
        partitions: &[TopicPartition],
    ) -> Result<BTreeMap<TopicPartition, Watermarks>> {
        let bounds = self.hurried().bounds(partitions, Isolation::Uncommitted).await?;
        Ok(bounds.into_iter().filter_map(|(id, bounds)| Some((id, bounds.ok()?))).collect())
    }

    /// The offset within each partition's log that is nearest to a position. It fails if one partition does.
    pub async fn resolve(
        &self,
        partitions: &[TopicPartition],
        position: Position,
        isolation: Isolation,
    ) -> Result<BTreeMap<TopicPartition, i64>> {
        // The ends are from before the look-up by time, so a record that arrives in between is not passed over.
        let bounds = self.bounds(partitions, isolation).await?;
        let mut by_time = match position {
            Position::Time(millis) => self.offsets(partitions, At::Time(millis)).await?,
            _ => BTreeMap::new(),
        };
        let offset = |(id, bounds): (TopicPartition, Result<Watermarks>)| {
            let bounds = bounds?;
            let wanted = match position {
                Position::Start => bounds.start,
                Position::End => bounds.end,
                Position::Offset(offset) => offset,
                Position::Last(count) => bounds.end.saturating_sub(count),
                Position::Time(_) => {
                    by_time.remove(&id).transpose()?.flatten().map_or(bounds.end, |it| it.offset)
                }
            };
            Ok((id, bounds.clamp(wanted)))
        };
        bounds.into_iter().map(offset).collect()
    }

    /// What a reader of this isolation can reach.
    pub(crate) async fn bounds(
        &self,
        partitions: &[TopicPartition],
        isolation: Isolation,
    ) -> Result<ByPartition<Watermarks>> {
        let end = if isolation == Isolation::Committed { At::LastStable } else { At::End };
        let (starts, ends) =
            try_join(self.offsets(partitions, At::Start), self.offsets(partitions, end)).await?;
        let both = starts.into_iter().zip(ends.into_values()).map(|((id, start), end)| {
            let offset =
                |found: Result<Option<Found>>| Ok(found?.ok_or_else(|| Error::unanswered(&id))?.offset);
            let bounds =
                offset(start).and_then(|start| Ok(Watermarks { start, end: offset(end)?.max(start) }));
            (id, bounds)
        });
        Ok(both.collect())
    }

    async fn list_offsets(
        &self,
        node: i32,
        partitions: Vec<TopicPartition>,
        at: At,
    ) -> Result<Vec<(TopicPartition, Result<Option<Found>>)>> {
        let request = request(partitions, at).with_timeout_ms(self.broker_timeout_ms());
        let mut outcomes = Vec::new();
        for topic in self.send_with(Some(node), |_| request).await?.topics {
            outcomes.extend(topic.partitions.iter().map(|it| {
                let id = TopicPartition::new(topic.name.as_str(), it.partition_index);
                let found = known(it.offset).map(|offset| Found { offset, timestamp: known(it.timestamp) });
                let outcome = id.check(it.error_code, None).map(|()| found);
                (id, outcome)
            }));
        }
        Ok(outcomes)
    }
}

fn request(partitions: Vec<TopicPartition>, at: At) -> ListOffsetsRequest {
    let partition =
        |index| ListOffsetsPartition::default().with_partition_index(index).with_timestamp(at.timestamp());
    let topics = indexes_by_topic(partitions).map(|(name, partitions)| {
        ListOffsetsTopic::default()
            .with_name(name)
            .with_partitions(partitions.into_iter().map(partition).collect())
    });
    ListOffsetsRequest::default()
        .with_replica_id(CONSUMER)
        .with_isolation_level((at == At::LastStable).into())
        .with_topics(topics.collect())
}

/// The protocol says "unknown" with a negative number.
pub(crate) fn known(number: i64) -> Option<i64> {
    (number >= 0).then_some(number)
}
