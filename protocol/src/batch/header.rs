//! The fixed 61 bytes in front of a batch's records.

use bytes::{Buf, BufMut};

use super::{BatchError, Codec};
use crate::{LeaderEpoch, Offset, ProducerId, Timestamp, checksum};

/// The size of a batch's header, and so of an empty batch.
pub const HEADER_LEN: usize = 61;

/// The length field counts neither itself nor the base offset before it.
const UNCOUNTED_LEN: usize = 12;
/// Every message format has its magic byte here.
const MAGIC_POSITION: usize = 16;
const MAGIC: u8 = 2;
/// The CRC covers the attributes and all that follows, so offset and epoch can be stamped freely.
pub(super) const CRC_START: usize = 21;
/// The largest body that the length field can describe.
pub(super) const MAX_BODY_LEN: usize = i32::MAX as usize - HEADER_LEN;

const CODEC_BITS: u16 = 0b111;
const LOG_APPEND_TIME: u16 = 1 << 3;
pub(super) const TRANSACTIONAL: u16 = 1 << 4;
pub(super) const CONTROL: u16 = 1 << 5;
pub(super) const DELETE_HORIZON: u16 = 1 << 6;

/// A batch's header, with its magic byte, length and codec known to be valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BatchHeader {
    pub base_offset: Offset,
    pub leader_epoch: LeaderEpoch,
    /// What the records' timestamps are relative to.
    pub base_timestamp: Timestamp,
    pub max_timestamp: Timestamp,
    pub producer_id: ProducerId,
    pub producer_epoch: i16,
    pub base_sequence: i32,
    pub record_count: i32,
    pub(super) last_offset_delta: i32,
    pub(super) crc: u32,
    pub(super) codec: Codec,
    /// The attributes without the codec's bits.
    pub(super) flags: u16,
    body_len: u32,
}

impl BatchHeader {
    pub(super) const EMPTY: Self = Self {
        base_offset: Offset(0),
        leader_epoch: LeaderEpoch::NONE,
        base_timestamp: Timestamp::NONE,
        max_timestamp: Timestamp::NONE,
        producer_id: ProducerId::NONE,
        producer_epoch: -1,
        base_sequence: -1,
        record_count: 0,
        last_offset_delta: -1,
        crc: 0,
        codec: Codec::None,
        flags: 0,
        body_len: 0,
    };

    /// Reads the header at the start of `bytes`. The records need not follow.
    #[inline]
    pub fn parse(bytes: &[u8]) -> Result<Self, BatchError> {
        let Some(fixed) = bytes.first_chunk::<HEADER_LEN>().filter(|it| it[MAGIC_POSITION] == MAGIC) else {
            return Err(diagnose(bytes));
        };
        let mut fields = &fixed[..];
        let base_offset = Offset(fields.get_i64());
        let body_len = body_len(fields.get_i32())?;
        let leader_epoch = LeaderEpoch(fields.get_i32());
        fields.advance(size_of_val(&MAGIC));
        let crc = fields.get_u32();
        let attributes = fields.get_u16();
        let header = Self {
            base_offset,
            body_len,
            leader_epoch,
            crc,
            codec: Codec::from_id(attributes & CODEC_BITS)?,
            flags: attributes & !CODEC_BITS,
            last_offset_delta: fields.get_i32(),
            base_timestamp: Timestamp(fields.get_i64()),
            max_timestamp: Timestamp(fields.get_i64()),
            producer_id: ProducerId(fields.get_i64()),
            producer_epoch: fields.get_i16(),
            base_sequence: fields.get_i32(),
            record_count: fields.get_i32(),
        };
        if header.record_count < 0 || header.last_offset_delta < 0 {
            return Err(header.bad_count());
        }
        Ok(header)
    }

    #[inline]
    pub fn to_bytes(&self) -> [u8; HEADER_LEN] {
        let mut bytes = [0; HEADER_LEN];
        let mut fields = &mut bytes[..];
        fields.put_i64(self.base_offset.0);
        fields.put_u32((self.size() - UNCOUNTED_LEN) as u32);
        fields.put_i32(self.leader_epoch.0);
        fields.put_u8(MAGIC);
        fields.put_u32(self.crc);
        fields.put_u16(self.flags | self.codec as u16);
        fields.put_i32(self.last_offset_delta);
        fields.put_i64(self.base_timestamp.0);
        fields.put_i64(self.max_timestamp.0);
        fields.put_i64(self.producer_id.0);
        fields.put_i16(self.producer_epoch);
        fields.put_i32(self.base_sequence);
        fields.put_i32(self.record_count);
        bytes
    }

    /// The size of the whole batch, this header included.
    pub fn size(&self) -> usize {
        HEADER_LEN + self.body_len as usize
    }

    pub fn last_offset(&self) -> Offset {
        self.base_offset + i64::from(self.last_offset_delta)
    }

    pub fn next_offset(&self) -> Offset {
        self.last_offset() + 1
    }

    /// The last record's sequence number, or -1 if the batch has none. Sequences wrap to 0.
    pub fn last_sequence(&self) -> i32 {
        if self.base_sequence < 0 {
            return -1;
        }
        self.base_sequence.wrapping_add(self.last_offset_delta) & i32::MAX
    }

    pub fn has_producer_id(&self) -> bool {
        self.producer_id.0 >= 0
    }

    pub fn codec(&self) -> Codec {
        self.codec
    }

    pub fn is_control(&self) -> bool {
        self.flags & CONTROL != 0
    }

    pub fn is_transactional(&self) -> bool {
        self.flags & TRANSACTIONAL != 0
    }

    /// Whether `max_timestamp` is the broker's time, and stands for every record's.
    pub fn has_log_append_time(&self) -> bool {
        self.flags & LOG_APPEND_TIME != 0
    }

    /// When compaction may remove the batch's tombstones or its marker. It takes the base timestamp's place.
    pub fn delete_horizon(&self) -> Option<Timestamp> {
        (self.flags & DELETE_HORIZON != 0).then_some(self.base_timestamp)
    }

    /// Drops every flag that only a broker may set, then sets the timestamp type.
    pub(super) fn reset_flags(&mut self, log_append_time: bool) {
        self.flags &= TRANSACTIONAL;
        if log_append_time {
            self.flags |= LOG_APPEND_TIME;
        }
    }

    /// Makes length and CRC true of `body` and of the other fields.
    pub(super) fn seal(&mut self, body: &[u8]) {
        assert!(body.len() <= MAX_BODY_LEN, "a batch's size is checked before it is sealed");
        self.body_len = body.len() as u32;
        self.crc = checksum::crc32c_append(checksum::crc32c(&self.to_bytes()[CRC_START..]), body);
    }

    pub(super) fn bad_count(&self) -> BatchError {
        BatchError::BadCount { count: self.record_count, last_offset_delta: self.last_offset_delta }
    }
}

fn body_len(length: i32) -> Result<u32, BatchError> {
    let body_len =
        u32::try_from(length).ok().and_then(|it| it.checked_sub((HEADER_LEN - UNCOUNTED_LEN) as u32));
    body_len.ok_or(BatchError::BadLength(length))
}

/// Says why `bytes` hold no header. The magic byte comes first: an old message can be shorter than one.
#[cold]
fn diagnose(bytes: &[u8]) -> BatchError {
    match bytes.get(MAGIC_POSITION) {
        None | Some(&MAGIC) => BatchError::Truncated { needed: HEADER_LEN, available: bytes.len() },
        Some(&magic) if magic > MAGIC => BatchError::UnknownMagic(magic),
        // A zeroed stretch of a file also has magic 0, but no length.
        Some(&magic) => match (&bytes[size_of::<i64>()..]).get_i32() {
            length @ ..=0 => BatchError::BadLength(length),
            _ => BatchError::OldFormat { magic },
        },
    }
}
