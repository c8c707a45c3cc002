//! The records of the metadata log. Replaying them is the only thing that changes an image.
//!
//! They are stored as Protocol Buffers, so a tag keeps its meaning for ever. A reader ignores a field
//! that it does not know, but never a record: a change that must be understood needs a new record type.

use std::collections::BTreeMap;
use std::fmt;

use bytes::Bytes;
use ottla_protocol::TopicId;
use prost::Message;
use uuid::Uuid;

use crate::acl::AclFields;
use crate::image::{ScramCredential, ScramUser};
use crate::quota::QuotaChange;

/// One change to the cluster's metadata.
#[derive(Clone, PartialEq, prost::Oneof)]
pub(crate) enum Record {
    #[prost(string, tag = "1")]
    ClusterId(String),
    #[prost(message, tag = "2")]
    FeatureLevel(FeatureLevel),
    #[prost(message, tag = "3")]
    Registration(Registration),
    #[prost(message, tag = "4")]
    Fencing(Fencing),
    #[prost(message, tag = "5")]
    BrokerSettings(BrokerSettings),
    #[prost(message, tag = "6")]
    NewTopic(NewTopic),
    #[prost(message, tag = "7")]
    NewPartitions(NewPartitions),
    #[prost(message, tag = "8")]
    TopicSettings(TopicSettings),
    #[prost(message, tag = "9")]
    RemovedTopic(Id),
    #[prost(message, tag = "10")]
    PartitionChange(PartitionChange),
    /// Every producer id below this one has been given to a broker.
    #[prost(int64, tag = "11")]
    NextProducerId(i64),
    #[prost(int32, tag = "12")]
    RemovedBroker(i32),
    /// `min.insync.replicas` in the controller's file, which holds wherever nothing else is set.
    #[prost(uint32, tag = "13")]
    DefaultMinInSync(u32),
    #[prost(message, tag = "14")]
    NewAcl(AclFields),
    #[prost(message, tag = "15")]
    RemovedAcl(AclFields),
    #[prost(message, tag = "16")]
    Quota(QuotaChange),
    #[prost(message, tag = "20")]
    ScramCredential(ScramCredential),
    #[prost(message, tag = "21")]
    RemovedScramCredential(ScramUser),
    #[prost(message, tag = "23")]
    GroupSettings(GroupSettings),
}

/// The records of one entry or one snapshot.
#[derive(Message)]
struct Batch {
    #[prost(message, repeated, tag = "1")]
    slots: Vec<Slot>,
}

#[derive(Message)]
struct Slot {
    /// A type that this build does not know decodes as `None`. List each new tag here.
    #[prost(oneof = "Record", tags = "1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 20, 21, 23")]
    record: Option<Record>,
}

/// Stored bytes that are not records of this build.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecordError {
    #[error("it holds a type of record that this version of Ottla does not know")]
    UnknownType,
    #[error("it does not parse: {0}")]
    Malformed(#[from] prost::DecodeError),
}

pub(crate) fn encode(records: Vec<Record>) -> Vec<u8> {
    Batch { slots: records.into_iter().map(|record| Slot { record: Some(record) }).collect() }.encode_to_vec()
}

pub(crate) fn decode(bytes: Bytes) -> Result<Vec<Record>, RecordError> {
    Batch::decode(bytes)?.slots.into_iter().map(|slot| slot.record.ok_or(RecordError::UnknownType)).collect()
}

/// A topic, directory or incarnation id. Two numbers, unlike a byte string, cannot have a wrong length.
#[derive(Clone, Copy, PartialEq, Eq, Message)]
#[prost(skip_debug)]
pub struct Id {
    #[prost(fixed64, tag = "1")]
    high: u64,
    #[prost(fixed64, tag = "2")]
    low: u64,
}

/// In Kafka's notation.
impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", ottla_protocol::TopicId((*self).into()))
    }
}

impl From<Uuid> for Id {
    fn from(uuid: Uuid) -> Self {
        let (high, low) = uuid.as_u64_pair();
        Self { high, low }
    }
}

impl From<Id> for Uuid {
    fn from(id: Id) -> Self {
        Uuid::from_u64_pair(id.high, id.low)
    }
}

impl From<TopicId> for Id {
    fn from(topic: TopicId) -> Self {
        topic.0.into()
    }
}

/// The secret by which a broker proves itself to the others. It cannot be printed.
#[derive(Clone, Copy, PartialEq, Message)]
#[prost(skip_debug)]
pub struct Token {
    #[prost(message, required, tag = "1")]
    bits: Id,
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(secret)")
    }
}

impl From<u128> for Token {
    fn from(bits: u128) -> Self {
        Self { bits: Uuid::from_u128(bits).into() }
    }
}

impl From<Token> for u128 {
    fn from(token: Token) -> Self {
        Uuid::from(token.bits).as_u128()
    }
}

/// The levels of a feature that a broker's build can run.
#[derive(Clone, PartialEq, Eq, Message)]
pub struct FeatureRange {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(int32, tag = "2")]
    pub min: i32,
    #[prost(int32, tag = "3")]
    pub max: i32,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct FeatureLevel {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(int32, tag = "2")]
    pub level: i32,
}

/// One life of a broker's process. It replaces the one before, and starts fenced.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Registration {
    #[prost(int32, tag = "1")]
    pub broker: i32,
    #[prost(int64, tag = "2")]
    pub epoch: i64,
    #[prost(message, required, tag = "3")]
    pub incarnation: Id,
    #[prost(message, repeated, tag = "4")]
    pub endpoints: Vec<Endpoint>,
    #[prost(string, optional, tag = "5")]
    pub rack: Option<String>,
    #[prost(message, repeated, tag = "6")]
    pub log_dirs: Vec<Id>,
    #[prost(message, required, tag = "7")]
    pub token: Token,
    #[prost(message, repeated, tag = "8")]
    pub features: Vec<FeatureRange>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Endpoint {
    #[prost(string, tag = "1")]
    pub listener: String,
    #[prost(string, tag = "2")]
    pub host: String,
    #[prost(uint32, tag = "3")]
    pub port: u32,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Fencing {
    #[prost(int32, tag = "1")]
    pub broker: i32,
    #[prost(bool, tag = "2")]
    pub fenced: bool,
    #[prost(bool, tag = "3")]
    pub shutting_down: bool,
}

/// Replaces all the dynamic settings of one broker or, with no broker, the cluster's defaults.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct BrokerSettings {
    #[prost(int32, optional, tag = "1")]
    pub broker: Option<i32>,
    #[prost(btree_map = "string, string", tag = "2")]
    pub settings: BTreeMap<String, String>,
}

/// Replaces all of a group's own settings.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct GroupSettings {
    #[prost(string, tag = "1")]
    pub group: String,
    #[prost(btree_map = "string, string", tag = "2")]
    pub settings: BTreeMap<String, String>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct NewTopic {
    #[prost(message, required, tag = "1")]
    pub id: Id,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(btree_map = "string, string", tag = "3")]
    pub settings: BTreeMap<String, String>,
    #[prost(message, repeated, tag = "4")]
    pub partitions: Vec<PartitionState>,
}

/// Adds partitions after a topic's last.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct NewPartitions {
    #[prost(message, required, tag = "1")]
    pub topic: Id,
    #[prost(message, repeated, tag = "2")]
    pub partitions: Vec<PartitionState>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct PartitionState {
    #[prost(int32, repeated, tag = "1")]
    pub replicas: Vec<i32>,
    #[prost(int32, repeated, tag = "2")]
    pub in_sync: Vec<i32>,
    #[prost(int32, optional, tag = "3")]
    pub leader: Option<i32>,
    #[prost(int32, tag = "4")]
    pub leader_epoch: i32,
    #[prost(int32, tag = "5")]
    pub partition_epoch: i32,
    #[prost(int32, repeated, tag = "6")]
    pub eligible: Vec<i32>,
    #[prost(int32, repeated, tag = "7")]
    pub last_known: Vec<i32>,
    #[prost(int32, repeated, tag = "8")]
    pub adding: Vec<i32>,
    #[prost(int32, repeated, tag = "9")]
    pub removing: Vec<i32>,
    #[prost(int32, repeated, tag = "10")]
    pub offline: Vec<i32>,
    #[prost(int32, repeated, tag = "11")]
    pub stragglers: Vec<i32>,
}

/// Replaces all of a topic's own settings.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct TopicSettings {
    #[prost(message, required, tag = "1")]
    pub topic: Id,
    #[prost(btree_map = "string, string", tag = "2")]
    pub settings: BTreeMap<String, String>,
}

/// Gives many partitions the same state, apart from their epochs.
///
/// A broker that comes or goes changes thousands of partitions in only a few different ways, so each
/// costs a byte or two here. Replay raises the partition epoch, and the leader epoch if the leader changes or
/// a replica is removed.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct PartitionChange {
    #[prost(message, required, tag = "1")]
    pub state: PartitionState,
    #[prost(message, repeated, tag = "2")]
    pub topics: Vec<TopicPartitions>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct TopicPartitions {
    #[prost(message, required, tag = "1")]
    pub topic: Id,
    #[prost(uint32, repeated, tag = "2")]
    pub indexes: Vec<u32>,
}
