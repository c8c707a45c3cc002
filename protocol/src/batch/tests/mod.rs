//! Batches as producers send them, and ways to spoil them.

mod codecs;
mod markers;
mod produce;
mod properties;
mod stored;

use std::ops::ControlFlow;
use std::time::Duration;

use bytes::Bytes;

use super::*;
use crate::{Offset, Timestamp};

const NOW: Timestamp = Timestamp(1_800_000_000_000);
const HOUR: Duration = Duration::from_secs(3600);
const MIB: usize = 1 << 20;

const RULES: ProduceRules = ProduceRules {
    max_batch_bytes: MIB,
    max_inflated_bytes: 64 * MIB,
    compression: None,
    log_append_time: false,
    max_timestamp_before: None,
    max_timestamp_after: Some(HOUR),
    require_keys: false,
};

const COMPRESSING: [Codec; 4] = [Codec::Gzip, Codec::Snappy, Codec::Lz4, Codec::Zstd];

/// Positions in a batch's header.
const LENGTH: usize = 8;
const MAGIC: usize = 16;
const CRC: usize = 17;
const ATTRIBUTES: usize = 21;
const LAST_OFFSET_DELTA: usize = 23;
const MAX_TIMESTAMP: usize = 35;
const RECORD_COUNT: usize = 57;

fn recompressing(codec: Codec) -> ProduceRules {
    ProduceRules { compression: Some(Compression { codec, level: None }), ..RULES }
}

fn batch_of(codec: Codec, values: &[&[u8]]) -> Bytes {
    let mut builder = BatchBuilder::new().codec(codec);
    values.iter().for_each(|value| builder.push(NOW, None, Some(value)));
    builder.finish().to_bytes()
}

fn batch_at(codec: Codec, timestamps: &[Timestamp]) -> Bytes {
    let mut builder = BatchBuilder::new().codec(codec);
    timestamps.iter().for_each(|&timestamp| builder.push(timestamp, Some(b"key"), Some(b"value")));
    builder.finish().to_bytes()
}

/// Makes length and CRC right again.
fn resealed(mut batch: Vec<u8>) -> Bytes {
    let length = batch.len() as u32 - 12;
    batch[LENGTH..][..4].copy_from_slice(&length.to_be_bytes());
    let crc = crc32c::crc32c(&batch[ATTRIBUTES..]);
    batch[CRC..][..4].copy_from_slice(&crc.to_be_bytes());
    batch.into()
}

fn patched(batch: &[u8], position: usize, bytes: &[u8]) -> Bytes {
    let mut batch = batch.to_vec();
    batch[position..][..bytes.len()].copy_from_slice(bytes);
    resealed(batch)
}

/// The header of `batch` in front of another body.
fn with_body(batch: &[u8], codec: Codec, body: &[u8]) -> Bytes {
    patched(&[&batch[..HEADER_LEN], body].concat(), ATTRIBUTES, &[0, codec as u8])
}

fn noise(len: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| rng.u8(..)).collect()
}

fn accepted(batch: &Bytes, rules: &ProduceRules) -> CheckedBatch {
    let checked = check_produced(batch.clone(), rules, NOW).unwrap();
    Batch::parse(&checked.to_bytes()).unwrap().verify_crc().unwrap();
    checked
}

/// The error, with its code on the wire.
fn refused(batch: &Bytes, rules: &ProduceRules) -> (BatchError, i16) {
    let error = check_produced(batch.clone(), rules, NOW).map(|it| *it.header()).unwrap_err();
    let code = error.code().code();
    (error, code)
}

#[derive(Clone, Debug, PartialEq)]
struct Owned {
    offset: Offset,
    timestamp: Timestamp,
    key: Option<Vec<u8>>,
    value: Option<Vec<u8>>,
    headers: Vec<(Vec<u8>, Option<Vec<u8>>)>,
}

fn records_of(batch: &[u8]) -> Result<Vec<Owned>, BatchError> {
    let mut records = Vec::new();
    Batch::parse(batch)?.for_each_record(RULES.max_inflated_bytes, |record| {
        records.push(Owned {
            offset: record.offset,
            timestamp: record.timestamp,
            key: record.key.map(Vec::from),
            value: record.value.map(Vec::from),
            headers: record.headers.map(|header| (header.key.into(), header.value.map(Vec::from))).collect(),
        });
        ControlFlow::<()>::Continue(())
    })?;
    Ok(records)
}
