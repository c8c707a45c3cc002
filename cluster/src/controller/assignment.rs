//! New partitions: how many there may be, and on which brokers they start.

use std::collections::BTreeSet;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::BrokerId;
use ottla_protocol::NodeId;

use super::Controller;
use super::placement::Placement;
use super::refusal::Refusal;
use crate::records::PartitionState;

/// No partition takes less of an entry than this.
const MIN_PARTITION_BYTES: usize = 10;

impl Controller {
    pub(super) fn check_partition_limit(&self, added: usize) -> Result<(), Refusal> {
        let (present, limit) = (self.image.partition_count(), self.settings.max_partitions);
        if present.saturating_add(added) <= limit {
            return Ok(());
        }
        let message = format!(
            "The cluster has {present} partition(s), and {added} more would pass ottla.max.partitions={limit}."
        );
        Err(Refusal::new(ResponseError::PolicyViolation, message))
    }

    /// Chooses the brokers for `count` new partitions.
    pub(super) fn place(&self, count: usize, factor: usize) -> Result<Vec<PartitionState>, Refusal> {
        self.check_room(count.saturating_mul(MIN_PARTITION_BYTES))?;
        let placement = Placement::new(self.image.brokers(), factor)
            .map_err(|error| Refusal::new(ResponseError::InvalidReplicationFactor, error.to_string()))?;
        // Each topic goes on where the last one stopped, so that many small topics spread evenly too.
        let first = self.image.partition_count();
        Ok((first..first + count).map(|turn| self.new_partition(&placement.replicas(turn))).collect())
    }

    /// Checks the brokers that a client chose for one new partition.
    pub(super) fn assign(&self, brokers: &[BrokerId], factor: usize) -> Result<PartitionState, Refusal> {
        let replicas = self.check_replicas(brokers)?;
        if replicas.len() != factor {
            return Err(invalid(format!(
                "gives a partition {} replica(s), and others {factor}",
                replicas.len()
            )));
        }
        let partition = self.new_partition(&replicas);
        match partition.leader {
            Some(_) => Ok(partition),
            None => Err(invalid("gives a partition no broker that is running".into())),
        }
    }

    pub(super) fn check_replicas(&self, brokers: &[BrokerId]) -> Result<Vec<NodeId>, Refusal> {
        let replicas: Vec<_> = brokers.iter().map(|broker| NodeId(broker.0)).collect();
        if let Some(unknown) = replicas.iter().find(|&&id| self.image.broker(id).is_none()) {
            Err(invalid(format!("names broker {unknown}, which is not registered")))
        } else if BTreeSet::from_iter(&replicas).len() < replicas.len() {
            Err(invalid("names a broker twice for one partition".into()))
        } else if replicas.is_empty() {
            Err(invalid("gives a partition no replica".into()))
        } else {
            Ok(replicas)
        }
    }

    fn new_partition(&self, replicas: &[NodeId]) -> PartitionState {
        let in_sync: Vec<_> = replicas.iter().filter(|&&id| self.is_available(id)).map(|id| id.0).collect();
        PartitionState {
            replicas: replicas.iter().map(|id| id.0).collect(),
            leader: in_sync.first().copied(),
            in_sync,
            ..Default::default()
        }
    }
}

fn invalid(fault: String) -> Refusal {
    Refusal::new(ResponseError::InvalidReplicaAssignment, format!("The manual assignment {fault}."))
}
