//! Versions that Kafka 4 and the codec have dropped, but that sarama and kafka-go still send.

use kafka_protocol::ResponseError::{TopicAlreadyExists, UnknownTopicOrPartition};
use kafka_protocol::messages::{
    ApiKey, CreateTopicsRequest, DeleteTopicsRequest, DescribeConfigsRequest, DescribeLogDirsRequest,
    DescribeLogDirsResponse, OffsetCommitRequest,
};

use super::advertised;
use crate::client::*;
use crate::fixture::{Node, skip_on_kafka};

/// Each API that is served below Kafka's lowest version, with its own lowest.
pub(super) const LOWEST: [(ApiKey, i16); 8] = [
    (ApiKey::OffsetCommit, 1),
    (ApiKey::CreateTopics, 0),
    (ApiKey::DeleteTopics, 0),
    (ApiKey::DescribeAcls, 0),
    (ApiKey::CreateAcls, 0),
    (ApiKey::DeleteAcls, 0),
    (ApiKey::DescribeConfigs, 0),
    (ApiKey::DescribeLogDirs, 0),
];

const NO_ERROR: i16 = 0;
const NO_THROTTLE: i32 = 0;

/// Two partitions, one replica, no assignments and one setting.
fn create_topics_v0(name: &str) -> Body {
    let topic =
        Body::new().string(name).i32(2).i16(1).count(0).count(1).string("retention.ms").string("1234567");
    Body::new().count(1).raw(&topic).i32(TIMEOUT_MS)
}

#[test]
fn they_are_advertised() {
    skip_on_kafka!("Kafka has dropped these versions");
    let mut client = Node::shared().client();

    for (api, lowest) in LOWEST {
        assert_eq!(*advertised(&mut client, api).start(), lowest, "{api:?}");
    }
}

#[test]
fn offset_commit_1_commits() {
    skip_on_kafka!("Kafka has dropped this version");
    let mut client = Node::shared().client();
    let (group, partition) = (client.new_group(), client.new_partition(&[]));
    let name = &partition.topic.name;

    for (offset, timestamp) in [(7, -1), (8, now_ms())] {
        let topic = Body::new().string(name).count(1).i32(0).i64(offset).i64(timestamp).string("note");
        let request = Body::new().string(&group).i32(-1).string("").count(1).raw(&topic);
        let response = client.call_with_body::<OffsetCommitRequest>(1, &request);

        assert_eq!(response, *Body::new().count(1).string(name).count(1).i32(0).i16(NO_ERROR));
        let found = client.committed(&group, &partition);
        assert_eq!((found.committed_offset, found.metadata.as_deref()), (offset, Some("note")));
    }
}

#[test]
fn create_topics_0_creates() {
    skip_on_kafka!("Kafka has dropped this version");
    let mut client = Node::shared().client();
    let topic = Topic::missing();
    let answer = |error| Body::new().count(1).string(&topic.name).i16(error);

    let first = client.call_with_body::<CreateTopicsRequest>(0, &create_topics_v0(&topic.name));
    let second = client.call_with_body::<CreateTopicsRequest>(0, &create_topics_v0(&topic.name));

    assert_eq!(first, *answer(NO_ERROR));
    assert_eq!(second, *answer(TopicAlreadyExists.code()));
    assert_eq!(client.describe_topic(&topic.name).unwrap().partitions.len(), 2);
    assert_eq!(client.overrides(&topic), ["retention.ms=1234567"]);
}

#[test]
fn create_topics_1_validates_or_creates() {
    skip_on_kafka!("Kafka has dropped this version");
    let mut client = Node::shared().client();
    let name = unique_name("topic");

    for validate_only in [true, false] {
        let response =
            client.call_with_body::<CreateTopicsRequest>(1, &create_topics_v0(&name).bool(validate_only));

        assert_eq!(response, *Body::new().count(1).string(&name).i16(NO_ERROR).null_string());
        assert_eq!(client.describe_topic(&name).is_err(), validate_only);
    }
}

#[test]
fn delete_topics_0_deletes() {
    skip_on_kafka!("Kafka has dropped this version");
    let mut client = Node::shared().client();
    let name = client.new_topic(1, &[]).name;

    let response =
        client.call_with_body::<DeleteTopicsRequest>(0, &Body::new().count(1).string(&name).i32(TIMEOUT_MS));

    assert_eq!(response, *Body::new().count(1).string(&name).i16(NO_ERROR));
    assert_eq!(client.describe_topic(&name), Err(UnknownTopicOrPartition));
}

#[test]
fn describe_configs_0_tells_overrides_from_defaults() {
    skip_on_kafka!("Kafka has dropped this version");
    let mut client = Node::shared().client();
    let name = client.new_topic(1, &[("retention.ms", "1234567")]).name;
    let resource = Body::new().i8(Resource::TOPIC).string(&name);

    for (key, value, is_default) in [("retention.ms", "1234567", false), ("cleanup.policy", "delete", true)] {
        let request = Body::new().count(1).raw(&resource).count(1).string(key);
        let response = client.call_with_body::<DescribeConfigsRequest>(0, &request);

        let (read_only, sensitive) = (false, false);
        let setting = Body::new().string(key).string(value).bool(read_only).bool(is_default).bool(sensitive);
        let result = Body::new().i16(NO_ERROR).null_string().raw(&resource).count(1).raw(&setting);
        assert_eq!(response, *Body::new().i32(NO_THROTTLE).count(1).raw(&result));
    }
}

#[test]
fn describe_log_dirs_0_has_the_layout_of_version_1() {
    skip_on_kafka!("Kafka has dropped this version");
    let mut client = Node::shared().client();
    let name = client.new_topic(1, &[]).name;

    let response = client
        .call_with_body::<DescribeLogDirsRequest>(0, &Body::new().count(1).string(&name).count(1).i32(0));

    assert_eq!(only(only(decode::<DescribeLogDirsResponse>(1, response).results).topics).name, name);
}
