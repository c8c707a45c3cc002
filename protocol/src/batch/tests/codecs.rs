//! The framings that clients use, and bodies that are made to do harm.

use std::io::Write;

use lz4_flex::frame::{BlockMode, BlockSize, FrameEncoder, FrameInfo};

use super::*;
use crate::ProducerId;

/// One batch in each codec, written by `MemoryRecords.withIdempotentRecords` of Kafka 4.3.0's client.
const FROM_JAVA: &[u8] = include_bytes!("from_java.bin");

/// The records of each batch in `FROM_JAVA`.
fn as_from_java() -> Bytes {
    let header = |key, value| Header { key, value };
    let headers = [header(b"trace", Some(b"a")), header(b"trace", None), header(b"", Some(b""))];
    let mut builder = BatchBuilder::new().producer(ProducerId(7), 1, 40);
    builder.push_with_headers(Timestamp(1000), Some(b"key"), Some(b"value"), &headers);
    builder.push(Timestamp(3000), None, Some(b""));
    builder.push(Timestamp(2000), Some(b""), None);
    builder.finish().to_bytes()
}

/// Records that straddle the blocks of every codec.
fn large_plain_batch() -> Bytes {
    batch_of(Codec::None, &[&noise(70_000), b"small", &[7; 150_000], &noise(1000)])
}

/// Large records, compressed by `compress`.
fn compressed_by(codec: Codec, compress: impl FnOnce(&[u8]) -> Vec<u8>) -> Bytes {
    let plain = large_plain_batch();
    with_body(&plain, codec, &compress(&plain[HEADER_LEN..]))
}

fn assert_reads_back(batch: &Bytes) {
    assert!(accepted(batch, &recompressing(Codec::None)).to_bytes() == large_plain_batch());
}

fn assert_bad_compression(batch: &Bytes, reason: &str) {
    let (error, code) = refused(batch, &RULES);
    assert!(
        matches!(error, BatchError::BadCompression { .. }) && error.to_string().contains(reason),
        "{error}"
    );
    assert_eq!(code, 87);
}

fn lz4(frame: FrameInfo, bytes: &[u8]) -> Vec<u8> {
    let mut encoder = FrameEncoder::with_frame_info(frame, Vec::new());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd_with_window(log: u32, bytes: &[u8]) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(log).unwrap();
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn javas_batches_are_read_in_every_codec_and_built_byte_for_byte() {
    let from_java: Vec<_> = batches(FROM_JAVA).map(Result::unwrap).collect();
    assert_eq!(from_java.iter().map(|batch| batch.header().codec()).collect::<Vec<_>>(), Codec::ALL);
    for batch in from_java {
        assert_eq!(accepted(&batch.bytes().into(), &recompressing(Codec::None)).to_bytes(), as_from_java());
    }
}

#[test]
fn header_keys_may_repeat_and_null_differs_from_empty() {
    let records = records_of(FROM_JAVA).unwrap();
    let expected = [("trace".into(), Some("a".into())), ("trace".into(), None), (vec![], Some(vec![]))];
    assert_eq!(records[0].headers, expected);
    assert_eq!((&records[1].key, &records[1].value), (&None, &Some(vec![])));
    assert_eq!((&records[2].key, &records[2].value), (&Some(vec![]), &None));
}

#[test]
fn snappy_and_lz4_are_written_in_javas_framing() {
    for (codec, framing_len) in [(Codec::Snappy, 16), (Codec::Lz4, 7)] {
        let java = batches(FROM_JAVA).nth(codec as usize).unwrap().unwrap();
        let ours = accepted(&large_plain_batch(), &recompressing(codec));
        assert_eq!(ours.body()[..framing_len], java.body()[..framing_len]);
    }
}

#[test]
fn every_codec_converts_to_every_other() {
    for from in Codec::ALL {
        let produced = accepted(&large_plain_batch(), &recompressing(from)).to_bytes();
        for to in Codec::ALL {
            let stored = accepted(&produced, &recompressing(to));
            assert_eq!(stored.header().codec(), to);
            assert_reads_back(&stored.to_bytes());
            assert!(records_of(&stored.to_bytes()) == records_of(&large_plain_batch()));
        }
    }
}

#[test]
fn the_topics_level_is_applied() {
    let text: String = (0..5000).map(|number| format!("{} ", number * number % 977)).collect();
    let batch = batch_of(Codec::None, &[text.as_bytes()]);
    for (codec, low, high) in [(Codec::Gzip, 1, 9), (Codec::Zstd, -100, 22)] {
        let at =
            |level| ProduceRules { compression: Some(Compression { codec, level: Some(level) }), ..RULES };
        assert!(accepted(&batch, &at(high)).body().len() < accepted(&batch, &at(low)).body().len());
    }
}

#[test]
fn raw_snappy_is_read() {
    assert_reads_back(&compressed_by(Codec::Snappy, |it| {
        snap::raw::Encoder::new().compress_vec(it).unwrap()
    }));
}

#[test]
fn concatenated_streams_are_read_as_java_reads_them() {
    for codec in [Codec::Gzip, Codec::Snappy, Codec::Zstd] {
        let target = Compression { codec, level: None };
        let compress =
            |part: &[u8]| compression::convert(part, Codec::None, part.len(), target, MIB).unwrap();
        assert_reads_back(&compressed_by(codec, |it| it.chunks(100_000).flat_map(compress).collect()));
    }
}

#[test]
fn lz4_is_read_with_checksums_a_content_size_and_any_block_size() {
    for size in [BlockSize::Max64KB, BlockSize::Max256KB, BlockSize::Max1MB, BlockSize::Max4MB] {
        let frame = FrameInfo::new().block_size(size).block_checksums(true).content_checksum(true);
        assert_reads_back(&compressed_by(Codec::Lz4, |it| {
            lz4(frame.content_size(Some(it.len() as u64)), it)
        }));
    }
}

#[test]
fn lz4_that_a_consumer_could_not_read_is_refused() {
    let linked = FrameInfo::new().block_mode(BlockMode::Linked);
    assert_bad_compression(&compressed_by(Codec::Lz4, |it| lz4(linked, it)), "independent blocks");

    let frame = FrameInfo::new().block_checksums(true).content_checksum(true);
    let good = compressed_by(Codec::Lz4, |it| lz4(frame, it));
    let flipped = |position: usize| patched(&good, position, &[good[position] ^ 1]);
    assert_bad_compression(&flipped(HEADER_LEN + 6), "descriptor's checksum");
    assert_bad_compression(&flipped(HEADER_LEN + 100), "block's checksum");
    assert_bad_compression(&flipped(good.len() - 1), "content's checksum");
}

#[test]
fn a_stream_that_is_cut_short_or_runs_on_is_refused_and_the_next_is_unharmed() {
    for codec in COMPRESSING {
        let good = batch_of(codec, &[b"one", b"two"]);
        for len in HEADER_LEN..good.len() {
            assert_eq!(refused(&resealed(good[..len].into()), &RULES).1, 87, "{codec} cut at {len}");
            accepted(&good, &RULES);
        }
        assert_bad_compression(&resealed([&good[..], b"more bytes"].concat()), "");
    }
}

#[test]
fn the_limit_on_inflated_bytes_is_exact() {
    let len = large_plain_batch().len() - HEADER_LEN;
    for codec in COMPRESSING {
        let batch = accepted(&large_plain_batch(), &recompressing(codec)).to_bytes();
        accepted(&batch, &ProduceRules { max_inflated_bytes: len, ..RULES });
        let smaller = ProduceRules { max_inflated_bytes: len - 1, ..RULES };
        assert_eq!(refused(&batch, &smaller), (BatchError::TooLargeInflated { limit: len - 1 }, 10));
    }
}

#[test]
fn a_bomb_is_refused_in_little_memory() {
    let rules = ProduceRules { max_inflated_bytes: 8 * MIB, ..RULES };
    for codec in COMPRESSING {
        let bomb = batch_of(codec, &[&vec![0; 10 * MIB]]);
        let heap = allocation_counter::measure(|| {
            assert_eq!(refused(&bomb, &rules), (BatchError::TooLargeInflated { limit: 8 * MIB }, 10));
        });
        assert!(heap.bytes_max < 256 << 10, "{codec} took {} bytes", heap.bytes_max);
    }
}

#[test]
fn a_snappy_block_gets_no_memory_for_a_length_that_it_cannot_have() {
    let claims_32_mib = compressed_by(Codec::Snappy, |_| vec![0x80, 0x80, 0x80, 0x10, 0, 0]);
    let heap = allocation_counter::measure(|| assert_bad_compression(&claims_32_mib, "claims more"));
    assert!(heap.bytes_max < 1000);
}

#[test]
fn a_thread_does_not_keep_the_buffer_of_a_huge_block() {
    let plain = batch_of(Codec::None, &[&vec![0; 4 * MIB]]);
    let block = snap::raw::Encoder::new().compress_vec(&plain[HEADER_LEN..]).unwrap();
    let batch = with_body(&plain, Codec::Snappy, &block);
    let heap = allocation_counter::measure(|| drop(accepted(&batch, &RULES)));
    assert!(heap.bytes_current < 1000);
}

#[test]
fn a_huge_zstd_window_may_be_declared_but_not_filled() {
    assert_reads_back(&compressed_by(Codec::Zstd, |it| zstd_with_window(27, it)));
    assert_bad_compression(&compressed_by(Codec::Zstd, |it| zstd_with_window(28, it)), "too much memory");

    let plain = batch_of(Codec::None, &[&vec![0; 17 * MIB]]);
    let with_window = |log| with_body(&plain, Codec::Zstd, &zstd_with_window(log, &plain[HEADER_LEN..]));
    assert_eq!(refused(&with_window(27), &RULES), (BatchError::WindowTooLarge { limit: 16 * MIB }, 10));
    accepted(&with_window(24), &RULES);
}

#[test]
fn one_batchs_zstd_window_is_not_held_against_the_next() {
    let plain = batch_of(Codec::None, &[&vec![0; 17 * MIB]]);
    let large = with_body(&plain, Codec::Zstd, &zstd_with_window(21, &plain[HEADER_LEN..]));
    for log in [23, 24, 27] {
        accepted(&compressed_by(Codec::Zstd, |it| zstd_with_window(log, it)), &RULES);
        accepted(&large, &RULES);
    }
}

#[test]
fn frames_and_blocks_that_inflate_to_nothing_count_as_work() {
    let plain = batch_of(Codec::None, &[b"one"]);
    let compress = |codec, part: &[u8]| {
        compression::convert(part, Codec::None, part.len(), Compression { codec, level: None }, MIB).unwrap()
    };
    let paddings: [(Codec, usize, &[u8]); 7] = [
        (Codec::Gzip, 0, &compress(Codec::Gzip, b"")),
        (Codec::Gzip, 10, &[0, 0, 0, 0xff, 0xff]),
        (Codec::Snappy, 0, &compress(Codec::Snappy, b"")),
        (Codec::Snappy, 16, &[0, 0, 0, 1, 0]),
        (Codec::Lz4, 7, &[1, 0, 0, 0, 0]),
        (Codec::Zstd, 0, &compress(Codec::Zstd, b"")),
        (Codec::Zstd, 6, &[0, 0, 0]),
    ];
    for (codec, position, padding) in paddings {
        let body = compress(codec, &plain[HEADER_LEN..]);
        let padded = |len: usize| {
            let padding = padding.repeat(len / padding.len());
            with_body(&plain, codec, &[&body[..position], &padding, &body[position..]].concat())
        };
        assert!(try_check_produced(padded(100), &RULES, NOW, MIB).unwrap().is_some(), "{codec}");
        assert!(try_check_produced(padded(50_000), &RULES, NOW, MIB).unwrap().is_none(), "{codec}");
        assert_eq!(accepted(&padded(50_000), &recompressing(Codec::None)).to_bytes(), plain);
        assert_eq!(refused(&padded(500_000), &RULES).0, BatchError::TooLargeInflated { limit: 64 * MIB });
    }
}
