//! Why a command fails.

use std::io;
use std::path::PathBuf;

use ottla_broker::NodeError;
use ottla_cluster::folders::FolderError;
use ottla_cluster::quorum::QuorumError;
use ottla_cluster::settings::SettingsError;

use crate::container::SECRETS_DIR;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("cannot read {path}: {cause}. Give the path of a properties file, such as server.properties")]
    SettingsFile { path: PathBuf, cause: io::Error },
    /// Without the file's name, in whose place a password may have been given.
    #[error(
        "cannot read the file that {name} names: {cause}. Put the password in a file in {SECRETS_DIR}, readable by \
         the container's user, and give that file's name"
    )]
    Secret { name: &'static str, cause: io::Error },
    #[error(
        "this node's data belongs to the cluster {found:?}, but CLUSTER_ID is {given:?}. Correct it, or mount \
         another volume"
    )]
    OtherCluster { found: String, given: String },
    /// Named by its position, since its text may hold a password.
    #[error("--override number {position} is not KEY=VALUE. Write it as in --override num.partitions=3")]
    Override { position: usize },
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error("cannot find the working directory: {0}. Change to a folder that exists")]
    WorkingDirectory(io::Error),
    #[error("there is no home folder to keep the data in. Choose a folder with --data-dir")]
    NoHome,
    #[error("{0:?} cannot hold the data. Choose a path that is not empty and has no comma with --data-dir")]
    DataDirName(String),
    #[error("{dir} holds other folders, such as {entry:?}. Choose an empty or new one with --data-dir")]
    DataDirInUse { dir: PathBuf, entry: String },
    #[error("cannot write the log to {path}: {cause}. Give --log-file a path that this user may write")]
    LogFile { path: PathBuf, cause: io::Error },
    #[error("--add-scram number {position} is not valid: {remedy}")]
    Scram { position: usize, remedy: &'static str },
    #[error(transparent)]
    Folder(#[from] FolderError),
    #[error(transparent)]
    Quorum(#[from] QuorumError),
    #[error("nothing was changed. Answer yes, or add --yes")]
    Unconfirmed,
    #[error(
        "each node of a cluster has its own {0}. Leave out that --override, and use --port or --data-dir"
    )]
    OwnSetting(String),
    #[error("cannot run the cluster's nodes: {0}. Check the limits on processes and open files")]
    DevProcess(io::Error),
    #[error("the cluster cannot go on, since a node has ended. Its lines above say why")]
    DevNodeEnded,
    #[error("the folders are not ready for a start. The report above says why")]
    Inspection,
    #[error("cannot write to standard output: {0}")]
    Output(io::Error),
    /// Whoever read the output has seen enough, which is no failure.
    #[error("standard output is closed")]
    ClosedPipe,
    /// The command has printed its errors itself.
    #[error("the command failed")]
    Reported,
    /// The command has printed what it found.
    #[error("a check has found something wrong")]
    Unhealthy,
    #[error("{0}")]
    Usage(String),
    #[error("cannot set up threads and signals: {0}. Check the limits on processes and open files")]
    Runtime(io::Error),
    #[error(transparent)]
    Client(#[from] ottla_client::Error),
    #[error(transparent)]
    Properties(#[from] ottla_security::SettingError),
    #[error(transparent)]
    Registry(#[from] ottla_registry::lookup::SourceError),
    #[error(transparent)]
    Node(#[from] NodeError),
}
