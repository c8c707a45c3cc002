//! Linux's calls that send a file from the page cache. Other systems copy it through memory.

pub(crate) use imp::SENDS_FILES;
pub(super) use imp::{MORE_FOLLOWS, send_file};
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
    use std::io::{self, IoSliceMut};
    use std::os::fd::{AsFd, BorrowedFd};
    use std::sync::LazyLock;

    use rustix::io::{ReadWriteFlags, preadv2};
    use rustix::net::SendFlags;

    /// A log enters and leaves the page cache in long runs, so a few samples tell whether a slice is there.
    const SAMPLE_STEP_BYTES: usize = 256 << 10;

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
        let step = len.clamp(1, SAMPLE_STEP_BYTES);
        let mut samples = (step / 2..len).step_by(step).map(|within| position + within as u64);
        if !samples.all(|sample| is_cached(file, sample))
            && let Ok(nowhere) = &*NOWHERE
        {
            _ = send_file(nowhere.as_fd(), file, position, len);
        }
    }

    fn is_cached(file: BorrowedFd, position: u64) -> bool {
        preadv2(file, &mut [IoSliceMut::new(&mut [0])], position, ReadWriteFlags::NOWAIT) == Ok(1)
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
