//! When a partition is synced to disk, and the task that does it.
//!
//! One flush runs at a time. The produces that arrive meanwhile all share the next.

use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::ResponseError;
use ottla_cluster::settings::TopicSettings;
use ottla_protocol::Offset;
use ottla_storage::{Flush, FlushDepth, Flushed, Log, StorageError};
use smallvec::SmallVec;

use super::{Partition, Replica};
use crate::world::{clock, tasks};

/// The most that a start after a crash should have to read of one partition.
const MAX_UNRECOVERED_BYTES: u64 = 128 << 20;
/// After a failure that may pass, such as a full disk. A failed fsync takes the directory offline instead.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Flushing {
    /// `flush.messages`
    max_unsynced_records: u64,
    /// `flush.ms`
    max_unsynced_age: Option<Duration>,
    /// A segment was sealed or a snapshot asked for, and no flush has begun since.
    wants_snapshot: bool,
    has_flusher: bool,
    has_timer: bool,
}

impl Flushing {
    pub(super) fn new(settings: &TopicSettings) -> Self {
        Self {
            max_unsynced_records: settings.flush_messages,
            max_unsynced_age: settings.flush_interval,
            wants_snapshot: false,
            has_flusher: false,
            has_timer: false,
        }
    }

    pub(super) fn configure(&mut self, settings: &TopicSettings) {
        // A timer for the old age may be far off, so it does not count for the new one.
        self.has_timer &= self.max_unsynced_age == settings.flush_interval;
        self.max_unsynced_records = settings.flush_messages;
        self.max_unsynced_age = settings.flush_interval;
    }

    pub(super) fn want_snapshot(&mut self) {
        self.wants_snapshot = true;
    }

    /// A flusher or a timer that finds the replica taken out ends without a trace.
    pub(super) fn forget_tasks(&mut self) {
        (self.has_flusher, self.has_timer) = (false, false);
    }

    /// How far the log is as safe as the settings ask, and so may be acknowledged.
    pub(super) fn durable_end(&self, log: &Log) -> Offset {
        if self.must_sync(log) { log.synced_offset() } else { log.end_offset() }
    }

    fn must_sync(&self, log: &Log) -> bool {
        let unsynced = (log.end_offset() - log.synced_offset()).unsigned_abs();
        unsynced > 0
            && (unsynced >= self.max_unsynced_records || self.max_unsynced_age == Some(Duration::ZERO))
    }

    fn due(&self, log: &Log) -> Option<FlushDepth> {
        if self.wants_snapshot || log.unrecovered_bytes() >= MAX_UNRECOVERED_BYTES {
            return Some(FlushDepth::Everything);
        }
        self.must_sync(log).then_some(FlushDepth::Records)
    }
}

impl Partition {
    /// Makes all that has been appended so far durable.
    pub(crate) async fn flush(self: &Arc<Self>, depth: FlushDepth) -> Result<(), ResponseError> {
        let partition = self.clone();
        tasks::uninterrupted(async move { partition.flush_in_turn(depth).await }).await
    }

    /// Whether the settings keep some of the log from being acknowledged until it is synced.
    pub(crate) fn must_sync(&self) -> bool {
        self.replica.lock().as_ref().is_ok_and(|replica| replica.flushing.must_sync(&replica.log))
    }

    /// `rolled` tells whether a segment was sealed.
    pub(super) fn note_append(self: &Arc<Self>, replica: &mut Replica, rolled: bool) {
        replica.flushing.wants_snapshot |= rolled;
        self.schedule_flushes(replica);
    }

    /// Starts the flusher and the `flush.ms` timer, where they are needed and not running.
    pub(super) fn schedule_flushes(self: &Arc<Self>, replica: &mut Replica) {
        let Replica { flushing, log, .. } = replica;
        if !flushing.has_flusher && flushing.due(log).is_some() {
            flushing.has_flusher = true;
            tokio::spawn(self.clone().flush_while_due());
        }
        if let Some(age) = flushing.max_unsynced_age
            && !flushing.has_timer
            && !age.is_zero()
            && log.synced_offset() < log.end_offset()
        {
            flushing.has_timer = true;
            tokio::spawn(self.clone().flush_after(age));
        }
    }

    async fn flush_while_due(self: Arc<Self>) {
        while let Ok(Some(depth)) = self.inspect(|replica| Ok::<_, ResponseError>(replica.take_due_flush())) {
            // The produces that have arrived already append first, and share this flush.
            tokio::task::yield_now().await;
            if self.flush_in_turn(depth).await.is_err() {
                clock::sleep(RETRY_PAUSE).await;
            } else if depth == FlushDepth::Everything {
                self.directory().request_checkpoint();
            }
        }
    }

    async fn flush_after(self: Arc<Self>, age: Duration) {
        clock::sleep(age).await;
        if let Ok(replica) = &mut *self.replica.lock() {
            replica.flushing.has_timer = false;
        }
        _ = self.flush_in_turn(FlushDepth::Records).await;
    }

    fn finish_flush(&self, result: Result<Flushed, StorageError>) -> Result<(), ResponseError> {
        let flushed = result.map_err(|error| self.directory().report(&error))?;
        self.change(|replica| {
            replica.log.finish_flush(flushed);
            Ok(())
        })
    }

    async fn flush_in_turn(self: &Arc<Self>, depth: FlushDepth) -> Result<(), ResponseError> {
        flush_together(std::slice::from_ref(self), depth).await
    }
}

/// Flushes many partitions with few fsyncs. Callers wait for the end.
pub(crate) async fn flush_together(
    partitions: &[Arc<Partition>],
    depth: FlushDepth,
) -> Result<(), ResponseError> {
    let (mut turns, mut flushes, mut outcome) = (Vec::new(), Vec::new(), Ok(()));
    // Turns are taken in one order, so that two calls never wait for each other.
    let mut partitions: SmallVec<[_; 1]> = partitions.iter().collect();
    partitions.sort_by_key(|partition| partition.name.id);
    for partition in partitions {
        let turn = partition.flush_turn.lock().await;
        match partition.inspect(|replica| Ok(replica.log.begin_flush(depth))) {
            Ok(Some(flush)) => {
                turns.push((partition, turn));
                flushes.push(flush);
            }
            Ok(None) => {}
            Err(error) => outcome = Err(error),
        }
    }
    if flushes.is_empty() {
        return outcome;
    }
    let results = tasks::blocking(move || Flush::run_all(flushes)).await;
    for ((partition, _turn), result) in turns.into_iter().zip(results) {
        outcome = outcome.and(partition.finish_flush(result));
    }
    outcome
}

impl Replica {
    /// What the flusher does next. With nothing to do, it has ended.
    fn take_due_flush(&mut self) -> Option<FlushDepth> {
        let due = self.flushing.due(&self.log);
        self.flushing.wants_snapshot = false;
        self.flushing.has_flusher = due.is_some();
        due
    }
}
