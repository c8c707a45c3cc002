//! ElectLeaders: the controller holds the elections.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{ElectLeadersRequest, ElectLeadersResponse};
use ottla_cluster::acl::Operation;

use super::{Answer, Call, controller};
use crate::network::Hangup;

impl Answer for ElectLeadersRequest {
    async fn answer(self, call: &Call<'_>) -> Result<ElectLeadersResponse, Hangup> {
        let mut response = controller::decide_if_allowed(Operation::Alter, self, call).await;
        // Version 0 has errors only for partitions.
        if call.version() == 0 && response.error_code == ResponseError::ClusterAuthorizationFailed.code() {
            response.error_code = 0;
        }
        Ok(response)
    }
}
