//! What brokers say of their replicas: a leader's changes to the in-sync set, and replicas that went offline.

use std::collections::BTreeSet;
use std::time::Instant;

use kafka_protocol::ResponseError;
use ottla_protocol::{LeaderEpoch, NodeId};
use tracing::warn;

use super::Controller;
use super::changes::Changes;
use super::command::Decide;
use super::leadership::Draft;
use crate::commands::{
    ChangeInSync, InSyncAnswer, InSyncAnswers, InSyncChange, InSyncReplica, Noted, ReportOfflineReplicas,
    error_code, partition_id,
};

impl Decide for ChangeInSync {
    fn decide(&self, controller: &mut Controller, _: Instant) -> InSyncAnswers {
        let mut changes = Changes::default();
        let answers = self.changes.iter().map(|change| {
            let epoch = controller.change_in_sync(self, change, &mut changes);
            InSyncAnswer { error_code: error_code(&epoch), partition_epoch: epoch.unwrap_or(-1) }
        });
        let answers = answers.collect();
        controller.record_changes(changes);
        // What follows from a change gets an epoch of its own, so the answer's has exactly the proposed set.
        controller.revise(self.changes.iter().map(|change| partition_id(change.topic, change.index)), |_| {});
        InSyncAnswers { answers }
    }
}

impl Decide for ReportOfflineReplicas {
    fn decide(&self, controller: &mut Controller, _: Instant) -> Noted {
        Noted { error_code: error_code(&controller.take_offline(self)) }
    }
}

impl Controller {
    fn change_in_sync(
        &self,
        request: &ChangeInSync,
        change: &InSyncChange,
        changes: &mut Changes,
    ) -> Result<i32, ResponseError> {
        let leader = self.current_broker(NodeId(request.broker), request.broker_epoch)?.id;
        let id = partition_id(change.topic, change.index);
        self.image.topic_by_id(id.topic).ok_or(ResponseError::UnknownTopicId)?;
        let mut draft = self.draft(id).ok_or(ResponseError::UnknownTopicOrPartition)?;
        if changes.contains(id) {
            return Err(ResponseError::InvalidRequest);
        }
        let epoch = draft.take_proposal(leader, change);
        changes.add(draft);
        epoch
    }

    fn take_offline(&mut self, request: &ReportOfflineReplicas) -> Result<(), ResponseError> {
        let node = self.current_broker(NodeId(request.broker), request.broker_epoch)?.id;
        let mut ids: Vec<_> = request.partitions.iter().map(|it| partition_id(it.topic, it.index)).collect();
        ids.retain(|&id| {
            self.image
                .partition(id)
                .is_some_and(|it| it.replicas.contains(&node) && !it.offline.contains(&node))
        });
        if !ids.is_empty() {
            warn!("{} replica(s) on broker {node} are offline. Repair its disk, and restart it", ids.len());
        }
        self.revise(ids, |draft| {
            draft.next.offline.push(node);
            draft.distrust(node);
        });
        Ok(())
    }
}

impl Draft<'_> {
    /// Returns the partition epoch that has the proposed set.
    fn take_proposal(&mut self, leader: NodeId, change: &InSyncChange) -> Result<i32, ResponseError> {
        let proposed: Vec<_> = change.in_sync.iter().map(|replica| NodeId(replica.node)).collect();
        let (current, leader_epoch) = (self.before, LeaderEpoch(change.leader_epoch));
        let next_epoch = change.partition_epoch.saturating_add(1);
        if leader_epoch > current.leader_epoch || change.partition_epoch > current.partition_epoch {
            // The leader has heard from a later controller.
            Err(ResponseError::NotController)
        } else if leader_epoch < current.leader_epoch {
            Err(ResponseError::FencedLeaderEpoch)
        } else if current.leader != Some(leader) {
            Err(ResponseError::InvalidRequest)
        } else if current.partition_epoch == next_epoch && current.in_sync == proposed {
            // A retry, whose first answer was lost.
            Ok(next_epoch)
        } else if change.partition_epoch < current.partition_epoch {
            Err(ResponseError::InvalidUpdateVersion)
        } else if !self.is_set_of_replicas(&proposed) || !proposed.contains(&leader) {
            Err(ResponseError::InvalidRequest)
        } else {
            // Also after a refusal: a delayed copy must not get in once the replica's broker is unfenced.
            self.voids_proposals = true;
            if !change.in_sync.iter().all(|replica| self.may_be_in_sync(replica)) {
                return Err(ResponseError::IneligibleReplica);
            }
            self.set_in_sync(proposed);
            Ok(next_epoch)
        }
    }

    fn is_set_of_replicas(&self, nodes: &[NodeId]) -> bool {
        nodes.iter().all(|node| self.next.replicas.contains(node))
            && BTreeSet::from_iter(nodes).len() == nodes.len()
    }

    /// The process that caught up must be the one that is registered: a later one may have lost those records.
    fn may_be_in_sync(&self, replica: &InSyncReplica) -> bool {
        let node = NodeId(replica.node);
        let may_join =
            self.is_available(node) && self.controller.current_broker(node, replica.broker_epoch).is_ok();
        may_join || self.next.in_sync.contains(&node)
    }
}
