//! The metadata log: one Raft node's snapshot, entries and hard state, in one file.
//!
//! The file starts with a frame that holds all three, and each change adds a frame. Trimming writes a new
//! file around a newer snapshot and renames it over the old one. So no crash leaves two files that
//! disagree, and a step of Raft costs one write and one fsync.

mod contents;
mod file;
mod frame;
mod recover;
#[cfg(test)]
mod tests;

use std::io::{self, ErrorKind};
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use ottla_storage::disk::Disk;
use tracing::warn;

use self::contents::{Append, Change};
pub(crate) use self::contents::{Contents, Entry, HardState, Snapshot, follow_on, is_countable};
use self::file::{DRAFT_NAME, Draft, LogFile};
pub use self::recover::Damage;
use self::recover::{Recovered, recover};
use super::QuorumError;
use super::membership::{Membership, Replica};
use crate::records::{self, Record};

const FOLDER_NAME: &str = "__cluster_metadata-0";
const FILE_NAME: &str = "metadata.log";
const MAGIC: &[u8] = b"OTTLAML1";

/// Raft takes index 0 and term 0 to mean "none".
const FIRST_INDEX: u64 = 1;
const FIRST_TERM: u64 = 1;

/// This much replays in a few milliseconds, so less is not worth a snapshot's two fsyncs.
const MIN_BYTES_BETWEEN_SNAPSHOTS: u64 = 256 << 10;

/// Writes the log of a new node in `metadata_dir`, in place of any that an interrupted format left.
pub(crate) fn bootstrap(
    disk: &dyn Disk,
    metadata_dir: &Path,
    owner: Replica,
    membership: Membership,
    records: Vec<Record>,
) -> io::Result<()> {
    let records = records::encode(records).into();
    let contents = Contents {
        owner,
        was_formatted_as_voter: membership.seats(owner),
        snapshot: Snapshot { index: FIRST_INDEX, term: FIRST_TERM, membership, records },
        hard_state: HardState { term: FIRST_TERM, vote: None, commit: FIRST_INDEX },
        entries: Vec::new(),
    };
    let dir = metadata_dir.join(FOLDER_NAME);
    disk.create_dir_all(&dir)?;
    Draft::write(disk, &dir, &contents)?.install(disk)?;
    disk.sync_dir(metadata_dir)
}

/// Whether `metadata_dir` holds more of a metadata log, ours or Kafka's, than [`bootstrap`] writes.
pub(crate) fn has_history(disk: &dyn Disk, metadata_dir: &Path) -> io::Result<bool> {
    let dir = metadata_dir.join(FOLDER_NAME);
    let mut files = match disk.list(&dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        listed => listed?,
    };
    files.retain(|file| file.name != DRAFT_NAME);
    match files.as_slice() {
        [] => Ok(false),
        [file] if file.name == FILE_NAME => {
            let recovered = recover(&disk.read(&dir.join(FILE_NAME))?.into());
            Ok(!recovered.is_ok_and(|log| log.contents.hard_state.term == FIRST_TERM))
        }
        _ => Ok(true),
    }
}

/// What the log in `metadata_dir` holds, without mending a torn end.
pub(super) fn read(disk: &dyn Disk, metadata_dir: &Path) -> Result<Contents, QuorumError> {
    let path = metadata_dir.join(FOLDER_NAME).join(FILE_NAME);
    let bytes = Bytes::from(disk.read(&path).map_err(|cause| QuorumError::reading(&path, cause))?);
    recover(&bytes).map(|log| log.contents).map_err(|damage| QuorumError::Damaged { path, damage })
}

pub(super) struct MetadataLog {
    disk: Arc<dyn Disk>,
    dir: PathBuf,
    contents: Contents,
    /// `None` after a failed write, which is never retried: a second fsync would falsely report success.
    file: Option<LogFile>,
    /// The file's length after the last snapshot, or attempt at one.
    trimmed_len: u64,
}

impl MetadataLog {
    /// Reads the log. All that it returns is durable, the commit index aside.
    pub(super) fn open(disk: Arc<dyn Disk>, metadata_dir: &Path) -> Result<Self, QuorumError> {
        let dir = metadata_dir.join(FOLDER_NAME);
        let path = dir.join(FILE_NAME);
        let bytes = Bytes::from(disk.read(&path).map_err(|cause| QuorumError::reading(&path, cause))?);
        let Recovered { contents, base_len, intact_len, synced_len } =
            recover(&bytes).map_err(|damage| QuorumError::Damaged { path: path.clone(), damage })?;
        let torn_bytes = bytes.len() - intact_len;
        if torn_bytes > 0 {
            warn!(
                "Cutting {torn_bytes} bytes that a crash tore from {}, at byte {intact_len}",
                path.display()
            );
        }
        let file = match synced_len {
            Some(synced_len) if torn_bytes == 0 => {
                LogFile::resume(&*disk, &dir, intact_len as u64, synced_len)
            }
            // What we read may be only in the page cache, and after a failed fsync no other would save it.
            _ => Draft::write(&*disk, &dir, &contents).and_then(|draft| draft.install(&*disk)),
        };
        let file = Some(file.map_err(|cause| QuorumError::Write { path, cause })?);
        Ok(Self { disk, dir, contents, file, trimmed_len: base_len as u64 })
    }

    pub(super) fn path(&self) -> PathBuf {
        self.dir.join(FILE_NAME)
    }

    pub(super) fn contents(&self) -> &Contents {
        &self.contents
    }

    /// Stores a term, a vote and entries durably. The entries replace any from their first index on.
    pub(super) fn append(&mut self, hard_state: HardState, entries: Vec<Entry>) -> Result<(), QuorumError> {
        self.add(Change::Append(Append { hard_state, entries }))
    }

    /// Stores the commit index, without an fsync unless it commits a change of members. Were that forgotten in a
    /// power cut, the nodes would wait for a majority of the former voters, which may be gone.
    pub(super) fn commit(&mut self, index: u64) -> Result<(), QuorumError> {
        let hard_state = self.contents.hard_state;
        let uncommitted = self.contents.entries_after(hard_state.commit).iter();
        if uncommitted.take_while(|entry| entry.index <= index).any(|entry| entry.membership.is_some()) {
            return self.append(HardState { commit: index, ..hard_state }, Vec::new());
        }
        self.add(Change::Commit(index))
    }

    /// Stores entries that the quorum has committed, if they follow on from the commit index. Later entries
    /// go only if they contradict these, since this node may have acknowledged them.
    pub(super) fn add_committed(&mut self, mut entries: Vec<Entry>) -> Result<(), QuorumError> {
        let (contents, commit) = (&self.contents, self.contents.hard_state.commit);
        entries.retain(|entry| entry.index > commit);
        let follows = contents.term_at(commit).is_some_and(|term| follow_on(commit, term, &entries));
        let Some(last) = entries.last().filter(|_| follows) else { return Ok(()) };
        let hard_state = contents.hard_state.with_committed(last.index, last.term);
        let known = entries.iter().take_while(|entry| contents.term_at(entry.index) == Some(entry.term));
        let new = entries.split_off(known.count());
        self.append(hard_state, new)
    }

    /// Stores a snapshot from beyond the commit index. As in `add_committed`, entries that agree with it stay.
    pub(super) fn install(&mut self, snapshot: Snapshot) -> Result<(), QuorumError> {
        let agrees = self.contents.term_at(snapshot.index) == Some(snapshot.term);
        let entries = if agrees { self.contents.entries_after(snapshot.index).to_vec() } else { Vec::new() };
        let hard_state = self.contents.hard_state.with_committed(snapshot.index, snapshot.term);
        let contents = Contents { snapshot, hard_state, entries, ..self.contents };
        drop(self.take_file()?);
        let file =
            Draft::write(&*self.disk, &self.dir, &contents).and_then(|draft| draft.install(&*self.disk));
        let file = file.map_err(|cause| self.write_error(cause))?;
        (self.contents, self.trimmed_len, self.file) = (contents, file.len(), Some(file));
        Ok(())
    }

    /// Moves the log out of a Raft node that is about to be dropped.
    pub(super) fn take(&mut self) -> Self {
        let (disk, dir, contents) = (self.disk.clone(), self.dir.clone(), mem::take(&mut self.contents));
        Self { disk, dir, contents, file: self.file.take(), trimmed_len: self.trimmed_len }
    }

    /// Whether the log should be trimmed. Waiting until the additions outweigh the snapshot keeps the cost
    /// of both trimming and starting in proportion to the metadata.
    pub(super) fn wants_snapshot(&self, max_added_bytes: u64) -> bool {
        let Contents { snapshot, hard_state, .. } = &self.contents;
        let allowed = (snapshot.records.len() as u64).max(MIN_BYTES_BETWEEN_SNAPSHOTS).min(max_added_bytes);
        let added = self.file.as_ref().map_or(0, |file| file.len().saturating_sub(self.trimmed_len));
        added > allowed && hard_state.commit > snapshot.index
    }

    /// Replaces the entries that a snapshot stands for. If there is no room or descriptor for the new file,
    /// the log stays as it is, and asks again later.
    pub(super) fn trim(&mut self, snapshot: Snapshot) -> Result<(), QuorumError> {
        assert!(snapshot.index <= self.contents.hard_state.commit, "a snapshot holds only committed entries");
        let entries = self.contents.entries_after(snapshot.index).to_vec();
        let trimmed = Contents { snapshot, entries, ..self.contents };
        let mut file = self.take_file()?;
        match Draft::write(&*self.disk, &self.dir, &trimmed) {
            Ok(draft) => {
                file = draft.install(&*self.disk).map_err(|cause| self.write_error(cause))?;
                self.contents = trimmed;
            }
            Err(cause) => {
                warn!("Cannot write a snapshot in {}, and will try again later: {cause}", self.dir.display());
                // This only frees space sooner: the next draft removes it too.
                let _ = Draft::discard(&*self.disk, &self.dir);
            }
        }
        self.trimmed_len = file.len();
        self.file = Some(file);
        Ok(())
    }

    fn add(&mut self, change: Change) -> Result<(), QuorumError> {
        let mut file = self.take_file()?;
        file.add(change.clone()).map_err(|cause| self.write_error(cause))?;
        self.file = Some(file);
        self.contents.apply(change);
        Ok(())
    }

    fn take_file(&mut self) -> Result<LogFile, QuorumError> {
        self.file.take().ok_or_else(|| self.write_error(io::Error::other("an earlier write failed")))
    }

    fn write_error(&self, cause: io::Error) -> QuorumError {
        QuorumError::Write { path: self.path(), cause }
    }
}
