//! Appends, as a leader and as a follower, and the rolling of segments.

use std::io::IoSlice;
use std::time::Duration;

use kafka_protocol::ResponseError;
use ottla_protocol::batch::{BatchError, BatchHeader, CheckedBatch, HEADER_LEN, Marker, batches};
use ottla_protocol::{LeaderEpoch, Offset, ProducerId, Timestamp};

use super::Log;
use crate::StorageError;
use crate::error::Cause;
use crate::files::{LogFile, Syncing};
use crate::segment::{MAX_RELATIVE, Segment};

/// An empty file, which says that the log's offsets may leap. Without it, recovery takes a leap in the
/// last batch for damage. The flush that makes such a batch durable syncs this name too.
pub(super) const GAPS_FILE: &str = "ottla.gaps";

/// Sums of offsets saturate here, so no batch may end at it: its true end could lie beyond.
const OUT_OF_OFFSETS: Offset = Offset(i64::MAX);

/// Where a batch is in the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Appended {
    pub base_offset: Offset,
    pub next_offset: Offset,
    pub max_timestamp: Timestamp,
    /// The batch was a retry. Nothing was written, and the other fields describe the original.
    pub duplicate: bool,
    /// A segment was sealed, which is a good moment for a flush.
    pub rolled: bool,
}

/// Why a batch was not appended. The log is as it was.
#[derive(Debug, thiserror::Error)]
pub enum AppendError {
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error("producer {id} sent sequence number {sequence}, but the next is {expected}")]
    OutOfOrder { id: ProducerId, sequence: i32, expected: i32 },
    #[error("producer {id} sent epoch {epoch}, but has already written with epoch {current}")]
    StaleProducerEpoch { id: ProducerId, epoch: i16, current: i16 },
    #[error("a marker for producer {id} has coordinator epoch {epoch}, but an earlier one had {current}")]
    StaleCoordinatorEpoch { id: ProducerId, epoch: i32, current: i32 },
    #[error("producer {0} has a transaction open, but sent a batch that is not transactional")]
    InsideTransaction(ProducerId),
    #[error("leader epoch {epoch} has ended: the log has reached epoch {latest}")]
    StaleLeaderEpoch { epoch: LeaderEpoch, latest: LeaderEpoch },
    #[error(
        "the partition remembers {0} producers already; reuse producers, lower producer.id.expiration.ms or \
         raise ottla.max.producers.per.partition"
    )]
    TooManyProducers(usize),
    #[error("a batch of {size} bytes does not fit in a segment of {limit}; send less or raise segment.bytes")]
    LargerThanSegment { size: u64, limit: u64 },
    #[error("the partition has reached offset {0}, and has no more to give; create the topic anew")]
    OutOfOffsets(Offset),
}

impl AppendError {
    pub fn code(&self) -> ResponseError {
        match self {
            Self::Storage(_) => ResponseError::KafkaStorageError,
            Self::OutOfOrder { .. } => ResponseError::OutOfOrderSequenceNumber,
            Self::StaleProducerEpoch { .. } => ResponseError::InvalidProducerEpoch,
            Self::StaleCoordinatorEpoch { .. } => ResponseError::TransactionCoordinatorFenced,
            Self::InsideTransaction(_) => ResponseError::InvalidTxnState,
            Self::StaleLeaderEpoch { .. } => ResponseError::NotLeaderOrFollower,
            Self::TooManyProducers(_) | Self::OutOfOffsets(_) => ResponseError::PolicyViolation,
            Self::LargerThanSegment { .. } => ResponseError::RecordListTooLarge,
        }
    }
}

impl Log {
    /// Stamps a batch with its offsets and `epoch`, and writes it with one system call.
    pub fn append(
        &mut self,
        batch: &mut CheckedBatch,
        epoch: LeaderEpoch,
        now: Timestamp,
    ) -> Result<Appended, AppendError> {
        self.folder.check()?;
        self.check_fit(batch.header(), epoch)?;
        let marker = Marker::read(batch.header(), batch.body());
        if let Some(original) = self.producers.check(batch.header(), marker, self.config.max_producers)? {
            return Ok(Appended {
                base_offset: original.base_offset,
                next_offset: original.next_offset(),
                max_timestamp: original.max_timestamp,
                duplicate: true,
                rolled: false,
            });
        }
        batch.stamp(self.end_offset(), epoch);
        let header = batch.header();
        let rolled = self.must_roll(header, 0, now);
        if rolled {
            self.roll(header.base_offset, now)?;
        }
        self.write(&[IoSlice::new(&header.to_bytes()), IoSlice::new(batch.body())])?;
        self.note_written(header, marker, now);
        let BatchHeader { base_offset, max_timestamp, .. } = *header;
        Ok(Appended {
            base_offset,
            next_offset: header.next_offset(),
            max_timestamp,
            duplicate: false,
            rolled,
        })
    }

    fn check_fit(&self, header: &BatchHeader, epoch: LeaderEpoch) -> Result<(), AppendError> {
        let (size, limit, end) = (header.size() as u64, self.max_segment_bytes(), self.end_offset());
        match self.latest_epoch() {
            Some(latest) if epoch < latest => Err(AppendError::StaleLeaderEpoch { epoch, latest }),
            _ if size > limit => Err(AppendError::LargerThanSegment { size, limit }),
            _ if end + (header.next_offset() - header.base_offset) == OUT_OF_OFFSETS => {
                Err(AppendError::OutOfOffsets(end))
            }
            _ => Ok(()),
        }
    }

    /// A follower's append: the batches keep their offsets and epochs, and no rule for producers refuses one.
    ///
    /// Batches that the log has already are skipped, and so is a last one that is cut short. If one is
    /// corrupt, none is written. This blocks only where the offsets leap by more than 2^31. Tells whether a
    /// segment was sealed.
    pub fn append_replicated(&mut self, batches: &[u8], now: Timestamp) -> Result<bool, StorageError> {
        self.folder.check()?;
        let segments = self.segments.len();
        let (mut bytes, headers) = self.check_replicated(batches)?;
        self.note_gaps(&headers)?;
        let mut headers = &headers[..];
        while let Some(first) = headers.first() {
            self.make_room_for_replicated(first, now)?;
            let (mut count, mut len) = (1, first.size());
            while let Some(next) = headers.get(count).filter(|next| !self.must_roll(next, len as u64, now)) {
                (count, len) = (count + 1, len + next.size());
            }
            self.write(&[IoSlice::new(&bytes[..len])])?;
            for header in &headers[..count] {
                self.note_written(header, Marker::read(header, &bytes[HEADER_LEN..header.size()]), now);
                bytes = &bytes[header.size()..];
            }
            headers = &headers[count..];
        }
        Ok(self.segments.len() > segments)
    }

    /// The bytes from the first new batch on, and the headers of the whole batches in them.
    fn check_replicated<'a>(&self, bytes: &'a [u8]) -> Result<(&'a [u8], Vec<BatchHeader>), StorageError> {
        let bad = |reason: String| StorageError::from(Cause::BadReplica { path: self.folder.path(), reason });
        let (mut new, mut headers, mut end) = (bytes, Vec::new(), self.end_offset());
        for batch in batches(bytes).take_while(|batch| !matches!(batch, Err(BatchError::Truncated { .. }))) {
            let checked = batch.and_then(|batch| batch.verify_crc().map(|()| *batch.header()));
            let header = checked.map_err(|error| bad(error.to_string()))?;
            if headers.is_empty() && header.last_offset() < end {
                new = &new[header.size()..];
            } else if header.base_offset < end || header.next_offset() == OUT_OF_OFFSETS {
                return Err(bad(format!("offset {} cannot follow {}", header.base_offset, end + -1)));
            } else {
                end = header.next_offset();
                headers.push(header);
            }
        }
        Ok((new, headers))
    }

    fn note_gaps(&self, headers: &[BatchHeader]) -> Result<(), StorageError> {
        let ends = std::iter::once(self.end_offset()).chain(headers.iter().map(BatchHeader::next_offset));
        if headers.iter().zip(ends).any(|(header, end)| header.base_offset > end) {
            self.folder.write(GAPS_FILE, &[], Syncing::Later)?;
            self.folder.note_new_name();
        }
        Ok(())
    }

    fn make_room_for_replicated(&mut self, header: &BatchHeader, now: Timestamp) -> Result<(), StorageError> {
        if header.last_offset() - self.end_offset() > MAX_RELATIVE.into() {
            // Recovery takes a gap between two segments for a lost tail, unless a snapshot vouches for it.
            self.roll(header.base_offset, now)?;
            return self.flush_now().inspect_err(|error| self.folder.fail(error));
        }
        if self.must_roll(header, 0, now) { self.roll(self.end_offset(), now) } else { Ok(()) }
    }

    fn write(&self, parts: &[IoSlice<'_>]) -> Result<(), StorageError> {
        let Segment { file, extent, .. } = self.active();
        let end = extent.size + parts.iter().map(|part| part.len() as u64).sum::<u64>();
        file.reserve_ahead(extent.size..end, self.max_segment_bytes());
        file.append(parts, extent.size)
    }

    fn note_written(&mut self, header: &BatchHeader, marker: Option<Marker>, now: Timestamp) {
        self.warmth.advance(self.end_offset(), now);
        self.epochs.assign_after(self.end_offset(), header);
        let active = self.active_mut();
        active.add(active.extent.size, header, now);
        if let Some(aborted) = self.producers.apply(header, marker, self.config.max_producers, now) {
            self.active().add_aborted(&aborted);
        }
        if let Some(window) = &mut self.window {
            window.note_arrival(header.next_offset(), now);
        }
    }

    fn max_segment_bytes(&self) -> u64 {
        self.config.segment_bytes.min(MAX_RELATIVE.into())
    }

    /// Whether a batch needs a new segment, if `pending_bytes` go into the active one before it.
    fn must_roll(&self, header: &BatchHeader, pending_bytes: u64, now: Timestamp) -> bool {
        let active = self.active();
        let size = active.extent.size + pending_bytes;
        size > 0
            && (size + header.size() as u64 > self.max_segment_bytes()
                || !active.can_index(header.last_offset())
                || self.is_active_too_old(header.max_timestamp, now)
                || active.is_index_full(self.config.max_index_bytes))
    }

    /// As in Kafka, age is the span of the records' own timestamps, where they have any.
    fn is_active_too_old(&self, timestamp: Timestamp, now: Timestamp) -> bool {
        let extent = &self.active().extent;
        let age = match extent.first_timestamp {
            _ if extent.size == 0 => return false,
            first if first.0 >= 0 => timestamp.since(first),
            _ => now.since(extent.first_written),
        };
        let max_lag = self.config.compaction.and_then(|compaction| compaction.max_lag);
        let max_age = max_lag.map_or(self.config.segment_age, |lag| lag.min(self.config.segment_age));
        age > max_age.saturating_sub(self.jitter(max_age))
    }

    /// Drawn from the segment's identity, so it needs no seed and is the same after a restart.
    fn jitter(&self, max_age: Duration) -> Duration {
        let span = self.config.segment_jitter.min(max_age);
        if span.is_zero() {
            return span;
        }
        let id = self.folder.name.id;
        let seed =
            id.topic.0.as_u64_pair().1 ^ (id.index as u64).rotate_left(40) ^ self.active().base.0 as u64;
        span.mul_f64(fastrand::Rng::with_seed(seed).f64())
    }

    pub(super) fn roll(&mut self, base: Offset, now: Timestamp) -> Result<(), StorageError> {
        let mut next = Segment::empty(LogFile::create(&self.folder, base)?, &self.config, now);
        next.bytes_before = self.active().bytes_to_end();
        next.carried = self.producers.open.carried();
        self.active().seal();
        self.active().file.unreserve(self.active().extent.size, self.max_segment_bytes());
        self.segments.push(next);
        Ok(())
    }
}
