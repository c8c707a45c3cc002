//! Keeps fetch sessions between their requests.
//!
//! A request takes its session out and puts it back, so no lock is held while it waits, and a request that is
//! abandoned takes its session with it. A consumer that gets no session sends full requests, and loses nothing.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use kafka_protocol::ResponseError;
use ottla_cluster::acl::Principal;
use parking_lot::Mutex;

use super::Session;

/// A session that is unused for this long makes way for new ones.
const STALE_AFTER: Duration = Duration::from_secs(120);
/// About 800,000 partitions in all sessions together.
const MAX_BYTES: usize = 256 << 20;

#[derive(Default)]
pub(crate) struct SessionCache(Mutex<Slots>);

#[derive(Default)]
struct Slots {
    by_id: BTreeMap<i32, Slot>,
    size_bytes: usize,
}

struct Slot {
    resumed: Resumed,
    last_used: Instant,
}

/// A session with what its next request has to match.
pub(crate) struct Resumed {
    pub session: Session,
    /// `None` until it is first kept.
    id: Option<i32>,
    /// Likewise. To everyone else the session does not exist.
    owner: Option<Principal>,
    epoch: i32,
    by_topic_id: bool,
}

impl Resumed {
    pub(crate) fn new(by_topic_id: bool) -> Self {
        Self { session: Session::default(), id: None, owner: None, epoch: 0, by_topic_id }
    }

    pub(crate) fn is_kept(&self) -> bool {
        self.id.is_some()
    }
}

impl SessionCache {
    pub(crate) fn close(&self, id: i32, caller: &Principal) {
        let mut slots = self.0.lock();
        let closed = slots.owned(id, caller).is_some().then(|| slots.remove(id));
        drop(slots);
        drop(closed);
    }

    pub(crate) fn resume(
        &self,
        id: i32,
        caller: &Principal,
        epoch: i32,
        by_topic_id: bool,
    ) -> Result<Resumed, ResponseError> {
        let mut slots = self.0.lock();
        match slots.owned(id, caller) {
            None => Err(ResponseError::FetchSessionIdNotFound),
            Some(kept) if kept.epoch != epoch => Err(ResponseError::InvalidFetchSessionEpoch),
            Some(kept) if kept.by_topic_id != by_topic_id => Err(ResponseError::FetchSessionTopicIdError),
            _ => slots.remove(id).ok_or(ResponseError::FetchSessionIdNotFound),
        }
    }

    /// Keeps a session for its next request if there is room, and returns its id.
    pub(crate) fn keep(
        &self,
        mut resumed: Resumed,
        caller: &Principal,
        max_sessions: usize,
        now: Instant,
        random: impl FnOnce() -> u64,
    ) -> Option<i32> {
        let mut slots = self.0.lock();
        if !slots.has_room(&resumed, max_sessions) {
            slots.evict_stale(now);
        }
        // Ids are random so that one client cannot guess and close another's session.
        let id = resumed.id.unwrap_or_else(|| (random() >> 33) as i32);
        if resumed.session.is_empty() || !slots.has_room(&resumed, max_sessions) || !slots.is_free(id) {
            return None;
        }
        resumed.id = Some(id);
        resumed.owner.get_or_insert_with(|| caller.clone());
        resumed.epoch = resumed.epoch.checked_add(1).unwrap_or(1);
        slots.size_bytes += resumed.session.size_bytes();
        slots.by_id.insert(id, Slot { resumed, last_used: now });
        Some(id)
    }
}

impl Slots {
    fn owned(&self, id: i32, caller: &Principal) -> Option<&Resumed> {
        self.by_id.get(&id).map(|slot| &slot.resumed).filter(|kept| kept.owner.as_ref() == Some(caller))
    }

    fn is_free(&self, id: i32) -> bool {
        id != 0 && !self.by_id.contains_key(&id)
    }

    fn has_room(&self, resumed: &Resumed, max_sessions: usize) -> bool {
        let has_slot = resumed.id.is_some() || self.by_id.len() < max_sessions;
        has_slot && self.size_bytes + resumed.session.size_bytes() <= MAX_BYTES
    }

    fn remove(&mut self, id: i32) -> Option<Resumed> {
        let resumed = self.by_id.remove(&id)?.resumed;
        self.size_bytes -= resumed.session.size_bytes();
        Some(resumed)
    }

    fn evict_stale(&mut self, now: Instant) {
        for (_, slot) in self.by_id.extract_if(.., |_, slot| slot.last_used + STALE_AFTER <= now) {
            self.size_bytes -= slot.resumed.session.size_bytes();
        }
    }
}
