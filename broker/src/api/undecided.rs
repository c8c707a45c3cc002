//! What a client is told when no controller decides its request: it is denied or too large, or none answers.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::StrBytes;
use ottla_cluster::quorum::Command;

use crate::quorum::MAX_ENTRIES;

pub(super) struct Cause {
    pub error: ResponseError,
    pub message: StrBytes,
}

impl Cause {
    /// As in Kafka. The error is retriable, and leaves open whether the request took effect.
    pub(super) fn timed_out(message: &'static str) -> Self {
        Self { error: ResponseError::RequestTimedOut, message: message.into() }
    }

    /// For what the caller may not do, or not now.
    pub(super) fn denied(error: ResponseError) -> Self {
        let message = match error {
            ResponseError::ThrottlingQuotaExceeded => {
                "The quota controller_mutation_rate is used up for now."
            }
            ResponseError::SecurityDisabled => "This node has no authorizer. Set authorizer.class.name.",
            ResponseError::UnknownTopicOrPartition | ResponseError::UnknownTopicId => {
                "There is no such topic."
            }
            _ => "Authorization failed.",
        };
        Self { error, message: message.into() }
    }

    pub(super) fn invalid(problem: &dyn ToString) -> Self {
        // It may quote a client's text, and older versions cannot carry more than 32,767 bytes.
        let mut message = problem.to_string();
        message.truncate(message.floor_char_boundary(1024));
        Self { error: ResponseError::InvalidRequest, message: message.into() }
    }

    pub(super) fn too_large() -> Self {
        let message = format!("One request may name at most {MAX_ENTRIES} entries. Send smaller ones.");
        Self { error: ResponseError::PolicyViolation, message: message.into() }
    }
}

pub(super) trait Undecided: Command {
    const TIMED_OUT: &str =
        "No controller answered in time. Check that a majority of the quorum's voters is running.";

    /// How long the client is prepared to wait, if it says.
    fn timeout_ms(&self) -> Option<i32> {
        None
    }

    /// The items in all of the request's lists, at every depth.
    fn entries(&self) -> usize;

    fn undecided(&self, cause: &Cause) -> Self::Response;
}

/// Counts the items of a list, and the entries within each.
pub(super) fn nested<T>(items: &[T], within: impl Fn(&T) -> usize) -> usize {
    items.len() + items.iter().map(within).sum::<usize>()
}

/// A response, or a part of one, that has the error.
macro_rules! failed {
    ($part:ty, $cause:expr) => {
        <$part>::default()
            .with_error_code($cause.error.code())
            .with_error_message(Some($cause.message.clone()))
    };
}
pub(super) use failed;

impl Undecided for CreateTopicsRequest {
    fn timeout_ms(&self) -> Option<i32> {
        Some(self.timeout_ms)
    }

    fn entries(&self) -> usize {
        nested(&self.topics, |topic| {
            topic.configs.len() + nested(&topic.assignments, |it| it.broker_ids.len())
        })
    }

    fn undecided(&self, cause: &Cause) -> CreateTopicsResponse {
        let result = failed!(create_topics_response::CreatableTopicResult, cause);
        let results = self.topics.iter().map(|topic| result.clone().with_name(topic.name.clone()));
        CreateTopicsResponse::default().with_topics(results.collect())
    }
}

impl Undecided for DeleteTopicsRequest {
    fn timeout_ms(&self) -> Option<i32> {
        Some(self.timeout_ms)
    }

    fn entries(&self) -> usize {
        self.topics.len()
    }

    fn undecided(&self, cause: &Cause) -> DeleteTopicsResponse {
        let result = failed!(delete_topics_response::DeletableTopicResult, cause);
        let results = self
            .topics
            .iter()
            .map(|topic| result.clone().with_name(topic.name.clone()).with_topic_id(topic.topic_id));
        DeleteTopicsResponse::default().with_responses(results.collect())
    }
}

impl Undecided for CreatePartitionsRequest {
    fn timeout_ms(&self) -> Option<i32> {
        Some(self.timeout_ms)
    }

    fn entries(&self) -> usize {
        nested(&self.topics, |topic| {
            nested(topic.assignments.as_deref().unwrap_or_default(), |it| it.broker_ids.len())
        })
    }

    fn undecided(&self, cause: &Cause) -> CreatePartitionsResponse {
        let result = failed!(create_partitions_response::CreatePartitionsTopicResult, cause);
        let results = self.topics.iter().map(|topic| result.clone().with_name(topic.name.clone()));
        CreatePartitionsResponse::default().with_results(results.collect())
    }
}

impl Undecided for AlterConfigsRequest {
    fn entries(&self) -> usize {
        nested(&self.resources, |resource| resource.configs.len())
    }

    fn undecided(&self, cause: &Cause) -> AlterConfigsResponse {
        let results = self.resources.iter().map(|resource| {
            failed!(alter_configs_response::AlterConfigsResourceResponse, cause)
                .with_resource_type(resource.resource_type)
                .with_resource_name(resource.resource_name.clone())
        });
        AlterConfigsResponse::default().with_responses(results.collect())
    }
}

impl Undecided for IncrementalAlterConfigsRequest {
    fn entries(&self) -> usize {
        nested(&self.resources, |resource| resource.configs.len())
    }

    fn undecided(&self, cause: &Cause) -> IncrementalAlterConfigsResponse {
        let results = self.resources.iter().map(|resource| {
            failed!(incremental_alter_configs_response::AlterConfigsResourceResponse, cause)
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

    fn entries(&self) -> usize {
        nested(self.topic_partitions.as_deref().unwrap_or_default(), |topic| topic.partitions.len())
    }

    fn undecided(&self, cause: &Cause) -> ElectLeadersResponse {
        // A result is many times the size of the index that asks for it.
        let Some(topics) = self.topic_partitions.as_ref().filter(|_| self.entries() <= MAX_ENTRIES) else {
            return ElectLeadersResponse::default().with_error_code(cause.error.code());
        };
        let result = failed!(elect_leaders_response::PartitionResult, cause);
        let results = topics.iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|&index| result.clone().with_partition_id(index));
            elect_leaders_response::ReplicaElectionResult::default()
                .with_topic(topic.topic.clone())
                .with_partition_result(partitions.collect())
        });
        // A time-out is told for each partition alone.
        let whole = if cause.error == ResponseError::RequestTimedOut { 0 } else { cause.error.code() };
        ElectLeadersResponse::default()
            .with_error_code(whole)
            .with_replica_election_results(results.collect())
    }
}

impl Undecided for AlterPartitionReassignmentsRequest {
    fn timeout_ms(&self) -> Option<i32> {
        Some(self.timeout_ms)
    }

    fn entries(&self) -> usize {
        nested(&self.topics, |topic| nested(&topic.partitions, |it| it.replicas.as_ref().map_or(0, Vec::len)))
    }

    fn undecided(&self, cause: &Cause) -> AlterPartitionReassignmentsResponse {
        failed!(AlterPartitionReassignmentsResponse, cause)
    }
}

impl Undecided for UpdateFeaturesRequest {
    fn timeout_ms(&self) -> Option<i32> {
        Some(self.timeout_ms)
    }

    fn entries(&self) -> usize {
        self.feature_updates.len()
    }

    fn undecided(&self, cause: &Cause) -> UpdateFeaturesResponse {
        failed!(UpdateFeaturesResponse, cause)
    }
}

impl Undecided for UnregisterBrokerRequest {
    fn entries(&self) -> usize {
        0
    }

    fn undecided(&self, cause: &Cause) -> UnregisterBrokerResponse {
        failed!(UnregisterBrokerResponse, cause)
    }
}

impl Undecided for DescribeQuorumRequest {
    fn entries(&self) -> usize {
        nested(&self.topics, |topic| topic.partitions.len())
    }

    fn undecided(&self, cause: &Cause) -> DescribeQuorumResponse {
        failed!(DescribeQuorumResponse, cause)
    }
}

impl Undecided for AddRaftVoterRequest {
    const TIMED_OUT: &str = "The new voter did not catch up in time, or no controller answered. Check that the \
                             leader can reach the new voter's advertised listener, and try again.";

    fn timeout_ms(&self) -> Option<i32> {
        Some(self.timeout_ms)
    }

    fn entries(&self) -> usize {
        self.listeners.len()
    }

    fn undecided(&self, cause: &Cause) -> AddRaftVoterResponse {
        failed!(AddRaftVoterResponse, cause)
    }
}

impl Undecided for RemoveRaftVoterRequest {
    fn entries(&self) -> usize {
        0
    }

    fn undecided(&self, cause: &Cause) -> RemoveRaftVoterResponse {
        failed!(RemoveRaftVoterResponse, cause)
    }
}
