//! Accepts connections, and gives each a task.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::task::JoinSet;

use super::admission;
use super::connection::{self, Peer};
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
        let mut connections = JoinSet::new();
        // Dropping a connection's sender dismisses it.
        let mut dismissals = BTreeMap::new();
        let mut paused_until = None;
        loop {
            tokio::select! {
                biased;
                () = &mut until => break,
                Some(ended) = connections.join_next_with_id() => {
                    dismissals.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
                }
                () = clock::sleep_until(paused_until) => paused_until = None,
                accepted = self.acceptor.accept(), if paused_until.is_none() => match accepted {
                    Ok((incoming, outgoing, address)) => {
                        if self.audience == Audience::Clients {
                            paused_until = admission::pace(&node, &self.name);
                        }
                        let peer = Peer::new(address, self.name.clone(), self.audience);
                        let (dismissal, dismissed) = oneshot::channel();
                        let serving = connection::serve(node.clone(), peer, incoming, outgoing, dismissed);
                        dismissals.insert(connections.spawn(serving).id(), dismissal);
                    }
                    Err(error) => {
                        node.client_warnings.warn(format_args!("Cannot accept a connection on {}: {error}", self.name));
                        clock::sleep(ACCEPT_RETRY).await;
                    }
                },
            }
        }
        drop((self.acceptor, dismissals));
        let drained = async { while connections.join_next().await.is_some() {} };
        clock::before(clock::instant() + MAX_DRAIN, drained).await;
        connections.shutdown().await;
    }
}
