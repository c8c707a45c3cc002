//! Those who wait on a partition: produces for their commit, and fetches for any change.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use kafka_protocol::ResponseError;
use ottla_protocol::Offset;
use parking_lot::Mutex;
use tokio::sync::oneshot::error::TryRecvError;
use tokio::sync::{Notify, oneshot};

#[derive(Default)]
pub(super) struct Waiters {
    /// By the offset that the high watermark has to reach.
    commits: VecDeque<(Offset, oneshot::Sender<()>)>,
    /// Each is told once, and then forgotten.
    interests: Vec<Weak<Interest>>,
}

impl Waiters {
    pub(super) fn add_commit(&mut self, offset: Offset) -> Commit {
        let (sender, receiver) = oneshot::channel();
        let place = self.commits.partition_point(|(awaited, _)| *awaited <= offset);
        self.commits.insert(place, (offset, sender));
        Commit(receiver)
    }

    pub(super) fn add_interest(&mut self, interest: &Arc<Interest>) {
        if interest.registered.swap(true, Ordering::AcqRel) {
            return;
        }
        // An idle partition would otherwise collect an entry from every fetch that timed out.
        if self.interests.len() == self.interests.capacity() {
            self.interests.retain(|interest| interest.strong_count() > 0);
        }
        self.interests.push(Arc::downgrade(interest));
    }

    /// Takes those who are to hear that the watermarks have moved.
    pub(super) fn take_due(&mut self, high_watermark: Offset) -> Self {
        let committed = self.commits.partition_point(|(awaited, _)| *awaited <= high_watermark);
        Self {
            commits: self.commits.drain(..committed).collect(),
            interests: std::mem::take(&mut self.interests),
        }
    }

    pub(super) fn wake(mut self) {
        for (_, commit) in self.commits.drain(..) {
            _ = commit.send(());
        }
        self.dismiss();
    }

    /// Wakes the fetches, and fails the commits by dropping them.
    pub(super) fn dismiss(self) {
        self.interests.iter().filter_map(Weak::upgrade).for_each(|interest| interest.mark());
    }
}

/// The wait for the high watermark to pass some records. It fails if the leader's epoch ends first.
pub(crate) struct Commit(oneshot::Receiver<()>);

impl Commit {
    /// The outcome, if there is one yet. It is given once, here or by `wait`.
    pub(crate) fn outcome(&mut self) -> Option<Result<(), ResponseError>> {
        match self.0.try_recv() {
            Err(TryRecvError::Empty) => None,
            received => Some(received.or(Err(ResponseError::NotLeaderOrFollower))),
        }
    }

    /// Waits for the outcome. Dropping the future loses nothing.
    pub(crate) async fn wait(&mut self) -> Result<(), ResponseError> {
        (&mut self.0).await.or(Err(ResponseError::NotLeaderOrFollower))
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
        std::mem::take(&mut self.marks.lock())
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
