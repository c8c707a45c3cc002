//! The rules of the produce check.

use super::*;
use crate::{LeaderEpoch, ProducerId};

fn three_records(codec: Codec) -> Bytes {
    batch_of(codec, &[b"a", b"b", b"c"])
}

fn claiming(batch: &[u8], count: i32) -> Bytes {
    patched(
        &patched(batch, RECORD_COUNT, &count.to_be_bytes()),
        LAST_OFFSET_DELTA,
        &(count - 1).to_be_bytes(),
    )
}

#[test]
fn a_good_batch_keeps_the_producers_own_bytes() {
    for codec in Codec::ALL {
        let batch = three_records(codec);
        let checked = accepted(&batch, &recompressing(codec));
        assert_eq!(checked.to_bytes(), batch);
        assert!(std::ptr::eq(checked.body(), &batch[HEADER_LEN..]));
    }
}

#[test]
fn checking_allocates_nothing_once_a_thread_has_its_buffer() {
    for codec in [Codec::None, Codec::Snappy, Codec::Lz4, Codec::Zstd] {
        let batch = batch_of(codec, &[&[7; 200][..]; 2000]);
        accepted(&batch, &RULES);
        let heap = allocation_counter::measure(|| assert!(check_produced(batch, &RULES, NOW).is_ok()));
        assert_eq!(heap.count_total, 0, "{codec}");
    }
}

#[test]
fn stamping_moves_the_records_and_leaves_the_crc_valid() {
    let mut checked = accepted(&three_records(Codec::Zstd), &RULES);
    checked.stamp(Offset(100), LeaderEpoch(5));
    let bytes = checked.to_bytes();
    let stored = Batch::parse(&bytes).unwrap();
    assert_eq!(stored.verify_crc(), Ok(()));
    assert_eq!((stored.header().leader_epoch, stored.header().next_offset()), (LeaderEpoch(5), Offset(103)));
    assert_eq!(records_of(&bytes).unwrap()[2].offset, Offset(102));
}

#[test]
fn a_bad_crc_is_a_corrupt_message() {
    let mut batch = three_records(Codec::None).to_vec();
    *batch.last_mut().unwrap() ^= 1;
    assert!(matches!(refused(&batch.into(), &RULES), (BatchError::BadCrc { .. }, 2)));
}

#[test]
fn anything_but_one_whole_batch_is_invalid() {
    let batch = three_records(Codec::None);
    assert_eq!(refused(&Bytes::new(), &RULES), (BatchError::NotOneBatch, 87));
    assert_eq!(refused(&batch.repeat(2).into(), &RULES), (BatchError::NotOneBatch, 87));
    for len in 1..batch.len() {
        assert!(matches!(refused(&batch.slice(..len), &RULES), (BatchError::Truncated { .. }, 87)));
    }
}

#[test]
fn a_non_zero_base_offset_is_invalid() {
    let batch = patched(&three_records(Codec::None), 0, &5_i64.to_be_bytes());
    assert_eq!(refused(&batch, &RULES), (BatchError::NonZeroBaseOffset(Offset(5)), 87));
}

#[test]
fn an_old_message_format_is_named_even_when_shorter_than_a_header() {
    for (magic, len) in [(0, 26), (1, 34), (1, 200)] {
        let mut message = vec![0; len];
        message[LENGTH..][..4].copy_from_slice(&(len as u32 - 12).to_be_bytes());
        message[MAGIC] = magic;
        let (error, code) = refused(&message.into(), &RULES);
        assert!(error.to_string().contains("message format"));
        assert_eq!((error, code), (BatchError::OldFormat { magic }, 87));
    }
}

#[test]
fn an_unknown_magic_byte_or_codec_is_refused() {
    let batch = three_records(Codec::None);
    assert_eq!(refused(&patched(&batch, MAGIC, &[3]), &RULES), (BatchError::UnknownMagic(3), 2));
    assert_eq!(refused(&patched(&batch, ATTRIBUTES, &[0, 5]), &RULES), (BatchError::UnknownCodec(5), 76));
}

#[test]
fn the_size_limit_applies_to_the_compressed_batch() {
    let batch = batch_of(Codec::Gzip, &[&[0; 100_000]]);
    let size = batch.len();
    accepted(&batch, &ProduceRules { max_batch_bytes: size, ..RULES });
    let smaller = ProduceRules { max_batch_bytes: size - 1, ..RULES };
    assert_eq!(refused(&batch, &smaller), (BatchError::TooLarge { size, limit: size - 1 }, 10));
}

#[test]
fn the_record_count_must_match_the_offsets() {
    let batch = three_records(Codec::None);
    for spoiled in
        [patched(&batch, RECORD_COUNT, &2_i32.to_be_bytes()), claiming(&batch, 0), claiming(&batch, -1)]
    {
        assert!(matches!(refused(&spoiled, &RULES), (BatchError::BadCount { .. }, 87)));
    }
}

#[test]
fn the_record_count_must_match_the_records() {
    for batch in Codec::ALL.map(three_records) {
        assert_eq!(refused(&claiming(&batch, 2), &RULES), (BatchError::SurplusRecords { count: 2 }, 87));
        assert_eq!(
            refused(&claiming(&batch, i32::MAX), &RULES),
            (BatchError::MalformedRecord { index: 3 }, 87)
        );
    }
}

#[test]
fn offset_deltas_must_count_up_from_zero() {
    let record = &batch_of(Codec::None, &[b"a"])[HEADER_LEN..];
    let (error, code) =
        refused(&with_body(&three_records(Codec::None), Codec::None, &record.repeat(3)), &RULES);
    assert_eq!(error.record_index(), Some(1));
    assert_eq!((error, code), (BatchError::BadOffsetDelta { index: 1, delta: 0 }, 87));
}

#[test]
fn a_records_fields_must_fill_it_exactly() {
    // Length, attributes, timestamp, offset, key, value, headers. As varints, 1 is -1 and 2 is 1.
    let record = |bytes: &[u8]| with_body(&batch_of(Codec::None, &[b"a"]), Codec::None, bytes);
    accepted(&record(&[12, 0, 0, 0, 1, 1, 0]), &RULES);
    for (flaw, bytes) in [
        ("a spare byte", &[14, 0, 0, 0, 1, 1, 0, 0][..]),
        ("too short a length", &[10, 0, 0, 0, 1, 1, 0]),
        ("a negative length", &[1, 0, 0, 0, 1, 1, 0]),
        ("a value beyond the end", &[12, 0, 0, 0, 1, 100, 0]),
        ("a key of length -2", &[12, 0, 0, 0, 3, 1, 0]),
        ("-1 headers", &[12, 0, 0, 0, 1, 1, 1]),
        ("a null header key", &[16, 0, 0, 0, 1, 1, 2, 1, 1]),
        ("a varint of six bytes", &[22, 0, 0, 128, 128, 128, 128, 128, 0, 1, 1, 0]),
    ] {
        assert_eq!(refused(&record(bytes), &RULES), (BatchError::MalformedRecord { index: 0 }, 87), "{flaw}");
    }
}

#[test]
fn clients_write_no_control_batch() {
    let batch = patched(&three_records(Codec::None), ATTRIBUTES, &[0, 0x30]);
    assert_eq!(refused(&batch, &RULES), (BatchError::ControlBatch, 87));
}

#[test]
fn a_transactional_batch_stays_one_and_needs_a_producer_id() {
    let mut builder = BatchBuilder::new().producer(crate::ProducerId(7), 0, 0).transactional();
    builder.push(NOW, None, None);
    assert!(accepted(&builder.finish().to_bytes(), &recompressing(Codec::Lz4)).header().is_transactional());

    let anonymous = patched(&three_records(Codec::None), ATTRIBUTES, &[0, 0x10]);
    assert_eq!(refused(&anonymous, &RULES), (BatchError::NoProducerId, 87));
}

#[test]
fn flags_that_are_the_brokers_to_set_are_cleared() {
    let plain = three_records(Codec::None);
    let log_append_time_and_delete_horizon = patched(&plain, ATTRIBUTES, &[0, 0x48]);
    assert_eq!(accepted(&log_append_time_and_delete_horizon, &RULES).to_bytes(), plain);
}

#[test]
fn a_producer_id_needs_a_sequence() {
    let mut builder = BatchBuilder::new().producer(ProducerId(1), 0, -1);
    builder.push(NOW, None, None);
    assert_eq!(refused(&builder.finish().to_bytes(), &RULES), (BatchError::NegativeSequence(-1), 87));
}

#[test]
fn a_compacted_topic_takes_an_empty_key_but_not_a_null_one() {
    for codec in Codec::ALL {
        let mut builder = BatchBuilder::new().codec(codec);
        builder.push(NOW, Some(b""), None);
        builder.push(NOW, None, Some(b"value"));
        let rules = ProduceRules { require_keys: true, ..RULES };
        assert_eq!(refused(&builder.finish().to_bytes(), &rules), (BatchError::MissingKey { index: 1 }, 87));
    }
}

#[test]
fn timestamps_must_lie_within_the_topics_bounds_or_be_absent() {
    let rules = ProduceRules { max_timestamp_before: Some(HOUR), ..RULES };
    let milli = Duration::from_millis(1);
    for codec in Codec::ALL {
        accepted(&batch_at(codec, &[NOW - HOUR, Timestamp::NONE, NOW + HOUR]), &rules);
        for outside in [NOW - HOUR - milli, NOW + HOUR + milli, Timestamp(i64::MIN), Timestamp(i64::MAX)] {
            let (error, code) = refused(&batch_at(codec, &[NOW, outside]), &rules);
            assert_eq!((error.record_index(), code), (Some(1), 32));
        }
    }
}

#[test]
fn the_largest_timestamp_is_recomputed() {
    for codec in Codec::ALL {
        let honest = batch_at(codec, &[Timestamp(20), Timestamp(30), Timestamp(10)]);
        for claim in [-1, i64::MAX] {
            let checked = accepted(&patched(&honest, MAX_TIMESTAMP, &claim.to_be_bytes()), &RULES);
            assert_eq!(checked.header().max_timestamp, Timestamp(30));
            assert_eq!(checked.to_bytes(), honest);
        }
    }
}

#[test]
fn log_append_time_stands_for_every_records_timestamp() {
    let rules = ProduceRules { log_append_time: true, ..RULES };
    for codec in Codec::ALL {
        let checked = accepted(&batch_at(codec, &[Timestamp(1), NOW + HOUR + HOUR]), &rules);
        assert!(checked.header().has_log_append_time());
        assert!(records_of(&checked.to_bytes()).unwrap().iter().all(|record| record.timestamp == NOW));
        assert_eq!(refused(&checked.to_bytes(), &rules), (BatchError::ClaimsLogAppendTime, 32));
    }
}

#[test]
fn a_batch_must_still_fit_with_the_topics_codec() {
    let batch = batch_of(Codec::Zstd, &[&noise(70_000).repeat(4)]);
    for codec in [Codec::None, Codec::Gzip, Codec::Snappy, Codec::Lz4] {
        let size = accepted(&batch, &recompressing(codec)).header().size();
        accepted(&batch, &ProduceRules { max_batch_bytes: size, ..recompressing(codec) });
        let smaller = ProduceRules { max_batch_bytes: size - 1, ..recompressing(codec) };
        assert_eq!(refused(&batch, &smaller), (BatchError::TooLargeRecompressed { limit: size - 1 }, 10));
    }
}

#[test]
fn a_check_gives_up_when_its_effort_is_spent() {
    let value = vec![0; 300_000];
    let finishes = |codec, rules: &ProduceRules, effort| {
        try_check_produced(batch_of(codec, &[&value]), rules, NOW, effort).unwrap().is_some()
    };
    for codec in COMPRESSING {
        assert!(!finishes(codec, &RULES, 200_000));
        assert!(finishes(codec, &RULES, 400_000));
    }
    assert!(finishes(Codec::None, &RULES, 0), "there is nothing to inflate");
    assert!(!finishes(Codec::None, &recompressing(Codec::Gzip), 400_000), "compressing costs more");
    assert!(finishes(Codec::None, &recompressing(Codec::Gzip), 4_000_000));
}
