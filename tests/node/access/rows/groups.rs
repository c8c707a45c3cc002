//! The rows for classic groups and offsets.

use super::*;

pub(super) fn groups() -> Vec<Row> {
    let find = |at: &Scene| FindCoordinatorRequest::default().with_coordinator_keys(vec![at.group.0.clone()]);
    let join = |at: &Scene| {
        let protocol = join_group_request::JoinGroupRequestProtocol::default().with_name(text("range"));
        JoinGroupRequest::default()
            .with_group_id(at.group.clone())
            .with_session_timeout_ms(TIMEOUT_MS)
            .with_protocol_type(text("consumer"))
            .with_protocols(vec![protocol])
    };
    let sync = |at: &Scene| SyncGroupRequest::default().with_group_id(at.group.clone());
    let leave = |at: &Scene| LeaveGroupRequest::default().with_group_id(at.group.clone());
    let describe = |at: &Scene| DescribeGroupsRequest::default().with_groups(vec![at.group.clone()]);
    let delete = |at: &Scene| DeleteGroupsRequest::default().with_groups_names(vec![at.group.clone()]);
    let is_listed = |it: ListGroupsResponse, at: &Scene| {
        unless_listed(it.groups.iter().any(|it| it.group_id == at.group))
    };
    vec![
        row(&[(Describe, Group)], find, |it, _| it.coordinators[0].error_code),
        row(&[(Read, Group)], join, |it, _| it.error_code).then(MemberIdRequired),
        row_at(4, &[(Read, Group)], sync, |it, _| it.error_code).then(UnknownMemberId),
        row(
            &[(Read, Group)],
            |at| HeartbeatRequest::default().with_group_id(at.group.clone()),
            |it, _| it.error_code,
        )
        .then(UnknownMemberId),
        row_at(2, &[(Read, Group)], leave, |it, _| it.error_code).then(UnknownMemberId),
        row(&[(Describe, Group)], describe, |it, _| it.groups[0].error_code),
        row(&[(Delete, Group)], delete, |it, _| it.results[0].error_code),
        row(&[(Describe, Group)], |_| ListGroupsRequest::default(), is_listed).denied_with(ResourceNotFound),
        row(&[(Describe, Cluster)], |_| ListGroupsRequest::default(), is_listed)
            .denied_with(ResourceNotFound),
    ]
}

pub(super) fn offsets() -> Vec<Row> {
    let fetch = |at: &Scene| {
        let topic =
            offset_fetch_request::OffsetFetchRequestTopic::default().with_name(at.topic().name.clone());
        let topics = vec![topic.with_partition_indexes(vec![0])];
        OffsetFetchRequest::default().with_group_id(at.group.clone()).with_topics(Some(topics))
    };
    let delete = |at: &Scene| {
        let topic =
            offset_delete_request::OffsetDeleteRequestTopic::default().with_name(at.topic().name.clone());
        let topics = vec![topic.with_partitions(vec![Default::default()])];
        OffsetDeleteRequest::default().with_group_id(at.group.clone()).with_topics(topics)
    };
    vec![
        row(
            &[(Read, Group), (Read, Topic)],
            |at| commit_request(&at.group, &at.partition, 0),
            |it, _| it.topics[0].partitions[0].error_code,
        ),
        row_at(1, &[(Describe, Group), (Describe, Topic)], fetch, |it, _| {
            it.topics[0].partitions[0].error_code
        }),
        row_at(7, &[(Describe, Group), (Describe, Topic)], fetch, |it, _| {
            it.topics.first().map_or(it.error_code, |it| it.partitions[0].error_code)
        }),
        row(&[(Delete, Group), (Read, Topic)], delete, |it, _| {
            it.topics.first().map_or(it.error_code, |it| it.partitions[0].error_code)
        }),
    ]
}
