//! Where a partition's replicas are, which of them leads, and which could.

use ottla_protocol::{LeaderEpoch, NodeId};

use crate::records::PartitionState;

/// Every list but `replicas` is a part of `replicas`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Partition {
    /// The preferred leader comes first. During a reassignment these are both the old and the new.
    pub replicas: Vec<NodeId>,
    /// Includes the leader, and is empty while there is none.
    pub in_sync: Vec<NodeId>,
    /// Left the in-sync set as it fell below its minimum. The high watermark has stood still since, so they
    /// hold every committed record and may lead.
    pub eligible: Vec<NodeId>,
    /// Were eligible until a crash, a failed disk or damage, which may have cost them part of their log.
    pub last_known: Vec<NodeId>,
    /// Those among the last known that were not eligible, and are awaited only because another's disk is in doubt.
    pub stragglers: Vec<NodeId>,
    /// Brought in by the reassignment under way. They go if it is cancelled.
    pub adding: Vec<NodeId>,
    /// These go when the reassignment under way completes.
    pub removing: Vec<NodeId>,
    /// In a log directory that has failed.
    pub offline: Vec<NodeId>,
    pub leader: Option<NodeId>,
    /// Rises when the leader changes, and when a replica is removed.
    pub leader_epoch: LeaderEpoch,
    /// Counts every change to this partition.
    pub partition_epoch: i32,
}

impl Partition {
    /// How many replicas there are, apart from those that a reassignment is still adding.
    pub(crate) fn replication_factor(&self) -> usize {
        self.replicas.len().saturating_sub(self.adding.len())
    }

    pub fn is_reassigning(&self) -> bool {
        !self.adding.is_empty() || !self.removing.is_empty()
    }

    /// Whether the controller wants to hear where this node's log ends, to choose a leader by.
    pub fn awaits_log_end(&self, node: NodeId) -> bool {
        let has_choice = self.leader.is_none() && self.replicas.len() > 1;
        has_choice && self.replicas.contains(&node) && !self.offline.contains(&node)
    }
}

impl From<&PartitionState> for Partition {
    fn from(state: &PartitionState) -> Self {
        let nodes = |ids: &[i32]| ids.iter().copied().map(NodeId).collect();
        Self {
            replicas: nodes(&state.replicas),
            in_sync: nodes(&state.in_sync),
            eligible: nodes(&state.eligible),
            last_known: nodes(&state.last_known),
            stragglers: nodes(&state.stragglers),
            adding: nodes(&state.adding),
            removing: nodes(&state.removing),
            offline: nodes(&state.offline),
            leader: state.leader.map(NodeId),
            leader_epoch: LeaderEpoch(state.leader_epoch),
            partition_epoch: state.partition_epoch,
        }
    }
}

impl From<&Partition> for PartitionState {
    fn from(partition: &Partition) -> Self {
        let ids = |nodes: &[NodeId]| nodes.iter().map(|node| node.0).collect();
        Self {
            replicas: ids(&partition.replicas),
            in_sync: ids(&partition.in_sync),
            eligible: ids(&partition.eligible),
            last_known: ids(&partition.last_known),
            stragglers: ids(&partition.stragglers),
            adding: ids(&partition.adding),
            removing: ids(&partition.removing),
            offline: ids(&partition.offline),
            leader: partition.leader.map(|node| node.0),
            leader_epoch: partition.leader_epoch.0,
            partition_epoch: partition.partition_epoch,
        }
    }
}
