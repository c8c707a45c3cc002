//! Kafka's four codecs, in the framings that its clients write and read.

mod deflate;
mod gzip;
mod inflate;
mod lz4;
mod snappy;
mod zstd;

use std::fmt;

pub(super) use deflate::{compressed, convert};
pub(super) use inflate::Inflater;

use super::BatchError;

/// How a batch's records are compressed. The numbers are those of its attributes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Codec {
    #[default]
    None = 0,
    Gzip = 1,
    Snappy = 2,
    Lz4 = 3,
    Zstd = 4,
}

impl Codec {
    pub const ALL: [Self; 5] = [Self::None, Self::Gzip, Self::Snappy, Self::Lz4, Self::Zstd];

    #[inline]
    pub(super) fn from_id(id: u16) -> Result<Self, BatchError> {
        Self::ALL.get(usize::from(id)).copied().ok_or(BatchError::UnknownCodec(id))
    }

    #[cold]
    fn invalid(self, reason: impl fmt::Display) -> BatchError {
        BatchError::BadCompression { codec: self, reason: reason.to_string() }
    }
}

impl fmt::Display for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "uncompressed",
            Self::Gzip => "gzip",
            Self::Snappy => "snappy",
            Self::Lz4 => "lz4",
            Self::Zstd => "zstd",
        })
    }
}

/// A topic's `compression.type` and its level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compression {
    pub codec: Codec,
    /// `None` is the codec's default. Only gzip and zstd have levels.
    pub level: Option<i32>,
}

/// A thread keeps its buffers and contexts for the next batch, unless a batch of more than this has made
/// them large. It is above what producers send with their default limit of 1 MB.
const MAX_KEPT_BYTES: usize = 2 << 20;

/// How much input a library may take in one call, where it would not stop between empty blocks by itself.
const RATION_BYTES: usize = 16 << 10;
