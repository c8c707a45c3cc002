//! Record batches, written and read from the format's description and not with the broker's code.

use std::time::{SystemTime, UNIX_EPOCH};

use bytes::{Buf, BufMut, Bytes};

use super::{Body, Codec};

const MAGIC: i8 = 2;
/// The base offset and the length, which the length does not count.
const PREFIX_BYTES: usize = 12;
const CODEC_MASK: i16 = 0b111;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Record {
    pub(crate) offset: i64,
    pub(crate) timestamp: i64,
    pub(crate) key: Option<Bytes>,
    pub(crate) value: Option<Bytes>,
    pub(crate) headers: Vec<(Bytes, Option<Bytes>)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Producer {
    pub(crate) id: i64,
    pub(crate) epoch: i16,
}

/// Every field is written as it stands, so a test can make a batch lie.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Batch {
    pub(crate) base_offset: i64,
    pub(crate) leader_epoch: i32,
    pub(crate) codec: Codec,
    /// The attributes, less the codec.
    pub(crate) flags: i16,
    pub(crate) max_timestamp: i64,
    pub(crate) producer: Producer,
    pub(crate) base_sequence: i32,
    pub(crate) record_count: i32,
    /// How many more offsets than records it has, by compaction.
    pub(crate) removed_count: i32,
    pub(crate) records: Vec<Record>,
}

pub(crate) fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64
}

impl Batch {
    pub(crate) const LOG_APPEND_TIME: i16 = 1 << 3;
    pub(crate) const TRANSACTIONAL: i16 = 1 << 4;
    pub(crate) const CONTROL: i16 = 1 << 5;

    /// One record for each value, made now.
    pub(crate) fn of(values: &[impl AsRef<[u8]>]) -> Self {
        let now = now_ms();
        Self::new(values.iter().map(|value| Record::new(now, value.as_ref())))
    }

    /// One record for each timestamp.
    pub(crate) fn at_times(timestamps: &[i64]) -> Self {
        Self::new(timestamps.iter().map(|&timestamp| Record::new(timestamp, b"timed")))
    }

    /// One record with a value that no codec can shrink, and that differs for each seed.
    pub(crate) fn of_noise(bytes: usize, seed: u64) -> Self {
        let mut value = vec![0; bytes];
        fastrand::Rng::with_seed(seed).fill(&mut value);
        Self::of(&[value])
    }

    /// Numbers the records from 0.
    pub(crate) fn new(records: impl IntoIterator<Item = Record>) -> Self {
        let records: Vec<_> =
            (0..).zip(records).map(|(offset, record)| Record { offset, ..record }).collect();
        Self {
            base_offset: 0,
            leader_epoch: -1,
            codec: Codec::None,
            flags: 0,
            max_timestamp: records.iter().map(|record| record.timestamp).max().unwrap_or(-1),
            producer: Producer { id: -1, epoch: -1 },
            base_sequence: -1,
            record_count: records.len() as i32,
            removed_count: 0,
            records,
        }
    }

    pub(crate) fn compressed(self, codec: Codec) -> Self {
        Self { codec, ..self }
    }

    pub(crate) fn sent_by(self, producer: Producer, base_sequence: i32) -> Self {
        Self { producer, base_sequence, ..self }
    }

    pub(crate) fn dated(mut self, timestamp: i64) -> Self {
        self.records.iter_mut().for_each(|record| record.timestamp = timestamp);
        Self { max_timestamp: timestamp, ..self }
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut plain = Vec::new();
        for record in &self.records {
            record.encode(&mut plain, self.base_offset, self.base_timestamp());
        }
        self.encode_around(&self.codec.compress(&plain))
    }

    /// This batch's header, with a true length and checksum, in front of any bytes.
    pub(crate) fn encode_around(&self, payload: &[u8]) -> Vec<u8> {
        let checked = Body::new()
            .i16(self.flags | self.codec.id())
            .i32(self.record_count + self.removed_count - 1)
            .i64(self.base_timestamp())
            .i64(self.max_timestamp)
            .i64(self.producer.id)
            .i16(self.producer.epoch)
            .i32(self.base_sequence)
            .i32(self.record_count)
            .raw(payload);
        let crc = crc32c::crc32c(&checked) as i32;
        let counted = Body::new().i32(self.leader_epoch).i8(MAGIC).i32(crc).raw(&checked);
        Body::new().i64(self.base_offset).bytes(&counted).to_vec()
    }

    /// Checks every checksum. Part of a batch at the end, which Kafka may send, is left out.
    pub(crate) fn decode_all(mut bytes: Bytes) -> Vec<Self> {
        let mut batches = Vec::new();
        while bytes.len() >= PREFIX_BYTES {
            let (base_offset, length) = (bytes.get_i64(), bytes.get_u32() as usize);
            if length > bytes.len() {
                break;
            }
            batches.push(Self::decode(base_offset, bytes.split_to(length)));
        }
        batches
    }

    fn decode(base_offset: i64, mut bytes: Bytes) -> Self {
        let leader_epoch = bytes.get_i32();
        assert_eq!(bytes.get_i8(), MAGIC);
        assert_eq!(bytes.get_u32(), crc32c::crc32c(&bytes), "the checksum at offset {base_offset}");
        let (attributes, last_offset_delta) = (bytes.get_i16(), bytes.get_i32());
        let (base_timestamp, max_timestamp) = (bytes.get_i64(), bytes.get_i64());
        let producer = Producer { id: bytes.get_i64(), epoch: bytes.get_i16() };
        let (base_sequence, record_count) = (bytes.get_i32(), bytes.get_i32());
        let removed_count = last_offset_delta + 1 - record_count;
        assert!(removed_count >= 0);

        let codec = Codec::identify(attributes & CODEC_MASK, &bytes);
        let mut plain = Bytes::from(codec.inflate(&bytes));
        let records =
            (0..record_count).map(|_| Record::decode(&mut plain, base_offset, base_timestamp)).collect();
        assert!(plain.is_empty(), "bytes follow the last record");
        let flags = attributes & !CODEC_MASK;
        Self {
            base_offset,
            leader_epoch,
            codec,
            flags,
            max_timestamp,
            producer,
            base_sequence,
            record_count,
            removed_count,
            records,
        }
    }

    pub(crate) fn next_offset(&self) -> i64 {
        self.base_offset + i64::from(self.record_count + self.removed_count)
    }

    fn base_timestamp(&self) -> i64 {
        self.records.first().map_or(-1, |record| record.timestamp)
    }
}

impl Record {
    pub(crate) fn new(timestamp: i64, value: &[u8]) -> Self {
        Self {
            offset: 0,
            timestamp,
            key: None,
            value: Some(Bytes::copy_from_slice(value)),
            headers: Vec::new(),
        }
    }

    /// The value, which must be UTF-8.
    pub(crate) fn text(&self) -> String {
        str::from_utf8(self.value.as_ref().unwrap()).unwrap().to_owned()
    }

    fn encode(&self, out: &mut Vec<u8>, base_offset: i64, base_timestamp: i64) {
        let mut fields = vec![0];
        put_varint(&mut fields, self.timestamp - base_timestamp);
        put_varint(&mut fields, self.offset - base_offset);
        put_field(&mut fields, self.key.as_deref());
        put_field(&mut fields, self.value.as_deref());
        put_varint(&mut fields, self.headers.len() as i64);
        for (key, value) in &self.headers {
            put_field(&mut fields, Some(key));
            put_field(&mut fields, value.as_deref());
        }
        put_field(out, Some(&fields));
    }

    fn decode(bytes: &mut Bytes, base_offset: i64, base_timestamp: i64) -> Self {
        let fields = &mut get_field(bytes).unwrap();
        assert_eq!(fields.get_i8(), 0, "a record has no attributes");
        let timestamp = base_timestamp + get_varint(fields);
        let offset = base_offset + get_varint(fields);
        let (key, value) = (get_field(fields), get_field(fields));
        let headers =
            (0..get_varint(fields)).map(|_| (get_field(fields).unwrap(), get_field(fields))).collect();
        assert!(fields.is_empty(), "bytes follow the record's headers");
        Self { offset, timestamp, key, value, headers }
    }
}

fn put_field(out: &mut Vec<u8>, field: Option<&[u8]>) {
    put_varint(out, field.map_or(-1, |bytes| bytes.len() as i64));
    out.put_slice(field.unwrap_or_default());
}

fn get_field(bytes: &mut Bytes) -> Option<Bytes> {
    usize::try_from(get_varint(bytes)).ok().map(|length| bytes.split_to(length))
}

fn put_varint(out: &mut Vec<u8>, value: i64) {
    let mut zigzag = ((value << 1) ^ (value >> 63)) as u64;
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

fn get_varint(bytes: &mut Bytes) -> i64 {
    let mut zigzag = 0;
    for shift in (0..64).step_by(7) {
        let byte = bytes.get_u8();
        zigzag |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
    }
    (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64)
}
