//! A share consumer of one partition, and an operator's requests about its group.

use bytes::{Buf, Bytes};
use kafka_protocol::messages::share_fetch_response::PartitionData;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Encodable, Request, StrBytes};

use super::*;
use crate::fixture::{Node, wait_for, wait_until};

pub(crate) const ACCEPT: i8 = 1;
pub(crate) const RELEASE: i8 = 2;
pub(crate) const REJECT: i8 = 3;
pub(crate) const RENEW: i8 = 4;

/// Offsets, each with its delivery count.
pub(crate) type Held = Vec<(i64, i16)>;

pub(crate) struct Worker {
    pub(crate) client: Client,
    /// That of the session's next request.
    pub(crate) epoch: i32,
    group: GroupId,
    id: StrBytes,
    partition: Partition,
}

impl Worker {
    /// The broker does not ask whether it is a member.
    pub(crate) fn new(node: &Node, group: &GroupId, partition: &Partition) -> Self {
        let id = text(&unique_name("worker"));
        Self { client: node.client(), epoch: 0, group: group.clone(), id, partition: partition.clone() }
    }

    /// The session's next request. It takes whole batches, and hardly waits.
    pub(crate) fn fetch_request(&mut self, max_records: i32, said: &[(i64, i8)]) -> ShareFetchRequest {
        use share_fetch_request::{AcknowledgementBatch, FetchPartition, FetchTopic};
        let batches = said.iter().map(|&(offset, verdict)| {
            AcknowledgementBatch::default()
                .with_first_offset(offset)
                .with_last_offset(offset)
                .with_acknowledge_types(vec![verdict])
        });
        let partition = FetchPartition::default()
            .with_partition_index(self.partition.index)
            .with_acknowledgement_batches(batches.collect());
        self.epoch += 1;
        ShareFetchRequest::default()
            .with_group_id(Some(self.group.clone()))
            .with_member_id(Some(self.id.clone()))
            .with_share_session_epoch(self.epoch - 1)
            .with_max_wait_ms(50)
            .with_min_bytes(1)
            .with_max_records(max_records)
            .with_batch_size(max_records)
            .with_topics(vec![
                FetchTopic::default().with_topic_id(self.partition.topic.id).with_partitions(vec![partition]),
            ])
    }

    pub(crate) fn acknowledge_request(&mut self, said: &[(i64, i8)]) -> ShareAcknowledgeRequest {
        use share_acknowledge_request::{AcknowledgePartition, AcknowledgeTopic, AcknowledgementBatch};
        let batches = said.iter().map(|&(offset, verdict)| {
            AcknowledgementBatch::default()
                .with_first_offset(offset)
                .with_last_offset(offset)
                .with_acknowledge_types(vec![verdict])
        });
        let partition = AcknowledgePartition::default()
            .with_partition_index(self.partition.index)
            .with_acknowledgement_batches(batches.collect());
        let topic = AcknowledgeTopic::default()
            .with_topic_id(self.partition.topic.id)
            .with_partitions(vec![partition]);
        self.epoch += 1;
        ShareAcknowledgeRequest::default()
            .with_group_id(Some(self.group.clone()))
            .with_member_id(Some(self.id.clone()))
            .with_share_session_epoch(self.epoch - 1)
            .with_topics(vec![topic])
    }

    /// In version 2, which can keep to the count exactly.
    pub(crate) fn try_take(&mut self, count: i32) -> Outcome<Held> {
        const RECORD_LIMIT: u8 = 1;
        let request = self.fetch_request(count, &[]);
        let body = self.call_at_2(&request, 20, &[RECORD_LIMIT, false.into()]);
        decode::<ShareFetchResponse>(1, body).held()
    }

    /// Waits for at least one record.
    #[track_caller]
    pub(crate) fn take(&mut self, count: i32) -> Held {
        wait_for("records", || self.try_take(count).ok().filter(|held| !held.is_empty()))
    }

    pub(crate) fn say(&mut self, said: &[(i64, i8)]) -> Outcome {
        let request = self.acknowledge_request(said);
        acknowledged(self.client.call(&request))
    }

    /// Returns how many milliseconds the lock now lasts.
    pub(crate) fn renew(&mut self, offset: i64) -> Outcome<i32> {
        const AFTER_NULL_MESSAGE: usize = 7;
        let request = self.acknowledge_request(&[(offset, RENEW)]);
        let mut body = self.call_at_2(&request, 0, &[true.into()]);
        let (before, lock_millis) = (body.split_to(AFTER_NULL_MESSAGE), body.get_i32());
        acknowledged(decode(1, [before, body].concat().into())).map(|()| lock_millis)
    }

    /// The codec lacks version 2, which has more bytes at some distance from the session's epoch.
    fn call_at_2<R: Request + Encodable>(&mut self, request: &R, distance: usize, added: &[u8]) -> Bytes {
        let mut body = Vec::new();
        request.encode(&mut body, 1).unwrap();
        let position = 1 + self.group.len() + 1 + self.id.len() + 4 + distance;
        body.splice(position..position, added.iter().copied());
        self.client.call_with_body::<R>(2, &body).split_off(1)
    }
}

fn acknowledged(response: ShareAcknowledgeResponse) -> Outcome {
    outcome(response.error_code)?;
    outcome(only(only(response.responses).partitions).error_code)
}

pub(crate) trait Shared {
    /// An incremental answer leaves out a partition of which there is nothing to say.
    fn partition(&self) -> Outcome<PartitionData>;

    fn held(&self) -> Outcome<Held> {
        let partition = self.partition()?;
        outcome(partition.acknowledge_error_code)?;
        let ranges = partition.acquired_records.iter();
        Ok(ranges
            .flat_map(|it| (it.first_offset..=it.last_offset).map(|at| (at, it.delivery_count)))
            .collect())
    }
}

impl Shared for ShareFetchResponse {
    fn partition(&self) -> Outcome<PartitionData> {
        outcome(self.error_code)?;
        let partition =
            self.responses.iter().flat_map(|topic| &topic.partitions).next().cloned().unwrap_or_default();
        outcome(partition.error_code).map(|()| partition)
    }
}

pub(crate) fn reset_queue_request(
    group: &GroupId,
    partition: &Partition,
    start: i64,
) -> AlterShareGroupOffsetsRequest {
    use alter_share_group_offsets_request::*;
    let wanted = AlterShareGroupOffsetsRequestPartition::default()
        .with_partition_index(partition.index)
        .with_start_offset(start);
    let topic = AlterShareGroupOffsetsRequestTopic::default()
        .with_topic_name(partition.topic.name.clone())
        .with_partitions(vec![wanted]);
    AlterShareGroupOffsetsRequest::default().with_group_id(group.clone()).with_topics(vec![topic])
}

pub(crate) fn describe_queue_request(group: &GroupId) -> DescribeShareGroupOffsetsRequest {
    let asked = describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup::default();
    DescribeShareGroupOffsetsRequest::default()
        .with_groups(vec![asked.with_group_id(group.clone()).with_topics(None)])
}

pub(crate) fn forget_topic_request(group: &GroupId, topic: &Topic) -> DeleteShareGroupOffsetsRequest {
    let asked = delete_share_group_offsets_request::DeleteShareGroupOffsetsRequestTopic::default();
    DeleteShareGroupOffsetsRequest::default()
        .with_group_id(group.clone())
        .with_topics(vec![asked.with_topic_name(topic.name.clone())])
}

impl Client {
    /// A share group without members, at the start of a partition.
    pub(crate) fn new_queue(&mut self, partition: &Partition, settings: &[(&str, &str)]) -> GroupId {
        let group = self.new_group();
        self.set_up_queue(&group, settings).unwrap();
        wait_until("the share group", || self.reset_queue(&group, partition, 0).is_ok());
        group
    }

    pub(crate) fn set_up_queue(&mut self, group: &GroupId, settings: &[(&str, &str)]) -> Outcome {
        let changes: Vec<_> = settings.iter().map(|(name, value)| Change::Set(name, value)).collect();
        if changes.is_empty() { Ok(()) } else { self.alter(&Resource::group(group), &changes) }
    }

    pub(crate) fn reset_queue(&mut self, group: &GroupId, partition: &Partition, start: i64) -> Outcome {
        let response = self.call(&reset_queue_request(group, partition, start));
        outcome(response.error_code)?;
        outcome(only(only(response.responses).partitions).error_code)
    }

    pub(crate) fn forget_topic(&mut self, group: &GroupId, topic: &Topic) -> Outcome {
        let response = self.call(&forget_topic_request(group, topic));
        outcome(response.error_code)?;
        outcome(only(response.responses).error_code)
    }

    /// The start and the lag of a group that has at most one partition. The codec lacks version 1, which has the lag.
    pub(crate) fn standing(&mut self, group: &GroupId) -> Outcome<Option<(i64, i64)>> {
        const AFTER_LAG: usize = 4 + 1 + 4 + 1;
        let request = describe_queue_request(group);
        let described = only(self.call_at(0, &request).groups);
        outcome(described.error_code)?;
        if described.topics.is_empty() {
            return Ok(None);
        }
        let mut body = Vec::new();
        request.encode(&mut body, 0).unwrap();
        let mut response = self.call_with_body::<DescribeShareGroupOffsetsRequest>(1, &body);
        let mut fields = response.split_off(response.len().saturating_sub(AFTER_LAG + 20));
        let (start, _leader_epoch, lag) = (fields.get_i64(), fields.get_i32(), fields.get_i64());
        Ok(Some((start, lag)))
    }

    #[track_caller]
    pub(crate) fn wait_for_standing(&mut self, group: &GroupId, start: i64, lag: i64) {
        wait_until(&format!("a start of {start} and a lag of {lag}"), || {
            self.standing(group) == Ok(Some((start, lag)))
        });
    }
}
