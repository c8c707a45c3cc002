//! ElectLeaders, and the return of preferred leaders when nobody asks.

use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::elect_leaders_request::TopicPartitions;
use kafka_protocol::messages::elect_leaders_response::{PartitionResult, ReplicaElectionResult};
use kafka_protocol::messages::{ElectLeadersRequest, ElectLeadersResponse, TopicName};

use super::Controller;
use super::changes::Changes;
use super::command::Decide;
use super::leadership::Draft;
use super::refusal::{Refusal, code_and_message};
use crate::image::Partition;

const PREFERRED: i8 = 0;
const UNCLEAN: i8 = 1;

impl Decide for ElectLeadersRequest {
    fn decide(&self, controller: &mut Controller, _: Instant) -> ElectLeadersResponse {
        let kind = self.election_type;
        let wanted = self.topic_partitions.clone().unwrap_or_else(|| controller.all_needing_election(kind));
        let mut changes = Changes::default();
        let topics = wanted.into_iter().map(|TopicPartitions { topic, partitions, .. }| {
            let results = partitions.into_iter().map(|index| {
                let (code, message) = code_and_message(controller.elect(&topic, index, kind, &mut changes));
                PartitionResult::default()
                    .with_partition_id(index)
                    .with_error_code(code)
                    .with_error_message(message)
            });
            ReplicaElectionResult::default().with_partition_result(results.collect()).with_topic(topic)
        });
        let topics = topics.collect();
        controller.record_changes(changes);
        ElectLeadersResponse::default().with_replica_election_results(topics)
    }
}

impl Controller {
    pub(super) fn restore_preferred_leaders(&mut self) {
        let displaced = self.partitions_where(|_, partition| needs_election(partition, PREFERRED));
        self.revise(displaced, |draft| _ = draft.elect_preferred());
    }

    fn all_needing_election(&self, kind: i8) -> Vec<TopicPartitions> {
        let topics = self.image.topics().map(|topic| {
            let needing = topic.partitions.iter().zip(0..).filter(|(it, _)| needs_election(it, kind));
            TopicPartitions::default()
                .with_topic(TopicName(topic.name.clone().into()))
                .with_partitions(needing.map(|(_, index)| index).collect())
        });
        topics.filter(|topic| !topic.partitions.is_empty()).collect()
    }

    fn elect(&self, topic: &str, index: i32, kind: i8, changes: &mut Changes) -> Result<(), Refusal> {
        let mut draft = self.draft_named(topic, index, changes)?;
        match kind {
            PREFERRED | UNCLEAN if !needs_election(draft.before, kind) => {
                return Err(Refusal::new(
                    ResponseError::ElectionNotNeeded,
                    "The partition needs no election.",
                ));
            }
            PREFERRED => draft.elect_preferred()?,
            UNCLEAN => draft.elect_uncleanly(),
            _ => return Err(Refusal::invalid_request(format!("Election type {kind} is unknown."))),
        }
        if draft.next.leader.is_none() {
            let message = "No replica of the partition is on a running broker.";
            return Err(Refusal::new(ResponseError::EligibleLeadersNotAvailable, message));
        }
        draft.settle();
        changes.add(draft);
        Ok(())
    }
}

impl Draft<'_> {
    fn elect_preferred(&mut self) -> Result<(), Refusal> {
        let can_lead = |&node: &_| self.next.in_sync.contains(&node) && self.is_available(node);
        let preferred = self.next.replicas.first().copied().filter(can_lead).ok_or_else(|| {
            Refusal::new(ResponseError::PreferredLeaderNotAvailable, "The preferred replica is not in sync.")
        })?;
        self.next.leader = Some(preferred);
        Ok(())
    }
}

fn needs_election(partition: &Partition, kind: i8) -> bool {
    match kind {
        UNCLEAN => partition.leader.is_none(),
        _ => partition.leader.as_ref() != partition.replicas.first(),
    }
}
