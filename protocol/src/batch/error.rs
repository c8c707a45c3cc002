//! What can be wrong with a batch, and the code that a producer gets for it.

use kafka_protocol::ResponseError;

use super::Codec;
use crate::{Offset, Timestamp};

/// Why a batch is refused or unreadable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BatchError {
    #[error("the record batch is cut short: it needs {needed} bytes and has {available}")]
    Truncated { needed: usize, available: usize },
    #[error(
        "message format {magic} is not supported; upgrade the client, or set its protocol version to \
         Kafka 0.11 or later"
    )]
    OldFormat { magic: u8 },
    #[error("the record batch has the unknown magic byte {0}")]
    UnknownMagic(u8),
    #[error("the record batch has the impossible length {0}")]
    BadLength(i32),
    #[error("the record batch has the unknown compression type {0}")]
    UnknownCodec(u16),
    #[error("the record batch is corrupt: its CRC is {stored:#010x}, but its bytes give {computed:#010x}")]
    BadCrc { stored: u32, computed: u32 },
    #[error("a produce request must hold exactly one record batch for each partition")]
    NotOneBatch,
    #[error("a produced record batch must have base offset 0, not {0}")]
    NonZeroBaseOffset(Offset),
    #[error("the record batch claims {count} records and a last offset delta of {last_offset_delta}")]
    BadCount { count: i32, last_offset_delta: i32 },
    #[error("clients may not write control batches")]
    ControlBatch,
    #[error("a transactional record batch needs a producer id")]
    NoProducerId,
    #[error("a record batch with a producer id needs a sequence number of 0 or more, not {0}")]
    NegativeSequence(i32),
    #[error("only the broker may set a record batch's timestamp type to LogAppendTime")]
    ClaimsLogAppendTime,
    #[error(
        "the record batch has {size} bytes, over the limit of {limit}; send smaller batches or raise \
         max.message.bytes"
    )]
    TooLarge { size: usize, limit: usize },
    #[error(
        "with the topic's compression.type the record batch is over the limit of {limit} bytes; send \
         smaller batches or raise max.message.bytes"
    )]
    TooLargeRecompressed { limit: usize },
    #[error(
        "the record batch inflates to more than {limit} bytes; send smaller batches or raise \
         ottla.batch.inflated.max.bytes"
    )]
    TooLargeInflated { limit: usize },
    #[error(
        "the record batch needs a zstd window of more than {limit} bytes; send smaller batches or lower \
         the compression level"
    )]
    WindowTooLarge { limit: usize },
    #[error("the record batch's {codec} data is invalid: {reason}")]
    BadCompression { codec: Codec, reason: String },
    #[error("record {index} of the batch is missing or malformed")]
    MalformedRecord { index: i32 },
    #[error("the record batch has data after the {count} records that it claims")]
    SurplusRecords { count: i32 },
    #[error("record {index} of the batch has offset delta {delta}; deltas must count up from 0")]
    BadOffsetDelta { index: i32, delta: i32 },
    #[error("record {index} of the batch has no key, and a compacted topic needs one")]
    MissingKey { index: i32 },
    #[error(
        "record {index} of the batch has timestamp {timestamp}, outside {earliest} to {latest}; check the \
         producer's clock, or raise message.timestamp.before.max.ms or message.timestamp.after.max.ms"
    )]
    TimestampOutOfRange { index: i32, timestamp: Timestamp, earliest: Timestamp, latest: Timestamp },
}

impl BatchError {
    /// The code for a produce reply. Producers retry a corrupt batch, split one that is too large, and
    /// give up on an invalid one.
    pub fn code(&self) -> ResponseError {
        match self {
            Self::UnknownMagic(_) | Self::BadLength(_) | Self::BadCrc { .. } => ResponseError::CorruptMessage,
            Self::UnknownCodec(_) => ResponseError::UnsupportedCompressionType,
            Self::TooLarge { .. }
            | Self::TooLargeRecompressed { .. }
            | Self::TooLargeInflated { .. }
            | Self::WindowTooLarge { .. } => ResponseError::MessageTooLarge,
            Self::ClaimsLogAppendTime | Self::TimestampOutOfRange { .. } => ResponseError::InvalidTimestamp,
            Self::Truncated { .. }
            | Self::OldFormat { .. }
            | Self::NotOneBatch
            | Self::NonZeroBaseOffset(_)
            | Self::BadCount { .. }
            | Self::ControlBatch
            | Self::NoProducerId
            | Self::NegativeSequence(_)
            | Self::BadCompression { .. }
            | Self::MalformedRecord { .. }
            | Self::SurplusRecords { .. }
            | Self::BadOffsetDelta { .. }
            | Self::MissingKey { .. } => ResponseError::InvalidRecord,
        }
    }

    /// The record to blame in a produce reply. A malformed one has none, since it may not exist.
    pub fn record_index(&self) -> Option<i32> {
        match *self {
            Self::BadOffsetDelta { index, .. }
            | Self::MissingKey { index }
            | Self::TimestampOutOfRange { index, .. } => Some(index),
            _ => None,
        }
    }
}
