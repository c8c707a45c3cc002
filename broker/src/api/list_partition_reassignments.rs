//! ListPartitionReassignments, which `kafka-topics --describe` asks. In a cluster of one node no replica can move.

use kafka_protocol::messages::{ListPartitionReassignmentsRequest, ListPartitionReassignmentsResponse};

use super::{Answer, Call};
use crate::network::Hangup;

impl Answer for ListPartitionReassignmentsRequest {
    async fn answer(self, _: &Call<'_>) -> Result<ListPartitionReassignmentsResponse, Hangup> {
        Ok(ListPartitionReassignmentsResponse::default().with_error_message(None))
    }
}
