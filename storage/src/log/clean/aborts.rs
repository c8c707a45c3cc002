//! Tells which batches are aborted, with only a window of the aborted transactions in memory.

use std::ops::Range;

use ottla_protocol::Offset;
use ottla_protocol::batch::BatchHeader;

use crate::segment::Segment;
use crate::{AbortedPlan, AbortedTransaction, StorageError};

const WINDOW_OFFSETS: i64 = 1 << 16;

pub(super) struct Aborts {
    /// Those with the markers that may concern the cleaning.
    segments: Vec<Segment>,
    window: Range<Offset>,
    /// Those that overlap the window, by producer and marker.
    aborted: Vec<AbortedTransaction>,
}

impl Aborts {
    pub(super) fn new(plan: AbortedPlan) -> Self {
        Self { segments: plan.segments, window: Range::default(), aborted: Vec::new() }
    }

    pub(super) fn is_aborted(&mut self, header: &BatchHeader) -> Result<bool, StorageError> {
        if !header.is_transactional() || header.is_control() {
            return Ok(false);
        }
        let (id, offset) = (header.producer_id, header.base_offset);
        if !self.window.contains(&offset) {
            self.move_to(offset)?;
        }
        let next = self.aborted.partition_point(|it| (it.producer_id, it.last_offset) < (id, offset));
        Ok(self.aborted.get(next).is_some_and(|it| it.producer_id == id && it.first_offset <= offset))
    }

    /// Earlier segments are left out: the cleaning may have replaced them.
    fn move_to(&mut self, offset: Offset) -> Result<(), StorageError> {
        let offsets = offset..offset + WINDOW_OFFSETS;
        let segments = self.segments.iter().filter(|segment| segment.extent.end > offset).cloned().collect();
        self.aborted = AbortedPlan { offsets: offsets.clone(), segments }.run()?;
        self.aborted.sort_unstable_by_key(|it| (it.producer_id, it.last_offset));
        self.window = offsets;
        Ok(())
    }
}
