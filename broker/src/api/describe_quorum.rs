//! DescribeQuorum: the leader's account of its voters and observers.

use kafka_protocol::messages::{DescribeQuorumRequest, DescribeQuorumResponse};
use ottla_cluster::acl::{Operation, Resource};
use uuid::Uuid;

use super::{Answer, Call, controller};
use crate::network::Hangup;

impl Answer for DescribeQuorumRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DescribeQuorumResponse, Hangup> {
        if let Err(denial) = call.authorize(Operation::Describe, Resource::Cluster) {
            return Ok(DescribeQuorumResponse::default().with_error_code(denial.code()));
        }
        let mut response = controller::decide(self, call).await;
        // The codec refuses to leave out what older versions have no field for.
        if call.version() < 2 {
            response.nodes.clear();
            for quorum in response.topics.iter_mut().flat_map(|topic| &mut topic.partitions) {
                for replica in quorum.current_voters.iter_mut().chain(&mut quorum.observers) {
                    replica.replica_directory_id = Uuid::nil();
                }
            }
        }
        Ok(response)
    }
}
