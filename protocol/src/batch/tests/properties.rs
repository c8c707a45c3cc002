//! What holds for any records, and for any bytes.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn any_codec() -> impl Strategy<Value = Codec> {
    select(&Codec::ALL[..])
}

fn any_records() -> impl Strategy<Value = Vec<Owned>> {
    let bytes = || prop_oneof![0..4_usize, 60..70_usize].prop_map(noise);
    let timestamp = prop_oneof![-1..NOW.0, i64::MIN..0].prop_map(Timestamp);
    let record =
        (timestamp, option::of(bytes()), option::of(bytes()), vec((bytes(), option::of(bytes())), 0..3));
    vec(record, 1..6).prop_map(|records| {
        let owned =
            |(offset, (timestamp, key, value, headers))| Owned { offset, timestamp, key, value, headers };
        (0..).map(Offset).zip(records).map(owned).collect()
    })
}

fn build(codec: Codec, records: &[Owned]) -> Bytes {
    let mut builder = BatchBuilder::new().codec(codec);
    for record in records {
        let headers: Vec<_> =
            record.headers.iter().map(|(key, value)| Header { key, value: value.as_deref() }).collect();
        builder.push_with_headers(record.timestamp, record.key.as_deref(), record.value.as_deref(), &headers);
    }
    builder.finish().to_bytes()
}

fn mutated(batch: &[u8], from: usize, mutations: &[(Index, u8)]) -> Bytes {
    let mut batch = batch.to_vec();
    mutations.iter().for_each(|(position, byte)| *position.get_mut(&mut batch[from..]) = *byte);
    resealed(batch)
}

/// Whatever `batch` holds, it costs little memory, and if it is let in it can be read.
fn assert_harmless(batch: Bytes, rules: &ProduceRules) {
    let heap = allocation_counter::measure(|| {
        let read = records_of(&batch);
        if let Ok(checked) = check_produced(batch, rules, NOW) {
            assert_eq!(read.unwrap().len(), checked.header().record_count as usize);
            accepted(&checked.to_bytes(), rules);
        }
    });
    assert!(heap.bytes_max < MIB as u64, "it took {} bytes", heap.bytes_max);
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn records_survive_any_pair_of_codecs(records in any_records(), from in any_codec(), to in any_codec()) {
        let stored = accepted(&build(from, &records), &recompressing(to));
        prop_assert_eq!(records_of(&stored.to_bytes()), Ok(records));
    }

    #[test]
    fn the_verdict_does_not_depend_on_where_chunks_end(
        records in any_records(),
        mutations in vec(any::<(Index, u8)>(), 0..2),
        block_len in 1..40_usize,
    ) {
        let plain = mutated(&build(Codec::None, &records), HEADER_LEN, &mutations);
        let snappy = Compression { codec: Codec::Snappy, level: None };
        let compress = |part: &[u8]| compression::convert(part, Codec::None, part.len(), snappy, MIB).unwrap();
        let blocks: Vec<u8> = plain[HEADER_LEN..].chunks(block_len).flat_map(compress).collect();
        let chopped = with_body(&plain, Codec::Snappy, &blocks);

        let verdict = |batch: &Bytes| check_produced(batch.clone(), &recompressing(Codec::None), NOW);
        prop_assert_eq!(verdict(&chopped), verdict(&plain));
        prop_assert_eq!(records_of(&chopped), records_of(&plain));
    }

    #[test]
    fn a_mutated_batch_is_harmless(
        records in any_records(),
        (from, to) in (any_codec(), any_codec()),
        mutations in vec(any::<(Index, u8)>(), 1..4),
    ) {
        assert_harmless(mutated(&build(from, &records), 0, &mutations), &recompressing(to));
    }

    #[test]
    fn random_bytes_are_harmless(bytes in vec(any::<u8>(), 0..100), codec in any_codec(), kept in any::<Index>()) {
        let good = batch_of(codec, &[b"value"]);
        let framing = &good[HEADER_LEN..][..kept.index(good.len() - HEADER_LEN)];
        assert_harmless(with_body(&good, codec, &[framing, &bytes].concat()), &RULES);
        assert_harmless(bytes.into(), &RULES);
    }
}
