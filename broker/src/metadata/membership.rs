//! The node's standing as a broker: it registers, sends heartbeats, and says when it leaves.

use std::sync::atomic::Ordering;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::broker_registration_request::{Feature, Listener};
use kafka_protocol::messages::{BrokerHeartbeatRequest, BrokerRegistrationRequest};
use kafka_protocol::protocol::StrBytes;
use ottla_cluster::features;
use ottla_cluster::image::Endpoint;

use crate::node::{Node, NodeError};
use crate::world::clock;

/// Keeps the node registered until it stops and the controller has let it go.
pub(crate) async fn keep(node: &Node, cluster_id: String, endpoints: Vec<Endpoint>) -> Result<(), NodeError> {
    let registered = node.controller.call(registration(node, cluster_id, endpoints)).await;
    let registered = registered.ok_or(NodeError::NoController)?.response;
    accepted(registered.error_code)?;
    node.broker_epoch.store(registered.broker_epoch, Ordering::Release);
    loop {
        let (view, leaving) = (node.view_owned(), node.is_stopping());
        let heartbeat = BrokerHeartbeatRequest::default()
            .with_broker_id(node.id().0.into())
            .with_broker_epoch(registered.broker_epoch)
            .with_current_metadata_offset(view.image.index().cast_signed())
            .with_want_shut_down(leaving);
        let standing = node.controller.call(heartbeat).await.ok_or(NodeError::NoController)?.response;
        accepted(standing.error_code)?;
        if standing.should_shut_down {
            return Ok(());
        }
        tokio::select! {
            biased;
            () = node.stopping(), if !leaving => {}
            // Having caught up is worth telling at once.
            () = node.view_where(|next| next.image.index() > view.image.index()), if standing.is_fenced => {}
            () = clock::sleep_until(clock::instant().checked_add(view.settings.heartbeat_interval)) => {}
        }
    }
}

fn registration(node: &Node, cluster_id: String, endpoints: Vec<Endpoint>) -> BrokerRegistrationRequest {
    let listeners = endpoints.into_iter().map(|endpoint| {
        Listener::default()
            .with_name(endpoint.listener.into())
            .with_host(endpoint.host.into())
            .with_port(endpoint.port)
    });
    let features = features::SUPPORTED.iter().map(|(name, levels)| {
        Feature::default()
            .with_name(StrBytes::from_static_str(name))
            .with_min_supported_version(*levels.start())
            .with_max_supported_version(*levels.end())
    });
    BrokerRegistrationRequest::default()
        .with_broker_id(node.id().0.into())
        .with_cluster_id(cluster_id.into())
        .with_incarnation_id(node.incarnation)
        .with_listeners(listeners.collect())
        .with_features(features.collect())
        .with_rack(node.settings.rack.clone().map(StrBytes::from))
        .with_log_dirs(node.directories.iter().map(|directory| directory.id.0).collect())
}

fn accepted(error_code: i16) -> Result<(), NodeError> {
    ResponseError::try_from_code(error_code).map_or(Ok(()), |error| Err(NodeError::Rejected(error)))
}
