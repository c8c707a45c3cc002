//! Versions that the codec lacks: each is its newest with a few more bytes in a known place.

use kafka_protocol::messages::describe_share_group_offsets_response::*;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::Encodable;

use super::*;

fn by_codec(message: &impl Encodable, version: i16) -> Vec<u8> {
    let mut bytes = Vec::new();
    message.encode(&mut bytes, version).unwrap();
    bytes
}

fn inserted(bytes: &[u8], position: usize, added: &[u8]) -> Vec<u8> {
    [&bytes[..position], added, &bytes[position..]].concat()
}

#[test]
fn a_share_fetch_of_version_2_tells_its_mode_and_whether_it_renews() {
    let request = ShareFetchRequest::default()
        .with_group_id(Some(text("jobs").into()))
        .with_batch_size(7)
        .with_topics(vec![Default::default()]);
    let (old, after_batch_size) = (by_codec(&request, 1), 5 + 1 + 4 + 20);

    for (mode, renews) in [(0, false), (1, false), (0, true)] {
        let body = inserted(&old, after_batch_size, &[mode, renews.into()]);
        let decoded: ShareFetchRequest = decode_body(2, &body).unwrap();
        assert_eq!((decoded.share_acquire_mode(), decoded.is_renew_ack()), (mode as i8, renews));
        assert_eq!(decoded.with_unknown_tagged_fields(Default::default()), request);
    }
}

#[test]
fn a_tagged_field_does_not_pass_for_what_version_2_adds() {
    let plain = ShareAcknowledgeRequest::default();
    let renewing: ShareAcknowledgeRequest =
        decode_body(2, &inserted(&by_codec(&plain, 1), 1 + 1 + 4, &[1])).unwrap();
    assert!(renewing.is_renew_ack());

    assert_eq!(decode_body::<ShareAcknowledgeRequest>(1, &by_codec(&renewing, 1)).unwrap(), plain);
}

#[test]
fn the_lock_time_out_follows_the_error_from_version_2_on() {
    let plain = ShareAcknowledgeResponse::default()
        .with_error_message(Some(text("no")))
        .with_responses(vec![Default::default()])
        .with_node_endpoints(vec![Default::default()]);
    let (old, response) = (by_codec(&plain, 1), plain.with_acquisition_lock_timeout_ms(0x0102));

    assert_eq!(encode_body::<ShareAcknowledgeRequest>(1, &response)[1..], old);
    assert_eq!(
        encode_body::<ShareAcknowledgeRequest>(2, &response)[1..],
        inserted(&old, 4 + 2 + 3, &[0, 0, 1, 2])
    );
}

#[test]
fn the_lag_follows_the_leader_epoch_from_version_1_on() {
    let around = |partition| {
        let topic = DescribeShareGroupOffsetsResponseTopic::default().with_partitions(vec![partition]);
        let group = DescribeShareGroupOffsetsResponseGroup::default().with_topics(vec![topic]);
        DescribeShareGroupOffsetsResponse::default().with_groups(vec![group])
    };
    let partition = DescribeShareGroupOffsetsResponsePartition::default().with_start_offset(3);
    let (old, response) = (by_codec(&around(partition.clone()), 0), around(partition.with_lag(9)));
    let before_error = old.len() - (4 + 1 + 4 + 1);

    assert_eq!(encode_body::<DescribeShareGroupOffsetsRequest>(0, &response)[1..], old);
    assert_eq!(
        encode_body::<DescribeShareGroupOffsetsRequest>(1, &response)[1..],
        inserted(&old, before_error, &9_i64.to_be_bytes())
    );
}
