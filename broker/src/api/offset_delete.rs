//! OffsetDelete: removes a group's offsets for topics that it no longer reads.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::offset_delete_request::OffsetDeleteRequestTopic;
use kafka_protocol::messages::offset_delete_response::{
    OffsetDeleteResponsePartition, OffsetDeleteResponseTopic,
};
use kafka_protocol::messages::{OffsetDeleteRequest, OffsetDeleteResponse};
use ottla_cluster::acl::{Operation, Resource};

use super::{Answer, Call, take_refused};
use crate::network::Hangup;

impl Answer for OffsetDeleteRequest {
    async fn answer(mut self, call: &Call<'_>) -> Result<OffsetDeleteResponse, Hangup> {
        if let Err(denial) = call.authorize(Operation::Delete, Resource::Group(&self.group_id)) {
            return Ok(OffsetDeleteResponse::default().with_error_code(denial.code()));
        }
        let denied =
            take_refused(&mut self.topics, |it| call.authorize(Operation::Read, Resource::Topic(&it.name)));
        let deleted = call
            .write_at_coordinator(&self.group_id, |groups, step| groups.delete_offsets(step, &self))
            .await;
        let mut response =
            deleted.unwrap_or_else(|error| OffsetDeleteResponse::default().with_error_code(error.code()));
        for topic in &response.topics {
            for partition in &topic.partitions {
                let change =
                    format_args!("deleted the offset of {}-{}", *topic.name, partition.partition_index);
                call.audit_outcome(partition.error_code, Resource::Group(&self.group_id), change);
            }
        }
        if response.error_code == 0 {
            response.topics.extend(denied.into_iter().map(|(topic, denial)| refuse(topic, denial)));
        }
        Ok(response)
    }
}

fn refuse(topic: OffsetDeleteRequestTopic, error: ResponseError) -> OffsetDeleteResponseTopic {
    let result = OffsetDeleteResponsePartition::default().with_error_code(error.code());
    let partitions =
        topic.partitions.iter().map(|it| result.clone().with_partition_index(it.partition_index));
    OffsetDeleteResponseTopic::default().with_partitions(partitions.collect()).with_name(topic.name)
}
