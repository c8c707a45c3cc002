//! Creating, growing and deleting topics.

use std::collections::BTreeSet;
use std::fs;

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::create_topics_request::CreatableReplicaAssignment;
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::{CreateTopicsRequest, DeleteTopicsRequest};

use crate::client::*;
use crate::fixture::{NODE_ID, Node, skip_on_kafka, wait_until};

#[test]
fn a_topic_with_default_counts_is_answered_with_the_real_ones_and_every_setting() {
    let mut client = Node::shared().client();
    let wanted =
        creatable(&unique_name("topic"), -1, &[("retention.ms", "1234567")]).with_replication_factor(-1);

    let created = client.ask_to_create(wanted);

    assert_eq!((created.error_code, created.num_partitions, created.replication_factor), (0, 1, 1));
    let settings = created.configs.unwrap();
    let setting = |name| {
        let found = only(settings.iter().filter(|setting| setting.name.as_str() == name));
        (found.value.as_deref().unwrap(), found.config_source)
    };
    assert_eq!(setting("retention.ms"), ("1234567", source::TOPIC));
    assert_eq!(setting("cleanup.policy"), ("delete", source::DEFAULT));
    assert_eq!(setting("segment.bytes"), ("1073741824", source::DEFAULT));
}

#[test]
fn a_new_topic_is_answered_with_all_the_settings_and_sources_that_it_is_later_described_with() {
    let mut client = Node::shared().client();
    let created = client.ask_to_create(creatable(&unique_name("topic"), 1, &[("cleanup.policy", "compact")]));
    client.let_kafka_catch_up();

    let topic = Topic { name: created.name, id: created.topic_id };
    let described = client.settings(&Resource::topic(&topic)).unwrap();

    let answered = created.configs.unwrap().into_iter().map(|it| (it.name, it.value, it.config_source));
    let described = described.into_iter().map(|it| (it.name, it.value, it.config_source));
    assert_eq!(answered.collect::<BTreeSet<_>>(), described.collect());
    assert_eq!(client.overrides(&topic), ["cleanup.policy=compact"]);
}

#[test]
fn a_request_right_behind_create_topics_finds_the_topic_ready() {
    skip_on_kafka!("Kafka answers before its broker knows the topic");
    let mut client = Node::shared().client();
    let topic = Topic::missing();
    let create = CreateTopicsRequest::default().with_topics(vec![creatable(&topic.name, 20, &[])]);

    let creating = client.send(&create.with_timeout_ms(TIMEOUT_MS));
    let producing = client.send_at(12, &produce_request(&topic.partition(19), &Batch::of(&["a"])));

    assert_eq!(outcome(only(client.receive(creating).topics).error_code), Ok(()));
    assert_eq!(client.receive(producing).base_offset(), Ok(0));
}

#[test]
fn a_name_is_taken_once_and_dots_collide_with_underscores() {
    let mut client = Node::shared().client();
    let stem = unique_name("topic");
    let mut create = |suffix| client.create_topic(creatable(&format!("{stem}{suffix}"), 1, &[])).err();

    assert_eq!(create("a.b"), None);
    assert_eq!(create("a.b"), Some(TopicAlreadyExists));
    assert_eq!(create("a_b"), Some(InvalidTopicException));
}

#[test]
fn a_topic_that_cannot_be_is_refused_with_a_reason() {
    let mut client = Node::shared().client();
    let name = unique_name("topic");
    let cases = [
        (creatable("", 1, &[]), InvalidTopicException),
        (creatable("..", 1, &[]), InvalidTopicException),
        (creatable("a/b", 1, &[]), InvalidTopicException),
        (creatable("caf\u{e9}", 1, &[]), InvalidTopicException),
        (creatable(&"x".repeat(250), 1, &[]), InvalidTopicException),
        (creatable("__cluster_metadata", 1, &[]), InvalidRequest),
        (creatable(&name, 0, &[]), InvalidPartitions),
        (creatable(&name, 1, &[]).with_replication_factor(0), InvalidReplicationFactor),
        (creatable(&name, 1, &[]).with_replication_factor(2), InvalidReplicationFactor),
        (creatable(&name, 1, &[("no.such.setting", "1")]), InvalidConfig),
        (creatable(&name, 1, &[("retention.ms", "soon")]), InvalidConfig),
        (creatable(&name, 1, &[("segment.bytes", "1")]), InvalidConfig),
    ];

    for (topic, error) in cases {
        let answer = client.ask_to_create(topic.clone());
        assert_eq!(outcome(answer.error_code), Err(error), "{topic:?}");
        assert!(answer.error_message.is_some_and(|message| !message.is_empty()), "{topic:?}");
    }
    assert_eq!(client.describe_topic(&name), Err(UnknownTopicOrPartition));
}

#[test]
fn an_absurd_number_of_partitions_is_refused() {
    let mut client = Node::shared().client();

    assert!(client.create_topic(creatable(&unique_name("topic"), i32::MAX, &[])).is_err());
}

#[test]
fn the_longest_name_can_be_written_to_and_deleted() {
    let mut client = Node::shared().client();
    let topic = client.create_topic(creatable(&format!("{:x<249}", unique_name("long")), 11, &[])).unwrap();

    client.write(&topic.partition(10), &["a"]);
    assert_eq!(client.delete_topic(&topic), Ok(()));

    let again = client.create_topic(creatable(&topic.name, 11, &[])).unwrap();
    assert_eq!(client.write(&again.partition(10), &["b"]), 0);
}

#[test]
fn each_topic_of_a_request_succeeds_or_fails_alone() {
    let mut client = Node::shared().client();
    let [good, bad, twice] = [(); 3].map(|()| unique_name("topic"));
    let topics =
        [(&good, 1), (&bad, 0), (&twice, 1), (&twice, 1)].map(|(name, count)| creatable(name, count, &[]));

    let response =
        client.call(&CreateTopicsRequest::default().with_topics(topics.into()).with_timeout_ms(TIMEOUT_MS));

    let outcome_of =
        |name| outcome(response.topics.iter().find(|topic| topic.name.as_str() == name).unwrap().error_code);
    assert_eq!([&good, &bad, &twice].map(outcome_of), [Ok(()), Err(InvalidPartitions), Err(InvalidRequest)]);
}

#[test]
fn replicas_can_be_assigned_by_hand_to_brokers_that_exist() {
    let mut client = Node::shared().client();
    let assigned_to = |broker: i32| {
        let replicas = CreatableReplicaAssignment::default().with_broker_ids(vec![broker.into()]);
        let assignments = vec![replicas.clone(), replicas.with_partition_index(1)];
        creatable(&unique_name("topic"), -1, &[]).with_replication_factor(-1).with_assignments(assignments)
    };

    let topic = client.create_topic(assigned_to(NODE_ID)).unwrap();

    assert_eq!(client.describe_topic(&topic.name).unwrap().partitions.len(), 2);
    assert_eq!(client.create_topic(assigned_to(NODE_ID + 1)).err(), Some(InvalidReplicaAssignment));
}

#[test]
fn validating_changes_nothing() {
    let mut client = Node::shared().client();
    let (topic, name) = (client.new_topic(1, &[]), unique_name("topic"));
    let create = CreateTopicsRequest::default()
        .with_topics(vec![creatable(&name, 1, &[])])
        .with_timeout_ms(TIMEOUT_MS);

    assert_eq!(only(client.call(&create.with_validate_only(true)).topics).error_code, 0);
    assert_eq!(only(client.call(&topic.growth_request(2).with_validate_only(true)).results).error_code, 0);

    client.let_kafka_catch_up();
    assert_eq!(client.describe_topic(&name), Err(UnknownTopicOrPartition));
    assert_eq!(client.describe_topic(&topic.name).unwrap().partitions.len(), 1);
}

#[test]
fn a_topic_grows_and_its_new_partitions_have_its_settings() {
    let mut client = Node::shared().client();
    let topic = client.new_topic(1, &[("max.message.bytes", "1000")]);
    client.write(&topic.partition(0), &["old"]);

    assert_eq!(client.grow_topic(&topic, 3), Ok(()));

    assert_eq!(client.read_values(&topic.partition(0)), ["old"]);
    assert_eq!(client.write(&topic.partition(2), &["new"]), 0);
    assert_eq!(client.produce(&topic.partition(2), &Batch::of(&[[0; 1000]])), Err(MessageTooLarge));
}

#[test]
fn a_topic_cannot_shrink() {
    let mut client = Node::shared().client();
    let topic = client.new_topic(2, &[]);

    assert_eq!(client.grow_topic(&topic, 2), Err(InvalidPartitions));
    assert_eq!(client.grow_topic(&topic, 1), Err(InvalidPartitions));
    assert_eq!(client.grow_topic(&Topic::missing(), 2), Err(UnknownTopicOrPartition));
}

#[test]
fn a_topic_is_deleted_once_by_name_or_by_id() {
    let mut client = Node::shared().client();
    let (one, another) = (client.new_topic(1, &[]), client.new_topic(1, &[]));
    let by_id = DeleteTopicState::default().with_name(None).with_topic_id(another.id);
    let by_id = DeleteTopicsRequest::default().with_topics(vec![by_id]).with_timeout_ms(TIMEOUT_MS);

    let deleted = only(client.call(&by_id).responses);
    assert_eq!((deleted.error_code, deleted.name.as_ref()), (0, Some(&another.name)));
    assert_eq!(client.delete_topic(&one), Ok(()));

    assert_eq!(client.describe_topic(&one.name), Err(UnknownTopicOrPartition));
    assert_eq!(client.describe_topic(&another.name), Err(UnknownTopicOrPartition));
    assert_eq!(client.delete_topic(&one), Err(UnknownTopicOrPartition));
    assert_eq!(outcome(only(client.call(&by_id).responses).error_code), Err(UnknownTopicId));
}

#[test]
fn a_deleted_topics_folders_go() {
    let node = Node::shared();
    let mut client = node.client();
    let partition = client.new_partition(&[]);
    client.write(&partition, &["a"]);
    let has_a_folder = || {
        let mut entries = fs::read_dir(node.log_dir()).unwrap();
        entries.any(|entry| entry.unwrap().file_name().to_string_lossy().starts_with(&partition.to_string()))
    };
    assert!(has_a_folder());

    client.delete_topic(&partition.topic).unwrap();

    wait_until("the folder to go", || !has_a_folder());
}

#[test]
fn a_recreated_topic_inherits_nothing() {
    let mut client = Node::shared().client();
    let old = client.new_topic(2, &[("retention.ms", "1234567")]).partition(0);
    let (group, producer) = (client.new_group(), client.new_producer());
    client.write(&old, &["old"]);
    client.produce(&old, &Batch::of(&["old"]).sent_by(producer, 0)).unwrap();
    client.delete_records(&old, 1).unwrap();
    client.commit(&group, &old, 2).unwrap();

    client.delete_topic(&old.topic).unwrap();
    let new = client.create_topic(creatable(&old.topic.name, 1, &[])).unwrap().partition(0);

    assert_ne!(new.topic.id, old.topic.id);
    assert_eq!(client.offsets(&new), 0..0);
    assert!(client.overrides(&new.topic).is_empty());
    assert_eq!(client.committed_offset(&group, &new), -1);
    assert_eq!(client.produce(&new, &Batch::of(&["new"]).sent_by(producer, 0)), Ok(0));
    assert_eq!(client.produce(&old, &Batch::of(&["by the old id"])), Err(UnknownTopicId));
    assert_eq!(client.fetch(&old, 0).batches(), Err(UnknownTopicId));
    assert_eq!(client.list_offset(&new.topic.partition(1), LATEST), Err(UnknownTopicOrPartition));
    assert_eq!(client.read_values(&new), ["new"]);
}

#[test]
fn every_answered_change_to_topics_survives_a_kill() {
    let mut node = Node::running(&[]);
    let mut client = node.client();
    let [grown, deleted, old] = [(); 3].map(|()| client.new_topic(1, &[("retention.ms", "1234567")]));
    client.write(&old.partition(0), &["old", "old"]);
    client.delete_records(&old.partition(0), 2).unwrap();
    client.grow_topic(&grown, 2).unwrap();
    client.delete_topic(&deleted).unwrap();
    client.delete_topic(&old).unwrap();
    let recreated = client.create_topic(creatable(&old.name, 1, &[])).unwrap();
    client.write(&recreated.partition(0), &["new"]);

    node.kill_and_restart();

    let mut client = node.client();
    let described = client.describe_topic(&grown.name).unwrap();
    assert_eq!((described.topic_id, described.partitions.len()), (grown.id, 2));
    assert_eq!(client.overrides(&grown), ["retention.ms=1234567"]);
    assert_eq!(client.describe_topic(&deleted.name), Err(UnknownTopicOrPartition));
    assert_eq!(client.read_values(&recreated.partition(0)), ["new"]);
}

#[test]
fn topics_survive_restarts_from_metadata_snapshots() {
    let mut node = Node::running(&[("metadata.log.max.record.bytes.between.snapshots", "1024")]);
    let mut client = node.client();
    let topics: Vec<_> = (0..30).map(|_| client.new_topic(1, &[("retention.ms", "1234567")])).collect();

    node.kill_and_restart();

    let mut client = node.client();
    for topic in topics {
        assert_eq!(client.describe_topic(&topic.name).unwrap().topic_id, topic.id);
        assert_eq!(client.overrides(&topic), ["retention.ms=1234567"]);
    }
}

#[test]
fn the_properties_file_sets_the_default_size_and_can_forbid_auto_creation_and_deletion() {
    let node = Node::running(&[
        ("num.partitions", "4"),
        ("auto.create.topics.enable", "false"),
        ("delete.topic.enable", "false"),
    ]);
    let mut client = node.client();

    let asked_for = only(client.call(&metadata_request("asked-for")).topics);
    let topic = client.new_topic(-1, &[]);

    assert_eq!(outcome(asked_for.error_code), Err(UnknownTopicOrPartition));
    assert_eq!(client.describe_topic("asked-for"), Err(UnknownTopicOrPartition));
    assert_eq!(client.delete_topic(&topic), Err(TopicDeletionDisabled));
    assert_eq!(client.describe_topic(&topic.name).unwrap().partitions.len(), 4);
}
