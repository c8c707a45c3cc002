//! OffsetDelete: removes a group's offsets for topics that it no longer reads.

use kafka_protocol::messages::{OffsetDeleteRequest, OffsetDeleteResponse};

use super::{Answer, Call};
use crate::network::Hangup;

impl Answer for OffsetDeleteRequest {
    async fn answer(self, call: &Call<'_>) -> Result<OffsetDeleteResponse, Hangup> {
        let deleted = call
            .write_at_coordinator(&self.group_id, |groups, step| groups.delete_offsets(step, &self))
            .await;
        Ok(deleted.unwrap_or_else(|error| OffsetDeleteResponse::default().with_error_code(error.code())))
    }
}
