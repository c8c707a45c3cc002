//! The seam between Ottla and the file system, with a real and a simulated side.
//!
//! Nothing is durable until it is synced: a file's bytes by [`DiskFile::sync`], and its name by
//! [`Disk::sync_dir`] on the folder that holds it.

mod fake;
mod os;

use std::fmt::Debug;
use std::io::{self, IoSlice};
use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use ottla_protocol::Timestamp;
use rustix::io::Errno;

pub use fake::{Activity, FakeDisk};
pub use os::OsDisk;

/// A file system.
pub trait Disk: Send + Sync + Debug {
    /// Opens an existing file for reading and writing.
    fn open(&self, path: &Path) -> io::Result<Arc<dyn DiskFile>>;

    /// Creates a file, and fails if there is one already.
    fn create(&self, path: &Path) -> io::Result<Arc<dyn DiskFile>>;

    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    fn stat(&self, file: &Path) -> io::Result<FileInfo>;

    /// A folder's entries, sorted by name.
    fn list(&self, dir: &Path) -> io::Result<Vec<DirEntry>>;

    /// Creates a folder in an existing one, and fails if there is one already.
    fn create_dir(&self, dir: &Path) -> io::Result<()>;

    fn create_dir_all(&self, dir: &Path) -> io::Result<()>;

    /// Renames atomically, over any file at `to`.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;

    fn remove_file(&self, path: &Path) -> io::Result<()>;

    fn remove_dir_all(&self, dir: &Path) -> io::Result<()>;

    fn sync_dir(&self, dir: &Path) -> io::Result<()>;

    /// The volume that holds a folder, or `None` if this system cannot sync a whole volume.
    fn volume(&self, dir: &Path) -> io::Result<Option<Volume>>;

    /// Syncs every file and folder on the [`volume`](Self::volume) that holds `dir`.
    fn sync_volume(&self, dir: &Path) -> io::Result<()>;

    fn space(&self, dir: &Path) -> io::Result<Space>;

    /// Locks a file, creating it if need be, until the result is dropped. Fails with `WouldBlock` if
    /// another Ottla or a Kafka holds it.
    fn lock(&self, file: &Path) -> io::Result<Box<dyn Send + Sync>>;
}

/// An open file. It stays usable after it is renamed or removed.
pub trait DiskFile: Send + Sync + Debug {
    fn read_exact_at(&self, buffer: &mut [u8], position: u64) -> io::Result<()>;

    /// Writes the parts one after the other. A failure may leave some of their bytes written.
    fn write_all_at(&self, parts: &[IoSlice<'_>], position: u64) -> io::Result<()>;

    fn size(&self) -> io::Result<u64>;

    fn truncate(&self, len: u64) -> io::Result<()>;

    /// Sets blocks aside for bytes that are soon to be appended, where that makes writing cheaper. Neither
    /// the size nor the content changes, and it promises nothing.
    fn reserve(&self, _bytes: Range<u64>) {}

    /// Gives back what is set aside beyond the file's end.
    fn unreserve(&self) {}

    /// Makes the bytes and the size durable. After a failure the unsynced bytes may be lost although a
    /// second call succeeds, so never retry.
    fn sync(&self) -> io::Result<()>;

    /// Maps the whole file, which from then on must be neither shortened nor overwritten.
    fn map(&self) -> io::Result<Bytes>;

    /// The descriptor, for `sendfile`, if the file is a real one.
    fn descriptor(&self) -> Option<BorrowedFd<'_>>;
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DirEntry {
    pub name: String,
    pub is_dir: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileInfo {
    pub size: u64,
    pub modified: Timestamp,
}

/// Tells one mounted file system from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Volume(pub u64);

/// The size of a volume, and how much more of it this process may fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Space {
    pub total_bytes: u64,
    pub usable_bytes: u64,
}

/// Replaces a file durably. A crash leaves the old content or the new, and perhaps a `.tmp` file beside it.
pub fn replace_file(disk: &dyn Disk, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let temporary = temporary_path(path);
    let file = create_afresh(disk, &temporary)?;
    file.write_all_at(&[IoSlice::new(bytes)], 0)?;
    file.sync()?;
    disk.rename(&temporary, path)?;
    disk.sync_dir(parent(path))
}

/// Creates a file in place of any that a crash left behind.
pub(crate) fn create_afresh(disk: &dyn Disk, path: &Path) -> io::Result<Arc<dyn DiskFile>> {
    match disk.create(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            disk.remove_file(path)?;
            disk.create(path)
        }
        created => created,
    }
}

pub(crate) fn temporary_path(path: &Path) -> PathBuf {
    path.with_added_extension("tmp")
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Whether an error tells of a disk or a mount that has failed, not of one file or of a lack that may pass.
pub fn has_failed(error: &io::Error) -> bool {
    let errno = Errno::from_io_error(error);
    matches!(errno, Some(Errno::IO | Errno::ROFS | Errno::NXIO | Errno::NODEV | Errno::NOTDIR))
}
