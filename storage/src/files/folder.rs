//! One partition's folder. Every use of a file's name passes through here, so that work in flight on a
//! deleted log cannot touch a new log of the same name.

use std::fmt;
use std::io::{self, IoSlice};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ottla_protocol::{Offset, PartitionId};
use parking_lot::RwLock;

use super::damage::DamagedOffsets;
use super::unsynced::Unsynced;
use super::{Changes, Directory};
use crate::StorageError;
use crate::dir::{DELETED_SUFFIX, partition_metadata};
use crate::disk::{Disk, DiskFile, Volume};
use crate::error::{Cause, cannot, if_present};

/// A partition, as its folder is named and as the cluster knows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogName {
    pub topic: Arc<str>,
    pub id: PartitionId,
}

impl fmt::Display for LogName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.topic, self.id.index)
    }
}

pub(crate) fn segment_name(base: Offset, extension: &str) -> String {
    format!("{:020}.{extension}", base.0)
}

#[derive(Clone, Copy)]
pub(crate) enum Syncing {
    Now,
    /// The caller sees to it, usually with the whole volume.
    Later,
}

pub(crate) struct Folder {
    pub name: LogName,
    pub damage: DamagedOffsets,
    directory: Arc<Directory>,
    is_deleted: RwLock<bool>,
    /// Set when the files and the log in memory may no longer agree.
    failure: OnceLock<StorageError>,
    /// The names of the files in the folder.
    names: Unsynced,
    /// The folder's own name, and `partition.metadata`.
    identity: Unsynced,
}

impl Folder {
    pub(crate) fn new(directory: Arc<Directory>, name: LogName) -> Arc<Self> {
        let (names, identity) = (Unsynced::default(), Unsynced::default());
        // A process that was killed may have left names unsynced.
        names.note_change();
        Arc::new(Self {
            name,
            damage: DamagedOffsets::default(),
            directory,
            is_deleted: RwLock::new(false),
            failure: OnceLock::new(),
            names,
            identity,
        })
    }

    pub(crate) fn directory(&self) -> &Directory {
        &self.directory
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.directory.path.join(self.name.to_string())
    }

    pub(crate) fn path_of(&self, file: &str) -> PathBuf {
        self.path().join(file)
    }

    /// If the volume cannot be measured, a write will tell.
    pub(crate) fn usable_bytes(&self) -> u64 {
        self.directory.disk().space(&self.directory.path).map_or(u64::MAX, |space| space.usable_bytes)
    }

    /// Fails if the log must not be written to any more.
    pub(crate) fn check(&self) -> Result<(), StorageError> {
        self.failure.get().cloned().map_or_else(|| self.directory.check(), Err)
    }

    pub(crate) fn fail(&self, error: &StorageError) {
        self.failure.get_or_init(|| error.clone());
    }

    pub(crate) fn is_deleted(&self) -> bool {
        *self.is_deleted.read()
    }

    pub(crate) fn delete(&self) -> Result<(), StorageError> {
        let mut is_deleted = self.is_deleted.write();
        *is_deleted = true;
        self.directory.move_aside(&self.name.topic, self.name.id.index, DELETED_SUFFIX).map(drop)
    }

    /// Calls the disk with a file's path, which stays this log's until the call returns.
    pub(crate) fn call<T>(
        &self,
        action: &'static str,
        file: &str,
        call: impl FnOnce(&dyn Disk, &Path) -> io::Result<T>,
    ) -> Result<T, StorageError> {
        self.with_path(file, |path| call(self.directory.disk(), path).map_err(cannot(action, path)))
    }

    fn with_path<T>(
        &self,
        file: &str,
        work: impl FnOnce(&Path) -> Result<T, StorageError>,
    ) -> Result<T, StorageError> {
        let path = self.path_of(file);
        let is_deleted = self.is_deleted.read();
        if *is_deleted { Err(Cause::Gone { path }.into()) } else { work(&path) }
    }

    pub(crate) fn open(&self, file: &str) -> Result<Arc<dyn DiskFile>, StorageError> {
        self.call("open", file, |disk, path| disk.open(path))
    }

    pub(crate) fn read(&self, file: &str) -> Result<Option<Vec<u8>>, StorageError> {
        self.with_path(file, |path| self.directory.read(path))
    }

    pub(crate) fn write(&self, file: &str, bytes: &[u8], syncing: Syncing) -> Result<(), StorageError> {
        self.with_path(file, |path| self.directory.write(path, bytes, syncing))
    }

    /// Adds to the end of a file that exists.
    pub(crate) fn extend(
        &self,
        file: &str,
        at: u64,
        bytes: &[u8],
        syncing: Syncing,
    ) -> Result<(), StorageError> {
        let (handle, path) = (self.open(file)?, self.path_of(file));
        handle.write_all_at(&[IoSlice::new(bytes)], at).map_err(cannot("write", &path))?;
        match syncing {
            Syncing::Now => self.directory.sync_with(&path, || handle.sync()),
            Syncing::Later => Ok(()),
        }
    }

    pub(crate) fn rename(&self, from: &str, to: &str) -> Result<(), StorageError> {
        self.call("rename", from, |disk, path| disk.rename(path, &path.with_file_name(to)))?;
        self.note_new_name();
        Ok(())
    }

    /// Removes a file if it is there.
    pub(crate) fn remove(&self, file: &str) -> Result<(), StorageError> {
        if_present(self.call("remove", file, |disk, path| disk.remove_file(path)))?;
        self.note_new_name();
        Ok(())
    }

    pub(crate) fn note_new_name(&self) {
        self.names.note_change();
    }

    pub(crate) fn note_new_identity(&self) {
        self.identity.note_change();
    }

    /// Makes the folder durable, with the names of its segments and snapshots.
    pub(crate) fn sync(&self) -> Result<(), StorageError> {
        self.names.sync(|| {
            let path = self.path();
            let synced = self.directory.sync_with(&path, || self.directory.disk().sync_dir(&path));
            synced.map_err(|error| if self.is_deleted() { Cause::Gone { path }.into() } else { error })
        })?;
        self.identity.sync(|| {
            let metadata = self.open(partition_metadata::FILE)?;
            self.directory.sync_with(&self.path_of(partition_metadata::FILE), || metadata.sync())?;
            self.directory.sync()
        })
    }

    pub(crate) fn changes(&self) -> [Changes; 2] {
        [self.names.changes(), self.identity.changes()]
    }

    pub(crate) fn note_synced(&self, [names, identity]: [Changes; 2]) {
        self.names.note_synced(names);
        self.identity.note_synced(identity);
    }

    /// The log directory's volume, if the folder is on it and is not a link to elsewhere.
    pub(crate) fn volume(&self) -> Option<Volume> {
        let own = self.directory.disk().volume(&self.path()).ok()?;
        own.filter(|_| own == self.directory.volume)
    }
}
