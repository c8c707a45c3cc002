//! The names by which a log changes directories, so that a crash at any step leaves one whole log.
//!
//! The copy grows as `orders-0.future`, and becomes `orders-0.moved` once it is whole. Then the original is
//! deleted, which decides the move, and the copy becomes `orders-0`. Each step is durable before the next.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Checkpoint, LogDir, StoredLog, parse_folder_name, partition_metadata};
use crate::error::{cannot, if_present};
use crate::files::Directory;
use crate::{LogName, StorageError};

const GROWING_SUFFIX: &str = ".future";
const WHOLE_SUFFIX: &str = ".moved";
const MAX_FILE_NAME_BYTES: usize = 255;

/// The folder of a log that is on its way into a directory.
pub(crate) struct Arrival {
    pub directory: Arc<Directory>,
    /// What the folder is called in the end.
    name: String,
}

impl Arrival {
    pub(crate) fn new(target: &LogDir, name: String) -> Self {
        Self { directory: Arc::clone(&target.directory), name }
    }

    fn path(&self, suffix: &str) -> PathBuf {
        self.directory.path.join(format!("{}{suffix}", self.name))
    }

    pub(crate) fn path_of(&self, file: &str) -> PathBuf {
        self.path(GROWING_SUFFIX).join(file)
    }

    /// Makes an empty folder, in place of any earlier copy.
    pub(crate) fn create(&self) -> Result<(), StorageError> {
        self.discard()?;
        let path = self.path(GROWING_SUFFIX);
        self.directory.disk().create_dir(&path).map_err(cannot("create", &path))
    }

    /// Only once every file in it is synced.
    pub(crate) fn declare_whole(&self) -> Result<(), StorageError> {
        let path = self.path(GROWING_SUFFIX);
        self.directory.sync_with(&path, || self.directory.disk().sync_dir(&path))?;
        self.rename(&path, &self.path(WHOLE_SUFFIX))
    }

    /// Only once the original is durably gone.
    pub(crate) fn promote(&self) -> Result<(), StorageError> {
        self.rename(&self.path(WHOLE_SUFFIX), &self.path(""))
    }

    /// Half a copy must not pass for a whole one, so the name goes before the files.
    pub(crate) fn discard(&self) -> Result<(), StorageError> {
        let path = self.path(GROWING_SUFFIX);
        let remove =
            || if_present(self.directory.disk().remove_dir_all(&path).map_err(cannot("remove", &path)));
        remove()?;
        if_present(self.rename(&self.path(WHOLE_SUFFIX), &path))?;
        remove().map(drop)
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<(), StorageError> {
        self.directory.disk().rename(from, to).map_err(cannot("rename", from))?;
        self.directory.sync()
    }
}

impl LogName {
    /// Whether the folder's name leaves room for what a move adds to it.
    pub fn is_short_enough_to_move(&self) -> bool {
        self.to_string().len() + GROWING_SUFFIX.len() <= MAX_FILE_NAME_BYTES
    }
}

impl LogDir {
    /// Finishes or drops the moves into this directory that the last process left. Call it before any log is opened.
    ///
    /// `working` are the node's directories that could be opened. Unless they are all that it has, a whole copy
    /// whose original is not found stays as it is: the original may be newer, and on the failed disk.
    pub fn settle_moves(&self, working: &[&LogDir], are_all: bool) -> Result<(), StorageError> {
        for folder in self.folders()? {
            let path = self.path().join(&folder);
            if let Some(name) =
                folder.strip_suffix(GROWING_SUFFIX).filter(|it| parse_folder_name(it).is_some())
            {
                self.drop_move(name)?;
            } else if let Some(name) = folder.strip_suffix(WHOLE_SUFFIX)
                && let Some((topic, index)) = parse_folder_name(name)
            {
                let topic_id = partition_metadata::find_topic_id(&self.directory, &path)?;
                let copy = StoredLog { topic: topic.to_owned(), index, topic_id };
                let listings: Vec<_> = working.iter().filter_map(|it| it.stored_logs().ok()).collect();
                if listings.iter().any(|logs| logs.contains(&copy)) {
                    self.drop_move(name)?;
                } else if are_all && listings.len() == working.len() {
                    Arrival::new(self, name.to_owned()).promote()?;
                    tracing::info!("Finished the interrupted move of {name} to {}", self.path().display());
                } else {
                    tracing::warn!(
                        "Not using {path:?} while a log directory that may have {name} is offline"
                    );
                }
            }
        }
        Ok(())
    }

    fn drop_move(&self, name: &str) -> Result<(), StorageError> {
        let path = self.path().display();
        tracing::warn!("Dropping the interrupted move of {name} to {path}. Ask for it again");
        Arrival::new(self, name.to_owned()).discard()
    }

    /// Durably replaces what the checkpoints know of a log from an earlier stay. Its snapshot has the rest.
    pub(crate) fn expect_log(&self, log: &Checkpoint) -> Result<(), StorageError> {
        self.checkpoints.lock().begin_at(&self.directory, log)
    }
}
