//! The quorum's state, for the metrics and for DescribeQuorum. An offset there is an index here, and an epoch a term.

use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_quorum_response::{
    Listener, Node, PartitionData, ReplicaState, TopicData,
};
use kafka_protocol::messages::{DescribeQuorumRequest, DescribeQuorumResponse};
use ottla_protocol::{NodeId, Now};

use super::command::Execute;
use super::membership::Replica;
use super::{NotActive, Quorum};
use crate::image::METADATA_TOPIC;
use crate::settings::Address;

/// A voter that has been silent for this many election time-outs counts as away.
const MAX_SILENT_TIMEOUTS: u32 = 3;

pub struct Status {
    pub leader: Option<NodeId>,
    pub is_active: bool,
    pub term: u64,
    /// Only the leader knows how they fare.
    pub voters: Vec<VoterStatus>,
}

pub struct VoterStatus {
    pub id: NodeId,
    pub is_in_touch: bool,
    /// The committed entries that it lacks.
    pub lag: u64,
}

impl Execute for DescribeQuorumRequest {
    fn execute(&self, quorum: &mut Quorum, now: Now) -> Result<DescribeQuorumResponse, NotActive> {
        let is_metadata = matches!(self.topics.as_slice(), [topic]
            if topic.topic_name.as_str() == METADATA_TOPIC
                && topic.partitions.iter().map(|partition| partition.partition_index).eq([0]));
        let unknown = PartitionData::default().with_error_code(ResponseError::UnknownTopicOrPartition.code());
        let answer = if is_metadata { quorum.describe(now) } else { unknown };
        let topics = self.topics.iter().map(|topic| {
            let partitions =
                topic.partitions.iter().map(|it| answer.clone().with_partition_index(it.partition_index));
            TopicData::default()
                .with_topic_name(topic.topic_name.clone())
                .with_partitions(partitions.collect())
        });
        let nodes = quorum.voters().into_iter().map(|(id, Address { host, port })| {
            let name = quorum.settings.controller_listener_name.clone();
            let listener = Listener::default().with_name(name.into()).with_host(host.into()).with_port(port);
            Node::default().with_node_id(id.0.into()).with_listeners(vec![listener])
        });
        Ok(DescribeQuorumResponse::default().with_topics(topics.collect()).with_nodes(nodes.collect()))
    }
}

impl Quorum {
    pub fn voters(&self) -> Vec<(NodeId, Address)> {
        self.applied.membership().voters().map(|voter| (voter.node(), self.address_of(voter))).collect()
    }

    pub fn status(&self, now: Instant) -> Status {
        let max_silence = MAX_SILENT_TIMEOUTS * self.settings.election_timeout;
        let is_heard = |replica| self.contacts.get(replica).is_some_and(|it| now < it.heard + max_silence);
        let voters = self.applied.membership().voters().map(|voter| VoterStatus {
            id: voter.node(),
            is_in_touch: voter.replica == self.replica() || is_heard(voter.replica),
            lag: self.applied.image().index().saturating_sub(self.node.matched(voter.node())),
        });
        Status {
            leader: self.leader_id(),
            is_active: self.is_active(),
            term: self.node.term(),
            voters: voters.collect(),
        }
    }

    /// Learners count as observers.
    fn describe(&self, now: Now) -> PartitionData {
        let membership = self.applied.membership();
        let voters = membership.voters().map(|voter| self.describe_replica(voter.replica, now));
        let is_observer = |replica: &Replica| {
            let is_latest =
                self.contacts.latest(NodeId(replica.node)).is_some_and(|it| it.replica == *replica);
            is_latest && !membership.voters().any(|voter| voter.replica == *replica)
        };
        let observers = self.contacts.recent(now.instant).map(|contact| contact.replica).filter(is_observer);
        PartitionData::default()
            .with_leader_id(self.id().0.into())
            .with_leader_epoch(self.node.term().try_into().unwrap_or(i32::MAX))
            .with_high_watermark(end_offset(self.applied.image().index()))
            .with_current_voters(voters.collect())
            .with_observers(observers.map(|replica| self.describe_replica(replica, now)).collect())
    }

    fn describe_replica(&self, replica: Replica, now: Now) -> ReplicaState {
        let contact = self.contacts.get(replica);
        let is_seated = self.applied.membership().seats(replica);
        let index = if is_seated {
            self.node.matched(NodeId(replica.node))
        } else {
            contact.map_or(0, |it| it.index)
        };
        let (heard, caught_up) = if replica == self.replica() {
            (Some(now.instant), Some(now.instant))
        } else {
            (contact.map(|it| it.heard), contact.and_then(|it| it.caught_up))
        };
        ReplicaState::default()
            .with_replica_id(replica.node.into())
            .with_replica_directory_id(replica.directory.into())
            .with_log_end_offset(if index == 0 { -1 } else { end_offset(index) })
            .with_last_fetch_timestamp(timestamp(heard, now))
            .with_last_caught_up_timestamp(timestamp(caught_up, now))
    }
}

fn end_offset(last_index: u64) -> i64 {
    last_index.cast_signed().saturating_add(1)
}

fn timestamp(then: Option<Instant>, now: Now) -> i64 {
    then.map_or(-1, |then| (now.wall - now.instant.saturating_duration_since(then)).0)
}
