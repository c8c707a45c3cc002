//! The layout of one record. One parser serves both records in memory and records that stream by.

use super::BatchHeader;
use crate::{Offset, Timestamp, varint};

/// One record of a stored batch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    pub offset: Offset,
    pub timestamp: Timestamp,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub headers: Headers<'a>,
}

/// One of a record's headers. Keys may repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header<'a> {
    pub key: &'a [u8],
    pub value: Option<&'a [u8]>,
}

/// A record's headers, in the producer's order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Headers<'a>(&'a [u8]);

impl<'a> Iterator for Headers<'a> {
    type Item = Header<'a>;

    fn next(&mut self) -> Option<Header<'a>> {
        Some(Header { key: self.0.nullable()??, value: self.0.nullable()? })
    }
}

/// The bytes of one record. Every method gives `None` when they run out or make no sense.
pub(super) trait Source {
    /// What is kept of a run of bytes.
    type Span;

    fn byte(&mut self) -> Option<u8>;
    fn span(&mut self, len: usize) -> Option<Self::Span>;
    /// What is left, without consuming it.
    fn rest(&self) -> Self::Span;
    fn is_exhausted(&self) -> bool;

    #[inline(always)]
    fn varint(&mut self) -> Option<i32> {
        varint::read_i32(|| self.byte())
    }

    #[inline(always)]
    fn length(&mut self) -> Option<usize> {
        self.varint()?.try_into().ok()
    }

    #[inline(always)]
    fn nullable(&mut self) -> Option<Option<Self::Span>> {
        match self.varint()? {
            -1 => Some(None),
            len => self.span(len.try_into().ok()?).map(Some),
        }
    }
}

impl<'a> Source for &'a [u8] {
    type Span = &'a [u8];

    #[inline(always)]
    fn byte(&mut self) -> Option<u8> {
        self.split_off_first().copied()
    }

    #[inline(always)]
    fn span(&mut self, len: usize) -> Option<&'a [u8]> {
        let (span, rest) = self.split_at_checked(len)?;
        *self = rest;
        Some(span)
    }

    fn rest(&self) -> &'a [u8] {
        self
    }

    fn is_exhausted(&self) -> bool {
        self.is_empty()
    }
}

/// A record as it is encoded: relative to its batch.
pub(super) struct Fields<Span> {
    pub(super) timestamp_delta: i64,
    pub(super) offset_delta: i32,
    pub(super) key: Option<Span>,
    value: Option<Span>,
    headers: Span,
}

/// A record without its contents.
pub(super) type Outline = Fields<()>;

impl<Span> Fields<Span> {
    /// Reads what follows a record's length. The fields must fill `record` exactly.
    #[inline(always)]
    pub(super) fn parse(mut record: impl Source<Span = Span>) -> Option<Self> {
        let _attributes = record.byte()?;
        let timestamp_delta = varint::read_i64(|| record.byte())?;
        let offset_delta = record.varint()?;
        let key = record.nullable()?;
        let value = record.nullable()?;
        let header_count = record.length()?;
        let headers = record.rest();
        for _ in 0..header_count {
            let _key = record.nullable()??;
            let _value = record.nullable()?;
        }
        record.is_exhausted().then_some(Self { timestamp_delta, offset_delta, key, value, headers })
    }

    /// The producer's timestamp. It wraps, as it does in a Java consumer.
    pub(super) fn create_time(&self, batch: &BatchHeader) -> Timestamp {
        Timestamp(batch.base_timestamp.0.wrapping_add(self.timestamp_delta))
    }

    pub(super) fn timestamp(&self, batch: &BatchHeader) -> Timestamp {
        if batch.has_log_append_time() { batch.max_timestamp } else { self.create_time(batch) }
    }

    pub(super) fn offset(&self, batch: &BatchHeader) -> Offset {
        batch.base_offset + i64::from(self.offset_delta)
    }
}

impl<'a> Fields<&'a [u8]> {
    /// Takes one record, with its length, off the front of `records`.
    #[inline(always)]
    pub(super) fn split_off(records: &mut &'a [u8]) -> Option<Self> {
        let len = records.length()?;
        Self::parse(records.span(len)?)
    }

    #[inline(always)]
    pub(super) fn outline(self) -> Outline {
        let Self { timestamp_delta, offset_delta, key, value, .. } = self;
        Fields { timestamp_delta, offset_delta, key: key.map(drop), value: value.map(drop), headers: () }
    }

    pub(super) fn resolve(self, batch: &BatchHeader) -> Record<'a> {
        Record {
            offset: self.offset(batch),
            timestamp: self.timestamp(batch),
            key: self.key,
            value: self.value,
            headers: Headers(self.headers),
        }
    }
}
