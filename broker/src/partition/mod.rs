//! This node's replica of one partition: its log, role and high watermark under one lock.
//!
//! The lock is never held across an await, an fsync or a send, and never together with another partition's.
//! Whoever waits for a change is woken after it is released.

mod append;
mod flush;
mod read;
mod upkeep;
mod waiters;

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_cluster::settings::TopicSettings;
use ottla_protocol::{LeaderEpoch, Offset};
use ottla_storage::{Log, LogName, StorageError};
use parking_lot::Mutex;

pub(crate) use self::append::{AppendFailure, Written};
use self::flush::Flushing;
pub(crate) use self::flush::flush_together;
pub(crate) use self::read::{Found, Lookup, Position, Watermarks};
use self::waiters::Waiters;
pub(crate) use self::waiters::{Commit, Interest, Watcher};
use crate::logs::Directory;

pub(crate) struct Partition {
    pub name: LogName,
    pub directory: Arc<Directory>,
    /// `None` once the partition is deleted.
    replica: Mutex<Option<Replica>>,
    /// Held from a flush's beginning to its end.
    flush_turn: tokio::sync::Mutex<()>,
}

struct Replica {
    log: Log,
    role: Role,
    high_watermark: Offset,
    flushing: Flushing,
    waiters: Waiters,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Leader(LeaderEpoch),
    /// The partition has no leader here, so it serves nobody.
    Idle,
}

impl Partition {
    pub(crate) fn new(name: LogName, directory: Arc<Directory>, log: Log, settings: &TopicSettings) -> Self {
        let checkpointed = directory.logs.high_watermark(name.id).unwrap_or_default();
        let replica = Replica {
            high_watermark: checkpointed.clamp(log.start_offset(), log.end_offset()),
            log,
            role: Role::Idle,
            flushing: Flushing::new(settings),
            waiters: Waiters::default(),
        };
        Self { name, directory, replica: Mutex::new(Some(replica)), flush_turn: tokio::sync::Mutex::new(()) }
    }

    pub(crate) fn configure(self: &Arc<Self>, settings: &TopicSettings) {
        _ = self.change(|replica| {
            replica.log.set_config(settings.log);
            replica.flushing.configure(settings);
            self.schedule_flushes(replica);
            Ok::<_, ResponseError>(())
        });
    }

    pub(crate) fn role(&self) -> Role {
        self.replica.lock().as_ref().map_or(Role::Idle, |replica| replica.role)
    }

    /// A change of role fails the produces that wait, and wakes the fetches.
    pub(crate) fn assume(&self, role: Role) {
        let mut guard = self.replica.lock();
        let Some(replica) = guard.as_mut().filter(|replica| replica.role != role) else { return };
        let waiters = std::mem::take(&mut replica.waiters);
        replica.role = role;
        if let Role::Leader(epoch) = role {
            replica.log.begin_epoch(epoch);
        }
        replica.advance_high_watermark();
        drop(guard);
        waiters.dismiss();
    }

    /// Puts the folder out of the way, for its directory to purge. It may block.
    pub(crate) fn delete(&self) -> Result<(), StorageError> {
        let Some(replica) = self.replica.lock().take() else { return Ok(()) };
        replica.waiters.dismiss();
        replica.log.delete()
    }

    fn inspect<T, E: From<ResponseError>>(
        &self,
        look: impl FnOnce(&mut Replica) -> Result<T, E>,
    ) -> Result<T, E> {
        if self.directory.is_offline() {
            return Err(ResponseError::KafkaStorageError.into());
        }
        look(self.replica.lock().as_mut().ok_or(ResponseError::UnknownTopicOrPartition)?)
    }

    /// Changes the replica, moves the high watermark, and wakes those whom that concerns.
    fn change<T, E: From<ResponseError>>(
        &self,
        change: impl FnOnce(&mut Replica) -> Result<T, E>,
    ) -> Result<T, E> {
        let (outcome, wakeups) = self.inspect(|replica| {
            let before = replica.watermarks();
            let outcome = change(replica);
            replica.advance_high_watermark();
            let moved = replica.watermarks() != before;
            Ok((outcome, moved.then(|| replica.waiters.take_due(replica.high_watermark))))
        })?;
        if let Some(wakeups) = wakeups {
            wakeups.wake();
        }
        outcome
    }
}

impl Replica {
    /// The epoch in which this node leads, checked against the one that a request names, if it names one.
    fn lead(&self, expected: LeaderEpoch) -> Result<LeaderEpoch, ResponseError> {
        match self.role {
            Role::Leader(epoch) if expected == LeaderEpoch::NONE || expected == epoch => Ok(epoch),
            Role::Leader(epoch) if expected < epoch => Err(ResponseError::FencedLeaderEpoch),
            Role::Leader(_) => Err(ResponseError::UnknownLeaderEpoch),
            Role::Idle => Err(ResponseError::NotLeaderOrFollower),
        }
    }

    fn advance_high_watermark(&mut self) {
        if let Role::Leader(_) = self.role {
            self.high_watermark = self.high_watermark.max(self.flushing.durable_end(&self.log));
        }
    }

    fn watermarks(&self) -> Watermarks {
        Watermarks { start: self.log.start_offset(), high: self.high_watermark }
    }
}
