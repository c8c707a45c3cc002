//! JoinGroup: waits until the group's next generation is formed.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{JoinGroupRequest, JoinGroupResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_coordinator::Parked;

use super::{Answer, Call};
use crate::network::Hangup;

const FIRST_WITH_NULL_PROTOCOL: i16 = 7;

impl Answer for JoinGroupRequest {
    async fn answer(self, call: &Call<'_>) -> Result<JoinGroupResponse, Hangup> {
        let member_id = self.member_id.to_string();
        let allowed = call.authorize(Operation::Read, Resource::Group(&self.group_id));
        let shard = allowed.and_then(|()| call.node.view().groups.of(&self.group_id));
        let joining = async {
            shard?
                .park(call.node, move |groups, step, token| groups.join(step, token, call.caller(), &self))
                .await
        };
        let error = match call.link.unless_closed(joining).await? {
            Ok(Parked::Join(response)) => return Ok(response),
            Ok(Parked::Sync(_)) => ResponseError::UnknownServerError,
            Err(error) => error,
        };
        Ok(JoinGroupResponse::default()
            .with_error_code(error.code())
            .with_member_id(member_id.into())
            .with_protocol_name((call.version() < FIRST_WITH_NULL_PROTOCOL).then(Default::default)))
    }
}
