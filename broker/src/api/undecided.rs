//! What a client is told when no controller decides its request in time.
//!
//! As in Kafka it is REQUEST_TIMED_OUT, which is retriable and leaves open whether the request took effect.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::StrBytes;
use ottla_cluster::quorum::Command;

const CODE: i16 = ResponseError::RequestTimedOut.code();

pub(super) trait Undecided: Command {
    /// How long the client is prepared to wait, if it says.
    fn timeout_ms(&self) -> Option<i32> {
        None
    }

    fn undecided(&self) -> Self::Response;
}

/// A response, or a part of one, that has the error.
macro_rules! timed_out {
    ($part:ty) => {
        <$part>::default().with_error_code(CODE).with_error_message(Some(StrBytes::from_static_str(
            "No controller answered in time. Check that a majority of the quorum's voters is running.",
        )))
    };
}

impl Undecided for CreateTopicsRequest {
    fn timeout_ms(&self) -> Option<i32> {
        Some(self.timeout_ms)
    }

    fn undecided(&self) -> CreateTopicsResponse {
        let result = timed_out!(create_topics_response::CreatableTopicResult);
        let results = self.topics.iter().map(|topic| result.clone().with_name(topic.name.clone()));
        CreateTopicsResponse::default().with_topics(results.collect())
    }
}

impl Undecided for DeleteTopicsRequest {
    fn timeout_ms(&self) -> Option<i32> {
        Some(self.timeout_ms)
    }

    fn undecided(&self) -> DeleteTopicsResponse {
        let result = timed_out!(delete_topics_response::DeletableTopicResult);
        let old_style = self.topic_names.iter().map(|name| result.clone().with_name(Some(name.clone())));
        let new_style = self
            .topics
            .iter()
            .map(|topic| result.clone().with_name(topic.name.clone()).with_topic_id(topic.topic_id));
        DeleteTopicsResponse::default().with_responses(old_style.chain(new_style).collect())
    }
}

impl Undecided for CreatePartitionsRequest {
    fn timeout_ms(&self) -> Option<i32> {
        Some(self.timeout_ms)
    }

    fn undecided(&self) -> CreatePartitionsResponse {
        let result = timed_out!(create_partitions_response::CreatePartitionsTopicResult);
        let results = self.topics.iter().map(|topic| result.clone().with_name(topic.name.clone()));
        CreatePartitionsResponse::default().with_results(results.collect())
    }
}

impl Undecided for AlterConfigsRequest {
    fn undecided(&self) -> AlterConfigsResponse {
        let results = self.resources.iter().map(|resource| {
            timed_out!(alter_configs_response::AlterConfigsResourceResponse)
                .with_resource_type(resource.resource_type)
                .with_resource_name(resource.resource_name.clone())
        });
        AlterConfigsResponse::default().with_responses(results.collect())
    }
}

impl Undecided for IncrementalAlterConfigsRequest {
    fn undecided(&self) -> IncrementalAlterConfigsResponse {
        let results = self.resources.iter().map(|resource| {
            timed_out!(incremental_alter_configs_response::AlterConfigsResourceResponse)
                .with_resource_type(resource.resource_type)
                .with_resource_name(resource.resource_name.clone())
        });
        IncrementalAlterConfigsResponse::default().with_responses(results.collect())
    }
}

impl Undecided for ElectLeadersRequest {
    fn timeout_ms(&self) -> Option<i32> {
        Some(self.timeout_ms)
    }

    fn undecided(&self) -> ElectLeadersResponse {
        let Some(topics) = &self.topic_partitions else {
            return ElectLeadersResponse::default().with_error_code(CODE);
        };
        let result = timed_out!(elect_leaders_response::PartitionResult);
        let results = topics.iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|&index| result.clone().with_partition_id(index));
            elect_leaders_response::ReplicaElectionResult::default()
                .with_topic(topic.topic.clone())
                .with_partition_result(partitions.collect())
        });
        ElectLeadersResponse::default().with_replica_election_results(results.collect())
    }
}

impl Undecided for AlterPartitionReassignmentsRequest {
    fn timeout_ms(&self) -> Option<i32> {
        Some(self.timeout_ms)
    }

    fn undecided(&self) -> AlterPartitionReassignmentsResponse {
        timed_out!(AlterPartitionReassignmentsResponse)
    }
}

impl Undecided for UpdateFeaturesRequest {
    fn timeout_ms(&self) -> Option<i32> {
        Some(self.timeout_ms)
    }

    fn undecided(&self) -> UpdateFeaturesResponse {
        timed_out!(UpdateFeaturesResponse)
    }
}

impl Undecided for UnregisterBrokerRequest {
    fn undecided(&self) -> UnregisterBrokerResponse {
        timed_out!(UnregisterBrokerResponse)
    }
}

impl Undecided for DescribeQuorumRequest {
    fn undecided(&self) -> DescribeQuorumResponse {
        timed_out!(DescribeQuorumResponse)
    }
}

impl Undecided for AddRaftVoterRequest {
    fn timeout_ms(&self) -> Option<i32> {
        Some(self.timeout_ms)
    }

    fn undecided(&self) -> AddRaftVoterResponse {
        let cause = "The new voter did not catch up in time, or no controller answered. Check that the leader \
                     can reach the new voter's advertised listener, and try again.";
        timed_out!(AddRaftVoterResponse).with_error_message(Some(cause.into()))
    }
}

impl Undecided for RemoveRaftVoterRequest {
    fn undecided(&self) -> RemoveRaftVoterResponse {
        timed_out!(RemoveRaftVoterResponse)
    }
}
