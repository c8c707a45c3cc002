//! The check that a produced batch passes on its way into a log. This is the broker's hottest code: it
//! walks the records once, and allocates nothing unless the topic wants another codec.

use std::ops::RangeInclusive;
use std::time::Duration;

use bytes::{Buf, Bytes};

use super::reader::{InflatingReader, Reader};
use super::{Batch, BatchError, BatchHeader, Codec, Compression, HEADER_LEN, compression};
use crate::{LeaderEpoch, Offset, Timestamp};

/// About how many bytes can be inflated in the time that it takes to compress one.
const RECOMPRESSION_EFFORT: usize = 8;

/// What a topic asks of the batches that are produced to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProduceRules {
    /// Applies to the batch as it arrives, and again as it is stored.
    pub max_batch_bytes: usize,
    pub max_inflated_bytes: usize,
    /// `None` keeps the producer's.
    pub compression: Option<Compression>,
    pub log_append_time: bool,
    pub max_timestamp_before: Option<Duration>,
    pub max_timestamp_after: Option<Duration>,
    pub require_keys: bool,
}

impl ProduceRules {
    fn allowed_timestamps(&self, now: Timestamp) -> RangeInclusive<Timestamp> {
        let applies = |_: &Duration| !self.log_append_time;
        let earliest = self.max_timestamp_before.filter(applies).map_or(Timestamp(i64::MIN), |it| now - it);
        let latest = self.max_timestamp_after.filter(applies).map_or(Timestamp(i64::MAX), |it| now + it);
        earliest..=latest
    }
}

/// A batch that is fit to append. The header is kept apart, so that stamping never touches or copies
/// the producer's bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckedBatch {
    header: BatchHeader,
    body: Bytes,
}

impl CheckedBatch {
    pub(super) fn seal(mut header: BatchHeader, body: Bytes) -> Self {
        header.seal(&body);
        Self { header, body }
    }

    pub fn header(&self) -> &BatchHeader {
        &self.header
    }

    /// What follows the header.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    pub(super) fn shared_body(&self) -> Bytes {
        self.body.clone()
    }

    /// Gives the batch its place in a log. The CRC covers neither field.
    pub fn stamp(&mut self, base: Offset, epoch: LeaderEpoch) {
        self.header.base_offset = base;
        self.header.leader_epoch = epoch;
    }

    /// Copies header and body into one piece.
    pub fn to_bytes(&self) -> Bytes {
        [&self.header.to_bytes(), self.body()].concat().into()
    }
}

/// Checks the `records` of one partition in a produce request, and applies the topic's codec and
/// timestamp type. Whether a transactional batch is welcome is for the caller to decide.
pub fn check_produced(
    records: Bytes,
    rules: &ProduceRules,
    now: Timestamp,
) -> Result<CheckedBatch, BatchError> {
    let checked = try_check_produced(records, rules, now, usize::MAX)?;
    Ok(checked.expect("unlimited effort is never used up"))
}

/// As [`check_produced`], but gives up with `None` at work worth more than inflating `effort_bytes`, so
/// that the caller can move it to a thread that may block.
pub fn try_check_produced(
    mut records: Bytes,
    rules: &ProduceRules,
    now: Timestamp,
    effort_bytes: usize,
) -> Result<Option<CheckedBatch>, BatchError> {
    let batch = check_envelope(&records, rules)?;
    let produced = *batch.header();
    let target = rules.compression.filter(|target| target.codec != produced.codec);
    let affordable = if target.is_some() { effort_bytes / RECOMPRESSION_EFFORT } else { effort_bytes };
    let limit = rules.max_inflated_bytes.min(affordable);
    let (max_timestamp, inflated_len) = match check_body(&batch, rules, now, limit) {
        Err(BatchError::TooLargeInflated { .. }) if limit < rules.max_inflated_bytes => return Ok(None),
        result => result?,
    };

    let mut header = produced;
    header.reset_flags(rules.log_append_time);
    header.max_timestamp = if rules.log_append_time { now } else { max_timestamp };
    records.advance(HEADER_LEN);
    Ok(match target {
        None if header == produced => Some(CheckedBatch { header, body: records }),
        None => Some(CheckedBatch::seal(header, records)),
        Some(_) if inflated_len > affordable => None,
        Some(target) => {
            let body =
                compression::convert(&records, header.codec, inflated_len, target, rules.max_batch_bytes)?;
            header.codec = target.codec;
            Some(CheckedBatch::seal(header, body.into()))
        }
    })
}

/// Everything that needs no look at the records, in Kafka's order.
fn check_envelope<'a>(records: &'a [u8], rules: &ProduceRules) -> Result<Batch<'a>, BatchError> {
    if records.is_empty() {
        return Err(BatchError::NotOneBatch);
    }
    let batch = Batch::parse(records)?;
    let header = batch.header();
    if header.size() != records.len() {
        return Err(BatchError::NotOneBatch);
    }
    if header.base_offset != Offset(0) {
        return Err(BatchError::NonZeroBaseOffset(header.base_offset));
    }
    if header.size() > rules.max_batch_bytes {
        return Err(BatchError::TooLarge { size: header.size(), limit: rules.max_batch_bytes });
    }
    batch.verify_crc()?;
    if header.last_offset_delta != header.record_count - 1 {
        return Err(header.bad_count());
    }
    if header.is_control() {
        return Err(BatchError::ControlBatch);
    }
    if header.is_transactional() && !header.has_producer_id() {
        return Err(BatchError::NoProducerId);
    }
    if header.has_producer_id() && header.base_sequence < 0 {
        return Err(BatchError::NegativeSequence(header.base_sequence));
    }
    // On a CreateTime topic Kafka just clears the flag, which a copy of another topic's batch may carry.
    if header.has_log_append_time() && rules.log_append_time {
        return Err(BatchError::ClaimsLogAppendTime);
    }
    Ok(batch)
}

/// Returns the largest timestamp, and the size of the records without compression.
fn check_body(
    batch: &Batch<'_>,
    rules: &ProduceRules,
    now: Timestamp,
    max_inflated_bytes: usize,
) -> Result<(Timestamp, usize), BatchError> {
    let (header, body) = (batch.header(), batch.body());
    match header.codec {
        Codec::None => Ok((check_records(&mut { body }, header, rules, now)?, body.len())),
        codec => {
            InflatingReader::run(codec, body, max_inflated_bytes, |it| check_records(it, header, rules, now))
        }
    }
}

/// Returns the largest timestamp. The header's own is not to be trusted: sarama sends -1.
#[inline(always)]
fn check_records(
    reader: &mut impl Reader,
    header: &BatchHeader,
    rules: &ProduceRules,
    now: Timestamp,
) -> Result<Timestamp, BatchError> {
    let (earliest, latest) = rules.allowed_timestamps(now).into_inner();
    let mut max_timestamp = Timestamp::NONE;
    for index in 0..header.record_count {
        let Some(record) = reader.next_outline() else {
            return Err(BatchError::MalformedRecord { index });
        };
        if record.offset_delta != index {
            return Err(BatchError::BadOffsetDelta { index, delta: record.offset_delta });
        }
        if rules.require_keys && record.key.is_none() {
            return Err(BatchError::MissingKey { index });
        }
        let timestamp = record.create_time(header);
        if (timestamp < earliest || timestamp > latest) && timestamp != Timestamp::NONE {
            return Err(BatchError::TimestampOutOfRange { index, timestamp, earliest, latest });
        }
        max_timestamp = max_timestamp.max(timestamp);
    }
    if !reader.is_at_end() {
        return Err(BatchError::SurplusRecords { count: header.record_count });
    }
    Ok(max_timestamp)
}
