//! The memory for ids, which all of a node's logs share.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::{IdSource, Identifier};

/// What an id counts for: 16 bytes of digest, and room in an index that averages 15 to 19.
const BYTES_PER_ID: usize = 40;

/// Over its limit, the logs that hold more than an even share forget their oldest ids.
pub struct IdMemory {
    secret: u128,
    max_ids: AtomicUsize,
    ids: AtomicUsize,
    /// The logs that hold any.
    holders: AtomicUsize,
    evicted: AtomicU64,
}

impl IdMemory {
    /// Digests never leave the process, so each may have its own secret.
    pub fn new(secret: u128, max_bytes: usize) -> Arc<Self> {
        let (ids, holders, evicted) = Default::default();
        Arc::new(Self { secret, max_ids: AtomicUsize::new(max_bytes / BYTES_PER_ID), ids, holders, evicted })
    }

    pub fn set_max_bytes(&self, max_bytes: usize) {
        self.max_ids.store(max_bytes / BYTES_PER_ID, Relaxed);
    }

    pub fn remembered_ids(&self) -> usize {
        self.ids.load(Relaxed)
    }

    /// How many ids have been forgotten before their window ended.
    pub fn evicted_ids(&self) -> u64 {
        self.evicted.load(Relaxed)
    }

    pub(crate) fn identifier(&self, source: IdSource) -> Identifier {
        Identifier { source, secret: self.secret }
    }

    /// A log that held `before` ids now holds `after`.
    pub(super) fn account(&self, before: usize, after: usize) {
        // The sums wrap, so one addition serves for both directions.
        self.ids.fetch_add(after.wrapping_sub(before), Relaxed);
        if (before == 0) != (after == 0) {
            self.holders.fetch_add(if after == 0 { usize::MAX } else { 1 }, Relaxed);
        }
    }

    /// How many ids a log that holds `held` must forget now.
    pub(super) fn claim_back(&self, held: usize) -> usize {
        let max_ids = self.max_ids.load(Relaxed);
        let excess = self.remembered_ids().saturating_sub(max_ids);
        if excess == 0 {
            return 0;
        }
        let count = excess.min(held.saturating_sub(max_ids / self.holders.load(Relaxed).max(1)));
        self.evicted.fetch_add(count as u64, Relaxed);
        count
    }
}
