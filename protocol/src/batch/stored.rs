//! Batches as they lie in a segment or a fetch reply.

use std::ops::ControlFlow;

use super::header::CRC_START;
use super::reader::{InflatingReader, Reader};
use super::{BatchError, BatchHeader, Codec, HEADER_LEN, Marker, Record};
use crate::{Offset, Timestamp, checksum};

/// One whole batch. Its header is valid; nothing is known of its CRC and records.
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    header: BatchHeader,
    bytes: &'a [u8],
}

impl<'a> Batch<'a> {
    /// Takes the first batch in `bytes`.
    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Result<Self, BatchError> {
        let header = BatchHeader::parse(bytes)?;
        match bytes.get(..header.size()) {
            Some(bytes) => Ok(Self { header, bytes }),
            None => Err(BatchError::Truncated { needed: header.size(), available: bytes.len() }),
        }
    }

    pub fn header(&self) -> &BatchHeader {
        &self.header
    }

    /// The whole batch, with its header.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    pub(super) fn body(&self) -> &'a [u8] {
        &self.bytes[HEADER_LEN..]
    }

    pub fn marker(&self) -> Option<Marker> {
        Marker::read(&self.header, self.body())
    }

    /// The CRC covers neither base offset, length nor leader epoch.
    pub fn verify_crc(&self) -> Result<(), BatchError> {
        let (stored, computed) = (self.header.crc, checksum::crc32c(&self.bytes[CRC_START..]));
        if stored == computed { Ok(()) } else { Err(BatchError::BadCrc { stored, computed }) }
    }

    /// Visits the records until `visit` breaks, and returns what it broke with. A compressed batch is
    /// inflated as far as needed, with one whole record in memory at a time.
    pub fn for_each_record<B>(
        &self,
        max_inflated_bytes: usize,
        visit: impl FnMut(Record<'_>) -> ControlFlow<B>,
    ) -> Result<Option<B>, BatchError> {
        walk_records(&self.header, self.body(), max_inflated_bytes, visit)
    }

    /// As [`Self::for_each_record`], for a look-up by time: it needs no memory for large records.
    pub fn for_each_timestamp<B>(
        &self,
        max_inflated_bytes: usize,
        mut visit: impl FnMut(Offset, Timestamp) -> ControlFlow<B>,
    ) -> Result<Option<B>, BatchError> {
        walk(&self.header, self.body(), max_inflated_bytes, |reader| {
            let record = reader.next_outline()?;
            Some(visit(record.offset(&self.header), record.timestamp(&self.header)))
        })
    }
}

pub(super) fn walk_records<B>(
    header: &BatchHeader,
    body: &[u8],
    max_inflated_bytes: usize,
    mut visit: impl FnMut(Record<'_>) -> ControlFlow<B>,
) -> Result<Option<B>, BatchError> {
    walk(header, body, max_inflated_bytes, |reader| Some(visit(reader.next_record()?.resolve(header))))
}

fn walk<B>(
    header: &BatchHeader,
    mut body: &[u8],
    max_inflated_bytes: usize,
    mut step: impl FnMut(&mut dyn Reader) -> Option<ControlFlow<B>>,
) -> Result<Option<B>, BatchError> {
    let count = header.record_count;
    let mut walk = |reader: &mut dyn Reader| {
        for index in 0..count {
            if let ControlFlow::Break(found) = step(reader).ok_or(BatchError::MalformedRecord { index })? {
                return Ok(Some(found));
            }
        }
        if reader.is_at_end() { Ok(None) } else { Err(BatchError::SurplusRecords { count }) }
    };
    match header.codec {
        Codec::None => walk(&mut body),
        // Compaction can leave a batch with a codec and no body.
        _ if body.is_empty() => walk(&mut body),
        codec => Ok(InflatingReader::run(codec, body, max_inflated_bytes, |it| walk(it))?.0),
    }
}

/// The batches in `bytes`. An error, such as a last batch that is cut short, is the last item.
pub fn batches(mut bytes: &[u8]) -> impl Iterator<Item = Result<Batch<'_>, BatchError>> {
    std::iter::from_fn(move || {
        if bytes.is_empty() {
            return None;
        }
        let batch = Batch::parse(bytes);
        bytes = batch.as_ref().map_or(&[], |batch| &bytes[batch.bytes.len()..]);
        Some(batch)
    })
}
