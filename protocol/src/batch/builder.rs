//! Builds the batches that the broker writes itself.

use super::header::{CONTROL, TRANSACTIONAL};
use super::{BatchHeader, CheckedBatch, Codec, Compression, HEADER_LEN, Header, compression};
use crate::{ProducerId, Timestamp, varint};

/// Collects records into one batch. Its user keeps [`Self::size`] within the topic's limit.
#[derive(Clone, Debug)]
pub struct BatchBuilder {
    header: BatchHeader,
    records: Vec<u8>,
}

impl Default for BatchBuilder {
    fn default() -> Self {
        Self::new()
    }
}

impl BatchBuilder {
    pub fn new() -> Self {
        Self { header: BatchHeader::EMPTY, records: Vec::new() }
    }

    #[must_use]
    pub fn codec(mut self, codec: Codec) -> Self {
        self.header.codec = codec;
        self
    }

    #[must_use]
    pub fn producer(mut self, id: ProducerId, epoch: i16, base_sequence: i32) -> Self {
        self.header.producer_id = id;
        self.header.producer_epoch = epoch;
        self.header.base_sequence = base_sequence;
        self
    }

    /// Makes the batch part of its producer's transaction.
    #[must_use]
    pub fn transactional(mut self) -> Self {
        self.header.flags |= TRANSACTIONAL;
        self
    }

    pub(super) fn control(mut self) -> Self {
        self.header.flags |= CONTROL;
        self.transactional()
    }

    pub fn push(&mut self, timestamp: Timestamp, key: Option<&[u8]>, value: Option<&[u8]>) {
        self.push_with_headers(timestamp, key, value, &[]);
    }

    pub fn push_with_headers(
        &mut self,
        timestamp: Timestamp,
        key: Option<&[u8]>,
        value: Option<&[u8]>,
        headers: &[Header<'_>],
    ) {
        if self.is_empty() {
            self.header.base_timestamp = timestamp;
        }
        self.header.max_timestamp = self.header.max_timestamp.max(timestamp);
        self.header.last_offset_delta += 1;
        self.header.record_count += 1;

        let timestamp_delta = timestamp.0.wrapping_sub(self.header.base_timestamp.0);
        let (offset_delta, headers) = (self.header.last_offset_delta.into(), headers.iter().copied());
        Encoding { timestamp_delta, offset_delta, key, value, headers }.put(&mut self.records);
    }

    pub fn is_empty(&self) -> bool {
        self.header.record_count == 0
    }

    /// The size of the batch so far, before compression.
    pub fn size(&self) -> usize {
        HEADER_LEN + self.records.len()
    }

    /// # Panics
    /// If no record was pushed: such a batch would take no offset.
    pub fn finish(self) -> CheckedBatch {
        assert!(!self.is_empty(), "a new batch holds at least one record");
        let body = match self.header.codec {
            Codec::None => self.records,
            codec => {
                let target = Compression { codec, level: None };
                compression::convert(&self.records, Codec::None, self.records.len(), target, usize::MAX)
                    .expect("the builder's user keeps its size within a topic's limit")
            }
        };
        CheckedBatch::seal(self.header, body.into())
    }
}

/// A record on its way into a batch.
pub(super) struct Encoding<'a, H> {
    pub(super) timestamp_delta: i64,
    pub(super) offset_delta: i64,
    pub(super) key: Option<&'a [u8]>,
    pub(super) value: Option<&'a [u8]>,
    pub(super) headers: H,
}

impl<'a, H: Iterator<Item = Header<'a>> + Clone> Encoding<'a, H> {
    /// How many bytes [`Self::put`] writes.
    pub(super) fn len(&self) -> usize {
        let len: usize = self.fields().map(Field::len).sum();
        varint::signed_len(len as i64) + len
    }

    pub(super) fn put(&self, out: &mut Vec<u8>) {
        varint::put_signed(out, self.fields().map(Field::len).sum::<usize>() as i64);
        self.fields().for_each(|field| field.put(out));
    }

    fn fields(&self) -> impl Iterator<Item = Field<'a>> {
        let fixed = [
            Field::Number(0), // The attributes, of which none is defined.
            Field::Number(self.timestamp_delta),
            Field::Number(self.offset_delta),
            Field::bytes(self.key),
            Field::bytes(self.value),
            Field::Number(self.headers.clone().count() as i64),
        ];
        let headers = self.headers.clone().flat_map(|it| [Field::Bytes(it.key), Field::bytes(it.value)]);
        fixed.into_iter().chain(headers)
    }
}

#[derive(Clone, Copy)]
enum Field<'a> {
    Number(i64),
    Bytes(&'a [u8]),
}

impl<'a> Field<'a> {
    fn bytes(nullable: Option<&'a [u8]>) -> Self {
        nullable.map_or(Self::Number(-1), Self::Bytes)
    }

    fn len(self) -> usize {
        match self {
            Self::Number(number) => varint::signed_len(number),
            Self::Bytes(bytes) => varint::signed_len(bytes.len() as i64) + bytes.len(),
        }
    }

    fn put(self, out: &mut Vec<u8>) {
        match self {
            Self::Number(number) => varint::put_signed(out, number),
            Self::Bytes(bytes) => {
                varint::put_signed(out, bytes.len() as i64);
                out.extend_from_slice(bytes);
            }
        }
    }
}
