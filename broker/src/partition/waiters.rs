//! Those who wait on a partition: produces for their commit, and fetches for any change.

use std::collections::VecDeque;
use std::mem::take;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use kafka_protocol::ResponseError;
use ottla_protocol::Offset;
use parking_lot::Mutex;
use tokio::sync::oneshot::error::TryRecvError;
use tokio::sync::{Notify, oneshot};

use super::Watermarks;

/// All of a replica that anyone waits on.
#[derive(PartialEq, Eq)]
pub(super) struct Marks {
    pub watermarks: Watermarks,
    pub low_watermark: Option<Offset>,
    pub durable_end: Offset,
    pub end: Offset,
    pub cleaned_by_all: Offset,
    pub has_enough_in_sync: bool,
}

#[derive(Default)]
pub(super) struct Waiters {
    /// For the high watermark.
    pub commits: Queue,
    /// For the leader's own sync.
    pub syncs: Queue,
    /// These hear when a watermark moves.
    pub consumers: Interests,
    /// These hear when the log's start or end moves, or how far all have cleaned.
    pub followers: Interests,
    /// The followers serve consumers, and so hear of the high watermark too.
    pub followers_are_read: bool,
}

/// Those who are to be woken once the lock is released.
#[derive(Default)]
pub(super) struct Wakeups {
    due: Waiters,
    /// Commits that a watermark which stands still would never reach.
    stranded: Queue,
}

impl Waiters {
    pub(super) fn take_due(&mut self, before: &Marks, after: &Marks) -> Wakeups {
        let mut wakeups = Wakeups::default();
        wakeups.due.commits = self.commits.take_up_to(after.watermarks.high);
        wakeups.due.syncs = self.syncs.take_up_to(after.durable_end);
        if !after.has_enough_in_sync {
            wakeups.stranded = take(&mut self.commits);
        }
        let has_moved = before.watermarks != after.watermarks;
        if has_moved || before.low_watermark != after.low_watermark {
            wakeups.due.consumers = take(&mut self.consumers);
        }
        let has_other_ends = (before.watermarks.start, before.end) != (after.watermarks.start, after.end);
        if has_other_ends
            || before.cleaned_by_all != after.cleaned_by_all
            || has_moved && self.followers_are_read
        {
            wakeups.due.followers = take(&mut self.followers);
        }
        wakeups
    }

    pub(super) fn take_followers(&mut self) -> Self {
        Self { followers: take(&mut self.followers), ..Self::default() }
    }

    /// Wakes the fetches, and fails the produces by dropping them.
    pub(super) fn dismiss(self) {
        self.followers.mark();
        self.consumers.mark();
    }
}

impl Wakeups {
    pub(super) fn wake(self) {
        self.due.followers.mark();
        self.stranded.answer(Err(ResponseError::NotEnoughReplicasAfterAppend));
        self.due.syncs.answer(Ok(()));
        self.due.commits.answer(Ok(()));
        self.due.consumers.mark();
    }
}

/// Produces, by the offset that each waits for.
#[derive(Default)]
pub(super) struct Queue(VecDeque<(Offset, oneshot::Sender<Result<(), ResponseError>>)>);

impl Queue {
    pub(super) fn add(&mut self, offset: Offset) -> Commit {
        // While a follower stalls, every retry of a producer that timed out would leave an entry.
        if self.0.len() == self.0.capacity() {
            self.0.retain(|(_, waiting)| !waiting.is_closed());
            self.0.reserve(self.0.len());
        }
        let (sender, receiver) = oneshot::channel();
        self.0.insert(self.count_up_to(offset), (offset, sender));
        Commit(receiver)
    }

    fn count_up_to(&self, offset: Offset) -> usize {
        self.0.partition_point(|(awaited, _)| *awaited <= offset)
    }

    fn take_up_to(&mut self, offset: Offset) -> Self {
        Self(self.0.drain(..self.count_up_to(offset)).collect())
    }

    fn answer(self, outcome: Result<(), ResponseError>) {
        self.0.into_iter().for_each(|(_, waiting)| _ = waiting.send(outcome));
    }
}

/// Each is told once, and then forgotten.
#[derive(Default)]
pub(crate) struct Interests(Vec<Weak<Interest>>);

impl Interests {
    pub(crate) fn add(&mut self, interest: &Arc<Interest>) {
        if interest.registered.swap(true, Ordering::AcqRel) {
            return;
        }
        // An idle partition would otherwise collect an entry from every fetch that timed out.
        if self.0.len() == self.0.capacity() {
            self.0.retain(|interest| interest.strong_count() > 0);
            // Or the next sweep could be one entry away.
            self.0.reserve(self.0.len());
        }
        self.0.push(Arc::downgrade(interest));
    }

    pub(crate) fn mark(self) {
        self.0.iter().filter_map(Weak::upgrade).for_each(|interest| interest.mark());
    }
}

/// The wait for some records to be as safe as their producer asked. It fails if the leader's epoch ends first.
pub(crate) struct Commit(oneshot::Receiver<Result<(), ResponseError>>);

impl Commit {
    /// The outcome, if there is one yet. It is given once, here or by `wait`.
    pub(crate) fn outcome(&mut self) -> Option<Result<(), ResponseError>> {
        match self.0.try_recv() {
            Err(TryRecvError::Empty) => None,
            received => Some(received.unwrap_or(Err(ResponseError::NotLeaderOrFollower))),
        }
    }

    /// Waits for the outcome. Dropping the future loses nothing.
    pub(crate) async fn wait(&mut self) -> Result<(), ResponseError> {
        (&mut self.0).await.unwrap_or(Err(ResponseError::NotLeaderOrFollower))
    }
}

/// Collects the marks of the partitions that changed, so that a fetch need look at no others.
#[derive(Default)]
pub(crate) struct Watcher {
    marks: Mutex<Vec<u64>>,
    marked: Notify,
}

impl Watcher {
    pub(crate) fn interest(self: &Arc<Self>, mark: u64) -> Arc<Interest> {
        Arc::new(Interest { watcher: self.clone(), mark, registered: AtomicBool::new(false) })
    }

    pub(crate) fn take_marks(&self) -> Vec<u64> {
        take(&mut self.marks.lock())
    }

    /// Waits until there is a mark to take.
    pub(crate) async fn changed(&self) {
        while self.marks.lock().is_empty() {
            self.marked.notified().await;
        }
    }
}

/// A watcher's wish to hear of one partition. Dropping it withdraws the wish.
pub(crate) struct Interest {
    watcher: Arc<Watcher>,
    mark: u64,
    registered: AtomicBool,
}

impl Interest {
    fn mark(&self) {
        // In this order, a look that found it still registered is followed by the mark, and so by another look.
        self.registered.store(false, Ordering::Release);
        self.watcher.marks.lock().push(self.mark);
        self.watcher.marked.notify_one();
    }
}
