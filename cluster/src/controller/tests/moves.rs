//! What brokers and operators do to a story's one partition, `t-0`.

use kafka_protocol::messages::alter_partition_reassignments_request::{
    ReassignablePartition, ReassignableTopic,
};
use kafka_protocol::messages::create_topics_request::CreatableReplicaAssignment;
use kafka_protocol::messages::elect_leaders_request::TopicPartitions;
use kafka_protocol::messages::{AlterPartitionReassignmentsRequest, BrokerId, ElectLeadersRequest};
use ottla_protocol::NodeId;

use super::story::Story;
use crate::commands::*;
use crate::fixture::{create, registration, topic_name, topic_with};
use crate::image::Partition;

pub(super) const PREFERRED: i8 = 0;
pub(super) const UNCLEAN: i8 = 1;

impl Story {
    pub(super) fn with_partition(mut self, replicas: &[i32], min_in_sync: usize) -> Self {
        let assignment = CreatableReplicaAssignment::default().with_broker_ids(broker_ids(replicas));
        let topic = topic_with("t", &[("min.insync.replicas", Some(&min_in_sync.to_string()))]);
        self.ask("create", create([topic.with_assignments(vec![assignment])]));
        self
    }

    pub(super) fn partition(&self) -> &Partition {
        &self.image.topic("t").unwrap().partitions[0]
    }

    /// From the leader, on the current state.
    pub(super) fn proposal(&self, in_sync: &[i32]) -> ChangeInSync {
        let Partition { leader, leader_epoch, partition_epoch, .. } = *self.partition();
        let broker = leader.unwrap().0;
        let in_sync =
            in_sync.iter().map(|&node| InSyncReplica { node, broker_epoch: self.epoch(node) }).collect();
        let change = InSyncChange {
            topic: self.topic_id(),
            index: 0,
            leader_epoch: leader_epoch.0,
            partition_epoch,
            in_sync,
        };
        ChangeInSync { broker, broker_epoch: self.epoch(broker), changes: vec![change] }
    }

    pub(super) fn log_end(&self, broker: i32, last_epoch: i32, end_offset: i64) -> ReportLogEnds {
        let partition_epoch = self.partition().partition_epoch;
        let end = LogEnd {
            topic: self.topic_id(),
            index: 0,
            partition_epoch,
            last_epoch,
            end_offset,
            ..LogEnd::default()
        };
        ReportLogEnds { broker, broker_epoch: self.epoch(broker), ends: vec![end] }
    }

    pub(super) fn failed_disk(&self, broker: i32) -> ReportOfflineReplicas {
        let partitions = vec![Replica { topic: self.topic_id(), index: 0 }];
        ReportOfflineReplicas { broker, broker_epoch: self.epoch(broker), partitions }
    }

    pub(super) fn damage(&self, broker: i32) -> ReportDamagedReplicas {
        let partitions = vec![Replica { topic: self.topic_id(), index: 0 }];
        ReportDamagedReplicas { broker, broker_epoch: self.epoch(broker), partitions }
    }

    /// A new process, after one that left no marker of a clean stop.
    pub(super) fn after_crash(&self, broker: i32) -> Register {
        registration(broker, u128::from(self.image.index()) + 1)
    }

    pub(super) fn after_clean_stop(&self, broker: i32) -> Register {
        Register { clean_stop_epoch: Some(self.epoch(broker)), ..self.after_crash(broker) }
    }

    pub(super) fn stop(&mut self, broker: i32) {
        self.ask(&format!("broker {broker} stops"), self.heartbeat(broker, Stage::Stopped));
    }

    /// Registers a process and lets it catch up.
    pub(super) fn start(&mut self, caption: &str, registration: Register) {
        self.scene(caption, |story| {
            let broker = registration.broker;
            assert_eq!(outcome(story.quietly(registration).error_code), Ok(()));
            story.quietly(story.heartbeat(broker, Stage::Serving));
        });
    }

    pub(super) fn is_fenced(&self, broker: i32) -> bool {
        self.image.broker(NodeId(broker)).unwrap().fenced
    }

    fn topic_id(&self) -> Id {
        self.image.topic("t").unwrap().id.into()
    }
}

pub(super) fn election(kind: i8) -> ElectLeadersRequest {
    let wanted = TopicPartitions::default().with_topic(topic_name("t")).with_partitions(vec![0]);
    ElectLeadersRequest::default().with_election_type(kind).with_topic_partitions(Some(vec![wanted]))
}

pub(super) fn reassignment(target: &[i32]) -> AlterPartitionReassignmentsRequest {
    reassign(Some(broker_ids(target)))
}

pub(super) fn cancellation() -> AlterPartitionReassignmentsRequest {
    reassign(None)
}

fn reassign(replicas: Option<Vec<BrokerId>>) -> AlterPartitionReassignmentsRequest {
    let partitions = vec![ReassignablePartition::default().with_replicas(replicas)];
    let topic = ReassignableTopic::default().with_name(topic_name("t")).with_partitions(partitions);
    AlterPartitionReassignmentsRequest::default().with_topics(vec![topic])
}

fn broker_ids(ids: &[i32]) -> Vec<BrokerId> {
    ids.iter().copied().map(BrokerId).collect()
}
