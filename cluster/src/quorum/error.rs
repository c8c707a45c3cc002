//! Why a node cannot take part in its quorum. Each of these stops it.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::log::Damage;
use crate::image::ReplayError;
use crate::records::RecordError;

#[derive(Debug, thiserror::Error)]
pub enum QuorumError {
    #[error(
        "the metadata log {0} is missing. Set metadata.log.dir to the folder that holds __cluster_metadata-0 \
         (by default the first of log.dirs), restore it from a backup, or empty every folder and format again"
    )]
    Missing(PathBuf),
    #[error("cannot read the metadata log {path}: {cause}. Check the disk, and that this user may read it")]
    Read { path: PathBuf, cause: io::Error },
    #[error(
        "cannot write the metadata log {path}: {cause}. Check the disk's space, health and permissions, then \
         start the node again"
    )]
    Write { path: PathBuf, cause: io::Error },
    #[error(
        "the metadata log {path} is damaged or too new: {damage}. Restore it from a backup, or run the version \
         of Ottla that wrote it"
    )]
    Damaged { path: PathBuf, damage: Damage },
    #[error(
        "cannot apply entry {index} of the metadata log {path}: {cause}. Run the version of Ottla that wrote \
         it, or restore it from a backup"
    )]
    Entry { path: PathBuf, index: u64, cause: EntryError },
    #[error(
        "the metadata log {0} was written for another cluster, node or folder than the meta.properties \
         above it. Restore the two from the same backup"
    )]
    Misplaced(PathBuf),
    #[error("only a controller can be a voter. Add controller to process.roles, or choose another node")]
    NotAController,
    #[error("the metadata log {0} has nothing of a quorum, since it never joined one. Choose another node")]
    NeverJoined(PathBuf),
}

impl QuorumError {
    pub(super) fn reading(path: &Path, cause: io::Error) -> Self {
        match cause.kind() {
            ErrorKind::NotFound => Self::Missing(path.to_owned()),
            _ => Self::Read { path: path.to_owned(), cause },
        }
    }
}

/// What is wrong with an entry or snapshot whose checksum is right.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum EntryError {
    #[error(transparent)]
    Record(#[from] RecordError),
    #[error(transparent)]
    Replay(#[from] ReplayError),
}
