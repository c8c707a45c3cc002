//! The rows for the groups that the broker assigns: consumer groups and share groups.

use super::*;

const MEMBER: &str = "AAAAAAAAAAAAAAAAAAAAew";

fn join_consumers(at: &Scene) -> ConsumerGroupHeartbeatRequest {
    ConsumerGroupHeartbeatRequest::default()
        .with_group_id(text(&at.unused))
        .with_member_id(text(MEMBER))
        .with_rebalance_timeout_ms(TIMEOUT_MS)
        .with_subscribed_topic_names(Some(vec![at.topic().name.clone()]))
        .with_topic_partitions(Some(Vec::new()))
}

fn assign_consumer(admin: &mut Client, at: &mut Scene) {
    wait_until("an assignment", || {
        admin.call(&join_consumers(at)).assignment.is_some_and(|it| !it.topic_partitions.is_empty())
    });
}

pub(super) fn consumer_groups() -> Vec<Row> {
    let describe =
        |at: &Scene| ConsumerGroupDescribeRequest::default().with_group_ids(vec![text(&at.unused)]);
    vec![
        row(&[(Read, UnusedGroup), (Describe, Topic)], join_consumers, |it, _| it.error_code),
        row(&[(Describe, UnusedGroup), (Describe, Topic)], describe, |it, _| it.groups[0].error_code)
            .after(assign_consumer),
    ]
}

fn join_sharers(at: &Scene) -> ShareGroupHeartbeatRequest {
    ShareGroupHeartbeatRequest::default()
        .with_group_id(text(&at.unused))
        .with_member_id(text(MEMBER))
        .with_subscribed_topic_names(Some(vec![at.topic().name.clone()]))
}

fn assign_sharer(admin: &mut Client, at: &mut Scene) {
    wait_until("an assignment", || {
        admin.call(&join_sharers(at)).assignment.is_some_and(|it| !it.topic_partitions.is_empty())
    });
}

pub(super) fn share_groups() -> Vec<Row> {
    let describe = |at: &Scene| ShareGroupDescribeRequest::default().with_group_ids(vec![text(&at.unused)]);
    vec![
        row(&[(Read, UnusedGroup), (Describe, Topic)], join_sharers, |it, _| it.error_code),
        row(&[(Describe, UnusedGroup), (Describe, Topic)], describe, |it, _| it.groups[0].error_code)
            .after(assign_sharer),
    ]
}

fn reset(at: &Scene) -> AlterShareGroupOffsetsRequest {
    let topic = alter_share_group_offsets_request::AlterShareGroupOffsetsRequestTopic::default()
        .with_topic_name(at.topic().name.clone())
        .with_partitions(vec![Default::default()]);
    AlterShareGroupOffsetsRequest::default().with_group_id(text(&at.unused)).with_topics(vec![topic])
}

fn was_reset(response: AlterShareGroupOffsetsResponse, _: &Scene) -> i16 {
    response.responses.first().map_or(response.error_code, |it| it.partitions[0].error_code)
}

/// Makes an empty share group that has an offset in the scene's partition.
fn start_sharing(admin: &mut Client, at: &mut Scene) {
    wait_until("a share group", || was_reset(admin.call(&reset(at)), at) == 0);
}

pub(super) fn share_records() -> Vec<Row> {
    let fetch = |at: &Scene| {
        let topic = share_fetch_request::FetchTopic::default().with_topic_id(at.topic().id);
        ShareFetchRequest::default()
            .with_group_id(Some(text(&at.unused)))
            .with_member_id(Some(text(&unique_name("member"))))
            .with_max_records(1)
            .with_batch_size(1)
            .with_topics(vec![topic.with_partitions(vec![Default::default()])])
    };
    let acknowledge = |at: &Scene| {
        let request = ShareAcknowledgeRequest::default().with_group_id(Some(text(&at.unused)));
        request.with_member_id(Some(text(MEMBER))).with_share_session_epoch(1)
    };
    let describe = |at: &Scene| {
        use describe_share_group_offsets_request::*;
        let topic = DescribeShareGroupOffsetsRequestTopic::default().with_topic_name(at.topic().name.clone());
        let group = DescribeShareGroupOffsetsRequestGroup::default().with_group_id(text(&at.unused));
        DescribeShareGroupOffsetsRequest::default()
            .with_groups(vec![group.with_topics(Some(vec![topic.with_partitions(vec![0])]))])
    };
    let described = |it: DescribeShareGroupOffsetsResponse, _: &Scene| {
        it.groups[0].topics.first().map_or(it.groups[0].error_code, |it| it.partitions[0].error_code)
    };
    let delete = |at: &Scene| {
        let topic = delete_share_group_offsets_request::DeleteShareGroupOffsetsRequestTopic::default();
        let topics = vec![topic.with_topic_name(at.topic().name.clone())];
        DeleteShareGroupOffsetsRequest::default().with_group_id(text(&at.unused)).with_topics(topics)
    };
    vec![
        row(&[(Read, UnusedGroup), (Read, Topic)], fetch, |it, _| {
            it.responses.first().map_or(it.error_code, |it| it.partitions[0].error_code)
        })
        .after(start_sharing),
        row(&[(Read, UnusedGroup)], acknowledge, |it, _| it.error_code).then(ShareSessionNotFound),
        row(&[(Describe, UnusedGroup), (Describe, Topic)], describe, described).after(start_sharing),
        row(&[(Read, UnusedGroup), (Read, Topic)], reset, was_reset),
        row(&[(Delete, UnusedGroup), (Read, Topic)], delete, |it, _| {
            it.responses.first().map_or(it.error_code, |it| it.error_code)
        })
        .after(start_sharing),
    ]
}
