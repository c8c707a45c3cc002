//! LeaveGroup: removes members, so that the rest rebalance at once.

use kafka_protocol::messages::{LeaveGroupRequest, LeaveGroupResponse};
use ottla_cluster::acl::{Operation, Resource};

use super::{Answer, Call};
use crate::network::Hangup;

impl Answer for LeaveGroupRequest {
    async fn answer(self, call: &Call<'_>) -> Result<LeaveGroupResponse, Hangup> {
        if let Err(denial) = call.authorize(Operation::Read, Resource::Group(&self.group_id)) {
            return Ok(LeaveGroupResponse::default().with_error_code(denial.code()));
        }
        let left = call
            .write_at_coordinator(&self.group_id, |groups, step| groups.leave(step, call.caller(), &self))
            .await;
        Ok(left.unwrap_or_else(|error| LeaveGroupResponse::default().with_error_code(error.code())))
    }
}
