//! Exercises of the membership of consumer groups and share groups.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::*;

use crate::client::*;
use crate::fixture::Node;

pub(super) fn consumer_group_heartbeat_assigns(client: &mut Client, version: i16) {
    let topic = client.new_topic(1, &[]);
    let join = Consumer::new(Node::shared(), &client.new_group(), &topic).heartbeat;

    let joined = client.call_at(version, &join);

    assert_eq!(only(joined.assignment.unwrap().topic_partitions).topic_id, topic.id);
    let ahead = client.call_at(version, &join.with_member_epoch(joined.member_epoch + 1));
    assert_eq!(outcome(ahead.error_code), Err(FencedMemberEpoch));
}

pub(super) fn consumer_group_describe_shows_the_members(client: &mut Client, version: i16) {
    let (group, topic) = (client.new_group(), client.new_topic(1, &[]));
    let request = ConsumerGroupDescribeRequest::default().with_group_ids(vec![group.clone()]);
    assert_eq!(outcome(only(client.call_at(version, &request).groups).error_code), Err(GroupIdNotFound));
    Consumer::new(Node::shared(), &group, &topic).wait_to_own(1);

    let described = only(client.call_at(version, &request).groups);

    assert_eq!((described.group_state.as_str(), described.assignor_name.as_str()), ("Stable", "uniform"));
    let member = only(described.members);
    assert_eq!(
        (member.client_id.as_str(), member.member_type),
        (CLIENT_ID, if version == 0 { -1 } else { 1 })
    );
    assert_eq!(member.assignment, member.target_assignment);
    assert_eq!(only(member.assignment.topic_partitions).topic_name, topic.name);
}

pub(super) fn share_group_heartbeat_assigns(client: &mut Client, version: i16) {
    let mut member = ShareConsumer::new(Node::shared(), &client.new_group(), &client.new_topic(1, &[]));
    member.wait_for_partitions(1);

    let repeated = client.call_at(version, &member.heartbeat);

    assert_eq!(only(repeated.assignment.unwrap().topic_partitions).partitions, [0]);
    let ahead = client.call_at(version, &member.heartbeat.with_member_epoch(repeated.member_epoch + 1));
    assert_eq!(outcome(ahead.error_code), Err(FencedMemberEpoch));
}

pub(super) fn share_group_describe_shows_the_members(client: &mut Client, version: i16) {
    let (group, topic) = (client.new_group(), client.new_topic(1, &[]));
    let request = ShareGroupDescribeRequest::default().with_group_ids(vec![group.clone()]);
    assert_eq!(outcome(only(client.call_at(version, &request).groups).error_code), Err(GroupIdNotFound));
    ShareConsumer::new(Node::shared(), &group, &topic).wait_for_partitions(1);

    let described = only(client.call_at(version, &request).groups);

    assert_eq!((described.group_state.as_str(), described.assignor_name.as_str()), ("Stable", "simple"));
    assert_eq!(only(only(described.members).assignment.topic_partitions).topic_name, topic.name);
}
