//! ShareGroupDescribe: share groups' members, with their partitions.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::share_group_describe_response::DescribedGroup;
use kafka_protocol::messages::{GroupId, ShareGroupDescribeRequest, ShareGroupDescribeResponse};
use ottla_cluster::acl::{Operation, Resource};

use super::{Answer, Call, distinct};
use crate::network::Hangup;

impl Answer for ShareGroupDescribeRequest {
    async fn answer(self, call: &Call<'_>) -> Result<ShareGroupDescribeResponse, Hangup> {
        let mut response = ShareGroupDescribeResponse::default();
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
    let group = call.ask_coordinator(id, |groups, step| groups.describe_share_group(step, id)).await?;
    let assignments = group.members.iter().map(|member| &member.assignment);
    call.authorize_description_of(assignments.flat_map(|it| &it.topic_partitions).map(|it| &it.topic_name))?;
    Ok(group)
}
