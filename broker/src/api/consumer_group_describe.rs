//! ConsumerGroupDescribe: consumer groups' members, with the partitions that they have and are to have.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::consumer_group_describe_response::DescribedGroup;
use kafka_protocol::messages::{ConsumerGroupDescribeRequest, ConsumerGroupDescribeResponse, GroupId};
use ottla_cluster::acl::{Operation, Resource};

use super::{Answer, Call, distinct};
use crate::network::Hangup;

impl Answer for ConsumerGroupDescribeRequest {
    async fn answer(self, call: &Call<'_>) -> Result<ConsumerGroupDescribeResponse, Hangup> {
        let mut response = ConsumerGroupDescribeResponse::default();
        for id in distinct(self.group_ids, Clone::clone) {
            let operations =
                call.authorized_operations(self.include_authorized_operations, Resource::Group(&id));
            response.groups.push(match describe(call, &id).await {
                Ok(group) => group.with_authorized_operations(operations),
                Err(error) => DescribedGroup::default().with_group_id(id).with_error_code(error.code()),
            });
        }
        Ok(response)
    }
}

async fn describe(call: &Call<'_>, id: &GroupId) -> Result<DescribedGroup, ResponseError> {
    call.authorize(Operation::Describe, Resource::Group(id))?;
    call.check_consumer_protocol()?;
    let group = call.ask_coordinator(id, |groups, step| groups.describe_consumer_group(step, id)).await?;
    let assignments = group.members.iter().flat_map(|member| [&member.assignment, &member.target_assignment]);
    call.authorize_description_of(assignments.flat_map(|it| &it.topic_partitions).map(|it| &it.topic_name))?;
    Ok(group)
}
