//! The descriptors and mappings that all logs of a node share.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::pool::{Evict, Pool};
use super::{Folder, LogFile};
use crate::StorageError;
use crate::disk::{Disk, Volume};
use crate::error::cannot_sync;

/// A sync of a whole volume also waits for writes that nobody asked for, so a few files go one by one.
pub(crate) const MIN_FILES_FOR_VOLUME_SYNC: usize = 32;

/// Bounds the open files and the mappings, so that neither limits the number of partitions.
pub struct FileCache {
    pub(crate) disk: Arc<dyn Disk>,
    pub(super) descriptors: Arc<Pool<LogFile>>,
    /// One lease covers all the indexes of a segment.
    pub(crate) mappings: Arc<Pool<dyn Evict>>,
    /// A volume reports a lost write once, to whichever sync comes first. So syncs take turns, and the
    /// failure is kept here.
    failed_volumes: Mutex<BTreeMap<Volume, StorageError>>,
}

impl FileCache {
    pub fn new(disk: Arc<dyn Disk>, max_open_files: usize, max_mappings: usize) -> Arc<Self> {
        Arc::new(Self {
            disk,
            descriptors: Pool::new(max_open_files),
            mappings: Pool::new(max_mappings / 2),
            failed_volumes: Mutex::default(),
        })
    }

    /// Whether the cache is over its bound with only unsynced files to evict. Appends should then wait
    /// for [`trim`](Self::trim).
    pub fn needs_trim(&self) -> bool {
        self.descriptors.is_stuck()
    }

    /// Syncs the files that stand in the way of eviction. This blocks. A failed sync shows at the next
    /// append or flush in its log directory.
    pub fn trim(&self) {
        let files = self.descriptors.pinned();
        if files.len() >= MIN_FILES_FOR_VOLUME_SYNC {
            let changes: Vec<_> = files.iter().map(|file| file.changes()).collect();
            let synced = self.sync_volumes(files.iter().map(|file| &**file.folder()));
            for ((file, changes), _) in files.iter().zip(changes).zip(synced).filter(|(_, synced)| *synced) {
                file.note_synced(changes);
            }
        }
        for file in files {
            if file.sync().is_err() {
                file.close();
            }
        }
    }

    /// Syncs each volume that holds one of the folders once, and says for each folder whether that covered
    /// it. The others are left to their own syncs, which also report any failure.
    pub(crate) fn sync_volumes<'a>(&self, folders: impl Iterator<Item = &'a Folder>) -> Vec<bool> {
        let mut outcomes = BTreeMap::new();
        let covers = |folder: &Folder| {
            let Some(volume) = folder.volume() else { return false };
            let outcome = outcomes.entry(volume).or_insert_with(|| self.sync_volume(volume, folder));
            match outcome {
                Ok(()) => folder.check().is_ok(),
                Err(error) if error.is_failed_sync() => {
                    folder.directory().fail(error.clone());
                    false
                }
                Err(_) => false,
            }
        };
        folders.map(covers).collect()
    }

    fn sync_volume(&self, volume: Volume, folder: &Folder) -> Result<(), StorageError> {
        let mut failed = self.failed_volumes.lock();
        if let Some(error) = failed.get(&volume) {
            return Err(error.clone());
        }
        let path = &folder.directory().path;
        let outcome = self.disk.sync_volume(path).map_err(cannot_sync(path));
        failed
            .extend(outcome.clone().err().filter(StorageError::is_failed_sync).map(|error| (volume, error)));
        outcome
    }
}
