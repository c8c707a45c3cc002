//! Committing, fetching, deleting and expiring a group's offsets.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::offset_fetch_request::{OffsetFetchRequestGroup, OffsetFetchRequestTopics};
use kafka_protocol::messages::{GroupId, OffsetFetchRequest};

use crate::client::*;
use crate::fixture::{Node, skip_on_kafka, wait_until};

const NO_OFFSET: i64 = -1;

/// A connection to the shared node, with a new group and a new partition.
fn group_and_partition() -> (Client, GroupId, Partition) {
    let mut client = Node::shared().client();
    let (group, partition) = (client.new_group(), client.new_partition(&[]));
    (client, group, partition)
}

/// Versions 2 to 4 let a client choose how long its offset is kept.
fn commit_for_a_moment(client: &mut Client, group: &GroupId, partition: &Partition) {
    let response = client.call_at(4, &commit_request(group, partition, 1).with_retention_time_ms(1));
    outcome(only(only(response.topics).partitions).error_code).unwrap();
}

#[test]
fn no_offset_is_minus_one_with_empty_metadata() {
    let (mut client, group, partition) = group_and_partition();

    for partition in [partition, Topic::missing().partition(0)] {
        let none = client.committed(&group, &partition);
        assert_eq!((none.committed_offset, none.committed_leader_epoch), (NO_OFFSET, -1));
        assert_eq!(none.metadata.as_deref(), Some(""));
    }
}

#[test]
fn a_group_without_members_keeps_the_latest_commit_with_its_epoch_and_metadata() {
    let (mut client, group, partition) = group_and_partition();
    client.commit(&group, &partition, 9).unwrap();
    let mut rewind = commit_request(&group, &partition, 4);
    rewind.topics[0].partitions[0].committed_leader_epoch = 0;
    rewind.topics[0].partitions[0].committed_metadata = Some(text("\u{e9}tat"));

    assert_eq!(client.send_commit(&rewind), Ok(()));

    let found = client.committed(&group, &partition);
    assert_eq!((found.committed_offset, found.committed_leader_epoch), (4, 0));
    assert_eq!(found.metadata.as_deref(), Some("\u{e9}tat"));
    assert_eq!(client.group_state(&group), "Empty");
}

#[test]
fn null_metadata_reads_back_as_empty_and_long_metadata_is_refused() {
    let (mut client, group, partition) = group_and_partition();
    let mut commit_with = |metadata: Option<&str>| {
        let mut request = commit_request(&group, &partition, 1);
        request.topics[0].partitions[0].committed_metadata = metadata.map(text);
        client.send_commit(&request)
    };

    assert_eq!(commit_with(Some(&"x".repeat(4096))), Ok(()));
    assert_eq!(commit_with(None), Ok(()));
    assert_eq!(commit_with(Some(&"x".repeat(4097))), Err(OffsetMetadataTooLarge));

    assert_eq!(client.committed(&group, &partition).metadata.as_deref(), Some(""));
}

#[test]
fn a_commit_for_an_unknown_topic_or_partition_is_refused() {
    let (mut client, group, partition) = group_and_partition();

    assert_eq!(client.commit(&group, &partition.topic.partition(1), 1), Err(UnknownTopicOrPartition));
    assert_eq!(client.commit(&group, &Topic::missing().partition(0), 1), Err(UnknownTopicOrPartition));
}

#[test]
fn null_topics_fetches_all_of_a_groups_offsets() {
    let (mut client, group, first) = group_and_partition();
    let second = client.new_topic(2, &[]).partition(1);
    client.commit(&group, &first, 1).unwrap();
    client.commit(&group, &second, 2).unwrap();

    assert_eq!(client.all_committed(&group), Ok(vec![(first.to_string(), 1), (second.to_string(), 2)]));
}

#[test]
fn one_request_fetches_the_offsets_of_many_groups() {
    let (mut client, _, partition) = group_and_partition();
    let groups: Vec<_> = (0..6).map(|_| client.new_group()).collect();
    for (offset, group) in (0..).zip(&groups) {
        client.commit(group, &partition, offset).unwrap();
    }
    let wanted = groups
        .iter()
        .map(|group| OffsetFetchRequestGroup::default().with_group_id(group.clone()).with_topics(None));

    let answers = client.call(&OffsetFetchRequest::default().with_groups(wanted.collect())).groups;

    for (offset, group) in (0..).zip(&groups) {
        let answer = only(answers.iter().filter(|answer| answer.group_id == *group));
        assert_eq!(only(&only(&answer.topics).partitions).committed_offset, offset);
    }
}

#[test]
fn an_offset_that_is_asked_for_many_times_is_sent_once() {
    skip_on_kafka!("Better: Kafka repeats it, metadata and all");
    let (mut client, group, partition) = group_and_partition();
    client.commit(&group, &partition, 7).unwrap();
    let topic = OffsetFetchRequestTopics::default()
        .with_name(partition.topic.name.clone())
        .with_partition_indexes(vec![partition.index; 1000]);
    let wanted = OffsetFetchRequestGroup::default().with_group_id(group).with_topics(Some(vec![topic; 2]));

    let group = only(client.call(&OffsetFetchRequest::default().with_groups(vec![wanted])).groups);

    assert_eq!(only(group.topics.into_iter().flat_map(|topic| topic.partitions)).committed_offset, 7);
}

#[test]
fn only_members_commit_for_a_group_that_has_some() {
    let (mut outsider, group, partition) = group_and_partition();
    let mut member = Member::new(Node::shared(), &group).alone();

    assert_eq!(member.commit(&partition, 1), Ok(()));
    assert_eq!(outsider.commit(&group, &partition, 2), Err(UnknownMemberId));
    assert_eq!(outsider.committed_offset(&group, &partition), 1);
}

#[test]
fn a_member_may_commit_before_it_rejoins_but_not_before_it_has_its_assignment() {
    let (_, group, partition) = group_and_partition();
    let (mut member, mut newcomer) =
        (Member::new(Node::shared(), &group).alone(), Member::new(Node::shared(), &group));
    let _joining = newcomer.begin_join();
    member.wait_for_rebalance();

    assert_eq!(member.commit(&partition, 1), Ok(()));
    member.join().unwrap();
    assert_eq!(member.commit(&partition, 2), Err(RebalanceInProgress));
}

#[test]
fn an_offset_can_be_deleted_unless_the_group_subscribes_to_its_topic() {
    let (mut admin, group, subscribed) = group_and_partition();
    let abandoned = admin.new_partition(&[]);
    assert_eq!(admin.delete_offset(&group, &abandoned), Err(GroupIdNotFound));
    let mut member =
        Member::new(Node::shared(), &group).supporting(&["range"], &subscription(&subscribed.topic)).alone();
    member.commit(&subscribed, 1).unwrap();
    member.commit(&abandoned, 2).unwrap();

    assert_eq!(admin.delete_offset(&group, &subscribed), Err(GroupSubscribedToTopic));
    assert_eq!(admin.delete_offset(&group, &abandoned), Ok(()));

    assert_eq!(admin.all_committed(&group), Ok(vec![(subscribed.to_string(), 1)]));
}

#[test]
fn deleting_a_topic_deletes_its_offsets() {
    let (mut client, group, kept) = group_and_partition();
    let doomed = client.new_partition(&[]);
    client.commit(&group, &kept, 1).unwrap();
    client.commit(&group, &doomed, 2).unwrap();

    client.delete_topic(&doomed.topic).unwrap();

    wait_until("the offset to go", || client.all_committed(&group) == Ok(vec![(kept.to_string(), 1)]));
}

#[test]
fn a_commit_is_a_record_in_kafkas_format_in_the_partition_that_kafka_would_choose() {
    let (mut client, _, partition) = group_and_partition();
    // Java's hash of this id is 92,668,751, and the topic has three partitions.
    let (group, index) = (text("admin"), 92_668_751 % 3);
    client.wait_for_coordinator(&group);

    client.commit(&group, &partition, 7).unwrap();

    let id = client.describe_topic("__consumer_offsets").unwrap().topic_id;
    let records = client.read_records(&Topic { name: text("__consumer_offsets"), id }.partition(index));
    let key = Body::new().i16(1).string(&group).string(&partition.topic.name).i32(partition.index);
    let record = only(records.into_iter().filter(|record| record.key.as_deref() == Some(&*key)));
    assert_eq!(record.value.unwrap()[2..10], 7_i64.to_be_bytes());
}

#[test]
fn commits_deletions_and_expiry_all_survive_a_stop_and_a_kill() {
    let mut node = Node::running(&[("offsets.retention.check.interval.ms", "100")]);

    for come_back in [Node::restart, Node::kill_and_restart] {
        let mut client = node.client();
        let (group, deleted_group) = (client.new_group(), client.new_group());
        let [kept, deleted, expired] = [(); 3].map(|()| client.new_partition(&[]));
        client.commit(&group, &kept, 1).unwrap();
        commit_for_a_moment(&mut client, &group, &expired);
        wait_until("the offset to expire", || client.committed_offset(&group, &expired) == NO_OFFSET);
        client.commit(&group, &deleted, 1).unwrap();
        client.delete_offset(&group, &deleted).unwrap();
        client.commit(&deleted_group, &kept, 1).unwrap();
        client.delete_group(&deleted_group).unwrap();
        client.commit(&group, &kept, 2).unwrap();

        come_back(&mut node);

        let mut client = node.client();
        client.wait_for_coordinator(&group);
        client.wait_for_coordinator(&deleted_group);
        assert_eq!(client.all_committed(&group), Ok(vec![(kept.to_string(), 2)]));
        assert_eq!(client.describe_group(&deleted_group), Err(GroupIdNotFound));
    }
}

#[test]
#[ignore = "takes over a minute, the shortest retention that can be set"]
fn an_empty_group_expires_with_its_offsets_and_a_subscribed_one_does_not() {
    let node =
        Node::running(&[("offsets.retention.minutes", "1"), ("offsets.retention.check.interval.ms", "100")]);
    let mut client = node.client();
    let (active, abandoned, partition) = (client.new_group(), client.new_group(), client.new_partition(&[]));
    let subscriber =
        |group| Member::new(&node, group).supporting(&["range"], &subscription(&partition.topic)).alone();
    subscriber(&active).commit(&partition, 1).unwrap();
    let mut leaver = subscriber(&abandoned);
    leaver.commit(&partition, 2).unwrap();

    leaver.leave().unwrap();

    wait_until("the group to expire", || client.describe_group(&abandoned) == Err(GroupIdNotFound));
    assert_eq!(client.committed_offset(&abandoned, &partition), NO_OFFSET);
    assert_eq!(client.committed_offset(&active, &partition), 1);
}
