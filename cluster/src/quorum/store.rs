//! The metadata log as the `raft` crate reads it, and the translation between its types and ours.

use ottla_protocol::NodeId;
use raft::{GetEntriesContext, RaftState, StorageError, eraftpb};

use super::log::{Entry, HardState, MetadataLog, Snapshot};

/// Raft keeps id 0 for "nobody", and Kafka allows it as a node's.
pub(super) fn raft_id(node: NodeId) -> u64 {
    u64::from(node.0.cast_unsigned()) + 1
}

pub(super) fn node_id(raft_id: u64) -> Option<NodeId> {
    raft_id.checked_sub(1)?.try_into().ok().map(NodeId)
}

impl raft::Storage for MetadataLog {
    fn initial_state(&self) -> raft::Result<RaftState> {
        Ok(RaftState::new(self.contents().hard_state.into(), membership(&self.contents().snapshot)))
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
        let wanted = self.contents().entries_after(low - 1).iter().take_while(|entry| entry.index < high);
        let mut entries = wanted.map(eraftpb::Entry::from).collect();
        raft::util::limit_size(&mut entries, max_size.into());
        Ok(entries)
    }

    fn term(&self, index: u64) -> raft::Result<u64> {
        let snapshot = &self.contents().snapshot;
        if index <= snapshot.index {
            return (index == snapshot.index).then_some(snapshot.term).ok_or(StorageError::Compacted.into());
        }
        let entry = self.contents().entries_after(index - 1).first();
        entry.map(|entry| entry.term).ok_or(StorageError::Unavailable.into())
    }

    fn first_index(&self) -> raft::Result<u64> {
        Ok(self.contents().snapshot.index + 1)
    }

    fn last_index(&self) -> raft::Result<u64> {
        Ok(self.contents().last_index())
    }

    fn snapshot(&self, least_index: u64, _to: u64) -> raft::Result<eraftpb::Snapshot> {
        let stored = &self.contents().snapshot;
        if stored.index < least_index {
            return Err(StorageError::SnapshotTemporarilyUnavailable.into());
        }
        let mut snapshot = eraftpb::Snapshot { data: stored.records.clone(), ..Default::default() };
        let metadata = snapshot.mut_metadata();
        (metadata.index, metadata.term) = (stored.index, stored.term);
        metadata.set_conf_state(membership(stored));
        Ok(snapshot)
    }
}

fn membership(snapshot: &Snapshot) -> eraftpb::ConfState {
    let voters = snapshot.voters.iter().map(|voter| raft_id(NodeId(voter.node))).collect();
    eraftpb::ConfState { voters, ..Default::default() }
}

impl From<HardState> for eraftpb::HardState {
    fn from(HardState { term, vote, commit }: HardState) -> Self {
        let vote = vote.map_or(raft::INVALID_ID, |node| raft_id(NodeId(node)));
        Self { term, vote, commit, ..Default::default() }
    }
}

impl From<&eraftpb::HardState> for HardState {
    fn from(state: &eraftpb::HardState) -> Self {
        Self { term: state.term, vote: node_id(state.vote).map(|node| node.0), commit: state.commit }
    }
}

impl From<&Entry> for eraftpb::Entry {
    fn from(entry: &Entry) -> Self {
        Self { index: entry.index, term: entry.term, data: entry.records.clone(), ..Default::default() }
    }
}

impl From<eraftpb::Entry> for Entry {
    fn from(entry: eraftpb::Entry) -> Self {
        Self { index: entry.index, term: entry.term, records: entry.data }
    }
}
