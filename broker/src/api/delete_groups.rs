//! DeleteGroups: removes groups that have no members, with their offsets.

use kafka_protocol::messages::delete_groups_response::DeletableGroupResult;
use kafka_protocol::messages::{DeleteGroupsRequest, DeleteGroupsResponse};
use ottla_cluster::acl::{Operation, Resource};

use super::{Answer, Call, distinct, error_code};
use crate::network::Hangup;

impl Answer for DeleteGroupsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DeleteGroupsResponse, Hangup> {
        let mut response = DeleteGroupsResponse::default();
        for id in distinct(self.groups_names, Clone::clone) {
            let deleted = async {
                call.authorize(Operation::Delete, Resource::Group(&id))?;
                call.write_at_coordinator(&id, |groups, step| groups.delete(step, &id)).await?
            };
            let deleted = deleted.await;
            call.audit_outcome(error_code(&deleted), Resource::Group(&id), format_args!("deleted"));
            response.results.push(
                DeletableGroupResult::default().with_group_id(id).with_error_code(error_code(&deleted)),
            );
        }
        Ok(response)
    }
}
