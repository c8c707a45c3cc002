//! DescribeGroups: groups' states, members and assignments.

use kafka_protocol::messages::describe_groups_response::DescribedGroup;
use kafka_protocol::messages::{DescribeGroupsRequest, DescribeGroupsResponse};
use ottla_cluster::acl::{Operation, Resource};

use super::{Answer, Call, distinct};
use crate::network::Hangup;

impl Answer for DescribeGroupsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DescribeGroupsResponse, Hangup> {
        let mut response = DescribeGroupsResponse::default();
        for id in distinct(self.groups, Clone::clone) {
            let described = async {
                call.authorize(Operation::Describe, Resource::Group(&id))?;
                call.ask_coordinator(&id, |groups, _| groups.describe(call.caller(), &id)).await
            };
            let operations =
                call.authorized_operations(self.include_authorized_operations, Resource::Group(&id));
            response.groups.push(match described.await {
                Ok(group) => group.with_authorized_operations(operations),
                Err(error) => DescribedGroup::default().with_group_id(id).with_error_code(error.code()),
            });
        }
        Ok(response)
    }
}
