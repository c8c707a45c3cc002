//! What a log tells of its producers and their transactions.

use std::ops::Range;

use ottla_protocol::{Offset, ProducerId};

use super::Log;
use crate::segment::Segment;
use crate::{AbortedTransaction, ProducerState, StorageError};

/// A look-up of the aborted transactions that overlap some offsets.
#[derive(Default)]
pub struct AbortedPlan {
    pub(super) offsets: Range<Offset>,
    /// Those that can hold one of their markers.
    pub(super) segments: Vec<Segment>,
}

impl Log {
    /// Every transaction that has a record before this offset has a marker before the high watermark.
    pub fn last_stable_offset(&self, high_watermark: Offset) -> Offset {
        let unstable = self.producers.first_unstable_offset(high_watermark);
        unstable.map_or(high_watermark, |first| first.max(self.start).min(high_watermark))
    }

    /// Lets the log forget the transactions that have ended before the high watermark.
    pub fn note_committed(&mut self, high_watermark: Offset) {
        self.producers.note_committed(high_watermark);
    }

    /// The answer is complete for offsets up to the last stable one.
    pub fn plan_aborted(&self, offsets: Range<Offset>) -> AbortedPlan {
        let later = self.segments_from(offsets.start).iter();
        let reached = later.take_while(|segment| segment.may_end_one_from_before(offsets.end));
        AbortedPlan { segments: reached.filter(|segment| segment.has_aborted()).cloned().collect(), offsets }
    }

    pub fn producer(&self, id: ProducerId) -> Option<ProducerState> {
        self.producers.state_of(id)
    }

    /// In the order of their ids.
    pub fn producers(&self) -> impl Iterator<Item = ProducerState> {
        self.producers.iter().filter_map(|(id, _)| self.producer(id))
    }
}

impl AbortedPlan {
    /// In the order of their markers. This blocks, and may fail if a segment has been removed since the plan was made.
    pub fn run(&self) -> Result<Vec<AbortedTransaction>, StorageError> {
        let mut found = Vec::new();
        for segment in self.segments.iter().take_while(|it| it.may_end_one_from_before(self.offsets.end)) {
            found.append(&mut segment.aborted_in(&self.offsets)?);
        }
        Ok(found)
    }
}
