//! ListGroups: the groups that this node coordinates.

use kafka_protocol::messages::{ListGroupsRequest, ListGroupsResponse};
use ottla_cluster::acl::{Operation, Resource};

use super::{Answer, Call};
use crate::network::Hangup;

impl Answer for ListGroupsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<ListGroupsResponse, Hangup> {
        let shards = call.node.view().groups.clone();
        let mut response = match shards.gather(call.node, |groups, _| groups.list(&self)).await {
            Ok(groups) => ListGroupsResponse::default().with_groups(groups),
            Err(error) => return Ok(ListGroupsResponse::default().with_error_code(error.code())),
        };
        if !call.may(Operation::Describe, Resource::Cluster) {
            let access = call.access();
            response
                .groups
                .retain(|group| access.allows(Operation::Describe, Resource::Group(&group.group_id)));
        }
        Ok(response)
    }
}
