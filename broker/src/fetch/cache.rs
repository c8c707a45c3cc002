//! Keeps fetch sessions between their requests.
//!
//! A request takes its session out and puts it back, so no lock is held while it waits, and a request that is
//! abandoned takes its session with it. A consumer that gets no session sends full requests, and loses nothing.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use kafka_protocol::ResponseError;
use ottla_cluster::acl::Principal;
use parking_lot::Mutex;

use super::Session;
use crate::budget::{Budget, Share};
use crate::throttle::LogThrottle;

/// What a request without a session names.
const NO_ID: i32 = 0;
/// A session that is unused for this long makes way for new ones.
const STALE_AFTER: Duration = Duration::from_secs(120);
/// About 800,000 partitions in all sessions together.
const MAX_BYTES: usize = 256 << 20;
/// Sessions are spread over this many locks by their ids, so that fetches seldom meet.
const SHARDS: usize = 64;
/// Keeps the fetches of surplus consumers off the locks, and still lets them sweep all shards within a second.
const SWEEP_PAUSE: Duration = Duration::from_millis(10);

pub(crate) struct SessionCache {
    shards: [Mutex<BTreeMap<i32, Slot>>; SHARDS],
    next_to_sweep: AtomicUsize,
    last_sweep: ArcSwapOption<Instant>,
    places: Arc<Budget>,
    bytes: Arc<Budget>,
    warnings: LogThrottle<1, 60_000>,
}

struct Slot {
    resumed: Resumed,
    last_used: Instant,
    _bytes: Share,
}

/// A session with what its next request has to match.
pub(crate) struct Resumed {
    pub session: Session,
    /// `None` until it is first kept.
    place: Option<Place>,
    epoch: i32,
    by_topic_id: bool,
}

struct Place {
    id: i32,
    /// To everyone else the session does not exist.
    owner: Principal,
    _counted: Share,
}

impl Resumed {
    pub(crate) fn new(by_topic_id: bool) -> Self {
        Self { session: Session::default(), place: None, epoch: 0, by_topic_id }
    }

    pub(crate) fn is_kept(&self) -> bool {
        self.place.is_some()
    }
}

impl Slot {
    fn belongs_to(&self, caller: &Principal) -> bool {
        self.resumed.place.as_ref().is_some_and(|place| place.owner == *caller)
    }
}

impl Default for SessionCache {
    fn default() -> Self {
        Self {
            shards: std::array::from_fn(|_| Mutex::default()),
            next_to_sweep: 0.into(),
            last_sweep: ArcSwapOption::empty(),
            places: Budget::new(0),
            bytes: Budget::new(MAX_BYTES),
            warnings: LogThrottle::default(),
        }
    }
}

impl SessionCache {
    pub(crate) fn close(&self, id: i32, caller: &Principal) {
        if id != NO_ID {
            let closed = self.shard(id).lock().extract_if(id..=id, |_, slot| slot.belongs_to(caller)).next();
            drop(closed);
        }
    }

    pub(crate) fn resume(
        &self,
        id: i32,
        caller: &Principal,
        epoch: i32,
        by_topic_id: bool,
    ) -> Result<Resumed, ResponseError> {
        match self.shard(id).lock().entry(id) {
            Entry::Occupied(slot) if slot.get().belongs_to(caller) => match &slot.get().resumed {
                kept if kept.epoch != epoch => Err(ResponseError::InvalidFetchSessionEpoch),
                kept if kept.by_topic_id != by_topic_id => Err(ResponseError::FetchSessionTopicIdError),
                _ => Ok(slot.remove().resumed),
            },
            _ => Err(ResponseError::FetchSessionIdNotFound),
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
        if resumed.session.is_empty() {
            return None;
        }
        let id = match &resumed.place {
            Some(place) => place.id,
            None => {
                self.places.set_limit(max_sessions);
                let counted = self.take(&self.places, 1, now)?;
                // Ids are random so that one client cannot guess and close another's session.
                let id = ((random() >> 33) as i32).max(NO_ID + 1);
                resumed.place.insert(Place { id, owner: caller.clone(), _counted: counted }).id
            }
        };
        let bytes = self.take(&self.bytes, resumed.session.size_bytes(), now)?;
        resumed.epoch = resumed.epoch.checked_add(1).unwrap_or(1);
        let mut shard = self.shard(id).lock();
        let Entry::Vacant(free) = shard.entry(id) else { return None };
        free.insert(Slot { resumed, last_used: now, _bytes: bytes });
        Some(id)
    }

    fn shard(&self, id: i32) -> &Mutex<BTreeMap<i32, Slot>> {
        &self.shards[id.unsigned_abs() as usize % SHARDS]
    }

    /// Where there is no room, the stale sessions of one shard make way. A consumer asks again with each fetch.
    fn take(&self, budget: &Arc<Budget>, amount: usize, now: Instant) -> Option<Share> {
        let share = budget.try_take(amount);
        if share.is_some() || self.last_sweep.load().as_deref().is_some_and(|&last| now < last + SWEEP_PAUSE)
        {
            return share;
        }
        self.last_sweep.store(Some(Arc::new(now)));
        let shard = &self.shards[self.next_to_sweep.fetch_add(1, Relaxed) % SHARDS];
        shard.lock().retain(|_, slot| now < slot.last_used + STALE_AFTER);
        let share = budget.try_take(amount);
        if share.is_none() {
            self.warnings.warn(format_args!(
                "A consumer gets no fetch session, and sends larger requests. There are {} sessions, which \
                 max.incremental.fetch.session.cache.slots limits, and they take {} of {MAX_BYTES} bytes",
                self.places.used(),
                self.bytes.used(),
            ));
        }
        share
    }
}
