//! A segment's `.log` file, which is open only while the cache has room for it.

use std::io::{ErrorKind, IoSlice};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use ottla_protocol::Offset;
use parking_lot::{Mutex, RwLock};

use super::unsynced::Unsynced;
use super::{Changes, Evict, Folder, Lease, segment_name};
use crate::StorageError;
use crate::disk::{DiskFile, create_afresh};
use crate::error::{Cause, cannot};

/// Damage beyond this is still refused, but found and logged again at each read.
const MAX_KNOWN_DAMAGE: usize = 256;
/// A smaller file has no blocks set aside, so that quiet partitions take no more room than their records.
const RESERVING_FROM_BYTES: u64 = 2 << 20;
/// Steps grow with the file, so that its pieces on the disk are long.
const MAX_RESERVING_STEP_BYTES: u64 = 32 << 20;

/// How far blocks are set aside for a file of some size: less than half as far again.
fn reserved_at(size: u64) -> u64 {
    if size < RESERVING_FROM_BYTES {
        return 0;
    }
    (size + 1).next_multiple_of(MAX_RESERVING_STEP_BYTES.min(1 << (size.ilog2() - 1)))
}

pub(crate) struct LogFile {
    folder: Arc<Folder>,
    base: Offset,
    /// The name that a cleaned segment has until it takes its own. It is locked while either name is used.
    staged_name: RwLock<Option<String>>,
    is_staged: AtomicBool,
    open: Mutex<Option<Open>>,
    unsynced: Unsynced,
    /// The file is no longer part of the log, and its name may come to mean another.
    is_retired: AtomicBool,
    /// In order of position.
    damage: Mutex<Vec<Damage>>,
}

struct Open {
    handle: Arc<dyn DiskFile>,
    lease: Lease<LogFile>,
    /// What a killed process left unsynced is no safer for being held open, so only our own writes count.
    was_written: bool,
}

/// A stretch of a file that holds no valid batch.
#[derive(Clone)]
pub(crate) struct Damage {
    pub bytes: Range<u64>,
    /// Where the records go on after it.
    pub resume: Offset,
    pub reason: Arc<str>,
}

impl LogFile {
    pub(crate) const EXTENSION: &str = "log";

    pub(crate) fn existing(folder: &Arc<Folder>, base: Offset) -> Arc<Self> {
        Arc::new(Self {
            folder: Arc::clone(folder),
            base,
            staged_name: RwLock::default(),
            is_staged: AtomicBool::new(false),
            open: Mutex::default(),
            unsynced: Unsynced::default(),
            is_retired: AtomicBool::new(false),
            damage: Mutex::default(),
        })
    }

    pub(crate) fn create(folder: &Arc<Folder>, base: Offset) -> Result<Arc<Self>, StorageError> {
        let file = Self::existing(folder, base);
        folder.call("create", &file.name(), create_afresh)?;
        folder.note_new_name();
        Ok(file)
    }

    pub(crate) fn create_staged(
        folder: &Arc<Folder>,
        base: Offset,
        name: String,
    ) -> Result<Arc<Self>, StorageError> {
        let file = Self::existing(folder, base);
        folder.call("create", &name, create_afresh)?;
        *file.staged_name.write() = Some(name);
        file.is_staged.store(true, SeqCst);
        Ok(file)
    }

    /// Never waits for the disk.
    pub(crate) fn is_staged(&self) -> bool {
        self.is_staged.load(SeqCst)
    }

    pub(crate) fn take_own_name(&self) -> Result<(), StorageError> {
        let mut staged_name = self.staged_name.write();
        staged_name.as_ref().map_or(Ok(()), |staged| self.folder.rename(staged, &self.name()))?;
        *staged_name = None;
        self.is_staged.store(false, SeqCst);
        Ok(())
    }

    pub(crate) fn folder(&self) -> &Arc<Folder> {
        &self.folder
    }

    pub(crate) fn base(&self) -> Offset {
        self.base
    }

    pub(crate) fn name(&self) -> String {
        segment_name(self.base, Self::EXTENSION)
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.folder.path_of(&self.name())
    }

    pub(crate) fn handle(self: &Arc<Self>) -> Result<Arc<dyn DiskFile>, StorageError> {
        if let Some(open) = &*self.open.lock() {
            return Ok(Arc::clone(&open.handle));
        }
        let handle = self.open_by_name()?;
        self.keep_open(&handle, false);
        Ok(handle)
    }

    fn open_by_name(&self) -> Result<Arc<dyn DiskFile>, StorageError> {
        // A file is retired before its name changes hands, so the flag is read after the name is used.
        let staged_name = self.staged_name.read();
        match self.folder.open(staged_name.as_ref().unwrap_or(&self.name())) {
            _ if self.is_retired.load(SeqCst) => Err(Cause::Gone { path: self.path() }.into()),
            Err(error) if error.is_kind(ErrorKind::NotFound) => {
                Err(Cause::Missing { path: self.path() }.into())
            }
            opened => opened,
        }
    }

    /// Puts the handle in the cache, unless one is there. No eviction comes between that and noting a write.
    fn keep_open(self: &Arc<Self>, handle: &Arc<dyn DiskFile>, was_written: bool) {
        let mut open = self.open.lock();
        if was_written {
            self.unsynced.note_change();
        }
        if let Some(open) = &mut *open {
            open.was_written |= was_written;
            return;
        }
        let pool = &self.folder.directory().files.descriptors;
        *open =
            Some(Open { handle: Arc::clone(handle), lease: pool.admit(Arc::downgrade(self)), was_written });
        drop(open);
        pool.shrink();
    }

    /// Writes at the end of the batches, which is `position`. A failure leaves the file ending there.
    pub(crate) fn append(self: &Arc<Self>, parts: &[IoSlice<'_>], position: u64) -> Result<(), StorageError> {
        let handle = self.handle()?;
        let written = handle.write_all_at(parts, position);
        if written.is_err()
            && let Err(error) = handle.truncate(position)
        {
            self.folder.fail(&cannot("truncate", &self.path())(error));
        }
        self.keep_open(&handle, true);
        written.map_err(|error| cannot("write", &self.path())(error))
    }

    /// Before an append of `bytes` to a file that may grow to `limit`.
    pub(crate) fn reserve_ahead(self: &Arc<Self>, bytes: Range<u64>, limit: u64) {
        let end = reserved_at(bytes.end).min(limit);
        if end > reserved_at(bytes.start).max(bytes.end)
            && let Ok(handle) = self.handle()
        {
            handle.reserve(bytes.start..end);
        }
    }

    /// Once it has reached its last `size`. What a full segment leaves is not worth a call that may wait.
    pub(crate) fn unreserve(self: &Arc<Self>, size: u64, limit: u64) {
        // A limit below the size was lowered since, and tells nothing.
        let end = if size > limit { reserved_at(size) } else { reserved_at(size).min(limit) };
        if end > size + size / 16
            && let Ok(handle) = self.handle()
        {
            handle.unreserve();
        }
    }

    /// Durably, so that a power cut cannot bring the old bytes back among new ones.
    pub(crate) fn cut(self: &Arc<Self>, size: u64) -> Result<(), StorageError> {
        self.handle()?.truncate(size).map_err(cannot("truncate", &self.path()))?;
        self.damage.lock().retain(|damage| damage.bytes.start < size);
        self.note_change();
        self.sync()
    }

    pub(crate) fn note_change(&self) {
        self.unsynced.note_change();
    }

    pub(crate) fn changes(&self) -> Changes {
        self.unsynced.changes()
    }

    pub(crate) fn note_synced(&self, changes: Changes) {
        self.unsynced.note_synced(changes);
    }

    pub(crate) fn sync(&self) -> Result<(), StorageError> {
        let synced = self.unsynced.sync(|| {
            let cached = self.open.lock().as_ref().map(|open| Arc::clone(&open.handle));
            let handle = cached.map_or_else(|| self.open_by_name(), Ok)?;
            self.folder.directory().sync_with(&self.path(), || handle.sync())
        });
        if let Some(open) = &*self.open.lock() {
            open.lease.unpin();
        }
        self.folder.directory().files.descriptors.shrink();
        synced.or_else(|error| if error.is_gone() { Ok(()) } else { Err(error) })
    }

    pub(crate) fn close_if_synced(&self) {
        self.open.lock().take_if(|_| self.unsynced.is_empty());
    }

    pub(super) fn close(&self) {
        self.open.lock().take();
    }

    pub(crate) fn retire(&self) {
        self.is_retired.store(true, SeqCst);
        self.close();
    }

    /// Whether the file has left the log, or the log the disk.
    pub(crate) fn is_gone(&self) -> bool {
        self.is_retired.load(SeqCst) || self.folder.is_deleted()
    }

    /// The first known damage at or after a position.
    pub(crate) fn damage_from(&self, position: u64) -> Option<Damage> {
        self.damage.lock().iter().find(|damage| damage.bytes.end > position).cloned()
    }

    pub(crate) fn note_damage(&self, damage: &Damage) {
        if !self.is_gone() {
            tracing::error!("{}", self.error_for(damage));
            self.folder.damage.note(self.base..damage.resume);
        }
        let mut known = self.damage.lock();
        if known.len() < MAX_KNOWN_DAMAGE {
            let place = known.partition_point(|earlier| earlier.bytes.start < damage.bytes.start);
            known.insert(place, damage.clone());
        }
    }

    pub(crate) fn error_for(&self, damage: &Damage) -> StorageError {
        let Damage { bytes, resume, reason } = damage.clone();
        Cause::Damaged { path: self.path(), position: bytes.start, reason, resume }.into()
    }
}

impl Evict for LogFile {
    /// The kernel may forget a failed write once the file is closed, so an unsynced file stays open.
    fn evict(&self) {
        let mut open = self.open.lock();
        match &*open {
            Some(open) if open.was_written && !self.unsynced.is_empty() => open.lease.pin(),
            _ => *open = None,
        }
    }
}
