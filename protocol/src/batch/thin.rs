//! Takes records out of a stored batch, for compaction. The batch keeps its offsets, producer and codec.

use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;

use bytes::Bytes;

use super::builder::Encoding;
use super::header::{DELETE_HORIZON, TRANSACTIONAL};
use super::{Batch, BatchError, BatchHeader, CheckedBatch, Codec, Compression, Record, compression};
use crate::Timestamp;

/// A codec gets the records in pieces of this size, since it may make a block of each.
pub(super) const PIECE_BYTES: usize = 64 << 10;

/// What a first pass over the records finds.
struct Survey {
    is_kept: Vec<bool>,
    count: i32,
    max_timestamp: Timestamp,
    has_tombstone: bool,
    /// The size of the kept records, with times that count from the batch's base timestamp.
    len: usize,
    /// The same, with times that count from a new horizon.
    len_from_horizon: usize,
}

impl Batch<'_> {
    /// The batch with the records that `keep` accepts, or `None` if it would stay as it is. No more than one record is
    /// inflated at a time.
    ///
    /// If a tombstone or a marker stays, the batch gets `horizon`, unless it has one. The caller vouches that the
    /// records are committed: they no longer count as part of a transaction.
    pub fn thinned(
        &self,
        horizon: Option<Timestamp>,
        max_inflated_bytes: usize,
        keep: impl FnMut(&Record<'_>) -> bool,
    ) -> Result<Option<CheckedBatch>, BatchError> {
        let horizon = horizon.filter(|_| self.header().delete_horizon().is_none());
        let survey = self.survey(horizon, max_inflated_bytes, keep)?;
        if survey.count == 0 {
            return Ok(self.emptied());
        }
        let (mut header, mut len) = (settled(self.header()), survey.len);
        if !survey.has_tombstone {
            header.flags &= !DELETE_HORIZON;
        } else if let Some(horizon) = horizon {
            header.flags |= DELETE_HORIZON;
            (header.base_timestamp, len) = (horizon, survey.len_from_horizon);
        }
        if (survey.count, header.base_timestamp) == (header.record_count, self.header().base_timestamp) {
            let has_changed = header != *self.header();
            return Ok(has_changed.then(|| CheckedBatch::seal(header, Bytes::copy_from_slice(self.body()))));
        }
        (header.record_count, header.max_timestamp) = (survey.count, survey.max_timestamp);
        let target = Compression { codec: header.codec, level: None };
        let body = compression::compressed(target, len, usize::MAX, |out| {
            self.write_kept(&survey.is_kept, header.base_timestamp, out)
        })?;
        Ok(Some(CheckedBatch::seal(header, body.into())))
    }

    /// The batch without records, or `None` if it is that already. It has no timestamp, which a look-up could find.
    pub fn emptied(&self) -> Option<CheckedBatch> {
        let mut header = settled(self.header());
        header.flags &= !DELETE_HORIZON;
        (header.record_count, header.codec) = (0, Codec::None);
        (header.base_timestamp, header.max_timestamp) = (Timestamp::NONE, Timestamp::NONE);
        (header != *self.header()).then(|| CheckedBatch::seal(header, Bytes::new()))
    }

    fn survey(
        &self,
        horizon: Option<Timestamp>,
        max_inflated_bytes: usize,
        mut keep: impl FnMut(&Record<'_>) -> bool,
    ) -> Result<Survey, BatchError> {
        let mut survey = Survey {
            is_kept: Vec::new(),
            count: 0,
            max_timestamp: Timestamp::NONE,
            has_tombstone: false,
            len: 0,
            len_from_horizon: 0,
        };
        self.for_each_record::<()>(max_inflated_bytes, |record| {
            let is_kept = keep(&record);
            survey.is_kept.push(is_kept);
            if is_kept {
                let len_from = |base| self.encoding(&record, base).len();
                survey.count += 1;
                survey.max_timestamp = survey.max_timestamp.max(record.timestamp);
                survey.has_tombstone |= record.value.is_none() || self.header().is_control();
                survey.len += len_from(self.header().base_timestamp);
                survey.len_from_horizon += horizon.map_or(0, len_from);
            }
            ControlFlow::Continue(())
        })?;
        Ok(survey)
    }

    fn write_kept(&self, is_kept: &[bool], base_timestamp: Timestamp, out: &mut dyn Write) -> io::Result<()> {
        let (mut out, mut bytes, mut is_kept) =
            (BufWriter::with_capacity(PIECE_BYTES, out), Vec::new(), is_kept.iter());
        // The body has passed its limits already.
        let failure = self.for_each_record(usize::MAX, |record| {
            bytes.clear();
            if is_kept.next() == Some(&true) {
                self.encoding(&record, base_timestamp).put(&mut bytes);
            }
            out.write_all(&bytes).map_or_else(ControlFlow::Break, ControlFlow::Continue)
        });
        failure.map_err(io::Error::other)?.map_or(Ok(()), Err)?;
        out.into_inner().map(drop).map_err(io::IntoInnerError::into_error)
    }

    fn encoding<'r>(
        &self,
        record: &Record<'r>,
        base_timestamp: Timestamp,
    ) -> Encoding<'r, super::Headers<'r>> {
        Encoding {
            timestamp_delta: record.timestamp.0.wrapping_sub(base_timestamp.0),
            offset_delta: record.offset - self.header().base_offset,
            key: record.key,
            value: record.value,
            headers: record.headers.clone(),
        }
    }
}

/// Data whose outcome is known needs no marker any more, on any replica that copies it.
fn settled(header: &BatchHeader) -> BatchHeader {
    let mut settled = *header;
    if !header.is_control() {
        settled.flags &= !TRANSACTIONAL;
    }
    settled
}
