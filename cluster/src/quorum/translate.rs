//! Between the `raft` crate's types and Ottla's own, which are the ones that are stored and sent.

use bytes::Bytes;
use ottla_protocol::NodeId;
use prost::Message;
use raft::CAMPAIGN_TRANSFER;
use raft::eraftpb::{self, EntryType, MessageType};

use super::log::{Entry, HardState};
use super::membership::Membership;
use super::messages::{Kind, RaftMessage};

const KINDS: [(Kind, MessageType); 10] = [
    (Kind::Append, MessageType::MsgAppend),
    (Kind::AppendResponse, MessageType::MsgAppendResponse),
    (Kind::Heartbeat, MessageType::MsgHeartbeat),
    (Kind::HeartbeatResponse, MessageType::MsgHeartbeatResponse),
    (Kind::PreVote, MessageType::MsgRequestPreVote),
    (Kind::PreVoteResponse, MessageType::MsgRequestPreVoteResponse),
    (Kind::Vote, MessageType::MsgRequestVote),
    (Kind::VoteResponse, MessageType::MsgRequestVoteResponse),
    (Kind::TimeoutNow, MessageType::MsgTimeoutNow),
    (Kind::Snapshot, MessageType::MsgSnapshot),
];

/// Raft keeps id 0 for "nobody", and Kafka allows it as a node's.
pub(super) fn raft_id(node: NodeId) -> u64 {
    u64::from(node.0.cast_unsigned()) + 1
}

pub(super) fn node_id(raft_id: u64) -> Option<NodeId> {
    raft_id.checked_sub(1)?.try_into().ok().map(NodeId)
}

impl RaftMessage {
    /// `None` for a type that only parts of Raft which Ottla does not use would send.
    pub(super) fn from_raft(message: eraftpb::Message) -> Option<Self> {
        let &(kind, _) = KINDS.iter().find(|(_, listed)| *listed == message.msg_type)?;
        Some(Self {
            kind: kind.into(),
            term: message.term,
            log_term: message.log_term,
            index: message.index,
            commit: message.commit,
            commit_term: message.commit_term,
            reject: message.reject,
            reject_hint: message.reject_hint,
            is_transfer: message.context == CAMPAIGN_TRANSFER,
            entries: message.entries.into_iter().map(Entry::from).collect(),
        })
    }

    pub(super) fn to_raft(&self, from: NodeId, to: u64) -> Option<eraftpb::Message> {
        let &(_, msg_type) = KINDS.iter().find(|(listed, _)| *listed == self.kind())?;
        Some(eraftpb::Message {
            msg_type,
            from: raft_id(from),
            to,
            term: self.term,
            log_term: self.log_term,
            index: self.index,
            entries: self.entries.iter().map(eraftpb::Entry::from).collect(),
            commit: self.commit,
            commit_term: self.commit_term,
            reject: self.reject,
            reject_hint: self.reject_hint,
            context: if self.is_transfer { CAMPAIGN_TRANSFER.into() } else { Bytes::new() },
            ..Default::default()
        })
    }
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

/// Raft needs to know only that an entry changes the membership. The new one travels as its context.
impl From<&Entry> for eraftpb::Entry {
    fn from(entry: &Entry) -> Self {
        let (entry_type, context) = match &entry.membership {
            Some(membership) => (EntryType::EntryConfChange, membership.encode_to_vec().into()),
            None => (EntryType::EntryNormal, Bytes::new()),
        };
        let (index, term, data) = (entry.index, entry.term, entry.records.clone());
        Self { entry_type, index, term, data, context, ..Default::default() }
    }
}

impl From<eraftpb::Entry> for Entry {
    fn from(entry: eraftpb::Entry) -> Self {
        let membership = (entry.entry_type == EntryType::EntryConfChange)
            .then(|| Membership::decode(entry.context).expect("this process encoded it"));
        Self { index: entry.index, term: entry.term, records: entry.data, membership }
    }
}
