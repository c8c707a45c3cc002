//! Response frames, with and without holes.

use fastrand::Rng;
use kafka_protocol::messages::fetch_response::*;
use kafka_protocol::messages::*;
use uuid::Uuid;

use super::*;

#[test]
fn the_reply_to_api_versions_never_has_tagged_fields_in_its_header() {
    let response = ApiVersionsResponse::default().with_error_code(35);
    for version in ApiVersionsRequest::VERSIONS {
        assert_eq!(encode_body::<ApiVersionsRequest>(version, &response)[..2], [0, 35]);
    }
}

#[test]
fn a_failed_response_leaves_the_earlier_ones_as_they_were() {
    let mut out = BytesMut::from("earlier");
    let too_long = JoinGroupResponse::default().with_member_id("m".repeat(40_000).into());
    assert!(matches!(
        encode::<JoinGroupRequest>(&mut out, 1, 2, &too_long),
        Err(WireError::Unencodable { .. })
    ));

    let topic = FetchableTopicResponse::default().with_partitions(vec![PartitionData::default()]);
    let fetch = FetchResponse::default().with_responses(vec![topic]);
    for record_lens in [&[][..], &[1, 1], &[i32::MAX as usize]] {
        assert!(matches!(
            encode_fetch(&mut out, 1, 12, &fetch, record_lens),
            Err(WireError::Unencodable { .. })
        ));
    }
    assert_eq!(out, "earlier");
}

#[test]
fn filled_holes_give_the_codecs_bytes_in_every_version() {
    for (version, seed) in
        FetchRequest::VERSIONS.flat_map(|version| (0..100).map(move |seed| (version, seed)))
    {
        let response = any_fetch_response(&mut Rng::with_seed(seed), version);
        let mut expected = BytesMut::from("earlier");
        encode::<FetchRequest>(&mut expected, 7, version, &response).unwrap();

        let partitions = response.responses.iter().flat_map(|topic| &topic.partitions);
        let records: Vec<Bytes> = partitions.map(|partition| partition.records.clone().unwrap()).collect();
        let lens: Vec<usize> = records.iter().map(Bytes::len).collect();
        let mut out = BytesMut::from("earlier");
        let holes = encode_fetch(&mut out, 7, version, &response, &lens).unwrap();
        let mut filled = out.to_vec();
        for (&position, records) in holes.iter().zip(records).rev() {
            filled.splice(position..position, records);
        }
        assert!(filled == expected, "version {version}, seed {seed}");
    }
}

#[test]
fn null_records_go_out_as_empty_ones() {
    let with_records = |records| {
        let partition = PartitionData::default().with_records(records);
        let topic = FetchableTopicResponse::default().with_partitions(vec![partition]);
        FetchResponse::default().with_responses(vec![topic])
    };
    let mut out = BytesMut::new();
    encode_fetch(&mut out, 7, 11, &with_records(None), &[0]).unwrap();
    assert_eq!(out[8..], encode_body::<FetchRequest>(11, &with_records(Some(Bytes::new()))));
}

fn a_few<T>(rng: &mut Rng, mut make: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(..3)).map(|_| make(rng)).collect()
}

fn any_fetch_response(rng: &mut Rng, version: i16) -> FetchResponse {
    let topic = |rng: &mut Rng| {
        FetchableTopicResponse::default()
            .with_topic(text("topic").into())
            .with_topic_id(Uuid::from_u128(rng.u128(..)))
            .with_partitions(a_few(rng, |rng| any_partition(rng, version)))
    };
    let endpoint = |rng: &mut Rng| NodeEndpoint::default().with_host(text("host")).with_port(rng.i32(..));
    FetchResponse::default()
        .with_throttle_time_ms(rng.i32(..))
        .with_error_code(rng.i16(..))
        .with_session_id(if version >= 7 { rng.i32(..) } else { 0 })
        .with_responses(a_few(rng, topic))
        .with_node_endpoints(a_few(rng, endpoint))
}

fn any_partition(rng: &mut Rng, version: i16) -> PartitionData {
    let aborted = |rng: &mut Rng| AbortedTransaction::default().with_first_offset(rng.i64(..));
    let own_field = |rng: &mut Rng| (rng.i32(10_000..10_002), Bytes::from(vec![7; rng.usize(..200)]));
    // A length's varint grows at 127 and at 16,383.
    let records_len = rng.choice([0, 1, 126, 127, 16_382, 16_383]).unwrap();
    PartitionData::default()
        .with_partition_index(rng.i32(..))
        .with_error_code(rng.i16(..))
        .with_high_watermark(rng.i64(..))
        .with_last_stable_offset(rng.i64(..))
        .with_log_start_offset(rng.i64(..))
        .with_aborted_transactions(rng.bool().then(|| a_few(rng, aborted)))
        .with_preferred_read_replica(BrokerId(if version >= 11 { rng.i32(..) } else { -1 }))
        .with_records(Some(vec![rng.u8(..); records_len].into()))
        .with_diverging_epoch(EpochEndOffset::default().with_epoch(rng.i32(-1..1)))
        .with_current_leader(LeaderIdAndEpoch::default().with_leader_epoch(rng.i32(-1..1)))
        .with_snapshot_id(SnapshotId::default().with_epoch(rng.i32(-1..1)))
        .with_unknown_tagged_fields(a_few(rng, own_field).into_iter().collect())
}
