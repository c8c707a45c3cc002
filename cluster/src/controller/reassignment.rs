//! AlterPartitionReassignments: a partition gains its new replicas first, and loses the old once those are in sync.

use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::alter_partition_reassignments_request::ReassignablePartition;
use kafka_protocol::messages::alter_partition_reassignments_response::{
    ReassignablePartitionResponse, ReassignableTopicResponse,
};
use kafka_protocol::messages::{
    AlterPartitionReassignmentsRequest, AlterPartitionReassignmentsResponse, BrokerId,
};
use ottla_protocol::NodeId;

use super::Controller;
use super::changes::Changes;
use super::command::Decide;
use super::leadership::{Draft, without};
use super::news::{News, list};
use super::refusal::{Refusal, code_and_message};

impl Decide for AlterPartitionReassignmentsRequest {
    fn decide(&self, controller: &mut Controller, _: Instant) -> AlterPartitionReassignmentsResponse {
        let (mut changes, may_resize) = (Changes::default(), self.allow_replication_factor_change);
        let topics = self.topics.iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|wanted| {
                let outcome = controller.reassign(&topic.name, wanted, may_resize, &mut changes);
                let (code, message) = code_and_message(outcome);
                ReassignablePartitionResponse::default()
                    .with_partition_index(wanted.partition_index)
                    .with_error_code(code)
                    .with_error_message(message)
            });
            ReassignableTopicResponse::default()
                .with_name(topic.name.clone())
                .with_partitions(partitions.collect())
        });
        let topics = topics.collect();
        controller.record_changes(changes);
        AlterPartitionReassignmentsResponse::default()
            .with_allow_replication_factor_change(may_resize)
            .with_error_message(None)
            .with_responses(topics)
    }
}

impl Controller {
    fn reassign(
        &self,
        topic: &str,
        wanted: &ReassignablePartition,
        may_resize: bool,
        changes: &mut Changes,
    ) -> Result<(), Refusal> {
        let mut draft = self.draft_named(topic, wanted.partition_index, changes)?;
        match &wanted.replicas {
            Some(brokers) => draft.begin_reassignment(draft.check_target(brokers, may_resize)?),
            None => draft.cancel_reassignment()?,
        }
        draft.settle();
        self.check_room(changes.max_bytes_with(&draft))?;
        changes.add(draft);
        Ok(())
    }
}

impl Draft<'_> {
    /// Drops the old replicas, once that leaves the records on as many brokers as they should be.
    pub(super) fn finish_reassignment(&mut self) {
        if !self.next.is_reassigning() {
            return;
        }
        let (next, target) = (&self.next, self.target());
        let have_arrived =
            without(&next.adding, &next.removing).iter().all(|node| next.in_sync.contains(node));
        let (old_copies, new_copies) =
            (without(&next.in_sync, &next.adding).len(), without(&next.in_sync, &next.removing).len());
        let wanted = self.controller.image.wanted_in_sync(&self.topic.settings);
        if have_arrived && new_copies >= wanted.max(old_copies).min(target.len()) {
            self.end_reassignment(target);
            self.news.get_or_insert(News::Reassigned);
        }
    }

    fn target(&self) -> Vec<NodeId> {
        without(&self.next.replicas, &self.next.removing)
    }

    fn check_target(&self, brokers: &[BrokerId], may_resize: bool) -> Result<Vec<NodeId>, Refusal> {
        let (target, present) = (self.controller.check_replicas(brokers)?, self.target().len());
        if may_resize || target.len() == present {
            return Ok(target);
        }
        let message = format!(
            "The replication factor would change from {present} to {}, which the request does not allow.",
            target.len()
        );
        Err(Refusal::new(ResponseError::InvalidReplicationFactor, message))
    }

    /// Replaces any reassignment under way. What that one added stays for now if it holds committed records.
    fn begin_reassignment(&mut self, target: Vec<NodeId>) {
        let original = without(&self.next.replicas, &self.next.adding);
        let mut removing = without(&self.next.replicas, &target);
        removing.retain(|&node| original.contains(&node) || self.holds_committed_records(node));
        let next = &mut self.next;
        next.replicas = [target, removing.clone()].concat();
        next.adding = without(&next.replicas, &original);
        next.removing = removing;
        next.offline.retain(|node| next.replicas.contains(node));
    }

    fn cancel_reassignment(&mut self) -> Result<(), Refusal> {
        if !self.next.is_reassigning() {
            let message = "The partition is not being reassigned.";
            return Err(Refusal::new(ResponseError::NoReassignmentInProgress, message));
        }
        let mut needed = self.next.adding.clone();
        needed.retain(|&node| self.holds_committed_records(node));
        if !needed.is_empty() && without(&self.next.in_sync, &needed).len() < self.min_in_sync() {
            let message = format!(
                "Too few of the original replicas are in sync to do without the new ones on brokers [{}]. Wait \
                 until they have caught up, or reassign the partition to other brokers.",
                list(&needed)
            );
            return Err(Refusal::new(ResponseError::InvalidReplicaAssignment, message));
        }
        self.end_reassignment(without(&self.next.replicas, &self.next.adding));
        Ok(())
    }

    fn holds_committed_records(&self, node: NodeId) -> bool {
        [&self.next.in_sync, &self.next.eligible, &self.next.last_known].iter().any(|set| set.contains(&node))
    }

    fn end_reassignment(&mut self, replicas: Vec<NodeId>) {
        let next = &mut self.next;
        for set in [&mut next.in_sync, &mut next.eligible, &mut next.last_known, &mut next.offline] {
            set.retain(|node| replicas.contains(node));
        }
        (next.replicas, next.adding, next.removing) = (replicas, Vec::new(), Vec::new());
        self.set_in_sync(self.next.in_sync.clone());
    }
}
