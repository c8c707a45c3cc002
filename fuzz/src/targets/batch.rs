//! The batch walker and its codecs. The input is a byte that chooses a codec, and a batch whose length and CRC are
//! made right.
//!
//! A batch that is let in can be read, recompressed and thinned with no record changed. Plain records fare the same
//! under the codec, as another encoder writes it: so bad records get past the codecs' own checksums.

use std::io::Write;
use std::ops::ControlFlow;

use ottla_protocol::batch::{
    Batch, BatchBuilder, BatchError, CheckedBatch, Codec, Compression, HEADER_LEN, Header, Marker, Outcome,
    ProduceRules, Record, check_produced,
};
use ottla_protocol::{Offset, ProducerId, Timestamp};

use crate::{Target, input};

pub(crate) const TARGET: Target = Target { name: "batch", seeds, check };

const NOW: Timestamp = Timestamp(1_800_000_000_000);
const MAX_INFLATED: usize = 1 << 20;
const RULES: ProduceRules = ProduceRules {
    max_batch_bytes: 2 * MAX_INFLATED,
    max_inflated_bytes: MAX_INFLATED,
    compression: None,
    log_append_time: false,
    max_timestamp_before: None,
    max_timestamp_after: None,
    require_keys: false,
};

/// Positions in a batch's header.
pub(super) const LENGTH: usize = 8;
const CRC: usize = 17;
const ATTRIBUTES: usize = 21;

fn check(input: &[u8]) {
    let Some((&codec, batch)) = input.split_first() else { return };
    let (codec, mut batch) = (input::choose(&Codec::ALL, codec), batch.to_vec());
    seal(&mut batch);
    let (records, checked) = (read(&batch), produce(&batch, None));
    let Ok(parsed) = Batch::parse(&batch) else { return assert!(checked.is_err()) };
    parsed.marker();

    if parsed.header().codec() == Codec::None && batch.len() > HEADER_LEN {
        let compressed = with_codec(&batch, codec);
        assert_eq!(read(&compressed).ok(), records.clone().ok());
        assert_eq!(produce(&compressed, None).is_ok(), checked.is_ok());
    }
    let Ok(checked) = checked else { return };
    assert_eq!(records.unwrap().len(), checked.header().record_count as usize);
    let records = stored(&checked);
    assert_eq!(stored(&produce(&batch, Some(codec)).unwrap()), records);
    check_thinning(&checked, records);
}

fn check_thinning(checked: &CheckedBatch, mut records: Vec<Owned>) {
    records.retain(|record| record.offset.0 % 2 == 0);
    let bytes = checked.to_bytes();
    let thinned = Batch::parse(&bytes).unwrap().thinned(Some(NOW), MAX_INFLATED, |it| it.offset.0 % 2 == 0);
    assert_eq!(stored(thinned.unwrap().as_ref().unwrap_or(checked)), records);
}

fn produce(batch: &[u8], codec: Option<Codec>) -> Result<CheckedBatch, BatchError> {
    let compression = codec.map(|codec| Compression { codec, level: None });
    check_produced(batch.to_vec().into(), &ProduceRules { compression, ..RULES }, NOW)
}

#[derive(Clone, Debug, PartialEq)]
struct Owned {
    offset: Offset,
    timestamp: Timestamp,
    /// The key, the value, and those of each header.
    fields: Vec<Option<Vec<u8>>>,
}

fn read(batch: &[u8]) -> Result<Vec<Owned>, BatchError> {
    let mut records = Vec::new();
    Batch::parse(batch)?.for_each_record(
        MAX_INFLATED,
        |Record { offset, timestamp, key, value, headers }| {
            let fields = [key, value].into_iter().chain(headers.flat_map(|it| [Some(it.key), it.value]));
            records.push(Owned { offset, timestamp, fields: fields.map(|it| it.map(Vec::from)).collect() });
            ControlFlow::<()>::Continue(())
        },
    )?;
    Ok(records)
}

fn stored(checked: &CheckedBatch) -> Vec<Owned> {
    let bytes = checked.to_bytes();
    Batch::parse(&bytes).unwrap().verify_crc().unwrap();
    read(&bytes).unwrap()
}

/// Makes length and CRC right.
pub(super) fn seal(batch: &mut [u8]) {
    if batch.len() >= HEADER_LEN {
        let (length, crc) = ((batch.len() - LENGTH - 4) as u32, crc32c::crc32c(&batch[ATTRIBUTES..]));
        batch[LENGTH..][..4].copy_from_slice(&length.to_be_bytes());
        batch[CRC..][..4].copy_from_slice(&crc.to_be_bytes());
    }
}

fn with_codec(plain: &[u8], codec: Codec) -> Vec<u8> {
    let (header, body) = plain.split_at(HEADER_LEN);
    let mut batch = [header, &compress(body, codec)].concat();
    batch[ATTRIBUTES + 1] |= codec as u8;
    seal(&mut batch);
    batch
}

fn compress(body: &[u8], codec: Codec) -> Vec<u8> {
    match codec {
        Codec::None => body.to_vec(),
        Codec::Snappy => snap::raw::Encoder::new().compress_vec(body).unwrap(),
        Codec::Zstd => zstd::bulk::compress(body, 1).unwrap(),
        Codec::Gzip => {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(body).and_then(|()| encoder.finish()).unwrap()
        }
        Codec::Lz4 => {
            let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
            // Tiny blocks, so that records span the chunks in which they are inflated.
            for block in body.chunks(23) {
                encoder.write_all(block).and_then(|()| encoder.flush()).unwrap();
            }
            encoder.finish().unwrap()
        }
    }
}

pub(super) fn sample(mut builder: BatchBuilder, now: Timestamp) -> CheckedBatch {
    let headers = [Header { key: b"trace", value: Some(b"abc") }, Header { key: b"", value: None }];
    builder.push_with_headers(now, Some(b"key"), Some(b"value value value"), &headers);
    builder.push(Timestamp(now.0 - 300), None, Some(b""));
    builder.push(now, Some(b"deleted"), None);
    builder.finish()
}

pub(super) fn marker(producer: i64, outcome: Outcome, now: Timestamp) -> CheckedBatch {
    Marker { producer_id: ProducerId(producer), producer_epoch: 0, coordinator_epoch: 0, outcome }
        .to_batch(now)
}

fn seeds() -> Vec<Vec<u8>> {
    let transactional = BatchBuilder::new().producer(ProducerId(1), 0, 0).transactional();
    let plain = sample(transactional, NOW).to_bytes();
    let mut batches = vec![marker(1, Outcome::Commit, NOW).to_bytes().to_vec()];
    for codec in Codec::ALL {
        batches.push(sample(BatchBuilder::new().codec(codec), NOW).to_bytes().into());
        batches.push(with_codec(&plain, codec));
    }
    batches.iter().flat_map(|batch| Codec::ALL.map(|codec| [&[codec as u8], &batch[..]].concat())).collect()
}
