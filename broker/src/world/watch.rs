//! A value that tasks can wait on.

use parking_lot::Mutex;
use tokio::sync::Notify;

/// Wakes its waiters in a fixed order. Tokio's `watch` draws that order at random, which no seed could replay.
#[derive(Default)]
pub(crate) struct Watch<T> {
    value: Mutex<T>,
    changed: Notify,
}

impl<T: Clone> Watch<T> {
    pub(crate) fn get(&self) -> T {
        self.value.lock().clone()
    }

    pub(crate) fn set(&self, value: T) {
        self.update(|current| *current = value);
    }

    pub(crate) fn update(&self, change: impl FnOnce(&mut T)) {
        change(&mut self.value.lock());
        self.changed.notify_waiters();
    }

    /// The value, once it meets a condition.
    pub(crate) async fn until(&self, condition: impl Fn(&T) -> bool) -> T {
        loop {
            let changed = self.changed.notified();
            let value = self.get();
            if condition(&value) {
                return value;
            }
            changed.await;
        }
    }
}
