//! Where the latest batches begin, so that a reader at the tail needs no system call to find its bytes.

use std::collections::VecDeque;

/// A reader further behind than this reads so much at once that a look at the file does not matter.
const MAX_BATCHES: usize = 256;

#[derive(Default)]
pub(super) struct Recent(VecDeque<Boundary>);

/// The place between two batches. The offset is relative to the segment's base.
#[derive(Clone, Copy)]
struct Boundary {
    offset: u32,
    position: u32,
}

impl Recent {
    pub(super) fn push(&mut self, relative_offset: i64, position: u64) {
        if self.0.len() == MAX_BATCHES {
            self.0.pop_front();
        }
        self.0.push_back(Boundary { offset: relative_offset as u32, position: position as u32 });
    }

    pub(super) fn clear(&mut self) {
        self.0 = VecDeque::new();
    }

    /// Where the batch that holds an offset begins.
    pub(super) fn position_of(&self, relative_offset: i64) -> Option<u64> {
        let count = self.0.partition_point(|boundary| i64::from(boundary.offset) <= relative_offset);
        self.position(count.checked_sub(1)?)
    }

    pub(super) fn boundary_at_or_before(&self, position: u64) -> Option<u64> {
        self.position(self.count_up_to(position).checked_sub(1)?)
    }

    pub(super) fn boundary_after(&self, position: u64) -> Option<u64> {
        self.position(self.count_up_to(position))
    }

    fn count_up_to(&self, position: u64) -> usize {
        self.0.partition_point(|boundary| u64::from(boundary.position) <= position)
    }

    fn position(&self, place: usize) -> Option<u64> {
        self.0.get(place).map(|boundary| boundary.position.into())
    }
}
