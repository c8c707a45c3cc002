//! What can go wrong with a log's files.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ottla_protocol::{Offset, TopicId};
use rustix::io::Errno;

use crate::disk;

/// A failure of storage. Unless one of the `is_` methods says otherwise, the disk is not to be trusted.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct StorageError(Arc<Cause>);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("cannot {action} {path:?}: {error}")]
    Io { action: &'static str, path: PathBuf, error: io::Error },
    #[error("cannot sync {path:?}: {error}; recent writes may be lost, so check the disk and mount it again")]
    Sync { path: PathBuf, error: io::Error },
    #[error(
        "{path:?} is damaged at position {position}: {reason}; offsets from {resume} on are still served, \
         so move consumers there, or stop the node and restore or remove the file"
    )]
    Damaged { path: PathBuf, position: u64, reason: Arc<str>, resume: Offset },
    #[error("{path:?} is missing; restore it, or restart the node to go on without its records")]
    Missing { path: PathBuf },
    #[error("the leader sent a bad batch for {path:?}: {reason}")]
    BadReplica { path: PathBuf, reason: String },
    #[error(
        "{path:?} belongs to the topic with id {found}, not {expected}; move it out of the log directory"
    )]
    OtherTopic { path: PathBuf, found: TopicId, expected: TopicId },
    /// Work in flight lost a race with a deletion or a truncation. It never leaves this crate.
    #[error("{path:?} has been removed")]
    Gone { path: PathBuf },
}

impl StorageError {
    /// The disk has no room. Nothing was lost, and the same call can succeed later.
    pub fn is_disk_full(&self) -> bool {
        self.io()
            .is_some_and(|error| matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
    }

    /// The data is bad, not the disk.
    pub fn is_damage(&self) -> bool {
        !matches!(*self.0, Cause::Io { .. } | Cause::Sync { .. })
    }

    /// Where the records go on after a damaged stretch.
    pub fn resume_offset(&self) -> Option<Offset> {
        match *self.0 {
            Cause::Damaged { resume, .. } => Some(resume),
            _ => None,
        }
    }

    /// Writes may be lost, and the log directory takes no more.
    pub(crate) fn is_failed_sync(&self) -> bool {
        matches!(*self.0, Cause::Sync { .. })
    }

    /// The disk or its mount has failed, so the log directory's other files are no better off.
    pub fn is_failed_disk(&self) -> bool {
        self.is_failed_sync() || self.io().is_some_and(disk::has_failed)
    }

    pub(crate) fn is_gone(&self) -> bool {
        matches!(*self.0, Cause::Gone { .. })
    }

    pub(crate) fn is_kind(&self, kind: ErrorKind) -> bool {
        self.io().is_some_and(|error| error.kind() == kind)
    }

    fn io(&self) -> Option<&io::Error> {
        match &*self.0 {
            Cause::Io { error, .. } => Some(error),
            _ => None,
        }
    }
}

impl From<Cause> for StorageError {
    fn from(cause: Cause) -> Self {
        Self(Arc::new(cause))
    }
}

fn is_out_of_descriptors(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE))
}

/// For `map_err`: says what was being done to which file.
pub(crate) fn cannot(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> StorageError {
    move |error| Cause::Io { action, path: path.to_owned(), error }.into()
}

/// For `map_err` on a sync. A folder is opened to be synced, and a failure of that loses no write.
pub(crate) fn cannot_sync(path: &Path) -> impl FnOnce(io::Error) -> StorageError {
    move |error| {
        if is_out_of_descriptors(&error) || error.kind() == ErrorKind::NotFound {
            return cannot("open", path)(error);
        }
        Cause::Sync { path: path.to_owned(), error }.into()
    }
}

/// Turns "no such file" into `None`.
pub(crate) fn if_present<T>(result: Result<T, StorageError>) -> Result<Option<T>, StorageError> {
    match result {
        Err(error) if error.is_kind(ErrorKind::NotFound) => Ok(None),
        result => result.map(Some),
    }
}
