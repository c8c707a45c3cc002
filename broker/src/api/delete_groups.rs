//! DeleteGroups: removes groups that have no members, with their offsets.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::delete_groups_response::DeletableGroupResult;
use kafka_protocol::messages::{DeleteGroupsRequest, DeleteGroupsResponse, GroupId};
use ottla_cluster::acl::{Operation, Resource};
use ottla_coordinator::queue::Action;

use super::{Answer, Call, distinct, error_code};
use crate::network::Hangup;
use crate::queues;

impl Answer for DeleteGroupsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DeleteGroupsResponse, Hangup> {
        let mut response = DeleteGroupsResponse::default();
        for id in distinct(self.groups_names, Clone::clone) {
            let deleted = delete(&id, call).await;
            call.audit_outcome(error_code(&deleted), Resource::Group(&id), format_args!("deleted"));
            response.results.push(
                DeletableGroupResult::default().with_group_id(id).with_error_code(error_code(&deleted)),
            );
        }
        Ok(response)
    }
}

async fn delete(id: &GroupId, call: &Call<'_>) -> Result<(), ResponseError> {
    call.authorize(Operation::Delete, Resource::Group(id))?;
    // The group goes last, so that a failure leaves something to delete again.
    if let Ok(is_empty) = call.ask_coordinator(id, |groups, _| groups.share_group_is_empty(id)).await? {
        if !is_empty {
            return Err(ResponseError::NonEmptyGroup);
        }
        queues::act(call.node, id, Action::DeleteGroup, Vec::new()).await?;
    }
    call.write_at_coordinator(id, |groups, step| groups.delete(step, id)).await?
}
