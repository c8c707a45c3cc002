//! The node's standing as a broker: it registers, sends heartbeats, hands over its partitions, and leaves.

use std::convert::Infallible;
use std::sync::atomic::Ordering;
use std::time::Duration;

use kafka_protocol::ResponseError;
use ottla_cluster::commands::{self, Heartbeat, Register, Stage, Standing};
use ottla_cluster::features;
use ottla_cluster::image::Endpoint;
use ottla_cluster::settings::Overrides;
use tracing::{info, warn};

use super::View;
use crate::node::{Node, NodeError};
use crate::world::clock;

/// How soon the controller is asked again while it is silent, or says "not yet".
const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// How often a broker that cannot register repeats why.
const REMINDER_INTERVAL: Duration = Duration::from_secs(30);

/// A controller that hangs must not use up the session: this many heartbeats fit in one, even unanswered.
const ATTEMPTS_PER_SESSION: u32 = 4;

/// Keeps the node registered until it stops, and then tells the controller.
pub(crate) async fn keep(node: &Node, cluster_id: String, endpoints: Vec<Endpoint>) -> Result<(), NodeError> {
    let member = async {
        register(node, registration(node, cluster_id, endpoints)).await?;
        tokio::try_join!(send_heartbeats(node), compare_min_in_sync(node))
    };
    tokio::select! {
        biased;
        () = node.stopping() => {}
        Err(refusal) = member => return Err(NodeError::Rejected(refusal)),
    }
    // If this is lost, the session runs out instead.
    heartbeat(node, Stage::Stopped).await;
    Ok(())
}

/// Has other brokers take over what this one leads, and returns once every running broker's view shows it.
pub(crate) async fn hand_over(node: &Node) {
    let view = node.view_owned();
    let has_successor = view.image.brokers().any(|broker| broker.id != node.id() && broker.is_available());
    if !view.settings.controlled_shutdown || !has_successor {
        return;
    }
    let handed_over = async {
        while !heartbeat(node, Stage::HandingOver).await.is_some_and(|standing| standing.may_stop) {
            clock::sleep(RETRY_PAUSE).await;
        }
    };
    // Time for the controller to fence a broker that has died and so will never see the hand-over.
    let patience = view.settings.session_timeout + view.settings.heartbeat_interval;
    match clock::before(clock::instant() + patience, handed_over).await {
        Some(()) => info!("Handed over the partitions that other brokers can lead"),
        None => warn!("Stopping without a complete hand-over: the controller did not confirm one in time"),
    }
}

/// Tries for as long as it takes, unless this broker can never fit the cluster.
async fn register(node: &Node, request: Register) -> Result<(), ResponseError> {
    let settings = node.view().settings.clone();
    // Until then, waiting is normal: for an election, or for the session of a process that was killed.
    let patient_until = clock::instant() + settings.session_timeout;
    let mut reminder = patient_until;
    loop {
        let deadline = clock::instant() + settings.session_timeout;
        let answer = clock::before(deadline, node.controller.call(request.clone())).await.flatten();
        let obstacle = match answer.map(|it| commands::outcome(it.response.error_code).map(|()| it.response))
        {
            Some(Ok(registered)) => {
                node.broker_epoch.store(registered.broker_epoch, Ordering::Release);
                return Ok(());
            }
            Some(Err(ResponseError::DuplicateBrokerRegistration)) => {
                "another running process has this node.id. Stop that one, or give this one an id of its own"
            }
            Some(Err(refusal)) => return Err(refusal),
            None => "no controller answers. Check that a majority of the voters is running",
        };
        let now = clock::instant();
        if reminder <= now {
            warn!("Still trying to register as broker {}: {obstacle}", node.id());
            reminder = now + REMINDER_INTERVAL;
        }
        clock::sleep(if now < patient_until { RETRY_PAUSE } else { settings.heartbeat_interval }).await;
    }
}

/// Goes on through any change of controller. It ends only when this process is no longer the registered one.
async fn send_heartbeats(node: &Node) -> Result<Infallible, ResponseError> {
    loop {
        let (view, sent) = (node.view_owned(), clock::instant());
        let outcome = heartbeat(node, Stage::Serving).await.map(|it| commands::outcome(it.error_code));
        let pause = match outcome {
            Some(Ok(())) => view.settings.heartbeat_interval,
            None | Some(Err(ResponseError::NotController)) => {
                RETRY_PAUSE.min(view.settings.heartbeat_interval)
            }
            Some(Err(refusal)) => return Err(refusal),
        };
        clock::before(sent + pause, node.view_where(|next| is_awaited(node, &view, next))).await;
    }
}

/// Whether the controller is waiting to hear that this broker has come from one view to the next.
fn is_awaited(node: &Node, told: &View, next: &View) -> bool {
    let mut stopping = next.image.brokers().filter(|broker| broker.shutting_down && !broker.fenced);
    next.image.index() > told.image.index() && (!node.is_unfenced(next) || stopping.next().is_some())
}

async fn heartbeat(node: &Node, stage: Stage) -> Option<Standing> {
    let view = node.view_owned();
    let heartbeat = Heartbeat {
        broker: node.id().0,
        broker_epoch: node.broker_epoch.load(Ordering::Acquire),
        image_index: view.image.index(),
        stage: stage.into(),
    };
    let (sent, timeout) = (clock::instant(), view.settings.session_timeout);
    let decided =
        clock::before(sent + timeout / ATTEMPTS_PER_SESSION, node.controller.call(heartbeat)).await??;
    if commands::outcome(decided.response.error_code).is_ok() {
        node.lease.renew(node, sent, decided.index);
    }
    Some(decided.response)
}

/// Warns an operator who counts on more copies of each record than the cluster insists on.
async fn compare_min_in_sync(node: &Node) -> Result<(), ResponseError> {
    node.view_where(|view| node.is_unfenced(view)).await;
    let (own, cluster) = (node.settings.min_in_sync(), node.view().image.wanted_in_sync(&Overrides::new()));
    if cluster < own as usize {
        warn!(
            "{}: min.insync.replicas={own} has no effect, since the cluster's default is {cluster}. Set it in \
             the controllers' files, or for all brokers with kafka-configs",
            node.settings.origin("min.insync.replicas")
        );
    }
    Ok(())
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
