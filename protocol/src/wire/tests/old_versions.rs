//! The versions that the codec lacks, byte for byte.

use kafka_protocol::messages::create_topics_response::CreatableTopicResult;
use kafka_protocol::messages::delete_topics_response::DeletableTopicResult;
use kafka_protocol::messages::describe_configs_response::{
    DescribeConfigsResourceResult, DescribeConfigsResult,
};
use kafka_protocol::messages::offset_commit_response::{
    OffsetCommitResponsePartition, OffsetCommitResponseTopic,
};
use kafka_protocol::messages::*;

use super::*;

/// An array's count.
const NONE: &[u8] = b"\0\0\0\0";
const ONE: &[u8] = b"\0\0\0\x01";
const TWO: &[u8] = b"\0\0\0\x02";
const NULL_ARRAY: &[u8] = b"\xff\xff\xff\xff";
const NULL_STRING: &[u8] = b"\xff\xff";
const TOPIC: &[u8] = b"\0\x01t";
const TIMEOUT: &[u8] = b"\0\0\0\x09";
const NO_THROTTLE: &[u8] = b"\0\0\0\0";

#[test]
fn offset_commit_1_loses_its_commit_times() {
    let partition = |index: i32, offset: i64, metadata: &[u8]| {
        [&index.to_be_bytes()[..], &offset.to_be_bytes(), &1234_i64.to_be_bytes(), metadata].concat()
    };
    let member = b"\0\x01g\0\0\0\x05\0\x01m";
    let body =
        [member, ONE, TOPIC, TWO, &partition(0, 10, b"\0\x02md"), &partition(1, 11, NULL_STRING)].concat();
    let request: OffsetCommitRequest = decode_body(1, &body).unwrap();
    assert_eq!((request.group_id.as_str(), request.member_id.as_str()), ("g", "m"));
    assert_eq!((request.generation_id_or_member_epoch, request.retention_time_ms), (5, -1));
    let commits = request.topics[0].partitions.iter();
    let commits =
        commits.map(|it| (it.partition_index, it.committed_offset, it.committed_metadata.as_deref()));
    assert_eq!(commits.collect::<Vec<_>>(), [(0, 10, Some("md")), (1, 11, None)]);

    let partition = OffsetCommitResponsePartition::default().with_partition_index(1).with_error_code(3);
    let topic =
        OffsetCommitResponseTopic::default().with_name(text("t").into()).with_partitions(vec![partition]);
    let response = OffsetCommitResponse::default().with_topics(vec![topic]);
    assert_eq!(
        encode_body::<OffsetCommitRequest>(1, &response),
        [ONE, TOPIC, ONE, b"\0\0\0\x01\0\x03"].concat()
    );
}

#[test]
fn create_topics_0_cannot_ask_to_validate_only() {
    let body = [ONE, TOPIC, b"\0\0\0\x03\0\x01", NONE, NONE, TIMEOUT, b"\x01"].concat();
    for version in [0, 1] {
        let request: CreateTopicsRequest = decode_body(version, &body).unwrap();
        assert_eq!((request.topics[0].num_partitions, request.timeout_ms), (3, 9));
        assert_eq!(request.validate_only, version == 1);
    }
}

#[test]
fn create_topics_0_is_answered_without_a_message() {
    let topic = CreatableTopicResult::default().with_name(text("t").into()).with_error_code(36);
    let response =
        CreateTopicsResponse::default().with_topics(vec![topic.with_error_message(Some(text("no")))]);
    assert_eq!(encode_body::<CreateTopicsRequest>(0, &response), [ONE, TOPIC, b"\0\x24"].concat());
    assert_eq!(encode_body::<CreateTopicsRequest>(1, &response), [ONE, TOPIC, b"\0\x24\0\x02no"].concat());
}

#[test]
fn delete_topics_0_is_answered_without_a_throttle_time() {
    let request: DeleteTopicsRequest = decode_body(0, &[ONE, TOPIC, TIMEOUT].concat()).unwrap();
    assert_eq!((request.topic_names[0].as_str(), request.timeout_ms), ("t", 9));

    let topic = DeletableTopicResult::default().with_name(Some(text("t").into())).with_error_code(3);
    let response = DeleteTopicsResponse::default().with_responses(vec![topic]);
    assert_eq!(encode_body::<DeleteTopicsRequest>(0, &response), [ONE, TOPIC, b"\0\x03"].concat());
}

#[test]
fn describe_configs_0_asks_for_no_synonyms() {
    let request: DescribeConfigsRequest =
        decode_body(0, &[ONE, b"\x02", TOPIC, NULL_ARRAY].concat()).unwrap();
    assert_eq!((request.resources[0].resource_name.as_str(), request.include_synonyms), ("t", false));
    assert_eq!(request.resources[0].configuration_keys, None);
}

#[test]
fn describe_configs_0_calls_what_a_topic_inherits_a_default() {
    let (topic, broker) = (2, 4);
    let (own, from_file, default) = (1, 4, 5);
    for (resource_type, source, is_default) in [
        (topic, own, 0),
        (topic, from_file, 1),
        (topic, default, 1),
        (broker, from_file, 0),
        (broker, default, 1),
    ] {
        let config =
            DescribeConfigsResourceResult::default().with_name(text("k")).with_value(Some(text("v")));
        let resource = DescribeConfigsResult::default()
            .with_error_message(None)
            .with_resource_type(resource_type)
            .with_resource_name(text("t"))
            .with_configs(vec![config.with_read_only(true).with_config_source(source)]);
        let response = DescribeConfigsResponse::default().with_results(vec![resource]);
        let resource = [b"\0\0", NULL_STRING, &resource_type.to_be_bytes(), TOPIC].concat();
        let expected = [NO_THROTTLE, ONE, &resource, ONE, b"\0\x01k\0\x01v", &[1, is_default, 0]].concat();
        assert_eq!(encode_body::<DescribeConfigsRequest>(0, &response), expected);
    }
}

#[test]
fn describe_log_dirs_0_is_version_1() {
    assert_eq!(decode_body::<DescribeLogDirsRequest>(0, NULL_ARRAY).unwrap().topics, None);
    let response = DescribeLogDirsResponse::default();
    assert_eq!(encode_body::<DescribeLogDirsRequest>(0, &response), [NO_THROTTLE, NONE].concat());
}
