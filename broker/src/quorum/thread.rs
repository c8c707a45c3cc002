//! The thread for Raft, the controller listener and the broker's heartbeats, which no client's load delays.

use std::sync::Arc;

use ottla_cluster::image::Endpoint;
use ottla_cluster::settings::{Address, BrokerSettings, NodeSettings};
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use super::{Driver, puller};
use crate::metadata::membership;
use crate::network::{Audience, Listener};
use crate::node::{Node, NodeError};
use crate::world::{Watch, tasks};

/// A thread that has bound the controller listeners, and waits for its node.
pub(crate) struct QuorumThread {
    /// Where other nodes reach this one, if it is a controller.
    pub address: Option<Address>,
    work: oneshot::Sender<Work>,
    ended: oneshot::Receiver<()>,
}

struct Work {
    node: Arc<Node>,
    driver: Driver,
    cluster_id: String,
    endpoints: Vec<Endpoint>,
}

impl QuorumThread {
    /// A socket is looked after by the threads that opened it, so the listeners are bound on the new one.
    pub(crate) async fn start(
        settings: Arc<NodeSettings>,
        limits: Arc<BrokerSettings>,
        host_name: String,
    ) -> Result<Self, NodeError> {
        let (report, bound) = oneshot::channel();
        let ((work, given), (end, ended)) = (oneshot::channel::<Work>(), oneshot::channel());
        let life = async move {
            match Listener::bind_all(Audience::Controllers, &settings, &limits, &host_name).await {
                Ok((listeners, endpoints)) => {
                    _ = report.send(Ok(endpoints));
                    if let Ok(work) = given.await {
                        work.run(listeners).await;
                    }
                }
                Err(error) => _ = report.send(Err(error)),
            }
            drop(end);
        };
        tasks::dedicated("quorum", life).map_err(NodeError::Threads)?;
        let endpoints = bound.await.map_err(|gone| NodeError::Threads(std::io::Error::other(gone)))??;
        let address = endpoints.into_iter().next().map(|Endpoint { host, port, .. }| Address { host, port });
        Ok(Self { address, work, ended })
    }

    /// The result ends when the node has left the cluster. `endpoints` are those for clients.
    pub(crate) fn join_cluster(
        self,
        node: Arc<Node>,
        driver: Driver,
        cluster_id: String,
        endpoints: Vec<Endpoint>,
    ) -> impl Future<Output = ()> {
        _ = self.work.send(Work { node, driver, cluster_id, endpoints });
        async { _ = self.ended.await }
    }
}

impl Work {
    async fn run(self, listeners: Vec<Listener>) {
        let Self { node, driver, cluster_id, endpoints } = self;
        let outcome = tokio::select! {
            biased;
            Err(error) = driver.run(&node) => Err(error.into()),
            Some(()) = puller::pull(&node) => Ok(()),
            left = take_part(&node, listeners, cluster_id, endpoints) => left,
        };
        if let Err(error) = outcome {
            node.fail(error);
        }
    }
}

/// The broker's last heartbeat needs the quorum, and the hand-over needs the listeners, so they end in that order.
async fn take_part(
    node: &Arc<Node>,
    listeners: Vec<Listener>,
    cluster_id: String,
    endpoints: Vec<Endpoint>,
) -> Result<(), NodeError> {
    let has_left = Arc::new(Watch::default());
    let serve = |listener: Listener| {
        let has_left = has_left.clone();
        listener.serve(node.clone(), async move { _ = has_left.until(|has_left| *has_left).await })
    };
    let listening: JoinSet<()> = listeners.into_iter().map(serve).collect();
    if node.settings.is_broker() {
        membership::keep(node, cluster_id, endpoints).await?;
    } else {
        node.stopping().await;
    }
    node.controller.hand_over(node.settings.election_timeout).await;
    has_left.set(true);
    listening.join_all().await;
    Ok(())
}
