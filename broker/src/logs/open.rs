//! Opens the log directories at a start. One whose disk has failed goes offline alone.

use std::path::PathBuf;
use std::sync::Arc;

use ottla_cluster::folders::Claim;
use ottla_storage::{FileCache, LogDir};

use super::Directory;
use super::directory::announce_offline;
use crate::node::NodeError;

/// The directories that work, and the paths of those that do not.
pub(crate) fn open(
    claim: &Claim,
    files: &Arc<FileCache>,
) -> Result<(Vec<Arc<Directory>>, Vec<PathBuf>), NodeError> {
    let (mut directories, mut unopened) = (Vec::new(), Vec::new());
    for (path, error) in &claim.failed_log_dirs {
        announce_offline(path, error);
        unopened.push(path.clone());
    }
    for (path, id) in &claim.log_dirs {
        match LogDir::open(files.clone(), path) {
            Err(error) if error.is_failed_disk() => {
                announce_offline(path, &error);
                unopened.push(path.clone());
            }
            logs => directories.push(Arc::new(Directory::new(*id, logs?))),
        }
    }
    settle_moves(&directories, unopened.is_empty())?;
    if directories.is_empty() { Err(NodeError::NoLogDirectory) } else { Ok((directories, unopened)) }
}

fn settle_moves(directories: &[Arc<Directory>], are_all: bool) -> Result<(), NodeError> {
    let working: Vec<_> = directories.iter().map(|directory| &directory.logs).collect();
    for directory in directories {
        match directory.logs.settle_moves(&working, are_all) {
            Err(error) if error.is_failed_disk() => directory.note_failure(&error),
            outcome => outcome?,
        }
    }
    Ok(())
}
