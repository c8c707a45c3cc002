//! What an operator is told of a change to a partition.

use ottla_protocol::NodeId;
use tracing::{info, warn};

use super::leadership::Draft;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum News {
    NewLeader(NodeId),
    Recovered(NodeId),
    UncleanElection(NodeId),
    Reassigned,
    AwaitsAny(Vec<NodeId>),
    AwaitsAll(Vec<NodeId>),
}

impl News {
    pub(super) fn of(Draft { before, next, news, .. }: &Draft<'_>) -> Option<Self> {
        match next.leader {
            // A sole replica comes and goes with its broker, which is no news.
            _ if before.replicas.len() == 1 && next.replicas.len() == 1 => None,
            _ if news.is_some() => news.clone(),
            Some(leader) => (before.leader != next.leader).then_some(Self::NewLeader(leader)),
            None if next.eligible.is_empty() => Some(Self::AwaitsAll(sorted(&next.last_known))),
            None => Some(Self::AwaitsAny(sorted(&next.eligible))),
        }
    }

    pub(super) fn log(&self, partitions: &str) {
        const REMEDY: &str = "An unclean election ends the wait, and may lose records";
        match self {
            Self::NewLeader(node) => info!("Broker {node} now leads {partitions}"),
            Self::Recovered(node) => {
                info!("Broker {node} has the longest log of {partitions}, and now leads")
            }
            Self::UncleanElection(node) => {
                warn!("Broker {node} now leads {partitions} by an unclean election. Records may be lost")
            }
            Self::Reassigned => info!("Finished the reassignment of {partitions}"),
            Self::AwaitsAny(nodes) => {
                warn!(
                    "No leader for {partitions} until one of the brokers [{}] is back. {REMEDY}",
                    list(nodes)
                )
            }
            Self::AwaitsAll(nodes) => warn!(
                "No leader for {partitions} until each of the brokers [{}] has told where its log ends. {REMEDY}",
                list(nodes)
            ),
        }
    }
}

fn sorted(nodes: &[NodeId]) -> Vec<NodeId> {
    let mut nodes = nodes.to_vec();
    nodes.sort();
    nodes
}

/// As in "1, 2, 3".
pub(super) fn list(nodes: &[NodeId]) -> String {
    nodes.iter().map(NodeId::to_string).collect::<Vec<_>>().join(", ")
}
