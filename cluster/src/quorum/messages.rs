//! What nodes send to a controller's listener.
//!
//! These are Ottla's own messages. The `raft` crate's parser never sees a byte from the network.

use bytes::Bytes;
use ottla_protocol::NodeId;
use prost::Message;

use super::log::{Entry, Snapshot};
use super::membership::Replica;
use crate::peer::{FIRST_KEY, PeerApi};

/// Has room for a batch of entries whose last is as large as an entry can be.
pub const MAX_REQUEST_BYTES: usize = 32 << 20;

/// Who sends a request.
#[derive(Clone, PartialEq, Message)]
pub struct Sender {
    #[prost(string, tag = "1")]
    pub cluster_id: String,
    /// That of the sender's membership.
    #[prost(fixed64, tag = "2")]
    pub(super) founder: u64,
    #[prost(message, required, tag = "3")]
    pub(super) replica: Replica,
}

/// Raft's messages from one member to another. Their answers come on the other's own connection.
#[derive(Clone, PartialEq, Message)]
pub struct RaftBatch {
    #[prost(message, required, tag = "1")]
    pub sender: Sender,
    /// Whom the sender takes the receiver for.
    #[prost(message, required, tag = "2")]
    pub(super) receiver: Replica,
    #[prost(message, repeated, tag = "3")]
    pub(super) messages: Vec<RaftMessage>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Receipt {
    #[prost(string, optional, tag = "1")]
    pub refusal: Option<String>,
}

impl PeerApi for RaftBatch {
    const KEY: i16 = FIRST_KEY;
    const MAX_BYTES: usize = MAX_REQUEST_BYTES;
    type Response = Receipt;
}

/// The fields mean what those of the same names do in the `raft` crate.
#[derive(Clone, PartialEq, Message)]
pub(super) struct RaftMessage {
    #[prost(enumeration = "Kind", tag = "1")]
    pub kind: i32,
    #[prost(uint64, tag = "2")]
    pub term: u64,
    #[prost(uint64, tag = "3")]
    pub log_term: u64,
    #[prost(uint64, tag = "4")]
    pub index: u64,
    #[prost(message, repeated, tag = "5")]
    pub entries: Vec<Entry>,
    #[prost(uint64, tag = "6")]
    pub commit: u64,
    #[prost(uint64, tag = "7")]
    pub commit_term: u64,
    #[prost(bool, tag = "8")]
    pub reject: bool,
    #[prost(uint64, tag = "9")]
    pub reject_hint: u64,
    /// The candidate stands at its leader's request, so voters need not wait for that leader to fall silent.
    #[prost(bool, tag = "10")]
    pub is_transfer: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub(super) enum Kind {
    Unknown = 0,
    Append = 1,
    AppendResponse = 2,
    Heartbeat = 3,
    HeartbeatResponse = 4,
    PreVote = 5,
    PreVoteResponse = 6,
    Vote = 7,
    VoteResponse = 8,
    TimeoutNow = 9,
    /// The leader has trimmed what the follower needs. The follower then pulls a snapshot, so that one way
    /// serves all nodes, and no heartbeat waits behind it.
    Snapshot = 10,
}

/// Asks for what is committed after the sender's own commit index. Any controller answers.
#[derive(Clone, PartialEq, Message)]
pub struct Pull {
    #[prost(message, required, tag = "1")]
    pub sender: Sender,
    #[prost(uint64, tag = "2")]
    pub index: u64,
    #[prost(uint64, tag = "3")]
    pub(super) term: u64,
    /// The sender has been told that it needs a snapshot, and allows the time for one.
    #[prost(bool, tag = "4")]
    pub takes_snapshot: bool,
    #[prost(enumeration = "Ambition", tag = "5")]
    pub(super) ambition: i32,
    /// The sender knows that it asks the leader, so an answer with nothing new would tell it nothing.
    #[prost(bool, tag = "6")]
    pub may_wait: bool,
}

/// What a node that pulls could become.
#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub(super) enum Ambition {
    /// It lacks the controller role.
    Observer = 0,
    /// A voter, if an operator adds it.
    Standby = 1,
    /// It was formatted as a voter, and takes over its node's seat if another log has that.
    Voter = 2,
}

#[derive(Clone, PartialEq, Message)]
pub struct Pulled {
    #[prost(string, optional, tag = "1")]
    pub(super) refusal: Option<String>,
    #[prost(message, optional, tag = "2")]
    pub(super) leader: Option<LeaderHint>,
    #[prost(bool, tag = "3")]
    pub(super) needs_snapshot: bool,
    #[prost(message, optional, tag = "4")]
    pub(super) snapshot: Option<Snapshot>,
    #[prost(message, repeated, tag = "5")]
    pub(super) entries: Vec<Entry>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct LeaderHint {
    #[prost(int32, tag = "1")]
    pub node: i32,
    #[prost(string, tag = "2")]
    pub host: String,
    #[prost(uint32, tag = "3")]
    pub port: u32,
    /// The node that answers is the leader itself.
    #[prost(bool, tag = "4")]
    pub is_firsthand: bool,
}

impl PeerApi for Pull {
    const KEY: i16 = FIRST_KEY + 1;
    type Response = Pulled;
}

/// A command for the active controller.
#[derive(Clone, PartialEq, Message)]
pub struct Forward {
    #[prost(message, required, tag = "1")]
    pub sender: Sender,
    #[prost(int32, tag = "2")]
    pub(super) key: i32,
    #[prost(int32, tag = "3")]
    pub(super) version: i32,
    #[prost(bytes = "bytes", tag = "4")]
    pub(super) body: Bytes,
}

#[derive(Clone, PartialEq, Message)]
pub struct Forwarded {
    #[prost(enumeration = "Verdict", tag = "1")]
    pub verdict: i32,
    /// That of the first image which shows the decision.
    #[prost(uint64, tag = "2")]
    pub index: u64,
    #[prost(bytes = "bytes", tag = "3")]
    pub response: Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub enum Verdict {
    /// The command may yet take effect.
    Unknown = 0,
    Decided = 1,
    /// The command has had no effect, and never will.
    NotTaken = 2,
}

impl PeerApi for Forward {
    const KEY: i16 = FIRST_KEY + 2;
    const MAX_BYTES: usize = MAX_REQUEST_BYTES;
    type Response = Forwarded;
}

impl Sender {
    pub fn node(&self) -> NodeId {
        NodeId(self.replica.node)
    }
}

impl Pulled {
    /// Whether a leader has nothing new, so that its answer may as well wait for the next commit.
    pub fn is_idle(&self) -> bool {
        self.leader.as_ref().is_some_and(|leader| leader.is_firsthand) && !self.has_news()
    }

    pub(super) fn has_news(&self) -> bool {
        self.needs_snapshot || self.snapshot.is_some() || !self.entries.is_empty()
    }
}
