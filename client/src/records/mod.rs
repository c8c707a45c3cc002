//! Records on their way to a partition and back.

mod consumer;
mod fetched;
mod partitioner;
mod producer;
mod queue;
mod reader;

use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;

pub use self::consumer::{ConsumeOptions, Consumer, Share};
pub use self::producer::{ProduceOptions, Producer, Written};
pub use self::reader::{Jump, ReadOptions, Reader};

/// From the next version on, Produce and Fetch name topics by id.
const LAST_VERSION_WITH_NAMES: i16 = 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub topic: Arc<str>,
    pub partition: i32,
    pub offset: i64,
    pub timestamp: Option<i64>,
    /// Whether the timestamp is the broker's and not the producer's.
    pub is_append_time: bool,
    pub key: Option<Bytes>,
    /// `None` is a tombstone.
    pub value: Option<Bytes>,
    pub headers: Vec<Header>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewRecord {
    /// Without one, the key chooses it.
    pub partition: Option<i32>,
    /// Without one, it is now.
    pub timestamp: Option<i64>,
    pub key: Option<Bytes>,
    pub value: Option<Bytes>,
    pub headers: Vec<Header>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub key: String,
    pub value: Option<Bytes>,
}

impl Record {
    /// The value of the last header of this name.
    pub fn last_header(&self, key: &str) -> Option<&[u8]> {
        self.headers.iter().rfind(|header| header.key == key)?.value.as_deref()
    }
}

/// The bytes of a record's contents, with `overhead` for each header.
fn content_bytes(key: &Option<Bytes>, value: &Option<Bytes>, headers: &[Header], overhead: usize) -> usize {
    let len = |bytes: &Option<Bytes>| bytes.as_ref().map_or(0, Bytes::len);
    len(key) + len(value) + headers.iter().map(|it| overhead + it.key.len() + len(&it.value)).sum::<usize>()
}

pub(crate) fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
}
