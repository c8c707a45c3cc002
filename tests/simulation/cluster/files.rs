//! Reads a node's disk from outside, as an inspector would.

use std::path::{Path, PathBuf};

use ottla_protocol::DirectoryId;
use ottla_storage::disk::{Disk, FakeDisk};

pub(super) fn directory_id(disk: &FakeDisk, dir: &Path) -> uuid::Uuid {
    let identity = disk.read(&dir.join("meta.properties")).expect("the folder is formatted");
    let identity = String::from_utf8_lossy(&identity);
    let id =
        identity.lines().find_map(|line| line.strip_prefix("directory.id=")?.parse::<DirectoryId>().ok());
    id.expect("a formatted folder has an id").0
}

/// A replica's segments, one after the other.
pub(super) fn segments(disk: &FakeDisk, log_dirs: &[String], folder: &str) -> Vec<u8> {
    let folders = log_dirs.iter().map(|dir| Path::new(dir).join(folder));
    let files = folders.flat_map(|folder| list(disk, folder));
    let segments = files.filter(|file| file.extension().is_some_and(|extension| extension == "log"));
    segments.flat_map(|segment| disk.read(&segment)).collect::<Vec<_>>().concat()
}

fn list(disk: &FakeDisk, folder: PathBuf) -> impl Iterator<Item = PathBuf> + use<> {
    disk.list(&folder).unwrap_or_default().into_iter().map(move |entry| folder.join(entry.name))
}
