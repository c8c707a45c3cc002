//! Why a frame cannot be read or written. Each of these ends its connection, as it does in Kafka.

use kafka_protocol::messages::ApiKey;

/// The codec's errors are only text.
pub(super) type CodecError = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WireError {
    #[error("the request's header is malformed; check that the client speaks Kafka's protocol")]
    BadHeader,
    #[error("{api:?} version {version} is not served; let the client negotiate its versions")]
    UnsupportedVersion { api: ApiKey, version: i16 },
    #[error("the {api:?} version {version} request is malformed: {field} {flaw}")]
    Malformed { api: ApiKey, version: i16, field: &'static str, flaw: Flaw },
    #[error(
        "the {api:?} request would take more than {limit} bytes once decoded; send smaller requests or \
         raise ottla.request.decoded.max.bytes"
    )]
    TooLarge { api: ApiKey, limit: usize },
    #[error("the {api:?} version {version} request is malformed: {reason}")]
    Undecodable { api: ApiKey, version: i16, reason: String },
    #[error("the {api:?} response cannot be written in version {version}: {reason}")]
    Unencodable { api: ApiKey, version: i16, reason: String },
}

/// What is wrong with one field of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("is cut short")]
    CutShort,
    #[error("has an impossible length")]
    BadLength,
    #[error("claims {0} elements, more than the frame can hold")]
    CountBeyondFrame(usize),
    #[error("has {0} bytes, and a string may have 32767")]
    LongString(usize),
    #[error("is tagged, and does not exist in this version")]
    TagOutOfVersion,
    #[error("does not fill the size given with its tag")]
    WrongTaggedSize,
    /// The codec reads it, but writes a broken request where a node hands that on.
    #[error("has a tag above 2147483647")]
    HugeTag,
}
