//! FindCoordinator: which broker coordinates a key. The first call of each type creates its internal topic.

use std::slice::from_ref;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::find_coordinator_response::Coordinator;
use kafka_protocol::messages::{FindCoordinatorRequest, FindCoordinatorResponse};
use kafka_protocol::protocol::StrBytes;
use ottla_cluster::acl::{Operation, Resource};
use ottla_cluster::image::{OFFSETS_TOPIC, TRANSACTIONS_TOPIC};

use super::{Answer, Call};
use crate::coordinators;
use crate::network::Hangup;

const FIRST_WITH_MANY_KEYS: i16 = 4;

/// The internal topic for a type of key.
fn topic_of(key_type: i8) -> Option<&'static str> {
    match key_type {
        0 => Some(OFFSETS_TOPIC),
        1 => Some(TRANSACTIONS_TOPIC),
        _ => None,
    }
}

impl Answer for FindCoordinatorRequest {
    async fn answer(self, call: &Call<'_>) -> Result<FindCoordinatorResponse, Hangup> {
        let keys =
            if call.version() >= FIRST_WITH_MANY_KEYS { &self.coordinator_keys } else { from_ref(&self.key) };
        let is_allowed =
            keys.iter().map(|key| permission(self.key_type, key)).any(|(it, on)| call.may(it, on));
        if let Some(topic) = topic_of(self.key_type).filter(|_| is_allowed) {
            coordinators::create_topic(call.node, topic).await;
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

fn permission(key_type: i8, key: &str) -> (Operation, Resource<'_>) {
    match key_type {
        0 => (Operation::Describe, Resource::Group(key)),
        1 => (Operation::Describe, Resource::TransactionalId(key)),
        _ => (Operation::ClusterAction, Resource::Cluster),
    }
}

fn find(call: &Call<'_>, key_type: i8, key: StrBytes) -> Coordinator {
    let (operation, resource) = permission(key_type, &key);
    let found = match topic_of(key_type) {
        _ if let Err(denial) = call.authorize(operation, resource) => Err((denial, "Authorization failed")),
        Some(topic) => coordinator_of(call, topic, &key).ok_or((
            ResponseError::CoordinatorNotAvailable,
            "The key's partition of the coordinator's internal topic has no leader",
        )),
        None => Err((ResponseError::InvalidRequest, "This broker has no coordinator of that type")),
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

fn coordinator_of(call: &Call<'_>, topic: &str, key: &str) -> Option<Coordinator> {
    let view = call.node.view();
    let leader = coordinators::leader_for(&view.image, topic, key)?;
    let (_, endpoint) = view.live_brokers(&call.peer.listener).find(|(broker, _)| broker.id == leader)?;
    let coordinator = Coordinator::default().with_node_id(leader.0.into()).with_error_message(None);
    Some(coordinator.with_host(endpoint.host.clone().into()).with_port(endpoint.port.into()))
}
