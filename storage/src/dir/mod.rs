//! A log directory: the partitions' folders, their checkpoints, and the marker of a clean stop.

mod checkpoints;
mod moves;
pub(crate) mod partition_metadata;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ottla_protocol::{Offset, PartitionId, Timestamp, TopicId};
use parking_lot::Mutex;

use self::checkpoints::Checkpoints;
use crate::disk::Space;
use crate::error::{cannot, if_present};
use crate::files::{Directory, Folder, Syncing};
use crate::log::{Evidence, Listing};
use crate::{FileCache, Log, LogConfig, LogName, StorageError};

pub use checkpoints::Checkpoint;
pub(crate) use moves::Arrival;

pub(crate) const DELETED_SUFFIX: &str = "-delete";
const SET_ASIDE_SUFFIX: &str = "-stray";
const CLEAN_SHUTDOWN_FILE: &str = ".clean-shutdown";
/// The cluster's own log may share a directory with the partitions.
const METADATA_FOLDER: &str = "__cluster_metadata-0";

/// One of `log.dirs`. Every method may block.
pub struct LogDir {
    directory: Arc<Directory>,
    /// From the marker that the last process left, if it flushed every log before it ended.
    clean_stop_epoch: Option<i64>,
    checkpoints: Mutex<Checkpoints>,
}

/// A partition's folder, as found on the disk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredLog {
    pub topic: String,
    pub index: i32,
    /// `None` if a crash came before the log's first flush, and lost `partition.metadata`.
    pub topic_id: Option<TopicId>,
}

impl LogDir {
    /// Reads the checkpoints, and durably takes away the marker of a clean stop.
    pub fn open(files: Arc<FileCache>, path: &Path) -> Result<Self, StorageError> {
        let directory = Directory::open(files, path)?;
        let checkpoints = Mutex::new(Checkpoints::read(&directory)?);
        let marker = path.join(CLEAN_SHUTDOWN_FILE);
        let text = directory.read(&marker)?;
        let clean_stop_epoch =
            text.and_then(|text| str::from_utf8(&text).ok()?.strip_suffix('\n')?.parse().ok());
        if_present(directory.disk().remove_file(&marker).map_err(cannot("remove", &marker)))?;
        // Also for what a killed process renamed: recovery is about to rely on those checkpoints.
        directory.sync()?;
        Ok(Self { directory, clean_stop_epoch, checkpoints })
    }

    pub fn path(&self) -> &Path {
        &self.directory.path
    }

    /// The broker epoch of the last process, if it flushed every log before it ended.
    pub fn clean_stop_epoch(&self) -> Option<i64> {
        self.clean_stop_epoch
    }

    pub fn space(&self) -> Result<Space, StorageError> {
        self.directory.disk().space(self.path()).map_err(cannot("measure", self.path()))
    }

    /// The partitions here, in the order of their folders' names.
    pub fn stored_logs(&self) -> Result<Vec<StoredLog>, StorageError> {
        let folders = self.folders()?;
        let partitions = folders.iter().filter_map(|folder| Some((folder, parse_folder_name(folder)?)));
        partitions
            .map(|(folder, (topic, index))| {
                let topic_id = partition_metadata::find_topic_id(&self.directory, &self.path().join(folder))?;
                Ok(StoredLog { topic: topic.to_owned(), index, topic_id })
            })
            .collect()
    }

    fn folders(&self) -> Result<Vec<String>, StorageError> {
        let entries = self.directory.disk().list(self.path()).map_err(cannot("list", self.path()))?;
        Ok(entries.into_iter().filter(|entry| entry.is_dir).map(|entry| entry.name).collect())
    }

    /// Opens a stored log, and reads what lies after its recovery point.
    pub fn open_log(&self, name: &LogName, config: LogConfig, now: Timestamp) -> Result<Log, StorageError> {
        let folder = Folder::new(Arc::clone(&self.directory), name.clone());
        partition_metadata::check_or_restore(&folder)?;
        let listing = Listing::read(&folder)?;
        let was_clean = self.clean_stop_epoch.is_some();
        let evidence = Evidence { was_clean, ..self.checkpoints.lock().evidence(name.id) };
        Log::recover(folder, &listing, evidence, config, now)
    }

    /// Syncs nothing: the log's first flush does. If the checkpoints know the partition, its folder was
    /// lost, and the new log goes on at their offsets.
    pub fn create_log(&self, name: &LogName, config: LogConfig, now: Timestamp) -> Result<Log, StorageError> {
        let folder = Folder::new(Arc::clone(&self.directory), name.clone());
        let (disk, path) = (self.directory.disk(), folder.path());
        disk.create_dir(&path).map_err(cannot("create", &path))?;
        let evidence = self.checkpoints.lock().evidence(name.id);
        partition_metadata::write(&folder)
            .and_then(|()| Log::recover(folder, &Listing::default(), evidence, config, now))
            // Half a folder would stand in the way of the next attempt.
            .inspect_err(|_| _ = disk.remove_dir_all(&path))
    }

    /// Durably drops what the checkpoints know of a log whose folder is gone, so that a new one starts at 0.
    pub fn forget(&self, id: PartitionId) -> Result<(), StorageError> {
        self.checkpoints.lock().forget(&self.directory, id)
    }

    /// As last checkpointed. After a crash it may lie outside the log.
    pub fn high_watermark(&self, log: &Log) -> Option<Offset> {
        let Checkpoint { id, truncations, .. } = log.checkpoint(Offset(0));
        self.checkpoints.lock().high_watermark(id, truncations)
    }

    /// Renames a folder so that it is kept but no longer listed, and returns its new path.
    pub fn set_aside(&self, log: &StoredLog) -> Result<PathBuf, StorageError> {
        self.directory.move_aside(&log.topic, log.index, SET_ASIDE_SUFFIX)
    }

    /// Removes the folders of deleted logs.
    pub fn purge_deleted(&self) -> Result<(), StorageError> {
        let mut deleted = self.folders()?;
        deleted.retain(|folder| folder.ends_with(DELETED_SUFFIX));
        if !deleted.is_empty() {
            // Or a power cut could bring half a log back under its old name.
            self.directory.sync()?;
        }
        for path in deleted.iter().map(|folder| self.path().join(folder)) {
            if_present(self.directory.disk().remove_dir_all(&path).map_err(cannot("remove", &path)))?;
        }
        Ok(())
    }

    /// Durably replaces all checkpoints. Only the files that change are written.
    pub fn write_checkpoints(&self, logs: &[Checkpoint]) -> Result<(), StorageError> {
        self.checkpoints.lock().write(&self.directory, logs)
    }

    /// To be called last, after every log is flushed. Fails if a sync in this directory ever has.
    pub fn mark_clean_shutdown(&self, broker_epoch: i64) -> Result<(), StorageError> {
        self.directory.check()?;
        let text = format!("{broker_epoch}\n");
        self.directory.write(&self.path().join(CLEAN_SHUTDOWN_FILE), text.as_bytes(), Syncing::Now)?;
        self.directory.sync()
    }
}

fn parse_folder_name(name: &str) -> Option<(&str, i32)> {
    let (topic, digits) = name.rsplit_once('-').filter(|_| name != METADATA_FOLDER)?;
    let index = digits.parse::<i32>().ok().filter(|index| index.to_string() == digits)?;
    let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    (!topic.is_empty() && topic.bytes().all(is_legal)).then_some((topic, index))
}
