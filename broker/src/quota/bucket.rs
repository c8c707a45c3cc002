//! What the callers that share a quota have used of it.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use ottla_cluster::quota::{Allowance, QuotaKind};
use parking_lot::Mutex;

/// Past this, the debts of callers that have no connection are forgotten.
const MAX_BUCKETS: usize = 100_000;
const MIN_SWEEP: usize = 64;

/// Use is paid for afterwards, in time: each unit adds its share of a second to a backlog that runs off.
pub(crate) struct Bucket {
    per_second: f64,
    origin: Instant,
    /// When the backlog ends, in nanoseconds after `origin`.
    paid_at: AtomicU64,
}

impl Bucket {
    pub(crate) fn new(per_second: f64, now: Instant) -> Self {
        Self { per_second, origin: now, paid_at: AtomicU64::new(0) }
    }

    pub(crate) fn spend(&self, amount: f64, now: Instant) {
        // The conversion saturates.
        let (cost, now) = ((amount / self.per_second * 1e9) as u64, self.nanos(now));
        let add = |paid_at: u64| Some(paid_at.max(now).saturating_add(cost));
        _ = self.paid_at.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add);
    }

    /// How long it is until the backlog is down to `burst`.
    pub(crate) fn delay(&self, burst: Duration, now: Instant) -> Duration {
        self.backlog(now).saturating_sub(burst)
    }

    /// What can be spent before there is a delay.
    pub(super) fn balance(&self, burst: Duration, now: Instant) -> f64 {
        (burst.as_secs_f64() - self.backlog(now).as_secs_f64()) * self.per_second
    }

    pub(super) fn per_second(&self) -> f64 {
        self.per_second
    }

    fn backlog(&self, now: Instant) -> Duration {
        Duration::from_nanos(self.paid_at.load(Ordering::Relaxed).saturating_sub(self.nanos(now)))
    }

    fn nanos(&self, now: Instant) -> u64 {
        now.saturating_duration_since(self.origin).as_nanos() as u64
    }
}

/// A node's buckets. A connection comes here once, and keeps those that it finds.
#[derive(Default)]
pub(crate) struct Buckets(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// By a keyed hash, because clients choose their ids, which may be long.
    by_hash: HashMap<u64, Arc<Bucket>>,
    sweep_at: usize,
}

impl Buckets {
    /// A quota that has changed gets a new bucket, so the old rate's debt does not outlast it.
    pub(crate) fn of(&self, kind: QuotaKind, allowance: &Allowance, now: Instant) -> Arc<Bucket> {
        let mut known = self.0.lock();
        if known.by_hash.len() >= known.sweep_at {
            known.sweep(now);
        }
        let hash = known.by_hash.hasher().hash_one((kind, &allowance.shared_by, allowance.value.to_bits()));
        known.by_hash.entry(hash).or_insert_with(|| Arc::new(Bucket::new(allowance.value, now))).clone()
    }
}

impl Known {
    fn sweep(&mut self, now: Instant) {
        let is_crowded = self.by_hash.len() >= MAX_BUCKETS;
        self.by_hash.retain(|_, it| Arc::strong_count(it) > 1 || !(is_crowded || it.backlog(now).is_zero()));
        self.sweep_at = MIN_SWEEP.max(2 * self.by_hash.len());
    }
}

#[cfg(test)]
mod tests {
    use ottla_cluster::quota::Entity;

    use super::*;
    use crate::world::clock;

    const BURST: Duration = Duration::from_secs(10);

    fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    #[test]
    fn use_beyond_the_burst_is_paid_for_at_the_rate_and_idle_time_saves_no_more() {
        let start = clock::instant();
        let (bucket, later) = (Bucket::new(1000.0, start), start + seconds(500));

        bucket.spend(10_000.0, later);
        assert_eq!(bucket.delay(BURST, later), Duration::ZERO);
        bucket.spend(3000.0, later);
        assert_eq!(bucket.delay(BURST, later), seconds(3));
        assert_eq!(bucket.balance(BURST, later + seconds(5)), 2000.0);
    }

    #[test]
    fn a_debt_outlasts_its_connections_and_a_paid_one_is_forgotten() {
        let (buckets, start) = (Buckets::default(), clock::instant());
        let of = |id: usize, now| {
            let shared_by = Entity { client_id: Some(id.to_string()), ..Entity::default() };
            buckets.of(QuotaKind::Produce, &Allowance { shared_by, value: 1.0 }, now)
        };
        of(0, start).spend(5000.0, start);

        (1..1000)
            .map(|id| (id, start + seconds(id as u64)))
            .for_each(|(id, now)| of(id, now).spend(1.0, now));

        assert_eq!(of(0, start).delay(BURST, start + seconds(1000)), seconds(3990));
        assert!(buckets.0.lock().by_hash.len() <= MIN_SWEEP + 1);
    }
}
