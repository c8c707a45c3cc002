//! The control batch that ends a producer's transaction in one partition.
//!
//! It has one record. The key is a version and the outcome, and the value a version and the coordinator's epoch.

use bytes::Buf;

use super::record::Fields;
use super::{BatchBuilder, BatchHeader, CheckedBatch, Codec};
use crate::{ProducerId, Timestamp};

const VERSION: [u8; 2] = [0, 0];

/// How a transaction ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Abort = 0,
    Commit = 1,
}

/// What a transaction's coordinator has written to each of its partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marker {
    pub producer_id: ProducerId,
    pub producer_epoch: i16,
    pub coordinator_epoch: i32,
    pub outcome: Outcome,
}

impl Marker {
    pub fn to_batch(&self, now: Timestamp) -> CheckedBatch {
        let key = [VERSION, (self.outcome as i16).to_be_bytes()].concat();
        let value = [&VERSION[..], &self.coordinator_epoch.to_be_bytes()].concat();
        let mut builder = BatchBuilder::new().producer(self.producer_id, self.producer_epoch, -1).control();
        builder.push(now, Some(&key), Some(&value));
        builder.finish()
    }

    /// Reads what follows a header. `None` for data, for a control batch that compaction has emptied, and for
    /// other kinds of control record.
    #[inline]
    pub fn read(header: &BatchHeader, body: &[u8]) -> Option<Self> {
        if header.is_control() && header.codec == Codec::None { Self::parse(header, body) } else { None }
    }

    /// Later versions can only add fields.
    fn parse(header: &BatchHeader, mut body: &[u8]) -> Option<Self> {
        let record = Fields::split_off(&mut body)?.resolve(header);
        let outcome = match record.key?.get(VERSION.len()..)?.try_get_i16().ok()? {
            0 => Outcome::Abort,
            1 => Outcome::Commit,
            _ => return None,
        };
        Some(Self {
            producer_id: header.producer_id,
            producer_epoch: header.producer_epoch,
            coordinator_epoch: record.value?.get(VERSION.len()..)?.try_get_i32().ok()?,
            outcome,
        })
    }
}
