//! Creating, growing and deleting topics.

use insta::assert_snapshot;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::create_partitions_request::{
    CreatePartitionsAssignment, CreatePartitionsTopic,
};
use kafka_protocol::messages::create_topics_request::{CreatableReplicaAssignment, CreatableTopic};
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::{BrokerId, CreatePartitionsRequest, DeleteTopicsRequest};
use uuid::Uuid;

use super::story::Story;
use crate::commands::Stage;
use crate::fixture::{create, delete, topic, topic_name, topic_with};
use crate::settings::Source;

fn broker_ids(ids: &[i32]) -> Vec<BrokerId> {
    ids.iter().copied().map(BrokerId).collect()
}

fn assigned(name: &str, partitions: &[(i32, &[i32])]) -> CreatableTopic {
    let assignments = partitions.iter().map(|&(index, ids)| {
        CreatableReplicaAssignment::default().with_partition_index(index).with_broker_ids(broker_ids(ids))
    });
    topic(name, -1, -1).with_assignments(assignments.collect())
}

fn grow(topics: &[(&str, i32)]) -> CreatePartitionsRequest {
    let topics = topics.iter().map(|&(name, count)| {
        CreatePartitionsTopic::default().with_name(topic_name(name)).with_count(count).with_assignments(None)
    });
    CreatePartitionsRequest::default().with_topics(topics.collect())
}

fn grow_onto(name: &str, count: i32, partitions: &[&[i32]]) -> CreatePartitionsRequest {
    let mut request = grow(&[(name, count)]);
    let listed =
        partitions.iter().map(|ids| CreatePartitionsAssignment::default().with_broker_ids(broker_ids(ids)));
    request.topics[0].assignments = Some(listed.collect());
    request
}

fn delete_by(targets: &[(Option<&str>, Uuid)]) -> DeleteTopicsRequest {
    let topics = targets
        .iter()
        .map(|&(name, id)| DeleteTopicState::default().with_name(name.map(topic_name)).with_topic_id(id));
    DeleteTopicsRequest::default().with_topics(topics.collect())
}

#[test]
fn each_topic_of_a_request_is_created_or_refused_by_itself() {
    let mut story = Story::new(&[("num.partitions", "2")]).with_brokers(1);
    story.ask("only validate", create([topic("a.b", -1, -1), topic("", 1, 1)]).with_validate_only(true));
    story.ask("create with the defaults", create([topic("a.b", -1, -1)]));
    story.ask("bad names", create(["a.b", "a_b", "a/b", ".."].map(|name| topic(name, 1, 1))));
    story.ask("a duplicate and a collision", create(["x", "c_d", "x", "c.d"].map(|name| topic(name, 1, 1))));
    story
        .ask("bad counts", create([topic("a", 0, 1), topic("b", -2, 1), topic("c", 1, 0), topic("d", 1, 2)]));
    let settings = [
        topic_with("null", &[("retention.ms", None)]),
        topic_with("twice", &[("retention.ms", Some("1")), ("retention.ms", Some("2"))]),
    ];
    story.ask("settings", create(settings));
    assert_snapshot!(story.transcript);
}

#[test]
fn the_answer_has_the_real_counts_and_every_setting_with_its_source() {
    let mut story = Story::new(&[("num.partitions", "4"), ("message.max.bytes", "5000")]).with_brokers(1);
    let created = story.quietly(create([topic_with("t", &[("retention.ms", Some("7"))])])).topics.remove(0);

    assert_eq!((created.num_partitions, created.replication_factor), (4, 1));
    assert_eq!(created.topic_id, story.image.topic("t").unwrap().id.0);
    let configs = created.configs.unwrap();
    let setting = |name: &str| {
        let config = configs.iter().find(|config| &*config.name == name).unwrap();
        (config.value.as_deref().unwrap(), config.config_source)
    };
    assert_eq!(setting("retention.ms"), ("7", Source::Topic as i8));
    assert_eq!(setting("max.message.bytes"), ("5000", Source::Static as i8));
    assert_eq!(setting("cleanup.policy"), ("delete", Source::Default as i8));
}

#[test]
fn an_unknown_topic_setting_is_an_invalid_config() {
    let mut story = Story::new(&[]).with_brokers(1);
    let response = story.quietly(create([topic_with("t", &[("retention", Some("1"))])]));
    assert_eq!(response.topics[0].error_code, ResponseError::InvalidConfig.code());
}

#[test]
fn a_manual_assignment_is_checked_and_then_followed() {
    let mut story = Story::new(&[]).with_brokers(3);
    story.quietly(story.heartbeat(3, Stage::Stopped));
    story.ask("out of order, with broker 3 down", create([assigned("t", &[(1, &[3, 1]), (0, &[2, 1])])]));
    let mistakes = [
        assigned("counted", &[(0, &[1])]).with_num_partitions(1),
        assigned("gap", &[(0, &[1]), (2, &[1])]),
        assigned("repeated", &[(0, &[1]), (0, &[2])]),
        assigned("empty", &[(0, &[])]),
        assigned("stranger", &[(0, &[9])]),
        assigned("twice", &[(0, &[1, 1])]),
        assigned("uneven", &[(0, &[1]), (1, &[1, 2])]),
        assigned("down", &[(0, &[3])]),
    ];
    story.ask("mistakes", create(mistakes));
    assert_snapshot!(story.transcript);
}

#[test]
fn a_topic_only_grows() {
    let mut story = Story::new(&[]).with_brokers(2);
    story.quietly(create([topic("t", 1, 2)]));
    story.ask("only validate", grow(&[("t", 2)]).with_validate_only(true));
    story.ask("grow to 2", grow(&[("t", 2), ("missing", 2)]));
    story.ask("stay at 2", grow(&[("t", 2)]));
    story.ask("shrink", grow(&[("t", i32::MIN)]));
    story.ask("twice", grow(&[("t", 3), ("t", 4)]));
    story.ask("too few assignments", grow_onto("t", 4, &[&[2, 1]]));
    story.ask("too few replicas", grow_onto("t", 3, &[&[2]]));
    story.ask("grow to 3 by hand", grow_onto("t", 3, &[&[2, 1]]));
    assert_snapshot!(story.transcript);
}

#[test]
fn the_partition_limit_covers_the_whole_cluster() {
    let mut story = Story::new(&[("ottla.max.partitions", "20")]).with_brokers(1);
    story.ask("two billion", create([topic("huge", 2_000_000_000, 1)]));
    story.ask("12, 12 and 7", create([topic("a", 12, 1), topic("b", 12, 1), topic("c", 7, 1)]));
    story.ask("grow to two billion", grow(&[("a", 2_000_000_000)]));
    story.ask("grow to the limit", grow(&[("a", 13)]));
    story.ask("one more by hand", create([assigned("d", &[(0, &[1])])]));
    story.ask("consumer groups still get their topic", create([topic("__consumer_offsets", -1, -1)]));
    assert_snapshot!(story.transcript);
}

#[test]
fn a_request_is_bounded_whatever_the_partition_limit() {
    let mut story = Story::new(&[("ottla.max.partitions", "2147483647")]).with_brokers(1);
    let huge = create([topic("huge", 2_000_000_000, 1)]);
    let many = create((0..10_001).map(|number| topic(&format!("t{number}"), 1, 1)));
    for request in [huge, many] {
        let results = story.quietly(request).topics;
        assert!(results.iter().all(|result| result.error_code == ResponseError::PolicyViolation.code()));
    }
    assert_eq!(story.image.partition_count(), 0);
}

#[test]
fn an_answer_that_quotes_the_longest_name_still_encodes() {
    let mut story = Story::new(&[]).with_brokers(1);
    let response = story.quietly(delete(&[&"é".repeat(16_383)]));
    assert_eq!(response.responses[0].error_code, ResponseError::UnknownTopicOrPartition.code());
}

#[test]
fn topics_are_deleted_by_name_or_by_id() {
    let mut story = Story::new(&[]).with_brokers(1);
    let created = story.quietly(create(["a", "b", "c"].map(|name| topic(name, 1, 1)))).topics;
    let (b, c, none, unknown) = (created[1].topic_id, created[2].topic_id, Uuid::nil(), Uuid::from_u128(7));
    story.ask("by name", delete(&["a", "missing", "b", "b"]));
    story.ask("by id", delete_by(&[(None, b), (None, unknown), (None, c), (None, c)]));
    story.ask("by neither, and by both", delete_by(&[(None, none), (Some("c"), c)]));
    story.ask("once by name and once by id", delete_by(&[(Some("c"), none), (None, c)]));
    assert_snapshot!(story.transcript);

    assert_ne!(story.quietly(create([topic("b", 1, 1)])).topics[0].topic_id, b);
}

#[test]
fn deletion_can_be_switched_off() {
    let mut story = Story::new(&[("delete.topic.enable", "false")]).with_brokers(1);
    story.quietly(create([topic("t", 1, 1)]));
    assert_eq!(
        story.quietly(delete(&["t"])).responses[0].error_code,
        ResponseError::TopicDeletionDisabled.code()
    );
    assert!(story.image.topic("t").is_some());
}

#[test]
fn clients_cannot_break_the_internal_topics() {
    const OFFSETS: &str = "__consumer_offsets";
    let mut story = Story::new(&[]).with_brokers(1);
    let reserved = ["__consumer.offsets", "__cluster_metadata", "__transaction.state"];
    story.ask("take a reserved name", create(reserved.map(|name| topic(name, 1, 1))));
    story.ask("create it with one partition", create([topic(OFFSETS, 1, 1)]));
    story.ask(
        "create it with retention",
        create([topic_with(OFFSETS, &[("cleanup.policy", Some("delete"))])]),
    );
    story.ask("create it too tight", create([topic_with(OFFSETS, &[("max.message.bytes", Some("10"))])]));
    story.ask("create it with the defaults", create([topic(OFFSETS, -1, -1)]));
    story.ask("grow it", grow(&[(OFFSETS, 51)]));
    story.ask("delete it", delete(&[OFFSETS]));
    assert_snapshot!(story.transcript);
}
