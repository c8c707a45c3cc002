//! Heartbeat: keeps a member's session alive, and tells it of a rebalance.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{HeartbeatRequest, HeartbeatResponse};
use ottla_cluster::acl::{Operation, Resource};

use super::{Answer, Call};
use crate::network::Hangup;

impl Answer for HeartbeatRequest {
    async fn answer(self, call: &Call<'_>) -> Result<HeartbeatResponse, Hangup> {
        if let Err(denial) = call.authorize(Operation::Read, Resource::Group(&self.group_id)) {
            return Ok(HeartbeatResponse::default().with_error_code(denial.code()));
        }
        Ok(match call.ask_coordinator(&self.group_id, |groups, step| groups.heartbeat(step, &self)).await {
            Ok(response) => response,
            // Sessions start anew after the load, so the member may carry on meanwhile.
            Err(ResponseError::CoordinatorLoadInProgress) => HeartbeatResponse::default(),
            Err(error) => HeartbeatResponse::default().with_error_code(error.code()),
        })
    }
}
