//! Makes a produced batch into one with fewer records, for de-duplication. Unlike compaction, it leaves no holes.

use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;

use super::builder::Encoding;
use super::stored::walk_records;
use super::thin::PIECE_BYTES;
use super::{BatchError, BatchHeader, CheckedBatch, Codec, Compression, Record, compression};
use crate::Timestamp;

impl CheckedBatch {
    /// As [`Batch::for_each_record`](super::Batch::for_each_record).
    pub fn for_each_record<B>(
        &self,
        max_inflated_bytes: usize,
        visit: impl FnMut(Record<'_>) -> ControlFlow<B>,
    ) -> Result<Option<B>, BatchError> {
        walk_records(self.header(), self.body(), max_inflated_bytes, visit)
    }

    /// The same records, from no producer. They are not copied.
    #[must_use]
    pub fn without_producer(&self) -> Self {
        let BatchHeader { producer_id, producer_epoch, base_sequence, .. } = BatchHeader::EMPTY;
        let mut header = *self.header();
        (header.producer_id, header.producer_epoch) = (producer_id, producer_epoch);
        header.base_sequence = base_sequence;
        if header == *self.header() { self.clone() } else { Self::seal(header, self.shared_body()) }
    }

    /// The records that `is_kept` marks, numbered from 0 and in the same codec.
    ///
    /// # Panics
    /// If it marks none: such a batch would take no offset.
    pub fn with_only(
        &self,
        is_kept: &[bool],
        level: Option<i32>,
        max_inflated_bytes: usize,
    ) -> Result<Self, BatchError> {
        let mut header = *self.header();
        let body = if header.codec == Codec::None {
            let mut body = Vec::with_capacity(self.body().len());
            self.encode_kept(is_kept, max_inflated_bytes, &mut header, |record| record.put(&mut body))?;
            body
        } else {
            let mut len = 0;
            self.encode_kept(is_kept, max_inflated_bytes, &mut header, |record| len += record.len())?;
            let target = Compression { codec: header.codec, level };
            compression::compressed(target, len, usize::MAX, |out| self.write_kept(is_kept, out))?
        };
        assert!(header.record_count > 0, "a new batch holds at least one record");
        Ok(Self::seal(header, body.into()))
    }

    /// Hands over the records that are kept, and makes `header` describe them.
    fn encode_kept(
        &self,
        is_kept: &[bool],
        max_inflated_bytes: usize,
        header: &mut BatchHeader,
        mut take: impl FnMut(Encoding<'_, super::Headers<'_>>),
    ) -> Result<(), BatchError> {
        let mut is_kept = is_kept.iter();
        (header.record_count, header.max_timestamp) = (0, Timestamp::NONE);
        self.for_each_record::<()>(
            max_inflated_bytes,
            |Record { timestamp, key, value, headers, .. }| {
                if is_kept.next() == Some(&true) {
                    let timestamp_delta = timestamp.0.wrapping_sub(header.base_timestamp.0);
                    take(Encoding {
                        timestamp_delta,
                        offset_delta: header.record_count.into(),
                        key,
                        value,
                        headers,
                    });
                    header.record_count += 1;
                    header.max_timestamp = header.max_timestamp.max(timestamp);
                }
                ControlFlow::Continue(())
            },
        )?;
        header.last_offset_delta = header.record_count - 1;
        Ok(())
    }

    fn write_kept(&self, is_kept: &[bool], out: &mut dyn Write) -> io::Result<()> {
        let (mut out, mut bytes, mut written) =
            (BufWriter::with_capacity(PIECE_BYTES, out), Vec::new(), Ok(()));
        // The body has passed its limits already.
        self.encode_kept(is_kept, usize::MAX, &mut { *self.header() }, |record| {
            if written.is_ok() {
                bytes.clear();
                record.put(&mut bytes);
                written = out.write_all(&bytes);
            }
        })
        .map_err(io::Error::other)?;
        written?;
        out.into_inner().map(drop).map_err(io::IntoInnerError::into_error)
    }
}
