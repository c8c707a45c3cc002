//! Linux's calls that send a file from the page cache. Other systems copy it through memory.

pub(super) use imp::{MORE_FOLLOWS, SENDS_FILES, send_file};
use ottla_storage::FileSlice;

/// Waits until a slice is in the page cache, since `sendfile` cannot say that it would wait for the disk.
///
/// A failure is left for the send to meet.
pub(crate) fn warm(slice: &FileSlice) {
    if let Some(file) = slice.file.descriptor() {
        imp::warm(file, slice.position, slice.len);
    }
}

#[cfg(target_os = "linux")]
mod imp {
    use std::fs::{File, OpenOptions};
    use std::io;
    use std::os::fd::{AsFd, BorrowedFd};
    use std::sync::LazyLock;

    use rustix::net::SendFlags;

    pub(crate) const SENDS_FILES: bool = true;
    pub(crate) const MORE_FOLLOWS: SendFlags = SendFlags::MORE;

    pub(crate) fn send_file(
        to: BorrowedFd,
        file: BorrowedFd,
        mut position: u64,
        len: usize,
    ) -> io::Result<usize> {
        Ok(rustix::fs::sendfile(to, file, Some(&mut position), len)?)
    }

    pub(super) fn warm(file: BorrowedFd, position: u64, len: usize) {
        static NOWHERE: LazyLock<io::Result<File>> =
            LazyLock::new(|| OpenOptions::new().write(true).open("/dev/null"));
        if let Ok(nowhere) = &*NOWHERE {
            _ = send_file(nowhere.as_fd(), file, position, len);
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod imp {
    use std::io;
    use std::os::fd::BorrowedFd;

    use rustix::net::SendFlags;

    pub(crate) const SENDS_FILES: bool = false;
    pub(crate) const MORE_FOLLOWS: SendFlags = SendFlags::empty();

    pub(crate) fn send_file(_: BorrowedFd, _: BorrowedFd, _: u64, _: usize) -> io::Result<usize> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn warm(_: BorrowedFd, _: u64, _: usize) {}
}
