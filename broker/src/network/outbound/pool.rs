//! Connections that requests take turns on, and that are kept for the next.

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::Outbound;

/// `K` tells where a connection leads. Only those to the latest destination are kept.
pub(crate) struct Pool<K> {
    turns: Semaphore,
    max_idle: usize,
    idle: Mutex<Vec<(K, Outbound)>>,
}

impl<K: PartialEq> Pool<K> {
    pub(crate) fn new(max_in_flight: usize, max_idle: usize) -> Self {
        Self { turns: Semaphore::new(max_in_flight), max_idle, idle: Mutex::default() }
    }

    /// To be held for as long as a connection is in use.
    pub(crate) async fn turn(&self) -> SemaphorePermit<'_> {
        self.turns.acquire().await.expect("the semaphore is never closed")
    }

    /// On a connection that has closed meanwhile, a request would be in doubt for no reason.
    pub(crate) fn take(&self, to: &K) -> Option<Outbound> {
        let mut idle = self.idle.lock();
        std::iter::from_fn(|| idle.pop())
            .find(|(leads_to, connection)| leads_to == to && !connection.is_closed())
            .map(|(_, connection)| connection)
    }

    pub(crate) fn keep(&self, to: K, connection: Outbound) {
        let mut idle = self.idle.lock();
        if idle.len() < self.max_idle {
            idle.push((to, connection));
        }
    }
}
