//! What a broker asks of the controller on its own behalf, and the answers. Those defined here may be repeated harmlessly.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use ottla_protocol::{PartitionId, TopicId};
use prost::Message;

pub use crate::controller::{AlterUsers, AlteredUsers, UserOutcome};
pub use crate::records::{Endpoint, FeatureRange, Id, Token};

/// Begins one life of a broker's process.
#[derive(Clone, PartialEq, Message)]
pub struct Register {
    #[prost(string, tag = "1")]
    pub cluster_id: String,
    #[prost(int32, tag = "2")]
    pub broker: i32,
    #[prost(message, required, tag = "3")]
    pub incarnation: Id,
    #[prost(message, required, tag = "4")]
    pub token: Token,
    #[prost(message, repeated, tag = "5")]
    pub endpoints: Vec<Endpoint>,
    #[prost(string, optional, tag = "6")]
    pub rack: Option<String>,
    #[prost(message, repeated, tag = "7")]
    pub log_dirs: Vec<Id>,
    /// The broker epoch in which the last process stopped cleanly, if every log directory says so.
    #[prost(int64, optional, tag = "8")]
    pub clean_stop_epoch: Option<i64>,
    #[prost(message, repeated, tag = "9")]
    pub features: Vec<FeatureRange>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Registered {
    #[prost(int32, tag = "1")]
    pub error_code: i32,
    #[prost(int64, tag = "2")]
    pub broker_epoch: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct Heartbeat {
    #[prost(int32, tag = "1")]
    pub broker: i32,
    #[prost(int64, tag = "2")]
    pub broker_epoch: i64,
    /// The index of the image that the broker serves by.
    #[prost(uint64, tag = "3")]
    pub image_index: u64,
    #[prost(enumeration = "Stage", tag = "4")]
    pub stage: i32,
}

/// How far a broker's process has come. It never goes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, prost::Enumeration)]
pub enum Stage {
    Serving = 0,
    /// It still serves, and wants other brokers to take over its partitions.
    HandingOver = 1,
    Stopped = 2,
}

/// The answer to a [`Heartbeat`].
#[derive(Clone, PartialEq, Message)]
pub struct Standing {
    #[prost(int32, tag = "1")]
    pub error_code: i32,
    #[prost(bool, tag = "2")]
    pub is_fenced: bool,
    /// Whatever could be handed over has been, and every running broker knows.
    #[prost(bool, tag = "3")]
    pub may_stop: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct AllocateProducerIds {
    #[prost(int32, tag = "1")]
    pub broker: i32,
    #[prost(int64, tag = "2")]
    pub broker_epoch: i64,
}

/// The ids from `start` up to `end`. There are none after an error.
#[derive(Clone, PartialEq, Message)]
pub struct ProducerIdBlock {
    #[prost(int32, tag = "1")]
    pub error_code: i32,
    #[prost(int64, tag = "2")]
    pub start: i64,
    #[prost(int64, tag = "3")]
    pub end: i64,
}

/// A leader's proposals for the in-sync sets of its partitions.
#[derive(Clone, PartialEq, Message)]
pub struct ChangeInSync {
    #[prost(int32, tag = "1")]
    pub broker: i32,
    #[prost(int64, tag = "2")]
    pub broker_epoch: i64,
    #[prost(message, repeated, tag = "3")]
    pub changes: Vec<InSyncChange>,
}

#[derive(Clone, PartialEq, Message)]
pub struct InSyncChange {
    #[prost(message, required, tag = "1")]
    pub topic: Id,
    #[prost(int32, tag = "2")]
    pub index: i32,
    #[prost(int32, tag = "3")]
    pub leader_epoch: i32,
    #[prost(int32, tag = "4")]
    pub partition_epoch: i32,
    /// The whole new set, with the leader.
    #[prost(message, repeated, tag = "5")]
    pub in_sync: Vec<InSyncReplica>,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub struct InSyncReplica {
    #[prost(int32, tag = "1")]
    pub node: i32,
    /// The epoch in which the leader saw it catch up. It matters only for a replica that joins.
    #[prost(int64, tag = "2")]
    pub broker_epoch: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct InSyncAnswers {
    /// One for each change, in their order.
    #[prost(message, repeated, tag = "1")]
    pub answers: Vec<InSyncAnswer>,
}

/// After a refusal, no copy of the change will ever be accepted. An earlier copy may have been, if the refusal
/// says that an epoch is stale: then only the image that goes with this answer tells what the set is.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct InSyncAnswer {
    #[prost(int32, tag = "1")]
    pub error_code: i32,
    /// The epoch in which the partition has exactly the proposed set.
    #[prost(int32, tag = "2")]
    pub partition_epoch: i32,
}

/// Tells where a broker's logs end, for partitions that have no leader.
#[derive(Clone, PartialEq, Message)]
pub struct ReportLogEnds {
    #[prost(int32, tag = "1")]
    pub broker: i32,
    #[prost(int64, tag = "2")]
    pub broker_epoch: i64,
    #[prost(message, repeated, tag = "3")]
    pub ends: Vec<LogEnd>,
}

#[derive(Clone, PartialEq, Message)]
pub struct LogEnd {
    #[prost(message, required, tag = "1")]
    pub topic: Id,
    #[prost(int32, tag = "2")]
    pub index: i32,
    #[prost(int32, tag = "3")]
    pub partition_epoch: i32,
    /// The leader epoch of the last batch, or -1. An epoch in which the log holds nothing does not count.
    #[prost(int32, tag = "4")]
    pub last_epoch: i32,
    #[prost(int64, tag = "5")]
    pub end_offset: i64,
    /// Where retention and deletions have put the start. Every offset before it was committed.
    #[prost(int64, tag = "6")]
    pub start_offset: i64,
    #[prost(bool, tag = "7")]
    pub is_damaged: bool,
    /// From its high watermark on: each offset where the leader epoch changes, with the epoch from there.
    #[prost(btree_map = "int64, int32", tag = "8")]
    pub uncommitted_epochs: BTreeMap<i64, i32>,
}

/// Names the replicas in a failed log directory. They stay offline until the broker registers again.
#[derive(Clone, PartialEq, Message)]
pub struct ReportOfflineReplicas {
    #[prost(int32, tag = "1")]
    pub broker: i32,
    #[prost(int64, tag = "2")]
    pub broker_epoch: i64,
    #[prost(message, repeated, tag = "3")]
    pub partitions: Vec<Replica>,
}

/// Names the eligible replicas that a broker found damaged or gone at its start, before it is unfenced.
#[derive(Clone, PartialEq, Message)]
pub struct ReportDamagedReplicas {
    #[prost(int32, tag = "1")]
    pub broker: i32,
    #[prost(int64, tag = "2")]
    pub broker_epoch: i64,
    #[prost(message, repeated, tag = "3")]
    pub partitions: Vec<Replica>,
}

/// The reporting broker's replica of a partition.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Replica {
    #[prost(message, required, tag = "1")]
    pub topic: Id,
    #[prost(int32, tag = "2")]
    pub index: i32,
}

/// The answer to a report.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Noted {
    #[prost(int32, tag = "1")]
    pub error_code: i32,
}

/// Reads an answer's `error_code`, which is one of Kafka's.
pub fn outcome(error_code: i32) -> Result<(), ResponseError> {
    let code = i16::try_from(error_code).unwrap_or(ResponseError::UnknownServerError.code());
    ResponseError::try_from_code(code).map_or(Ok(()), Err)
}

pub(crate) fn error_code<T>(outcome: &Result<T, ResponseError>) -> i32 {
    outcome.as_ref().err().map_or(0, |error| error.code().into())
}

pub(crate) fn partition_id(topic: Id, index: i32) -> PartitionId {
    PartitionId { topic: TopicId(topic.into()), index }
}
