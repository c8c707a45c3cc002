//! FindCoordinator: which broker coordinates a group. The first call creates `__consumer_offsets`.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::find_coordinator_response::Coordinator;
use kafka_protocol::messages::{FindCoordinatorRequest, FindCoordinatorResponse, TopicName};
use kafka_protocol::protocol::StrBytes;
use ottla_coordinator::{OFFSETS_TOPIC, shard_of};

use super::{Answer, Call};
use crate::metadata::topics;
use crate::network::Hangup;

const FIRST_WITH_MANY_KEYS: i16 = 4;
const GROUP: i8 = 0;
const TRANSACTION: i8 = 1;

impl Answer for FindCoordinatorRequest {
    async fn answer(self, call: &Call<'_>) -> Result<FindCoordinatorResponse, Hangup> {
        if self.key_type == GROUP && call.node.view().image.topic(OFFSETS_TOPIC).is_none() {
            topics::create(call.node, vec![TopicName(OFFSETS_TOPIC.into())]).await;
        }
        let response = FindCoordinatorResponse::default();
        if call.version() >= FIRST_WITH_MANY_KEYS {
            let found = self.coordinator_keys.into_iter().map(|key| find(call, self.key_type, key));
            return Ok(response.with_coordinators(found.collect()));
        }
        let found = find(call, self.key_type, self.key);
        Ok(response
            .with_error_code(found.error_code)
            .with_error_message(found.error_message)
            .with_node_id(found.node_id)
            .with_host(found.host)
            .with_port(found.port))
    }
}

fn find(call: &Call<'_>, key_type: i8, key: StrBytes) -> Coordinator {
    let found = match key_type {
        GROUP => group_coordinator(call, &key).ok_or((
            ResponseError::CoordinatorNotAvailable,
            "The group's partition of __consumer_offsets has no leader",
        )),
        TRANSACTION => Err((
            ResponseError::UnsupportedVersion,
            "This broker has no transactions yet; unset transactional.id",
        )),
        _ => Err((ResponseError::InvalidRequest, "This broker has no coordinator of that type")),
    };
    let coordinator = found.unwrap_or_else(|(error, cause)| {
        Coordinator::default()
            .with_error_code(error.code())
            .with_error_message(Some(cause.into()))
            .with_node_id((-1).into())
            .with_port(-1)
    });
    coordinator.with_key(key)
}

fn group_coordinator(call: &Call<'_>, group_id: &str) -> Option<Coordinator> {
    let view = call.node.view();
    let topic = view.image.topic(OFFSETS_TOPIC)?;
    let leader = topic.partition(shard_of(group_id, topic.partitions.len()))?.leader?;
    let (_, endpoint) = view.live_brokers(&call.peer.listener).find(|(broker, _)| broker.id == leader)?;
    let coordinator = Coordinator::default().with_node_id(leader.0.into()).with_error_message(None);
    Some(coordinator.with_host(endpoint.host.clone().into()).with_port(endpoint.port.into()))
}
