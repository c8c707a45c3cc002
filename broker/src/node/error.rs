//! Why a node cannot start or go on.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use kafka_protocol::ResponseError;
use ottla_cluster::folders::FolderError;
use ottla_cluster::quorum::QuorumError;
use ottla_cluster::settings::SettingsError;
use ottla_security::SettingError;
use ottla_storage::StorageError;

#[derive(Debug, thiserror::Error)]
pub enum NodeError {
    #[error("{origin}: {key}: cannot listen on {listener}: {cause}. {}", listen_remedy(.cause))]
    Listen { origin: String, key: &'static str, listener: String, cause: io::Error },
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Security(#[from] SettingError),
    #[error(transparent)]
    Folder(#[from] FolderError),
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error(transparent)]
    Quorum(#[from] QuorumError),
    #[error(
        "partition {partition} is stored in both {} and {}. Move the copy that is not wanted out of log.dirs",
        .first.display(), .second.display()
    )]
    TwoCopies { partition: String, first: PathBuf, second: PathBuf },
    #[error("the controller rejects this broker: {}", rejection(*.0))]
    Rejected(ResponseError),
    #[error("every log directory is offline. Repair the disk, and start the node again")]
    NoLogDirectory,
    #[error("the logs in {} could not be synced, so the next start will check them", .0.display())]
    UncleanStop(PathBuf),
    #[error("cannot start the node's threads: {0}. Raise the limits on processes and open files")]
    Threads(io::Error),
}

fn listen_remedy(cause: &io::Error) -> &'static str {
    match cause.kind() {
        ErrorKind::AddrInUse => "Stop the program that has the port, or choose another port",
        ErrorKind::PermissionDenied => "Choose a port above 1023",
        _ => "Name an address of this machine, or leave the host empty for all of them",
    }
}

fn rejection(error: ResponseError) -> String {
    match error {
        ResponseError::StaleBrokerEpoch => {
            "another process has taken its node.id. Give each an id of its own"
        }
        ResponseError::BrokerIdNotRegistered => "it was unregistered. Start it again if it should rejoin",
        ResponseError::InconsistentClusterId => {
            "it was formatted for another cluster. Check the voters' addresses"
        }
        ResponseError::UnsupportedVersion => "it cannot run the cluster's feature levels. Upgrade Ottla here",
        other => return other.to_string(),
    }
    .to_owned()
}
