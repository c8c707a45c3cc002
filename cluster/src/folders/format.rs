//! Formatting: the only thing that starts a cluster.

use std::io;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use ottla_protocol::DirectoryId;
use ottla_storage::disk::Disk;

use super::voters::{FirstVoters, InitialQuorum};
use super::{FolderError, Identity, Lock, Survey, exists, lock};
use crate::image::ScramCredential;
use crate::quorum::Replica;
use crate::records::{FeatureLevel, Record};
use crate::settings::NodeSettings;
use crate::{features, quorum};

/// Kafka takes any text. The limit keeps every Metadata response encodable.
pub(super) const MAX_CLUSTER_ID_BYTES: usize = 1024;

/// The flags of `storage format`.
#[derive(Clone, Debug, Default)]
pub struct FormatOptions {
    pub cluster_id: String,
    pub ignore_formatted: bool,
    pub quorum: Option<InitialQuorum>,
    pub release_version: Option<String>,
    pub features: Vec<(String, i16)>,
    pub users: Vec<ScramCredential>,
}

/// Formats the folders that are not formatted yet, and returns them.
///
/// A crash leaves each folder formatted or not, and a second run with `ignore_formatted` finishes the work.
pub fn format(
    disk: &dyn Disk,
    settings: &NodeSettings,
    options: &FormatOptions,
    seed: u64,
) -> Result<Vec<PathBuf>, FolderError> {
    let records = first_records(options)?;
    let voters = FirstVoters::choose(settings, options.quorum.as_ref())?;
    let unformatted = plan(disk, settings, options)?.unformatted;
    let _locks = unformatted.iter().map(|dir| create_and_lock(disk, dir)).collect::<Result<Vec<_>, _>>()?;
    // Another process may have formatted a folder just before we locked it.
    let Survey { formatted, unformatted } = plan(disk, settings, options)?;
    for (dir, _) in &formatted {
        // A run that was killed may have written this folder's identity without making it durable.
        disk.sync_dir(dir).map_err(|error| FolderError::unwritable(dir, error))?;
    }

    let mut rng = Rng::with_seed(seed);
    let mut taken: Vec<_> = formatted.iter().map(|(_, identity)| identity.directory).collect();
    for &dir in &unformatted {
        let mut directory = unused_id(&mut rng, &taken);
        if dir == settings.metadata_dir {
            directory = voters.directory_of(settings.node_id).unwrap_or(directory);
            let owner =
                Replica { node: settings.node_id.0, directory: directory.0.into(), stamp: rng.u64(1..) };
            quorum::bootstrap(disk, dir, owner, voters.for_log_of(owner), records.clone())
                .map_err(|error| FolderError::unwritable(dir, error))?;
        }
        Identity { cluster_id: options.cluster_id.clone(), node: settings.node_id, directory }
            .write(disk, dir)?;
        taken.push(directory);
    }
    Ok(unformatted.into_iter().map(Path::to_owned).collect())
}

fn first_records(options: &FormatOptions) -> Result<Vec<Record>, FolderError> {
    let id = &options.cluster_id;
    if !(1..=MAX_CLUSTER_ID_BYTES).contains(&id.len()) || !Identity::can_hold(id) {
        return Err(FolderError::ClusterId(id.clone()));
    }
    let levels = features::initial_levels(options.release_version.as_deref(), &options.features)?
        .into_iter()
        .map(|(name, level)| Record::FeatureLevel(FeatureLevel { name: name.into(), level: level.into() }));
    let users = options.users.iter().cloned().map(Record::ScramCredential);
    Ok([Record::ClusterId(id.clone())].into_iter().chain(levels).chain(users).collect())
}

/// Finds the folders to format, and every reason not to.
fn plan<'a>(
    disk: &dyn Disk,
    settings: &'a NodeSettings,
    options: &FormatOptions,
) -> Result<Survey<'a>, FolderError> {
    let survey = Survey::take(disk, settings)?;
    let metadata_dir = &settings.metadata_dir;
    if let Some((path, identity)) = survey.formatted.first() {
        identity.check_cluster(path, &options.cluster_id)?;
        if !options.ignore_formatted {
            return Err(FolderError::AlreadyFormatted(path.into()));
        }
        // The metadata folder is formatted first, so no crash explains this. A new quorum would disown
        // the partitions in the other folders.
        if path != metadata_dir {
            return Err(FolderError::MetadataMissing(metadata_dir.clone()));
        }
    }
    for &dir in &survey.unformatted {
        if quorum::has_history(disk, dir).map_err(|error| FolderError::unreadable(dir, error))? {
            return Err(FolderError::IdentityMissing(dir.to_owned()));
        }
    }
    Ok(survey)
}

fn unused_id(rng: &mut Rng, taken: &[DirectoryId]) -> DirectoryId {
    loop {
        let id = DirectoryId::random(|| rng.u128(..));
        if !taken.contains(&id) {
            return id;
        }
    }
}

fn create_and_lock(disk: &dyn Disk, dir: &Path) -> Result<Lock, FolderError> {
    create_durably(disk, dir).map_err(|error| FolderError::unwritable(dir, error))?;
    lock(disk, dir)
}

/// Creates a folder and its parents, syncing each name before the next. A killed run can then leave only
/// the deepest one that exists unsynced.
fn create_durably(disk: &dyn Disk, dir: &Path) -> io::Result<()> {
    let Some(parent) = dir.parent() else { return Ok(()) };
    let holder = if parent.as_os_str().is_empty() { Path::new(".") } else { parent };
    if exists(disk, dir) {
        // We may be unable to sync a mount point's parent, but then we did not make the folder either.
        let _ = disk.sync_dir(holder);
        return Ok(());
    }
    create_durably(disk, parent)?;
    disk.create_dir_all(dir)?;
    disk.sync_dir(holder)
}
