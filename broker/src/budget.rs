//! An amount that all connections share. Unlike a semaphore's, its shares come and go without a lock.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use tokio::sync::Notify;

pub(crate) struct Budget {
    limit: AtomicUsize,
    used: AtomicUsize,
    waiting: AtomicUsize,
    returned: Notify,
}

/// Goes back to its budget when it is dropped.
pub(crate) struct Share {
    budget: Arc<Budget>,
    amount: usize,
}

impl Budget {
    pub(crate) fn new(limit: usize) -> Arc<Self> {
        let [used, waiting] = Default::default();
        Arc::new(Self { limit: limit.into(), used, waiting, returned: Notify::new() })
    }

    /// Shares that are out stay so, and nobody who waits is woken.
    pub(crate) fn set_limit(&self, limit: usize) {
        self.limit.store(limit, SeqCst);
    }

    pub(crate) fn try_take(self: &Arc<Self>, amount: usize) -> Option<Share> {
        let limit = self.limit.load(SeqCst);
        let raised = |used: usize| used.checked_add(amount).filter(|&used| used <= limit);
        self.used.fetch_update(SeqCst, SeqCst, raised).ok()?;
        Some(Share { budget: self.clone(), amount })
    }

    /// For what has been spent already, beyond the limit if need be.
    pub(crate) fn charge(self: &Arc<Self>, amount: usize) -> Share {
        self.used.fetch_add(amount, SeqCst);
        Share { budget: self.clone(), amount }
    }

    /// Those who wait have no order, so a large amount may wait for ever while small ones come and go.
    pub(crate) async fn take(self: &Arc<Self>, amount: usize) -> Share {
        if let Some(share) = self.try_take(amount) {
            return share;
        }
        let _waiting = Waiting::on(self);
        loop {
            let returned = self.returned.notified();
            if let Some(share) = self.try_take(amount) {
                return share;
            }
            returned.await;
        }
    }

    /// Whether someone is waiting for what others hold.
    pub(crate) fn is_contended(&self) -> bool {
        self.waiting.load(SeqCst) > 0
    }

    pub(crate) fn used(&self) -> usize {
        self.used.load(SeqCst)
    }

    pub(crate) fn left(&self) -> usize {
        self.limit.load(SeqCst).saturating_sub(self.used())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        // Either this sees a new waiter, or that one's next try sees this amount.
        self.budget.used.fetch_sub(self.amount, SeqCst);
        if self.budget.is_contended() {
            self.budget.returned.notify_waiters();
        }
    }
}

struct Waiting<'a>(&'a AtomicUsize);

impl<'a> Waiting<'a> {
    fn on(budget: &'a Budget) -> Self {
        budget.waiting.fetch_add(1, SeqCst);
        Self(&budget.waiting)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_add_up_to_the_limit_and_come_back_when_dropped() {
        let budget = Budget::new(10);
        let (first, _second) = (budget.try_take(6).unwrap(), budget.try_take(4).unwrap());
        assert!(budget.try_take(1).is_none() && budget.try_take(usize::MAX).is_none());

        drop(first);

        assert!(budget.try_take(7).is_none() && budget.try_take(6).is_some());
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 4)]
    async fn no_waiter_is_forgotten_when_threads_race() {
        let budget = Budget::new(3);
        let mut takers = tokio::task::JoinSet::new();
        for amount in [1, 2, 3, 2] {
            let budget = budget.clone();
            takers.spawn(async move {
                for _ in 0..2000 {
                    let _share = budget.take(amount).await;
                    assert!(budget.used() <= 3);
                    tokio::task::yield_now().await;
                }
            });
        }
        takers.join_all().await;

        assert_eq!((budget.used(), budget.is_contended()), (0, false));
    }
}
