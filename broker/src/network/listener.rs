//! Accepts connections, and gives each a task.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::task::{Id, JoinSet};

use super::{Peer, admission, connection};
use crate::node::Node;
use crate::world::clock;
use crate::world::net::Acceptor;

/// What makes `accept` fail, such as a lack of descriptors, does not pass at once.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// How long the requests in flight may hold up a stop.
const MAX_DRAIN: Duration = Duration::from_secs(2);

/// Whom a listener is for, which decides the APIs that it serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Audience {
    Clients,
    Controllers,
}

pub(crate) struct Listener {
    pub name: Arc<str>,
    pub audience: Audience,
    pub acceptor: Acceptor,
}

impl Listener {
    /// Serves for as long as it is told, lets the requests in flight finish, and then ends every connection.
    pub(crate) async fn serve(self, node: Arc<Node>, until: impl Future<Output = ()>) {
        let mut until = pin!(until);
        let mut connections = Connections::default();
        let mut paused_until = None;
        loop {
            tokio::select! {
                biased;
                () = &mut until => break,
                () = connections.reap() => {}
                () = clock::sleep_until(paused_until) => paused_until = None,
                accepted = self.acceptor.accept(), if paused_until.is_none() => match accepted {
                    Ok((incoming, outgoing, address)) => {
                        if self.audience == Audience::Clients {
                            paused_until = admission::pace(&node, &self.name);
                        }
                        let peer = Peer::new(address, self.name.clone(), self.audience);
                        connections.spawn(|dismissed| connection::serve(node.clone(), peer, incoming, outgoing, dismissed));
                    }
                    Err(error) => {
                        node.client_warnings.warn(format_args!("Cannot accept a connection on {}: {error}", self.name));
                        clock::sleep(ACCEPT_RETRY).await;
                    }
                },
            }
        }
        drop(self.acceptor);
        connections.drain().await;
    }
}

/// The tasks of a listener's connections.
#[derive(Default)]
pub(super) struct Connections {
    tasks: JoinSet<()>,
    /// Dropping a connection's sender dismisses it.
    dismissals: BTreeMap<Id, oneshot::Sender<Infallible>>,
}

impl Connections {
    pub(super) fn spawn<F>(&mut self, serve: impl FnOnce(oneshot::Receiver<Infallible>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let (dismissal, dismissed) = oneshot::channel();
        self.dismissals.insert(self.tasks.spawn(serve(dismissed)).id(), dismissal);
    }

    /// Waits for one to end, and forgets it.
    pub(super) async fn reap(&mut self) {
        let Some(ended) = self.tasks.join_next_with_id().await else { return std::future::pending().await };
        self.dismissals.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
    }

    pub(super) async fn drain(mut self) {
        drop(self.dismissals);
        let drained = async { while self.tasks.join_next().await.is_some() {} };
        clock::before(clock::instant() + MAX_DRAIN, drained).await;
        self.tasks.shutdown().await;
    }
}
