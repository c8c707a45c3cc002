//! One of `log.dirs`: whether it works, and whether it has room.

use std::fmt::Display;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

use kafka_protocol::ResponseError;
use ottla_protocol::DirectoryId;
use ottla_storage::{LogDir, StorageError};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::throttle::LogThrottle;

/// Others write to the volume too, so it is measured again after this much.
const MAX_UNMEASURED_BYTES: u64 = 8 << 20;
/// The most that is kept back for the metadata log alone, without which the node cannot run or start.
const LAST_RESERVE_BYTES: u64 = 16 << 20;

pub(crate) struct Directory {
    pub id: DirectoryId,
    pub logs: LogDir,
    pub warnings: LogThrottle,
    replicas: AtomicI64,
    offline: AtomicBool,
    full: AtomicBool,
    /// What may be produced before the volume is measured again.
    room_bytes: AtomicI64,
    /// Held from gathering a checkpoint to writing it, so that an older one never replaces a newer.
    pub checkpoint_turn: Mutex<()>,
    pub(super) checkpoint_wanted: Notify,
    pub(super) purge_wanted: Notify,
    pub(super) went_offline: Notify,
}

impl Directory {
    pub(crate) fn new(id: DirectoryId, logs: LogDir) -> Self {
        Self {
            id,
            logs,
            replicas: AtomicI64::new(0),
            offline: AtomicBool::new(false),
            full: AtomicBool::new(false),
            room_bytes: AtomicI64::new(0),
            warnings: LogThrottle::default(),
            checkpoint_turn: Mutex::new(()),
            checkpoint_wanted: Notify::new(),
            purge_wanted: Notify::new(),
            went_offline: Notify::new(),
        }
    }

    pub(crate) fn replicas(&self) -> i64 {
        self.replicas.load(Ordering::Relaxed)
    }

    pub(crate) fn count_replicas(&self, change: i64) {
        self.replicas.fetch_add(change, Ordering::Relaxed);
    }

    pub(crate) fn is_offline(&self) -> bool {
        self.offline.load(Ordering::Acquire)
    }

    /// Logs a failure, and returns what a client is told of it.
    pub(crate) fn report(&self, error: &StorageError) -> ResponseError {
        if !error.is_failed_disk() {
            self.warnings.warn(format_args!("{error}"));
        }
        self.note_failure(error);
        if error.is_damage() { ResponseError::CorruptMessage } else { ResponseError::KafkaStorageError }
    }

    /// Nobody can say what is on a disk that has failed, so the directory then serves nothing more.
    pub(crate) fn note_failure(&self, error: &StorageError) {
        if error.is_failed_disk() {
            self.take_offline(error);
        }
    }

    pub(crate) fn take_offline(&self, error: &StorageError) {
        if !self.offline.swap(true, Ordering::AcqRel) {
            announce_offline(self.logs.path(), error);
            self.went_offline.notify_one();
        }
    }

    /// Whether a client may produce, leaving about `min_free_bytes` for offsets, metadata and deletions.
    ///
    /// The answer does not depend on the batch's size, or a producer's small batch could overtake a refused one.
    pub(crate) fn take_room(&self, bytes: usize, min_free_bytes: u64) -> bool {
        if self.room_bytes.fetch_sub(bytes as i64, Ordering::Relaxed) > 0 {
            return true;
        }
        let usable = self.usable_bytes();
        // A little more is needed to resume, so that a disk at the limit does not refuse every other batch.
        let margin = if self.full.load(Ordering::Relaxed) { min_free_bytes / 8 } else { 0 };
        let room = usable.saturating_sub(min_free_bytes.saturating_add(margin)).min(MAX_UNMEASURED_BYTES);
        self.room_bytes.store(room.cast_signed() - bytes as i64, Ordering::Relaxed);
        self.note_full(room == 0, usable);
        room > 0
    }

    /// Whether offsets and new partitions may still use the room that produces leave.
    pub(crate) fn check_reserve(&self, min_free_bytes: u64) -> Result<(), ResponseError> {
        if self.usable_bytes() > LAST_RESERVE_BYTES.min(min_free_bytes / 4) {
            return Ok(());
        }
        let path = self.logs.path().display();
        self.warnings.warn(format_args!(
            "Refusing offsets and new partitions in {path}: the disk is full. Delete topics or grow the volume"
        ));
        Err(ResponseError::KafkaStorageError)
    }

    /// If the volume cannot be measured, a write will tell.
    pub(super) fn usable_bytes(&self) -> u64 {
        self.logs.space().map_or(u64::MAX, |space| space.usable_bytes)
    }

    fn note_full(&self, full: bool, usable_bytes: u64) {
        let path = self.logs.path().display();
        match (self.full.swap(full, Ordering::Relaxed), full) {
            (false, true) => self.warnings.warn(format_args!(
                "Refusing produces to {path}: only {usable_bytes} bytes are free, and ottla.log.min.free.bytes are \
                 kept back. Delete topics, shorten retention or grow the volume"
            )),
            (true, false) => self.warnings.warn(format_args!("Accepting produces to {path} again")),
            _ => {}
        }
    }

    /// A recovery point has moved, and a restart would gain from knowing.
    pub(crate) fn request_checkpoint(&self) {
        self.checkpoint_wanted.notify_one();
    }

    /// A deleted partition's folder is waiting to be removed.
    pub(crate) fn request_purge(&self) {
        self.purge_wanted.notify_one();
    }
}

pub(super) fn announce_offline(path: &Path, cause: &impl Display) {
    tracing::error!(
        "{cause}. The log directory {} is now offline: repair the disk, and restart",
        path.display()
    );
}
