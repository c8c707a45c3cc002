//! A node's folders: formatting them, reporting on them, and claiming them for one process.
//!
//! A folder is formatted once it has a `meta.properties`, which is written last and never changes. Every
//! folder is read and checked before any is written to, so one that is refused stays as it was.

mod error;
mod format;
mod identity;
mod inspect;
#[cfg(test)]
mod tests;
mod voters;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use ottla_protocol::{DirectoryId, NodeId};
use ottla_storage::disk::Disk;

pub use self::error::FolderError;
pub use self::format::{FormatOptions, format};
use self::identity::Identity;
pub use self::inspect::{Inspection, inspect};
pub use self::voters::InitialQuorum;
use crate::settings::NodeSettings;

/// Kafka's name for it, so that each keeps the other out.
const LOCK_FILE: &str = ".lock";
const PROBE_FILE: &str = ".probe";

type Lock = Box<dyn Send + Sync>;

/// The right to use a node's folders, for as long as this lives.
pub struct Claim {
    pub cluster_id: String,
    /// In the order of `log.dirs`.
    pub log_dirs: Vec<(PathBuf, DirectoryId)>,
    /// The rest of `log.dirs`, whose disks have failed.
    pub failed_log_dirs: Vec<(PathBuf, FolderError)>,
    pub(crate) metadata_dir_id: DirectoryId,
    _locks: Vec<Lock>,
}

/// Checks that every folder belongs to this node and to one cluster, and locks it.
///
/// A log directory whose disk has failed is left out, unless the metadata log is in it.
pub fn claim(disk: &dyn Disk, settings: &NodeSettings) -> Result<Claim, FolderError> {
    let (mut survey, mut failed) = (Survey::default(), Vec::new());
    let mut leave_out = |path: &Path, error: FolderError| {
        if !error.is_failed_disk() || path == settings.metadata_dir {
            return Err(error);
        }
        failed.push((path.to_owned(), error));
        Ok(())
    };
    for path in paths(settings) {
        survey.visit(disk, path, settings.node_id).or_else(|error| leave_out(path, error))?;
    }
    let Survey { formatted, unformatted } = survey;
    if let Some(&path) = unformatted.first() {
        return Err(match formatted.first() {
            None => FolderError::Unformatted(path.to_owned()),
            Some(_) if path == settings.metadata_dir => FolderError::MetadataMissing(path.to_owned()),
            Some((_, known)) => {
                FolderError::NewFolder { path: path.to_owned(), cluster_id: known.cluster_id.clone() }
            }
        });
    }
    let mut locks = Vec::new();
    for (path, _) in &formatted {
        lock(disk, path).map(|lock| locks.push(lock)).or_else(|error| leave_out(path, error))?;
    }
    let working = settings.log_dirs.iter().filter(|dir| failed.iter().all(|(path, _)| path != *dir));
    let identity_of = |dir: &Path| {
        &formatted.iter().find(|(path, _)| *path == dir).expect("the survey covers every folder").1
    };
    let metadata = identity_of(&settings.metadata_dir);
    Ok(Claim {
        cluster_id: metadata.cluster_id.clone(),
        log_dirs: working.map(|dir| (dir.clone(), identity_of(dir).directory)).collect(),
        failed_log_dirs: failed,
        metadata_dir_id: metadata.directory,
        _locks: locks,
    })
}

/// Each of a node's folders once, the one for metadata first.
fn paths(settings: &NodeSettings) -> impl Iterator<Item = &Path> {
    let others = settings.log_dirs.iter().filter(|dir| **dir != settings.metadata_dir);
    [&settings.metadata_dir].into_iter().chain(others).map(PathBuf::as_path)
}

/// A folder that cannot be listed counts as existing: using it then tells the cause.
fn exists(disk: &dyn Disk, dir: &Path) -> bool {
    !disk.list(dir).is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

/// What a node's folders say of themselves. The formatted ones agree with each other and with the settings.
#[derive(Default)]
struct Survey<'a> {
    formatted: Vec<(&'a Path, Identity)>,
    unformatted: Vec<&'a Path>,
}

impl<'a> Survey<'a> {
    fn take(disk: &dyn Disk, settings: &'a NodeSettings) -> Result<Self, FolderError> {
        let mut survey = Self::default();
        paths(settings).try_for_each(|path| survey.visit(disk, path, settings.node_id))?;
        Ok(survey)
    }

    fn visit(&mut self, disk: &dyn Disk, path: &'a Path, node: NodeId) -> Result<(), FolderError> {
        let Some(identity) = Identity::read(disk, path)? else {
            self.unformatted.push(path);
            return Ok(());
        };
        if identity.node != node {
            return Err(FolderError::OtherNode { path: path.into(), found: identity.node, expected: node });
        }
        for (earlier_path, earlier) in &self.formatted {
            identity.check_cluster(path, &earlier.cluster_id)?;
            if identity.directory == earlier.directory {
                return Err(FolderError::SameDirectory(earlier_path.into(), path.into()));
            }
        }
        self.formatted.push((path, identity));
        Ok(())
    }
}

fn lock(disk: &dyn Disk, dir: &Path) -> Result<Lock, FolderError> {
    let lock = disk.lock(&dir.join(LOCK_FILE)).map_err(|error| match error.kind() {
        ErrorKind::WouldBlock => FolderError::Locked(dir.to_owned()),
        _ => FolderError::unwritable(dir, error),
    })?;
    probe(disk, dir).map_err(|error| FolderError::unwritable(dir, error))?;
    Ok(lock)
}

/// An old lock file can be writable in a folder that is not, which would show only at the first new topic.
fn probe(disk: &dyn Disk, dir: &Path) -> io::Result<()> {
    let path = dir.join(PROBE_FILE);
    match disk.create(&path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => disk.remove_file(&path),
    }
}
