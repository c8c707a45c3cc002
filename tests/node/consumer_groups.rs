//! Consumer groups whose partitions the broker assigns (`group.protocol=consumer`).

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::GroupId;

use crate::client::Change::Set;
use crate::client::*;
use crate::fixture::{AUTHORIZER, CLUSTER_ID, Node, skip_on_kafka, wait_until};

fn scene(node: &Node, partitions: i32) -> (Client, GroupId, Topic) {
    let mut client = node.client();
    let (group, topic) = (client.new_group(), client.new_topic(partitions, &[]));
    (client, group, topic)
}

fn alone(node: &Node, group: &GroupId, topic: &Topic, partitions: usize) -> Consumer {
    let mut consumer = Consumer::new(node, group, topic);
    consumer.wait_to_own(partitions);
    consumer
}

#[test]
fn a_partition_reaches_a_newcomer_only_after_its_owner_has_given_it_up() {
    let (mut client, group, topic) = scene(Node::shared(), 4);
    let mut first = alone(Node::shared(), &group, &topic, 4);
    let mut second = Consumer::new(Node::shared(), &group, &topic);

    second.beat().unwrap();
    first.wait_to_own(2);
    second.beat().unwrap();
    assert_eq!((second.owned(), client.listed_group(&group)), (vec![], "consumer Reconciling".into()));
    first.beat().unwrap();
    second.beat().unwrap();

    assert_eq!(second.owned().len(), 2);
    assert!(first.owned().iter().all(|partition| !second.owned().contains(partition)));
    assert_eq!(client.listed_group(&group), "consumer Stable");
    first.leave().unwrap();
    second.wait_to_own(4);
}

#[test]
fn members_go_on_through_a_crash_with_their_partitions_and_offsets() {
    let mut node = Node::running(&[]);
    let (_, group, topic) = scene(&node, 2);
    let mut first = alone(&node, &group, &topic, 2);
    let mut second = Consumer::new(&node, &group, &topic);
    first.commit(&topic.partition(1), 7).unwrap();
    second.beat().unwrap();
    first.wait_to_own(1);

    node.kill_and_restart();

    (first.client, second.client) = (node.client(), node.client());
    first.client.wait_for_coordinator(&group);
    second.beat().unwrap();
    assert_eq!(second.owned(), []);
    first.beat().unwrap();
    second.wait_to_own(1);
    assert_eq!(second.client.committed_offset(&group, &topic.partition(1)), 7);
}

#[test]
fn a_groups_own_session_timeout_ends_a_silent_member() {
    let node = Node::running(&[
        ("group.consumer.min.session.timeout.ms", "1"),
        ("group.consumer.min.heartbeat.interval.ms", "1"),
    ]);
    let (mut client, group, topic) = scene(&node, 1);
    let settings = [Set("consumer.session.timeout.ms", "300"), Set("consumer.heartbeat.interval.ms", "20")];
    client.alter(&Resource::group(&group), &settings).unwrap();
    let mut silent = Consumer::new(&node, &group, &topic);

    assert_eq!(silent.beat().unwrap().heartbeat_interval_ms, 20);

    wait_until("the session to end", || client.listed_group(&group) == "consumer Empty");
    assert_eq!(silent.beat().err(), Some(UnknownMemberId));
}

#[test]
fn new_partitions_and_new_topics_that_match_a_pattern_are_assigned() {
    let (mut client, group, topic) = scene(Node::shared(), 1);
    let mut consumer =
        Consumer::new(Node::shared(), &group, &topic).with_pattern(&format!("{}(-eu)?", topic.name.as_str()));
    consumer.wait_to_own(1);

    client.create_topic(creatable(&format!("{}-eu-old", topic.name.as_str()), 8, &[])).unwrap();
    client.create_topic(creatable(&format!("{}-eu", topic.name.as_str()), 2, &[])).unwrap();
    consumer.wait_to_own(3);
    client.grow_topic(&topic, 2).unwrap();
    consumer.wait_to_own(4);
    client.delete_topic(&topic).unwrap();
    consumer.wait_to_own(2);

    assert_eq!(consumer.with_pattern("(").beat().err(), Some(InvalidRegularExpression));
}

#[test]
fn a_static_members_partitions_wait_for_its_next_client() {
    let (_, group, topic) = scene(Node::shared(), 2);
    let new_client = || Consumer::new(Node::shared(), &group, &topic).with_instance_id("east");
    let (mut old, mut new) = (new_client(), new_client());
    old.wait_to_own(2);

    assert_eq!(new.beat().err(), Some(UnreleasedInstanceId));
    old.leave().unwrap();
    new.beat().unwrap();

    assert_eq!((new.owned(), new.heartbeat.member_epoch), (old.owned(), old.heartbeat.member_epoch));
    assert_eq!(old.beat().err(), Some(FencedInstanceId));
}

#[test]
fn a_static_member_that_repeats_its_first_heartbeat_gets_its_assignment_again() {
    skip_on_kafka!("Kafka tells it that the instance id is taken");
    let (_, group, topic) = scene(Node::shared(), 2);
    let mut consumer = Consumer::new(Node::shared(), &group, &topic).with_instance_id("east");
    let lost = consumer.client.call(&consumer.heartbeat);

    assert_eq!(consumer.beat().unwrap().assignment, lost.assignment);
    assert_eq!(consumer.owned().len(), 2);
}

#[test]
fn a_commit_at_an_older_epoch_counts_only_for_partitions_held_since() {
    let (mut client, group, topic) = scene(Node::shared(), 1);
    let mut consumer = alone(Node::shared(), &group, &topic, 1);
    let older = consumer.heartbeat.member_epoch;
    client.grow_topic(&topic, 2).unwrap();
    consumer.wait_to_own(2);

    consumer.heartbeat.member_epoch = older;

    assert_eq!(consumer.commit(&topic.partition(0), 1), Ok(()));
    assert_eq!(consumer.commit(&topic.partition(1), 1), Err(StaleMemberEpoch));
    assert_eq!(client.commit(&group, &topic.partition(0), 1), Err(UnknownMemberId));
}

#[test]
fn only_an_empty_group_loses_subscribed_offsets_or_is_deleted() {
    let (mut client, group, topic) = scene(Node::shared(), 1);
    let mut consumer = alone(Node::shared(), &group, &topic, 1);
    consumer.commit(&topic.partition(0), 1).unwrap();
    assert_eq!(client.delete_offset(&group, &topic.partition(0)), Err(GroupSubscribedToTopic));
    assert_eq!(client.delete_group(&group), Err(NonEmptyGroup));
    assert_eq!(client.describe_group(&group).err(), Some(GroupIdNotFound));

    consumer.leave().unwrap();
    client.delete_group(&group).unwrap();

    assert_eq!(client.describe_consumer_group(&group).err(), Some(GroupIdNotFound));
    assert_eq!(client.all_committed(&group), Ok(vec![]));
}

#[test]
fn a_classic_group_is_upgraded_and_downgraded_with_its_member_and_its_offsets() {
    let (mut client, group, topic) = scene(Node::shared(), 2);
    let mut classic = Member::new(Node::shared(), &group).supporting(&["range"], &subscription(&topic));
    classic.join().unwrap();
    classic.sync(&[]).unwrap();
    classic.commit(&topic.partition(0), 7).unwrap();
    let one_partition =
        |index| Body::new().i16(0).count(1).string(&topic.name).count(1).i32(index).i32(-1).to_vec();

    let mut modern = Consumer::new(Node::shared(), &group, &topic);
    modern.wait_to_own(1);
    classic.wait_for_rebalance();
    classic.join().unwrap();
    assert_eq!(classic.sync(&[]).unwrap(), one_partition(1 - modern.owned()[0].1));
    assert_eq!(client.listed_group(&group), "consumer Stable");

    modern.leave().unwrap();
    wait_until("the classic member to lead", || {
        classic.wait_for_rebalance();
        let leader = classic.join().unwrap().leader;
        classic.sync(&[]).map(|_| leader == classic.id()).unwrap()
    });
    assert_eq!(client.listed_group(&group), "classic Stable");
    assert_eq!(client.committed_offset(&group, &topic.partition(0)), 7);
}

#[test]
fn the_protocol_can_be_switched_off_by_a_setting_or_a_feature() {
    let by_setting = Node::running(&[("group.coordinator.rebalance.protocols", "classic")]);
    let mut by_feature = Node::unformatted();
    by_feature.format_with(&["--standalone", "-t", CLUSTER_ID, "--feature", "group.version=0"]);
    by_feature.start();

    for node in [by_setting, by_feature] {
        let (mut client, group, topic) = scene(&node, 1);
        assert_eq!(Consumer::new(&node, &group, &topic).beat().err(), Some(UnsupportedVersion));
        assert_eq!(client.describe_consumer_group(&group).err(), Some(UnsupportedVersion));
    }
}

#[test]
fn a_pattern_matches_only_topics_that_its_member_may_describe() {
    let node = Node::running(&[AUTHORIZER, ("allow.everyone.if.no.acl.found", "true")]);
    let (mut client, group, open) = scene(&node, 1);
    let secret = client.new_topic(2, &[]);
    client.create_acls(&[allow("auditor", May::Describe, On::Topic(&secret.name))]);
    let mut consumer = Consumer::new(&node, &group, &open).with_pattern("topic-.*");

    consumer.wait_to_own(1);

    assert_eq!(consumer.owned(), [(open.id, 0)]);
    assert_eq!(Consumer::new(&node, &group, &secret).beat().err(), Some(TopicAuthorizationFailed));
    skip_on_kafka!("Kafka looks at the permissions again only after ten minutes");
    client.delete_acls(acls_of("auditor"));
    consumer.wait_to_own(3);
}
