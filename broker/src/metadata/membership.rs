//! The node's standing as a broker: it registers, sends heartbeats, and says when it leaves.

use std::sync::atomic::Ordering;

use ottla_cluster::commands::{self, Heartbeat, Register, Stage};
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
        let heartbeat = Heartbeat {
            broker: node.id().0,
            broker_epoch: registered.broker_epoch,
            image_index: view.image.index(),
            stage: if leaving { Stage::Stopped } else { Stage::Serving }.into(),
        };
        let standing = node.controller.call(heartbeat).await.ok_or(NodeError::NoController)?.response;
        accepted(standing.error_code)?;
        if standing.may_stop {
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

fn registration(node: &Node, cluster_id: String, endpoints: Vec<Endpoint>) -> Register {
    Register {
        cluster_id,
        broker: node.id().0,
        incarnation: node.incarnation.into(),
        token: node.token.into(),
        endpoints: endpoints.iter().map(Into::into).collect(),
        rack: node.settings.rack.clone(),
        log_dirs: node.directories.iter().map(|directory| directory.id.0.into()).collect(),
        clean_stop_epoch: clean_stop_epoch(node),
        features: features::supported_ranges(),
    }
}

/// The broker epoch in which the last process stopped, if it synced every log directory.
fn clean_stop_epoch(node: &Node) -> Option<i64> {
    let mut epochs = node.directories.iter().map(|directory| directory.logs.clean_stop_epoch());
    let first = epochs.next()?;
    first.filter(|_| epochs.all(|epoch| epoch == first))
}

fn accepted(error_code: i32) -> Result<(), NodeError> {
    commands::outcome(error_code).map_err(NodeError::Rejected)
}
