//! DescribeGroups: groups' states, members and assignments.

use kafka_protocol::messages::describe_groups_response::DescribedGroup;
use kafka_protocol::messages::{DescribeGroupsRequest, DescribeGroupsResponse};

use super::{Answer, Call, distinct, operations};
use crate::network::Hangup;

impl Answer for DescribeGroupsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DescribeGroupsResponse, Hangup> {
        let on_groups = operations::if_asked(self.include_authorized_operations, operations::ON_GROUP);
        let mut response = DescribeGroupsResponse::default();
        for id in distinct(self.groups, Clone::clone) {
            let described = call.ask_coordinator(&id, |groups, _| groups.describe(call.caller(), &id)).await;
            response.groups.push(match described {
                Ok(group) => group.with_authorized_operations(on_groups),
                Err(error) => DescribedGroup::default().with_group_id(id).with_error_code(error.code()),
            });
        }
        Ok(response)
    }
}
