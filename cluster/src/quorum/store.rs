//! The metadata log as the `raft` crate reads it.

use raft::{GetEntriesContext, RaftState, StorageError, eraftpb};

use super::log::MetadataLog;

impl raft::Storage for MetadataLog {
    /// The members are those as of the applied index, which the log does not know. The node adds them.
    fn initial_state(&self) -> raft::Result<RaftState> {
        Ok(RaftState::new(self.contents().hard_state.into(), eraftpb::ConfState::default()))
    }

    fn entries(
        &self,
        low: u64,
        high: u64,
        max_size: impl Into<Option<u64>>,
        _: GetEntriesContext,
    ) -> raft::Result<Vec<eraftpb::Entry>> {
        if low <= self.contents().snapshot.index {
            return Err(StorageError::Compacted.into());
        }
        let max_bytes = max_size.into().and_then(|size| size.try_into().ok()).unwrap_or(usize::MAX);
        let wanted = self.contents().entries_within(low - 1, high.saturating_sub(1), max_bytes);
        Ok(wanted.iter().map(eraftpb::Entry::from).collect())
    }

    fn term(&self, index: u64) -> raft::Result<u64> {
        let is_trimmed = index < self.contents().snapshot.index;
        let lack = if is_trimmed { StorageError::Compacted } else { StorageError::Unavailable };
        self.contents().term_at(index).ok_or(lack.into())
    }

    fn first_index(&self) -> raft::Result<u64> {
        Ok(self.contents().snapshot.index + 1)
    }

    fn last_index(&self) -> raft::Result<u64> {
        Ok(self.contents().last_index())
    }

    /// Only its position. A follower pulls the rest.
    fn snapshot(&self, _least_index: u64, _to: u64) -> raft::Result<eraftpb::Snapshot> {
        let (stored, mut snapshot) = (&self.contents().snapshot, eraftpb::Snapshot::default());
        let metadata = snapshot.mut_metadata();
        (metadata.index, metadata.term) = (stored.index, stored.term);
        Ok(snapshot)
    }
}
