//! Headers, the guard's rules, and subscriptions.

use kafka_protocol::messages::consumer_protocol_subscription::ConsumerProtocolSubscription;
use kafka_protocol::messages::fetch_request::ForgottenTopic;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::Encodable;

use super::*;
use crate::wire::RequestHeader;

fn encoded(message: &impl Encodable, version: i16) -> Vec<u8> {
    let mut bytes = Vec::new();
    message.encode(&mut bytes, version).unwrap();
    bytes
}

fn flaw_in<R: Api + Debug>(version: i16, body: &[u8]) -> (&'static str, Flaw) {
    match decode_body::<R>(version, body) {
        Err(WireError::Malformed { field, flaw, .. }) => (field, flaw),
        other => panic!("the guard let it through: {other:?}"),
    }
}

/// A Fetch request that ends in these tagged fields.
fn fetch_with_tags(version: i16, tags: &[u8]) -> Vec<u8> {
    let mut body = encoded(&FetchRequest::default(), version);
    body.pop();
    [&body, tags].concat()
}

#[test]
fn a_header_is_read_whatever_its_key_and_version() {
    let mut frame = Bytes::from_static(b"\x7f\x00\x00\x63\0\0\0\x07\0\x02meREST");
    let expected = RequestHeader { api_key: 0x7f00, version: 99, correlation_id: 7, client_id: text("me") };
    assert_eq!(read_header(&mut frame), Ok(expected));
    assert_eq!(frame, "REST");
}

#[test]
fn a_client_id_may_be_null_or_not_utf8() {
    let client_id = |bytes: &[u8]| read_header(&mut [&[0; 8], bytes].concat().into()).map(|it| it.client_id);
    assert_eq!(client_id(b"\xff\xff"), Ok(text("")));
    assert_eq!(client_id(b"\0\x02a\xff"), Ok(text("a\u{fffd}")));
    assert_eq!(client_id(b"\xff\xfe"), Err(WireError::BadHeader));
}

#[test]
fn a_short_header_is_refused() {
    let frame = Bytes::from_static(b"\0\x03\0\x01\0\0\0\x07\0\x02me");
    for len in 0..frame.len() {
        assert_eq!(read_header(&mut frame.slice(..len)), Err(WireError::BadHeader));
    }
}

#[test]
fn a_headers_tagged_fields_are_skipped() {
    let header = RequestHeader { api_key: 18, version: 3, correlation_id: 1, client_id: text("") };
    let decode = |rest| decode::<ApiVersionsRequest>(&header, Bytes::from_static(rest), 0);
    assert_eq!(decode(b"\x01\x05\x02??\x02a\x02b\0").unwrap().client_software_name, text("a"));
    assert_eq!(decode(b"\xff\xff\xff\xff\x0f"), Err(WireError::BadHeader));
}

#[test]
fn a_version_that_is_not_served_is_refused() {
    for version in [-1, 2, 14] {
        let expected = WireError::UnsupportedVersion { api: ApiKey::Produce, version };
        assert_eq!(decode_body::<ProduceRequest>(version, &[]), Err(expected));
    }
}

#[test]
fn a_count_beyond_the_frame_is_refused() {
    let absurd = Flaw::CountBeyondFrame(i32::MAX as usize);
    assert_eq!(flaw_in::<MetadataRequest>(1, b"\x7f\xff\xff\xff"), ("Topics", absurd));
    assert_eq!(flaw_in::<MetadataRequest>(12, b"\x80\x80\x80\x80\x08\0"), ("Topics", absurd));
    let nested = b"\xff\xff\0\x01\0\0\0\0\0\0\0\x01\0\x01t\x7f\xff\xff\xff";
    assert_eq!(flaw_in::<ProduceRequest>(3, nested), ("PartitionData", absurd));
}

#[test]
fn an_impossible_length_is_refused() {
    assert_eq!(flaw_in::<MetadataRequest>(1, b"\xff\xff\xff\xfe"), ("Topics", Flaw::BadLength));
    assert_eq!(flaw_in::<MetadataRequest>(12, b"\x80\x80\x80\x80\x80\0"), ("Topics", Flaw::BadLength));
    assert_eq!(flaw_in::<HeartbeatRequest>(0, b"\0\x09short"), ("GroupId", Flaw::CutShort));
}

#[test]
fn an_honest_request_that_decodes_beyond_the_budget_is_refused() {
    let body = encoded(&DeleteGroupsRequest::default().with_groups_names(vec![GroupId::default(); 1000]), 2);
    let needed = 1000 * 64;
    assert!(decode_within::<DeleteGroupsRequest>(2, &body, needed).is_ok());
    let expected = WireError::TooLarge { api: ApiKey::DeleteGroups, limit: needed - 1 };
    assert_eq!(decode_within::<DeleteGroupsRequest>(2, &body, needed - 1), Err(expected));
}

#[test]
fn a_long_name_counts_for_every_partition_listed_under_it() {
    let fetch = |name_len| {
        let topic = ForgottenTopic::default().with_topic(TopicName("x".repeat(name_len).into()));
        let topics = vec![topic.with_partitions(vec![0; 10_000])];
        let body = encoded(&FetchRequest::default().with_forgotten_topics_data(topics), 11);
        decode_within::<FetchRequest>(11, &body, 1 << 20).map(drop)
    };
    assert_eq!(fetch(249), Ok(()));
    assert!(matches!(fetch(30_000), Err(WireError::TooLarge { .. })));
}

#[test]
fn unknown_tagged_fields_count_towards_the_budget() {
    let tags = (0..10_000).map(|tag| (tag, Bytes::new())).collect();
    let body = encoded(&HeartbeatRequest::default().with_unknown_tagged_fields(tags), 4);
    assert!(matches!(decode_body::<HeartbeatRequest>(4, &body), Err(WireError::TooLarge { .. })));
}

#[test]
fn a_known_tagged_field_cannot_hide_bytes_from_the_guard() {
    let honest = decode_body::<FetchRequest>(12, &fetch_with_tags(12, b"\x01\0\x02\x02c"));
    assert_eq!(honest.unwrap().cluster_id, Some(text("c")));
    let flaw = |tags| flaw_in::<FetchRequest>(12, &fetch_with_tags(12, tags));
    assert_eq!(flaw(b"\x01\0\x03\x02c?"), ("ClusterId", Flaw::WrongTaggedSize));
    assert_eq!(flaw(b"\x01\0\x01\x02c"), ("ClusterId", Flaw::CutShort));
    assert_eq!(flaw(b"\x01\x01\0"), ("ReplicaState", Flaw::TagOutOfVersion));
}

#[test]
fn a_tag_that_the_codec_cannot_write_back_is_refused() {
    assert!(decode_body::<FetchRequest>(12, &fetch_with_tags(12, b"\x01\xff\xff\xff\xff\x07\0")).is_ok());
    let huge = fetch_with_tags(12, b"\x01\x80\x80\x80\x80\x08\0");
    assert_eq!(flaw_in::<FetchRequest>(12, &huge), ("a tagged field", Flaw::HugeTag));
}

#[test]
fn a_string_is_limited_in_flexible_versions_too() {
    let body = |len| encoded(&HeartbeatRequest::default().with_member_id("m".repeat(len).into()), 4);
    assert!(decode_body::<HeartbeatRequest>(4, &body(32_767)).is_ok());
    assert_eq!(flaw_in::<HeartbeatRequest>(4, &body(32_768)), ("MemberId", Flaw::LongString(32_768)));
}

#[test]
fn null_passes_only_where_it_is_allowed() {
    assert_eq!(decode_body::<MetadataRequest>(1, b"\xff\xff\xff\xff").unwrap().topics, None);
    let null_groups = decode_body::<DeleteGroupsRequest>(0, b"\xff\xff\xff\xff");
    assert!(matches!(null_groups, Err(WireError::Undecodable { .. })));
}

#[test]
fn bytes_after_the_body_are_ignored() {
    assert_eq!(decode_body::<MetadataRequest>(12, b"\0\0\0\0\x01\0\0").unwrap().topics, None);
}

#[test]
fn produced_records_are_not_copied() {
    let partition = PartitionProduceData::default().with_records(Some(vec![1; 100_000].into()));
    let topic = TopicProduceData::default().with_partition_data(vec![partition]);
    let rest = Bytes::from(encoded(&ProduceRequest::default().with_topic_data(vec![topic]), 3));
    let header = RequestHeader { api_key: 0, version: 3, correlation_id: 1, client_id: text("") };
    let request: ProduceRequest = decode(&header, rest.clone(), 1000).unwrap();
    let records = request.topic_data[0].partition_data[0].records.as_ref().unwrap();
    assert_eq!(records.as_ptr_range().end, rest.as_ptr_range().end);
}

#[test]
fn subscriptions_are_read_in_present_and_future_versions() {
    let subscription = ConsumerProtocolSubscription::default().with_topics(vec![text("a"), text("b")]);
    for version in [0_i16, 1, 2, 3, 99] {
        let metadata = [&version.to_be_bytes()[..], &encoded(&subscription, version.min(3))].concat();
        assert_eq!(subscribed_topics(&metadata), Some(vec!["a".into(), "b".into()]));
    }
}

#[test]
fn metadata_that_is_no_subscription_has_no_topics_and_costs_no_memory() {
    let good = b"\0\0\0\0\0\x01\0\x01a\0\0\0\x01?";
    assert!(subscribed_topics(good).is_some());
    (0..good.len()).for_each(|len| assert_eq!(subscribed_topics(&good[..len]), None));

    let many_empty_names = [&b"\0\0\0\x10\0\x01"[..], &vec![0; 3 << 20]].concat();
    for metadata in [&b"opaque"[..], b"\0\0\0\x0f\xff\xff", b"\xff\xff\0\0\0\0\0\0\0\0", &many_empty_names] {
        let heap = allocation_counter::measure(|| assert_eq!(subscribed_topics(metadata), None));
        assert_eq!(heap.bytes_max, 0);
    }
}
