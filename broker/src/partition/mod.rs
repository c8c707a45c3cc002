//! This node's replica of one partition: its log, role and high watermark under one lock.
//!
//! The lock is never held across an await, an fsync or a send, and never together with another partition's.
//! The one exception is the last step of a move between log directories, which syncs under it.
//! Whoever waits for a change is woken after it is released.

mod append;
mod clean;
mod dedup;
mod flush;
mod follow;
mod guards;
mod lead;
mod lookup;
mod queue;
mod read;
mod relocate;
mod role;
mod survey;
mod transactions;
mod upkeep;
mod waiters;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use arc_swap::{ArcSwap, ArcSwapOption, Guard};
use kafka_protocol::ResponseError;
use ottla_cluster::settings::TopicSettings;
use ottla_protocol::Offset;
use ottla_storage::{Log, LogName, StorageError};
use parking_lot::Mutex;

pub(crate) use self::append::{Acks, AppendFailure, Written};
pub(crate) use self::clean::Course;
pub(crate) use self::dedup::Deduplication;
use self::dedup::Sifting;
use self::flush::Flushing;
pub(crate) use self::flush::flush_together;
pub(crate) use self::follow::{Fetched, FollowError, Stance};
use self::guards::Guards;
pub(crate) use self::guards::TransactionGuard;
pub(crate) use self::lead::Follower;
pub(crate) use self::lookup::{Found, Lookup};
pub(crate) use self::read::{Consumer, Look, Redirect, Watermarks};
use self::role::Role;
pub(crate) use self::role::{Assignment, Following, Leading, Source};
pub(crate) use self::survey::Survey;
pub use self::survey::Traffic;
pub(crate) use self::waiters::{Commit, Interest, Interests, Watcher};
use self::waiters::{Marks, Waiters};
use crate::logs::Directory;

pub(crate) struct Partition {
    pub name: LogName,
    /// Changes only under the replica's lock.
    directory: ArcSwap<Directory>,
    /// Once the replica is deleted, and while it is taken out to be truncated, what a request is told.
    replica: Mutex<Result<Replica, ResponseError>>,
    /// Held while the replica is taken out, and by work off the network threads that must not miss it.
    presence: Mutex<()>,
    /// Held from a flush's beginning to its end.
    flush_turn: tokio::sync::Mutex<()>,
    /// Only while it drops duplicates.
    sifting: ArcSwapOption<Sifting>,
    /// Since the last survey.
    fetched_bytes: AtomicU64,
}

struct Replica {
    log: Log,
    role: Role,
    high_watermark: Offset,
    /// A restart finds the log's start here or later.
    saved_start: Offset,
    /// As a follower, it has all that its leader last called committed.
    has_caught_up: bool,
    flushing: Flushing,
    guards: Guards,
    waiters: Waiters,
    /// What it has written since the last survey.
    traffic: Traffic,
}

impl Partition {
    pub(crate) fn new(name: LogName, directory: Arc<Directory>, log: Log, settings: &TopicSettings) -> Self {
        let checkpointed = directory.logs.high_watermark(&log).unwrap_or_default();
        let replica = Replica {
            high_watermark: checkpointed
                .max(log.cleaned_offset())
                .clamp(log.start_offset(), log.end_offset()),
            saved_start: log.start_offset(),
            has_caught_up: false,
            log,
            role: Role::Idle,
            flushing: Flushing::new(settings),
            guards: Guards::default(),
            waiters: Waiters::default(),
            traffic: Traffic::default(),
        };
        let (directory, replica) = (ArcSwap::new(directory), Mutex::new(Ok(replica)));
        let (presence, flush_turn, sifting, fetched_bytes) = Default::default();
        Self { name, directory, replica, presence, flush_turn, sifting, fetched_bytes }
    }

    /// The log directory that the replica is in, for a moment.
    pub(crate) fn directory(&self) -> Guard<Arc<Directory>> {
        self.directory.load()
    }

    /// It may block.
    pub(crate) fn configure(self: &Arc<Self>, settings: &TopicSettings) {
        let _presence = self.presence.lock();
        _ = self.change(|replica| {
            replica.log.set_config(settings.log);
            replica.flushing.configure(settings);
            self.schedule_flushes(replica);
            Ok::<_, ResponseError>(())
        });
    }

    /// Puts the folder out of the way, for its directory to purge. Requests get `answer` from now on. It may block.
    pub(crate) fn delete(&self, answer: ResponseError) -> Result<(), StorageError> {
        let _presence = self.presence.lock();
        let Ok(replica) = std::mem::replace(&mut *self.replica.lock(), Err(answer)) else { return Ok(()) };
        replica.waiters.dismiss();
        replica.log.delete()
    }

    fn inspect<T, E: From<ResponseError>>(
        &self,
        look: impl FnOnce(&mut Replica) -> Result<T, E>,
    ) -> Result<T, E> {
        if self.directory().is_offline() {
            return Err(ResponseError::KafkaStorageError.into());
        }
        look(self.replica.lock().as_mut().map_err(|answer| *answer)?)
    }

    /// Changes the replica, moves the high watermark, and wakes those whom that concerns.
    fn change<T, E: From<ResponseError>>(
        &self,
        change: impl FnOnce(&mut Replica) -> Result<T, E>,
    ) -> Result<T, E> {
        let (outcome, wakeups) = self.inspect(|replica| {
            let (before, size_bytes) = (replica.marks(), replica.log.size_bytes());
            let outcome = change(replica);
            replica.count_growth(before.end, size_bytes);
            replica.advance_high_watermark();
            replica.advance_cleaned_by_all();
            replica.log.note_committed(replica.high_watermark);
            let after = replica.marks();
            Ok((outcome, (after != before).then(|| replica.waiters.take_due(&before, &after))))
        })?;
        if let Some(wakeups) = wakeups {
            wakeups.wake();
        }
        outcome
    }
}

impl Replica {
    fn advance_high_watermark(&mut self) {
        if let Some(leadership) = self.role.leadership() {
            self.high_watermark = leadership.high_watermark(self.high_watermark, self.durable_end());
        }
    }

    fn durable_end(&self) -> Offset {
        self.flushing.durable_end(&self.log)
    }

    fn watermarks(&self) -> Watermarks {
        let high = self.high_watermark;
        let (start, stable) = (self.log.start_offset(), self.log.last_stable_offset(high));
        Watermarks { start, stable, high, cleaned_by_all: Offset(0), window_start: Offset(0) }
    }

    fn marks(&self) -> Marks {
        let (watermarks, leadership) = (self.watermarks(), self.role.leadership());
        Marks {
            watermarks,
            low_watermark: leadership.map(|leadership| leadership.low_watermark(watermarks.start)),
            durable_end: self.durable_end(),
            end: self.log.end_offset(),
            cleaned_by_all: self.log.cleaned_by_all(),
            has_enough_in_sync: leadership.is_none_or(|leadership| leadership.has_enough_in_sync()),
        }
    }
}
