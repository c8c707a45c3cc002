//! Share sessions, and requests that are refused.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::share_fetch_request::ForgottenTopic;

use super::*;
use crate::fixture::{CLUSTER_ID, skip_on_kafka, wait_until};

#[test]
fn a_session_takes_its_requests_only_in_order() {
    let queue = Queue::on(Node::shared(), 1, &[]);
    let mut ann = queue.worker();
    assert_eq!(ann.say(&[(0, ACCEPT)]), Err(InvalidShareSessionEpoch));
    assert_eq!(ann.try_take(1), Err(ShareSessionNotFound));
    ann.epoch = 0;
    let request = ann.fetch_request(1, &[(0, ACCEPT)]);
    assert_eq!(ann.client.call(&request).held(), Err(InvalidRequest));
    ann.epoch = 0;
    ann.take(1);

    ann.epoch += 1;
    assert_eq!(ann.say(&[(0, ACCEPT)]), Err(InvalidShareSessionEpoch));
    ann.epoch -= 2;
    assert_eq!(ann.say(&[(0, ACCEPT)]), Ok(()));
}

#[test]
fn a_session_that_is_closed_or_loses_its_connection_releases_its_records() {
    let queue = Queue::on(Node::shared(), 2, &[("share.record.lock.duration.ms", "60000")]);
    let (mut ann, mut bob, mut cy) = (queue.worker(), queue.worker(), queue.worker());
    ann.take(2);

    ann.epoch = -1;
    assert_eq!(ann.say(&[(0, ACCEPT)]), Ok(()));
    assert_eq!(bob.take(2), [(1, 2)]);
    drop(bob);

    let request = cy.fetch_request(2, &[]).with_max_wait_ms(50_000);
    assert_eq!(cy.client.call(&request).held(), Ok(vec![(1, 3)]));
}

#[test]
fn a_session_remembers_its_partitions_until_it_is_told_to_forget_them() {
    let mut queue = Queue::on(Node::shared(), 1, &[]);
    let mut ann = queue.worker();
    ann.take(1);
    queue.client.write(&queue.partition, &["second"]);

    let request = ann.fetch_request(1, &[]).with_topics(vec![]).with_max_wait_ms(FOREVER_MS);
    assert_eq!(ann.client.call(&request).held(), Ok(vec![(1, 1)]));
    queue.client.write(&queue.partition, &["third"]);
    let forgotten =
        ForgottenTopic::default().with_topic_id(queue.partition.topic.id).with_partitions(vec![0]);
    let request = ann.fetch_request(1, &[]).with_topics(vec![]).with_forgotten_topics_data(vec![forgotten]);

    assert_eq!(ann.client.call(&request).held(), Ok(vec![]));
}

#[test]
fn sessions_beyond_the_limit_are_refused_until_one_ends() {
    let node = Node::running(&[("group.share.max.share.sessions", "1"), ("group.share.max.size", "1")]);
    let queue = Queue::on(&node, 1, &[]);
    let mut ann = queue.worker();
    ann.take(1);

    assert_eq!(queue.worker().try_take(1), Err(ShareSessionLimitReached));
    drop(ann);
    wait_until("room for a session", || queue.worker().try_take(1).is_ok());
}

#[test]
fn what_does_not_exist_is_named_in_the_answer() {
    skip_on_kafka!("Kafka answers an unknown topic id with UNKNOWN_SERVER_ERROR");
    let queue = Queue::on(Node::shared(), 1, &[]);
    let take = |partition: &Partition| Worker::new(queue.node, &queue.group, partition).try_take(1);

    assert_eq!(take(&Topic::missing().partition(0)), Err(UnknownTopicId));
    assert_eq!(take(&queue.partition.topic.partition(7)), Err(UnknownTopicOrPartition));
    let mut ann = queue.worker();
    for member_id in [None, Some(text("")), Some(text(&"m".repeat(37)))] {
        let request = ann.fetch_request(1, &[]).with_member_id(member_id);
        assert_eq!(ann.client.call(&request).held(), Err(InvalidRequest));
    }
}

#[test]
fn a_fetch_for_a_group_that_does_not_exist_leaves_no_state() {
    skip_on_kafka!("Kafka's error depends on what its share coordinator has seen");
    let mut queue = Queue::on(Node::shared(), 1, &[]);
    let nobody = queue.client.new_group();

    assert_eq!(Worker::new(queue.node, &nobody, &queue.partition).try_take(1), Err(UnknownTopicOrPartition));
    assert_eq!(queue.client.standing(&nobody), Ok(None));
}

#[test]
fn a_session_with_too_many_partitions_is_refused() {
    skip_on_kafka!("Kafka has no such limit");
    let mut ann = Queue::on(Node::shared(), 1, &[]).worker();
    let mut request = ann.fetch_request(1, &[]);
    let first = request.topics[0].partitions[0].clone();
    request.topics[0].partitions =
        (0..=10_000).map(|index| first.clone().with_partition_index(index)).collect();

    assert_eq!(ann.client.call(&request).held(), Err(InvalidRequest));
    assert_eq!(ann.try_take(1), Err(ShareSessionNotFound));
}

#[test]
fn a_cluster_may_be_formatted_without_share_groups() {
    let mut node = Node::unformatted();
    node.format_with(&["--standalone", "-t", CLUSTER_ID, "--feature", "share.version=0"]);
    node.start();
    let (group, partition) = (node.client().new_group(), node.client().new_partition(&[]));

    assert_eq!(Worker::new(&node, &group, &partition).try_take(1), Err(UnsupportedVersion));
    assert_eq!(node.client().reset_queue(&group, &partition, 0), Err(UnsupportedVersion));
}

#[test]
fn a_request_that_acknowledges_a_partition_twice_is_not_confirmed() {
    skip_on_kafka!("Kafka takes only the last mention");
    let mut ann = Queue::on(Node::shared(), 1, &[]).worker();
    ann.take(1);
    let mut request = ann.fetch_request(0, &[(0, ACCEPT)]);
    request.topics.push(request.topics[0].clone());

    assert_eq!(ann.client.call(&request).held(), Err(InvalidRequest));
}
