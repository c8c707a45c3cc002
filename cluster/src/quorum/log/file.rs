//! Writing the metadata log's file: adding frames to it, and putting a new file in its place.

use std::io::{self, ErrorKind, IoSlice};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ottla_storage::disk::{Disk, DiskFile};
use prost::Message;

use super::contents::{Addition, Change, Contents};
use super::{FILE_NAME, MAGIC, frame};

pub(super) const DRAFT_NAME: &str = "metadata.log.tmp";

pub(super) struct LogFile {
    file: Arc<dyn DiskFile>,
    len: u64,
    synced_len: u64,
}

impl LogFile {
    pub(super) fn resume(disk: &dyn Disk, dir: &Path, len: u64, synced_len: u64) -> io::Result<Self> {
        Ok(Self { file: disk.open(&dir.join(FILE_NAME))?, len, synced_len })
    }

    pub(super) fn len(&self) -> u64 {
        self.len
    }

    pub(super) fn add(&mut self, change: Change) -> io::Result<()> {
        let must_sync = matches!(change, Change::Append(_));
        self.write_frame(&Addition { change: Some(change) }.encode_to_vec())?;
        if must_sync { self.sync() } else { Ok(()) }
    }

    fn write_frame(&mut self, body: &[u8]) -> io::Result<()> {
        let header = frame::header(self.len, self.synced_len, body);
        self.write(&[IoSlice::new(&header), IoSlice::new(body)])
    }

    fn write(&mut self, parts: &[IoSlice<'_>]) -> io::Result<()> {
        self.file.write_all_at(parts, self.len)?;
        self.len += parts.iter().map(|part| part.len() as u64).sum::<u64>();
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        self.file.sync()?;
        self.synced_len = self.len;
        Ok(())
    }
}

/// A whole and durable file that has not taken the log's place yet. Failing to write one harms nothing.
pub(super) struct Draft {
    file: LogFile,
    dir: PathBuf,
    commit: u64,
}

impl Draft {
    pub(super) fn write(disk: &dyn Disk, dir: &Path, contents: &Contents) -> io::Result<Self> {
        Self::discard(disk, dir)?;
        let mut file = LogFile { file: disk.create(&dir.join(DRAFT_NAME))?, len: 0, synced_len: 0 };
        file.write(&[IoSlice::new(MAGIC)])?;
        file.write_frame(&contents.encode_to_vec())?;
        file.sync()?;
        Ok(Self { file, dir: dir.to_owned(), commit: contents.hard_state.commit })
    }

    pub(super) fn discard(disk: &dyn Disk, dir: &Path) -> io::Result<()> {
        match disk.remove_file(&dir.join(DRAFT_NAME)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }

    pub(super) fn install(mut self, disk: &dyn Disk) -> io::Result<LogFile> {
        disk.rename(&self.dir.join(DRAFT_NAME), &self.dir.join(FILE_NAME))?;
        disk.sync_dir(&self.dir)?;
        // This tells the next start that the file's name is durable too.
        self.file.add(Change::Commit(self.commit))?;
        Ok(self.file)
    }
}
