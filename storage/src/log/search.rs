//! Look-ups by time, across segments.

use std::ops::Range;

use ottla_protocol::{LeaderEpoch, Offset, Timestamp};

use super::Log;
use crate::StorageError;
use crate::segment::{Found, Segment};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    /// The first record with this timestamp or a later one.
    Time(Timestamp),
    /// The first record with the largest timestamp.
    MaxTimestamp,
}

pub struct SearchPlan {
    target: Search,
    offsets: Range<Offset>,
    /// Those that can hold the answer.
    segments: Vec<Segment>,
}

impl Log {
    /// Plans a search from the log's start to `up_to`, which lies between two batches.
    pub fn plan_search(&self, target: Search, up_to: Offset) -> SearchPlan {
        let offsets = self.start..up_to;
        let within = self.segments_from(self.start).iter().take_while(|segment| segment.base < up_to);
        let is_whole = |segment: &&Segment| segment.base >= offsets.start && segment.extent.end <= up_to;
        let at_least = match target {
            Search::Time(timestamp) => timestamp,
            Search::MaxTimestamp => {
                within.clone().filter(is_whole).map(|it| it.extent.max_timestamp).fold(Timestamp(0), Ord::max)
            }
        };
        let candidates = within.filter(|it| it.extent.size > 0 && it.extent.max_timestamp >= at_least);
        SearchPlan { target, segments: candidates.cloned().collect(), offsets }
    }
}

impl SearchPlan {
    /// The record's offset and timestamp, and the epoch in which it was written. This blocks.
    pub fn run(
        self,
        max_inflated_bytes: usize,
    ) -> Result<Option<(Offset, Timestamp, LeaderEpoch)>, StorageError> {
        let target = match self.target {
            Search::Time(timestamp) => timestamp,
            Search::MaxTimestamp => self.max_timestamp(max_inflated_bytes)?,
        };
        self.find_time(target, max_inflated_bytes)
    }

    /// At least 0, so that records without a timestamp are never the answer.
    fn max_timestamp(&self, max_inflated_bytes: usize) -> Result<Timestamp, StorageError> {
        self.segments.iter().rev().try_fold(Timestamp(0), |max, segment| {
            if segment.extent.max_timestamp <= max {
                return Ok(max);
            }
            Ok(max.max(unless_gone(segment, segment.max_timestamp(&self.offsets, max_inflated_bytes))?))
        })
    }

    fn find_time(&self, target: Timestamp, max_inflated_bytes: usize) -> Result<Option<Found>, StorageError> {
        let candidates = self.segments.iter().filter(|segment| segment.extent.max_timestamp >= target);
        let mut answers =
            candidates.map(|it| unless_gone(it, it.find_time(target, &self.offsets, max_inflated_bytes)));
        answers.find_map(Result::transpose).transpose()
    }
}

/// A segment that was removed since the plan was made holds nothing.
fn unless_gone<T: Default>(segment: &Segment, answer: Result<T, StorageError>) -> Result<T, StorageError> {
    answer.or_else(|error| if segment.file.is_gone() { Ok(T::default()) } else { Err(error) })
}
