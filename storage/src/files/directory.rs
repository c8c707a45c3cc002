//! What the logs of one log directory share. Every sync passes through here, so none follows a failed one.

use std::io::{self, ErrorKind, IoSlice};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::{FileCache, Syncing};
use crate::StorageError;
use crate::disk::{Disk, Volume, create_afresh};
use crate::error::{cannot, cannot_sync, if_present};

/// Leaves room for a suffix within the 255 bytes of a file name.
const MAX_KEPT_TOPIC_CHARS: usize = 200;

pub(crate) struct Directory {
    pub files: Arc<FileCache>,
    pub path: PathBuf,
    pub volume: Option<Volume>,
    failed_sync: OnceLock<StorageError>,
    renames: AtomicU64,
}

impl Directory {
    pub(crate) fn open(files: Arc<FileCache>, path: &Path) -> Result<Arc<Self>, StorageError> {
        let volume = files.disk.volume(path).map_err(cannot("open", path))?;
        let path = path.to_owned();
        Ok(Arc::new(Self { files, path, volume, failed_sync: OnceLock::new(), renames: AtomicU64::new(0) }))
    }

    pub(crate) fn disk(&self) -> &dyn Disk {
        &*self.files.disk
    }

    /// Fails if a sync ever has.
    pub(crate) fn check(&self) -> Result<(), StorageError> {
        self.failed_sync.get().cloned().map_or(Ok(()), Err)
    }

    pub(super) fn fail(&self, error: StorageError) {
        self.failed_sync.get_or_init(|| error);
    }

    pub(crate) fn sync_with(
        &self,
        path: &Path,
        sync: impl FnOnce() -> io::Result<()>,
    ) -> Result<(), StorageError> {
        self.check()?;
        sync().map_err(cannot_sync(path)).inspect_err(|error| {
            if error.is_failed_sync() {
                self.fail(error.clone());
            }
        })
    }

    /// Makes the names in the log directory itself durable.
    pub(crate) fn sync(&self) -> Result<(), StorageError> {
        self.sync_with(&self.path, || self.disk().sync_dir(&self.path))
    }

    /// `None` if there is no such file.
    pub(crate) fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, StorageError> {
        if_present(self.disk().read(path).map_err(cannot("read", path)))
    }

    /// Writes a new file in place of any of that name, whose mappings stay as they are.
    pub(crate) fn write(&self, path: &Path, bytes: &[u8], syncing: Syncing) -> Result<(), StorageError> {
        let file = create_afresh(self.disk(), path).map_err(cannot("create", path))?;
        if bytes.is_empty() {
            return Ok(());
        }
        file.write_all_at(&[IoSlice::new(bytes)], 0).map_err(cannot("write", path))?;
        match syncing {
            Syncing::Now => self.sync_with(path, || file.sync()),
            Syncing::Later => Ok(()),
        }
    }

    /// Gives a partition's folder an unused name that ends in `suffix`.
    pub(crate) fn move_aside(&self, topic: &str, index: i32, suffix: &str) -> Result<PathBuf, StorageError> {
        let from = self.path.join(format!("{topic}-{index}"));
        loop {
            let number = self.renames.fetch_add(1, Relaxed);
            let to = self.path.join(format!("{topic:.MAX_KEPT_TOPIC_CHARS$}-{index}.{number}{suffix}"));
            match self.disk().rename(&from, &to) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::DirectoryNotEmpty | ErrorKind::AlreadyExists) => {}
                outcome => return outcome.map(|()| to).map_err(cannot("rename", &from)),
            }
        }
    }
}
