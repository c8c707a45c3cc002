//! ConsumerGroupHeartbeat: all that a member says under `group.protocol=consumer`.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{ConsumerGroupHeartbeatRequest, ConsumerGroupHeartbeatResponse, TopicName};
use ottla_cluster::acl::{Operation, Resource};
use ottla_cluster::features::GROUP_VERSION;

use super::{Answer, Call};
use crate::network::Hangup;

impl Answer for ConsumerGroupHeartbeatRequest {
    async fn answer(self, call: &Call<'_>) -> Result<ConsumerGroupHeartbeatResponse, Hangup> {
        Ok(beat(&self, call)
            .await
            .unwrap_or_else(|error| ConsumerGroupHeartbeatResponse::default().with_error_code(error.code())))
    }
}

async fn beat(
    request: &ConsumerGroupHeartbeatRequest,
    call: &Call<'_>,
) -> Result<ConsumerGroupHeartbeatResponse, ResponseError> {
    call.authorize_member(&request.group_id, request.subscribed_topic_names.as_deref())?;
    call.check_consumer_protocol()?;
    let may_describe = |topic: &str| call.may(Operation::Describe, Resource::Topic(topic));
    let mut search = None;
    loop {
        let outcome = call.write_at_coordinator(&request.group_id, |groups, step| {
            groups.consumer_heartbeat(step, call.caller(), request, &may_describe, search)
        });
        let due = match outcome.await? {
            Ok(response) => return Ok(response),
            Err(due) => due,
        };
        let image = call.node.view().image.clone();
        search = Some(call.node.searching.run(move || due.run(&image)).await);
    }
}

impl Call<'_> {
    /// A member's assignment tells it of the topics that it names.
    pub(super) fn authorize_member(
        &self,
        group_id: &str,
        topics: Option<&[TopicName]>,
    ) -> Result<(), ResponseError> {
        self.authorize(Operation::Read, Resource::Group(group_id))?;
        self.authorize_description_of(topics.into_iter().flatten())
    }

    pub(super) fn authorize_description_of<'a>(
        &self,
        topics: impl IntoIterator<Item = &'a TopicName>,
    ) -> Result<(), ResponseError> {
        topics.into_iter().try_for_each(|topic| self.authorize(Operation::Describe, Resource::Topic(topic)))
    }

    /// Clients take this error for a broker that lacks the protocol. Some then use the classic one.
    pub(super) fn check_consumer_protocol(&self) -> Result<(), ResponseError> {
        let view = self.node.view();
        let is_on =
            view.settings.groups.consumer_protocol.is_enabled && view.image.feature_level(GROUP_VERSION) > 0;
        if is_on { Ok(()) } else { Err(ResponseError::UnsupportedVersion) }
    }
}
