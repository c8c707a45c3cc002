//! Why a folder is refused, and what to do about it.

use std::io;
use std::path::{Path, PathBuf};

use ottla_protocol::NodeId;
use ottla_storage::disk;

use super::format::MAX_CLUSTER_ID_BYTES;
use super::identity::FORMAT_VERSION;
use crate::features::FeatureError;

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error(
        "{0} is not formatted. Run `ottla storage format --standalone -t $(ottla storage random-uuid) -c FILE` \
         with this node's settings file, or correct log.dirs"
    )]
    Unformatted(PathBuf),
    #[error(
        "{path} is not formatted, though this node's other folders are. If its volume is not mounted, mount \
         it. If it is new, run `ottla storage format` as before, with `--ignore-formatted -t {cluster_id}`"
    )]
    NewFolder { path: PathBuf, cluster_id: String },
    #[error(
        "{0} is not formatted, though this node's other folders are, and it is the one for the metadata log, \
         without which their topics are unknown. Mount or restore it, set metadata.log.dir to the folder that \
         holds __cluster_metadata-0, or empty every folder to start a new cluster"
    )]
    MetadataMissing(PathBuf),
    #[error(
        "{0} holds a metadata log but no meta.properties. Restore that file, or empty the folder to start a \
         new cluster"
    )]
    IdentityMissing(PathBuf),
    #[error("{0} is already formatted. Add --ignore-formatted to leave it as it is and format any others")]
    AlreadyFormatted(PathBuf),
    #[error("{0} is locked by another process. Stop that node, or give this one other folders in log.dirs")]
    Locked(PathBuf),
    #[error("cannot read {path}: {cause}. Check log.dirs, and that this user may read it")]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error(
        "cannot write to {path}: {cause}. Make the folder writable for this user, or name another in log.dirs"
    )]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error(
        "{0} was formatted by Apache Kafka, whose metadata Ottla does not read. Name an empty folder in \
         log.dirs, and copy the topics with a client such as MirrorMaker"
    )]
    WrittenByKafka(PathBuf),
    #[error(
        "{path} is in format version {found}, and this Ottla reads only version {FORMAT_VERSION}. Run the newer \
         Ottla that wrote it"
    )]
    NewerFormat { path: PathBuf, found: u32 },
    #[error("{file} has no valid {key}. Restore the file from a backup")]
    DamagedIdentity { file: PathBuf, key: &'static str },
    #[error(
        "{path} belongs to the cluster with id {found:?}, not {expected:?}. Give one cluster id to all of a \
         node's folders, or name another folder in log.dirs"
    )]
    OtherCluster { path: PathBuf, found: String, expected: String },
    #[error(
        "{path} belongs to node {found}, but node.id is {expected}. Correct node.id, or name another folder \
         in log.dirs"
    )]
    OtherNode { path: PathBuf, found: NodeId, expected: NodeId },
    #[error(
        "{0} and {1} have the same directory.id, so they are one folder or copies of one. Take one of them \
         out of log.dirs"
    )]
    SameDirectory(PathBuf, PathBuf),
    #[error(
        "{0:?} cannot be a cluster id, which has 1 to {MAX_CLUSTER_ID_BYTES} bytes and no space at its \
         end. `ottla storage random-uuid` makes one"
    )]
    ClusterId(String),
    #[error(transparent)]
    Feature(#[from] FeatureError),
    #[error(
        "controller.quorum.voters is not set, so the quorum is unknown. Give one of --standalone (for a \
         single node), --initial-controllers and --no-initial-controllers"
    )]
    NoQuorum,
    #[error(
        "controller.quorum.voters cannot be combined with --standalone or --initial-controllers. Leave out \
         the flag, or the setting"
    )]
    TwoQuorums,
    #[error("{0:?} in --initial-controllers is not of the form id@host:port:directory")]
    InitialController(String),
    #[error("the first voters must be at most {max}, with different ids of 0 or more. Correct their list")]
    Voters { max: usize },
    #[error(
        "this node would not find the quorum that it is to join. Set controller.quorum.bootstrap.servers"
    )]
    NothingToJoin,
    #[error(
        "this node cannot be a voter, since its process.roles lacks controller. Add that role, or format with \
         --no-initial-controllers"
    )]
    NotAController,
}

impl FolderError {
    pub(super) fn is_failed_disk(&self) -> bool {
        matches!(self, Self::Unreadable { cause, .. } | Self::Unwritable { cause, .. } if disk::has_failed(cause))
    }

    pub(super) fn unreadable(path: &Path, cause: io::Error) -> Self {
        Self::Unreadable { path: path.to_owned(), cause }
    }

    pub(super) fn unwritable(path: &Path, cause: io::Error) -> Self {
        Self::Unwritable { path: path.to_owned(), cause }
    }
}
