//! The remembered ids, in the order of their offsets. So expiry cuts the front, and truncation the back.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use ottla_protocol::Offset;

use super::IdMemory;
use super::identifier::Digest;
use super::index::{Index, MAX_SPAN};

/// No more than this is ever copied for growth: 64 KiB.
const MAX_RUN_LEN: usize = 4096;

pub(crate) struct Ids {
    runs: Runs,
    index: Index,
    len: usize,
    /// No id before this offset is missing, unless it was forgotten on purpose.
    end: Offset,
    has_evicted: bool,
    memory: Arc<IdMemory>,
}

/// None of them is empty.
#[derive(Default)]
struct Runs(VecDeque<Run>);

/// The ids at consecutive offsets.
struct Run {
    base: Offset,
    digests: VecDeque<Digest>,
}

impl Ids {
    pub(crate) fn new(memory: Arc<IdMemory>) -> Self {
        let (runs, index) = Default::default();
        Self { runs, index, len: 0, end: Offset(0), has_evicted: false, memory }
    }

    pub(crate) fn end(&self) -> Offset {
        self.end
    }

    /// The offset of the record with this id.
    pub(crate) fn find(&self, digest: Digest) -> Option<Offset> {
        self.index.find(digest, self.end, |offset| self.runs.at(offset) == Some(digest))
    }

    /// Takes the ids from [`Self::end`] up to `end`, in order, and passes over any others.
    pub(crate) fn extend(&mut self, ids: impl Iterator<Item = (Offset, Digest)>, end: Offset) {
        self.forget_before(end + -MAX_SPAN);
        let before = self.len;
        for (offset, digest) in ids {
            if (self.end..end).contains(&offset) {
                self.runs.push(offset, digest);
                (self.len, self.end) = (self.len + 1, offset + 1);
                self.index.insert(digest, self.live(), |offset| self.runs.at(offset) == Some(digest));
            }
        }
        self.end = self.end.max(end);
        self.memory.account(before, self.len);
        self.fit_memory();
    }

    pub(crate) fn forget_before(&mut self, start: Offset) {
        self.end = self.end.max(start);
        while let Some(first) = self.runs.0.front().filter(|first| first.base < start) {
            self.forget_oldest((first.end().min(start) - first.base) as usize);
        }
    }

    pub(crate) fn truncate(&mut self, end: Offset) {
        let before = self.len;
        while let Some(last) = self.runs.0.back_mut().filter(|last| last.end() > end) {
            let kept = (end - last.base).max(0) as usize;
            self.len -= last.digests.len() - kept;
            last.digests.truncate(kept);
            self.runs.0.pop_back_if(|last| last.digests.is_empty());
        }
        self.end = self.end.min(end);
        self.memory.account(before, self.len);
    }

    /// Forgets the oldest ids, as far as the node is short of memory and this log has more than its share.
    pub(crate) fn fit_memory(&mut self) {
        let count = self.memory.claim_back(self.len);
        if count > 0 {
            self.has_evicted = true;
            self.forget_oldest(count);
        }
    }

    /// If ids were forgotten for lack of memory since the last call, the offset from which they are remembered.
    pub(crate) fn take_eviction(&mut self) -> Option<Offset> {
        std::mem::take(&mut self.has_evicted).then(|| self.live().start)
    }

    /// Gives back some of the index's memory, and tells whether there is more to do.
    pub(crate) fn sweep(&mut self) -> bool {
        self.index.sweep(self.live(), self.len)
    }

    fn live(&self) -> Range<Offset> {
        self.runs.0.front().map_or(self.end, |first| first.base)..self.end
    }

    fn forget_oldest(&mut self, count: usize) {
        let (before, after) = (self.len, self.len - count);
        while let Some(first) = self.runs.0.front_mut().filter(|_| self.len > after) {
            let count = first.digests.len().min(self.len - after);
            first.digests.drain(..count);
            (first.base, self.len) = (first.base + count as i64, self.len - count);
            self.runs.0.pop_front_if(|first| first.digests.is_empty());
        }
        self.memory.account(before, after);
    }
}

impl Drop for Ids {
    fn drop(&mut self) {
        self.memory.account(self.len, 0);
    }
}

impl Runs {
    fn at(&self, offset: Offset) -> Option<Digest> {
        let run = self.0.get(self.0.partition_point(|run| run.base <= offset).checked_sub(1)?)?;
        run.digests.get(usize::try_from(offset - run.base).ok()?).copied()
    }

    fn push(&mut self, offset: Offset, digest: Digest) {
        match self.0.back_mut() {
            Some(last) if last.end() == offset && last.digests.len() < MAX_RUN_LEN => {
                last.digests.push_back(digest)
            }
            _ => self.0.push_back(Run { base: offset, digests: VecDeque::from([digest]) }),
        }
    }
}

impl Run {
    fn end(&self) -> Offset {
        self.base + self.digests.len() as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(id: i64) -> Digest {
        fastrand::Rng::with_seed(id as u64).u128(..)
    }

    fn add(ids: &mut Ids, offsets: Range<i64>) {
        ids.extend(offsets.clone().map(|offset| (Offset(offset), digest(offset))), Offset(offsets.end));
    }

    fn bytes_of(ids: &Ids) -> usize {
        let runs =
            ids.runs.0.iter().map(|run| size_of::<Run>() + run.digests.capacity() * size_of::<Digest>());
        runs.sum::<usize>() + ids.index.allocated_bytes()
    }

    #[test]
    fn an_id_takes_at_most_forty_bytes_while_the_window_fills_and_slides_and_none_afterwards() {
        const WINDOW: i64 = 100_000;
        let mut ids = Ids::new(IdMemory::new(0, usize::MAX));
        for end in (10_000..=3 * WINDOW).step_by(10_000) {
            add(&mut ids, end - 10_000..end);
            ids.forget_before(Offset(end - WINDOW));
            assert!(bytes_of(&ids) <= 40 * ids.len, "{} bytes for {} ids", bytes_of(&ids), ids.len);
        }
        for offset in (0..3 * WINDOW).step_by(7) {
            assert_eq!(ids.find(digest(offset)), (offset >= 2 * WINDOW).then_some(Offset(offset)));
        }

        ids.forget_before(ids.end());
        while ids.sweep() {}

        assert_eq!((bytes_of(&ids), ids.memory.remembered_ids()), (0, 0));
    }

    #[test]
    fn offsets_are_told_apart_where_their_low_bits_wrap() {
        let (mut ids, wrap) = (Ids::new(IdMemory::new(0, usize::MAX)), 1 << 32);
        add(&mut ids, 0..10);
        add(&mut ids, wrap - 500..wrap + 500);

        assert_eq!(ids.find(digest(5)), None);
        assert!((wrap - 500..wrap + 500).all(|offset| ids.find(digest(offset)) == Some(Offset(offset))));
    }

    #[test]
    fn at_the_limit_the_log_with_more_than_its_share_gives_way() {
        let memory = IdMemory::new(0, 1000 * 40);
        let (mut busy, mut quiet) = (Ids::new(memory.clone()), Ids::new(memory.clone()));
        add(&mut busy, 0..1500);
        add(&mut quiet, 0..200);
        busy.fit_memory();

        assert_eq!((busy.take_eviction(), quiet.take_eviction()), (Some(Offset(700)), None));
        assert_eq!((memory.remembered_ids(), memory.evicted_ids()), (1000, 700));
        drop(busy);
        assert_eq!(memory.remembered_ids(), 200);
    }
}
