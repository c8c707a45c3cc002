//! The Raft node, and the order in which its effects must happen. It knows nothing of what entries hold.

use ottla_protocol::NodeId;
use raft::{Config, RawNode, Ready, StateRole};

use super::log::{Entry, HardState, MetadataLog};
use super::store::{node_id, raft_id};
use super::{NotActive, QuorumError};

pub(super) struct Node(RawNode<MetadataLog>);

impl Node {
    /// Starts the only voter of a quorum. Nobody can oppose it, so it stands for election at once, and
    /// needs neither ticks nor messages.
    pub(super) fn sole_voter(id: NodeId, log: MetadataLog) -> Self {
        let applied = log.contents().snapshot.index;
        let config = Config { applied, pre_vote: true, check_quorum: true, ..Config::new(raft_id(id)) };
        let silence = slog::Logger::root(slog::Discard, slog::o!());
        let mut raw = RawNode::new(&config, log, &silence).expect("the log was checked when it was read");
        raw.campaign().expect("a voter may stand for election");
        Self(raw)
    }

    pub(super) fn log(&self) -> &MetadataLog {
        self.0.store()
    }

    pub(super) fn log_mut(&mut self) -> &mut MetadataLog {
        self.0.mut_store()
    }

    pub(super) fn leader(&self) -> Option<NodeId> {
        node_id(self.0.raft.leader_id)
    }

    /// The current term, if this node leads in it.
    pub(super) fn leading_term(&self) -> Option<u64> {
        (self.0.raft.state == StateRole::Leader).then_some(self.0.raft.term)
    }

    /// Counts proposals that are not stored yet too.
    pub(super) fn last_index(&self) -> u64 {
        self.0.raft.raft_log.last_index()
    }

    pub(super) fn propose(&mut self, records: Vec<u8>) -> Result<(), NotActive> {
        self.0.propose(Vec::new(), records).map_err(|_| NotActive)
    }

    /// Does one round of Raft's pending work, if there is any, and returns the entries that it committed.
    /// The caller applies them, and then calls [`finish_applying`](Self::finish_applying).
    ///
    /// The order is what makes this safe:
    /// 1. A leader's `messages()` may leave before anything is stored.
    /// 2. Entries and hard state are stored, and synced if Raft says so, with one voter too.
    /// 3. Only then may `persisted_messages()` leave, and Raft count this node's own copy.
    /// 4. That may commit more. The commit index is stored before its entries are handed out, so that
    ///    applied state never runs ahead of it.
    pub(super) fn advance(&mut self) -> Result<Option<Vec<Entry>>, QuorumError> {
        if !self.0.has_ready() {
            return Ok(None);
        }
        let mut ready = self.0.ready();
        assert!(ready.messages().is_empty(), "a sole voter has nobody to tell");
        self.store(&mut ready)?;
        assert!(ready.persisted_messages().is_empty(), "a sole voter has nobody to answer");

        let mut committed = ready.take_committed_entries();
        let mut light = self.0.advance_append(ready);
        if let Some(index) = light.commit_index() {
            self.log_mut().commit(index)?;
        }
        committed.extend(light.take_committed_entries());
        Ok(Some(committed.into_iter().map(Entry::from).collect()))
    }

    pub(super) fn finish_applying(&mut self) {
        self.0.advance_apply();
    }

    fn store(&mut self, ready: &mut Ready) -> Result<(), QuorumError> {
        assert!(ready.snapshot().is_empty(), "only a follower is sent a snapshot");
        let changed = ready.hs().map(HardState::from);
        let log = self.log_mut();
        if ready.must_sync() {
            let entries = ready.take_entries().into_iter().map(Entry::from).collect();
            log.append(changed.unwrap_or(log.contents().hard_state), entries)
        } else {
            changed.map_or(Ok(()), |hard_state| log.commit(hard_state.commit))
        }
    }
}
