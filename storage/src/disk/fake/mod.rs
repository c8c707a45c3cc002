//! A disk in memory that fails as real ones do, repeatably from a seed.

mod tree;

use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, ErrorKind, IoSlice};
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use fastrand::Rng;
use ottla_protocol::Timestamp;
use parking_lot::{Mutex, MutexGuard};

use self::tree::{Dir, File, Inode, Node, Tree};
use super::{DirEntry, Disk, DiskFile, FileInfo, Space, Volume};

const DEFAULT_CAPACITY_BYTES: u64 = 1 << 40;

/// A simulated disk. Clones are the same disk.
#[derive(Clone)]
pub struct FakeDisk(Arc<Mutex<State>>);

/// What a [`FakeDisk`] was asked to do, for tests of cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    /// Calls of any kind.
    pub calls: u64,
    pub writes: u64,
    /// Syncs of files, of folders and of the volume.
    pub syncs: u64,
    /// Bytes read through open files.
    pub bytes_read: u64,
}

struct State {
    tree: Tree,
    rng: Rng,
    now: Timestamp,
    /// Counts restarts: handles and locks die with the process that held them.
    process: u64,
    locks: BTreeSet<Inode>,
    open_files: usize,
    capacity_bytes: Option<u64>,
    calls_until_crash: Option<u64>,
    fail_next_sync: bool,
    activity: Activity,
}

impl FakeDisk {
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State {
            tree: Tree::new(),
            rng: Rng::with_seed(seed),
            now: Timestamp(0),
            process: 0,
            locks: BTreeSet::new(),
            open_files: 0,
            capacity_bytes: None,
            calls_until_crash: None,
            fail_next_sync: false,
            activity: Activity::default(),
        })))
    }

    /// Ends the process as `kill -9` does: open files and locks are gone, and all that was written stays.
    pub fn kill(&self) {
        let mut state = self.0.lock();
        state.process += 1;
        state.locks.clear();
        state.calls_until_crash = None;
    }

    /// Ends the process, and loses or tears any part of what was not synced.
    pub fn power_cut(&self) {
        self.kill();
        let state = &mut *self.0.lock();
        state.fail_next_sync = false;
        state.tree.cut_power(&mut state.rng);
    }

    /// Makes everything durable, as the kernel does in its own time.
    pub fn write_back(&self) {
        self.0.lock().tree.sync_all();
    }

    /// Lets this many calls through and fails the rest, until the next [`kill`](Self::kill) or
    /// [`power_cut`](Self::power_cut). That places a crash in the middle of an operation.
    pub fn crash_after(&self, calls: u64) {
        self.0.lock().calls_until_crash = Some(calls);
    }

    /// Whether the last call that [`crash_after`](Self::crash_after) lets through has been made.
    pub fn has_crashed(&self) -> bool {
        self.0.lock().calls_until_crash == Some(0)
    }

    /// Fails the next sync before a power cut. As on Linux, later ones succeed without saving what that one lost.
    pub fn fail_next_sync(&self) {
        self.0.lock().fail_next_sync = true;
    }

    /// Leaves room for this many more bytes, or with `None` for plenty. A write beyond that is cut short.
    pub fn set_free_bytes(&self, free_bytes: Option<u64>) {
        let mut state = self.0.lock();
        state.capacity_bytes = free_bytes.map(|free| state.tree.used_bytes() + free);
    }

    /// Sets the time that written files are stamped with.
    pub fn set_time(&self, now: Timestamp) {
        self.0.lock().now = now;
    }

    /// What was done since the last call.
    pub fn take_activity(&self) -> Activity {
        std::mem::take(&mut self.0.lock().activity)
    }

    pub fn open_files(&self) -> usize {
        self.0.lock().open_files
    }

    fn call(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.0.lock();
        state.activity.calls += 1;
        if let Some(calls) = &mut state.calls_until_crash {
            *calls = calls.checked_sub(1).ok_or_else(crashed)?;
        }
        Ok(state)
    }

    fn handle(&self, state: &mut State, inode: Inode) -> Arc<dyn DiskFile> {
        state.open_files += 1;
        Arc::new(FakeFile { disk: self.clone(), inode, process: state.process })
    }
}

impl State {
    fn begin_sync(&mut self) -> io::Result<()> {
        self.activity.syncs += 1;
        if std::mem::take(&mut self.fail_next_sync) { Err(rustix::io::Errno::IO.into()) } else { Ok(()) }
    }

    fn create(&mut self, path: &Path) -> io::Result<Inode> {
        let inode = self.tree.insert(path, Node::File(File::default()))?;
        self.tree.file(inode)?.modified = self.now;
        Ok(inode)
    }

    fn free_bytes(&self) -> Option<u64> {
        self.capacity_bytes.map(|capacity| capacity.saturating_sub(self.tree.used_bytes()))
    }
}

fn crashed() -> io::Error {
    io::Error::other("the simulated process has crashed")
}

impl fmt::Debug for FakeDisk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("FakeDisk")
    }
}

impl Disk for FakeDisk {
    fn open(&self, path: &Path) -> io::Result<Arc<dyn DiskFile>> {
        let mut state = self.call()?;
        let inode = state.tree.find(path)?;
        state.tree.file(inode)?;
        Ok(self.handle(&mut state, inode))
    }

    fn create(&self, path: &Path) -> io::Result<Arc<dyn DiskFile>> {
        let mut state = self.call()?;
        let inode = state.create(path)?;
        Ok(self.handle(&mut state, inode))
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        Ok(self.call()?.tree.file_at(path)?.bytes.clone())
    }

    fn stat(&self, file: &Path) -> io::Result<FileInfo> {
        let mut state = self.call()?;
        let file = state.tree.file_at(file)?;
        Ok(FileInfo { size: file.bytes.len() as u64, modified: file.modified })
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<DirEntry>> {
        let mut state = self.call()?;
        let entries = state.tree.dir_at(dir)?.entries.clone();
        Ok(entries
            .into_iter()
            .map(|(name, inode)| DirEntry { name, is_dir: state.tree.is_dir(inode) })
            .collect())
    }

    fn create_dir(&self, dir: &Path) -> io::Result<()> {
        self.call()?.tree.insert(dir, Node::Dir(Dir::default())).map(drop)
    }

    fn create_dir_all(&self, dir: &Path) -> io::Result<()> {
        let mut state = self.call()?;
        let missing: Vec<_> = dir.ancestors().take_while(|path| state.tree.find(path).is_err()).collect();
        for path in missing.into_iter().rev() {
            state.tree.insert(path, Node::Dir(Dir::default()))?;
        }
        state.tree.dir_at(dir).map(drop)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.call()?.tree.rename(from, to)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        let mut state = self.call()?;
        state.tree.file_at(path)?;
        state.tree.remove(path)
    }

    fn remove_dir_all(&self, dir: &Path) -> io::Result<()> {
        let mut state = self.call()?;
        // The entries go one by one, so a power cut may bring the folder back with only some of them.
        let removed = state.tree.dir_at(dir)?;
        for name in removed.entries.clone().into_keys() {
            removed.change(vec![(name, None)]);
        }
        state.tree.remove(dir)
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        let mut state = self.call()?;
        state.tree.dir_at(dir)?;
        state.begin_sync()?;
        state.tree.dir_at(dir).map(Dir::sync)
    }

    fn volume(&self, dir: &Path) -> io::Result<Option<Volume>> {
        self.call()?.tree.dir_at(dir).map(|_| Some(Volume(0)))
    }

    fn sync_volume(&self, dir: &Path) -> io::Result<()> {
        let mut state = self.call()?;
        state.tree.dir_at(dir)?;
        let outcome = state.begin_sync();
        match outcome {
            Ok(()) => state.tree.sync_all(),
            Err(_) => state.tree.fail_sync_all(),
        }
        outcome
    }

    fn space(&self, dir: &Path) -> io::Result<Space> {
        let state = self.call()?;
        state.tree.find(dir)?;
        let total_bytes = state.capacity_bytes.unwrap_or(DEFAULT_CAPACITY_BYTES);
        Ok(Space { total_bytes, usable_bytes: total_bytes.saturating_sub(state.tree.used_bytes()) })
    }

    fn lock(&self, file: &Path) -> io::Result<Box<dyn Send + Sync>> {
        let mut state = self.call()?;
        let inode = state.tree.find(file).or_else(|_| state.create(file))?;
        if !state.locks.insert(inode) {
            return Err(ErrorKind::WouldBlock.into());
        }
        Ok(Box::new(FakeLock { disk: self.clone(), inode, process: state.process }))
    }
}

struct FakeLock {
    disk: FakeDisk,
    inode: Inode,
    process: u64,
}

impl Drop for FakeLock {
    fn drop(&mut self) {
        let mut state = self.disk.0.lock();
        if state.process == self.process {
            state.locks.remove(&self.inode);
        }
    }
}

#[derive(Debug)]
struct FakeFile {
    disk: FakeDisk,
    inode: Inode,
    process: u64,
}

impl FakeFile {
    fn call(&self) -> io::Result<MutexGuard<'_, State>> {
        let state = self.disk.call()?;
        if state.process == self.process { Ok(state) } else { Err(crashed()) }
    }
}

impl Drop for FakeFile {
    fn drop(&mut self) {
        self.disk.0.lock().open_files -= 1;
    }
}

impl DiskFile for FakeFile {
    fn read_exact_at(&self, buffer: &mut [u8], position: u64) -> io::Result<()> {
        let mut state = self.call()?;
        state.activity.bytes_read += buffer.len() as u64;
        let rest = state.tree.file(self.inode)?.bytes.get(position as usize..).unwrap_or_default();
        buffer.copy_from_slice(rest.get(..buffer.len()).ok_or(ErrorKind::UnexpectedEof)?);
        Ok(())
    }

    fn write_all_at(&self, parts: &[IoSlice<'_>], position: u64) -> io::Result<()> {
        let mut state = self.call()?;
        state.activity.writes += 1;
        let bytes = parts.iter().map(|part| &**part).collect::<Vec<_>>().concat();
        let fitting = state.free_bytes().map_or(bytes.len(), |free| bytes.len().min(free as usize));
        let now = state.now;
        let file = state.tree.file(self.inode)?;
        file.write(&bytes[..fitting], position as usize);
        file.modified = now;
        if fitting == bytes.len() { Ok(()) } else { Err(rustix::io::Errno::NOSPC.into()) }
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.call()?.tree.file(self.inode)?.bytes.len() as u64)
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        self.call()?.tree.file(self.inode).map(|file| file.truncate(len as usize))
    }

    fn sync(&self) -> io::Result<()> {
        let mut state = self.call()?;
        let outcome = state.begin_sync();
        let file = state.tree.file(self.inode)?;
        match outcome {
            Ok(()) => file.sync(),
            Err(_) => file.fail_sync(),
        }
        outcome
    }

    fn map(&self) -> io::Result<Bytes> {
        Ok(Bytes::copy_from_slice(&self.call()?.tree.file(self.inode)?.bytes))
    }

    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        None
    }
}
