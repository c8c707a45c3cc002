//! Exercises of the group coordinator's APIs.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::offset_fetch_request::{OffsetFetchRequestGroup, OffsetFetchRequestTopic};
use kafka_protocol::messages::*;

use crate::client::*;
use crate::fixture::{NODE_ID, Node};

fn new_member(client: &mut Client) -> Member {
    Member::new(Node::shared(), &client.new_group())
}

pub(super) fn find_coordinator_names_this_node(client: &mut Client, version: i16) {
    let key = client.new_group().0;
    let request = FindCoordinatorRequest::default();

    let found = if version < 4 {
        let found = client.call_at(version, &request.with_key(key));
        (found.error_code, found.node_id.0, found.port)
    } else {
        let found =
            only(client.call_at(version, &request.with_coordinator_keys(vec![key.clone()])).coordinators);
        assert_eq!(found.key, key);
        (found.error_code, found.node_id.0, found.port)
    };

    assert_eq!(found, (0, NODE_ID, Node::shared().address().port().into()));
}

pub(super) fn join_group_admits(client: &mut Client, version: i16) {
    let mut join = new_member(client).join;
    let refused = client.call_at(version, &join.clone().with_session_timeout_ms(1));
    assert_eq!(outcome(refused.error_code), Err(InvalidSessionTimeout));
    assert!(version >= 7 || refused.protocol_name.is_some(), "null is not allowed yet");
    if version >= 4 {
        let first = client.call_at(version, &join);
        assert_eq!(outcome(first.error_code), Err(MemberIdRequired));
        join.member_id = first.member_id;
    }

    let joined = client.call_at(version, &join);

    assert_eq!((outcome(joined.error_code), joined.generation_id), (Ok(()), 1));
    assert_eq!((joined.leader, joined.protocol_name.as_deref()), (joined.member_id, Some("range")));
    assert_eq!(only(joined.members).metadata, join.protocols[0].metadata);
}

pub(super) fn sync_group_assigns(client: &mut Client, version: i16) {
    let mut member = new_member(client);
    member.join().unwrap();
    let sync = member.sync_request(&[(member.id(), "everything")]);

    let refused = client.call_at(version, &sync.clone().with_generation_id(9));
    let synced = client.call_at(version, &sync);

    assert_eq!((outcome(refused.error_code), refused.assignment.len()), (Err(IllegalGeneration), 0));
    assert_eq!((outcome(synced.error_code), synced.assignment), (Ok(()), "everything".into()));
}

pub(super) fn heartbeat_checks_the_generation(client: &mut Client, version: i16) {
    let heartbeat = new_member(client).alone().heartbeat_request();

    assert_eq!(outcome(client.call_at(version, &heartbeat).error_code), Ok(()));
    assert_eq!(
        outcome(client.call_at(version, &heartbeat.with_generation_id(9)).error_code),
        Err(IllegalGeneration)
    );
}

pub(super) fn leave_group_removes(client: &mut Client, version: i16) {
    let member = new_member(client).alone();
    let mut request = member.leave_request();
    if version < 3 {
        request = request.with_member_id(member.id()).with_members(vec![]);
    }
    let mut leave = || {
        let response = client.call_at(version, &request);
        outcome(if version < 3 { response.error_code } else { only(response.members).error_code })
    };

    assert_eq!(leave(), Ok(()));
    assert_eq!(leave(), Err(UnknownMemberId));
}

pub(super) fn describe_groups_shows_the_members(client: &mut Client, version: i16) {
    let member = new_member(client).with_instance_id("pod-1").alone();
    let groups = vec![member.join.group_id.clone(), client.new_group()];

    let response = client.call_at(version, &DescribeGroupsRequest::default().with_groups(groups));

    let group = only(response.groups.iter().filter(|group| group.group_id == member.join.group_id));
    assert_eq!((response.groups.len(), group.group_state.as_str()), (2, "Stable"));
    assert_eq!(only(&group.members).member_id, member.id());
}

pub(super) fn list_groups_lists(client: &mut Client, version: i16) {
    let group = new_member(client).alone().join.group_id;

    let groups = client.call_at(version, &ListGroupsRequest::default()).groups;

    assert_eq!(
        only(groups.iter().filter(|listed| listed.group_id == group)).protocol_type.as_str(),
        "consumer"
    );
}

pub(super) fn delete_groups_deletes(client: &mut Client, version: i16) {
    let mut member = new_member(client).alone();
    member.leave().unwrap();
    let request = DeleteGroupsRequest::default().with_groups_names(vec![member.join.group_id]);
    let mut delete = || outcome(only(client.call_at(version, &request).results).error_code);

    assert_eq!(delete(), Ok(()));
    assert_eq!(delete(), Err(GroupIdNotFound));
}

pub(super) fn offset_commit_commits(client: &mut Client, version: i16) {
    let (group, partition) = (client.new_group(), client.new_partition(&[]));
    let mut commit = |partition| {
        let response = client.call_at(version, &commit_request(&group, partition, 7));
        outcome(only(only(response.topics).partitions).error_code)
    };

    assert_eq!(commit(&partition), Ok(()));
    assert_eq!(commit(&partition.topic.partition(1)), Err(UnknownTopicOrPartition));

    assert_eq!(client.committed_offset(&group, &partition), 7);
}

pub(super) fn offset_fetch_finds_the_commit(client: &mut Client, version: i16) {
    let (group, partition) = (client.new_group(), client.new_partition(&[]));
    let mut commit = commit_request(&group, &partition, 7);
    commit.topics[0].partitions[0].committed_leader_epoch = 0;
    client.send_commit(&commit).unwrap();
    let request = OffsetFetchRequest::default();

    if version >= 8 {
        let all = OffsetFetchRequestGroup::default().with_group_id(group).with_topics(None);
        let found = only(client.call_at(version, &request.with_groups(vec![all])).groups);
        return assert_eq!(only(only(found.topics).partitions).committed_offset, 7);
    }
    let named =
        OffsetFetchRequestTopic::default().with_name(partition.topic.name).with_partition_indexes(vec![0, 1]);
    let mut offsets = |topics| -> Vec<_> {
        let response =
            client.call_at(version, &request.clone().with_group_id(group.clone()).with_topics(topics));
        only(response.topics).partitions.iter().map(|found| found.committed_offset).collect()
    };
    assert_eq!(offsets(Some(vec![named])), [7, -1]);
    assert!(version < 2 || offsets(None) == [7]);
}

pub(super) fn offset_delete_deletes(client: &mut Client, version: i16) {
    assert_eq!(version, 0, "the client speaks only the newest version");
    let (group, partition) = (client.new_group(), client.new_partition(&[]));
    client.commit(&group, &partition, 7).unwrap();

    assert_eq!(client.delete_offset(&group, &partition), Ok(()));

    assert_eq!(client.committed_offset(&group, &partition), -1);
}
