//! SyncGroup: waits for the assignment that the group's leader makes.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{SyncGroupRequest, SyncGroupResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_coordinator::Parked;

use super::{Answer, Call};
use crate::network::Hangup;

impl Answer for SyncGroupRequest {
    async fn answer(self, call: &Call<'_>) -> Result<SyncGroupResponse, Hangup> {
        if let Err(denial) = call.authorize(Operation::Read, Resource::Group(&self.group_id)) {
            return Ok(SyncGroupResponse::default().with_error_code(denial.code()));
        }
        let shard = call.node.view().groups.of(&self.group_id);
        let syncing = async {
            shard?
                .park(call.node, move |groups, step, token| groups.sync(step, token, call.caller(), &self))
                .await
        };
        let error = match call.link.unless_closed(syncing).await? {
            Ok(Parked::Sync(response)) => return Ok(response),
            Ok(Parked::Join(_)) => ResponseError::UnknownServerError,
            // Clients do not expect that code here, and rejoin on this one.
            Err(ResponseError::CoordinatorLoadInProgress) => ResponseError::RebalanceInProgress,
            Err(error) => error,
        };
        Ok(SyncGroupResponse::default().with_error_code(error.code()))
    }
}
