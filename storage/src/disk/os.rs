//! The operating system's files.

#![allow(clippy::disallowed_methods, reason = "this is the real side of the disk seam")]

use std::fs::{self, File, OpenOptions};
use std::io::{self, IoSlice};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use memmap2::Mmap;
use ottla_protocol::Timestamp;
use rustix::fs::FlockOperation::NonBlockingLockExclusive;
use rustix::io::Errno;

use super::{DirEntry, Disk, DiskFile, FileInfo, Space, Volume};

/// The real file system.
#[derive(Clone, Copy, Debug, Default)]
pub struct OsDisk;

impl Disk for OsDisk {
    fn open(&self, path: &Path) -> io::Result<Arc<dyn DiskFile>> {
        Ok(Arc::new(OsFile(OpenOptions::new().read(true).write(true).open(path)?)))
    }

    fn create(&self, path: &Path) -> io::Result<Arc<dyn DiskFile>> {
        Ok(Arc::new(OsFile(OpenOptions::new().read(true).write(true).create_new(true).open(path)?)))
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        fs::read(path)
    }

    fn stat(&self, file: &Path) -> io::Result<FileInfo> {
        let metadata = fs::metadata(file)?;
        let millis = metadata.mtime().saturating_mul(1000).saturating_add(metadata.mtime_nsec() / 1_000_000);
        Ok(FileInfo { size: metadata.len(), modified: Timestamp(millis) })
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<DirEntry>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(dir)? {
            let entry = entry?;
            let kind = entry.file_type()?;
            // Operators move a large partition to another volume and leave a link.
            let is_dir = kind.is_dir() || kind.is_symlink() && entry.path().is_dir();
            entries.push(DirEntry { name: entry.file_name().to_string_lossy().into_owned(), is_dir });
        }
        entries.sort_unstable();
        Ok(entries)
    }

    fn create_dir(&self, dir: &Path) -> io::Result<()> {
        fs::create_dir(dir)
    }

    fn create_dir_all(&self, dir: &Path) -> io::Result<()> {
        fs::create_dir_all(dir)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn remove_dir_all(&self, dir: &Path) -> io::Result<()> {
        fs::remove_dir_all(dir)
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        File::open(dir)?.sync_all()
    }

    fn volume(&self, dir: &Path) -> io::Result<Option<Volume>> {
        let device = fs::metadata(dir)?.dev();
        Ok(syncfs::reports_errors().then_some(Volume(device)))
    }

    fn sync_volume(&self, dir: &Path) -> io::Result<()> {
        syncfs::run(&File::open(dir)?)
    }

    fn space(&self, dir: &Path) -> io::Result<Space> {
        let volume = rustix::fs::statvfs(dir)?;
        Ok(Space {
            total_bytes: volume.f_blocks.saturating_mul(volume.f_frsize),
            usable_bytes: volume.f_bavail.saturating_mul(volume.f_frsize),
        })
    }

    fn lock(&self, file: &Path) -> io::Result<Box<dyn Send + Sync>> {
        let file = OpenOptions::new().write(true).create(true).truncate(false).open(file)?;
        // Java takes record locks, which on Linux neither see `flock` nor exclude their own process.
        #[cfg(target_os = "linux")]
        rustix::fs::fcntl_lock(&file, NonBlockingLockExclusive).map_err(lock_error)?;
        rustix::fs::flock(&file, NonBlockingLockExclusive).map_err(lock_error)?;
        Ok(Box::new(file))
    }
}

#[cfg(target_os = "linux")]
mod syncfs {
    use std::fs::File;
    use std::io;
    use std::sync::LazyLock;

    /// Before Linux 5.8, `syncfs` succeeds whatever became of the writes.
    pub(super) fn reports_errors() -> bool {
        static ANSWER: LazyLock<bool> = LazyLock::new(|| {
            let release = rustix::system::uname().release().to_string_lossy().into_owned();
            let mut numbers = release.split(['.', '-']).map(|number| number.parse().unwrap_or(0));
            (numbers.next(), numbers.next()) >= (Some(5), Some(8))
        });
        *ANSWER
    }

    pub(super) fn run(dir: &File) -> io::Result<()> {
        Ok(rustix::fs::syncfs(dir)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod syncfs {
    use std::fs::File;
    use std::io;

    pub(super) fn reports_errors() -> bool {
        false
    }

    pub(super) fn run(_: &File) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

fn lock_error(errno: Errno) -> io::Error {
    // POSIX lets a held record lock be reported as either.
    if errno == Errno::ACCESS { Errno::WOULDBLOCK.into() } else { errno.into() }
}

#[derive(Debug)]
struct OsFile(File);

impl DiskFile for OsFile {
    fn read_exact_at(&self, buffer: &mut [u8], position: u64) -> io::Result<()> {
        self.0.read_exact_at(buffer, position)
    }

    fn write_all_at(&self, parts: &[IoSlice<'_>], mut position: u64) -> io::Result<()> {
        let mut written = rustix::io::retry_on_intr(|| rustix::io::pwritev(&self.0, parts, position))?;
        // Only a short write leaves anything to do here, and the next call then tells its cause.
        for part in parts {
            let done = written.min(part.len());
            self.0.write_all_at(&part[done..], position + done as u64)?;
            written -= done;
            position += part.len() as u64;
        }
        Ok(())
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        self.0.set_len(len)
    }

    /// Otherwise ext4 books each block by itself, which is a third of a large write. Other file systems have
    /// no need of this, and Btrfs would stop compressing the file.
    #[cfg(target_os = "linux")]
    fn reserve(&self, bytes: std::ops::Range<u64>) {
        const EXT4: u32 = 0xEF53;
        // Many logs may ask at once, and must not be what fills the volume.
        let is_roomy = |volume: &rustix::fs::StatFs| volume.f_bavail >= volume.f_blocks / 5;
        if rustix::fs::fstatfs(&self.0).is_ok_and(|volume| volume.f_type as u32 == EXT4 && is_roomy(&volume))
        {
            let keep_size = rustix::fs::FallocateFlags::KEEP_SIZE;
            _ = rustix::fs::fallocate(&self.0, keep_size, bytes.start, bytes.end - bytes.start);
        }
    }

    #[cfg(target_os = "linux")]
    fn unreserve(&self) {
        _ = self.size().and_then(|size| self.truncate(size));
    }

    fn sync(&self) -> io::Result<()> {
        self.0.sync_data()
    }

    #[allow(unsafe_code, reason = "there is no safe way to map a file")]
    fn map(&self) -> io::Result<Bytes> {
        // SAFETY: the mapping is read-only, a mapped file is only ever replaced by rename, and the lock
        // file keeps other brokers out of the folder.
        let mapping = unsafe { Mmap::map(&self.0) }?;
        Ok(Bytes::from_owner(mapping))
    }

    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        Some(self.0.as_fd())
    }
}
