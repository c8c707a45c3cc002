//! What the audit trail says of each request that the controller decides.

use std::collections::BTreeMap;
use std::fmt;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::*;
use ottla_cluster::acl::Resource;
use ottla_cluster::quorum::Command;

use super::Call;
use super::alter_configs::config_resource;

pub(super) trait Audited: Command {
    /// Writes a line for each change that the response reports.
    fn audit(&self, response: &Self::Response, call: &Call<'_>);
}

impl Call<'_> {
    /// A change that timed out may take effect all the same, so it gets a line too.
    pub(super) fn audit_outcome(&self, error_code: i16, resource: Resource<'_>, change: fmt::Arguments<'_>) {
        match ResponseError::try_from_code(error_code) {
            None => self.audit_change(resource, change),
            Some(ResponseError::RequestTimedOut) => {
                self.audit_change(resource, format_args!("perhaps {change}"))
            }
            Some(_) => {}
        }
    }
}

impl Audited for CreateTopicsRequest {
    fn audit(&self, response: &CreateTopicsResponse, call: &Call<'_>) {
        for topic in response.topics.iter().filter(|_| !self.validate_only) {
            call.audit_outcome(topic.error_code, Resource::Topic(&topic.name), format_args!("created"));
        }
    }
}

impl Audited for DeleteTopicsRequest {
    fn audit(&self, response: &DeleteTopicsResponse, call: &Call<'_>) {
        for topic in &response.responses {
            let by_id = || ottla_protocol::TopicId(topic.topic_id).to_string();
            let name = topic.name.as_ref().map_or_else(by_id, |name| name.to_string());
            call.audit_outcome(topic.error_code, Resource::Topic(&name), format_args!("deleted"));
        }
    }
}

impl Audited for CreatePartitionsRequest {
    fn audit(&self, response: &CreatePartitionsResponse, call: &Call<'_>) {
        let codes: BTreeMap<_, _> = response.results.iter().map(|it| (&it.name, it.error_code)).collect();
        for topic in self.topics.iter().filter(|_| !self.validate_only) {
            let Some(&code) = codes.get(&topic.name) else { continue };
            call.audit_outcome(
                code,
                Resource::Topic(&topic.name),
                format_args!("grew to {} partitions", topic.count),
            );
        }
    }
}

/// Only the names of settings are written, since a value may be a secret.
macro_rules! audited_settings {
    ($($request:ty: $verb:literal),+) => {$(
        impl Audited for $request {
            fn audit(&self, response: &<Self as kafka_protocol::protocol::Request>::Response, call: &Call<'_>) {
                let results = response.responses.iter();
                let codes: BTreeMap<_, _> =
                    results.map(|it| ((it.resource_type, &it.resource_name), it.error_code)).collect();
                for altered in self.resources.iter().filter(|_| !self.validate_only) {
                    let (kind, name) = (altered.resource_type, &altered.resource_name);
                    let Some(&code) = codes.get(&(kind, name)) else { continue };
                    let keys: Vec<_> = altered.configs.iter().map(|it| it.name.as_str()).collect();
                    let resource = config_resource(kind, name);
                    let owner = match resource {
                        Resource::Cluster if name.is_empty() => " of all brokers".to_owned(),
                        Resource::Cluster => format!(" of broker {name}"),
                        _ => String::new(),
                    };
                    call.audit_outcome(code, resource, format_args!("{} the settings{owner}: {}", $verb, keys.join(", ")));
                }
            }
        }
    )+};
}

audited_settings!(AlterConfigsRequest: "replaced", IncrementalAlterConfigsRequest: "altered");

impl Audited for ElectLeadersRequest {
    fn audit(&self, response: &ElectLeadersResponse, call: &Call<'_>) {
        let kind = if self.election_type == 0 { "preferred" } else { "unclean" };
        for topic in &response.replica_election_results {
            for result in &topic.partition_result {
                let change = format_args!("held an election ({kind}) in partition {}", result.partition_id);
                call.audit_outcome(result.error_code, Resource::Topic(&topic.topic), change);
            }
        }
    }
}

impl Audited for AlterPartitionReassignmentsRequest {
    fn audit(&self, response: &AlterPartitionReassignmentsResponse, call: &Call<'_>) {
        let results = response.responses.iter().flat_map(|topic| {
            topic.partitions.iter().map(|it| ((&topic.name, it.partition_index), it.error_code))
        });
        let codes: BTreeMap<_, _> = results.collect();
        for (topic, partition) in
            self.topics.iter().flat_map(|it| std::iter::repeat(&it.name).zip(&it.partitions))
        {
            let index = partition.partition_index;
            let code = codes.get(&(topic, index)).copied().unwrap_or(response.error_code);
            let change = match &partition.replicas {
                Some(ids) => {
                    format!("assigned partition {index} to {:?}", Vec::from_iter(ids.iter().map(|id| id.0)))
                }
                None => format!("cancelled the move of partition {index}"),
            };
            call.audit_outcome(code, Resource::Topic(topic), format_args!("{change}"));
        }
    }
}

impl Audited for UpdateFeaturesRequest {
    fn audit(&self, response: &UpdateFeaturesResponse, call: &Call<'_>) {
        for update in self.feature_updates.iter().filter(|_| !self.validate_only) {
            let change = format_args!("set {} to level {}", update.feature, update.max_version_level);
            call.audit_outcome(response.error_code, Resource::Cluster, change);
        }
    }
}

impl Audited for UnregisterBrokerRequest {
    fn audit(&self, response: &UnregisterBrokerResponse, call: &Call<'_>) {
        let change = format_args!("unregistered broker {}", self.broker_id.0);
        call.audit_outcome(response.error_code, Resource::Cluster, change);
    }
}

impl Audited for AddRaftVoterRequest {
    fn audit(&self, response: &AddRaftVoterResponse, call: &Call<'_>) {
        call.audit_outcome(
            response.error_code,
            Resource::Cluster,
            format_args!("added voter {}", self.voter_id),
        );
    }
}

impl Audited for RemoveRaftVoterRequest {
    fn audit(&self, response: &RemoveRaftVoterResponse, call: &Call<'_>) {
        call.audit_outcome(
            response.error_code,
            Resource::Cluster,
            format_args!("removed voter {}", self.voter_id),
        );
    }
}

impl Audited for DescribeQuorumRequest {
    fn audit(&self, _: &DescribeQuorumResponse, _: &Call<'_>) {}
}
