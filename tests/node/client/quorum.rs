//! The metadata quorum, as `kafka-metadata-quorum` sees and changes it.

use std::net::SocketAddr;

use kafka_protocol::messages::add_raft_voter_request::Listener;
use kafka_protocol::messages::describe_quorum_request::{self, TopicData};
use kafka_protocol::messages::describe_quorum_response::PartitionData;
use kafka_protocol::messages::{
    AddRaftVoterRequest, DescribeQuorumRequest, RemoveRaftVoterRequest, TopicName,
};
use uuid::Uuid;

use super::{Client, Outcome, outcome};

pub(crate) fn describe_quorum_request() -> DescribeQuorumRequest {
    let topic = TopicData::default()
        .with_topic_name(TopicName("__cluster_metadata".into()))
        .with_partitions(vec![describe_quorum_request::PartitionData::default()]);
    DescribeQuorumRequest::default().with_topics(vec![topic])
}

impl Client {
    pub(crate) fn describe_quorum(&mut self) -> PartitionData {
        let mut response = self.call(&describe_quorum_request());
        outcome(response.error_code).unwrap();
        response.topics.remove(0).partitions.remove(0)
    }

    pub(crate) fn voters(&mut self) -> Vec<i32> {
        self.describe_quorum().current_voters.iter().map(|voter| voter.replica_id.0).collect()
    }

    /// The directory id of a voter or an observer.
    pub(crate) fn directory_of(&mut self, node: i32) -> Option<Uuid> {
        let quorum = self.describe_quorum();
        let mut replicas = quorum.current_voters.iter().chain(&quorum.observers);
        replicas.find(|replica| replica.replica_id == node).map(|replica| replica.replica_directory_id)
    }

    pub(crate) fn add_voter(&mut self, node: i32, directory: Uuid, address: SocketAddr) -> Outcome {
        let listener = Listener::default()
            .with_name("CONTROLLER".into())
            .with_host(address.ip().to_string().into())
            .with_port(address.port());
        let request = AddRaftVoterRequest::default()
            .with_cluster_id(None)
            .with_timeout_ms(30_000)
            .with_voter_id(node)
            .with_voter_directory_id(directory)
            .with_listeners(vec![listener]);
        outcome(self.call(&request).error_code)
    }

    pub(crate) fn remove_voter(&mut self, node: i32, directory: Uuid) -> Outcome {
        let request = RemoveRaftVoterRequest::default()
            .with_cluster_id(None)
            .with_voter_id(node)
            .with_voter_directory_id(directory);
        outcome(self.call(&request).error_code)
    }
}
