//! The way from the quorum's thread to the task that applies its updates.

use ottla_cluster::image::Image;
use ottla_cluster::quorum::Update;
use parking_lot::Mutex;
use tokio::sync::Notify;

/// Holds the update that the applier has not taken yet. Later ones merge into it, so the quorum never waits.
#[derive(Default)]
pub(crate) struct Updates {
    next: Mutex<Option<Update>>,
    published: Notify,
}

impl Updates {
    pub(super) fn publish(&self, mut update: Update) {
        let mut next = self.next.lock();
        if let Some(mut earlier) = next.take() {
            earlier.delta.merge(update.delta);
            update.delta = earlier.delta;
        }
        *next = Some(update);
        self.published.notify_one();
    }

    /// Waits until the next update's image meets a condition, and leaves it to be taken.
    pub(crate) async fn until(&self, condition: impl Fn(&Image) -> bool) {
        while !self.next.lock().as_ref().is_some_and(|update| condition(&update.image)) {
            self.published.notified().await;
        }
    }

    pub(crate) async fn take(&self) -> Update {
        loop {
            if let Some(next) = self.next.lock().take() {
                return next;
            }
            self.published.notified().await;
        }
    }
}
