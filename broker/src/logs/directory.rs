//! One of `log.dirs`: whether it works, and whether it has room.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

use kafka_protocol::ResponseError;
use ottla_protocol::DirectoryId;
use ottla_storage::{LogDir, StorageError};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::throttle::LogThrottle;

/// Others write to the volume too, so it is measured again after this much.
const MAX_UNMEASURED_BYTES: u64 = 8 << 20;

pub(crate) struct Directory {
    pub id: DirectoryId,
    pub logs: LogDir,
    pub warnings: LogThrottle,
    offline: AtomicBool,
    full: AtomicBool,
    /// What may be produced before the volume is measured again.
    room_bytes: AtomicI64,
    /// Held from gathering a checkpoint to writing it, so that an older one never replaces a newer.
    pub(super) checkpoint_turn: Mutex<()>,
    pub(super) checkpoint_wanted: Notify,
    pub(super) purge_wanted: Notify,
    pub(super) went_offline: Notify,
}

impl Directory {
    pub(crate) fn new(id: DirectoryId, logs: LogDir) -> Self {
        Self {
            id,
            logs,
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

    pub(crate) fn is_offline(&self) -> bool {
        self.offline.load(Ordering::Acquire)
    }

    /// Logs a failure, and returns what a client is told of it.
    ///
    /// After a failed fsync nobody can say what is on the disk, so the directory serves nothing more.
    pub(crate) fn report(&self, error: &StorageError) -> ResponseError {
        if !error.is_failed_sync() {
            self.warnings.warn(format_args!("{error}"));
        } else if !self.offline.swap(true, Ordering::AcqRel) {
            let path = self.logs.path().display();
            tracing::error!("{error}. The log directory {path} is now offline: repair the disk, and restart");
            self.went_offline.notify_one();
        }
        if error.is_damage() { ResponseError::CorruptMessage } else { ResponseError::KafkaStorageError }
    }

    /// Whether a client may add this much, and still leave `min_free_bytes` for offsets, metadata and deletions.
    pub(crate) fn take_room(&self, bytes: usize, min_free_bytes: u64) -> bool {
        let bytes = bytes as u64;
        if self.room_bytes.fetch_sub(bytes.cast_signed(), Ordering::Relaxed) >= bytes.cast_signed() {
            return true;
        }
        // If the volume cannot be measured, the write will tell.
        let usable = self.logs.space().map_or(u64::MAX, |space| space.usable_bytes);
        let left = usable.saturating_sub(min_free_bytes).checked_sub(bytes);
        self.room_bytes.store(left.unwrap_or(0).min(MAX_UNMEASURED_BYTES).cast_signed(), Ordering::Relaxed);
        self.note_full(left.is_none(), usable);
        left.is_some()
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
