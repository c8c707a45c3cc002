//! ShareGroupHeartbeat: a share consumer joins its group, learns its partitions, and leaves.

use kafka_protocol::messages::{ShareGroupHeartbeatRequest, ShareGroupHeartbeatResponse};

use super::{Answer, Call};
use crate::network::Hangup;

impl Answer for ShareGroupHeartbeatRequest {
    async fn answer(self, call: &Call<'_>) -> Result<ShareGroupHeartbeatResponse, Hangup> {
        let answer = async {
            call.authorize_member(&self.group_id, self.subscribed_topic_names.as_deref())?;
            call.write_at_coordinator(&self.group_id, |groups, step| {
                groups.share_heartbeat(step, call.caller(), &self)
            })
            .await
        };
        Ok(answer
            .await
            .unwrap_or_else(|error| ShareGroupHeartbeatResponse::default().with_error_code(error.code())))
    }
}
