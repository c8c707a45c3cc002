//! Deadlines, found by name or by time in O(log n).

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

/// At most one deadline for each key. Equal deadlines fall due in the order of their keys.
#[derive(Debug)]
pub(crate) struct Timers<K> {
    by_key: BTreeMap<K, Instant>,
    by_time: BTreeSet<(Instant, K)>,
}

impl<K> Default for Timers<K> {
    fn default() -> Self {
        Self { by_key: BTreeMap::new(), by_time: BTreeSet::new() }
    }
}

impl<K: Ord + Clone> Timers<K> {
    pub(crate) fn len(&self) -> usize {
        self.by_key.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_key.is_empty()
    }

    pub(crate) fn contains<Q: Ord + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.by_key.contains_key(key)
    }

    pub(crate) fn earliest(&self) -> Option<Instant> {
        self.by_time.first().map(|&(deadline, _)| deadline)
    }

    pub(crate) fn set(&mut self, key: &K, deadline: Instant) {
        let earlier = self.by_key.insert(key.clone(), deadline);
        if earlier == Some(deadline) {
            return;
        }
        if let Some(earlier) = earlier {
            self.by_time.remove(&(earlier, key.clone()));
        }
        self.by_time.insert((deadline, key.clone()));
    }

    /// Returns the deadline that the key had.
    pub(crate) fn cancel<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<Instant>
    where
        K: Borrow<Q>,
    {
        let (key, deadline) = self.by_key.remove_entry(key)?;
        self.by_time.remove(&(deadline, key));
        Some(deadline)
    }

    /// Removes the earliest timer, if it is due.
    pub(crate) fn pop_due(&mut self, now: Instant) -> Option<K> {
        self.earliest().filter(|&deadline| deadline <= now)?;
        let (_, key) = self.by_time.pop_first()?;
        self.by_key.remove(&key);
        Some(key)
    }
}
