//! ShareGroupHeartbeat: a share consumer joins its group, learns its partitions, and leaves.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{ShareGroupHeartbeatRequest, ShareGroupHeartbeatResponse};
use ottla_cluster::features::SHARE_VERSION;

use super::{Answer, Call};
use crate::network::Hangup;

impl Answer for ShareGroupHeartbeatRequest {
    async fn answer(self, call: &Call<'_>) -> Result<ShareGroupHeartbeatResponse, Hangup> {
        let answer = async {
            call.check_share_groups()?;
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

impl Call<'_> {
    pub(super) fn check_share_groups(&self) -> Result<(), ResponseError> {
        let is_on = self.node.view().image.feature_level(SHARE_VERSION) > 0;
        if is_on { Ok(()) } else { Err(ResponseError::UnsupportedVersion) }
    }
}
