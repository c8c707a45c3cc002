//! What one task has yet to look at. An item is in it once, however often it was added.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use tokio::sync::Notify;

pub(super) struct Worklist<T> {
    items: Mutex<BTreeSet<T>>,
    added: Notify,
}

impl<T> Default for Worklist<T> {
    fn default() -> Self {
        Self { items: Mutex::default(), added: Notify::new() }
    }
}

impl<T: Ord> Worklist<T> {
    pub(super) fn add(&self, item: T) {
        if self.items.lock().insert(item) {
            self.added.notify_one();
        }
    }

    pub(super) fn take(&self) -> BTreeSet<T> {
        std::mem::take(&mut self.items.lock())
    }

    /// Waits until there is something to take.
    pub(super) async fn filled(&self) {
        while self.items.lock().is_empty() {
            self.added.notified().await;
        }
    }
}
