//! Kafka's wire format: frames, the request guard, record batches and their codecs.
//!
//! This crate is internal to Ottla. It knows no socket, file or clock.

pub mod batch;
pub mod checksum;
mod ids;
mod time;
mod varint;
pub mod wire;

pub use ids::{DirectoryId, IdError, LeaderEpoch, NodeId, Offset, PartitionId, ProducerId, TopicId};
pub use time::{Now, Timestamp};
