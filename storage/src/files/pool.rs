//! A bound on how many holders may have a scarce thing at once.
//!
//! Holders keep the thing themselves, so using it takes no shared lock. The oldest is evicted first: to get
//! it back costs a few microseconds, less than tracking every use would.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

pub(crate) trait Evict: Send + Sync {
    /// Drops the holder's [`Lease`], or pins it if that cannot be done now.
    fn evict(&self);
}

pub(crate) struct Pool<T: ?Sized> {
    limit: usize,
    holders: Mutex<Holders<T>>,
    is_stuck: AtomicBool,
}

struct Holders<T: ?Sized> {
    next_ticket: u64,
    evictable: BTreeMap<u64, Weak<T>>,
    pinned: BTreeMap<u64, Weak<T>>,
}

/// One place in a pool.
pub(crate) struct Lease<T: ?Sized> {
    pool: Arc<Pool<T>>,
    ticket: u64,
}

impl<T: ?Sized> Pool<T> {
    pub(super) fn new(limit: usize) -> Arc<Self> {
        let holders = Holders { next_ticket: 0, evictable: BTreeMap::new(), pinned: BTreeMap::new() };
        Arc::new(Self { limit, holders: Mutex::new(holders), is_stuck: AtomicBool::new(false) })
    }

    /// Always succeeds. Call [`shrink`](Self::shrink) next, with no holder locked.
    pub(crate) fn admit(self: &Arc<Self>, holder: Weak<T>) -> Lease<T> {
        let mut holders = self.holders.lock();
        holders.next_ticket += 1;
        let ticket = holders.next_ticket;
        holders.evictable.insert(ticket, holder);
        Lease { pool: Arc::clone(self), ticket }
    }

    /// Whether the pinned holders alone are too many.
    pub(super) fn is_stuck(&self) -> bool {
        self.is_stuck.load(Relaxed)
    }

    pub(super) fn pinned(&self) -> Vec<Arc<T>> {
        self.holders.lock().pinned.values().filter_map(Weak::upgrade).collect()
    }

    fn change(&self, change: impl FnOnce(&mut Holders<T>)) {
        let mut holders = self.holders.lock();
        change(&mut holders);
        self.is_stuck.store(holders.pinned.len() > self.limit, Relaxed);
    }

    fn release(&self, ticket: u64) {
        self.change(|holders| {
            holders.evictable.remove(&ticket);
            holders.pinned.remove(&ticket);
        });
    }
}

impl<T: Evict + ?Sized> Pool<T> {
    /// Evicts until the pool is within its limit, or only pinned holders are left.
    pub(crate) fn shrink(&self) {
        while let Some((ticket, holder)) = self.victim() {
            match holder.upgrade() {
                Some(holder) => holder.evict(),
                None => self.release(ticket),
            }
        }
    }

    fn victim(&self) -> Option<(u64, Weak<T>)> {
        let holders = self.holders.lock();
        let (&ticket, holder) = holders.evictable.first_key_value()?;
        (holders.evictable.len() + holders.pinned.len() > self.limit).then(|| (ticket, holder.clone()))
    }
}

impl<T: ?Sized> Lease<T> {
    pub(super) fn pin(&self) {
        self.pool.change(|holders| holders.pinned.extend(holders.evictable.remove_entry(&self.ticket)));
    }

    pub(super) fn unpin(&self) {
        self.pool.change(|holders| holders.evictable.extend(holders.pinned.remove_entry(&self.ticket)));
    }
}

impl<T: ?Sized> Drop for Lease<T> {
    fn drop(&mut self) {
        self.pool.release(self.ticket);
    }
}
