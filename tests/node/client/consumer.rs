//! A member of a consumer group or of a share group, on a connection of its own, one heartbeat at a time.

use kafka_protocol::messages::consumer_group_heartbeat_request::TopicPartitions;
use kafka_protocol::messages::{
    ConsumerGroupDescribeRequest, ConsumerGroupHeartbeatRequest, ConsumerGroupHeartbeatResponse, GroupId,
    ListGroupsRequest, ShareGroupHeartbeatRequest, consumer_group_describe_response,
};
use uuid::Uuid;

use super::{
    Client, FOREVER_MS, Outcome, Partition, Topic, commit_request, only, outcome, text, unique_name,
};
use crate::fixture::{Node, wait_until};

pub(crate) struct Consumer {
    pub(crate) client: Client,
    /// Its next heartbeat, which names everything. It gives up at once what it is no longer assigned.
    pub(crate) heartbeat: ConsumerGroupHeartbeatRequest,
}

pub(crate) struct ShareConsumer {
    pub(crate) client: Client,
    pub(crate) heartbeat: ShareGroupHeartbeatRequest,
    /// Of its one topic, sorted.
    pub(crate) assigned: Vec<i32>,
}

impl Consumer {
    /// One that has not joined yet.
    pub(crate) fn new(node: &Node, group: &GroupId, topic: &Topic) -> Self {
        let heartbeat = ConsumerGroupHeartbeatRequest::default()
            .with_group_id(group.clone())
            .with_member_id(text(&unique_name("member")))
            .with_rebalance_timeout_ms(FOREVER_MS)
            .with_subscribed_topic_names(Some(vec![topic.name.clone()]))
            .with_topic_partitions(Some(Vec::new()));
        Self { client: node.client(), heartbeat }
    }

    pub(crate) fn with_instance_id(mut self, instance_id: &str) -> Self {
        self.heartbeat.instance_id = Some(text(instance_id));
        self
    }

    pub(crate) fn with_pattern(mut self, pattern: &str) -> Self {
        self.heartbeat.subscribed_topic_names = None;
        self.heartbeat.subscribed_topic_regex = Some(text(pattern));
        self
    }

    pub(crate) fn beat(&mut self) -> Outcome<ConsumerGroupHeartbeatResponse> {
        let response = self.client.call(&self.heartbeat);
        outcome(response.error_code)?;
        self.heartbeat.member_epoch = response.member_epoch;
        if let Some(assignment) = &response.assignment {
            let owned = assignment.topic_partitions.iter().map(|topic| {
                TopicPartitions::default()
                    .with_topic_id(topic.topic_id)
                    .with_partitions(topic.partitions.clone())
            });
            self.heartbeat.topic_partitions = Some(owned.collect());
        }
        Ok(response)
    }

    /// Topic ids and indexes, sorted.
    pub(crate) fn owned(&self) -> Vec<(Uuid, i32)> {
        let topics = self.heartbeat.topic_partitions.iter().flatten();
        let mut owned: Vec<_> =
            topics.flat_map(|it| it.partitions.iter().map(|&index| (it.topic_id, index))).collect();
        owned.sort();
        owned
    }

    #[track_caller]
    pub(crate) fn wait_to_own(&mut self, count: usize) {
        wait_until("the consumer's partitions", || self.beat().map(|_| self.owned().len() == count).unwrap());
    }

    pub(crate) fn commit(&mut self, partition: &Partition, offset: i64) -> Outcome {
        let request = commit_request(&self.heartbeat.group_id, partition, offset)
            .with_generation_id_or_member_epoch(self.heartbeat.member_epoch)
            .with_member_id(self.heartbeat.member_id.clone());
        self.client.send_commit(&request)
    }

    /// A static member says that it will be back.
    pub(crate) fn leave(&mut self) -> Outcome {
        let epoch = if self.heartbeat.instance_id.is_some() { -2 } else { -1 };
        outcome(self.client.call(&self.heartbeat.clone().with_member_epoch(epoch)).error_code)
    }
}

impl ShareConsumer {
    /// One that has not joined yet.
    pub(crate) fn new(node: &Node, group: &GroupId, topic: &Topic) -> Self {
        let heartbeat = ShareGroupHeartbeatRequest::default()
            .with_group_id(group.clone())
            .with_member_id(text(&unique_name("member")))
            .with_subscribed_topic_names(Some(vec![topic.name.clone()]));
        Self { client: node.client(), heartbeat, assigned: Vec::new() }
    }

    pub(crate) fn beat(&mut self) -> Outcome {
        let response = self.client.call(&self.heartbeat);
        outcome(response.error_code)?;
        self.heartbeat.member_epoch = response.member_epoch;
        if let Some(assignment) = response.assignment {
            self.assigned =
                assignment.topic_partitions.into_iter().flat_map(|topic| topic.partitions).collect();
            self.assigned.sort_unstable();
        }
        Ok(())
    }

    #[track_caller]
    pub(crate) fn wait_for_partitions(&mut self, count: usize) {
        wait_until("the share consumer's partitions", || {
            self.beat().map(|()| self.assigned.len() == count).unwrap()
        });
    }

    pub(crate) fn leave(&mut self) -> Outcome {
        outcome(self.client.call(&self.heartbeat.clone().with_member_epoch(-1)).error_code)
    }
}

impl Client {
    pub(crate) fn describe_consumer_group(
        &mut self,
        group: &GroupId,
    ) -> Outcome<consumer_group_describe_response::DescribedGroup> {
        let request = ConsumerGroupDescribeRequest::default().with_group_ids(vec![group.clone()]);
        let described = only(self.call(&request).groups);
        outcome(described.error_code).map(|()| described)
    }

    /// Its type and its state, as ListGroups has them.
    #[track_caller]
    pub(crate) fn listed_group(&mut self, group: &GroupId) -> String {
        let groups = self.call(&ListGroupsRequest::default()).groups;
        let listed = only(groups.into_iter().filter(|listed| listed.group_id == *group));
        format!("{} {}", listed.group_type, listed.group_state)
    }
}
