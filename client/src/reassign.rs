//! Moving partitions' replicas and leaders.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError::{ElectionNotNeeded, NoReassignmentInProgress};
use kafka_protocol::messages::alter_partition_reassignments_request::{
    ReassignablePartition, ReassignableTopic,
};
use kafka_protocol::messages::elect_leaders_request::TopicPartitions;
use kafka_protocol::messages::{
    AlterPartitionReassignmentsRequest, BrokerId, ElectLeadersRequest, ListPartitionReassignmentsRequest,
};
use serde::Serialize;

use crate::partition::{by_topic, indexes_by_topic};
use crate::{Client, Error, Result, TopicPartition};

/// With their replicas, well within what one request may change.
const PARTITIONS_AT_ONCE: usize = 1000;
const PREFERRED: i8 = 0;

/// A move that is under way.
#[derive(Clone, Debug, Serialize)]
pub struct Reassignment {
    pub adding: Vec<i32>,
    pub removing: Vec<i32>,
}

impl Client {
    pub async fn reassignments(&self) -> Result<BTreeMap<TopicPartition, Reassignment>> {
        let request = ListPartitionReassignmentsRequest::default()
            .with_timeout_ms(self.broker_timeout_ms())
            .with_topics(None);
        let list = || async {
            let response = self.send_any(&request).await?;
            Error::check(response.error_code, response.error_message.as_ref(), "the list of reassignments")?;
            Ok(response.topics)
        };
        let ids = |brokers: &[BrokerId]| brokers.iter().map(|id| id.0).collect();
        let mut listed = BTreeMap::new();
        for topic in self.retrying(list).await? {
            listed.extend(topic.partitions.iter().map(|it| {
                let moving =
                    Reassignment { adding: ids(&it.adding_replicas), removing: ids(&it.removing_replicas) };
                (TopicPartition::new(topic.name.as_str(), it.partition_index), moving)
            }));
        }
        Ok(listed)
    }

    /// Begins to move each partition to its brokers. `None` cancels its move, if it has one.
    pub async fn reassign(&self, targets: &[(TopicPartition, Option<Vec<i32>>)]) -> Result<()> {
        for targets in targets.chunks(PARTITIONS_AT_ONCE) {
            let topics = by_topic(targets.iter().cloned()).into_iter().map(|(name, partitions)| {
                let partitions = partitions.into_iter().map(|(index, brokers)| {
                    ReassignablePartition::default()
                        .with_partition_index(index)
                        .with_replicas(brokers.map(|ids| ids.into_iter().map(BrokerId).collect()))
                });
                ReassignableTopic::default().with_name(name).with_partitions(partitions.collect())
            });
            let request = AlterPartitionReassignmentsRequest::default()
                .with_timeout_ms(self.broker_timeout_ms())
                .with_topics(topics.collect());
            self.retrying(|| self.try_to_reassign(&request)).await?;
        }
        Ok(())
    }

    async fn try_to_reassign(&self, request: &AlterPartitionReassignmentsRequest) -> Result<()> {
        let response = self.send_any(request).await?;
        Error::check(response.error_code, response.error_message.as_ref(), "reassigning partitions")?;
        for topic in &response.responses {
            for it in topic.partitions.iter().filter(|it| it.error_code != NoReassignmentInProgress.code()) {
                let id = TopicPartition::new(topic.name.as_str(), it.partition_index);
                id.check(it.error_code, it.error_message.as_ref())?;
            }
        }
        Ok(())
    }

    /// Has the first replica of each partition lead it.
    pub async fn elect_preferred_leaders(&self, partitions: &[TopicPartition]) -> Result<()> {
        for partitions in partitions.chunks(PARTITIONS_AT_ONCE) {
            let topics = indexes_by_topic(partitions.iter().cloned())
                .map(|(name, indexes)| TopicPartitions::default().with_topic(name).with_partitions(indexes));
            let request = ElectLeadersRequest::default()
                .with_timeout_ms(self.broker_timeout_ms())
                .with_election_type(PREFERRED)
                .with_topic_partitions(Some(topics.collect()));
            self.retrying(|| self.try_to_elect(&request)).await?;
        }
        Ok(())
    }

    async fn try_to_elect(&self, request: &ElectLeadersRequest) -> Result<()> {
        let response = self.send_any(request).await?;
        Error::check(response.error_code, None, "electing leaders")?;
        for topic in &response.replica_election_results {
            for it in topic.partition_result.iter().filter(|it| it.error_code != ElectionNotNeeded.code()) {
                let id = TopicPartition::new(topic.topic.as_str(), it.partition_id);
                id.check(it.error_code, it.error_message.as_ref())?;
            }
        }
        Ok(())
    }
}
